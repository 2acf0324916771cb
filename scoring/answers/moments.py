"""Comparing dates and times of day."""

import re

from bakeoff.core.answers.dates import DATE, TIME, Date, order_asked, readings, time_of
from bakeoff.core.answers.marks import READ_LIMIT
from bakeoff.scoring.answers.given import Compared, Given, Undecided

_DENIED = re.compile(r"(?i)\b(?:not|before|after|than|instead of)(?: on| at)? $")
_HALF_DAY = 12 * 3600


def _stated(pattern: re.Pattern[str], given: Given) -> list[re.Match[str]]:
    """The matches that the answer gives. In a reply that marks none, those of the last sentence that has any."""
    text = given.found.text[-READ_LIMIT:]
    if pattern is TIME:
        text = re.sub(r"^(\d\d?) ?[h.时時] ?(\d\d)(?: Uhr|分)?\.?$", r"\1:\2", text)
    parts = re.split(r"\n|(?<=\w{4}|.. \d|.[ :]\d\d)\. (?=[A-Z])", text)
    for part in reversed(parts) if given.found.rule == "whole reply" else parts:
        part = re.sub(r"[*`$]|\\text\w*|[{}]", "", part)
        found = [each for each in pattern.finditer(part) if not _DENIED.search(part[: each.start()])]
        if found:
            return found
    return []


def _is_hedge(stated: list[re.Match[str]]) -> bool:
    return bool(re.search(r"\bor\b", stated[0].string[stated[0].end() : stated[-1].start()]))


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
    each = [readings(one, order) for one in stated]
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


def _fits(date: Date, wanted: Date) -> bool | None:
    """None if the date agrees as far as it goes, but lacks a part that the reference has."""
    pairs = [(part, other) for part, other in zip(date, wanted, strict=True) if other is not None]
    if any(part not in (None, other) for part, other in pairs):
        return False
    return None if any(part is None for part, _ in pairs) else True


async def same_time(given: Given, expected: str) -> Compared:
    written = TIME.search(expected)
    if written is None:
        raise Undecided("the reference cannot be read as a time")
    wanted, stated = time_of(written), _stated(TIME, given)
    times = [time_of(each) for each in stated]
    if not times:
        parts = {wanted.seconds // 3600, wanted.seconds // 3600 % 12, wanted.seconds // 60 % 60}
        numbers = set(map(int, re.findall(r"\d{1,9}", given.found.text[:READ_LIMIT])))
        if (numbers and numbers <= parts) or re.search(r"\b(?:half|quarter) (?:past|to)\b", given.found.text):
            raise Undecided("it cannot be read as a time")
        return False, None
    if len({time.seconds % _HALF_DAY for time in times}) > 1 or _is_hedge(stated):
        if not _is_hedge(stated) and any(time.seconds == wanted.seconds for time in times):
            raise Undecided("it names several times")
        return False, None
    time = max(times, key=lambda each: each.half_known)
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
