"""Ratings from 1 to 5, the scale that judges and people share."""

import re
from collections.abc import Sequence
from typing import Annotated, Literal

from pydantic import BeforeValidator, Field

from bakeoff.core.judge import Verdict
from bakeoff.core.score import Score
from bakeoff.scoring.judge.steps import Step, cited, listed

_MOST_CITED = 12


def _whole(value: object) -> object:
    if isinstance(value, bool):
        return str(value)  # or true would pass for 1, the worst rating
    written = re.fullmatch(r"\s*([1-5])(?:\.0+)?(?:\s*(?:/|out of)\s*5)?\s*", str(value))
    return int(written[1]) if written else value


Rating = Annotated[Literal[1, 2, 3, 4, 5], BeforeValidator(_whole)]


class Rated(Verdict):
    rating: Rating


def _numbers(value: object) -> object:
    """Read step numbers from `["Step 3", 4]` or `"3, 4"`. They only point at evidence, so nothing here is an error."""
    return [int(number) for number in re.findall(r"(?<![-\d])\d{1,9}", str(value))][:_MOST_CITED]


StepNumbers = Annotated[list[int], Field(max_length=_MOST_CITED), BeforeValidator(_numbers)]


class TraceRating(Verdict):
    """A rating of a trace, with the steps that are to blame."""

    steps: StepNumbers = Field(default=[], description="Numbers of the steps at fault, if any.")
    rating: Rating

    def as_score(self, name: str, steps: Sequence[Step]) -> Score:
        known = {step.number for step in steps}
        numbers = [number for number in self.steps if number in known]
        reason = f"{self.reasoning} See {listed(numbers)}.".lstrip() if numbers else self.reasoning
        return Score(name=name, value=share(self.rating), reason=reason, events=cited(steps, numbers))


def share(rating: float) -> float:
    """A rating from 1 to 5 as a score from 0 to 1."""
    return (rating - 1) / 4
