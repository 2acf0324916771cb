"""Moved to `score_matrix`."""

from bakeoff.engine.analysis.comparison.score_matrix import UNLABELLED, check_label

__all__ = ["UNLABELLED", "check_label"]
