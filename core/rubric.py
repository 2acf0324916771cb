"""Weighted criteria, which a goal's author or the judge writes once for all contenders."""

from collections.abc import Sequence
from typing import Literal, Self

from bakeoff.core.case import Case
from bakeoff.core.record import Record

RUBRIC = "rubric"
"""The name of the scorer, of its score, and of the rubric in `Case.prepared`."""
MOST_CRITERIA = 50


class Item(Record):
    category: str
    text: str
    points: float


class Rubric(Record):
    author: Literal["goal", "judge"]
    items: tuple[Item, ...]

    @classmethod
    def scaled(cls, author: Literal["goal", "judge"], items: Sequence[Item]) -> Self:
        """A rubric of these items, grouped by category, with their points scaled to add up to 100."""
        total, order = sum(item.points for item in items), [item.category for item in items]
        grouped = sorted(items, key=lambda item: order.index(item.category))
        return cls(
            author=author,
            items=tuple(item.model_copy(update={"points": 100 * item.points / total}) for item in grouped),
        )

    @classmethod
    def of(cls, case: Case) -> Self | None:
        return cls.model_validate(case.prepared[RUBRIC]) if RUBRIC in case.prepared else None
