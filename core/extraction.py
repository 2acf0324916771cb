"""Moved to `core.answers.extraction`."""

from bakeoff.core.answers.extraction import extract

__all__ = ["extract"]
