"""Finding false equations in a reply. An equation passes if any reasonable reading of it is true."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction
from itertools import pairwise

from bakeoff.core.answers.numbers import Number, numbers_in, parse_number
from bakeoff.core.errors import ToolError

_MAX_EQUATIONS = 200
_MAX_LINE = 1000
_REWRITES = [
    (r"<<[^<>]*>>|\\(?:left|right|boxed)\b|\\[()\[\],!]|\\?\$|[€£`]|(?<!\d)\*\*|\*\*(?!\d)", ""),
    (r"\\text\w*\{([^{}]*)\}", r" \1 "),
    (r"(?<!\d)(?<!\d )\\[dt]?frac\{([^{}]*)\}\{([^{}]*)\}", r"((\1)/(\2))"),
    (r"\\times|\\cdot|[×·]|(?<=[\d)%]) [xX] (?=[\d(.])|(?<=\d)[xX](?=\d)", " * "),
    (r"\\div|÷", " / "),
    (r"[−–]", "-"),
    (r"\\%", "%"),
    (r"(?<== )\{([\d.,]+)\}", r"\1"),
    (r"^\s*(?:[-*•] |\d+[.)] )", ""),
]
_ARITHMETIC = r"(?:[\d ()+\-*/^%]|\.(?=\d)|(?<=\d),(?=\d))"
_HEAD = re.compile(rf"{_ARITHMETIC}+")
_TAIL = re.compile(r"(?:[\d ()+\-*/^%]|(?<=\d)\.|(?<=\d),(?=\d))+")
"""Matched against the reversed text."""
_OPERATION = re.compile(r"[\d)%] *[-+*/^] *[-\d(.]")
# Text that, before some arithmetic, shows it to be only the end of a longer expression.
_CONTINUED = re.compile(
    r"(?:[-+*/^√_{}\\]|[+*] [a-z]+(?: [a-z]+)?|\d:"
    r"|\b(?:plus|minus|times|by|than|twice|half|mod|x|sqrt|log|ln|sin|cos|tan)"
    r"|(?<!total )(?<!cost )(?<!sum )(?<!profit )\bof) *$"
    r"|\d[^\s\d]* *(?:[A-Za-z]+ *)?$(?<! is )(?<! so )(?<! because )(?<!, )(?<!\. )(?<!: )",
)
_UNFINISHED = re.compile(
    r"[!²³:\\{¼-¾]|[A-Za-z/ ]*[-+*/] *[\d(]|(?:R|r|remainder|with|and|of|x|mod)\b| *\(?mod"
)
_UNIT = re.compile(
    r"(?<=\d)(?:[ /](?!(?:plus|minus|times|of|and|or|is|so|to|less|more|half|squared|cubed|percent|dozens?|pi"
    r"|hundred|thousand|\w+illion)\b)[a-z]{2,}){1,4}(?= +[-+*/] | *=)"
)
_MEASURE = re.compile(
    r"\b(cent|dollar|dozen|inch|f[eo]+t|yard|mile|sec|min|hour|day|week|month|year|kilo|gram|met|lit|ounce"
    r"|pound|pair|[ck]m\b|k?g\b|ml\b)"
)
_CONVERSIONS = (100, 1000, 10**6, 60, 12)
"""The factors of unit conversions: percent and cents, metric prefixes, minutes, and dozens or inches."""


@dataclass(frozen=True)
class Slip:
    equation: str
    actual: str
    """The true value, written as the calculator would give it."""
    stated: Number
    other: str = ""
    """The value of the right side, if that is a calculation too."""


def slips_in(text: str) -> Iterator[Slip]:
    lines = [line for line in text.splitlines() if "=" in line and len(line) <= _MAX_LINE]
    for line in lines[:_MAX_EQUATIONS]:
        for pattern, replacement in _REWRITES:
            line = re.sub(pattern, replacement, line)
        # With two kinds of unit, a conversion may have gone unwritten.
        if len(set(_MEASURE.findall(line))) + ("cent" in line) < 2:
            line = _UNIT.sub("", line)
        for before, after in pairwise(line.split("=")):
            left, right = _left_side(before), _right_side(after)
            if (left and right and (slip := _slip(left, right, after))) or (
                left and not right and (slip := _unequal_sides(left, after))
            ):
                yield slip


def _left_side(before: str) -> str | None:
    tail = _TAIL.match(before[::-1])
    left = tail[0][::-1] if tail else ""
    rest = before[: len(before) - len(left)]
    attached = rest[-1:].isalpha() and not left.startswith(" ")
    left = left.strip()
    if left.count("(") == left.count(")") + 1:
        left = left.removeprefix("(")
    if attached or left.startswith(("+", "-", "*", "/")) or _CONTINUED.search(f"{rest[-40:].rstrip()} "):
        return None
    return left if _OPERATION.search(left) and not re.search(r"\d +\d", left) else None


def _right_side(after: str) -> Number | None:
    """The right side, if it is a lone number. In `2 + 3 = 5 * 2 = 10`, the first sign only means "and then"."""
    head = _HEAD.match(after)
    if head is None:
        return None
    rest = after[head.end() :]
    # A word after a space is a unit; a letter that touches the number is algebra.
    if _UNFINISHED.match(rest) or (rest[:1].isalpha() and not head[0].endswith((" ", "/"))):
        return None
    return parse_number(head[0].strip(" ()").removesuffix("/"))


def _slip(left: str, stated: Number, after: str) -> Slip | None:
    from bakeoff.tools.arithmetic import evaluate, format_result  # sympy takes half a second to import
    from bakeoff.tools.operations import as_fraction

    # People write "6 / 1/2" and mean the fraction to hold together.
    readings = dict.fromkeys(
        [left, re.sub(r"(?<![\d.,])(\d+/\d+)(?![\d.,])", r"(\1)", left), re.sub(r"(\d+/\d+)$", r"(\1)", left)]
    )
    try:
        values = [evaluate(reading) for reading in readings]
    except ToolError:
        return None
    has_unit = (
        "%" in left
        or stated.percent
        or bool(re.match(r" *[A-Za-z]", after[after.find(stated.text) + len(stated.text) :]))
    )
    if any(_passes(as_fraction(value), stated, left, after if has_unit else "") for value in values):
        return None
    return Slip(f"{' '.join(left.split())} = {stated.text}", format_result(values[0]), stated)


def _unequal_sides(left: str, after: str) -> Slip | None:
    """A false equation between two calculations, such as `(3+4) = (2*4)`."""
    head = _HEAD.match(after)
    right = head[0].strip() if head else ""
    if not head or after[head.end() :].strip(" .,;") or "%" in left + right or not _OPERATION.search(right):
        return None
    from bakeoff.tools.arithmetic import evaluate, format_result
    from bakeoff.tools.operations import as_fraction

    try:
        values = evaluate(left), evaluate(right)
    except ToolError:
        return None
    one, other = map(as_fraction, values)
    # In `2 + 3 = 5 * 2`, the sign means "and then". Operands may also have been rounded.
    carried = [number.value for number in numbers_in(re.sub("[/^]", " ", right))]
    slack = abs(one) / 50 if "." in left + right else 0
    stated = parse_number(format_result(values[1]))
    if stated is None or any(abs(one - value) <= slack for value in (other, *carried)):
        return None
    return Slip(" ".join(f"{left} = {right}".split()), format_result(values[0]), stated, stated.text)


def _passes(actual: Fraction, stated: Number, left: str, unit: str) -> bool:
    # Allow for rounding or truncation, in either direction, at the last digit written.
    step = Fraction(1, 10**stated.decimals) if stated.decimals is not None else Fraction(0)
    # An operand such as 0.33 or 3.14 may itself be rounded.
    if any(
        (number.decimals or 0) >= 2 and number.text[-1] in "3467"
        for number in numbers_in(re.sub("[/^]", " ", left))
    ):
        step = max(step, abs(actual) / 90 if stated.value.denominator == 1 else step)
    if actual == stated.value or abs(actual - stated.value) < step:
        return True
    converts = _MEASURE.search(unit) or re.search(r"%|thousand|illion|\bm\b", unit + left)
    factors = [factor for size in _CONVERSIONS for factor in (Fraction(size), Fraction(1, size))]
    return bool(converts) and any(abs(actual * factor - stated.value) <= step / 2 for factor in factors)
