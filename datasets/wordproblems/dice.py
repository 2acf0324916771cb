"""What a template is given, and what it returns."""

import random
from collections.abc import Callable, Sequence
from fractions import Fraction
from typing import NamedTuple, TypeVar

T = TypeVar("T")

_NAMES = (
    "Amara Bilal Carmen Dmitri Elif Farid Greta Hiro Ines Jomo Kavya Lars Mei Nadia Omar Priya Quentin Rosa "
    "Sefa Tomas Uma Viktor Wanjiru Ximena Yusuf Zofia Anders Bea Chidi Dalia Emeka Freya Goran Hana Idris Juno"
)


class Problem(NamedTuple):
    text: str
    answer: int | Fraction
    """A whole number, or an amount in whole cents."""
    steps: int


class Dice:
    """Draws only on `random()`, the one method whose results Python promises to keep from version to version."""

    def __init__(self, seed: str) -> None:
        self._random = random.Random(seed).random

    def number(self, low: int, high: int, step: int = 1) -> int:
        return low + step * int(self._random() * ((high - low) // step + 1))

    def pick(self, *options: T) -> T:
        return options[self.number(0, len(options) - 1)]

    def several(self, options: Sequence[T], count: int) -> list[T]:
        left = list(options)
        return [left.pop(self.number(0, len(left) - 1)) for _ in range(count)]

    def names(self, count: int) -> list[str]:
        return self.several(_NAMES.split(), count)

    def name(self) -> str:
        return self.names(1)[0]

    def price(self, low: int, high: int) -> Fraction:
        """Between two amounts of cents, in steps of five."""
        return Fraction(self.number(low, high, 5), 100)


Template = Callable[[Dice], Problem]


def written(amount: int | Fraction) -> str:
    """`12` or `12.50`."""
    whole, cents = divmod(amount * 100, 100)
    if cents != int(cents):
        raise ValueError(f"{amount} is no whole number of cents")
    return f"{whole}.{int(cents):02}" if cents else str(whole)
