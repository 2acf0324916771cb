"""Which of the numbers in a line is the one put forward, and not working, context or a second guess."""

import re
from dataclasses import replace
from itertools import pairwise

from bakeoff.core.answer_marks import REACH, undecorated
from bakeoff.core.clauses import CONDITION, DOUBT, clauses, opens_with_value, without_asides
from bakeoff.core.numbers import Number, agree, number_words_in, numbers_in

_I = re.IGNORECASE
_REJECTED = re.compile(
    r"(?:(?:not|n['’]t)(?: be)? |\b(?:instead of|(?<!no )(?:rather|more|less|fewer|greater) than|nearest) "
    r"|≠|±|\\pm|[≤≥]|\\[lg]eq?|\b[a-z] ?[<>]=?) ?$",
    _I,
)
_PRECISION = re.compile(r" ?(?:decimals?\b|d\.?p\b|s\.f\b|sig(?:nificant)?\.? (?:fig|digit))", _I)
_REFUSAL = re.compile(r"\b(?:can ?not|can['’]t) (?:be )?(?:determine|tell|know|answer|calculate|solve)", _I)
_EQUALS = re.compile(r"=|≈|→|->|\\approx|\b(?:so|round(?:s|ed) (?:up |down )?to)\b", _I)
_YIELDS = r"equals?|makes?|gives?|giving|leaves|leaving|costs?|holds?|contains?|totals?|to get|resulting in"
_VERB = re.compile(rf"{_EQUALS.pattern}|\b(?:{_YIELDS})\b", _I)
_ANY_VERB = re.compile(rf"{_VERB.pattern}|\b(?:is|are|was|were|be|becomes|earns?|gets?)\b", _I)
_OPERATOR = re.compile(
    r"[ a-z$)}]*?(?:[-−–+*/×÷·^:]|\\times|\\cdot|\\div|(?<![a-z])(?:x|times|plus|minus|divided by)\b)[ $({]*",
    _I,
)
_FORMULA = re.compile(
    r"√|π|sqrt|(?<![a-z])(?:pi\b|(?:log|ln|sin|cos|tan)[ (_]{1,2}0)|\\(?:[dt]?frac|binom|overline)|0\^"
    r"|0 (?:squared|cubed)|\b[nxyz] ?[-+*/] ?0|0 ?[-+*/] ?[nxyz]\b"
)
"""Matched against text in which every number is a 0."""
_ALTERNATIVE = re.compile(rf"\b{DOUBT}", _I)
_LISTED = re.compile(r"[ $]*(?:[a-z]+ *)?(?:[,;&|]|\?+|,? ?\b(?:and|to)\b)?[ $]*", _I)
_RANGE = re.compile(r" to |[-–]")
_CONTEXT = re.compile(
    r"\b(?:in|for|after|before|from|per|over|with|on|at|by|each|every|the|all|when|during|within|among"
    r"|across|out of|to (?!get |be )[a-z]+|day|week|year|step) +$",
    _I,
)
_ADJECTIVE = re.compile(r"-[a-z]{2}")
_UNIT = re.compile(
    rf" ?(?!{DOUBT}|(?:and|but|to|too|if|in|at|as|for|when|with|without|after|before|instead|[a-z]+ing)\b)"
    r"([a-z]+?)s?\b",
    _I,
)
_SUBUNITS = {("dollar", "cent"): 100, ("hour", "minute"): 60, ("minute", "second"): 60, ("feet", "inche"): 12}


def first_stated(line: str, question: str = "") -> list[Number]:
    """What a line that is marked as the answer puts forward: one number, several if it hedges, or none."""
    text = without_asides(re.sub(r"^[-−] ", "-", undecorated(line)))
    for find in (_in_digits, number_words_in):
        for clause in clauses(text):
            if found := _affirmed(find(clause), clause):
                if _REFUSAL.search(clause[: found[0].start]):
                    return []
                result = _alternatives(found, clause) or _result(clause, found)
                if len(result) != 1 or len(found) == 1:
                    return result
                return _in_bold(line) or _only_new(found, clause, question) or result
    return []


def last_stated(line: str) -> list[Number]:
    """The same for a line that is not marked: its last number, or the only one in bold."""
    text = without_asides(undecorated(line))
    found = _affirmed(_in_digits(text) or number_words_in(text), text)
    if not found:
        return []
    if several := _alternatives(found[-2:], text):
        return several
    if bold := _in_bold(line):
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


def _in_bold(line: str) -> list[Number]:
    """The only number in bold, unless working goes on from it."""
    parts = re.split(r"(?<!\d)\*\*|\*\*(?!\d)", line)
    bold = [number for part in parts[1:-1:2] if ":" not in part for number in numbers_in(part)]
    return bold if len(bold) == 1 and "=" not in parts[-1] else []


def _only_new(found: list[Number], prose: str, question: str) -> list[Number]:
    """In a sentence, the numbers that the question itself gave are the setting."""
    if not question or _EQUALS.search(prose) or opens_with_value(prose):
        return []
    asked = {number.value for number in numbers_in(question[-REACH:])}
    new = [number for number in found if number.value not in asked]
    return new if len(new) == 1 and not _is_context(new[0], prose) else []


def _affirmed(found: list[Number], text: str) -> list[Number]:
    """Not those that are denied, are only a bound, or say how the answer was rounded."""
    return [
        number
        for number in found
        if not _REJECTED.search(_before(number, text)) and not _PRECISION.match(text, number.end)
    ]


def _alternatives(found: list[Number], text: str) -> list[Number]:
    """Two values offered as equally good. `2 hours or 120 minutes` is one value said twice."""
    operands = [left for left, right in pairwise(found) if _OPERATOR.fullmatch(_gap(left, right, text))]
    for first, second in pairwise(found):
        if "=" in text and second in operands:
            continue
        gap = _gap(first, second, text)
        conditional = gap.rstrip().endswith((",", ";", "(")) and CONDITION.match(text, second.end)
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
    # "37 boxes hold 1776 pens" gives 1776, but "18 pupils are 10 years old" gives 18.
    divider = _EQUALS if "=" in clause else _VERB if opens_with_value(clause) else _ANY_VERB
    edges = [0, *(match.end() for match in divider.finditer(clause)), len(clause)]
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
