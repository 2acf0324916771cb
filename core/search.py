"""The state of a search for better prompts: how its cases are split, and what the writer has proposed."""

from collections.abc import Sequence
from typing import Self, TypeVar

from bakeoff.core.model import ModelSpec, Usage
from bakeoff.core.record import Record
from bakeoff.core.text import count, dollars, plural

T = TypeVar("T")

SAMPLE = 4
"""How many of the cases to learn from are run for each proposal."""


class Split(Record):
    """The run's cases are in this order: to choose on, to learn from, to test on, and any that are not used."""

    choose: int
    learn: int
    test: int
    budget: int
    """The most trials that may begin, whatever becomes of them."""

    def parts(self, cases: Sequence[T]) -> tuple[Sequence[T], Sequence[T], Sequence[T]]:
        first_test = self.choose + self.learn
        return cases[: self.choose], cases[self.choose : first_test], cases[first_test:][: self.test]

    def left_to_search(self, begun: int) -> int:
        """The test's trials are set aside, with a few more for those that have to be run again."""
        return self.budget - begun - 2 * self.test - self.test // 10

    def affords_candidate(self, begun: int) -> bool:
        return self.left_to_search(begun) >= SAMPLE + self.choose


class Proposal(Record):
    """One reply of the writer."""

    parent: str
    option: str
    text: str
    cases: tuple[str, ...]
    """The ids of the cases whose results the writer was given."""
    label: str | None = None
    """The contender that it became, unless it was rejected."""
    rejected: str | None = None
    """Why it was not run."""
    usage: Usage


class WriterUsage(Record):
    model: str
    calls: int
    tokens_in: int | None
    tokens_out: int | None
    cost_usd: float | None

    @classmethod
    def of(cls, model: str, calls: Sequence[Usage]) -> Self:
        totals = {
            name: None if None in (own := [getattr(each, name) for each in calls]) else sum(own)
            for name in ("tokens_in", "tokens_out", "cost_usd")
        }
        return cls(model=model, calls=len(calls), **totals)

    @property
    def line(self) -> str:
        tokens = f"{count(self.tokens_in)} tokens in, {count(self.tokens_out)} out"
        cost = "cost unknown" if self.cost_usd is None else dollars(self.cost_usd)
        return f"{self.model}: {plural(self.calls, 'call')}, {tokens}, {cost}"


class Search(Record):
    """The run's first contender is the original, and the others are its candidates."""

    writer: ModelSpec
    options: tuple[str, ...]
    """The options that may be rewritten."""
    split: Split
    proposals: tuple[Proposal, ...] = ()
    winner: str | None = None
    """Set before the test begins, and never changed. It is the original if no candidate did better."""
    ended: str = ""
    """Why no further candidate was written."""
    trials: int | None = None
    """With `winner`: the trials that the whole run takes."""

    def parent_of(self, label: str) -> str | None:
        return next((each.parent for each in self.proposals if each.label == label), None)
