"""Checking the cases themselves before any token is spent. What it finds becomes warnings among the remarks."""

import re
from collections.abc import Iterator, Sequence

from bakeoff.core.case import Case, Dataset, Turn, is_free_text
from bakeoff.core.text import listed, one_line
from bakeoff.core.trial import Trial
from bakeoff.scoring.answers.check import check, why_uncheckable
from bakeoff.scoring.checks import apply_check
from bakeoff.scoring.turns import PlayedTurn

MOST_REFERENCES = 5_000
"""How many different references are scored, so that a large file is not slow to start."""

_PLACEHOLDER = re.compile(
    r"\bnumber\d\b|\{\{ *[A-Za-z_][\w.]* *\}\}|(?<![^\s\"'(])\$?\{[a-z_]{3,}\d?\}|\[(?i:insert|your) [\w ]{2,30}\]"
)
_CODE = re.compile(r"```|\\[a-z]{2}|\bdef |\bf[\"']")


async def checked(dataset: Dataset) -> Dataset:
    # Other kinds of task are checked by their family.
    if not {"answer", "answer_judged"} & set(dataset.scorers):
        return dataset
    cases = dataset.cases
    found = [*await _failing_references(cases), *_duplicates(cases), *_placeholders(cases)]
    return dataset.model_copy(update={"remarks": (*dataset.remarks, *found)})


def _named(ids: Sequence[str]) -> str:
    return f"case{'s' * (len(ids) > 1)} {listed([one_line(id, 24) for id in ids])}"


async def _failing_references(cases: Sequence[Case]) -> list[str]:
    known: dict[object, str | None] = {}
    failing, remarks = {}, []
    for place, case in enumerate(cases):
        if len(known) >= MOST_REFERENCES:
            remarks.append(
                f"The references of the first {place:,} cases were tried as replies, not the rest."
            )
            break
        for turn, reference in ((each, one) for each in case.turns for one in each.references):
            key = (reference, turn.answer_type, case.choices, *map(str, turn.checks))
            if key not in known:
                known[key] = await _why_failing(reference, turn, case)
            if reason := known[key]:
                failing[case.id] = reason
    if failing:
        remarks.append(
            f"Warning: the reference itself would not pass as the reply in {_named([*failing])}, so a right "
            f"answer may not either. {next(iter(failing.values()))}"
        )
    return remarks


async def _why_failing(expected: str, turn: Turn, case: Case) -> str | None:
    whole = turn.answer_type == "text" and is_free_text(turn.expected or "")
    reply = expected if whole else f"ANSWER: {expected}"
    if not whole:
        if reason := why_uncheckable(turn):
            return reason
        if not (result := await check(reply, turn, case)).right:
            return result.reason
    trial = Trial(case=case.id, contender="", status="ok", answer=reply)
    for one in turn.checks:
        # A short reference is only a part of a reply, whose other parts may be what a check looks for.
        applies = whole or one.kind in ("equals", "number") or (one.kind == "contains" and one.negated)
        if (
            applies
            and (outcome := await apply_check(one, PlayedTurn(turn, [], reply), trial)).passed is False
        ):
            return f"It fails a check: {one}. {outcome.reason}"
    return None


def _duplicates(cases: Sequence[Case]) -> Iterator[str]:
    first: dict[object, Case] = {}
    repeated: list[tuple[str, str]] = []
    conflicting: list[tuple[str, str]] = []
    for case in cases:
        task = " ".join(case.prompt.split()), *(turn.prompt for turn in case.followups)
        earlier = first.setdefault(task, case)
        if earlier is not case and earlier.environment == case.environment:
            pairs = zip(earlier.turns, case.turns, strict=True)
            differ = any(a.expected and b.expected and a.expected != b.expected for a, b in pairs)
            (conflicting if differ else repeated).append((case.id, earlier.id))
    if conflicting:
        yield (
            f"Warning: an earlier prompt comes again with another answer in {_named([id for id, _ in conflicting])} "
            f"(first in {_named([conflicting[0][1]])}). One is wrong, or a part of the task is not in the prompt."
        )
    if repeated:
        yield (
            f"Warning: an earlier prompt comes again in {_named([id for id, _ in repeated])}. Each is kept, "
            "though repeated cases make a verdict look surer than it is."
        )


def _placeholders(cases: Sequence[Case]) -> Iterator[str]:
    found = {
        case.id: match[0]
        for case in cases
        for turn in case.turns
        if ("{" in turn.prompt or "[" in turn.prompt or "number" in turn.prompt)
        and (match := _PLACEHOLDER.search(turn.prompt))
        and not _CODE.search(turn.prompt)
    }
    if found:
        yield (
            f"Warning: the prompt has what looks like an unfilled placeholder, '{next(iter(found.values()))}', "
            f"in {_named([*found])}. It is sent as it stands."
        )
