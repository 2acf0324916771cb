"""The unit that stands beside a number, and converting between units. Pint is loaded only when it is needed."""

import functools
import re
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

from bakeoff.core.answers.numbers import Number

_MONEY = {
    "dollar": r"\$|dollars?|usd|bucks?",
    "cent": "¢|cents?",
    "euro": "€|euros?|eur",
    "sterling": "£|gbp",
    "pence": "pence",
    "yen": "¥|yen|jpy",
    "rupee": "₹|rupees?|inr",
    "franc": "chf|francs?",
}
_DEFINITIONS = (
    *(f"{name} = [{name}]" for name in ("dollar", "euro", "sterling", "yen", "rupee", "franc")),
    *("dollar_cent = dollar / 100", "pence = sterling / 100"),
)
_SPELLINGS = [
    (r"\\(?:text\w*|math\w+|mbox)|\\[,;! ()]|[{}*()\[\]~]", " "),
    (r"\^ *\\circ|º|\b(?i:deg(?:rees?)?)\b", "°"),
    (r"(?:° *C(?:elsius)?|℃|(?:° *)?(?i:celsius|centigrade))\b", "degC"),
    (r"(?:° *F(?:ahrenheit)?|℉|(?:° *)?(?i:fahrenheit))\b", "degF"),
    ("°", " degree "),
    (r"\b(?:fl\.? ?oz|fluid ounces?)", "floz"),
    (r"\bmph\b", "mile/hour"),
    (r"\b(?:kph|kmh|kmph)\b", "km/hour"),
    (r"(?<=\w) +(?:per|an?|each|every) +| */ *", "/"),
    (r"\b(?:square |sq\.? ?)([^\W\d]+)|([^\W\d]+) squared\b", r"\1\2^2"),
    (r"\b(?:cubic|cu\.?) ([^\W\d]+)|([^\W\d]+) cubed\b", r"\1\2^3"),
    (r"(?<=[a-z])(?:²|2\b| *\^ *2)", "^2"),
    (r"(?<=[a-z])(?:³|3\b| *\^ *3)", "^3"),
]
_TERM = r"[^\W\d_²³]+(?:\^[23])?"
_UNIT = re.compile(
    rf"[\s$-]*(?:(?:more|fewer|less|extra|whole|full|working|business|calendar|metric|US) )?"
    rf"({_TERM}|[€£¥₹¢])(?:/({_TERM}))?"
)
# These are also the symbols of units, such as the attosecond.
_ORDINARY_WORD = re.compile(r"[\s$]*(?:(?:a|an|as|at|am|are|and|is|of|or|to|for|each|so|if)\b|in +[^\W_])")
_PREFIXES = (
    "",
    "nano",
    "micro",
    "milli",
    "centi",
    "deci",
    "kilo",
    "mega",
    "giga",
    "tera",
    "kibi",
    "mebi",
    "gibi",
)
_PLURAL_SYMBOLS = ("lbs", "hrs", "mins", "secs", "kgs", "kms", "yds", "yrs", "ozs")
# A word with two meanings fits either.
_LOOSE = [{"degree", "degC"}, {"degree", "degF"}, {"pound", "sterling"}, {"ounce", "floz"}, {"oz", "floz"}]


@dataclass(frozen=True)
class Unit:
    """A unit as it is written. It may be any noun, as in `3 apples`."""

    name: str
    per: str | None = None

    def __str__(self) -> str:
        return f"{self.name}/{self.per}" if self.per else self.name


def unit_of(number: Number, after: str) -> Unit | None:
    """The unit of a number, given the text that follows it."""
    if parts := re.fullmatch(r"[\d.,]+ ([a-z]+),? (?:and )?[\d.]+", number.text):
        after = parts[1]  # `2 hours 30 minutes` was read as 2.5
    for pattern, replacement in _SPELLINGS:
        after = re.sub(pattern, replacement, after[:80])
    # In `$5$ km`, the dollar signs are LaTeX's.
    if (sign := re.search(r"\\\$|[$€£¥₹]", number.text)) and (sign[0] != "$" or "$" not in after[:12]):
        return Unit(_currency(sign[0][-1]))
    found = None if _ORDINARY_WORD.match(after) else _UNIT.match(after)
    return Unit(_currency(found[1]), found[2]) if found else None


def _currency(word: str) -> str:
    return next((name for name, forms in _MONEY.items() if re.fullmatch(forms, word.lower())), word)


def is_money(unit: Unit) -> bool:
    return unit.name in _MONEY


def is_measure(unit: Unit) -> bool:
    """True for `km` and `euro`, and false for `apples`."""
    return _known(unit.name) is not None


def converted(value: Fraction, unit: Unit, wanted: Unit) -> Fraction | None:
    """The value in the wanted unit, or None if the two measure different things.

    The value is unchanged if either is no measure. A rate counts only if both have one: `$18` is `$18 a day`.
    """
    names = {each.name.removesuffix("s") if len(each.name) > 2 else each.name for each in (unit, wanted)}
    if (len(names) == 1 or names in _LOOSE) and (unit.per == wanted.per or not (unit.per and wanted.per)):
        return value
    source, target = _known(unit.name), _known(wanted.name)
    if source is None or target is None:
        return value
    if unit.per and wanted.per and (one := _known(unit.per)) and (other := _known(wanted.per)):
        source, target = source / one, target / other
    try:
        return Fraction(f"{_registry().Quantity(float(value), source).to(target).magnitude:.12g}")
    except (TypeError, OverflowError, ValueError):  # Pint's errors about dimensions are TypeErrors
        return None


@functools.lru_cache(maxsize=1024)
def _known(term: str) -> Any:
    word, _, power = term.partition("^")
    registry = _registry()
    for spelling in ("dollar_cent",) if word == "cent" else (word, word.lower()):
        for prefix, name, _ in registry.parse_unit_name(spelling):
            # Pint would also read `cats` as centi-atmospheres, and `pins` as pico-inches.
            plural = spelling.endswith("s") and len(spelling) > 2 and not name.endswith("second")
            spelled_out = len(spelling) > 4 and spelling[:4] == (prefix + name)[:4]
            if prefix in _PREFIXES and (
                not (plural and prefix) or spelled_out or spelling in _PLURAL_SYMBOLS
            ):
                return registry.Unit(prefix + name) ** int(power or 1)
    return None


@functools.cache
def _registry() -> Any:
    import pint

    registry: Any = pint.UnitRegistry(on_redefinition="ignore")
    for definition in _DEFINITIONS:
        registry.define(definition)
    return registry
