"""The built-in entries."""

from bakeoff.core.registry import Entry

ENTRIES: list[Entry] = [
    Entry("calculator", "Exact arithmetic on one expression.", "bakeoff.tools.calculator:open_calculator"),
]
