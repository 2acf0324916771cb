"""The built-in entries."""

from bakeoff.core.registry import Entry

ENTRIES: list[Entry] = []
