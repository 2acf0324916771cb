"""What a template is given, and what it returns."""

from collections.abc import Callable
from fractions import Fraction
from typing import NamedTuple

from bakeoff.core import seeded_random


class Problem(NamedTuple):
    text: str
    answer: int | Fraction
    """A whole number, or an amount in whole cents."""
    steps: int


class SeededRandom(seeded_random.SeededRandom):
    def price(self, low: int, high: int) -> Fraction:
        """A random price between two amounts of cents, in steps of five."""
        return Fraction(self.number(low, high, 5), 100)


Template = Callable[[SeededRandom], Problem]


def written(amount: int | Fraction) -> str:
    """Formats an amount as `12` or `12.50`."""
    whole, cents = divmod(amount * 100, 100)
    if cents != int(cents):
        raise ValueError(f"{amount} is no whole number of cents")
    return f"{whole}.{int(cents):02}" if cents else str(whole)
