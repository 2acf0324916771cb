"""Parsing and comparing formulas with sympy. No text ever reaches eval or sympify.

`symbolic` runs this module as a process, because sympy may never finish. Each line read is a JSON list of the
answer, the reference and the seconds allowed. Each line written is the result of `compare`.
"""

import ast
import faulthandler
import json
import operator
import re
import sys
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import sympy

from bakeoff.core.answers.numbers import Number, agree, parse_number
from bakeoff.scoring.answers.latex import FUNCTIONS

_OPERATORS = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.Pow: operator.pow,
}
_ALIASES = {"arcsin": "asin", "arccos": "acos", "arctan": "atan", "abs": "Abs", "binom": "binomial"}
_CONSTANTS = {"pi": sympy.pi, "e": sympy.E, "i": sympy.I, "oo": sympy.oo}
_MAX_BITS = 10_000
_MAX_DEGREE = 100
_MAX_FACTORIAL = 1000


@dataclass(frozen=True)
class Part:
    """One item of an answer, which may be a comma-separated list."""

    shape: str
    """Empty for a value; `=`, `<` or `<=` between two; else a point's, interval's or matrix's punctuation."""
    values: tuple[Any, ...]

    def __str__(self) -> str:
        return " ".join([self.shape, *map(str, self.values)]).strip()


def parts_of(formula: str) -> list[Part]:
    """Parse a formula. Raises ValueError if the text is not one, or is too large to work with."""
    try:
        return [part for piece in _split(formula, ",") for part in _read(piece)]
    except (SyntaxError, TypeError, RecursionError, MemoryError, OverflowError) as error:
        raise ValueError("not a formula") from error


def _read(text: str) -> list[Part]:
    if text.startswith("{") and text.endswith("}"):
        rows = [row.split("&") for row in text[1:-1].split(";")]
        return [Part(f"{len(rows)}x{len(rows[0])}", tuple(_value(cell) for row in rows for cell in row))]
    first, *rest = re.split("([<>]=?|=|≠)", text)
    signs, sides = rest[::2], [first, *rest[1::2]]
    if set(signs) == {"="}:
        last = _read(sides[-1])
        left = _value(re.sub(r"^[fgh]\*\([a-z]\)$", "y", first)) if last[0].shape == "" else None
        # Without an unknown, the left side is only working, as in 6/8 = 3/4.
        # So is the left side of an identity.
        if left is None or not left.free_symbols or left == last[0].values[0]:
            return last
        return [Part("=", (left, *last[0].values))]
    if signs:
        return [
            Part(sign.replace(">", "<"), (_value(b), _value(a)) if ">" in sign else (_value(a), _value(b)))
            for a, sign, b in zip(sides, signs, sides[1:], strict=False)
        ]
    if text.startswith(("(", "[")) and len(members := _split(text[1:-1], ",")) > 1:
        return [Part(text[0] + text[-1], tuple(map(_value, members)))]
    return [Part("", (_value(text),))]


def _split(text: str, separator: str) -> list[str]:
    """Split at each separator that is outside all brackets."""
    pieces, depth = [""], 0
    for character in text:
        depth += (character in "([{") - (character in ")]}")
        if character == separator and depth == 0:
            pieces.append("")
        else:
            pieces[-1] += character
    return pieces


def _value(text: str) -> Any:
    value = _built(ast.parse(text.replace("[", "(").replace("]", ")"), mode="eval").body)
    if value.has(sympy.zoo, sympy.nan):
        raise ValueError("undefined")
    return sympy.expand(sympy.simplify(value))


def _built(node: ast.expr) -> Any:
    match node:
        case ast.Constant(value=int() | float() as value) if not isinstance(value, bool):
            return sympy.Rational(Fraction(str(value)))
        case ast.Name(id=name):
            return _CONSTANTS.get(name, sympy.Symbol(name))
        case ast.UnaryOp(op=ast.USub() | ast.UAdd()):
            return _built(node.operand) * (-1 if isinstance(node.op, ast.USub) else 1)
        case ast.BinOp() if type(node.op) in _OPERATORS:
            left, right = _built(node.left), _built(node.right)
            if isinstance(node.op, ast.Pow) and right.is_Rational and abs(right) > _largest_power(left):
                raise ValueError("too large")
            return _OPERATORS[type(node.op)](left, right)
        case ast.Call(func=ast.Name(id=name), keywords=[]) if name in FUNCTIONS:
            arguments = list(map(_built, node.args))
            if name == "numeral":
                return sympy.Symbol("_".join(map(str, arguments)))
            grows_fast = name in ("factorial", "binom")
            if grows_fast and any(a.is_Rational and a > _MAX_FACTORIAL for a in arguments):
                raise ValueError("too large")
            return getattr(sympy, _ALIASES.get(name, name))(*arguments)
    raise ValueError("not a formula")


def _largest_power(base: Any) -> int:
    if base.has(sympy.Add):
        return _MAX_DEGREE
    bits = [int(max(abs(number.p), number.q)).bit_length() for number in base.atoms(sympy.Rational)]
    return _MAX_BITS // max(bits, default=1)


def compare(given: str, reference: str) -> tuple[bool | str, str]:
    """Whether they are equal, or else why that is unknown; and the answer's normal form."""
    try:
        wanted = parts_of(reference)
    except ValueError:
        return "the reference cannot be read as a formula", given
    try:
        found = parts_of(given)
    except ValueError as error:
        return False if str(error) == "undefined" else "it cannot be read as a formula", given
    if any(part.shape.startswith("<") for part in (*found, *wanted)):
        ranges = _range(given), _range(reference)
        names = [
            set().union(*(value.free_symbols for part in parts for value in part.values))
            for parts in (found, wanted)
        ]
        if None not in ranges and len(names[0] | names[1]) == 1:
            return bool(ranges[0] == ranges[1]), str(ranges[0])
    normal = ", ".join(sorted(map(str, found)))
    if {len(found), len(wanted)} > {1}:
        found, wanted = _as_point(found), _as_point(wanted)
    if len(found) == len(wanted) == 1:
        one, other = found[0], wanted[0]
        return _same(one, other) or _renamed(one, other) or _rounds_to(given, one, reference, other), normal
    if len(found) == len(wanted):
        # `2, 2, 3` is not `2, 3, 3`.
        counts = ([sum(_same(one, other) for one in parts) for parts in (found, wanted)] for other in wanted)
        return all(ours == theirs for ours, theirs in counts), normal
    covered = all(any(_same(one, other) for one in found) for other in wanted)
    return covered and all(any(_same(one, other) for other in wanted) for one in found), normal


def _as_point(parts: list[Part]) -> list[Part]:
    """`y = 3, x = 2` as the point (2, 3). Any other parts are returned as they are."""
    named = {str(part.values[0]): part.values[-1] for part in parts if part.shape == "="}
    if len(named) != len(parts) or "".join(sorted(named)) not in ("xy", "xyz"):
        return parts
    return [Part("()", tuple(named[name] for name in sorted(named)))]


def _range(formula: str) -> Any:
    """The real numbers that intervals, or inequalities in one unknown, allow. None for any other formula."""
    ranges = []
    for piece in _split(formula, ","):
        allowed = sympy.S.Reals
        for part in _read(piece):
            if len(part.values) != 2:
                return None
            left, right = part.values
            if part.shape in ("()", "[]", "(]", "[)") and all(end.is_extended_real for end in part.values):
                allowed &= sympy.Interval(left, right, part.shape[0] == "(", part.shape[1] == ")")
            elif (
                part.shape in ("<", "<=")
                and (left.is_Symbol or right.is_Symbol)
                and (left.is_comparable or right.is_comparable)
            ):
                allowed &= sympy.Rel(left, right, part.shape).as_set()
            else:
                return None
        ranges.append(allowed)
    union, common = sympy.Union(*ranges), sympy.Intersection(*ranges)
    # `x > 1, x < 3` means both, and `x < 1, x > 3` means either.
    return common if union == sympy.S.Reals and not common.is_empty else union


def _same(one: Part, other: Part) -> bool:
    if one.shape != other.shape:
        one, other = _unnamed(one), _unnamed(other)
    if one.shape != other.shape or len(one.values) != len(other.values):
        return False
    if all(map(_equal, one.values, other.values)):
        return True
    if one.shape not in ("=", "≠", "<", "<="):
        return False
    ratio = sympy.simplify((one.values[0] - one.values[1]) / (other.values[0] - other.values[1]))
    return bool(ratio.is_number and (ratio.is_positive or (one.shape in ("=", "≠") and ratio.is_negative)))


def _unnamed(part: Part) -> Part:
    """The value of an assignment, such as the 5 of `x = 5`. Any other part is returned as it is."""
    return Part("", part.values[1:]) if part.shape == "=" and part.values[0].is_Symbol else part


def _renamed(one: Part, other: Part) -> bool:
    """`s = 5` and `side = 5` name the same value, but `x = 5` and `y = 5` are different lines."""
    names = {str(part.values[0]) for part in (one, other)}
    return not names <= {"x", "y", "z"} and _same(_unnamed(one), _unnamed(other))


def _equal(one: Any, other: Any) -> bool:
    return bool(one == other or (one - other).equals(0))


def _rounds_to(given: str, one: Part, reference: str, other: Part) -> bool:
    """Whether a decimal equals a constant such as π, by the rounding rule for plain numbers."""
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
        # This watchdog does not need the GIL, and still works if the parent process has been killed.
        faulthandler.dump_traceback_later(seconds, exit=True)
        print(json.dumps(compare(given, reference)), flush=True)
        faulthandler.cancel_dump_traceback_later()


if __name__ == "__main__":
    _serve()
