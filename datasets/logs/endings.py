"""How a command or a whole attempt ended, from what logs say about it."""

import re
from typing import NamedTuple

from bakeoff.core.text import one_line
from bakeoff.core.trial import Status

# The first that matches decides: a rate limit is the provider's, not a budget.
_SIGNS: tuple[tuple[Status, str], ...] = (
    ("truncated", r"context.?(?:window|length)|exit_context"),
    ("error", r"rate.?limit|exit_api|api\w*error|authentication|service.?unavailable|internal.?server|llm_"),
    ("limit", r"limit|exit_cost|maximum (?:iteration|budget)|time.?exceeded|total_execution_time"),
)


class Ending(NamedTuple):
    status: Status
    problem: str | None = None


FINISHED = Ending("ok")
# Not `cancelled`: such a trial is left unscored until it is resumed, and an imported one never is.
UNFINISHED = Ending("failed", "The log ends before the agent finished.")


def ended_by(reason: str) -> Ending:
    """For an agent that was stopped."""
    found = (status for status, sign in _SIGNS if re.search(sign, reason[:300], re.IGNORECASE))
    return Ending(next(found, "failed"), f"The log says: {one_line(reason, 300)}")


def command_result(output: str, code: int | None) -> tuple[str, bool | None]:
    """Its text, and whether it failed to run. A failing test ran, so most exit codes do not settle that."""
    if not code:
        return output, None if code is None else False
    return f"{output.rstrip()}\n[exit code {code}]".lstrip("\n"), True if code in (126, 127) else None
