"""Scoring the work that was left in a workspace, from the evidence that is stored with the trial."""
