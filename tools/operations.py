"""The calculator's operations on sympy values, each bounded so that none can run for long.

A result stays exact while it is small, and becomes a 60-digit float once it is not.
"""

import functools
import math
from collections.abc import Callable
from fractions import Fraction
from typing import Any

import sympy

from bakeoff.core.answers.numbers import MAX_DIGITS, rounded
from bakeoff.core.errors import ToolError

Value = Any
"""A real sympy number. sympy has no type annotations."""

_PRECISION = 60
_MAX_BITS = math.ceil(MAX_DIGITS * math.log2(10))
_TOO_LARGE = 10**MAX_DIGITS
_SMALL_BITS = 64
_MAX_ROOT = 12
OUT_OF_RANGE = f"The result is too large or too small: the limit is {MAX_DIGITS} digits."


def checked(value: Value) -> Value:
    """Refuse a value that is undefined or out of range, and approximate one that is costly to keep exact."""
    if value.is_Rational and max(abs(value.p), value.q) < _TOO_LARGE:
        return value
    try:
        approximate = value.evalf(_PRECISION, strict=True)
    except sympy.PrecisionExhausted:
        # Its terms cancel to a hundred digits, as in sin(1)**2 + cos(1)**2 - 1.
        return sympy.S.Zero
    if not approximate.is_Number or not approximate.is_finite:
        raise ToolError("The result is undefined or not a real number.")
    if approximate.is_zero:
        return sympy.S.Zero
    if abs(_magnitude(approximate)) > MAX_DIGITS - 1e-9:
        raise ToolError(OUT_OF_RANGE)
    parts = list(sympy.preorder_traversal(value))
    simple = len(parts) <= 12 and all(_is_simple(part) for part in parts)
    return value if simple else approximate


def _is_simple(part: Value) -> bool:
    if part.is_Pow:
        return bool(part.exp.is_Rational and part.exp.q <= _MAX_ROOT)
    return _bits(part) <= _SMALL_BITS if part.is_Rational else not part.is_Float


def _bits(value: Value) -> int:
    return int(max(abs(value.p), value.q).bit_length())


def _magnitude(value: Value) -> Value:
    return sympy.log(abs(value.evalf(_PRECISION))) / math.log(10)


def as_fraction(value: Value) -> Fraction:
    """A rational is exact. Other values lose their last ten digits, so that ln(8)/ln(2) comes out as 3."""
    if value.is_Rational:
        return Fraction(value.p, value.q)
    return Fraction(str(value.evalf(_PRECISION).evalf(_PRECISION - 10)))


def add(left: Value, right: Value) -> Value:
    """Refuses a sum in which huge inexact terms cancel, since their lost digits would be the result."""
    total = left + right
    if left.is_Float or right.is_Float:
        size = abs(left.evalf(_PRECISION))
        if size > 10**30 and abs(total.evalf(_PRECISION)) * 10**30 < size:
            raise ToolError(f"The result would need more than the {_PRECISION} digits that are kept.")
    return total


def divide(top: Value, bottom: Value) -> Value:
    if bottom.is_zero:
        raise ToolError("Division by zero.")
    return top / bottom


def floor_divide(top: Value, bottom: Value) -> Value:
    return _floor(divide(top, bottom))


def modulo(top: Value, bottom: Value) -> Value:
    return top - bottom * floor_divide(top, bottom)


def power(base: Value, exponent: Value) -> Value:
    if base.is_Rational and exponent.is_Integer and base.p and _bits(base) * abs(exponent.p) <= _MAX_BITS:
        return base**exponent
    if base.is_zero:
        return divide(sympy.S.One, base) if as_fraction(exponent) < 0 else base**exponent
    if abs(_magnitude(base) * exponent.evalf()) > MAX_DIGITS:
        raise ToolError(OUT_OF_RANGE)
    if as_fraction(base) < 0:
        if not exponent.is_Rational or exponent.q % 2 == 0:
            raise ToolError("The result is not a real number: a negative number has no such root.")
        return (-1) ** (exponent.p % 2) * power(-base, exponent)
    if exponent.is_Integer and base.is_Rational and _bits(base) * abs(exponent) <= 4 * _MAX_BITS:
        return base**exponent
    # sympy takes exact roots by factoring, which is quick only for small numbers.
    small = all(map(_is_simple, sympy.preorder_traversal(base)))
    if small and exponent.is_Rational and max(abs(exponent.p), exponent.q) <= _MAX_ROOT:
        return base**exponent
    digits = _PRECISION + max(0, int(_magnitude(exponent))) if not exponent.is_zero else _PRECISION
    return base.evalf(digits) ** exponent.evalf(digits)


def _floor(value: Value) -> Value:
    return sympy.Integer(math.floor(_known_to_the_unit(value)))


def _known_to_the_unit(value: Value) -> Fraction:
    fraction = as_fraction(value)
    if not value.is_Rational and abs(fraction) > 10**40:
        raise ToolError("That number is too large to round: its last digits are not known.")
    return fraction


def _round(value: Value, places: Value = sympy.S.Zero) -> Value:
    return sympy.Rational(rounded(_known_to_the_unit(value), _whole(places, -100, 100)))


def _whole(value: Value, low: int, high: int) -> int:
    fraction = as_fraction(value)
    if fraction.denominator != 1 or not low <= fraction <= high:
        raise ToolError(f"This function needs a whole number from {low:,} to {high:,}.")
    return int(fraction)


def _log(value: Value, base: Value = sympy.E) -> Value:
    if as_fraction(value) <= 0 or as_fraction(base) <= 0:
        raise ToolError("A logarithm needs a number above zero.")
    result = divide(checked(sympy.log(value)), checked(sympy.log(base)))
    return sympy.Integer(near.numerator) if (near := as_fraction(result)).denominator == 1 else result


def _of_angle(function: Callable[[Value], Value]) -> Callable[[Value], Value]:
    def bounded(angle: Value) -> Value:
        if abs(as_fraction(angle)) > 10**15:
            raise ToolError("The angle is too large.")
        return function(angle)

    return bounded


def _of_whole(function: Callable[..., int], low: int, high: int) -> Callable[..., Value]:
    return lambda *values: sympy.Integer(function(*(_whole(value, low, high) for value in values)))


FUNCTIONS: dict[str, Callable[..., Value]] = {
    "sqrt": lambda value: power(value, sympy.S.Half),
    "cbrt": lambda value: power(value, sympy.Rational(1, 3)),
    "root": lambda value, degree: power(value, divide(sympy.S.One, degree)),
    "pow": power,
    "exp": lambda value: power(sympy.E, value),
    "ln": lambda value: _log(value),
    "log": _log,
    "log10": lambda value: _log(value, sympy.Integer(10)),
    "log2": lambda value: _log(value, sympy.Integer(2)),
    "abs": lambda value: -value if as_fraction(value) < 0 else value,
    "round": _round,
    "floor": _floor,
    "ceil": lambda value: -_floor(-value),
    "int": lambda value: sympy.Integer(int(_known_to_the_unit(value))),
    "mod": modulo,
    "min": lambda first, second, *rest: min(first, second, *rest, key=as_fraction),
    "max": lambda first, second, *rest: max(first, second, *rest, key=as_fraction),
    "sum": lambda *values: functools.reduce(lambda total, value: checked(add(total, value)), values),
    "gcd": _of_whole(math.gcd, -(10**30), 10**30),
    "lcm": _of_whole(math.lcm, -(10**30), 10**30),
    "factorial": _of_whole(math.factorial, 0, 449),
    "comb": _of_whole(math.comb, 0, 10_000),
    "perm": _of_whole(math.perm, 0, 10_000),
    "radians": lambda value: value * sympy.pi / 180,
    "degrees": lambda value: value * 180 / sympy.pi,
    **{name: _of_angle(getattr(sympy, name)) for name in ("sin", "cos", "tan", "asin", "acos", "atan")},
}
CONSTANTS: dict[str, Value] = {"pi": sympy.pi, "e": sympy.E}
