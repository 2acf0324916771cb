"""Comparing formulas with sympy. It runs as a program of its own, because sympy can take for ever.

Each line read is a JSON list: the answer, the reference and the seconds allowed. Each line written is
what `compare` returns.
"""

import faulthandler
import json
import sys
from fractions import Fraction
from typing import Any

import sympy

from bakeoff.core.numbers import Number, agree, parse_number
from bakeoff.scoring.answers.formulas import Part, parts_of


def compare(given: str, reference: str) -> tuple[bool | None, str]:
    """Whether they are equal, or None if the reference is no formula; and the answer's normal form."""
    try:
        wanted = parts_of(reference)
    except ValueError:
        return None, given
    try:
        found = parts_of(given)
    except ValueError:
        return False, given
    normal = ", ".join(sorted(map(str, found)))
    if len(found) == len(wanted) == 1:
        one, other = found[0], wanted[0]
        return _same(one, other) or _renamed(one, other) or _rounds_to(given, one, reference, other), normal
    covered = all(any(_same(one, other) for one in found) for other in wanted)
    return covered and all(any(_same(one, other) for other in wanted) for one in found), normal


def _same(one: Part, other: Part) -> bool:
    if one.shape != other.shape:
        one, other = _unnamed(one), _unnamed(other)
    if one.shape != other.shape or len(one.values) != len(other.values):
        return False
    if all(map(_equal, one.values, other.values)):
        return True
    if one.shape not in ("=", "<", "<="):
        return False
    ratio = sympy.simplify((one.values[0] - one.values[1]) / (other.values[0] - other.values[1]))
    return bool(ratio.is_number and (ratio.is_positive or (one.shape == "=" and ratio.is_negative)))


def _unnamed(part: Part) -> Part:
    """The 5 of `x = 5`."""
    return Part("", part.values[1:]) if part.shape == "=" and part.values[0].is_Symbol else part


def _renamed(one: Part, other: Part) -> bool:
    """`s = 5` and `side = 5` name the same value, but `x = 5` and `y = 5` are different lines."""
    names = {str(part.values[0]) for part in (one, other)}
    return not names <= {"x", "y", "z"} and _same(_unnamed(one), _unnamed(other))


def _equal(one: Any, other: Any) -> bool:
    return bool(one == other or (one - other).equals(0))


def _rounds_to(given: str, one: Part, reference: str, other: Part) -> bool:
    """A decimal stands for a constant by the same rule as for any other number."""
    numbers = []
    for text, part in ((given, _unnamed(one)), (reference, _unnamed(other))):
        value = part.values[0]
        if part.shape or not (value.is_number and value.is_real):
            return False
        written = parse_number(text.rpartition("=")[2])
        numbers.append(written or Number(Fraction(str(value.evalf(30))), None, text, 0, 0))
    return any(number.decimals for number in numbers) and agree(numbers[0], numbers[1])


def _serve() -> None:
    for line in sys.stdin:
        given, reference, seconds = json.loads(line)
        # This watchdog needs no turn from the interpreter, and still works if the parent has been killed.
        faulthandler.dump_traceback_later(seconds, exit=True)
        print(json.dumps(compare(given, reference)), flush=True)
        faulthandler.cancel_dump_traceback_later()


if __name__ == "__main__":
    _serve()
