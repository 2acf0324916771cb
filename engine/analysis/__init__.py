"""Conclusions from stored trials: comparisons, agreement with the judge, and the gate."""
