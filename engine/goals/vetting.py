"""Before the first trial on a goal: is it clear and checkable, and by what rubric will it be marked?"""

import asyncio
from collections.abc import Callable, Sequence
from typing import NamedTuple

from bakeoff.core.case import Case
from bakeoff.core.experiment import Run
from bakeoff.core.judge import NoVerdict
from bakeoff.core.rubric import RUBRIC
from bakeoff.core.text import plural
from bakeoff.core.trial import Limits
from bakeoff.engine.grading.judge_session import JudgeSession
from bakeoff.engine.grading.scoring import Scoring
from bakeoff.engine.store import Store
from bakeoff.scoring.goals.validation import VALIDATION, validate
from bakeoff.tools.workspace.records import WORKSPACE, Goal


class Reviewer(NamedTuple):
    """Whoever launches the run."""

    tell: Callable[[str], None]
    accept: Callable[[Sequence[str]], bool]
    """Given the doubts, if there are any: whether to go on."""


def noting(remarks: list[str]) -> Reviewer:
    """For a launch with nobody to ask: the doubts become remarks."""

    def accept(doubts: Sequence[str]) -> bool:
        remarks.extend(f"Doubt about {doubt}" for doubt in doubts)
        return True

    return Reviewer(remarks.append, accept)


async def vet(store: Store, run: Run, cases: Sequence[Case], scoring: Scoring, reviewer: Reviewer) -> bool:
    """Stores each goal's validation and rubric with its case, and says whether to go on."""
    if not (goals := [case for case in cases if WORKSPACE in case.environment]):
        return True
    client = scoring.judging.client

    def session() -> JudgeSession:
        return JudgeSession(client, None, run.id, dry_run=False)

    async def doubts_on(case: Case) -> list[str]:
        found = await validate(case, Goal.model_validate(case.environment[WORKSPACE]), session())
        store.runs.set_prepared(run.id, case.id, VALIDATION, found.model_dump(mode="json"))
        if found.problem:
            reviewer.tell(f"{case.id}: the judge did not validate it. {found.problem}")
        return [f"{case.id}: {doubt}" for doubt in found.doubts]

    async def draw_up(case: Case) -> None:
        try:
            store.runs.set_prepared(
                run.id, case.id, RUBRIC, await scoring.judged[RUBRIC].prepare(case, session())
            )
        except NoVerdict as failure:
            reviewer.tell(f"{case.id}: no rubric could be made, so that score is unscored for now. {failure}")

    if client:
        reviewer.tell(f"Reading {plural(len(goals), 'goal')} with the judge {client.name}.")
    if not run.experiment.skip_validation:
        doubts = [doubt for own in await asyncio.gather(*map(doubts_on, goals)) for doubt in own]
        if doubts and not reviewer.accept(doubts):
            return False
    if client and RUBRIC in scoring.judged:
        await asyncio.gather(*(draw_up(case) for case in goals if RUBRIC not in case.prepared))
    elif not client:
        reviewer.tell(
            "There is no judge, so the rubric is unscored. Name one with --judge, here or in: bakeoff score"
        )
    if any(each.limits.steps == Limits().steps for each in run.contenders):
        reviewer.tell(
            f"A trial has {Limits().steps} model calls, which a team shares. Larger goals need --max-steps 60 or more."
        )
    return True
