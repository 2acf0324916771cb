"""Comparing numbers, with their units if the reference has one."""

import functools
import re
from dataclasses import replace
from fractions import Fraction

from bakeoff.core.answers.dates import DATE, readings
from bakeoff.core.answers.extraction import extract
from bakeoff.core.answers.marks import READ_LIMIT
from bakeoff.core.answers.numbers import Number, agree, numbers_in, parse_number
from bakeoff.core.answers.units import Unit, converted, is_measure, is_money, joined, unit_of
from bakeoff.scoring.answers.doubts import is_one_of_several, may_be_a_pair, may_be_misread, may_be_rounded
from bakeoff.scoring.answers.given import Compared, Given, Undecided
from bakeoff.scoring.answers.symbolic import REWRITE, same_formula
from bakeoff.scoring.answers.text import abstains, values_in

_CONSTANT = re.compile(r"sqrt|[√π]|\\(?:pi|binom|[dt]?frac)|(?<![a-z])(?:pi|log|ln|sin|cos|tan)\b|\be\^|\d!")
_I = re.IGNORECASE
# Each row: words before a number, words after it, and words of a question that asks for such a bound.
_BOUNDS = [
    (
        "at least|no (?:less|fewer) than",
        r"\+|or (?:more|above|higher|later)",
        "least|minim|fewest|need|must|requir|should|ha(?:ve|s) to|enough",
    ),
    (
        "at most|no more than",
        "or (?:less|fewer|below|lower|earlier)",
        "most|maxim|can|could|able|limit|largest|greatest|allow|afford|within|window|period",
    ),
    ("over|above|>", "(?!)", "over|above|more than|exceed|must|requir"),
    ("under|below|<", "(?!)", "under|below|less than"),
    ("before|after", "(?!)", "before|after|how|what (?!year)|find"),
]
_DOWN = re.compile(
    r"\b(?:decrease[ds]?|down|drop(?:ped)?|f[ae]ll|decline[ds]?|reduction|loss|deficit|below zero)\b", _I
)
_UP = re.compile(r"\b(?:increase[ds]?|up|r[io]se|gr[eo]w(?:th)?|gain|profit|surplus)\b", _I)
_SHARE = re.compile(r"\b(?:probability|fraction|proportion|chance|likelihood)", _I)
_SHORT_SCALE = {"K": 10**3, "M": 10**6, "MM": 10**6, "m": 10**6, "B": 10**9}


@functools.lru_cache(maxsize=256)
def read_reference(expected: str) -> tuple[Number, Unit | None] | None:
    if not (number := parse_number(expected)):
        found = extract(f"ANSWER: {expected}")
        number = found.number if found else None
    if number is None:
        return None
    return number, None if expected.isdigit() else _unit_in(number, expected)


def _around(number: Number, line: str) -> tuple[str, str]:
    """The text before and after the last place where the line has this number."""
    line = line[: 2 * READ_LIMIT]
    start = len(line)
    while (start := line.rfind(number.text, 0, start + len(number.text) - 1)) >= 0:
        before, after = line[:start], line[start + len(number.text) :][:80]
        if not (re.match(r"[\d.^]", before[-1:]) or re.match(r"[.,]?\d", after)):
            return before, after
    return "", ""


def _unit_in(number: Number, line: str) -> Unit | None:
    before, after = _around(number, line)
    return unit_of(number, after, before[-8:])


async def same_quantity(given: Given, expected: str) -> Compared:
    found, read = given.found, read_reference(expected)
    if read is None:
        return False, None
    (reference, wanted), number = read, found.number
    prompt = given.turn.prompt[-READ_LIMIT:]
    if number and _is_only_a_bound(number, found.line, f"{prompt} {expected}"):
        return False, None
    if year := _year(found.line, expected, prompt):
        return year == expected, year
    if number is None:
        return (False, None) if found.hedged else await _without_a_number(found.text, reference)
    if is_one_of_several(found.line, reference, prompt):
        raise Undecided("the line gives values for several things")
    if _is_copied(number, reference, prompt) and REWRITE.search(prompt) and len(numbers_in(prompt)) == 1:
        return False, number.text  # `3/4` is no answer to "Write 3/4 as a decimal"
    if may_be_a_pair(number, found.line, reference, prompt):
        raise Undecided("the slash may not mean a fraction")
    if wanted or reference.percent:
        number = _of_that_kind(number, found.line, wanted, reference)
    number, reference = _with_directions(number, found.line, reference, expected)
    right, canonical = _same_value(given, number, reference, wanted, expected)
    if not right and canonical and may_be_misread(given, number, reference, prompt):
        raise Undecided("the same line also states the reference")
    return right, canonical


async def _without_a_number(text: str, reference: Number) -> Compared:
    """An answer in which no number was found is wrong, unless it may state the reference in another way."""
    if _CONSTANT.search(text):
        return await same_formula(text, reference.text)
    worded = len(text) < 60 and not re.search(r"(?i)[-+*/×÷=<>^:±]|\b(?:not|than|or)\b|n['’]t", text)
    if not worded or abstains(text) or re.search(r"\d", text):
        return False, None
    if reference.value == 0 or values_in(text) == [reference.value]:
        raise Undecided("it may give the number in words")
    return False, None


def _same_value(
    given: Given, number: Number, reference: Number, wanted: Unit | None, expected: str
) -> Compared:
    line, prompt = given.found.line, given.turn.prompt[-READ_LIMIT:]
    after = _around(number, line)[1]
    if (share := _as_share(number, after, prompt)) and not reference.percent and abs(reference.value) <= 1:
        return agree(share, reference, given.tolerance), share.plain
    if reference.percent != number.percent and _is_no_share(
        wanted if number.percent else _unit_in(number, line)
    ):
        return False, f"{number.text}{after[:20]}"
    # With a scale in the reference, the M of `2.5M` is no unit.
    short = re.match(r" ?(MM|[KMmB])\b", after) if reference.scale > 1 or not wanted else None
    if short and number.scale == 1:
        scaled = replace(number, value=number.value * _SHORT_SCALE[short[1]], decimals=None)
        if agree(scaled, reference, given.tolerance):
            return True, scaled.plain
    if wanted and (unit := _unit_in(number, line)):
        value = converted(number.value, unit, wanted)
        if value is None:
            return False, f"{number.plain} {unit}"
        if _offers_another(value, after, wanted):
            return False, None
        if value != number.value:
            return _converted_agrees(given, number, replace(number, value=value, decimals=None), reference)
        if agree(number, reference, given.tolerance):
            if wanted.per and not unit.per and not is_money(unit) and is_measure(unit):
                raise Undecided("the reference is a rate, and it is not")
            _require_same_things(given, expected, after, unit, wanted)
    if agree(number, reference, given.tolerance):
        if after and not wanted and _in_the_unit_asked(number, line, prompt) not in (None, number.value):
            raise Undecided("it is not in the unit that the question asks for")
        return True, number.plain
    value = _as_counted(number, reference, f"{given.turn.prompt} {expected}")
    if value is None and not wanted and (after or number.unit) and not _is_copied(number, reference, prompt):
        value = _in_the_unit_asked(number, line, prompt)
    if value and agree(other := replace(number, value=value, decimals=None), reference, given.tolerance):
        return True, other.plain
    if given.tolerance is None and may_be_rounded(number, reference, wanted, prompt):
        raise Undecided("the two may differ only by rounding, which a tolerance would settle")
    return False, number.plain


def _as_counted(number: Number, reference: Number, task: str) -> Fraction | None:
    """The 7 of `7 dozen`, if the task counts in dozens, and of `7,000` if it counts in thousands."""
    if number.scale == reference.scale == 1 and (named := re.search(r"\bin (\w+(?:illion|sand))s\b", task)):
        scale = parse_number(f"1 {named[1]}")
        return number.value / scale.value if scale else None
    if number.scale == 1 or reference.scale > 1:
        return None
    word = re.findall(r"\w+", number.text)[-1].lower().removesuffix("s")
    asking = "" if word.endswith(("dozen", "illion")) else r"\b(?:in|many) "
    return number.value / number.scale if word.isalpha() and re.search(asking + word, task, _I) else None


def _is_only_a_bound(number: Number, line: str, task: str) -> bool:
    """`At least 12` answers "How many are needed?", but not "How many are left?"."""
    if len(line) > 60 or line == number.text:
        return False
    before, after = _around(number, line)
    alone = not re.search(r"\d|<.*>", before + after)
    for opening, closing, asking in _BOUNDS:
        opens = re.fullmatch(rf"[*~ ]*(?:{opening}) ?", before, _I)
        closes = re.fullmatch(rf"(?: [a-z]+)? ?(?:{closing})(?: [a-z]+)?[.*]*", after, _I)
        if alone and (opens or closes):
            return not re.search(rf"\b(?:{asking})", task, _I)
    return False


def _is_copied(number: Number, reference: Number, prompt: str) -> bool:
    """Whether the number is written as one of the question's, and not as the reference."""
    if number.text == reference.text or number.text not in prompt:
        return False
    return any(each.text == number.text for each in numbers_in(prompt))


def _of_that_kind(taken: Number, line: str, wanted: Unit | None, reference: Number) -> Number:
    """In `$45 within 5 days` and `280 (35%)`, the only number of the reference's kind is the answer."""

    def fits(number: Number) -> bool:
        if reference.percent or number.percent:
            return reference.percent == number.percent
        unit = _unit_in(number, line)
        return bool(
            wanted and unit and is_measure(unit) and converted(number.value, unit, wanted) is not None
        )

    numbers = joined(numbers_in(line), line)[-10:]
    if len(numbers) < 2 or "=" in line or agree(taken, reference) or fits(taken):
        return taken
    if not (reference.percent or (wanted and is_measure(wanted))):
        return taken
    fitting = [*filter(fits, numbers)]
    return fitting[0] if len(fitting) == 1 and not re.search(r"\b(?:not|than|or)\b", line) else taken


def _with_directions(number: Number, line: str, reference: Number, expected: str) -> tuple[Number, Number]:
    """Both numbers with the signs that words give them, if the reference has a sign: `a 5% fall` is -5%."""
    ours = _direction(expected) or (reference.value < 0 and -1)
    theirs = ours and len(line) < 80 and (_direction(line) or (number.value < 0 and -1))
    if not theirs:
        return number, reference
    signed = number.value if number.value < 0 else number.value * theirs
    return replace(number, value=signed), replace(reference, value=abs(reference.value) * ours)


def _direction(text: str) -> int:
    return bool(_UP.search(text) and not _DOWN.search(text)) - bool(_DOWN.search(text))


def _as_share(number: Number, after: str, prompt: str) -> Number | None:
    """`1%` and `1 in 6` as parts of one, where the question asks for that."""
    whole = re.match(r" (?:in|out of) ([1-9]\d{0,8})\b(?![,.]\d)", after)
    if (
        not (whole or number.percent)
        or not _SHARE.search(prompt)
        or re.search(r"(?i)percent|%|how many", prompt)
    ):
        return None
    if whole:
        return replace(number, value=number.value / int(whole[1]), decimals=None)
    decimals = None if number.decimals is None else number.decimals + 2
    return replace(number, value=number.value / 100, decimals=decimals, percent=False)


def _is_no_share(unit: Unit | None) -> bool:
    if unit is None or re.match(r"(?i)p(?:oint|er|p|ct|ts?)", unit.name):
        return False
    return unit.name in ("‰", "basis", "bps") or is_measure(unit)


def _in_the_unit_asked(number: Number, line: str, prompt: str) -> Fraction | None:
    """150 for `2.5 hours`, if the question is "How many minutes?"."""
    named = re.findall(
        r"(?i)\b(?:how many|in) (seconds|minutes|hours|days|weeks|months|years|inches|feet|yards|miles|ounces|cents"
        r"|dollars|(?:kilo|centi|milli)?(?:met(?:er|re)s|grams|lit(?:er|re)s))\b",
        re.split(r"[.?!] ", prompt.strip())[-1],
    )
    unit = _unit_in(number, line) if len(named) == 1 else None
    if unit is None:
        return None
    return converted(number.value, unit, Unit(re.sub(r"(?<=cent)s|(?<=dollar)s", "", named[0].lower())))


def _offers_another(value: Fraction, after: str, wanted: Unit) -> bool:
    """`90 minutes or 1.5 hours` is one value said twice, and `90 minutes or 2 hours` is two."""
    second = after.partition(" or ")[2]
    for number in numbers_in(second)[:1]:
        unit = unit_of(number, second[number.end :])
        if unit and is_measure(unit) and is_measure(wanted):
            other = converted(number.value, unit, wanted)
            return other is not None and abs(other - value) > abs(value) / 20
    return False


def _year(line: str, expected: str, prompt: str) -> str | None:
    """The line's one year, if the reference is a year."""
    if expected.isdigit() and re.search(rf"\b{expected} B\.?C", line) and not re.search(r"\bB\.?C", prompt):
        return f"{expected} BC" if len(expected) == 4 else None
    if len(expected) != 4 or not "1000" <= expected <= "2200" or re.search(r"\b(?:or|not)\b", line):
        return None
    years = {date.year for written in DATE.finditer(line[:READ_LIMIT]) for date in readings(written)} - {None}
    if re.match(r"(?i)when\b|.*\b(?:what|which) year", prompt[-300:]) and "=" not in line:
        years |= {int(year) for year in re.findall(r"\b(?:1\d|20)\d\d\b", line) if year not in prompt}
    return str(years.pop()) if len(years) == 1 else None


def _converted_agrees(given: Given, written: Number, number: Number, reference: Number) -> Compared:
    if agree(number, reference, given.tolerance):
        return True, reference.plain
    # The reference may be the rounded one, or the answer may be, as `30 days` is for a month.
    last_digit = Fraction(0)
    if written.value and written.decimals is not None:
        last_digit = abs(number.value / written.value) / 10**written.decimals
    slack = max(abs(reference.value) / 200, min(last_digit / 2, abs(reference.value) / 10))
    near = abs(number.value - reference.value) <= slack
    if near and given.tolerance is None and (written.decimals or number.value.denominator > 1000):
        raise Undecided(
            f"in the reference's unit that is {float(number.value):.6g}, which may only be rounded"
        )
    return False, number.plain


def _require_same_things(given: Given, expected: str, after: str, unit: Unit, wanted: Unit) -> None:
    """`3 red balls` may not be `3 blue balls`, unless the question has already said what to count."""
    if is_measure(wanted) and not is_money(wanted):
        named = unit.name.isupper() or (unit.name.endswith("s") and len(unit.name) > 3)
        if named and not is_measure(unit) and unit.name not in f"{given.turn.prompt} {expected}":
            raise Undecided(f"the unit {unit.name} is not known")
        rate = not wanted.per and unit.per and is_measure(Unit(unit.per))
        if rate and not re.search(rf"(?i)\b(?:per|each|every|an? {unit.per}|\w+ly)\b", given.turn.prompt):
            raise Undecided("it is a rate, and the reference is not")
    if "(" in expected or re.search(r"(?i)\bhow m", given.turn.prompt):
        return
    counted, said = (
        {word[:4] for word in re.findall("[a-z]{3,}", text.lower())} for text in (expected, after)
    )
    if counted - said and said - counted and not is_measure(wanted):
        raise Undecided("it may count something else")
