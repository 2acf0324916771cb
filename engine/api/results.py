"""Reading stored runs from Python. What is returned shows as a table in a notebook."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, Self

from bakeoff.core.errors import UserError
from bakeoff.core.experiment import Run
from bakeoff.core.folders import default_database
from bakeoff.core.report import Block, Caveat, Line, Table
from bakeoff.core.score import Score
from bakeoff.core.text import count, dollars, duration, one_line, plural
from bakeoff.core.trial import Trial
from bakeoff.engine.analysis import comparison
from bakeoff.engine.analysis import diff as diffs
from bakeoff.engine.analysis.comparison.tables import breakdown_tables, factor_tables, verdict_blocks
from bakeoff.engine.analysis.diff.report import diff_blocks
from bakeoff.engine.api.arguments import Place
from bakeoff.engine.config.dotenv import load_dotenv
from bakeoff.engine.export import html, markdown
from bakeoff.engine.export.jsonl import records
from bakeoff.engine.run.progress import run_progress
from bakeoff.engine.run.rescoring import Rescored
from bakeoff.engine.run.review import mark_trial
from bakeoff.engine.store import Store
from bakeoff.engine.store.filters import Filter
from bakeoff.engine.store.marks import Mark

_ROWS_SHOWN = 50
Labels = Mapping[str, str | Sequence[str]]


class _Displayed:
    """Lets a notebook draw a result with the renderers that reports use."""

    def _blocks(self) -> list[Block]:
        raise NotImplementedError

    def to_markdown(self) -> str:
        """What a notebook shows, for a script to print."""
        return markdown.render(self._blocks(), level=4)

    def _repr_markdown_(self) -> str:
        return self.to_markdown()

    def _repr_html_(self) -> str:
        return html.render(self._blocks(), level=4)


class StoredRun(_Displayed, Run):
    """A `Run` that knows its database. It shows as its verdict."""

    _db: Path

    @classmethod
    def of(cls, run: Run, db: Path) -> Self:
        stored = cls(**dict(run))
        stored._db = db.resolve()
        return stored

    def _blocks(self) -> list[Block]:
        with store_of(None, self) as store:
            got = run_progress(store, store.runs.get(self.id))
            verdict = [block for each in diffs.diffs_of(store, self) for block in diff_blocks(each)]
            verdict = verdict or verdict_blocks(comparison.compare(store, [self.id]))
        about = f"Run {self.id} on {self.dataset}: {got.finished:,} of {plural(got.planned, 'trial')}."
        errors = got.problem and f"{plural(got.errors, 'trial')} ended in error. {one_line(got.problem, 300)}"
        return [Line([about]), *verdict, *(Caveat(text) for text in (got.reason, errors) if text)]


class Comparison(_Displayed, comparison.Comparison):
    """It has the fields of `compare --json`."""

    def _blocks(self) -> list[Block]:
        by_label = breakdown_tables(self, self.breakdown) if self.breakdown else ()
        return [*verdict_blocks(self), *factor_tables(self), *by_label]


class Diff(_Displayed, diffs.Diff):
    """It has the fields of `diff --json`."""

    def _blocks(self) -> list[Block]:
        return diff_blocks(self)


class ScoreResult(_Displayed, Rescored):
    """It has the fields of `score --json`."""

    def _blocks(self) -> list[Block]:
        problems = {
            f"{each.measure.name}: {one_line(each.problem, 300)}": None
            for each in self.scores
            if each.problem
        }
        return [self.table(), *(Line([usage.line]) for usage in self.judges), *map(Caveat, problems)]


class RunList(_Displayed, list[StoredRun]):
    def _blocks(self) -> list[Block]:
        rows = [
            [run.id, run.tag or "", run.created[:10], run.dataset, run.state, _labels(run), f"{run.cases:,}"]
            for run in self[:_ROWS_SHOWN]
        ]
        header = ["run", "tag", "started", "dataset", "state", "contenders", "cases"]
        return [Table("", header, rows, [_how_many(len(self), "run")], words=6)]


class Rows(_Displayed, list[dict[str, Any]]):
    def _blocks(self) -> list[Block]:
        words = ["case", "contender", "status", "extracted", "expected", "correct"]
        rows = [
            [one_line("" if row.get(name) is None else str(row[name]), 40) for name in words]
            + [duration(row.get("seconds")), count(row.get("tokens_out")), dollars(row.get("cost_usd"))]
            for row in self[:_ROWS_SHOWN]
        ]
        header = [*words, "seconds", "tokens_out", "cost_usd"]
        return [Table("", header, rows, [_how_many(len(self), "trial")], words=len(words))]


def _labels(run: Run) -> str:
    return ", ".join(each.label for each in run.contenders)


def _how_many(number: int, noun: str) -> str:
    return plural(number, noun) + (f". The first {_ROWS_SHOWN} are shown." if number > _ROWS_SHOWN else ".")


class Results:
    """The stored runs. A run is named by its record, its id, its tag or "last"."""

    def __init__(self, store: Store) -> None:
        self._store = store

    def runs(self) -> RunList:
        """All runs, newest first."""
        return RunList(StoredRun.of(run, self._store.path) for run in self._store.runs.all())

    def rows(self, run: Run | str = "last") -> Rows:
        """A dict per trial, as `export --format jsonl` writes them. `pandas.DataFrame` takes the list."""
        return Rows(records(self._store, self._store.runs.get(run_name(run))))

    def trials(self, run: Run | str = "last") -> Iterator[Trial]:
        """Whole trials, with their events."""
        chosen = Filter(runs=(self._store.runs.get(run_name(run)).id,))
        return map(self._store.trials.get, list(self._store.trials.ids(chosen, "case")))

    def scores(self, trial: Trial) -> dict[str, Score]:
        return self._store.scores.of(trial.id)

    def mark(
        self,
        trial: Trial,
        *,
        right: bool | None = None,
        cause: str | None = None,
        note: str | None = None,
        clear: bool = False,
    ) -> Mark:
        """Changes what is given, as `bakeoff mark` does. With nothing given, it only returns the trial's mark."""
        return mark_trial(self._store, trial.id, right=right, cause=cause, note=note, clear=clear)

    def compare(
        self,
        *runs: Run | str,
        score: str | None = None,
        by: str | Sequence[str] = (),
        labels: Labels | None = None,
        cluster_by: str | None = None,
        against: str | None = None,
    ) -> Comparison:
        ids = [self._store.runs.get(run_name(each)).id for each in runs or ["last"]]
        wanted = {name: _listed(value) for name, value in (labels or {}).items()}
        found = comparison.compare(
            self._store,
            ids,
            score=score,
            by=_listed(by),
            labels=wanted,
            cluster_by=cluster_by,
            against=against,
            explain=True,
        )
        return Comparison(**dict(found))

    def close(self) -> None:
        self._store.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def open_store(db: Place | None = None) -> Results:
    return Results(store_of(db))


def compare(
    *runs: Run | str,
    db: Place | None = None,
    score: str | None = None,
    by: str | Sequence[str] = (),
    labels: Labels | None = None,
    cluster_by: str | None = None,
    against: str | None = None,
) -> Comparison:
    """Compares the contenders of these runs, or of the last one, without opening the store first."""
    with Results(store_of(db, *runs)) as results:
        return results.compare(
            *runs, score=score, by=by, labels=labels, cluster_by=cluster_by, against=against
        )


def diff(
    before: Run | str,
    after: Run | str | None = None,
    *,
    contender: str | Sequence[str] = (),
    db: Place | None = None,
) -> Diff:
    """What changed between two runs, and what that fixed and broke. A rerun may be given alone."""
    with store_of(db, before, after or before) as store:
        earlier = run_name(before) if after else None
        pairs = diffs.pairs_to_diff(store, earlier, run_name(after or before), _listed(contender))
        return Diff(**dict(diffs.diff(store, *diffs.only_pair(pairs))))


def store_of(db: Place | None, *runs: Run | str) -> Store:
    """Opens `db`, or else the database that one of these runs came from, or else the default one."""
    load_dotenv()
    db = db or next((run._db for run in runs if isinstance(run, StoredRun)), None)
    if db and not database(db).exists():
        raise UserError(f"There is no database {db}. Check the path.")
    return Store(database(db))


def database(db: Place | None) -> Path:
    return Path(db).expanduser() if db else default_database()


def run_name(run: Run | str) -> str:
    return run.id if isinstance(run, Run) else str(run)


def _listed(value: str | Sequence[str]) -> Sequence[str]:
    return [value] if isinstance(value, str) else value
