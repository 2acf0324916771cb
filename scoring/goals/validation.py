"""Whether a goal is clear and can be checked, asked before anything is spent on it."""

from collections.abc import Iterator
from typing import Self

from pydantic import Field

from bakeoff.core.case import Case
from bakeoff.core.judge import Judge, NoVerdict, Verdict
from bakeoff.core.record import Record
from bakeoff.core.text import one_line
from bakeoff.tools.workspace.records import Goal

VALIDATION = "validation"
"""Its name in `Case.prepared`."""

_INSTRUCTIONS = """No work has been done yet. An agent is to carry out the goal alone, in a folder, with Python \
and no network. It cannot ask questions. Decide whether the goal is clear enough for that, and whether one could \
tell from the files that it was met. List only doubts that would change the work or its marking; \
most goals have none."""


class _Opinion(Verdict):
    clear: bool
    checkable: bool
    doubts: list[str] = Field(max_length=10)


class Validation(Record):
    doubts: tuple[str, ...] = ()
    judge: str | None = None
    """Who read it, beside the rules."""
    problem: str | None = None
    """Why the run's judge gave no opinion."""

    @classmethod
    def of(cls, case: Case) -> Self | None:
        return cls.model_validate(case.prepared[VALIDATION]) if VALIDATION in case.prepared else None


async def validate(case: Case, goal: Goal, judge: Judge) -> Validation:
    doubts = list(_by_rule(case, goal))
    if judge.name is None:
        return Validation(doubts=tuple(doubts))
    try:
        opinion = await judge.ask(_INSTRUCTIONS, {"goal": case.prompt}, _Opinion)
    except NoVerdict as failure:
        return Validation(doubts=tuple(doubts), problem=str(failure))
    if faults := [
        word
        for word, sound in (("unclear", opinion.clear), ("hard to check", opinion.checkable))
        if not sound
    ]:
        doubts.append(
            f"The judge finds it {' and '.join(faults)}. {one_line(opinion.reasoning, 300)}".strip()
        )
    doubts += [
        f"The judge: {one_line(doubt, 300)}" for doubt in dict.fromkeys(opinion.doubts) if doubt.strip()
    ]
    return Validation(doubts=tuple(doubts), judge=judge.name)


def _by_rule(case: Case, goal: Goal) -> Iterator[str]:
    if len(case.prompt.encode()) < 20:
        yield "It is only a few words. Say what is to be made, and how it should behave."
    if not (goal.files or goal.checks or goal.wants_tests):
        yield (
            "Nothing in it can be checked, so `correct` will not be scored. Add '## Expected files' and "
            "'## Hidden checks', or compare on --primary rubric."
        )
    elif not goal.checks:
        rests = "tests that are in the agent's hands" if goal.wants_tests else "files being there and parsing"
        yield f"It has no hidden checks, so `correct` rests on {rests}. Add '## Hidden checks'."
    if goal.unsure:
        yield (
            f"It mentions {', '.join(goal.unsure)}, which will not be required. "
            "To require files, list them under '## Expected files'."
        )
