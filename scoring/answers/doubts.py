"""Reasons to leave a number unscored although it differs from the reference: it may have been misread or rounded."""

import math
import re

from bakeoff.core.answers.marks import READ_LIMIT
from bakeoff.core.answers.numbers import Number, agree, numbers_in, parse_number, rounded
from bakeoff.core.answers.statements import candidates
from bakeoff.core.answers.units import Unit, is_measure, is_money
from bakeoff.scoring.answers.given import Given

_ASKS_FOR_PRECISION = re.compile(
    r"(?i)\b(?:round(?:ed)?\b(?! trip)|nearest|decimal places?|significant|exact)"
)
_ASKS_FOR_FRACTION = re.compile(
    r"(?i)\b(?:fraction|probabilit|chance|share|proportion|ratio|simplif|divide)|\d ?/ ?\d"
)
_RATES = re.compile(r"(?i)\b(?:rating|score|stars|out of|scale|rate (?!of\b|is\b))")
_PARALLEL = re.compile(
    r"(:| is| has| gets| pays) \$?\d[\d,.]*(?: [a-z]+){,2}?(?:,|;|,? and)(?: [\w']+){1,2}\1 \$?\d[\d,.]*"
)
_PAIR = re.compile(r"(\d{1,9}) ?/ ?(\d{1,9})")


def may_be_rounded(number: Number, reference: Number, unit: Unit | None, prompt: str) -> bool:
    """Whether one is the other with fewer digits. A count is exact, and so is `0.5`."""
    if number.value * reference.value <= 0 or abs(number.value / reference.value - 1) > 0.05:
        return False
    if _ASKS_FOR_PRECISION.search(prompt):
        return False
    measured = reference.percent or (unit is not None and is_measure(unit))
    for short, long, least_digits in ((reference, number, 2), (number, reference, 3)):
        if short.decimals is None or (short is number and unit and is_money(unit) and number.scale == 1):
            continue
        places, whole = short.decimals, str(abs(short.value.numerator))
        zeros = len(whole) - len(whole.rstrip("0"))
        if short.value.denominator == 1 and zeros >= 5:
            # As in `3e8` and `4.2 million`. To be off by one there is a slip, and no more precise.
            if abs(long.value / short.value - 1) > 1e-6 and rounded(long.value, -zeros) == short.value:
                return True
            continue
        precise = (short is reference and short.percent) or abs(short.value) * 10**places >= 10 ** (
            least_digits - 1
        )
        if (
            precise
            and (measured or short.value.denominator > 1)
            and rounded(long.value, places) == short.value
        ):
            return True
    return False


def may_be_misread(given: Given, number: Number, reference: Number, prompt: str) -> bool:
    """Whether the line also states the reference, and only a guess preferred another of its numbers."""
    found = given.found
    if found.line == number.text:
        return False
    restated = [parse_number(aside) for aside in re.findall(r"\(([^()]{1,30})\)", found.line)]
    if "=" not in found.line and any(other and agree(other, reference) for other in restated):
        return True
    if not any(agree(other, reference, given.tolerance) for other in candidates(found.line)):
        return False
    asked = {each.value for each in numbers_in(prompt)}
    if reference.value in asked:
        return False
    return number.value in asked or (found.rule == "last number" and "**" not in found.line)


def is_one_of_several(line: str, reference: Number, prompt: str) -> bool:
    """Whether the reference is one of the values in `Tom is 8 and Sue is 12`, where only the sense can choose."""
    stated = _PARALLEL.search(line[:READ_LIMIT])
    if stated is None or "=" in line or "**" in line:
        return False
    values = {number.value for number in numbers_in(stated[0])}
    new = values - {number.value for number in numbers_in(prompt)}
    return len(new) > 1 and reference.value in new


def may_be_a_pair(number: Number, line: str, reference: Number, prompt: str) -> bool:
    """Whether a slash may not mean division: `120/80` is a blood pressure, and `4/5` may be four stars."""
    ours, theirs = _PAIR.fullmatch(reference.text), _PAIR.fullmatch(number.text)
    if ours and theirs and ours.groups() == theirs.groups():
        return False
    if _RATES.search(prompt) and bool(ours) != bool(theirs):
        pair, other = (ours, number) if ours else (theirs, reference)
        if (
            pair
            and int(pair[1]) == other.value
            and pair[2] in ("5", "10", "100", *re.findall(r"\d+", prompt))
        ):
            return True
    # Whoever means a fraction nearly always reduces it.
    if not ours or math.gcd(int(ours[1]), int(ours[2])) == 1 or _ASKS_FOR_FRACTION.search(prompt):
        return False
    return (number.value == reference.value > 1) or re.findall(r"\d+", line) == [*ours.groups()]
