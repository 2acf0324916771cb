"""Cutting a line of prose down to the clauses that may give its answer."""

import re
from collections.abc import Iterator

from bakeoff.core.numbers import number_words_in, numbers_in

_I = re.IGNORECASE
DOUBT = r"(?:or|maybe|perhaps|possibly|alternatively|otherwise|if not|vs|(?:could|might|may)(?: also)? be)\b"
CONDITION = re.compile(r"(?: [a-z]+)? (?:if|otherwise)\b", _I)
_ASIDE = re.compile(
    rf"(?<![\d^*/+×÷√])(?<!sqrt)(?<!log)(?<!ln)[(\[](?! *{DOUBT}|[$\d.,]+{CONDITION.pattern})"
    r"[^()\[\]]*[)\]](?! *[-+*/×÷^=])",
    _I,
)
_NOT_A_HEDGE = rf"(?! *(?:but )?(?:it )?{DOUBT}|[$\d.,]+$)"
_PREMISE = re.compile(
    r"(?:so,? )?(?:if|since|as|because|given|after|before|when|with|to|at|in)\b"
    rf"(?:(?!, | then ).)*+(?:, | then ){_NOT_A_HEDGE}",
    _I,
)
_REASON = re.compile(r"\b(?:because|since|check)\b", _I)
_CLAUSE_END = re.compile(
    rf"(?:[.!;]\s|。|\s—\s|\s[–-]\s(?=[a-z]{{2}}|a )){_NOT_A_HEDGE}|(?<=[a-z]): "
    r"|\b(?:which(?! rounds)|who|i\.e|that is)\b|, (?:as|from|with|where)\b",
    _I,
)
_CONCLUSION = re.compile(r"(?:so|therefore|thus|hence|finally)\b", _I)
_VALUE_FIRST = re.compile(
    r"(?:(?:about|around|approximately|roughly|exactly|only|just|≈) )?"
    r"[^\w\s]*\d[\d,./]*+(?![a-z%]* ?(?:[a-z]+ )?(?:[-+*/×÷=]|x |\\))",
    _I,
)


def without_asides(text: str) -> str:
    """Without remarks in brackets, unless they hedge or hold the only number."""
    bare = _ASIDE.sub(" ", text)
    return bare if bare == text or numbers_in(bare) or number_words_in(bare.lstrip()[:12]) else text


def opens_with_value(text: str) -> bool:
    """As `18 eggs` and `about $18` do, but not `9 * 2` or `She has 9`."""
    return _VALUE_FIRST.match(text.lstrip()) is not None


def clauses(line: str) -> Iterator[str]:
    """Likeliest first: the conclusion of any working, then in order. Premises and reasons come last."""
    premise = _PREMISE.match(line)
    main, *reasons = _REASON.split(line[premise.end() :] if premise else line)
    parts = _CLAUSE_END.split(main)
    if not opens_with_value(main):
        yield from (part for part in reversed(parts) if "=" in part or _CONCLUSION.match(part))
    yield from parts
    if premise:
        yield premise[0]
    yield from reasons
