"""The recorded run that ships with bakeoff, so that there is something to look at before any model is set up.

To replace it with a run of your own: python -m bakeoff.engine.store.sample DATABASE RUN
"""

import gzip
import sys
from pathlib import Path

from bakeoff.core.case import Case
from bakeoff.core.experiment import Run
from bakeoff.core.record import Record
from bakeoff.core.score import Measure, Score
from bakeoff.core.trial import Trial
from bakeoff.engine.store import Store
from bakeoff.engine.store.filters import Filter

FILE = Path(__file__).with_name("sample.json.gz")


class Recording(Record):
    run: Run
    cases: list[Case]
    measures: list[Measure]
    trials: list[tuple[Trial, list[Score]]]


def install(store: Store, file: Path = FILE) -> Run:
    """Add the recording to the store as the run `sample`, unless it is already there."""
    recording = Recording.model_validate_json(gzip.decompress(file.read_bytes()))
    with store.connection.transaction():
        if not any(run.origin == "sample" for run in store.runs.all(sample=True)):
            run = store.runs.add(recording.run, recording.cases)
            store.scores.declare(run.id, recording.measures)
            for trial, scores in recording.trials:
                store.scores.add(store.trials.add(trial.model_copy(update={"run": run.id})).id, scores)
    return store.runs.get("sample")


def record(store: Store, reference: str, file: Path = FILE) -> None:
    """Write a stored run to a sample file, without its tag, note, folder or git commit."""
    run = store.runs.get(reference)
    experiment = run.experiment.model_copy(update={"tag": None})
    private = dict.fromkeys(("tag", "folder", "git_commit", "git_dirty"))
    recording = Recording(
        run=run.model_copy(update={"origin": "sample", "note": "", "experiment": experiment, **private}),
        cases=store.runs.cases(run.id),
        measures=list(store.scores.measures(run.id).values()),
        trials=[
            (store.trials.get(trial), list(store.scores.of(trial).values()))
            for trial in list(store.trials.ids(Filter(runs=(run.id,))))
        ],
    )
    file.write_bytes(gzip.compress(recording.model_dump_json().encode(), mtime=0))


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
