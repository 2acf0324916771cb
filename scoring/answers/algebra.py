"""Comparing two formulas with sympy. Run as a program, because sympy can take for ever and must be killed.

Reads a JSON list of the answer and the reference. Writes `same` and `canonical`; `same` is null if the
reference is not a formula.
"""

import ast
import json
import operator
import sys
from fractions import Fraction
from typing import Any

import sympy

from bakeoff.core.numbers import Number, agree, parse_number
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
_MAX_EXPONENT = 10_000


def compare(given: str, reference: str) -> tuple[bool | None, str]:
    try:
        shape, wanted = _parts(reference)
    except (SyntaxError, ValueError, TypeError):
        return None, given
    try:
        given_shape, found = _parts(given)
    except (SyntaxError, ValueError, TypeError):
        return False, given
    canonical = given_shape[:1] + ", ".join(map(str, found)) + given_shape[1:]
    if given_shape != shape or len(found) != len(wanted):
        return False, canonical
    if shape == "=":
        ratio = sympy.simplify(found[0] / wanted[0])
        return bool(ratio.is_number and ratio.is_finite and ratio != 0), canonical
    if shape:
        return all(map(_equal, found, wanted)), canonical
    if len(found) == 1 and "." in given + reference:
        return _equal(found[0], wanted[0]) or _rounds_to(given, found[0], reference, wanted[0]), canonical
    covered = all(any(_equal(one, other) for one in found) for other in wanted)
    return covered and all(any(_equal(one, other) for other in wanted) for one in found), canonical


def _parts(text: str) -> tuple[str, list[Any]]:
    """The shape (`=`, the brackets of a point or an interval, or none for a set of values) and the values."""
    if text.count("=") == 1 and not text.partition("=")[0].isidentifier():
        left, right = text.split("=")
        if left not in ("f*(x)", "g*(x)") and sympy.Tuple(*_values(left)).free_symbols:
            return "=", _values(f"{left}-({right})")
    if "=" in text:
        text = (
            ",".join(part.rpartition("=")[2] for part in text.split(","))
            if text.count("=") > 1
            else text.partition("=")[2]
        )
    if "," in text and text[0] in "([" and text[-1] in ")]":
        return text[0] + text[-1], _values(text[1:-1])
    return "", sorted(_values(text.replace("[", "(").replace("]", ")")), key=str)


def _values(text: str) -> list[Any]:
    tree = ast.parse(text, mode="eval").body
    nodes = tree.elts if isinstance(tree, ast.Tuple) else [tree]
    return [sympy.expand(sympy.simplify(_built(node))) for node in nodes]


def _built(node: ast.expr) -> Any:
    match node:
        case ast.Constant(value=int() | float() as value):
            return sympy.Rational(Fraction(str(value)))
        case ast.Name(id=name):
            return _CONSTANTS.get(name, sympy.Symbol(name))
        case ast.UnaryOp(op=ast.USub() | ast.UAdd()):
            return _built(node.operand) * (-1 if isinstance(node.op, ast.USub) else 1)
        case ast.BinOp() if type(node.op) in _OPERATORS:
            left, right = _built(node.left), _built(node.right)
            if isinstance(node.op, ast.Pow) and right.is_Rational and abs(right) > _MAX_EXPONENT:
                raise ValueError("the power would fill the memory")
            return _OPERATORS[type(node.op)](left, right)
        case ast.Call(func=ast.Name(id=name), keywords=[]) if name in FUNCTIONS:
            return getattr(sympy, _ALIASES.get(name, name))(*map(_built, node.args))
    raise ValueError("not a formula")


def _equal(one: Any, other: Any) -> bool:
    return bool(one == other or (one - other).equals(0))


def _rounds_to(given: str, found: Any, reference: str, wanted: Any) -> bool:
    """A decimal stands for a constant by the same rule as for any other number."""
    if not all(value.is_number and value.is_real for value in (found, wanted)):
        return False
    one, other = (
        parse_number(text.rpartition("=")[2]) or Number(Fraction(str(value.evalf(30))), None, text, 0, 0)
        for text, value in ((given, found), (reference, wanted))
    )
    return agree(one, other)


if __name__ == "__main__":
    json.dump(compare(*json.load(sys.stdin)), sys.stdout)
