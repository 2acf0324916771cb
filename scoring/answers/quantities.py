"""Comparing numbers, with their units if the reference has one."""

import functools
import re
from dataclasses import replace

from bakeoff.core.answers.dates import DATE, readings
from bakeoff.core.answers.extraction import extract
from bakeoff.core.answers.marks import READ_LIMIT
from bakeoff.core.answers.numbers import Number, agree, parse_number
from bakeoff.core.answers.units import Unit, converted, is_measure, is_money, unit_of
from bakeoff.scoring.answers.given import Compared, Given, Undecided
from bakeoff.scoring.answers.symbolic import same_formula

_CONSTANT = re.compile(r"sqrt|[√π]|\\(?:pi|binom|[dt]?frac)|(?<![a-z])(?:pi|log|ln|sin|cos|tan)\b|\be\^|\d!")


@functools.lru_cache(maxsize=256)
def read_reference(expected: str) -> tuple[Number, Unit | None] | None:
    if not (number := parse_number(expected)):
        found = extract(f"ANSWER: {expected}")
        number = found.number if found else None
    if number is None:
        return None
    return number, None if expected.isdigit() else unit_of(number, _after(number, expected))


def _after(number: Number, line: str) -> str:
    """What follows the last place where the line has this number, or the currency code before it."""
    places = [*re.finditer(rf"(?<![\d.^]){re.escape(number.text)}(?![.,]?\d)", line[: 2 * READ_LIMIT])]
    if not places:
        return ""
    code = re.search(r"\b(?:USD|EUR|GBP|CHF|JPY|INR) ?$", line[: places[-1].start()])
    return f" {code[0]}" if code else line[places[-1].end() :][:80]


async def same_quantity(given: Given, expected: str) -> Compared:
    found, read = given.found, read_reference(expected)
    if read is None:
        return False, None
    (reference, wanted), number = read, found.number
    if year := _year(found.line, expected, given.turn.prompt):
        return year == expected, year
    if number is None:
        if found.hedged or not _CONSTANT.search(found.text):
            return False, None
        try:
            return await same_formula(found.text, reference.text)
        except Undecided:
            return False, None  # a number was asked for, and this is none
    if wanted and (unit := unit_of(number, _after(number, found.line))):
        value = converted(number.value, unit, wanted)
        if value is None:
            return False, f"{number.plain} {unit}"
        if value != number.value:
            return _converted_agrees(given, number, replace(number, value=value, decimals=None), reference)
        if agree(number, reference, given.tolerance):
            if wanted.per and not unit.per and not is_money(unit) and is_measure(unit):
                raise Undecided("the reference is a rate, and it is not")
            _require_same_things(given, expected, _after(number, found.line), wanted)
    if agree(number, reference, given.tolerance):
        return True, number.plain
    if number.scale > 1 and reference.scale == 1:
        # "How many dozen?" has the reference 7 and the answer "7 dozen".
        word = re.findall(r"\w+", number.text)[-1].lower().removesuffix("s")
        asking = "" if word.endswith(("dozen", "illion")) else r"\b(?:in|many) "
        if word.isalpha() and re.search(asking + word, f"{given.turn.prompt} {expected}", re.IGNORECASE):
            count = replace(number, value=number.value / number.scale, decimals=None)
            if agree(count, reference, given.tolerance):
                return True, count.plain
    return False, number.plain


def _year(line: str, expected: str, prompt: str) -> str | None:
    """The line's one year, if the reference is a year."""
    if len(expected) != 4 or not "1000" <= expected <= "2200" or re.search(r"\b(?:or|not)\b", line):
        return None
    years = {date.year for written in DATE.finditer(line[:READ_LIMIT]) for date in readings(written)} - {None}
    if re.match(r"(?i)when\b|.*\b(?:what|which) year", prompt[-300:]) and "=" not in line:
        years |= {int(year) for year in re.findall(r"\b(?:1\d|20)\d\d\b", line) if year not in prompt}
    return str(years.pop()) if len(years) == 1 else None


def _converted_agrees(given: Given, written: Number, number: Number, reference: Number) -> Compared:
    if agree(number, reference, given.tolerance):
        return True, reference.plain
    near = abs(number.value - reference.value) <= abs(reference.value) / 200
    if near and given.tolerance is None and (written.decimals or number.value.denominator > 1000):
        raise Undecided(
            f"in the reference's unit that is {float(number.value):.6g}, which may only be rounded"
        )
    return False, number.plain


def _require_same_things(given: Given, expected: str, after: str, wanted: Unit) -> None:
    """`3 red balls` may not be `3 blue balls`, unless the question has already said what to count."""
    if "(" in expected or re.search(r"(?i)\bhow m", given.turn.prompt):
        return
    counted, named = (
        {word[:4] for word in re.findall("[a-z]{3,}", text.lower())} for text in (expected, after)
    )
    if counted - named and named - counted and not is_measure(wanted):
        raise Undecided("it may count something else")
