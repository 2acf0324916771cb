"""Moved to `scoring.answer`."""

from bakeoff.scoring.answer import OutcomeScorer, recorded_outcome

__all__ = ["OutcomeScorer", "recorded_outcome"]
