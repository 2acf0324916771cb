"""Checking one reply against one turn's reference."""

import re
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace

from bakeoff.core.answers.extraction import Extracted, extract
from bakeoff.core.answers.kinds import items_of, kind_of
from bakeoff.core.answers.marks import READ_LIMIT, unboxed
from bakeoff.core.answers.numbers import Number, numbers_in, parse_number
from bakeoff.core.case import NUMERIC, AnswerType, Case, Turn, is_free_text
from bakeoff.core.text import one_line
from bakeoff.scoring.answers.given import Compared, Given, Undecided
from bakeoff.scoring.answers.labels import same_choice, same_code, same_truth, truth_of
from bakeoff.scoring.answers.moments import same_date, same_time
from bakeoff.scoring.answers.quantities import read_reference, same_quantity
from bakeoff.scoring.answers.symbolic import repeats_the_task, same_formula
from bakeoff.scoring.answers.text import may_be_synonym, normalised, same_text

_MOST_ITEMS = 200


@dataclass(frozen=True)
class Check:
    right: bool | None
    """None if the comparison could not be made."""
    reason: str
    extracted: Extracted | None = None
    canonical: str | None = None
    """Equal for equal answers, whatever the reference. None if the reply gives no single answer."""
    may_be_synonym: bool = False
    """The rules call it wrong only because its words are others. A judge may overrule that."""


def why_uncheckable(turn: Turn) -> str | None:
    """Why this turn's answers cannot be checked, or None if they can.

    Only the reference decides. Leaving out just the answers that fail to match would inflate the score.
    """
    if turn.expected is None:
        return "The case has no reference answer."
    if turn.answer_type == "text" and all(map(is_free_text, turn.references)):
        return "The reference is free text, which only a judge can compare with other wording."
    if turn.answer_type in NUMERIC and reference_number(turn) is None:
        return f"The reference '{one_line(turn.expected)}' is not a number. Set the case's answer_type."
    if turn.answer_type == "boolean" and truth_of(turn.expected) is None:
        return f"The reference '{one_line(turn.expected)}' is not yes or no. Set the case's answer_type."
    return None


async def check(reply: str, turn: Turn, case: Case) -> Check:
    """Check a reply, for a turn where `why_uncheckable` returns None. It is right if it fits any reference."""
    results = []
    for place, expected in enumerate(turn.references):
        kind = kind_of(expected, turn.prompt) if place and turn.answer_type != "choice" else turn.answer_type
        if turn.answer_type == "text" and kind in ("boolean", "set", "list"):
            kind = "text"
        results.append(await _check_one(reply, expected, kind, turn, case))
        if results[-1].right:
            return results[-1]
    return next((result for result in results if result.right is None), results[0])


async def _check_one(reply: str, expected: str, kind: AnswerType, turn: Turn, case: Case) -> Check:
    wanted = f"expected {one_line(' or '.join(turn.references))}"
    found = extract(reply, kind, turn.prompt)
    if found is None:
        return Check(False, f"The reply gives no answer; {wanted}.")
    took = f"Took '{one_line(found.text)}' ({found.rule})"
    try:
        right, canonical = await _COMPARERS[kind](
            Given(found, reply, turn, case.tolerance, case.choices), expected
        )
    except Undecided as problem:
        return Check(None, f"{took}, but {problem}; {wanted}.", found)
    remark = ""
    if canonical is None:
        remark = ", which is more than one answer" if found.hedged else f", which is not a {kind}"
    synonym = not right and kind == "text" and may_be_synonym(found.text, expected, turn)
    return Check(right, f"{took}{remark}; {wanted}.", found, canonical, synonym)


def reference_number(turn: Turn) -> Number | None:
    """The turn's reference as a number. It may carry a unit, as in `18 dollars`."""
    read = read_reference(turn.expected) if turn.expected and turn.answer_type in NUMERIC else None
    return read[0] if read else None


async def _same_formula(given: Given, expected: str) -> Compared:
    text = given.found.text
    if repeats_the_task(text, unboxed(expected), given.turn.prompt):
        return False, text
    if re.search(r"\+ ?C\W*$", expected):
        text = re.sub(r"(?<=\+)( ?)[cK](?=\W*$)", r"\1C", text)  # the constant of integration
    number = parse_number(text) if text.isalpha() else None
    return await same_formula(number.plain if number else text, unboxed(expected))


async def _same_list(given: Given, expected: str) -> Compared:
    return await _same_items(given, expected, ordered=True)


async def _same_set(given: Given, expected: str) -> Compared:
    return await _same_items(given, expected, ordered=False)


async def _same_items(given: Given, expected: str, *, ordered: bool) -> Compared:
    """Compares each item by its own type."""
    wanted, text = items_of(expected), given.found.text[-READ_LIMIT:]
    if len(wanted) == 1:
        wanted = expected.split()
    items = _items_given(text, wanted)
    if not ordered and len({*wanted}) == len(wanted):
        items = [*dict.fromkeys(items)]
    canonical = ", ".join(map(normalised, items) if ordered else sorted(map(normalised, items)))
    if len(items) != len(wanted) or len(items) > _MOST_ITEMS:
        words = f" {normalised(text)} "
        wordy = any(len(item.split()) > max(len(each.split()) for each in wanted) + 1 for item in items)
        working = given.found.rule == "whole reply" and len(text) > 5 * len(expected) + 200
        # `Trinidad and Tobago` is one item or two, depending on where in the list it stands.
        regrouped = sorted(_words_of(items)) == sorted(_words_of(wanted))
        if (
            not working
            and (wordy or regrouped or len(items) == 1)
            and all(f" {normalised(item.partition(' (')[0])} " in words for item in wanted)
        ):
            raise Undecided("it cannot be split into the items of a list")
        return items == wanted, canonical
    doubt = None
    for reference in wanted:
        # Items that are written alike are paired first, so that a near miss does not take another's place.
        candidates = (
            items[:1]
            if ordered
            else sorted(items, key=lambda item: normalised(item) != normalised(reference))
        )
        undecided = None
        for item in candidates:
            try:
                if await _same_item(given, item, reference):
                    break
            except Undecided as problem:
                undecided = undecided or (item, problem)
        else:
            if undecided is None:
                return False, canonical
            item, doubt = undecided
        items.remove(item)
    if doubt:
        raise Undecided(f"for one item, {doubt}")
    return True, canonical


def _words_of(items: list[str]) -> list[str]:
    return [word for item in items for word in normalised(item).split() if word != "and"]


def _items_given(text: str, wanted: list[str]) -> list[str]:
    """The items of the answer, without words that introduce them. Single words may be separated by spaces."""
    text = re.sub(r"^[^\n:,]*[a-z]:\s+(?![^:]*:)", "", text.strip())
    items = items_of(text)
    if len(items) != len(wanted) and "\n" in text:
        items = items_of(text.rpartition("\n")[2])
    if len(items) == 1 and all(re.fullmatch("[A-Z]", item) for item in wanted) and items[0].isupper():
        return re.findall("[A-Z]", items[0])  # options, as in `AC`
    if len(items) == 1 and not any(re.search("[ /]", item) for item in wanted):
        return re.split(r"[\s/]+", items[0])
    if len(items) == 1 and not any(" " in item for item in wanted):
        return items[0].split()
    if len(items) != len(wanted) and all(item[0].isdigit() for item in wanted):
        numbers = [number.text for number in numbers_in(text)]
        return numbers if len(numbers) == len(wanted) and " or " not in text else items
    return items


async def _same_item(given: Given, item: str, reference: str) -> bool:
    if item.casefold() == reference.casefold():
        return True
    kind = "choice" if re.fullmatch("[A-Z]", reference) else kind_of(reference, "")
    if kind == "choice" and re.search(
        rf"(?m)^\W*{reference}[.):] *(?i:{re.escape(item)})\W*$", given.turn.prompt
    ):
        return True  # the words of that option
    kind = "text" if kind in ("list", "set", "boolean") else kind
    reply = f"ANSWER: {item}"
    found = extract(reply, kind)
    return bool(found and (await _COMPARERS[kind](replace(given, found=found, reply=reply), reference))[0])


_COMPARERS: dict[AnswerType, Callable[[Given, str], Awaitable[Compared]]] = {
    "number": same_quantity,
    "quantity": same_quantity,
    "symbolic": _same_formula,
    "date": same_date,
    "time": same_time,
    "boolean": same_truth,
    "code": same_code,
    "choice": same_choice,
    "list": _same_list,
    "set": _same_set,
    "text": same_text,
}
