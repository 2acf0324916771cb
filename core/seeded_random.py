"""Seeded draws for generated data."""

import random
from collections.abc import Sequence
from typing import TypeVar

T = TypeVar("T")

_NAMES = (
    "Amara Bilal Carmen Dmitri Elif Farid Greta Hiro Ines Jomo Kavya Lars Mei Nadia Omar Priya Quentin Rosa "
    "Sefa Tomas Uma Viktor Wanjiru Ximena Yusuf Zofia Anders Bea Chidi Dalia Emeka Freya Goran Hana Idris Juno"
)


class SeededRandom:
    """Built on `random()` alone, the one method whose results Python keeps the same from version to version."""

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
