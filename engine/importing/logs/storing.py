"""Putting logs into a run as ordinary trials, and scoring them."""

import asyncio
import os
from collections import defaultdict
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import bakeoff
from bakeoff.core.case import Case
from bakeoff.core.experiment import Experiment, Run
from bakeoff.core.text import encodable
from bakeoff.core.trial import COUNTED, Trial
from bakeoff.datasets.logs.log import Log
from bakeoff.engine.grading.scoring import Scoring
from bakeoff.engine.importing.logs.buffer import BufferedLog, LogBuffer
from bakeoff.engine.importing.logs.report import Progress
from bakeoff.engine.store import Store
from bakeoff.engine.store.connection import now
from bakeoff.engine.store.filters import Filter

SCORERS = ("outcome", "process", "conduct")
"""Scorers that need no model. `trajectory` is added if a log has reference calls."""
_MOST_REPEATS = 10_000
_INTERRUPTED = "The import was interrupted. Import the same files again to finish it."


def empty_run(dataset: str, tag: str | None, **fields: Any) -> Run:
    """An imported run with no contenders or cases yet."""
    fields |= {"dataset": dataset, "tag": tag, "experiment": Experiment(datasets=(), tag=tag)}
    return Run(origin="import", created=now(), version=bakeoff.__version__, contenders=(), **fields)


def new_run(items: Sequence[BufferedLog], tag: str | None) -> Run:
    primaries = {item.primary for item in items}
    primary = primaries.pop() if len(primaries) == 1 else "correct"
    common = Path(os.path.commonpath([os.path.abspath(item.path) for item in items]))
    return empty_run(encodable(common.name) or "logs", tag, primary=primary, folder=str(Path.cwd()))


async def add(
    store: Store, run: Run, buffer: LogBuffer, items: Sequence[BufferedLog], progress: Progress
) -> Run:
    """Store each log and its scores in one transaction, so that an interrupted import can be run again."""
    with ExitStack() as held:
        with store.connection.transaction():
            run = run if run.id else store.runs.add(run, ())
            held.enter_context(store.runs.lease(run.id))
            run = _extend_plan(store, store.runs.get(run.id), items)
            store.runs.set_state(run.id, "stopped", _INTERRUPTED)
            scoring = _scoring(run)
        for done, item in enumerate(items, 1):
            log = buffer.log(item)
            with store.connection.transaction():
                await _add(store, scoring, run, item, log)
            progress("Storing", done, len(items))
            await asyncio.sleep(0)  # lets Ctrl-C interrupt
        store.runs.set_state(run.id, "done")
    return run


async def update(store: Store, items: Sequence[BufferedLog]) -> int:
    """Store new or corrected outcomes for logs that were imported before. Returns how many changed."""
    by_run: defaultdict[str, dict[int, BufferedLog]] = defaultdict(dict)
    for item in items:
        if item.known and item.outcome is not None:
            stored = stored_outcome(store, item)
            # An outcome stated in a log never replaces a stored one. An outcome from the user does.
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


def stored_outcome(store: Store, item: BufferedLog) -> object:
    return item.known and store.trials.get(item.known.trial, events=False).evidence.get("outcome")


def _scoring(run: Run) -> Scoring:
    refs = [ref for ref in run.scorers if ref in (*SCORERS, "trajectory")]
    return Scoring(refs, run.experiment.scorer_settings, Path.cwd())


async def _add(store: Store, scoring: Scoring, run: Run, item: BufferedLog, log: Log) -> None:
    place = {"run": run.id, "case": item.case.id, "contender": item.contender.label, "repeat": item.repeat}
    trial = log.trial.model_copy(update=place | {"source": encodable(item.path.name)})
    if trial.status == "running":
        trial = trial.model_copy(update={"status": "cancelled", "problem": "It was exported while it ran."})
    trial = store.trials.add(_with_outcome(trial, item))
    store.imports.add(trial.id, item.fingerprint, item.task)
    await scoring.apply(store, item.case, trial)
    if own_scores := [score for score in log.scores if not (item.given and score.name == "correct")]:
        store.scores.declare(run.id, log.measures)
        store.scores.add(trial.id, own_scores)


def _with_outcome(trial: Trial, item: BufferedLog) -> Trial:
    if item.outcome is None:
        return trial
    evidence = trial.evidence | {"outcome": item.outcome, "outcome_source": item.outcome_source}
    # A trial that broke off still counts if its result was checked, as it does in the benchmark's own score.
    status = trial.status if trial.status in COUNTED else "failed"
    return trial.model_copy(update={"evidence": evidence, "status": status})


def _extend_plan(store: Store, run: Run, items: Sequence[BufferedLog]) -> Run:
    """Give each log its case and repeat number, and add the new cases and contenders to the stored run."""
    cases = _assign_cases(store, run, items)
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
    contenders = {each.label: each for each in (*run.contenders, *(item.contender for item in items))}
    plan = {
        "contenders": tuple(contenders.values()),
        "scorers": (*(ref for ref in scorers if ref not in run.scorers), *run.scorers),
        "experiment": run.experiment.model_copy(update={"repeats": repeats}),
    }
    return store.runs.extend(run.model_copy(update=plan), cases)


def _assign_cases(store: Store, run: Run, items: Sequence[BufferedLog]) -> list[Case]:
    """Give logs of one task the same case, and return the new cases. Each log's events keep its own prompt."""
    known = store.runs.cases(run.id)
    by_identity = {_identity(case): case for case in known}
    ids, new_cases = {case.id for case in known}, []
    for item in sorted(items, key=lambda item: not item.case.prompt):
        if (identity := _identity(item.case)) not in by_identity:
            names = (f"{item.case.id}#{n}" if n > 1 else item.case.id for n in range(1, len(ids) + 2))
            name = next(name for name in names if name not in ids)
            by_identity[identity] = item.case.model_copy(update={"id": name})
            ids.add(name)
            new_cases.append(by_identity[identity])
        item.case = by_identity[identity]
    return new_cases


def _identity(case: Case) -> tuple[str, str]:
    """Without a task id the case's id counts too: a bakeoff dataset may hold one question under two ids."""
    return case.key, "" if case.task_id else case.id
