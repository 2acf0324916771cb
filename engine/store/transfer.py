"""Copying a run's rows from one database to another, and opening a database that someone else wrote."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from bakeoff.core.errors import UserError
from bakeoff.core.experiment import Run
from bakeoff.core.transcript import searchable_text
from bakeoff.engine.store import Store
from bakeoff.engine.store.connection import StoreError, placeholders
from bakeoff.engine.store.schema import APPLICATION_ID, MIGRATIONS

Duplicate = sqlite3.IntegrityError
"""Raised for a file that holds one case or event twice."""

_OF_RUN = ("measures", "files", "judge_calls")
_OF_TRIAL = ("events", "scores", "imports")
_BY_PEOPLE = ("ratings", "marks")
_IDENTITY = "case_id, contender, repeat, started, seed"


@contextmanager
def scratch_store() -> Iterator[Store]:
    with TemporaryDirectory() as folder, Store(Path(folder) / "run.db") as store:
        yield store


@contextmanager
def opened_copy(path: Path) -> Iterator[Store]:
    """A copy of the file, upgraded, without the triggers and views by which a database can run SQL of its own."""
    with TemporaryDirectory() as folder:
        copy = Path(folder) / "run.db"
        try:
            _copy_tables(path, copy)
            with Store(copy) as store:
                store.connection.check()
                yield store
        except sqlite3.DatabaseError as error:
            raise UserError(f"{path} is damaged ({error}). Export the run again.") from None
        except StoreError as error:
            if str(copy) not in str(error):
                raise
            raise UserError(f"{path} is damaged. Export the run again.") from None


def _copy_tables(path: Path, copy: Path) -> None:
    # Without a log beside it the file is complete, and reading it as immutable leaves no files behind.
    mode = "mode=ro" if Path(f"{path}-wal").exists() else "immutable=1"
    with (
        closing(sqlite3.connect(f"{path.resolve().as_uri()}?{mode}", uri=True)) as original,
        closing(sqlite3.connect(copy, isolation_level=None)) as own,
    ):
        if original.execute("PRAGMA application_id").fetchone() != (APPLICATION_ID,):
            raise UserError(f"{path} is another program's database. Import a file from: bakeoff export")
        original.backup(own)
        sql = "SELECT type, name FROM sqlite_master WHERE type IN ('trigger', 'view') ORDER BY type"
        for kind, name in own.execute(sql).fetchall():
            quoted = name.replace('"', '""')
            own.execute(f'DROP {"VIEW" if kind == "view" else "TRIGGER"} "{quoted}"')
        applied = {name for (name,) in own.execute("SELECT name FROM _sqlite_migrations")}
        if applied - {migration.__name__ for migration in MIGRATIONS}:
            raise UserError(f"{path} was written by a newer bakeoff. Upgrade bakeoff to import it.")


def write_database(store: Store, run: Run, path: Path) -> None:
    """Make a new database of one file that holds only this run, under the same id."""
    with scratch_store() as target:
        with target.connection.transaction():
            if run.origin != "sample":
                sql = "INSERT INTO sqlite_sequence (name, seq) VALUES ('runs', ?)"
                target.connection.write(sql, (int(run.id[1:]) - 1,))
            copy = target.runs.add(run, store.runs.cases(run.id))
            target.runs.set_reason(copy.id, run.reason)
            copy_trials(store, run.id, target, copy.id)
        target.connection.write("VACUUM INTO ?", (str(path),))


def copy_trials(source: Store, run: str, target: Store, into: str) -> int:
    """Copy the trials that the target's run lacks, with all that belongs to them. Returns how many count now."""
    for table in _OF_RUN:
        # Another database's verdicts count as cost, and must never answer this one's questions.
        fixed = {"run": into} | ({"usable": 0} if table == "judge_calls" else {})
        _add_lacking(source, target, table, ("run", run), fixed)
    known, added = _identities(target, into), 0
    latest = {identity[:3]: identity[3] or "" for identity in known}
    columns = _columns(target, "trials", "run")
    insert = f"INSERT INTO trials (run, {', '.join(columns)}) VALUES (?, {placeholders(columns)})"
    for identity, trial in _identities(source, run).items():
        [row] = source.connection.read(f"SELECT {', '.join(columns)} FROM trials WHERE id = ?", (trial,))
        fields = dict(zip(columns, row, strict=True))
        # An older file may hold an attempt that a later one has replaced since.
        if identity in known or (identity[3] or "") < latest.get(identity[:3], ""):
            continue
        if not fields["superseded"]:
            added += 1
            target.connection.write(
                "UPDATE trials SET superseded = 1 WHERE run = ? AND case_id = ? AND contender = ? AND repeat = ? "
                "AND NOT superseded",
                (into, *identity[:3]),
            )
        new = target.connection.write(insert, (into, *row))
        for table in (*_OF_TRIAL, *_BY_PEOPLE):
            _add_lacking(source, target, table, ("trial", trial), {"trial": new})
        # Reading it back refuses a damaged trial now, while the whole copy can be undone.
        text, _ = searchable_text(target.trials.get(new)), target.scores.of(new)
        target.connection.write("INSERT INTO transcripts (rowid, text) VALUES (?, ?)", (new, text))
    return added


def merge_marks(source: Store, run: str, target: Store, into: str) -> int:
    """Add the marks and ratings that the target lacks on the trials that both have. Returns how many."""
    known, added = _identities(target, into), 0
    for identity, trial in _identities(source, run).items():
        if own := known.get(identity):
            new = sum(
                _add_lacking(source, target, each, ("trial", trial), {"trial": own}) for each in _BY_PEOPLE
            )
            if new:
                target.scores.apply_mark(own)
            added += new
    return added


def _identities(store: Store, run: str) -> dict[tuple[Any, ...], int]:
    """A run's trials by what tells them apart in any database. One that is still running has no result to copy."""
    sql = f"SELECT {_IDENTITY}, id FROM trials WHERE run = ? AND status != 'running' ORDER BY id"
    return {tuple(row[:-1]): row[-1] for row in store.connection.read(sql, (run,))}


def _columns(store: Store, table: str, *without: str) -> list[str]:
    names = store.connection.read("SELECT name FROM pragma_table_info(?)", (table,))
    return [name for (name,) in names if name not in ("id", *without)]


def _add_lacking(
    source: Store, target: Store, table: str, owner: tuple[str, object], fixed: dict[str, Any]
) -> int:
    """Copy the rows of one run or trial that the target lacks, with the `fixed` columns set. Returns how many."""
    columns, (column, value) = _columns(target, table, *fixed), owner
    select = f"SELECT {', '.join(columns)} FROM {table} WHERE {column} = ? ORDER BY rowid"
    known = set(target.connection.read(select, (fixed[column],)))
    rows = [(*fixed.values(), *row) for row in source.connection.read(select, (value,)) if row not in known]
    names = [*fixed, *columns]
    sql = f"INSERT INTO {table} ({', '.join(names)}) VALUES ({placeholders(names)}) ON CONFLICT DO NOTHING"
    target.connection.write_many(sql, rows)
    return len(rows)
