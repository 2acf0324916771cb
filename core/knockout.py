"""The state of a knockout: who has dropped out, and so which trials the run still has to make."""

import math
from collections.abc import Sequence
from itertools import pairwise

from bakeoff.core.record import Record


def field_sizes(contenders: int) -> list[int]:
    """How many contenders play each round of a knockout with a budget, such as 12, 6, 3 and 2."""
    return [math.ceil(contenders / 2**step) for step in range((contenders - 1).bit_length())]


class Dropout(Record):
    contender: str
    after: int
    """The number of cases that decided it."""
    ran: int
    """The number of cases that it is run on, which includes those that had begun by then."""
    behind: str | None = None
    """The contender that it was shown to be behind. None with a budget, where a round's weaker half goes."""


class Knockout(Record):
    """Cases are given by their position in the run."""

    dropped: tuple[Dropout, ...] = ()
    """In order. A decision is never taken back."""
    rounds: tuple[int, ...] = ()
    """With a budget: the position at which each round ends. The last is the final test, on held-out cases."""
    finalists: tuple[str, str] | None = None
    """With a budget, once the choice is made: the pick, and the contender that it is tested against."""

    def dropout(self, label: str) -> Dropout | None:
        return next((each for each in self.dropped if each.contender == label), None)

    def survivors(self, labels: Sequence[str]) -> list[str]:
        return [label for label in labels if not self.dropout(label)]

    @property
    def held_out(self) -> range:
        return range(*self.rounds[-2:]) if self.rounds else range(0)

    def end(self, contenders: int, cases: int) -> int:
        """The number of cases that anyone is run on."""
        if self.rounds:
            return self.rounds[-1]
        return self.dropped[-1].ran if len(self.dropped) == contenders - 1 else cases

    def takes(self, label: str, position: int) -> bool:
        """Whether this contender is to be run on a case that lies before `end`."""
        if position in self.held_out:
            return label in (self.finalists or ())
        return (dropout := self.dropout(label)) is None or position < dropout.ran

    def planned(self, contenders: int, cases: int) -> int:
        """The trials of one repeat, if nobody else drops out early."""
        if self.rounds:
            lengths = (end - start for start, end in pairwise((0, *self.rounds)))
            return sum(size * n for size, n in zip((*field_sizes(contenders), 2), lengths, strict=True))
        left = contenders - len(self.dropped)
        return sum(each.ran for each in self.dropped) + left * self.end(contenders, cases)
