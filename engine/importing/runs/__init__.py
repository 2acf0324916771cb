"""Importing runs that bakeoff itself exported, as a database, as `json` or as `jsonl`.

Each file is first opened as a database of its own (`files`), and its runs are then copied. A copy is `received`:
it names no code, folder, server or key that a later command would use.
"""

from dataclasses import dataclass, field
from pathlib import Path

from bakeoff.core import registry
from bakeoff.core.errors import UserError
from bakeoff.core.experiment import Received, Run
from bakeoff.core.text import encodable, listed, plural
from bakeoff.engine.importing.runs.files import is_export, opened
from bakeoff.engine.store import Store
from bakeoff.engine.store.filters import Filter
from bakeoff.engine.store.transfer import copy_trials, merge_marks

__all__ = ["ReceivedRun", "import_runs", "is_export"]


@dataclass
class ReceivedRun:
    run: str
    added: int = 0
    known: int = 0
    """Trials that the database already had."""
    marks: int = 0
    """Marks and ratings that were added to those."""
    remarks: list[str] = field(default_factory=list)


def import_runs(store: Store, path: Path, tag: str | None = None) -> list[ReceivedRun]:
    """Every run of the file, or none if it is damaged."""
    with opened(path, store) as (source, holders), store.connection.transaction():
        runs = source.runs.all() or source.runs.all(sample=True)
        found = [ReceivedRun(run, known=trials) for run, trials in holders.items()]
        return found + [_receive(store, source, run, encodable(path.name), tag) for run in reversed(runs)]


def _receive(store: Store, source: Store, theirs: Run, file: str, tag: str | None) -> ReceivedRun:
    everything, cases = store.runs.all(sample=True), source.runs.cases(theirs.id)
    same = (run for run in everything if (run.created, run.dataset) == (theirs.created, theirs.dataset))
    ours, trials = next(same, None), source.trials.count(Filter(runs=(theirs.id,)))
    ids, labels = {case.id for case in cases}, {each.label for each in theirs.contenders}
    rows = source.trials.rows(Filter(runs=(theirs.id,)))
    if not all(row.case in ids and row.contender in labels for row in rows):
        raise UserError(f"{file} has trials whose case or contender it lacks. Export the run again.")
    is_new = ours is None
    if ours is None:
        # A tag names the latest run that has it, so theirs would replace a baseline of ours.
        taken = any(run.tag == theirs.tag for run in everything)
        named = theirs.model_copy(update={"tag": tag or (None if taken else theirs.tag)})
        ours = store.runs.add(_disarmed(named, file, ""), cases)
    found = ReceivedRun(ours.id, marks=merge_marks(source, theirs.id, store, ours.id))
    if is_new and theirs.tag and not ours.tag:
        found.remarks.append(
            f"Run {ours.id} has no tag, because one of your runs has its tag '{theirs.tag}'."
        )
    known = {case.id: case for case in store.runs.cases(ours.id)}
    # A run of the user's own takes only marks: with someone else's contenders or cases, resuming it would run them.
    if ours.received:
        if is_new or theirs.planned > ours.planned:
            plan = _disarmed(theirs, file, ours.id).model_copy(update={"id": ours.id})
            store.runs.extend(plan, [case for case in cases if case.id not in known])
        found.added = copy_trials(source, theirs.id, store, ours.id)
        if is_new or found.added:
            store.runs.set_state(ours.id, "done" if theirs.state == "done" else "stopped", theirs.reason)
    found.known = trials - found.added
    differing = [
        case.id
        for case in cases
        if case.id in known
        and any(
            (a.expected, a.calls) != (b.expected, b.calls)
            for a, b in zip(case.turns, known[case.id].turns, strict=False)
        )
    ]
    if differing:
        found.remarks.append(
            f"{file} has another reference for {plural(len(differing), 'case')} ({listed(differing[:10])}). "
            f"Run {ours.id} keeps its own. To change one: bakeoff mark {ours.id} --case ID --expected TEXT"
        )
    return found


def _disarmed(run: Run, file: str, own_id: str) -> Run:
    """The run without what scoring it again would load or connect to, and without other runs' ids."""
    harmless = {*registry.entries("scorer"), *run.experiment.criteria}
    left_out = (
        *(run.received.scorers if run.received else ()),
        *(r for r in run.scorers if r not in harmless),
    )
    settings = {
        scorer: {name: value for name, value in own.items() if name != "embedder"}
        for scorer, own in run.experiment.scorer_settings.items()
    }
    connections = {"judge": None, "embedder": None, "endpoints": {}, "trace": (), "scorer_settings": settings}
    return run.model_copy(
        update={
            "origin": "import" if run.origin == "import" else "run",
            "received": Received(file=file, scorers=left_out),
            "scorers": tuple(ref for ref in run.scorers if ref in harmless),
            "experiment": run.experiment.model_copy(update=connections),
            "rerun": run.rerun and run.rerun.model_copy(update={"source": own_id, "parents": {}}),
            "folder": None,
            "state": "stopped",
        }
    )
