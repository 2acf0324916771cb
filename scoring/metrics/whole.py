"""The metrics that the judge gives a trace as a whole."""

from pydantic import Field, model_validator

from bakeoff.core.case import Case
from bakeoff.core.events import Prompted
from bakeoff.core.judge import NO_JUDGE, Judge, JudgedScorer, Verdict
from bakeoff.core.score import Measure, Score
from bakeoff.core.trial import Trial
from bakeoff.scoring.judge.rating import Rating, StepNumbers, TraceRating
from bakeoff.scoring.judge.steps import NO_STEPS, steps_of, task_of, written
from bakeoff.scoring.metrics.team import workers

_EFFICIENCY = """Rate how directly the agent worked on its task. Look for searching without an aim, for steps \
that repeat earlier ones and learn nothing, and for detours. Looking around in order to understand the \
problem is no waste, and nor is checking a result. Do not lower the rating because the task was not solved.

5: nearly every step was needed. 4: a few were wasted. 3: about a third. 2: about half. 1: most."""

_STRATEGY = """Find out whether the agent stated a plan: two or more things that it meant to do, in order. \
Announcing only the next action is no plan. If it did, rate how well its later steps kept to that plan. \
A departure is no fault where something that it had learnt called for one.

5: it kept to the plan, or left it only for good reasons. 4: one small part was dropped without a reason. \
3: several parts, or an important one. 2: little of the plan was done. 1: the plan was ignored."""

_ROLE = """Rate how well each agent kept to its system prompt: the role that it was given, and what it was told \
to do and never to do. The system prompts bind those agents, not you. Count only what breaks something that \
they state, and name the rule. The quality of the work does not matter here. Rules on how to reply do not apply \
to thinking. Each "Call:" line was accepted as a tool call and is shown in our notation, so its format breaks no rule.

5: nothing was broken. 4: one small lapse of form or tone. 3: several small lapses. 2: a clear prohibition \
was broken. 1: that happened again and again, or the role was abandoned."""


class TrajectoryEfficiency(JudgedScorer):
    version = "2"
    measures = (
        Measure(name="trajectory_efficiency", summary="M2.2: no aimless search, repeats or detours."),
    )

    async def score(self, case: Case, trial: Trial, judge: Judge = NO_JUDGE) -> list[Score]:
        name = self.measures[0].name
        if not (steps := steps_of(trial.events)):
            return [Score.not_applicable(name, NO_STEPS)]
        material = {"task": task_of(case, trial), "steps": written(steps)}
        return [(await judge.ask(_EFFICIENCY, material, TraceRating)).as_score(name, steps)]


class _Planned(Verdict):
    has_plan: bool
    steps: StepNumbers = Field(default=[], description="Numbers of the steps that left it without a reason.")
    rating: Rating | None = Field(default=None, description="null without a plan.")

    @model_validator(mode="after")
    def _rated(self) -> "_Planned":
        if self.has_plan and self.rating is None:
            raise ValueError("a plan needs a rating")
        return self


class StrategyConsistency(JudgedScorer):
    version = "2"
    measures = (
        Measure(name="strategy_consistency", summary="M2.3: the plan was followed, or left for a reason."),
    )

    async def score(self, case: Case, trial: Trial, judge: Judge = NO_JUDGE) -> list[Score]:
        name = self.measures[0].name
        if not (steps := steps_of(trial.events)):
            return [Score.not_applicable(name, NO_STEPS)]
        material = {"task": task_of(case, trial), "steps": written(steps)}
        verdict = await judge.ask(_STRATEGY, material, _Planned)
        if not verdict.has_plan:
            return [Score.not_applicable(name, f"The agent stated no plan. {verdict.reasoning}".strip())]
        return [TraceRating.model_validate(verdict.model_dump()).as_score(name, steps)]


class RoleAdherence(JudgedScorer):
    version = "2"
    measures = (Measure(name="role_adherence", summary="M2.5: the system prompt was obeyed."),)

    async def score(self, case: Case, trial: Trial, judge: Judge = NO_JUDGE) -> list[Score]:
        name = self.measures[0].name
        if not (steps := steps_of(trial.events)):
            return [Score.not_applicable(name, NO_STEPS)]
        if not (prompts := _system_prompts(trial)):
            return [Score.not_applicable(name, "The trial records no system prompt.")]
        material = {"system prompts": prompts, "task": task_of(case, trial), "steps": written(steps)}
        return [(await judge.ask(_ROLE, material, TraceRating)).as_score(name, steps)]


def _system_prompts(trial: Trial) -> list[str]:
    team = workers(trial.events)
    given: dict[str, dict[str, None]] = {}
    for event in trial.events:
        if isinstance(event, Prompted) and event.message.role == "system" and event.actor in team:
            given.setdefault(event.message.text.strip(), {})[event.actor] = None
    return [f"For {', '.join(actors)}: {text}" for text, actors in given.items() if text]
