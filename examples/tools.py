"""A tool is a function. The model sees its name, its docstring and its arguments' types.

bakeoff run --agent react --tool examples/tools.py --question "How many days from 2031-02-10 to 2031-05-04?"
"""

from datetime import date


def days_between(start: str, end: str) -> int:
    """The number of days from one date to another, each written as YYYY-MM-DD."""
    return (date.fromisoformat(end) - date.fromisoformat(start)).days
