"""Putting scorers' questions to the judge. core/judge.py is the contract; docs/judging.md, the manual."""
