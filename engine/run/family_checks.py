"""Letting each task family check its cases before the first trial."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from pydantic import JsonValue

from bakeoff.core.case import Case
from bakeoff.core.errors import UserError
from bakeoff.core.experiment import Run
from bakeoff.core.family import families
from bakeoff.core.judge import Judge
from bakeoff.core.score import Scorer
from bakeoff.engine.grading.judged import JudgeSession
from bakeoff.engine.grading.scoring import Scoring
from bakeoff.engine.store import Store


class Reviewer(NamedTuple):
    """How the checks reach the person who launches the run."""

    tell: Callable[[str], None]
    accept: Callable[[Sequence[str]], bool]
    """Shows the warnings, and returns whether to go on."""


def unattended(remarks: list[str]) -> Reviewer:
    """For a launch with nobody to ask: the warnings are added to `remarks`, and the run goes on."""

    def accept(warnings: Sequence[str]) -> bool:
        remarks.extend(f"Warning about {warning}" for warning in warnings)
        return True

    return Reviewer(remarks.append, accept)


class _Context:
    def __init__(self, store: Store, run: Run, scoring: Scoring, reviewer: Reviewer) -> None:
        self.run, self.tell = run, reviewer.tell
        self.scorers: Mapping[str, Scorer] = scoring.scorers
        self._store, self._client, self._reviewer = store, scoring.judging.client, reviewer

    def judge(self) -> Judge:
        return JudgeSession(self._client, None, self.run.id, dry_run=False)

    def warn(self, warnings: Sequence[str]) -> None:
        if warnings and not self._reviewer.accept(warnings):
            raise UserError("Nothing was run. Fix what the warnings name, or pass --skip-validation.")

    def keep(self, case: Case, name: str, value: JsonValue) -> None:
        self._store.runs.set_prepared(self.run.id, case.id, name, value)


async def check_cases(
    store: Store, run: Run, cases: Sequence[Case], scoring: Scoring, reviewer: Reviewer
) -> None:
    """Raises UserError if a family or the user refuses the cases."""
    for family in families():
        if family.check and (owned := [case for case in cases if family.owns(case)]):
            await family.check(owned, _Context(store, run, scoring, reviewer))
