"""Parses an arithmetic expression and evaluates its syntax tree. No text ever reaches eval or sympify."""

import ast
import operator
import re
from collections.abc import Callable
from decimal import Context
from fractions import Fraction

import sympy

from bakeoff.core.answers.numbers import MAX_DIGITS
from bakeoff.core.errors import ToolError, suggest
from bakeoff.core.text import plural
from bakeoff.tools import operations
from bakeoff.tools.operations import CONSTANTS, FUNCTIONS, Value, as_fraction, checked

_SIGNS = str.maketrans(
    {"×": "*", "·": "*", "⋅": "*", "÷": "/", "−": "-", "–": "-", "^": "**", "π": " pi ", "[": "(", "]": ")"}
    | dict.fromkeys("$€£¥₹`", "")
)
_RAISED = str.maketrans("⁰¹²³⁴⁵⁶⁷⁸⁹⁻", "0123456789-")
_NUMBER = r"(?<![\w.])(?:\d+\.?\d*|\.\d+)"
_GROUPED = re.compile(r"(?<![\w.,])[1-9]\d{0,2}(?:,\d{3})+(?!,?\d)")
_SEVERAL_ARGUMENTS = re.compile(r"\b(?:min|max|sum|round|pow|mod|gcd|lcm|log|root|comb|perm) ?$")
_PERCENT = rf"({_NUMBER}) ?%"
_REWRITES = [
    (r"^(['\"])(.*)\1$", r"\2"),
    (r" ?= ?\??$", ""),
    (r"\b(?:math|np|numpy|sympy)\.(?=[a-z])", ""),
    (r"\\(?:times|cdot)", "*"),
    (r"\\div", "/"),
    (r"\b(min|max|sum)\(\(([^()]*,[^()]*)\)\)", r"\1(\2)"),
    (r"(?<=[\d)%])(?<!\b0) ?[xX] ?(?=[\d(.])|(?<=0) [xX] (?=[\d(.])", "*"),
    (r"(?<=[\d)]) mod (?=[\d(])", " % "),
    (rf"√ ?({_NUMBER})", r" sqrt(\1)"),
    (r"√", " sqrt"),
    (rf"({_NUMBER})!(?![!=])", r"factorial(\1)"),
    (rf"({_NUMBER})°", r"radians(\1)"),
    (rf"{_PERCENT} of ", r"(\1/100)*"),
    (rf"{_PERCENT}(?= ?(?:[*/),]|$))", r"(\1/100)"),
]
_ADDED_PERCENT = re.compile(rf"(?<!^1)(?<!\(1)(?<=[\d)]) ?[-+] ?{_PERCENT} ?(?:\)|$)")
_SIGN_AFTER_PERCENT = re.compile(r"\d%(?: [-+(]|[-+])")
_IMPLIED = re.compile(rf"({_NUMBER}|\)) ?(?=\(|pi\b|sqrt\b)")

MAX_LENGTH = 1000
_MAX_DEPTH = 200
_HOW = "Send one expression of numbers and + - * / ** % ( )."  # no example: small models copy it
_LITERAL = re.compile(r"(?:\d[\d_]*\.?\d*|\.\d+)(?:e([-+]?\d+))?", re.ASCII)
_OPERATORS: dict[type[ast.operator], Callable[[Value, Value], Value]] = {
    ast.Add: operations.add,
    ast.Sub: lambda left, right: operations.add(left, -right),
    ast.Mult: operator.mul,
    ast.Div: operations.divide,
    ast.FloorDiv: operations.floor_divide,
    ast.Mod: operations.modulo,
    ast.Pow: operations.power,
}


def _to_python(expression: str) -> str:
    """Rewrite what a model typed in Python's notation. Raises ToolError if it could mean two things."""
    text = re.sub("[⁰¹²³⁴⁵⁶⁷⁸⁹⁻]+", lambda raised: f"**({raised[0].translate(_RAISED)})", expression)
    text = " ".join(text.translate(_SIGNS).split())
    text = _GROUPED.sub(_ungrouped, text)
    if _ADDED_PERCENT.search(text.rstrip("=? ")) or _SIGN_AFTER_PERCENT.search(text):
        raise ToolError("It is unclear what the percentage is of. Multiply instead, as in 50 * (1 + 10/100).")
    for pattern, replacement in _REWRITES:
        text = re.sub(pattern, replacement, text)
    return _IMPLIED.sub(_multiplied, text).strip()


def _ungrouped(match: re.Match[str]) -> str:
    before = match.string[: match.start()]
    if not _SEVERAL_ARGUMENTS.search(before[: _opening(before)].lower().rstrip("(")):
        return match[0].replace(",", "")
    if ", " in match.string or ",0" in match[0]:
        raise ToolError(f"{match[0]} could be one number or several. Leave out thousands separators.")
    return match[0]


def _multiplied(match: re.Match[str]) -> str:
    """`2(3)` is a product, but people disagree on whether `6/2(3)` is 9 or 1."""
    before = match.string[: match.start()]
    if match[1] == ")":
        before = before[: _opening(before)].rstrip("abcdefghijklmnopqrstuvwxyz")
    if before.rstrip().endswith(("/", "%")):
        raise ToolError("It is unclear what is divided by what. Write every * and add brackets.")
    return f"{match[1]}*"


def _opening(text: str) -> int:
    """Where the innermost bracket that is still open at the end of the text begins; 0 if none is."""
    opened = []
    for position, character in enumerate(text):
        if character == "(":
            opened.append(position)
        elif character == ")" and opened:
            opened.pop()
    return opened[-1] if opened else 0


def evaluate(expression: str) -> Value:
    """The value of what a model typed. Raises ToolError."""
    if len(expression) > MAX_LENGTH:
        raise ToolError(f"The expression is longer than {MAX_LENGTH} characters. Work it out in parts.")
    source = _to_python(expression).lower()
    _check_words(source)
    try:
        tree = ast.parse(source, mode="eval")
    except (SyntaxError, RecursionError, MemoryError) as error:
        brackets = "The brackets do not match. " if source.count("(") != source.count(")") else ""
        raise ToolError(f"That cannot be read. {brackets}{_HOW}") from error
    return _value(tree.body, source, 0)


def format_result(value: Value) -> str:
    """Format a result: an integer or a short decimal in full, else ten digits, after the fraction if it is short."""
    fraction = as_fraction(value)
    whole_digits = len(str(abs(int(fraction))))
    if fraction.denominator == 1 and (value.is_Rational or whole_digits <= 40):
        return str(fraction)
    if 10**12 % fraction.denominator == 0 and whole_digits <= 40:
        return _decimal(fraction, whole_digits + 12)
    approximate = _decimal(fraction, max(10, whole_digits + 4) if whole_digits <= 40 else 10)
    short_fraction = fraction.denominator <= 10**6 and whole_digits <= 40
    return f"{fraction} ≈ {approximate}" if short_fraction else f"≈ {approximate}"


def _decimal(fraction: Fraction, digits: int) -> str:
    context = Context(prec=digits)
    number = context.divide(fraction.numerator, fraction.denominator).normalize(context)
    return f"{number:f}" if -12 <= number.adjusted() < 40 else f"{number:e}"


def _check_words(source: str) -> None:
    # Digits that follow a letter are part of a name, as in log10.
    without_numbers = _LITERAL.sub(lambda at: at[0] if source[: at.start()][-1:].isalpha() else " ", source)
    for word in re.findall(r"[a-z_][a-z_0-9]*", without_numbers):
        if word not in FUNCTIONS and word not in CONSTANTS:
            hint = suggest(word, FUNCTIONS) if f"{word}(" in source else ""
            raise ToolError(f"'{word[:30]}' is not a number or a known function.{hint} {_HOW}")
    if stray := re.search(r"[^a-z0-9_ .,+\-*/%()]", source):
        raise ToolError(f"{stray[0]!r} is not allowed. {_HOW}")


def _value(node: ast.expr, source: str, depth: int) -> Value:
    if depth > _MAX_DEPTH:
        raise ToolError("The expression has too many steps. Work it out in parts.")
    match node:
        case ast.Constant():
            return _literal(source[node.col_offset : node.end_col_offset])
        case ast.Name(id=name) if name in CONSTANTS:
            return CONSTANTS[name]
        case ast.UnaryOp(op=ast.USub() | ast.UAdd()):
            operand = _value(node.operand, source, depth + 1)
            return -operand if isinstance(node.op, ast.USub) else operand
        case ast.BinOp() if type(node.op) in _OPERATORS:
            left, right = _value(node.left, source, depth + 1), _value(node.right, source, depth + 1)
            return checked(_OPERATORS[type(node.op)](left, right))
        case ast.Call(func=ast.Name(id=name), keywords=[]) if name in FUNCTIONS:
            return _call(name, [_value(argument, source, depth + 1) for argument in node.args])
        case ast.Tuple():
            raise ToolError(f"Use a point for decimals, and commas only inside a function. {_HOW}")
    raise ToolError(f"That is not arithmetic. {_HOW}")


def _literal(text: str) -> Value:
    """Read a number from its digits, because the parser's float cannot hold 0.1 exactly."""
    match = _LITERAL.fullmatch(text)
    if match is None:
        raise ToolError(f"'{text[:30]}' is not a number. {_HOW}")
    if abs(int(match[1] or 0)) > MAX_DIGITS:
        raise ToolError(operations.OUT_OF_RANGE)
    return checked(sympy.Rational(Fraction(text)))


def _call(name: str, arguments: list[Value]) -> Value:
    try:
        result = FUNCTIONS[name](*arguments)
    except TypeError as error:
        raise ToolError(
            f"{name}() cannot take {plural(len(arguments), 'argument')}. Check its commas."
        ) from error
    return checked(result)
