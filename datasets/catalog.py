"""The built-in datasets."""

from bakeoff.core.registry import Entry

ENTRIES: list[Entry] = [
    Entry("math30", "30 word problems: easy, medium and hard", "bakeoff.datasets.math30:math30"),
]
