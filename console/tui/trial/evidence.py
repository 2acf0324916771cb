"""The steps that the reasons of a trial's scores point to."""

from typing import NamedTuple

from bakeoff.console.tui.trial.details import TrialDetails
from bakeoff.core.score import Score
from bakeoff.core.text import one_line
from bakeoff.scoring.judge.steps import step_numbers


class Pointer(NamedTuple):
    score: str
    seq: int
    remark: str


def pointers(details: TrialDetails) -> list[Pointer]:
    """Score by score, in the order in which each names them."""
    numbers = step_numbers(details.trial.events)
    return [
        Pointer(score.name, seq, _remark(score, numbers.get(seq)))
        for score in details.scores.values()
        for seq in score.events
    ]


def _remark(score: Score, number: int | None) -> str:
    """What the score says of that step, if it judged steps one by one; else its whole reason."""
    parts = score.details.get("parts")
    own = [
        str(part["remark"])
        for part in (parts if isinstance(parts, list) else ())
        if isinstance(part, dict) and part.get("place") == f"step {number}" and part.get("value") != 1
    ]
    place = f", step {number}" if number else ""
    return f"{score.name}{place}: {one_line(' '.join(own) or score.reason, 400)}"
