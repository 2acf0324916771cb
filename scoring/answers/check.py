"""One reply against one turn's reference."""

import re
import string
from dataclasses import dataclass, replace

from bakeoff.core.answer_marks import REACH, unboxed, without_thinking
from bakeoff.core.case import Case, Turn
from bakeoff.core.extraction import Extracted, extract
from bakeoff.core.numbers import Number, agree, parse_number
from bakeoff.core.text import one_line
from bakeoff.scoring.answers.symbolic import Undecided, same_formula
from bakeoff.scoring.answers.text import is_free_text, normalised, without_remark


@dataclass(frozen=True)
class Check:
    right: bool | None
    """None if it cannot be told."""
    reason: str
    extracted: Extracted | None = None
    canonical: str | None = None
    """Equal for equal answers, whatever the reference. None if the reply gives no single answer."""


async def check(reply: str, turn: Turn, case: Case) -> Check:
    expected = turn.expected or ""
    wanted = f"expected {one_line(expected)}"
    found = extract(reply, turn.answer_type)
    if found is None:
        return Check(False, f"The reply gives no answer; {wanted}.")
    took = f"Took '{one_line(found.text)}' ({found.rule})"
    if found.hedged:
        return Check(False, f"{took}, which is more than one answer; {wanted}.", found)
    try:
        right, canonical = await _compare(found, reply, turn, case)
    except Undecided as problem:
        return Check(None, f"{took}, but {problem}; {wanted}.", found)
    remark = "" if canonical is not None else f", which is not a {turn.answer_type}"
    return Check(right, f"{took}{remark}; {wanted}.", found, canonical)


def reference_number(turn: Turn) -> Number | None:
    """It may carry a unit, as in `18 dollars`."""
    if turn.expected is None or turn.answer_type != "number":
        return None
    if number := parse_number(turn.expected):
        return number
    found = extract(f"ANSWER: {turn.expected}")
    return found.number if found else None


async def _compare(found: Extracted, reply: str, turn: Turn, case: Case) -> tuple[bool, str | None]:
    expected = turn.expected or ""
    match turn.answer_type:
        case "number":
            return _number(found.number, turn, case)
        case "symbolic":
            return await same_formula(found.text, unboxed(expected))
        case "choice":
            letter = _letter(found.text, case.choices)
            return letter is not None and letter == _letter(expected, case.choices), letter
        case "text":
            return _text(found.text, reply, expected)


def _number(given: Number | None, turn: Turn, case: Case) -> tuple[bool, str | None]:
    reference = reference_number(turn)
    if reference is None:
        raise Undecided("the reference is not a number (set the case's answer_type)")
    if given is None:
        return False, None
    right = agree(given, reference, case.tolerance)
    if not right and given.scale > 1 and reference.scale == 1:
        # "How many million?" has the reference 18 and the answer "18 million".
        word = re.escape(given.text.split()[-1])
        if re.search(rf"\b(?:in|many) {word}s?\b", turn.prompt, re.IGNORECASE):
            right = agree(
                replace(given, value=given.value / given.scale, decimals=None), reference, case.tolerance
            )
    return right, given.plain


def _letter(text: str, choices: tuple[str, ...]) -> str | None:
    """The letter, also where the answer is the wording of exactly one option."""
    bare = text.strip(" ().").upper()
    letters = string.ascii_uppercase[: len(choices) or None]
    if len(bare) == 1 and bare in letters:
        return bare
    named = [
        letter
        for letter, choice in zip(letters, choices, strict=False)
        if normalised(choice) == normalised(text)
    ]
    return named[0] if len(named) == 1 else None


def _text(given: str, reply: str, expected: str) -> tuple[bool, str]:
    # Nothing much longer than the reference can equal it, so a huge reply need not be normalised.
    reach = REACH + 2 * len(expected)
    canonical = normalised(without_remark(given[:reach]))
    forms = (canonical, normalised(given[:reach]), normalised(without_thinking(reply)[:reach]))
    right = normalised(expected) in forms
    if not right and is_free_text(expected):
        raise Undecided("the reference is free text, which only a judge can compare with other wording")
    return right, canonical
