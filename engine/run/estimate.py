"""Estimating a run's time and cost from earlier runs, and warning where its agents do not suit its cases."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from statistics import fmean

from bakeoff.core.case import Dataset
from bakeoff.core.experiment import Experiment, Run
from bakeoff.core.family import families
from bakeoff.core.registry import entries, optional_environments
from bakeoff.core.trial import COUNTED
from bakeoff.engine.config.sweep import MOST_CONTENDERS
from bakeoff.engine.remote.address import is_remote
from bakeoff.engine.store import Store
from bakeoff.engine.store.filters import Filter

_RUNS_READ, _TRIALS_READ = 10, 200


@dataclass(frozen=True)
class Estimate:
    seconds: float | None = None
    cost_usd: float | None = None
    basis: int = 0
    """How many earlier trials it rests on."""


@dataclass(frozen=True)
class _PastTrial:
    agent: str
    dataset: str
    seconds: float
    """Its share of the wall-clock time, which is less than its duration if trials ran concurrently."""
    cost_usd: float | None


def pairings(experiment: Experiment) -> list[tuple[str, str | None]]:
    """The agent and model of each contender. The model is None while it is still to be chosen, or is remote."""
    named: list[tuple[str, str | None]] = [(agent, None) for agent in experiment.agents]
    named += [(variant.agent, variant.model) for variant in experiment.contenders]
    varied = dict(experiment.vary)
    models: Sequence[str | None] = (
        [*map(str, varied.pop("model", {}).values())] or experiment.models or [None]
    )
    return [
        (agent, model) for agent, own in named for model in ([own] if own or is_remote(agent) else models)
    ] * min(MOST_CONTENDERS, math.prod(map(len, varied.values())))


def estimate(store: Store, experiment: Experiment, dataset: Dataset) -> Estimate:
    """Uses earlier trials on each contender's model, preferring the same agent and then the same dataset.

    Unknown if any model has never run. The sample and imported runs say nothing about this machine.
    """
    by_model: defaultdict[str | None, list[_PastTrial]] = defaultdict(list)
    runs = [run for run in store.runs.all() if run.origin == "run" and not run.received]
    for model in {model for _, model in pairings(experiment)}:
        for run in [run for run in runs if any(each.model == model for each in run.contenders)][:_RUNS_READ]:
            by_model[model] += _past_trials(store, run, model)
    seconds, cost, used = 0.0, list[float | None](), set[int]()
    for agent, model in pairings(experiment):
        known = by_model[model] if model else []
        own = [past for past in known if past.agent == agent] or known
        nearest = [past for past in own if past.dataset == dataset.name] or own
        if not nearest:
            return Estimate()
        priced = [past.cost_usd for past in nearest if past.cost_usd is not None]
        seconds += fmean(past.seconds for past in nearest)
        cost.append(fmean(priced) if priced else None)
        used.update(map(id, nearest))
    each: float = len(dataset.cases) * experiment.repeats
    if experiment.budget and used:
        each = min(each, experiment.budget / len(cost))
    total = None if None in cost else sum(filter(None, cost)) * each
    return Estimate(seconds * each, total, len(used)) if used else Estimate()


def _past_trials(store: Store, run: Run, model: str | None) -> list[_PastTrial]:
    rows = store.trials.rows(Filter(runs=(run.id,), statuses=COUNTED), count=_TRIALS_READ)
    spans = []
    for trial in (store.trials.get(row.id, events=False) for row in rows):
        if trial.started and trial.seconds is not None:
            began = datetime.fromisoformat(trial.started).timestamp()
            spans.append((began, began + trial.seconds + (trial.waited or 0)))
    worked = sum(row.seconds or 0 for row in rows)
    share = _covered(spans) / worked if spans and worked else 1.0
    contenders = {each.label: each for each in run.contenders if each.model == model}
    return [
        _PastTrial(who.agent, run.dataset, row.seconds * share, row.cost_usd)
        for row in rows
        if row.seconds is not None and (who := contenders.get(row.contender))
    ]


def _covered(spans: list[tuple[float, float]]) -> float:
    """The time during which any trial was under way."""
    total, reached = 0.0, float("-inf")
    for start, end in sorted(spans):
        total += max(0.0, end - max(start, reached))
        reached = max(reached, end)
    return total


def mismatches(experiment: Experiment, dataset: Dataset) -> list[str]:
    """Warnings about agents and cases whose results would say little."""
    known, agents = entries("agent"), dict.fromkeys(agent for agent, _ in pairings(experiment))
    toolless = [agent for agent in agents if agent in known and "no_tools" in known[agent].traits]
    optional = optional_environments()
    needy = sum(
        any(turn.calls for turn in case.turns) or bool(case.environment.keys() - optional)
        for case in dataset.cases
    )
    found = []
    if toolless and needy:
        verb = "uses" if len(toolless) == 1 else "use"
        found.append(
            f"{' and '.join(toolless)} {verb} no tools, and {needy:,} of {len(dataset.cases):,} cases need them."
        )
    turns = (turn for case in dataset.cases for turn in case.turns)
    unmarked = all(turn.expected is None and turn.calls is None and not turn.checks for turn in turns)
    marked = (family.owns(case) and family.marks(case) for family in families() for case in dataset.cases)
    if unmarked and not experiment.primary and not any(marked):
        found.append("There is no reference answer, so no trial will be marked right or wrong.")
    return found
