"""Which of the numbers in a line is the one put forward, and not working, context or a second guess."""

import re
from dataclasses import replace
from itertools import pairwise

from bakeoff.core.numbers import Number, agree, number_words_in, numbers_in

_I = re.IGNORECASE
_DECORATION = re.compile(
    r"\\(?:text\w*|math\w+|mbox|boxed|left|right|displaystyle|q?quad)\b|\\[()\[\]]|\\[,;: ](?!\d{3})"
    r"|<<[^<>]*>>|</?[a-z_ ]+>|~~[^~]*~~|[`\"]|__|(?<!\d)\*\*|\*\*(?!\d)|\^\{?\\circ\}?|(?<=\d):00\b",
    _I,
)
_WORD_IN_BRACES = re.compile(r"\{ *([A-Za-z][A-Za-z ]*)\}")
_ASIDE = re.compile(
    r"(?<![\d^*/+×÷])[(\[](?! *(?:or|maybe|perhaps|possibly)\b)[^()\[\]]*[)\]](?! *[-+*/×÷^=])", _I
)
_REJECTED = re.compile(r"(?:\bnot|n't|\binstead of|\brather than|≠) +$", _I)
_CLAUSE_END = re.compile(
    r"(?:[.!;]\s|。|\s[–—-]\s(?=[a-z]))(?! *(?:or|maybe|perhaps|possibly|alternatively)\b)"
    r"|\b(?:because|since|which|check|i\.e|that is)\b|, (?:as|from|with|where)\b|(?<=[a-z]): ",
    _I,
)
_EQUALS = re.compile(
    r"=|≈|→|->|\\approx|\b(?:is|are|was|were|be|equals?|makes?|gives?|costs?|holds?|contains?|totals?|so)\b",
    _I,
)
_OPERATOR = re.compile(
    r"[ a-z$)}]*?(?:[-−–+*/×÷·^:]|\\times|\\cdot|\\div|(?<![a-z])(?:x|times|plus|minus|divided by)\b)[ $({]*",
    _I,
)
_IRRATIONAL = re.compile(r"√|π|sqrt|(?<![a-z])pi\b|\\[dt]?frac(?!\{?[-−]?[\d.,]+\}?\{?\d)|\d\^")
_ALTERNATIVE = re.compile(r"\b(?:or|maybe|perhaps|possibly|alternatively|otherwise)\b", _I)
_LISTED = re.compile(r"[ $]*(?:[a-z]+ *)?(?:[,;&]|,? ?\b(?:and|to)\b)?[ $]*", _I)
_RANGE = re.compile(r" to |[-–]")
_CONTEXT = re.compile(
    r"\b(?:in|for|after|before|from|per|over|with|on|at|by|each|every|the|all|when|during|within|among"
    r"|across|out of|day|week|year|step) +$",
    _I,
)
_UNIT = re.compile(r" ?(?!(?:or|and|to|maybe|perhaps|possibly)\b)([a-z]+?)s?\b", _I)
_SUBUNITS = {("dollar", "cent"): 100, ("hour", "minute"): 60, ("minute", "second"): 60, ("feet", "inche"): 12}


def undecorated(text: str) -> str:
    """Without Markdown, LaTeX wrappers, tags and what is struck out."""
    return " ".join(_WORD_IN_BRACES.sub(r" \1", _DECORATION.sub(" ", text)).split())


def first_stated(line: str) -> list[Number]:
    """What a line that is marked as the answer puts forward: one number, several if it hedges, or none."""
    text = _without_asides(undecorated(line))
    for find in (numbers_in, number_words_in):
        for clause in _CLAUSE_END.split(text):
            if found := _affirmed(find(clause), clause):
                return _alternatives(found, clause) or _result(clause, found)
    return []


def last_stated(line: str) -> list[Number]:
    """The same for a line that is not marked: its last number, or the only one in bold."""
    bold = [found for part in line.split("**")[1:-1:2] if ":" not in part for found in numbers_in(part)]
    text = _without_asides(undecorated(line))
    found = _affirmed(numbers_in(text) or number_words_in(text), text)
    if several := _alternatives(found[-2:], text):
        return several
    if len(bold) == 1 and "=" not in line.rpartition("**")[2]:
        return bold
    if len(found) > 1 and _OPERATOR.fullmatch(gap := _gap(found[-2], found[-1], text)) and ":" not in gap:
        return _result(text, found) if "=" in text else []
    if len(found) > 1 and re.search(r"\bbetween $", text[: found[-2].start]):
        return found[-2:]
    return found[-1:]


def _without_asides(text: str) -> str:
    bare = _ASIDE.sub(" ", text)
    return bare if bare == text or numbers_in(bare) or number_words_in(bare.lstrip()[:12]) else text


def _affirmed(found: list[Number], text: str) -> list[Number]:
    return [number for number in found if not _REJECTED.search(_before(number, text))]


def _alternatives(found: list[Number], text: str) -> list[Number]:
    """Two values offered as equally good. `2 hours or 120 minutes` is one value said twice."""
    for first, second in pairwise(found):
        gap = _gap(first, second, text)
        if len(gap) < 40 and _ALTERNATIVE.search(gap):
            units = _unit(first, text), _unit(second, text)
            restated = agree(first, second) or agree(second, first) or (all(units) and units[0] != units[1])
            if not restated:
                return [first, second]
            if len(found) == 2:
                return [first]
    return []


def _result(clause: str, found: list[Number]) -> list[Number]:
    """The last side of the statement that is a value. In `18 = 9 × 2` that is the first."""
    edges = [0, *(match.end() for match in _EQUALS.finditer(clause)), len(clause)]
    context: list[Number] = []
    for start, end in reversed(list(pairwise(edges))):
        side = [number for number in found if start <= number.start < end]
        gaps = [_gap(first, second, clause) for first, second in pairwise(side)]
        if len(gaps) == 1 and len(side) == len(found) and _RANGE.fullmatch(gaps[0]):
            return side
        if (
            not side
            or _IRRATIONAL.search(_outside(side, clause, start, end))
            or any(map(_OPERATOR.fullmatch, gaps))
        ):
            continue
        main = [number for number in side if not _CONTEXT.search(_before(number, clause))]
        if main:
            return _one_of(main, clause)
        context = context or side[-1:]
    return context


def _one_of(found: list[Number], text: str) -> list[Number]:
    if len(found) == 1 or not _LISTED.fullmatch(_gap(found[0], found[1], text)):
        return found[:1]
    first, second = found[:2]
    if parts := _SUBUNITS.get((_unit(first, text), _unit(second, text))):
        whole = text[first.start : second.end]
        return [
            replace(
                first, value=first.value + second.value / parts, decimals=None, text=whole, end=second.end
            )
        ]
    if _gap(first, second, text).strip() == "of":
        return [first]
    return found if any(other.value != first.value for other in found) else [first]


def _outside(side: list[Number], text: str, start: int, end: int) -> str:
    """The side with each number reduced to a digit, so that only what was not read is left to see."""
    edges = [start, *(edge for number in side for edge in (number.start, number.end)), end]
    return "0".join(text[left:right] for left, right in zip(edges[::2], edges[1::2], strict=True))


def _gap(first: Number, second: Number, text: str) -> str:
    return text[first.end : second.start]


def _before(number: Number, text: str) -> str:
    return text[max(0, number.start - 16) : number.start]


def _unit(number: Number, text: str) -> str:
    if number.percent or "$" in number.text:
        return "percent" if number.percent else "dollar"
    match = _UNIT.match(text, number.end)
    return match[1].lower() if match else ""
