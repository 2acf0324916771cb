"""Adding up a score that is judged piece by piece."""

from collections.abc import Sequence
from statistics import fmean
from typing import NamedTuple

from pydantic import JsonValue

from bakeoff.core.judge import NoVerdict
from bakeoff.core.score import Score
from bakeoff.core.text import one_line, plural

_NAMED = 5


class Part(NamedTuple):
    place: str
    """As a reason names it, such as `step 4`."""
    events: tuple[int, ...]
    value: float | None
    """None if it got no verdict."""
    remark: str = ""


def failed(place: str, events: tuple[int, ...], failure: NoVerdict) -> Part:
    return Part(place, events, None, str(failure))


def mean_of(name: str, noun: str, parts: Sequence[Part]) -> Score:
    """Parts without a verdict are left out. Where they are the majority, the rest prove too little."""
    known = [(part.value, part) for part in parts if part.value is not None]
    missing = [part for part in parts if part.value is None]
    details: dict[str, JsonValue] = {
        "parts": [{"place": part.place, "value": part.value, "remark": part.remark} for part in parts]
    }
    if len(missing) > len(known):
        reason = f"{len(missing)} of {plural(len(parts), noun)} got no verdict. {missing[0].remark}"
        return Score(name=name, state="unscored", reason=reason, details=details)
    weak = [part for value, part in sorted(known, key=lambda pair: pair[0]) if value < 1]
    lines = [f"The mean of {plural(len(known), noun)}" + (f"; {len(weak)} fell short." if weak else ".")]
    if missing:
        lines.append(
            f"{len(missing)} more got no verdict, and {'is' if len(missing) == 1 else 'are'} left out."
        )
    lines += [
        f"{part.place.capitalize()}: {one_line(part.remark, 240)}" for part in weak[:_NAMED] if part.remark
    ]
    return Score(
        name=name,
        value=fmean(value for value, _ in known),
        reason="\n".join(lines),
        events=tuple(dict.fromkeys(seq for part in weak for seq in part.events)),
        details=details,
    )
