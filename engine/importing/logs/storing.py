"""Putting logs into a run as ordinary trials, and scoring them."""

import asyncio
import os
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from pathlib import Path

import bakeoff
from bakeoff.core.case import Case
from bakeoff.core.experiment import Experiment, Run
from bakeoff.core.text import encodable
from bakeoff.core.trial import COUNTED, Trial
from bakeoff.datasets.logs.log import Log
from bakeoff.engine.grading.scoring import Scoring
from bakeoff.engine.importing.logs.buffer import Item, LogBuffer
from bakeoff.engine.store import Store
from bakeoff.engine.store.connection import now
from bakeoff.engine.store.filters import Filter

SCORERS = ("outcome", "process", "conduct")
"""None needs a model. `trajectory` joins them where a log has reference calls."""
_MOST_REPEATS = 10_000
_INTERRUPTED = "The import was interrupted. Import the same files again to finish it."


def new_run(items: Sequence[Item], tag: str | None) -> Run:
    primaries = {item.primary for item in items}
    common = Path(os.path.commonpath([os.path.abspath(item.path) for item in items]))
    return Run(
        created=now(),
        origin="import",
        dataset=encodable(common.name) or "logs",
        primary=primaries.pop() if len(primaries) == 1 else "correct",
        contenders=(),
        experiment=Experiment(datasets=(), tag=tag),
        version=bakeoff.__version__,
        folder=str(Path.cwd()),
        tag=tag,
    )


async def add(
    store: Store, run: Run, buffer: LogBuffer, items: Sequence[Item], tick: Callable[[], None]
) -> Run:
    """A log is stored with its scores or not at all, so an import that is cut short can be taken up again."""
    with ExitStack() as held:
        with store.connection.transaction():
            run = run if run.id else store.runs.add(run, ())
            held.enter_context(store.runs.lease(run.id))
            run = _planned(store, store.runs.get(run.id), items)
            store.runs.set_state(run.id, "stopped", _INTERRUPTED)
            scoring = _scoring(run)
        for item in items:
            log = buffer.log(item)
            with store.connection.transaction():
                await _add(store, scoring, run, item, log)
            tick()
            await asyncio.sleep(0)  # where Ctrl-C takes effect
        store.runs.set_state(run.id, "done")
    return run


async def update(store: Store, items: Sequence[Item]) -> int:
    """Gives trials that were imported before their items' outcomes. Returns how many changed."""
    by_run: defaultdict[str, dict[int, Item]] = defaultdict(dict)
    for item in items:
        if item.known and item.outcome is not None:
            stored = store.trials.get(item.known.trial, events=False).evidence.get("outcome")
            # What a log says of itself never undoes what the user gave.
            if stored is None or (item.given and stored != item.outcome):
                by_run[item.known.run][item.known.trial] = item
    for run_id, changed in by_run.items():
        with store.runs.lease(run_id):
            scoring = _scoring(store.runs.get(run_id))
            for trial_id, item in changed.items():
                trial = _with_outcome(store.trials.get(trial_id), item)
                with store.connection.transaction():
                    store.imports.amend(trial)
                    await scoring.apply(store, store.runs.case(run_id, trial.case), trial)
    return sum(map(len, by_run.values()))


def _scoring(run: Run) -> Scoring:
    refs = [ref for ref in run.scorers if ref in (*SCORERS, "trajectory")]
    return Scoring(refs, run.experiment.scorer_settings, Path.cwd())


async def _add(store: Store, scoring: Scoring, run: Run, item: Item, log: Log) -> None:
    place = {"run": run.id, "case": item.case.id, "contender": item.contender.label, "repeat": item.repeat}
    trial = log.trial.model_copy(update=place | {"source": encodable(item.path.name)})
    if trial.status == "running":
        trial = trial.model_copy(update={"status": "cancelled", "problem": "It was exported while it ran."})
    trial = store.trials.add(_with_outcome(trial, item))
    store.imports.add(trial.id, item.fingerprint, item.task)
    await scoring.apply(store, item.case, trial)
    if brought := [score for score in log.scores if not (item.given and score.name == "correct")]:
        store.scores.declare(run.id, log.measures)
        store.scores.add(trial.id, brought)


def _with_outcome(trial: Trial, item: Item) -> Trial:
    if item.outcome is None:
        return trial
    evidence = trial.evidence | {"outcome": item.outcome, "outcome_source": item.outcome_source}
    # A checker saw what it left, so it counts, as it does in the benchmark's own figure.
    return trial.model_copy(
        update={"evidence": evidence, "status": trial.status if trial.status in COUNTED else "failed"}
    )


def _planned(store: Store, run: Run, items: Sequence[Item]) -> Run:
    """Gives each item its case and repeat, and stores the plan."""
    cases = _cases(store, run, items)
    used: defaultdict[tuple[str, str], set[int]] = defaultdict(set)
    for row in store.trials.rows(Filter(runs=(run.id,))):
        used[row.case, row.contender].add(row.repeat)
    for item in items:
        taken = used[item.case.id, item.contender.label]
        if item.repeat in taken or not 0 <= item.repeat < _MOST_REPEATS:
            item.repeat = next(repeat for repeat in range(len(taken) + 1) if repeat not in taken)
        taken.add(item.repeat)
    repeats = min(_MOST_REPEATS, 1 + max(max(taken) for taken in used.values()))
    has_calls = any(turn.calls is not None for item in items for turn in item.case.turns)
    scorers = (*SCORERS, *(["trajectory"] if has_calls else []))
    plan = {
        "contenders": tuple(
            {each.label: each for each in (*run.contenders, *(i.contender for i in items))}.values()
        ),
        "scorers": (*(ref for ref in scorers if ref not in run.scorers), *run.scorers),
        "experiment": run.experiment.model_copy(update={"repeats": repeats}),
    }
    return store.runs.extend(run.model_copy(update=plan), cases)


def _cases(store: Store, run: Run, items: Sequence[Item]) -> list[Case]:
    """The new ones. Logs of one task share a case, and each has its own prompt among its events."""
    known = store.runs.cases(run.id)
    by_identity = {_identity(case): case for case in known}
    ids, fresh = {case.id for case in known}, []
    for item in sorted(items, key=lambda item: not item.case.prompt):
        if (identity := _identity(item.case)) not in by_identity:
            names = (f"{item.case.id}#{n}" if n > 1 else item.case.id for n in range(1, len(ids) + 2))
            name = next(name for name in names if name not in ids)
            by_identity[identity] = item.case.model_copy(update={"id": name})
            ids.add(name)
            fresh.append(by_identity[identity])
        item.case = by_identity[identity]
    return fresh


def _identity(case: Case) -> tuple[str, str]:
    """A dataset of ours may ask one thing twice, under two ids."""
    return case.key, "" if case.task_id else case.id
