"""Spreadsheet cells whose format shows something other than the value that they store."""

import datetime
import functools
import re
from decimal import ROUND_HALF_UP, Decimal
from typing import Any, TypeVar

from bakeoff.core.case import DateOrder
from bakeoff.datasets.files.table import cell_text


class Formatted:
    """A cell's value that also knows how it is shown. Only a reference answer is read as shown."""

    shown: str
    date_order: DateOrder | None = None
    unit: str = ""
    """The currency or the word that the format puts beside a number."""


class _Number(Formatted, float): ...


class _Text(Formatted, str): ...


class _Date(Formatted, datetime.datetime): ...


class _Duration(Formatted, datetime.timedelta): ...


_F = TypeVar("_F", bound=Formatted)


def _showing(value: _F, shown: str) -> _F:
    value.shown = shown
    return value


def formatted(value: Any, number_format: str) -> Any:
    if number_format == "General" or value is None or isinstance(value, bool):
        return value
    codes = re.sub(r'"[^"]*"|[\\_*].|\[(?![hms]+\])[^\]]*\]', "", number_format.partition(";")[0]).lower()
    if isinstance(value, datetime.datetime):
        return _date(value, codes)
    if isinstance(value, datetime.timedelta):
        minutes, seconds = divmod(round(value.total_seconds()), 60)
        shown = f"{minutes // 60}:{minutes % 60:02}" + (f":{seconds:02}" if "s" in codes else "")
        return _showing(_Duration(seconds=value.total_seconds()), shown)
    if not isinstance(value, int | float) or abs(value) >= 1e15:
        return value
    digits = re.search(r"[0#](?:\.(0+))?(?![0#.,])", codes)
    places = len(digits[1] or "") if digits and not re.search(r"e[-+]|/|[0#],(?![0#])", codes) else None
    if "%" in codes:
        return _showing(_Text(f"{cell_text(value * 100.0)}%"), f"{_rounded(value * 100.0, places)}%")
    pattern = re.sub(r'["\\]', "", number_format)
    if re.fullmatch(r"[A-Z]*-?0[-0 ]*0", pattern) and value == int(value) >= 0:
        figures = f"{int(value):0{pattern.count('0')}}"
        spare = len(figures) - pattern.count("0")
        filling = iter([figures[: spare + 1], *figures[spare + 1 :]])
        return re.sub("0", lambda _: next(filling), pattern)
    shown = _rounded(value, places)
    # A comma after the digits shows thousands or millions, and the word beside them is then no unit.
    unit = "" if re.search(r"[0#],(?![0#])", codes) else _unit(number_format)
    if not unit and float(shown) == float(cell_text(value)):
        return value
    number = _showing(_Number(value), shown)
    number.unit = unit
    return number


@functools.lru_cache(maxsize=256)
def _unit(number_format: str) -> str:
    """The `€` of `0.00 [$€-407]`, or the `kg` of `0.0" kg"`."""
    section = re.sub(r"[_*].|\[[^$\]]*\]", "", number_format.partition(";")[0])
    literals = re.findall(r'"([^"]*)"|\[\$([^-\]]*)[^\]]*\]|\\(.)|([$€£¥₹])', section)
    return "".join(map("".join, literals)).strip()


def _rounded(value: float, places: int | None) -> str:
    text = cell_text(value)
    if places is None or places > 12:
        return text
    rounded = Decimal(text).quantize(Decimal(10) ** -places, ROUND_HALF_UP)
    return text if rounded == Decimal(text) else f"{rounded:f}"


def _date(value: datetime.datetime, codes: str) -> _Date:
    day, month = codes.find("d"), codes.find("m")
    shown = cell_text(value if "h" in codes else value.date())
    if "y" in codes and month >= 0 > day:
        shown = f"{value:%B %Y}"
    elif day >= 0 and "y" not in codes and "h" not in codes:
        shown = f"{value:%B} {value.day}"
    date = _showing(_Date.combine(value.date(), value.time()), shown)
    if day >= 0 and "mmm" not in codes and not codes.startswith("y"):
        date.date_order = "dmy" if day < month else "mdy"
    return date
