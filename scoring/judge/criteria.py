"""A judged score that a user writes as a few lines in an experiment file."""

from pydantic import JsonValue

from bakeoff.core.case import Case
from bakeoff.core.experiment import Criterion
from bakeoff.core.judge import NO_JUDGE, Judge, JudgedScorer, require
from bakeoff.core.score import Measure, Score
from bakeoff.core.text import one_line
from bakeoff.core.trial import Trial
from bakeoff.scoring.judge.rating import Rated, share
from bakeoff.scoring.judge.steps import NO_STEPS, task_of, trace_of

_INSTRUCTIONS = """Rate how well the agent's work meets these criteria, and nothing else:

{criteria}

5: fully. 4: with small lapses. 3: about half. 2: barely. 1: not at all."""


class CriterionScorer(JudgedScorer):
    def __init__(self, name: str, criterion: Criterion) -> None:
        self._name, self._criterion = name, criterion
        self.measures = (Measure(name=name, summary=one_line(criterion.text, 120)),)

    def settings(self) -> dict[str, JsonValue]:
        return self._criterion.model_dump(mode="json")

    async def score(self, case: Case, trial: Trial, judge: Judge = NO_JUDGE) -> list[Score]:
        require(judge)
        sees = self._criterion.sees
        material: dict[str, str | list[str]] = {"task": task_of(case, trial)}
        if "reference" in sees:
            if case.turns[-1].expected is None:
                return [Score.not_applicable(self._name, "The case has no reference answer.")]
            material["reference answer"] = case.turns[-1].expected
        if "steps" in sees:
            if not (trace := trace_of(trial)):
                return [Score.not_applicable(self._name, NO_STEPS)]
            material["steps"] = trace
        elif trial.status != "ok":
            return [Score(name=self._name, value=0, reason=f"No answer: the trial ended as {trial.status}.")]
        elif trial.answer is None:
            return [Score.unscored(self._name, "The trial records no answer.")]
        if "answer" in sees:
            material["answer"] = trial.answer if trial.status == "ok" and trial.answer else "(none)"
        verdict = await judge.ask(
            _INSTRUCTIONS.format(criteria=self._criterion.text.strip()), material, Rated
        )
        return [Score(name=self._name, value=share(verdict.rating), reason=verdict.reasoning)]
