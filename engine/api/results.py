"""The Python API, for scripts and notebooks. `bakeoff` itself offers these names."""

import io
import json
import sys
import warnings
from collections.abc import Iterator, Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any, Self

from bakeoff.core.errors import UserError
from bakeoff.core.experiment import Run
from bakeoff.core.folders import default_database
from bakeoff.core.score import Score
from bakeoff.core.trial import Trial
from bakeoff.engine.analysis import comparison
from bakeoff.engine.config.dotenv import load_dotenv
from bakeoff.engine.config.experiment_file import read_experiment_file, texts
from bakeoff.engine.config.settings import validated
from bakeoff.engine.export import export
from bakeoff.engine.store import Store
from bakeoff.engine.store.filters import Filter

Place = str | PathLike[str]


async def run(*, config: Place | None = None, db: Place | None = None, **settings: Any) -> Run:
    """Runs an experiment to its end. The keywords are an experiment file's keys, and override `config`."""
    from bakeoff.engine.run.launch import start

    load_dotenv()
    from_file = read_experiment_file(Path(config)) if config else {}
    place = from_file.pop("db", None)
    for name in {"agents", "models", "datasets", "tools", "scorers", "trace"} & settings.keys():
        given = settings[name]
        settings[name] = [_ref(each) for each in (given if isinstance(given, list | tuple) else [given])]
    if "labels" in settings:
        settings["labels"] = {name: texts(values) for name, values in settings["labels"].items()}
    if "contenders" in settings:
        settings["contenders"] = [
            each | {"agent": _ref(each.get("agent"))} for each in settings["contenders"]
        ]
    experiment = validated(from_file | settings)
    with Store(_database(db or place)) as store:
        async with start(store, experiment) as runner:
            known, done = len(runner.remarks), await runner.go()
    for remark in runner.remarks[known:]:
        warnings.warn(remark, stacklevel=2)
    return done


def _ref(thing: object) -> str:
    """A run refers to code by name, so that it can be resumed."""
    if isinstance(thing, str | PathLike):
        return str(thing)
    for module in (getattr(thing, "__module__", ""), "__main__", *sys.modules):
        for name, value in getattr(sys.modules.get(module), "__dict__", {}).items():
            if value is thing and not name.startswith("_"):
                return f"{module}:{name}"
    raise UserError(
        f"{thing!r:.80} has no name. Assign it to one at the top level of your script or notebook."
    )


def _database(db: Place | None) -> Path:
    return Path(db).expanduser() if db else default_database()


def _name(run: Run | str) -> str:
    return run.id if isinstance(run, Run) else str(run)


class Results:
    """The stored runs. A run is named by its record, its id, its tag or "last"."""

    def __init__(self, store: Store) -> None:
        self._store = store

    def runs(self) -> list[Run]:
        """Newest first."""
        return self._store.runs.all()

    def rows(self, run: Run | str = "last") -> list[dict[str, Any]]:
        """A dict per trial, as `export --format jsonl` writes them. `pandas.DataFrame` takes the list."""
        lines = io.StringIO()
        export(self._store, self._store.runs.get(_name(run)), "jsonl", lines)
        return [json.loads(line) for line in lines.getvalue().split("\n") if line]

    def trials(self, run: Run | str = "last") -> Iterator[Trial]:
        """Whole trials, with their events."""
        chosen = Filter(runs=(self._store.runs.get(_name(run)).id,))
        return map(self._store.trials.get, list(self._store.trials.ids(chosen, "case")))

    def scores(self, trial: Trial) -> dict[str, Score]:
        return self._store.scores.of(trial.id)

    def compare(
        self,
        *runs: Run | str,
        score: str | None = None,
        by: str | Sequence[str] = (),
        labels: Mapping[str, str | Sequence[str]] | None = None,
    ) -> comparison.Comparison:
        """It has the fields of `compare --json`."""
        ids = [self._store.runs.get(_name(each)).id for each in runs or ["last"]]
        wanted = {
            name: [value] if isinstance(value, str) else value for name, value in (labels or {}).items()
        }
        return comparison.compare(
            self._store, ids, score=score, by=[by] if isinstance(by, str) else by, labels=wanted
        )

    def close(self) -> None:
        self._store.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def open_store(db: Place | None = None) -> Results:
    load_dotenv()
    if db and not _database(db).exists():
        raise UserError(f"There is no database {db}. Check the path.")
    return Results(Store(_database(db)))


def compare(*runs: Run | str, db: Place | None = None, **options: Any) -> comparison.Comparison:
    """`Results.compare`, without opening the store first."""
    with open_store(db) as results:
        return results.compare(*runs, **options)
