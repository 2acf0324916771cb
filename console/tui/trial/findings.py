"""A trial's outcome in a few words."""

from collections.abc import Mapping

from textual.content import Content

from bakeoff.console.tui.styling import BAD, MUTED, mark, styled
from bakeoff.core.score import Score
from bakeoff.core.trial import Trial


def extracted(scores: Mapping[str, Score]) -> str | None:
    """The text that a scorer took as the answer."""
    found = (score.details.get("extracted") for score in scores.values())
    return next((text for text in found if isinstance(text, str)), None)


def cause(scores: Mapping[str, Score]) -> Score | None:
    score = scores.get("cause")
    return score if score and score.label else None


def why(trial: Trial, scores: Mapping[str, Score]) -> Content | None:
    """None for a trial that nothing went wrong with."""
    if found := cause(scores):
        return styled((f"▲ {found.label}", f"bold {BAD}"), "  ", (found.reason, MUTED))
    if trial.problem:
        return styled(mark(trial.status, None).long.stylize("bold"), "  ", (trial.problem, MUTED))
    return None
