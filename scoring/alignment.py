"""Moved to `scoring.trajectory`."""

from bakeoff.scoring.trajectory import align

__all__ = ["align"]
