"""The unit that stands beside a number, and converting between units. Pint is loaded only when it is needed."""

import functools
import re
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Any

from bakeoff.core.answers.numbers import Number

_MONEY = {
    "dollar": r"\$|dollars?|bucks?|usd|cad|aud|nzd|sgd|hkd",
    "cent": "¢|cents?",
    "euro": "€|euros?|eur",
    "sterling": "£|gbp",
    "pence": "pence",
    "yen": "¥|yen|jpy",
    "yuan": "yuan|cny|rmb|元",
    "rupee": "₹|rupees?|inr|pkr",
    "franc": "chf|francs?",
    "krona": "kr|kron(?:a|or|er?)|sek|nok|dkk",
    "peso": "pesos?|mxn|ars|clp",
    "reais": "reais|brl",
    "krw": "₩|krw",
    "rouble": "₽|ro?ubles?",
    "lira": "₺|liras?",
    "shekel": "₪|shekels?|ils",
    "zloty": "zł|zlotys?|pln",
    "rand": "rand|zar",
    "dirham": "dirhams?|aed",
}
CURRENCY_CODE = "|".join(
    form.upper() for forms in _MONEY.values() for form in forms.split("|") if re.fullmatch("[a-z]{3}", form)
).replace("|YEN", "")
_DOLLAR_SIGNS = {"US": "USD", "C": "CAD", "CA": "CAD", "A": "AUD", "AU": "AUD", "NZ": "NZD", "R": "BRL"}
_DEFINITIONS = (
    *(f"{name} = [{name}]" for name in _MONEY if name not in ("cent", "pence")),
    *("dollar_cent = dollar / 100", "pence = sterling / 100", "newton_meter = newton * meter"),
)
_SPELLINGS = [
    (r"\\(?:text\w*|math\w+|mbox)|\\[,;! ()]|[{}*()\[\]~]", " "),
    (r"\^ *\\circ|º|\b(?i:deg(?:rees?)?)\b", "°"),
    (r"(?:° *C(?:elsius)?|℃|(?:° *)?(?i:celsius|centigrade))\b", "degC"),
    (r"(?:° *F(?:ahrenheit)?|℉|(?:° *)?(?i:fahrenheit))\b", "degF"),
    ("°", " degree "),
    (r"\b(?:fl\.? ?oz|fluid ounces?)", "floz"),
    (r"\bmph\b", "mile/hour"),
    (r"\b([kMG])bps\b", r"\1bit/s"),
    (r"\b(nautical|light)[ -](mile|year)s?", r"\1_\2"),
    (r"\bmol(?:es?)?(?:/| per )(?:[lL]\b|lit(?:er|re))|\bmol L\^-1", "molar"),
    (r"^ ?(?:'|′)(?!\w)", " ft"),
    (r'^(?:"|″)', " inch"),
    (r"\b(?:Swiss|Canadian|Australian|Japanese|Indian|Swedish|Danish|Norwegian|Mexican|British) ", ""),
    (r"\b(?i:(kilo|mega|giga)?watt[ -]hours?)", r"\1watt_hour"),
    (r"\b(?:N ?[·⋅ -] ?m|Nm|(?i:newton[ -]met(?:er|re)s?))\b", "newton_meter"),
    (r"(?<=\w)[ ·⋅]+([a-z]+) *(?:\^ *[-−]|⁻)(?:[1¹]|([23²³]))", r"/\1\2"),
    (r"\b(?:kph|kmh|kmph)\b", "km/hour"),
    (r"(?<=\w) +(?:per|an?|each|every) +| */ *", "/"),
    (r"\b(?:square |sq\.? ?)([^\W\d]+)|([^\W\d]+) squared\b", r"\1\2^2"),
    (r"\b(?:cubic|cu\.?) ([^\W\d]+)|([^\W\d]+) cubed\b", r"\1\2^3"),
    (r"(?<=[a-z])(?:²|2\b| *\^ *2)", "^2"),
    (r"(?<=[a-z])(?:³|3\b| *\^ *3)", "^3"),
]
_TERM = r"[^\W\d_²³]+(?:_[a-z]{4,5})?(?:\^[23])?"
_UNIT = re.compile(
    rf"[\s$-]*(?:(?:more|fewer|less|extra|whole|full|working|business|calendar|metric|US) )?"
    rf"({_TERM}|[€£¥₹₩₽₺₪¢‰])(?:/({_TERM}))?"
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
_LOOSE += [{"yen", "yuan"}]
# What a letter alone means beside a unit of the same kind.
_LETTERS = {
    "C": ("degC", "deg"),
    "F": ("degF", "deg"),
    "p": ("pence", "sterling pence"),
    "c": ("cent", "dollar cent"),
}
# The units in which one measure is written in parts, each with its spellings and its size.
_PARTS = [
    [
        ("week", "weeks?|wks?", 604800),
        ("day", "days?|d", 86400),
        ("hour", "hours?|hrs?|h", 3600),
        ("minute", "minutes?|mins?|m", 60),
        ("second", "seconds?|secs?|s", 1),
    ],
    [("year", "years?|yrs?", 12), ("month", "months?", 1)],
    [("foot", "feet|foot|ft|['′]", 12), ("inch", 'inch(?:es)?|in|["″]', 1)],
    [("stone", "stones?|st", 224), ("pound", "pounds?|lbs?", 16), ("ounce", "ounces?|oz", 1)],
    [("km", "km", 100000), ("meter", "m|met(?:er|re)s?", 100), ("cm", "cm", 1)],
    [("kg", "kg", 1000), ("gram", "g|grams?", 1)],
    [("dollar", "dollars?", 100), ("cent", "cents?", 1)],
    [("sterling", "pounds?", 100), ("pence", "pence|p", 1)],
]
_BETWEEN_PARTS = re.compile(r" ?([a-z]+|['′])\.?,? ?(?:and )?", re.IGNORECASE)
_AFTER_PART = re.compile(r' ?([a-z]+\b(?!/)|["″])|(?=\.?\s*$)', re.IGNORECASE)
_AND_A_HALF = re.compile(r" ([a-z]+) and a half\b(?! [a-z])")


@dataclass(frozen=True)
class Unit:
    """A unit as it is written. It may be any noun, as in `3 apples`."""

    name: str
    per: str | None = None
    code: str | None = None
    """Which dollar or krona it is, if that is written."""

    def __str__(self) -> str:
        return f"{self.name}/{self.per}" if self.per else self.name


def joined(found: list[Number], text: str) -> list[Number]:
    """The numbers of a text, with the parts of one measure as one number: `2h 15m` is 2.25 hours."""
    numbers: list[Number] = []
    for number in found:
        if numbers and (whole := _sum_of_parts(numbers[-1], number, text)):
            numbers[-1] = whole
        elif half := _AND_A_HALF.match(text, number.end):
            numbers.append(_extended(number, Fraction(1, 2), half[1], text, half.end()))
        else:
            numbers.append(number)
    return numbers


def _sum_of_parts(first: Number, second: Number, text: str) -> Number | None:
    between = _BETWEEN_PARTS.fullmatch(text, first.end, second.start)
    after = between and _AFTER_PART.match(text, second.end)
    if not (between and after) or second.value < 0 or (first.value.denominator > 1 and not first.unit):
        return None
    # In `1h30` and `5'6`, the second unit goes without saying.
    implied = {"h": "min", "'": "in"}.get(between[1], "")
    for units in _PARTS:
        sizes = [
            next(
                ((name, size) for name, forms, size in units if word and re.fullmatch(forms, word.lower())),
                None,
            )
            for word in (between[1], after[1] or implied)
        ]
        if sizes[0] and sizes[1] and sizes[0][1] > sizes[1][1]:
            name = first.unit or sizes[0][0]
            size = next((size for each, _, size in units if each == name), sizes[0][1])
            return _extended(first, second.value * sizes[1][1] / size, name, text, second.end)
    return None


def _extended(number: Number, more: Fraction, unit: str, text: str, end: int) -> Number:
    value = number.value + (more if number.value >= 0 else -more)
    return replace(number, value=value, decimals=None, text=text[number.start : end], end=end, unit=unit)


def unit_of(number: Number, after: str, before: str = "") -> Unit | None:
    """The unit of a number, given the text on either side of it."""
    if code := re.search(rf"\b(?:({CURRENCY_CODE}) ?|([A-Z]{{1,2}}))$", before):
        named = code[1] or (number.text[0] == "$" and _DOLLAR_SIGNS.get(code[2]))
        after = f" {named}{after}" if named else after
    after = number.unit or after
    for pattern, replacement in _SPELLINGS:
        after = re.sub(pattern, replacement, after[:80])
    # In `$5$ km`, the dollar signs are LaTeX's.
    sign = re.search(r"\\\$|[$€£¥₹₩₽₺₪]", number.text)
    if sign and (sign[0] != "$" or "$" not in after[:12]) and not re.match(rf" (?:{CURRENCY_CODE})\b", after):
        rate = re.match(rf" ?(?:/|per |an? |each )({_TERM})", after)
        return Unit(_currency(sign[0][-1]), rate[1] if rate else None)
    found = None if _ORDINARY_WORD.match(after) else _UNIT.match(after)
    if found is None:
        return None
    return Unit(_currency(found[1]), found[2], found[1] if re.fullmatch(CURRENCY_CODE, found[1]) else None)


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
    if unit.code and wanted.code and unit.code != wanted.code and unit.name not in ("yuan", "yen"):
        return None
    meant, beside = _LETTERS.get(unit.name, ("", ""))
    if wanted.name.startswith(tuple(beside.split())):
        unit = replace(unit, name=meant)
    names = {each.name.removesuffix("s") if len(each.name) > 2 else each.name for each in (unit, wanted)}
    if (len(names) == 1 or names in _LOOSE) and (unit.per == wanted.per or not (unit.per and wanted.per)):
        return value
    source, target = _known(unit.name), _known(wanted.name)
    if source is None or target is None:
        return value
    if {unit.name.removesuffix("s"), wanted.name.removesuffix("s")} == {"pound", "pence"}:
        return value * 100 if wanted.name == "pence" else value / 100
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
