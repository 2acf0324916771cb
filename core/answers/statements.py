"""Which number or option a line of prose gives as its answer, as opposed to working, context or a hedge."""

import re
from collections.abc import Iterator
from itertools import pairwise

from bakeoff.core.answers.marks import READ_LIMIT, undecorated
from bakeoff.core.answers.numbers import Number, agree, number_words_in, numbers_in
from bakeoff.core.answers.units import joined

_I = re.IGNORECASE
_HEDGE = r"(?:or|maybe|perhaps|possibly|alternatively|otherwise|if not|vs|(?:could|might|may)(?: also)? be)\b"
_CONDITION = re.compile(r"(?: [a-z]+)? (?:if|otherwise)\b", _I)
_ASIDE = re.compile(
    rf"(?<![\d^*/+×÷√])(?<!sqrt)(?<!log)(?<!ln)[(\[](?! *{_HEDGE}|[$\d.,]+{_CONDITION.pattern})"
    r"[^()\[\]]*[)\]](?! *[-+*/×÷^=])",
    _I,
)
_NOT_A_HEDGE = rf"(?! *(?:but )?(?:it )?{_HEDGE}|[$\d.,]+$)"
_PREMISE = re.compile(
    r"(?:so,? )?(?:if|since|as|because|given|after|before|when|with|to|at|in)\b"
    rf"(?:(?!, | then ).)*+(?:, | then ){_NOT_A_HEDGE}",
    _I,
)
_REASON = re.compile(r"\b(?:because|since|check)\b", _I)
_CLAUSE_END = re.compile(
    rf"(?:[.!;]\s|。|\s—\s|\s[–-]\s(?=[a-z]{{2}}|a )){_NOT_A_HEDGE}|(?:(?<=[a-z])|(?<= \d{{4}})): "
    r"|\b(?:which(?! rounds)|who|i\.e|that is)\b|, (?:as|from|with|where)\b",
    _I,
)
_CONCLUSION = re.compile(r"(?:so|therefore|thus|hence|finally)\b", _I)
_VALUE_FIRST = re.compile(
    r"(?:(?:about|around|approximately|roughly|exactly|only|just|≈) )?"
    r"[^\w\s]*\d[\d,./]*+(?![a-z%]* ?(?:[a-z]+ )?(?:[-+*/×÷=]|x |\\))",
    _I,
)


def _without_asides(text: str) -> str:
    """The text without remarks in brackets, unless they hedge or hold the only number."""
    bare = _ASIDE.sub(" ", text)
    return bare if bare == text or numbers_in(bare) or number_words_in(bare.lstrip()[:12]) else text


def opens_with_value(text: str) -> bool:
    """True for `18 eggs` and `about $18`, but not for `9 * 2` or `She has 9`."""
    return _VALUE_FIRST.match(text.lstrip()) is not None


def _clauses(line: str) -> Iterator[str]:
    """The line's clauses, likeliest to hold the answer first: conclusions, the rest in order, premises, reasons."""
    premise = _PREMISE.match(line)
    main, *reasons = _REASON.split(line[premise.end() :] if premise else line)
    parts = _CLAUSE_END.split(main)
    if not opens_with_value(main):
        yield from (part for part in reversed(parts) if "=" in part or _CONCLUSION.match(part))
    yield from parts
    if premise:
        yield premise[0]
    yield from reasons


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
_ALTERNATIVE = re.compile(rf"\b{_HEDGE}", _I)
_LISTED = re.compile(r"[ $]*(?:[a-z]+ *)?(?:[,;&|]|\?+|,? ?\b(?:and|to)\b)?[ $]*", _I)
_RANGE = re.compile(r" to |[-–]")
_CONTEXT = re.compile(
    r"\b(?:in|for|after|before|from|per|over|with|on|at|by|each|every|the|all|when|during|within|among"
    r"|across|out of|to (?!get |be )[a-z]+|day|week|year|step) +$",
    _I,
)
_ADJECTIVE = re.compile(r"-[a-z]{2}")
_UNIT = re.compile(
    rf" ?(?!{_HEDGE}|(?:and|but|to|too|if|in|at|as|for|when|with|without|after|before|instead|[a-z]+ing)\b)"
    r"([a-z]+?)s?\b",
    _I,
)


def first_stated(line: str, question: str = "") -> list[Number]:
    """The answer in a line that is marked as the answer: one number, several if the line hedges, or none."""
    text = _without_asides(re.sub(r"^[-−] ", "-", undecorated(line)))
    text = re.sub(
        r"^an?(?= (?:[a-z]+ and a half|(?:year|month|week|day|hour|minute)\W*$))", "1", text, flags=_I
    )
    text = re.sub(r"^(\d+h)(?=\d\d\b)", r"\1 ", text)
    for find in (_in_digits, number_words_in):
        for clause in _clauses(text):
            if found := _affirmed(joined(find(clause), clause), clause):
                if _REFUSAL.search(clause[: found[0].start]):
                    return []
                result = _alternatives(found, clause) or _result(clause, found)
                if len(result) != 1 or len(found) == 1:
                    return result
                return _in_bold(line) or _only_new(found, clause, question) or result
    return []


def last_stated(line: str, question: str = "") -> list[Number]:
    """Like `first_stated`, for a line that is not marked: its last number, or the only one in bold."""
    text = _without_asides(undecorated(line))
    found = _affirmed(joined(_in_digits(text) or number_words_in(text), text), text)
    if not found:
        return []
    if (
        len(found) > 1
        and "=" not in text
        and re.search(r"\w (?:under|over|above|below) $", _before(found[-1], text))
    ):
        found.pop()  # a condition, as in `$5 for orders under $50`
    if several := _alternatives(found[-2:], text):
        return several
    if bold := _in_bold(line):
        return bold
    if len(found) > 1 and _OPERATOR.fullmatch(gap := _gap(found[-2], found[-1], text)) and ":" not in gap:
        return _result(text, found) if "=" in text else []
    if len(found) > 1 and text.endswith("between ", 0, found[-2].start):
        return found[-2:]
    # In `There are 10 episodes in season 4`, the last number only repeats the question.
    if len(found) > 1 and ". " not in text[found[0].start :] and (new := _only_new(found, text, question)):
        return new
    near = re.split(r"[=≈]|\\approx|[a-z] [a-z]", _before(found[-1], text))[-1]
    return [] if _FORMULA.search(f"{near}0{text[found[-1].end :][:8]}") else found[-1:]


def candidates(line: str) -> list[Number]:
    """Every number that a line affirms, outside its remarks in brackets and its working."""
    text = _VERB.split(_without_asides(undecorated(line)))[-1]
    return _affirmed([*joined(numbers_in(text), text), *number_words_in(text)], text)


def _in_digits(text: str) -> list[Number]:
    """The numbers in digits, plus any spelled-out alternative, as in `18 or twenty`."""
    found = numbers_in(text)
    if found and " or " in text:
        found += [number for number in number_words_in(text) if text.endswith(" or ", 0, number.start)]
    return sorted(found, key=lambda number: number.start)


def _in_bold(line: str) -> list[Number]:
    """The only number in bold, unless an equation follows it."""
    parts = re.split(r"(?<!\d)\*\*|\*\*(?!\d)", line)
    bold = [number for part in parts[1:-1:2] if ":" not in part for number in joined(numbers_in(part), part)]
    return bold if len(bold) == 1 and "=" not in parts[-1] else []


def _only_new(found: list[Number], prose: str, question: str) -> list[Number]:
    """The one number of a sentence that the question did not give. The others only restate the question."""
    if not question or _EQUALS.search(prose) or opens_with_value(prose):
        return []
    asked = {number.value for number in numbers_in(question[-READ_LIMIT:])}
    new = [number for number in found if number.value not in asked]
    return new if len(new) == 1 and not _is_context(new[0], prose) else []


def _affirmed(found: list[Number], text: str) -> list[Number]:
    """The numbers, without those that are denied, are only a bound, or say how the answer was rounded."""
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
    """The last side of an equation or statement that is a plain value. In `18 = 9 × 2` that is the left side."""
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
    """Whether the number only describes the situation, as in `after 2 days` and `12-packs`."""
    return bool(_CONTEXT.search(_before(number, text)) or _ADJECTIVE.match(text, number.end))


def _one_of(found: list[Number], text: str) -> list[Number]:
    if len(found) == 1 or not _LISTED.fullmatch(gap := _gap(found[0], found[1], text)):
        return found[:1]
    first = found[0]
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


_CHOSEN_LETTER = re.compile(
    r"(?:^[\W_]*|\b(?i:option|choice|letter|is|it['’]s|choose|pick|leaves|but|so|go with):? +\(?"
    r"|[选選是为は]项? ?|(?<!not )\()(?<!not option )"
    # "A" and "I" are also words.
    r"(?!(?:A|I) (?!(?:or|and|is|because|since)\b)[a-z]|I['’])([A-Z])"
    r"(?![A-Za-zÀ-žА-я\d_'’+#]|[-.][A-Za-z\d]|项?(?:错|不))"
    r"(?!\)? is (?:wrong|incorrect|false|not)\b|\)?(?:, it)? (?:fails|cannot|does not))"
    r"|^\W*(?:(?i:option|choice) )?([a-z])(?:\W*$|\)|\. )"
)
_SECOND_LETTER = re.compile(
    r"^\W*(?:[,/&，、和或]|and\b) *(?i:option )?\(?([A-Z])(?!\w| [a-z])|^\W+([A-Z])\W*$"
    r"|^.{,40}?\b(?:or|maybe|possibly|perhaps) +(?i:option )?\(?([A-Z])(?!\w| [a-z])"
)
_CORRECTED = re.compile(r"\b(?i:wait|actually|sorry|oops|i meant?)\b(?:\W|no\b)*")


def letters_stated(line: str) -> list[str]:
    """The option letters that a line gives as its answer: one, two if the line hedges, or none."""
    for part in reversed(_CORRECTED.split(undecorated(line))):
        if chosen := _CHOSEN_LETTER.search(part):
            letters = [(chosen[1] or chosen[2]).upper()]
            if other := _SECOND_LETTER.search(part[chosen.end() :].partition(". ")[0]):
                letters.append(other[1] or other[2] or other[3])
            return list(dict.fromkeys(letters))
    return []


def letters_concluded(line: str) -> list[str]:
    """Like `letters_stated`, for a line that is not marked: the letters of its last sentence that has any."""
    if re.match(r"\W*[a-z]\) +\w+ \w", line):
        return []  # a numbered paragraph
    if re.match(r"\W*[A-Z][.):]", line):
        return letters_stated(line)
    for sentence in reversed(re.split(r"(?<=[.!?;]) (?=[A-Z])|。|, (?=so |but )", line)):
        if not re.match(r"(?i)\W*(?:if|let|check|consider|suppose|try|first)\b", sentence) and (
            letters := letters_stated(sentence)
        ):
            return letters
    return []
