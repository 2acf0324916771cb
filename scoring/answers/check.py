"""Checking one reply against one turn's reference."""

import functools
import re
import string
from dataclasses import dataclass, replace

from bakeoff.core.answers.extraction import Extracted, extract
from bakeoff.core.answers.marks import READ_LIMIT, unboxed, without_thinking
from bakeoff.core.answers.numbers import Number, agree, parse_number
from bakeoff.core.case import Case, Turn, is_free_text
from bakeoff.core.text import one_line
from bakeoff.scoring.answers.symbolic import Undecided, same_formula
from bakeoff.scoring.answers.text import normalised, without_remark


@dataclass(frozen=True)
class Check:
    right: bool | None
    """None if the comparison could not be made."""
    reason: str
    extracted: Extracted | None = None
    canonical: str | None = None
    """Equal for equal answers, whatever the reference. None if the reply gives no single answer."""


def why_uncheckable(turn: Turn) -> str | None:
    """Why this turn's answers cannot be checked, or None if they can.

    Only the reference decides. Leaving out just the answers that fail to match would inflate the score.
    """
    if turn.expected is None:
        return "The case has no reference answer."
    if turn.answer_type == "text" and is_free_text(turn.expected):
        return "The reference is free text, which only a judge can compare with other wording."
    if turn.answer_type == "number" and reference_number(turn) is None:
        return f"The reference '{one_line(turn.expected)}' is not a number. Set the case's answer_type."
    return None


async def check(reply: str, turn: Turn, case: Case) -> Check:
    """Check a reply, for a turn where `why_uncheckable` returns None."""
    expected = turn.expected or ""
    wanted = f"expected {one_line(expected)}"
    found = extract(reply, turn.answer_type, turn.prompt)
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
    """The turn's reference as a number. It may carry a unit, as in `18 dollars`."""
    return _read_reference(turn.expected) if turn.expected and turn.answer_type == "number" else None


@functools.lru_cache(maxsize=256)
def _read_reference(expected: str) -> Number | None:
    if number := parse_number(expected):
        return number
    found = extract(f"ANSWER: {expected}")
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
            return _text(found, reply, expected)


def _number(given: Number | None, turn: Turn, case: Case) -> tuple[bool, str | None]:
    reference = reference_number(turn)
    if given is None or reference is None:
        return False, None
    right = agree(given, reference, case.tolerance)
    if not right and given.scale > 1 and reference.scale == 1:
        # "How many dozen?" has the reference 7 and the answer "7 dozen".
        word = re.findall(r"\w+", given.text)[-1].lower().removesuffix("s")
        asking = "" if word.endswith(("dozen", "illion")) else r"\b(?:in|many) "
        if word.isalpha() and re.search(asking + word, turn.prompt, re.IGNORECASE):
            count = replace(given, value=given.value / given.scale, decimals=None)
            if agree(count, reference, case.tolerance):
                return True, count.plain
    return right, given.plain


def _letter(text: str, choices: tuple[str, ...]) -> str | None:
    """The option's letter, if the text is a letter or the wording of exactly one option."""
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


def _text(found: Extracted, reply: str, expected: str) -> tuple[bool, str]:
    # Nothing much longer than the reference can equal it, so a huge reply need not be normalised.
    limit = READ_LIMIT + 2 * len(expected)
    given = found.text[:limit]
    forms = [without_remark(given), given, without_thinking(reply)[:limit]]
    if found.rule == "whole reply":
        forms.append(found.text[-limit:].rpartition("\n")[2])
    wanted = normalised(expected)
    right = any(normalised(form) == wanted for form in forms)
    return right, wanted if right else normalised(forms[0])
