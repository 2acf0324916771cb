"""The recorded runs that ship with bakeoff, so that there is something to look at before any model is set up.

To replace them with a run of your own, and those that it was rerun from:
python -m bakeoff.engine.store.sample DATABASE RUN
"""

import gzip
import sys
from collections.abc import Mapping
from pathlib import Path

from bakeoff.core.case import Case
from bakeoff.core.experiment import Run
from bakeoff.core.record import Record
from bakeoff.core.score import Measure, Score
from bakeoff.core.trial import Trial
from bakeoff.engine.store import Store
from bakeoff.engine.store.filters import Filter

FILE = Path(__file__).with_name("sample.json.gz")
FIRST = "sample"


class Recording(Record):
    run: Run
    cases: list[Case]
    measures: list[Measure]
    trials: list[tuple[Trial, list[Score]]]


def install(store: Store, file: Path = FILE) -> Run:
    """Add the recorded runs to the store and return the first, `sample`. Nothing is added if that is there."""
    recordings = map(Recording.model_validate_json, gzip.decompress(file.read_bytes()).splitlines())
    with store.connection.transaction():
        known = {run.id for run in store.runs.all(sample=True) if run.origin == "sample"}
        # Newest first, because each is placed before all stored runs.
        for recording in reversed(list(recordings)) if FIRST not in known else ():
            if recording.run.id not in known:
                _add(store, recording)
    return store.runs.get(FIRST)


def _add(store: Store, recording: Recording) -> None:
    run = store.runs.add(recording.run, recording.cases)
    store.scores.declare(run.id, recording.measures)
    for trial, scores in recording.trials:
        store.scores.add(store.trials.add(trial.model_copy(update={"run": run.id})).id, scores)


def record(store: Store, reference: str, file: Path = FILE) -> None:
    """Write a stored run to a sample file, one line for it and for each run that it was rerun from."""
    runs = [store.runs.get(reference)]
    while rerun := runs[0].rerun:
        runs.insert(0, store.runs.get(next(iter(rerun.parents.values())).run))
    ids = {run.id: f"{FIRST}-v{number}" if number > 1 else FIRST for number, run in enumerate(runs, 1)}
    lines = [
        Recording(
            run=_shipped(run, ids),
            cases=store.runs.cases(run.id),
            measures=list(store.scores.measures(run.id).values()),
            trials=[
                (store.trials.get(trial), list(store.scores.of(trial).values()))
                for trial in list(store.trials.ids(Filter(runs=(run.id,))))
            ],
        ).model_dump_json()
        for run in runs
    ]
    file.write_bytes(gzip.compress("\n".join(lines).encode(), mtime=0))


def _shipped(run: Run, ids: Mapping[str, str]) -> Run:
    """The run under its id in the sample, without its tag, note, folder or git commit."""
    changes: dict[str, object] = dict.fromkeys(("tag", "folder", "git_commit", "git_dirty"))
    changes["experiment"] = run.experiment.model_copy(update={"tag": None})
    if run.rerun:
        parents = {
            label: parent.model_copy(update={"run": ids[parent.run]})
            for label, parent in run.rerun.parents.items()
        }
        changes["rerun"] = run.rerun.model_copy(update={"source": FIRST, "parents": parents})
    return run.model_copy(update={"id": ids[run.id], "origin": "sample", "note": "", **changes})


def remarks(run: Run) -> list[str]:
    """What to say wherever the sample is shown."""
    if run.origin != "sample":
        return []
    models = ", ".join(dict.fromkeys(each.model for each in run.contenders if each.model))
    return [f"A recording of {models}, shipped as a sample."]


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    with Store(Path(sys.argv[1])) as source:
        record(source, sys.argv[2])
