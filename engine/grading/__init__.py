"""Applying scorers to trials, and calling the judge for them. See core/judge.py and docs/reference/judging.md."""
