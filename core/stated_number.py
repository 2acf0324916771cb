"""Which of the numbers in a line is the one put forward, and not working, context or a second guess."""

import re
from dataclasses import replace
from itertools import pairwise

from bakeoff.core.answer_marks import undecorated
from bakeoff.core.numbers import Number, agree, number_words_in, numbers_in

_I = re.IGNORECASE
_DOUBT = r"(?:or|maybe|perhaps|possibly|alternatively|otherwise|(?:could|might|may)(?: also)? be)\b"
_CONDITION = re.compile(r"(?: [a-z]+)? (?:if|otherwise)\b", _I)
_ASIDE = re.compile(
    rf"(?<![\d^*/+×÷√])(?<!sqrt)[(\[](?! *{_DOUBT}|[$\d.,]+{_CONDITION.pattern})[^()\[\]]*[)\]](?! *[-+*/×÷^=])",
    _I,
)
_REJECTED = re.compile(
    r"(?:(?:not|n['’]t)(?: be)? |\b(?:instead of|(?:rather|more|less|fewer|greater) than|nearest) "
    r"|≠|±|\\pm|[≤≥]|\\[lg]eq?|\b[a-z] ?[<>]=?) ?$",
    _I,
)
_PRECISION = re.compile(r" ?(?:decimals?\b|d\.?p\b|s\.f\b|sig(?:nificant)?\.? (?:fig|digit))", _I)
_REFUSAL = re.compile(r"\b(?:can ?not|can['’]t) (?:be )?(?:determine|tell|know|answer|calculate|solve)", _I)
_REASON = re.compile(
    r"\b(?:because|since|which(?! rounds)|check|i\.e|that is)\b|, (?:as|from|with|where)\b", _I
)
_SENTENCE_END = re.compile(
    rf"(?:[.!;]\s|。|\s[–—-]\s(?=[a-z]{{2}}|a ))(?! *(?:but )?(?:it )?{_DOUBT}|[$\d.,]+$)|(?<=[a-z]): ", _I
)
_CONCLUSION = re.compile(r"(?:so|therefore|thus|hence|finally)\b", _I)
_EQUALS = re.compile(
    r"=|≈|→|->|\\approx|\b(?:is|are|was|were|be|equals?|makes?|gives?|costs?|holds?|contains?|totals?|so"
    r"|round(?:s|ed) (?:up |down )?to)\b",
    _I,
)
_OPERATOR = re.compile(
    r"[ a-z$)}]*?(?:[-−–+*/×÷·^:]|\\times|\\cdot|\\div|(?<![a-z])(?:x|times|plus|minus|divided by)\b)[ $({]*",
    _I,
)
_FORMULA = re.compile(
    r"√|π|sqrt|(?<![a-z])pi\b|\\[dt]?frac|0\^|0 (?:squared|cubed)|\b[nxyz] ?[-+*/] ?0|0 ?[-+*/] ?[nxyz]\b"
)
"""Matched against text in which every number is a 0."""
_ALTERNATIVE = re.compile(rf"\b{_DOUBT}", _I)
_LISTED = re.compile(r"[ $]*(?:[a-z]+ *)?(?:[,;&|]|,? ?\b(?:and|to)\b)?[ $]*", _I)
_RANGE = re.compile(r" to |[-–]")
_CONTEXT = re.compile(
    r"\b(?:in|for|after|before|from|per|over|with|on|at|by|each|every|the|all|when|during|within|among"
    r"|across|out of|day|week|year|step) +$",
    _I,
)
_ADJECTIVE = re.compile(r"-[a-z]{2}")
_UNIT = re.compile(
    rf" ?(?!{_DOUBT}|(?:and|but|to|too|if|in|at|as|for|when|with|without|after|before|instead|[a-z]+ing)\b)"
    r"([a-z]+?)s?\b",
    _I,
)
_SUBUNITS = {("dollar", "cent"): 100, ("hour", "minute"): 60, ("minute", "second"): 60, ("feet", "inche"): 12}


def first_stated(line: str) -> list[Number]:
    """What a line that is marked as the answer puts forward: one number, several if it hedges, or none."""
    text = _without_asides(re.sub(r"^[-−] ", "-", undecorated(line)))
    for find in (_in_digits, number_words_in):
        for part in _REASON.split(text):
            sentences = [(each, _affirmed(find(each), each)) for each in _SENTENCE_END.split(part)]
            if sentences := [(each, found) for each, found in sentences if found]:
                sentence, found = _concluding(sentences)
                if _REFUSAL.search(sentence[: found[0].start]):
                    return []
                return _alternatives(found, sentence) or _result(sentence, found)
    return []


def last_stated(line: str) -> list[Number]:
    """The same for a line that is not marked: its last number, or the only one in bold."""
    bold = [found for part in line.split("**")[1:-1:2] if ":" not in part for found in numbers_in(part)]
    text = _without_asides(undecorated(line))
    found = _affirmed(_in_digits(text) or number_words_in(text), text)
    if not found:
        return []
    if several := _alternatives(found[-2:], text):
        return several
    if len(bold) == 1 and "=" not in line.rpartition("**")[2]:
        return bold
    if len(found) > 1 and _OPERATOR.fullmatch(gap := _gap(found[-2], found[-1], text)) and ":" not in gap:
        return _result(text, found) if "=" in text else []
    if len(found) > 1 and text.endswith("between ", 0, found[-2].start):
        return found[-2:]
    near = re.split(r"[=≈]|\\approx|[a-z] [a-z]", _before(found[-1], text))[-1]
    return [] if _FORMULA.search(f"{near}0{text[found[-1].end :][:8]}") else found[-1:]


def _in_digits(text: str) -> list[Number]:
    """With the words of a hedge such as `18 or twenty`."""
    found = numbers_in(text)
    if found and " or " in text:
        found += [number for number in number_words_in(text) if text.endswith(" or ", 0, number.start)]
    return sorted(found, key=lambda number: number.start)


def _without_asides(text: str) -> str:
    bare = _ASIDE.sub(" ", text)
    return bare if bare == text or numbers_in(bare) or number_words_in(bare.lstrip()[:12]) else text


def _affirmed(found: list[Number], text: str) -> list[Number]:
    """Not those that are denied, are only a bound, or say how the answer was rounded."""
    return [
        number
        for number in found
        if not _REJECTED.search(_before(number, text)) and not _PRECISION.match(text, number.end)
    ]


def _concluding(sentences: list[tuple[str, list[Number]]]) -> tuple[str, list[Number]]:
    """The first, unless it is working that a later one carries on."""
    first, found = chosen = sentences[0]
    working = "=" in first and len(found) > 2
    if working or len(first[: found[0].start].split()) > 1:
        for later in sentences[1:]:
            if (working and "=" in later[0]) or _CONCLUSION.match(later[0]):
                chosen = later
    return chosen


def _alternatives(found: list[Number], text: str) -> list[Number]:
    """Two values offered as equally good. `2 hours or 120 minutes` is one value said twice."""
    for first, second in pairwise(found):
        gap = _gap(first, second, text)
        conditional = gap.rstrip().endswith((",", ";", "(")) and _CONDITION.match(text, second.end)
        if len(gap) < 60 and (conditional or _ALTERNATIVE.search(gap)):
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
        if not side or any(map(_OPERATOR.fullmatch, gaps)):
            continue
        if _FORMULA.search("0".join([clause[start : side[0].start], *gaps, clause[side[-1].end : end]])):
            continue
        if main := [number for number in side if not _is_context(number, clause)]:
            return _one_of(main, clause)
        context = context or side[-1:]
    return context


def _is_context(number: Number, text: str) -> bool:
    """As in `after 2 days` and `12-packs`."""
    return bool(_CONTEXT.search(_before(number, text)) or _ADJECTIVE.match(text, number.end))


def _one_of(found: list[Number], text: str) -> list[Number]:
    if len(found) == 1 or not _LISTED.fullmatch(gap := _gap(found[0], found[1], text)):
        return found[:1]
    first, second = found[:2]
    if parts := _SUBUNITS.get((_unit(first, text), _unit(second, text))):
        value, whole = first.value + second.value / parts, text[first.start : second.end]
        return [replace(first, value=value, decimals=None, text=whole, end=second.end)]
    return found if gap.strip() != "of" and any(other.value != first.value for other in found) else [first]


def _gap(first: Number, second: Number, text: str) -> str:
    return text[first.end : second.start]


def _before(number: Number, text: str) -> str:
    return text[max(0, number.start - 16) : number.start]


def _unit(number: Number, text: str) -> str:
    if number.percent or "$" in number.text:
        return "percent" if number.percent else "dollar"
    match = _UNIT.match(text, number.end)
    return match[1].lower() if match else ""
