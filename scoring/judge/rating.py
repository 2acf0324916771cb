"""The scale from 1 to 5 that judges and people share."""

import re
from typing import Annotated, Literal

from pydantic import BeforeValidator

from bakeoff.core.judge import Verdict


def _whole(value: object) -> object:
    if isinstance(value, bool):
        return str(value)  # or true would pass for 1, the worst rating
    written = re.fullmatch(r"\s*([1-5])(?:\.0+)?(?:\s*(?:/|out of)\s*5)?\s*", str(value))
    return int(written[1]) if written else value


Rating = Annotated[Literal[1, 2, 3, 4, 5], BeforeValidator(_whole)]


class Rated(Verdict):
    rating: Rating


def share(rating: float) -> float:
    """1 is 0, and 5 is 1."""
    return (rating - 1) / 4
