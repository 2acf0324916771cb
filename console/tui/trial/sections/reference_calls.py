"""The tool calls that were made, beside those that the case expects."""

from collections.abc import Iterator
from functools import partial

from textual.content import Content

from bakeoff.console.tui.styling import BAD, FAINT, GOOD, MUTED, WARN, styled
from bakeoff.console.tui.transcript.entries import arguments, call_text
from bakeoff.console.tui.trial.details import TrialDetails
from bakeoff.console.tui.widgets.blocks import Block, Drawn, Text, beside, wrap
from bakeoff.scoring.trajectory import Row, aligned_turns

_VERDICTS = {
    "matched": ("✓ matched", GOOD),
    "out_of_order": ("↕ out of order", WARN),
    "other_arguments": ("≠ other arguments", WARN),
    "missing": ("✗ missing", BAD),
    "extra": ("+ extra", BAD),
}


def reference_calls(details: TrialDetails) -> Iterator[Block]:
    if all(turn.calls is None for turn in details.case.turns):
        return
    names_only = any(score.settings.get("names_only") for score in details.scores.values())
    yield Drawn(
        lambda width: _columns(styled(), styled(("reference", MUTED)), styled(("made", MUTED)), width)
    )
    for number, rows in enumerate(aligned_turns(details.case, details.trial, names_only), 1):
        if rows is not None and details.case.followups:
            yield Text((f"turn {number}", MUTED))
        if rows == []:
            yield Text(("✓ no calls, as expected", GOOD))
        yield from (Drawn(partial(_row, row)) for row in rows or ())


def _row(row: Row, width: int) -> list[Content]:
    nothing = styled(("–", FAINT))
    wanted = row.reference and styled(
        (row.reference.name, "bold"), " ", arguments(row.reference.arguments or {})
    )
    return _columns(
        styled(_VERDICTS[row.kind]), wanted or nothing, call_text(row.made) if row.made else nothing, width
    )


def _columns(verdict: Content, left: Content, right: Content, width: int) -> list[Content]:
    side = max(6, (width - 21) // 2)
    return beside([[verdict], wrap(left, side), wrap(right, side)], [17, side, side])
