"""Moved to `engine.analysis.comparison.score_matrix`."""

from bakeoff.engine.analysis.comparison.score_matrix import ContenderResults, known

__all__ = ["ContenderResults", "known"]
