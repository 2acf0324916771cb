"""Reading numbers written in digits or in English words, and deciding whether two of them agree."""

import math
import re
import unicodedata
from dataclasses import dataclass, replace
from decimal import Context
from fractions import Fraction

_UNIT_WORDS = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen "
    "sixteen seventeen eighteen nineteen"
)
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_PARTS = "half third quarter fifth sixth seventh eighth ninth tenth"
_SMALL = {word: value for value, word in enumerate(_UNIT_WORDS.split())}
_SMALL |= {word: 10 * value for value, word in enumerate(_TENS.split(), 2)}
_DENOMINATORS = {word: value for value, word in enumerate(_PARTS.split(), 2)} | {"fourth": 4}
_WORD_SCALES = {"dozen": 12, "hundred": 100, "thousand": 10**3, "million": 10**6}
_WORD_SCALES |= {"billion": 10**9, "trillion": 10**12}

_DIGIT = "(?:" + "|".join(_UNIT_WORDS.split()[:10]) + r")\b"
_TO_99 = rf"(?:(?:{_TENS.replace(' ', '|')})(?:[ -]{_DIGIT})?|{_UNIT_WORDS.replace(' ', '|')})\b"
_SCALE = "(?:" + "|".join(_WORD_SCALES) + r")\b"
_PART = "(?:" + "|".join(_DENOMINATORS) + r")s?\b"
_WHOLE = rf"(?:{_TO_99}|a(?= {_SCALE}))(?:(?: {_SCALE}){{1,2}}(?:,? (?:and )?{_TO_99})?){{0,9}}"
# "Three quarters" is read as the fraction: coins are nearly always counted in digits.
_SPELLED = re.compile(
    rf"\b(?P<sign>negative |^minus )?(?:"
    rf"(?:(?P<mixed>{_WHOLE}) and )?(?P<top>an?|{_DIGIT})[ -](?P<part>{_PART})|(?P<half>half\b)"
    rf"|(?P<whole>{_WHOLE})(?: point(?P<decimals>(?: {_DIGIT}){{1,20}}))?"
    rf")(?: (?P<scale>{_SCALE}))?",
    re.IGNORECASE | re.ASCII,
)


def _spelled_whole(words: str) -> int:
    total = group = 0
    for word in re.findall("[a-z]+", words):
        if word == "hundred":
            group *= 100
        elif word in _WORD_SCALES:
            total, group = total + group * _WORD_SCALES[word], 0
        elif word != "and":
            group += _SMALL.get(word, 1)
    return total + group


MAX_DIGITS = 1000
"""Anything longer or larger is not read, so that no text can ask for an enormous computation."""


@dataclass(frozen=True, slots=True)
class Number:
    value: Fraction
    """25 for `25%`, 1500000 for `1.5 million`."""
    decimals: int | None
    """How many decimal places were written. None for a fraction, which is exact."""
    text: str
    start: int
    end: int
    percent: bool = False
    scale: int = 1
    """What a word such as `million` multiplied it by."""
    unit: str = ""
    """The unit of a measure in several parts, such as `hour` for `2h 15m`."""

    @property
    def plain(self) -> str:
        """The value in a canonical form, however it was written."""
        if self.value.denominator == 1:
            return str(self.value)
        context = Context(prec=len(str(int(abs(self.value)))) + 12)
        return f"{context.divide(self.value.numerator, self.value.denominator).normalize(context):f}"


_SCALES = _WORD_SCALES | {"k": 10**3, "m": 10**6, "b": 10**9, "bn": 10**9, "lakh": 10**5, "crore": 10**7}
_SCALES |= {"mm": 10**6, "mn": 10**6}
_SCALES |= {"千": 10**3, "万": 10**4, "億": 10**8, "亿": 10**8}
_CURRENCY = r"(?:\\?\$|[€£¥₹₩₽₺₪])"
_GAP = r"(?:[ \u00a0\u2009\u202f'’٬_]|\\[, ])"
_COMMA = r"(?:,(?:\\![ ]?)?|\{,\}|，)"
_RAISED = str.maketrans("⁰¹²³⁴⁵⁶⁷⁸⁹⁻−", "0123456789--", "^*{}() ")
_POWER = r"(?:(?:\^|\*\*)(?:[-−+]?\d+(?!\.?\d)|[{(][-−+]?\d+[})])|⁻?[⁰¹²³⁴⁵⁶⁷⁸⁹]+)"
_DECIMAL = r"[-−]?\d[\d,]*+(?:\.\d+)?"
_NUMBER = re.compile(
    rf"""(?=[-−–－\d.$€£¥₹₩₽₺₪\\¼-¾⅐-⅞nm])
    # After an operand, a dash is a subtraction or a range.
    (?P<sign>(?<![A-Za-z\d)%-])(?<![\d)%][ ])[-−–－]|(?:(?<==)|(?<==[ ]))[-−][ ]
            |\bnegative[ ]|(?:^|(?<=\bis[ ]))minus[ ])?
    (?:(?P<currency>{_CURRENCY})[ ]?(?P<inner_sign>[-−])?)?
    # Not the digits of a name or a unit, as in H2O and m^2.
    (?:(?<![A-Za-z\d^])(?<![A-Za-z]_)(?<![\^_]\{{)(?<!\^[-−])|(?<=\dx)|(?<=Rs)|(?<=USD)|(?<=EUR)|(?<=\\times)|(?<=\\approx))
    (?:
        (?:(?P<mixed>\d++)(?:[ ]and[ ]|[ ])?)?
        (?: \\[dt]?frac(?:\{{(?P<top>{_DECIMAL})\}}|(?P<top1>\d))(?:\{{(?P<bottom>{_DECIMAL})\}}|(?P<bottom1>\d))
          | (?P<vulgar>[¼-¾⅐-⅞]) | (?<=\d[ ]and[ ])(?P<half>a[ ]half)
          | (?<=[ ])(?P<top2>\d\d?)[/⁄](?P<bottom2>\d{{1,3}})(?![.,/]?\d) )
      | (?: (?P<grouped>(?!0)\d{{1,3}}(?:(?:{_COMMA}\d{{3}})++|(?:,\d\d){{1,4}},\d{{3}})(?!\d)(?:\.\d+)?)
          | (?P<spaced>(?!0)\d{{1,3}}(?:{_GAP}\d{{3}})++(?!\d|-[a-z]|/\d)(?:[.,]\d+)?)
          | (?P<dotted>(?!0)\d{{1,3}}(?:(?:\.\d{{3}})++,\d+|(?:\.\d{{3}}){{2,}}+(?!\d)))
          | (?P<comma>(?<!\d,)\d++(?:,|\{{,\}})\d++(?![.,]\d))
          | (?P<point>\d++(?:[.٫．]\d+)?|(?<![\w.)])\.\d+) )
        (?: (?:[eE]|[ ]?(?:[x×*·]|\\times|\\cdot)[ ]?10(?={_POWER}))(?P<exponent>[-−+]?\d+|{_POWER})
          | (?P<power>{_POWER})
          | [ ]?[/⁄][ ]?(?P<divisor>(?:\d{{1,3}}(?:,\d{{3}})++|\d++)(?:\.\d+)?) )?
    )
    (?: (?P<percent>[ \u00a0]?(?:\\?%|％|per[ ]?cent\b))
      | [ ]?(?P<scale>(?i:dozen|hundred|thousand|[mb]illion|trillion|lakh|crore|[bm]n)s?\b|[千万億亿](?![米克]))
      | (?P<letter>(?(currency)(?:MM|[kKmMB])|(?:k|(?<=\.\d)B|(?<=\.\d\d)B)))\b )?
    """,
    re.VERBOSE,
)
_WRAPPING = re.compile(rf"[\s*`(){{}}+]|\\[()\[\]]|{_CURRENCY}")


def numbers_in(text: str) -> list[Number]:
    """Every number written in digits, of any script, in order."""
    found: list[Number] = []
    for match in _NUMBER.finditer(text):
        if (number := _read(match)) is None:
            continue
        if found and _continues(found[-1], number, text):
            first = found.pop()
            value = first.value + (number.value if first.value > 0 else -number.value)
            number = replace(number, value=value, text=text[first.start : number.end], start=first.start)
        found.append(number)
    return found


def number_words_in(text: str) -> list[Number]:
    """Every number spelled out in English. Callers try digits first: `one` and `half` are often just words."""
    return [_read_spelled(match) for match in _SPELLED.finditer(text)]


def _read_spelled(match: re.Match[str]) -> Number:
    parts = {name: part.lower() for name, part in match.groupdict("").items()}
    value = Fraction(1, 2) if parts["half"] else Fraction(_spelled_whole(parts["whole"] or parts["mixed"]))
    if parts["part"]:
        value += Fraction(_spelled_whole(parts["top"]), _DENOMINATORS[parts["part"].removesuffix("s")])
    for place, word in enumerate(parts["decimals"].split(), 1):
        value += Fraction(_SMALL[word], 10**place)
    value *= _WORD_SCALES.get(parts["scale"], 1) * (-1 if parts["sign"] else 1)
    percent = match.string.startswith(" percent", match.end())
    return Number(value, None, match[0], *match.span(), percent, _WORD_SCALES.get(match[0].split()[-1], 1))


def parse_number(text: str) -> Number | None:
    """The number, if the whole text is one."""
    found = numbers_in(text) or number_words_in(text)
    if len(found) != 1:
        return None
    rest = text[: found[0].start] + text[found[0].end :].rstrip().removesuffix(".")
    point = re.search(r"\(\s*-?\d+,\d+\s*\)", text)
    return None if point or _WRAPPING.sub("", rest) else found[0]


def with_digits(text: str) -> str:
    """The text with its spelled-out whole numbers in digits."""
    for number in reversed(number_words_in(text)):
        if number.value.denominator == 1:
            text = f"{text[: number.start]}{number.plain}{text[number.end :]}"
    return text


def _continues(first: Number, second: Number, text: str) -> bool:
    """Whether two numbers are parts of one, as in `2 million 500 thousand` and `5万7500`."""
    if first.scale == 1 or not 0 < second.value < first.scale:
        return False
    return second.start == first.end or (second.scale > 1 and text[first.end : second.start] == " ")


def _read(match: re.Match[str]) -> Number | None:
    if len(match[0]) > MAX_DIGITS:
        return None
    if match[0].isdecimal():
        return Number(Fraction(int(match[0])), 0, match[0], match.start(), match.end())
    parts = {name: part for name, part in match.groupdict().items() if part}
    try:
        value, decimals = _in_digits(parts) or (_fraction(parts), None)
    except (ZeroDivisionError, OverflowError):
        return None
    scale = _SCALES.get(parts.get("scale", parts.get("letter", "")).lower().removesuffix("s"), 1)
    if scale > 1:
        value, decimals = value * scale, decimals and max(0, decimals - len(str(scale)) + 1)
    if "sign" in parts or "inner_sign" in parts:
        value = -value
    return Number(value, decimals, match[0], match.start(), match.end(), "percent" in parts, scale)


def _in_digits(parts: dict[str, str]) -> tuple[Fraction, int | None] | None:
    marks = {"point": "[.٫．]", "grouped": r"\.", "spaced": r"\.|(?<!\\),", "dotted": ",", "comma": ","}
    style = next((style for style in marks if style in parts), None)
    if style is None:
        return None
    whole, *rest = (re.sub(r"\D", "", side) for side in re.split(marks[style], parts[style]))
    decimals = len(rest[0]) if rest else 0
    value = Fraction(int(whole + "".join(rest)), 10**decimals)
    if "divisor" in parts:
        return value / _decimal(parts["divisor"]), None
    if "power" in parts:
        return _power(value, parts["power"]), None
    if "exponent" in parts:
        shift = int(parts["exponent"].translate(_RAISED))
        return value * _power(Fraction(10), parts["exponent"]), max(0, decimals - shift)
    return value, decimals


def _fraction(parts: dict[str, str]) -> Fraction:
    if "half" in parts:
        top, bottom = "1", "2"
    elif "vulgar" in parts:
        top, bottom = unicodedata.normalize("NFKC", parts["vulgar"]).split("⁄")
    else:
        top, bottom = (part for name, part in parts.items() if name.startswith(("top", "bottom")))
    return int(parts.get("mixed", 0)) + _decimal(top) / _decimal(bottom)


def _decimal(text: str) -> Fraction:
    return Fraction(text.replace(",", "").replace("−", "-"))


def _power(base: Fraction, written: str) -> Fraction:
    exponent = int(written.translate(_RAISED))
    if abs(exponent) * math.log10(max(base.numerator, base.denominator, 2)) > MAX_DIGITS:
        raise OverflowError
    return base**exponent


def agree(given: Number, reference: Number, tolerance: float | None = None) -> bool:
    """Whether `given` equals the reference: within `tolerance` if there is one, or else after rounding both."""
    if given.value == reference.value or _same(given, reference, tolerance):
        return True
    # 25% is also 0.25. Only a share is read that way, or 300% would pass for 3.
    if given.percent and not reference.percent and 0 < abs(reference.value) < 1:
        return _same(_share(given), reference, tolerance)
    if reference.percent and not given.percent and given.value.denominator > 1:
        return _same(_share(given, 100), reference, tolerance)
    return False


def _share(number: Number, factor: int | Fraction = Fraction(1, 100)) -> Number:
    shift = round(math.log10(factor))
    decimals = None if number.decimals is None else max(0, number.decimals - shift)
    return replace(number, value=number.value * factor, decimals=decimals)


def _same(given: Number, reference: Number, tolerance: float | None) -> bool:
    gap = abs(given.value - reference.value)
    if tolerance is not None:
        return gap <= (Fraction(str(tolerance)) if math.isfinite(tolerance) else tolerance)
    if reference.value.denominator == 1:
        # Allow for floating-point error, which grows with the number, but never for as much as a cent.
        return gap <= min(max(abs(reference.value) / 10**9, Fraction(1, 10**12)), Fraction(1, 1000))
    # In either number, digits past the twelfth are floating-point error.
    if gap <= abs(reference.value) / 10**12:
        return True
    # Only a number with two decimals and two significant digits is taken as rounded: 0.5 and 2 are exact.
    written = [number for number in (given, reference) if number.decimals is not None]
    shorter = min(written, key=lambda number: number.decimals or 0, default=None)
    if shorter is None or shorter.value.denominator == 1:
        return False
    places = shorter.decimals or 0
    if places + 2 * (shorter is reference and reference.percent) < 2 or abs(shorter.value) * 10**places < 10:
        return False
    return rounded(given.value, places) == rounded(reference.value, places)


def rounded(value: Fraction, places: int) -> Fraction:
    """Round to that many decimal places, with halves going away from zero."""
    step = Fraction(10) ** -places
    size = math.floor(abs(value) / step + Fraction(1, 2)) * step
    return size if value >= 0 else -size
