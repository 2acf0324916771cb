"""Works out from a log's wording how a trial or a shell command ended."""

import re
from typing import NamedTuple

from bakeoff.core.text import one_line
from bakeoff.core.trial import Status

# The first match decides, so that "rate limit" counts as the provider's error and not as the agent's limit.
_PATTERNS: tuple[tuple[Status, str], ...] = (
    ("truncated", r"context.?(?:window|length)|exit_context"),
    ("error", r"rate.?limit|exit_api|api\w*error|authentication|service.?unavailable|internal.?server|llm_"),
    ("limit", r"limit|exit_cost|maximum (?:iteration|budget)|time.?exceeded|total_execution_time"),
)


class Ending(NamedTuple):
    status: Status
    problem: str | None = None


FINISHED = Ending("ok")
# Not `cancelled`: a cancelled trial stays unscored until it is resumed, and an imported one cannot be resumed.
UNFINISHED = Ending("failed", "The log ends before the agent finished.")


def ended_by(reason: str) -> Ending:
    """The ending of an agent that was stopped, from the reason that the log gives."""
    found = (status for status, pattern in _PATTERNS if re.search(pattern, reason[:300], re.IGNORECASE))
    return Ending(next(found, "failed"), f"The log says: {one_line(reason, 300)}")


def command_result(output: str, code: int | None) -> tuple[str, bool | None]:
    """A command's output, and whether it failed to run. That is unknown for most exit codes: a failing test ran."""
    if not code:
        return output, None if code is None else False
    return f"{output.rstrip()}\n[exit code {code}]".lstrip("\n"), True if code in (126, 127) else None
