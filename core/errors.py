"""The exceptions that more than one package raises or catches."""

import difflib
from collections.abc import Iterable


class UserError(Exception):
    """Bad input or set-up. The message gives the cause and the fix, and is shown without a traceback."""


class ProviderError(Exception):
    """The provider or the network failed after retries: the trial ends as `error`."""


class ContextOverflow(Exception):
    """The prompt outgrew the model's context: the trial ends as `truncated`."""


class LimitReached(Exception):
    """The step, token or time budget is spent: the trial ends as `limit`."""


class GaveUp(Exception):
    """The agent has no answer to give: the trial ends as `failed`."""


class TurnEnded(Exception):
    """The agent has called a tool that ends the turn, so it gets no further model call."""


class ToolError(Exception):
    """A tool could not do what was asked. The agent reads the message and goes on."""


def suggest(word: str, known: Iterable[str]) -> str:
    """A sentence that names the nearest known word, with a leading space; empty if none is near."""
    near = difflib.get_close_matches(word.lower(), list(known), n=1, cutoff=0.6)
    return f" Did you mean '{near[0]}'?" if near else ""


def missing_extra(feature: str, extra: str) -> UserError:
    return UserError(
        f"{feature} needs the '{extra}' extra. In a clone of bakeoff, run: pip install \".[{extra}]\""
    )
