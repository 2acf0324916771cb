"""Changing the plan of a run that exists. It only ever grows, so nothing is run twice."""

from collections.abc import Mapping
from pathlib import Path

from pydantic import JsonValue

from bakeoff.core.case import Case
from bakeoff.core.errors import UserError
from bakeoff.core.experiment import Experiment, Run
from bakeoff.core.knockout import Knockout
from bakeoff.core.registry import entries
from bakeoff.core.text import plural
from bakeoff.core.trial import COUNTED
from bakeoff.datasets.load import Progress
from bakeoff.engine.config.flags import CHANGEABLE
from bakeoff.engine.config.settings import validated
from bakeoff.engine.run.cases import dataset_for
from bakeoff.engine.run.rerun import other_cases, source_of
from bakeoff.engine.store import Store
from bakeoff.engine.store.connection import now
from bakeoff.engine.store.filters import Filter

_FIXED_IN_A_SEARCH = ("max_cases", "repeats", "until_decided", "knockout", "scheduler")


def extended(
    store: Store, run: Run, changes: Mapping[str, JsonValue], folder: Path, progress: Progress | None
) -> tuple[Run, list[Case]]:
    """The run with these changes, and the cases that they add. Neither is stored yet."""
    if fixed := next((name for name in changes if name not in CHANGEABLE), None):
        raise UserError(f"'{fixed}' cannot change within a run. These can: {', '.join(CHANGEABLE)}.")
    before, changes = run.experiment, dict(changes)
    if (sample := changes.pop("sample", None)) is not None:
        if not before.shuffle:
            raise UserError(
                f"Run {run.id} took its cases in the dataset's order, so more of them are no random sample. "
                "Extend it with --max-cases, or start a new run with --sample."
            )
        changes["max_cases"] = validated({"sample": sample}, lambda _: "--sample").sample
    changed = {name: value for name, value in changes.items() if value != getattr(before, name)}
    if not changed:
        return run, []
    if run.search and (fixed := next((name for name in changed if name in _FIXED_IN_A_SEARCH), None)):
        raise UserError(
            f"Run {run.id} is a search, whose cases and test are fixed, so --{fixed.replace('_', '-')} cannot "
            f"change. To run its winner on more cases, save it: bakeoff show {run.id}"
        )
    after = validated(before.model_dump() | changed)
    knockout = _knockout_after(run, after, changed)
    if after.repeats < before.repeats:
        raise UserError(
            f"Run {run.id} already has {plural(before.repeats, 'repeat')}. --repeats is the new total."
        )
    more = _further_cases(store, run, after, folder, progress) if "max_cases" in changed else []
    # A user who extends a run has seen its results, so a fixed-size test would overstate the evidence.
    looked = store.trials.count(Filter(runs=(run.id,), statuses=COUNTED)) > 0
    grown = bool(more) or after.repeats > before.repeats
    record: dict[str, JsonValue] = {
        "time": now(),
        "before": {name: getattr(before, name) for name in changed},
        "after": changed,
    }
    update = {
        "experiment": after.model_copy(
            update={"dry_run": before.dry_run and not more, "budget": after.budget if knockout else None}
        ),
        "knockout": knockout,
        "extensions": (*run.extensions, record),
        "sequential": run.sequential or after.until_decided or after.knockout or (looked and grown),
    }
    return run.model_copy(update=update), more


def _knockout_after(run: Run, after: Experiment, changed: Mapping[str, JsonValue]) -> Knockout | None:
    if not after.knockout:
        return None
    if run.knockout is None and not after.shuffle:
        raise UserError(
            f"A knockout needs its cases in random order, and run {run.id} has not. Start a new run."
        )
    state = run.knockout or Knockout()
    over = bool(state.rounds) or len(state.dropped) == len(run.contenders) - 1
    if run.knockout and ("repeats" in changed or (over and "max_cases" in changed)):
        raise UserError(
            f"The knockout of run {run.id} cannot be extended that way: its decisions are made. "
            "Add --no-knockout to run every contender on every case, or start a new run."
        )
    return state


def with_rest(store: Store, run: Run, more: list[Case]) -> tuple[Run, list[Case]]:
    """The rerun with all the cases of its source. Their number was fixed before, so the test stays the same."""
    if run.rerun is None or run.search or more:
        raise UserError("--rest is for a run that rerun made, and does not go with --max-cases.")
    experiment = run.experiment.model_copy(update={"case_ids": source_of(store, run).experiment.case_ids})
    return run.model_copy(update={"experiment": experiment}), other_cases(store, run)


def cases_of(experiment: Experiment, folder: Path, progress: Progress | None = None) -> list[Case]:
    """Loads the experiment's cases again, with its relative paths starting at `folder`."""
    files = [name for name in experiment.datasets if name not in entries("dataset")]
    paths = {
        name: str(folder / name)
        for name in files
        if (folder / name).exists() or (folder / name.partition("#")[0]).exists()
    }
    datasets = tuple(paths.get(name, name) for name in experiment.datasets)
    return dataset_for(experiment.model_copy(update={"datasets": datasets}), progress).cases


def _further_cases(
    store: Store, run: Run, after: Experiment, folder: Path, progress: Progress | None
) -> list[Case]:
    if after.max_cases is not None and after.max_cases < run.cases:
        raise UserError(
            f"Run {run.id} already has {plural(run.cases, 'case')}. --max-cases is the new total."
        )
    cases = cases_of(after, folder, progress)
    known = {row.id: row.key for row in store.runs.case_rows(run.id)}
    if after.id_field is None and not any(case.id in known for case in cases):
        # Earlier releases numbered the cases of a file whose ids are in a column such as `Ticket ID`.
        cases = cases_of(after.model_copy(update={"id_field": "none"}), folder, progress)
    corrected = (store.runs.case(run.id, case) for case in store.figures.corrected_cases(run.id))
    earlier = {case.id: case.uncorrected_key for case in corrected}
    changed = (case for case in cases if case.key not in (known.get(case.id, case.key), earlier.get(case.id)))
    if moved := next(changed, None):
        raise UserError(
            f"Case {moved.id} of {run.dataset} has changed since run {run.id} began. Start a new run."
        )
    room = None if after.max_cases is None else after.max_cases - run.cases
    more = [case for case in cases if case.id not in known][:room]
    if not more and room:
        raise UserError(f"Run {run.id} already has every case of {run.dataset}. Add trials with --repeats.")
    return more
