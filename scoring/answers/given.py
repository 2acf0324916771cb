"""What every comparer is given, and what it returns."""

from dataclasses import dataclass

from bakeoff.core.answers.extraction import Extracted
from bakeoff.core.case import Turn

Compared = tuple[bool, str | None]
"""Whether the answer is right, and a form that equal answers share. The form is None if there is no single answer."""


class Undecided(Exception):
    """The rules cannot tell whether the answer is right. The message says why."""


@dataclass(frozen=True)
class Given:
    found: Extracted
    reply: str
    turn: Turn
    tolerance: float | None = None
    choices: tuple[str, ...] = ()
