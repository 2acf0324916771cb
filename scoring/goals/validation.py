"""Whether a goal is clear and can be checked, asked before anything is spent on it."""

import asyncio
from collections.abc import Iterator, Sequence
from typing import Self

from pydantic import Field

from bakeoff.core.case import Case
from bakeoff.core.family import CheckContext
from bakeoff.core.judge import Judge, JudgedScorer, NoVerdict, Verdict
from bakeoff.core.record import Record
from bakeoff.core.rubric import RUBRIC
from bakeoff.core.text import one_line, plural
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
    """The warnings, under the name that stored runs have for them."""
    judge: str | None = None
    """The judge that read the goal. None if only the rules did."""
    problem: str | None = None
    """Why the run's judge gave no opinion."""

    @classmethod
    def of(cls, case: Case) -> Self | None:
        return cls.model_validate(case.prepared[VALIDATION]) if VALIDATION in case.prepared else None


async def check_goals(goals: Sequence[Case], context: CheckContext) -> None:
    """Before the first trial: validate each goal, and have the judge write the rubrics that are missing."""
    judge, run, rubric = context.judge().name, context.run, context.scorers.get(RUBRIC)

    async def warnings_for(case: Case) -> list[str]:
        found = await validate(case, Goal.of(case) or Goal(), context.judge())
        context.keep(case, VALIDATION, found.model_dump(mode="json"))
        if found.problem:
            context.tell(f"{case.id}: the judge did not validate it. {found.problem}")
        return [f"{case.id}: {warning}" for warning in found.doubts]

    async def write_rubric(case: Case, scorer: JudgedScorer) -> None:
        try:
            context.keep(case, RUBRIC, await scorer.prepare(case, context.judge()))
        except NoVerdict as failure:
            context.tell(f"{case.id}: no rubric could be made, so that score is unscored for now. {failure}")

    if judge:
        context.tell(f"Reading {plural(len(goals), 'goal')} with the judge {judge}.")
    if not run.experiment.skip_validation:
        context.warn([each for own in await asyncio.gather(*map(warnings_for, goals)) for each in own])
    if not judge:
        context.tell(
            "There is no judge, so the rubric is unscored. Name one with --judge, here or in: bakeoff score"
        )
    elif isinstance(rubric, JudgedScorer):
        await asyncio.gather(*(write_rubric(case, rubric) for case in goals if RUBRIC not in case.prepared))


async def validate(case: Case, goal: Goal, judge: Judge) -> Validation:
    doubts = list(_by_rule(case, goal))
    if judge.name is None:
        return Validation(doubts=tuple(doubts))
    try:
        opinion = await judge.ask(_INSTRUCTIONS, {"goal": case.prompt}, _Opinion)
    except NoVerdict as failure:
        return Validation(doubts=tuple(doubts), problem=str(failure))
    if faults := ["unclear"] * (not opinion.clear) + ["hard to check"] * (not opinion.checkable):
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
