"""Numbers spelled out in English."""

import re
from collections.abc import Iterator
from fractions import Fraction

_UNITS = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen "
    "sixteen seventeen eighteen nineteen"
)
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_PARTS = "half third quarter fifth sixth seventh eighth ninth tenth"
_SMALL = {word: value for value, word in enumerate(_UNITS.split())}
_SMALL |= {word: 10 * value for value, word in enumerate(_TENS.split(), 2)}
_DENOMINATORS = {word: value for value, word in enumerate(_PARTS.split(), 2)} | {"fourth": 4}
SCALES = {"dozen": 12, "hundred": 100, "thousand": 10**3, "million": 10**6}
SCALES |= {"billion": 10**9, "trillion": 10**12}

_DIGIT = "(?:" + "|".join(_UNITS.split()[:10]) + r")\b"
_TO_99 = rf"(?:(?:{_TENS.replace(' ', '|')})(?:[ -]{_DIGIT})?|{_UNITS.replace(' ', '|')})\b"
_SCALE = "(?:" + "|".join(SCALES) + r")\b"
_PART = "(?:" + "|".join(_DENOMINATORS) + r")s?\b"
_WHOLE = rf"(?:{_TO_99}|a(?= {_SCALE}))(?:(?: {_SCALE}){{1,2}}(?:,? (?:and )?{_TO_99})?){{0,9}}"
# "Three quarters" is left to mean the fraction; the coins are nearly always counted in digits.
_SPELLED = re.compile(
    rf"\b(?P<sign>negative |^minus )?(?:"
    rf"(?:(?P<mixed>{_WHOLE}) and )?(?P<top>an?|{_DIGIT})[ -](?P<part>{_PART})|(?P<half>half\b)"
    rf"|(?P<whole>{_WHOLE})(?: point(?P<decimals>(?: {_DIGIT}){{1,20}}))?"
    rf")(?: (?P<scale>{_SCALE}))?",
    re.IGNORECASE | re.ASCII,
)


def spelled_in(text: str) -> Iterator[tuple[Fraction, int, int]]:
    """The value, start and end of each."""
    for match in _SPELLED.finditer(text):
        parts = {name: part.lower() for name, part in match.groupdict("").items()}
        value = Fraction(_whole(parts["whole"] or parts["mixed"]))
        if parts["half"]:
            value = Fraction(1, 2)
        elif parts["part"]:
            value += Fraction(_whole(parts["top"]), _DENOMINATORS[parts["part"].removesuffix("s")])
        for place, word in enumerate(parts["decimals"].split(), 1):
            value += Fraction(_SMALL[word], 10**place)
        value *= SCALES.get(parts["scale"], 1)
        yield -value if parts["sign"] else value, match.start(), match.end()


def _whole(words: str) -> int:
    total = group = 0
    for word in re.findall("[a-z]+", words):
        if word == "hundred":
            group *= 100
        elif word in SCALES:
            total, group = total + group * SCALES[word], 0
        elif word != "and":
            group += _SMALL.get(word, 1)
    return total + group
