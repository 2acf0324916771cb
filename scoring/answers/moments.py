"""Comparing dates and times of day."""

import re
from fractions import Fraction

from bakeoff.core.answers.dates import DATE, TIME, ZONE, Date, Time, order_asked, readings, time_of
from bakeoff.core.answers.marks import READ_LIMIT
from bakeoff.core.answers.numbers import with_digits
from bakeoff.core.answers.statements import first_stated
from bakeoff.core.answers.units import Unit, converted, is_measure, unit_of
from bakeoff.scoring.answers.given import Compared, Given, Undecided
from bakeoff.scoring.answers.text import ORDINALS

_DENIED = re.compile(r"(?i)\b(?:not|before|after|than|instead of)(?: on| at)? $")
# A date or time that is only one end of `4 or 5 March`, `8-9 PM` or `March 5 or later`.
_OTHER_BEFORE = re.compile(r"(?i)(?:\b\d\d?(?:st|nd|rd|th)?(?: or | to |[-–])|\b[a-z]{3,9} or )$")
_OTHER_AFTER = re.compile(r"(?i),? or (?:later|earlier|after|before|the \d|\d\d?(?:st|nd|rd|th)?(?:,|\.?$))")
_HALF_DAY = 12 * 3600


def _stated(pattern: re.Pattern[str], given: Given) -> list[re.Match[str]]:
    """The matches that the answer gives. In a reply that marks none, those of the last sentence that has any."""
    text = given.found.text[-READ_LIMIT:]
    if pattern is TIME:
        text = re.sub(r"^(\d\d?) ?[h.时時]? ?(\d\d)(?: Uhr|分| h(?:ou)?rs)?\.?$", r"\1:\2", text)
        text = with_digits(text) if len(text) < 40 and not re.search("past|to|-| .* .* ", text) else text
    else:
        text = re.sub(r"^((?:19|20)\d\d)(\d\d)(\d\d)\.?$", r"\1-\2-\3", text)
        text = re.sub(r"(?<![\w-])[a-z]+", lambda word: ORDINALS.get(word[0], word[0]), text)
    parts = re.split(r"\n|(?<=\w{4}|.. \d|.[ :]\d\d)\. (?=[A-Z])", text)
    for part in reversed(parts) if given.found.rule == "whole reply" else parts:
        part = re.sub(r"[*`$]|\\text\w*|[{}]", "", part)
        found = [each for each in pattern.finditer(part) if not _DENIED.search(part[: each.start()])]
        if found:
            return found
    return []


def _is_hedge(stated: list[re.Match[str]]) -> bool:
    return bool(re.search(r"\bor\b", stated[0].string[stated[0].end() : stated[-1].start()]))


def _is_one_of_two(stated: list[re.Match[str]]) -> bool:
    one, text = stated[0], stated[0].string
    return len(stated) == 1 and bool(
        _OTHER_BEFORE.search(text[: one.start()]) or _OTHER_AFTER.match(text, one.end())
    )


async def same_date(given: Given, expected: str) -> Compared:
    turn, written = given.turn, DATE.search(expected)
    order = turn.date_order or order_asked(turn.prompt)
    wanted = readings(written, order) if written else set()
    if written is None or not wanted:
        if given.found.text.strip(" .") == expected:
            return True, expected
        raise Undecided("the reference cannot be read as a date")
    stated = _stated(DATE, given)
    if not stated:
        # `5. März 2024` is a date in another language, and `2024` is a part of one.
        numbers = set(map(int, re.findall(r"\d{1,9}", given.found.text[:READ_LIMIT])))
        if numbers and any(numbers <= {*date} for date in wanted):
            raise Undecided("it cannot be read as a whole date")
        return False, None
    if _is_one_of_two(stated):
        return False, None
    each = [readings(one, order) for one in stated]
    if any(re.search(r"[-/.]\w+[-/.]\d\d$", one[0]) and not one["mark"] for one in (written, *stated)):
        each = [{_in_century_of(date, min(wanted, key=str)) for date in dates} for dates in each]
    if any(dates != each[0] for dates in each):
        if not _is_hedge(stated) and any(dates & wanted for dates in each):
            raise Undecided("it names several dates")
        return False, None
    dates, canonical = each[0], " or ".join(sorted(map(str, each[0]))) or None
    # Two dates in digits are read the same way round.
    alike = bool(written["first"] and stated[0]["first"] and len(wanted) > 1 and dates == wanted)
    same_digits = alike and int(written["first"]) == int(stated[0]["first"])
    fits = {_fits(date, other) for date in dates for other in wanted}
    if not same_digits and fits != {True}:
        if fits <= {False}:
            return False, canonical
        raise Undecided(
            "it leaves out a part of the date"
            if True not in fits
            else "day and month could be either way round"
        )
    if TIME.search(expected) and time_of(next(TIME.finditer(expected))).seconds:
        right, time = await same_time(given, expected)
        if time is None:
            raise Undecided("it leaves out the time")
        return right, f"{canonical} {time}"
    return True, canonical


def _in_century_of(date: Date, wanted: Date) -> Date:
    """For a year in two digits, as in `7/20/69`."""
    if date.year and wanted.year and date.year % 100 == wanted.year % 100:
        return date._replace(year=wanted.year)
    return date


def _fits(date: Date, wanted: Date) -> bool | None:
    """None if the date agrees as far as it goes, but lacks a part that the reference has."""
    pairs = [(part, other) for part, other in zip(date, wanted, strict=True) if other is not None]
    if any(part not in (None, other) for part, other in pairs):
        return False
    return None if any(part is None for part, _ in pairs) else True


def _same_span(times: list[Time], wanted: list[Time], hedged: bool) -> Compared:
    """Compares the two ends of `9am-5pm`."""
    if hedged or not times:
        return False, None
    if len(times) != 2:
        raise Undecided("it does not give just a start and an end")
    right = all(
        (one.seconds - other.seconds) % (_HALF_DAY * (1 + (one.half_known and other.half_known))) == 0
        for one, other in zip(times, wanted, strict=True)
    )
    return right, "-".join(map(str, wanted if right else times))


def _lasts(given: Given, expected: str) -> bool:
    """Whether the answer is the reference as a duration, as `83 minutes` is `1:23`."""
    stated = first_stated(given.found.text[:READ_LIMIT])
    if len(stated) != 1 or not re.fullmatch(r"\d+(?::\d\d)+", expected):
        return False
    parts = [int(part) for part in expected.split(":")]
    value = sum(Fraction(part, 60**place) for place, part in enumerate(parts))
    unit = unit_of(stated[0], given.found.text[:READ_LIMIT].partition(stated[0].text)[2])
    largest = ("hour",) if len(parts) > 2 else ("hour", "minute")
    if unit is None or not is_measure(unit):
        return False
    lengths = (converted(stated[0].value, unit, Unit(name)) for name in largest)
    return any(length is not None and abs(length - value) < 1e-9 for length in lengths)


async def same_time(given: Given, expected: str) -> Compared:
    written = TIME.search(expected)
    if written is None:
        raise Undecided("the reference cannot be read as a time")
    wanted, stated = time_of(written), _stated(TIME, given)
    times = [time_of(each) for each in stated]
    if len(span := [time_of(each) for each in TIME.finditer(expected)]) == 2:
        return _same_span(times, span, hedged=bool(stated) and _is_hedge(stated))
    if not times:
        if _lasts(given, expected):
            return True, str(wanted)
        parts = {wanted.seconds // 3600, wanted.seconds // 3600 % 12, wanted.seconds // 60 % 60}
        numbers = set(map(int, re.findall(r"\d{1,9}", given.found.text[:READ_LIMIT])))
        if (numbers and numbers <= parts) or re.search(r"\b(?:half|quarter) (?:past|to)\b", given.found.text):
            raise Undecided("it cannot be read as a time")
        return False, None
    if len({time.seconds % _HALF_DAY for time in times}) > 1 or _is_hedge(stated):
        if not _is_hedge(stated) and any(time.seconds == wanted.seconds for time in times):
            raise Undecided("it names several times")
        return False, None
    if _is_one_of_two(stated):
        return False, None
    time = max(times, key=lambda each: each.half_known)
    zones = [
        re.sub("(?<=^[ECMP])[SD]", "", zone[0]).replace("GMT", "UTC")
        for text in (expected, stated[0].string)
        if (zone := ZONE.search(text))
    ]
    if len({*zones}) > 1:
        if time.seconds == wanted.seconds:
            return False, f"{time} {zones[1]}"
        raise Undecided("it is in another time zone")
    if time.seconds == wanted.seconds:
        return True, str(time)
    if (time.seconds - wanted.seconds) % _HALF_DAY or (time.half_known and wanted.half_known):
        return False, str(time)
    prompt = given.turn.prompt.lower()
    if re.search(r"\d ?p\.?m\b|afternoon|evening|night", prompt) and not re.search(
        r"\d ?a\.?m\b|morning", prompt
    ):
        return True, str(wanted)
    raise Undecided("only one of them says whether it is before or after noon")
