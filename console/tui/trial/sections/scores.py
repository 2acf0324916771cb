"""Every score, with its reason."""

from collections.abc import Iterator

from bakeoff.console.tui.styling import FAINT, MUTED, styled
from bakeoff.console.tui.trial.details import TrialDetails
from bakeoff.console.tui.widgets.blocks import Block, Text
from bakeoff.core.score import Score
from bakeoff.core.text import quantity


def scores(details: TrialDetails) -> Iterator[Block]:
    for score in sorted(details.scores.values(), key=lambda score: score.state == "not_applicable"):
        judge = f"  judged by {score.judge}" if score.judge else ""
        scored = score.state == "scored"
        value = styled((_value(score, details), "bold" if scored else FAINT))
        yield Text((score.name, "" if scored else MUTED), "  ", value, (judge, FAINT))
        if score.reason:
            yield Text((score.reason, MUTED if scored else FAINT), lead="  ")


def _value(score: Score, details: TrialDetails) -> str:
    if score.state != "scored":
        return score.state.replace("_", " ")
    measure = details.measures.get(score.name)
    if score.value is None:
        return score.label or ""
    return quantity(score.value, measure.unit if measure else "number")
