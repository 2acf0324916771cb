"""The patch that the agent submitted, as a diff."""

from collections.abc import Iterator

from bakeoff.console.tui.styling import BAD, FAINT, GOOD, MUTED, TOOL
from bakeoff.console.tui.trial.details import TrialDetails
from bakeoff.console.tui.widgets.blocks import Block, Text
from bakeoff.core.text import plural

_MOST_LINES = 2000
_LONGEST_LINE = 2000
_IN_HUNK = {"+": GOOD, "-": BAD, "@": TOOL}


def patch(details: TrialDetails) -> Iterator[Block]:
    text = details.trial.evidence.get("patch")
    if not isinstance(text, str) or not text.strip():
        return
    lines, in_hunk = text.replace("\r\n", "\n").strip("\n").split("\n"), False
    for line, following in zip(lines[:_MOST_LINES], [*lines[1 : _MOST_LINES + 1], ""], strict=False):
        # A removed line that began with "-- " looks like a file's name, but no "+++" follows it.
        names_file = line.startswith("diff ") or (line.startswith("--- ") and following.startswith("+++ "))
        in_hunk = line.startswith("@@") or (in_hunk and not names_file)
        shown = line[:_LONGEST_LINE].expandtabs(4) + "…" * (len(line) > _LONGEST_LINE)
        if in_hunk:
            style = _IN_HUNK.get(line[:1], MUTED)
            yield Text((shown[1:], style), lead=(shown[:1] or " ", style))
        else:
            yield Text((shown, "bold" if line.startswith("+++ ") else FAINT))
    if (left := len(lines) - _MOST_LINES) > 0:
        yield Text((f"{plural(left, 'more line')}, which an export as json has.", FAINT))
