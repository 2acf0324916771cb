"""Finding dates and times of day in text, with only the parts that the text states."""

import datetime
import re
from typing import NamedTuple

from bakeoff.core.case import DateOrder

_MONTH = (
    r"\b(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sep(?:t(?:ember)?)?"
    r"|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)\b\.?"
)
_DAY = r"\d\d?(?:st|nd|rd|th)?(?![\d:])"
DATE = re.compile(
    r"(?<![\d/.-])(?:\d{4}(?P<mark>[-/.])\d\d?(?P=mark)\d\d?|\d{4} ?[年년] ?\d\d? ?[月월] ?\d\d? ?[日일]"
    r"|(?P<first>\d\d?)(?P<sign>[-/.])(?P<second>\d\d?)(?P=sign)(?:\d{4}|(?<!\.)\d\d)"
    rf"|{_DAY}\.?(?: of)?[ -]{_MONTH}(?:,? \d{{4}}|-\d{{4}}|-\d\d)?|{_MONTH} (?:the )?{_DAY}(?:(?:,? |,)\d{{4}})?"
    rf"|{_MONTH},? (?:of )?\d{{4}}|\d{{4}},? {_MONTH} {_DAY}"
    # `2011-12` may also be a season.
    r"|(?:19|20)(?!0\d-|1[01]-)\d\d-(?:0[1-9]|1[0-2])(?![-/\w])|(?:0[1-9]|1[0-2])/(?:19|20)\d\d(?!/))(?!\d)",
    re.IGNORECASE,
)
TIME = re.compile(
    r"(?<![\d:+])(?:(?P<hour>[01]?\d|2[0-4])(?:(?::|\.(?=\d\d ?[ap]\.?m))(?P<minute>[0-5]\d)(?::(?P<second>[0-5]\d))?"
    r"(?![\d:])|(?= ?[ap]\.?m\b| o['’]clock| in the (?:morn|after|even)| at night))(?: o['’]clock)?"
    r"(?: ?(?P<half>[ap])\.?m\b\.?| (?:in the|at) (?P<part>morning|afternoon|evening|night)"
    r"| (?P<twelve>noon|midnight))?|\b(?P<word>noon|midday|midnight)\b)",
    re.IGNORECASE,
)
ZONE = re.compile(r"\b(?:[ECMP][SD]?T|UTC|GMT|CES?T|BST|IST|JST|AE[SD]T)\b(?: ?[-+]\d\d?(?::?\d\d)?)?")


class Date(NamedTuple):
    year: int | None
    month: int | None
    day: int | None

    def __str__(self) -> str:
        return "-".join("?" if part is None else f"{part:02}" for part in self)


class Time(NamedTuple):
    seconds: int
    """Since midnight."""
    half_known: bool
    """False for `2:30`, which may be in the afternoon."""

    def __str__(self) -> str:
        return f"{self.seconds // 3600:02}:{self.seconds // 60 % 60:02}:{self.seconds % 60:02}"


def readings(written: re.Match[str], order: DateOrder | None = None) -> set[Date]:
    """What a match of DATE may mean: two dates for `3/5/2024` unless `order` decides, and none for `31 June`."""
    from dateutil.parser import parse

    text = re.sub(r"(?i)\bthe |(?<=\d)\.(?= )| ?[日일]", "", re.sub(r" ?[年月년월] ?", "-", written[0]))
    text = text.replace(",", ", ")
    order = order_shown(written) or ("dmy" if written["sign"] == "." else order)
    day_first = [False] if not written["first"] else [order == "dmy"] if order else [False, True]
    # A part that the text leaves out takes the default, so it differs between these two.
    defaults = datetime.datetime(2000, 1, 1), datetime.datetime(2004, 3, 2)
    try:
        pairs = [
            [parse(text, default=each, dayfirst=way).timetuple()[:3] for each in defaults]
            for way in day_first
        ]
    except (ValueError, OverflowError):
        return set()
    return {Date(*(a if a == b else None for a, b in zip(*pair, strict=True))) for pair in pairs}


def order_shown(written: re.Match[str]) -> DateOrder | None:
    """The order that a match of DATE proves, as `13/5/2024` does."""
    if not written["first"]:
        return None
    return "dmy" if int(written["first"]) > 12 else "mdy" if int(written["second"]) > 12 else None


def order_asked(prompt: str) -> DateOrder | None:
    """The order in a format that the prompt names, such as `MM/DD/YYYY`."""
    named = re.search(r"(?i)\b(?:(dd?)[-/.]mm?|mm?[-/.]dd?)[-/.]yy", prompt)
    return None if named is None else "dmy" if named[1] else "mdy"


def time_of(written: re.Match[str]) -> Time:
    """The time that a match of TIME states."""
    if word := written["word"] or written["twelve"]:
        return Time(0 if word.lower() == "midnight" else 12 * 3600, True)
    hour, half = int(written["hour"]), (written["half"] or written["part"] or "").lower()
    known = bool(half) or hour > 12 or written["hour"].startswith("0")
    if half == "night" and hour % 12 < 6:
        half = "a"
    if half and hour <= 12:
        hour = hour % 12 + (0 if half in ("a", "morning") else 12)
    return Time(hour % 24 * 3600 + int(written["minute"] or 0) * 60 + int(written["second"] or 0), known)
