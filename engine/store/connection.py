"""Opens and migrates the database file, runs transactions, and turns SQLite's errors into advice."""

import json
import os
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pydantic_core

from bakeoff.core.errors import UserError
from bakeoff.core.text import encodable
from bakeoff.engine.store.schema import APPLICATION_ID, MIGRATIONS

if TYPE_CHECKING:
    from filelock import BaseFileLock

BUSY_SECONDS = 30
_ELSEWHERE = "Name another file with --db."
_EXPLANATIONS = {
    "SQLITE_FULL": "is on a full disk. Free some space; what was stored is intact, and a run can be resumed.",
    "SQLITE_IOERR": "could not be read or written. Check the disk and its free space; a run can be resumed.",
    "SQLITE_READONLY": f"is read-only. Make it and its folder writable. Or: {_ELSEWHERE}",
    "SQLITE_CANTOPEN": f"cannot be opened. Check that it is a file, in a folder you can write to. {_ELSEWHERE}",
    "SQLITE_NOTADB": f"is not a SQLite file, and was left untouched. {_ELSEWHERE}",
    "SQLITE_CORRUPT": f"is damaged. Restore a backup, or try sqlite3's .recover on a copy. {_ELSEWHERE}",
    "SQLITE_BUSY": f"has been locked by another program for {BUSY_SECONDS} s. Close that program and try again.",
}


class StoreError(UserError):
    """The database cannot be used. Whatever was committed before is intact."""


@contextmanager
def decoding(what: str) -> Iterator[None]:
    """Report a stored value that cannot be parsed. SQLite itself does not notice damage inside a value."""
    try:
        yield
    except ValueError:
        raise StoreError(
            f"{what} cannot be read: it is damaged, or a newer bakeoff wrote it. "
            "Restore a backup, or upgrade bakeoff."
        ) from None


class Connection:
    def __init__(self, path: Path) -> None:
        self.path = path
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise _no_folder(path.parent, error) from error
        if os.path.isfile(path) and path.stat().st_size == 1:  # SQLite would take it for an empty file
            raise StoreError(f"The database {path} {_EXPLANATIONS['SQLITE_NOTADB']}")
        with self._explained():
            address = path.resolve().as_uri() + ("?immutable=1" if _is_immutable(path) else "")
            self._sqlite = sqlite3.connect(address, uri=True, timeout=BUSY_SECONDS, isolation_level=None)
        try:
            with self._explained():
                self._prepare()
        except BaseException:
            self.close()
            raise

    def _prepare(self) -> None:
        known, applied = [migration.__name__ for migration in MIGRATIONS], self._applied()
        if unknown := [name for name in applied if name not in known]:
            raise StoreError(
                f"{self.path} was written by a newer bakeoff (it has the migration {unknown[-1]}), and was "
                f"left untouched. Upgrade bakeoff. Or: {_ELSEWHERE}"
            )
        if len(applied) < len(known):
            if _is_immutable(self.path) or not _is_writable(self.path):
                self._migrate_a_copy()
            else:
                # SQLite does not wait for a busy file when it switches to WAL, so processes take turns.
                with self.lock("migration"):
                    self._sqlite.execute("PRAGMA journal_mode = WAL")
                    self._migrate()
        self._sqlite.execute("PRAGMA foreign_keys = ON")
        # A commit survives the death of the process. A power cut can undo the last few, but does no damage.
        self._sqlite.execute("PRAGMA synchronous = NORMAL")

    def _applied(self) -> list[str]:
        [(owner, tables)] = self.read(
            "SELECT application_id, (SELECT count(*) FROM sqlite_master) FROM pragma_application_id"
        )
        if owner == APPLICATION_ID:
            return [name for (name,) in self.read("SELECT name FROM _sqlite_migrations")]
        if owner or tables:
            raise StoreError(
                f"{self.path} is another program's database, and was left untouched. {_ELSEWHERE}"
            )
        return []

    def _migrate(self) -> None:
        """Apply every pending migration in one transaction, so that a failure changes nothing."""
        # Slow to import: sqlite-utils brings NumPy and pandas along, where they are installed.
        from sqlite_utils import Database, Migrations

        db, migrations = Database(self._sqlite, execute_plugins=False), Migrations("bakeoff")
        for migration in MIGRATIONS:
            migrations()(migration)
        try:
            with self.transaction():
                migrations.apply(db)
        except sqlite3.DatabaseError as error:
            raise StoreError(
                f"{self.path} cannot be upgraded for this version of bakeoff, and was left as it was: {error}. "
                f"If you added a table or view of that name, rename it. Or: {_ELSEWHERE}"
            ) from error

    def _migrate_a_copy(self) -> None:
        """Read an older file that cannot be written through a temporary copy, which refuses writes too."""
        with closing(self._sqlite) as original:
            self._sqlite = sqlite3.connect("", isolation_level=None)
            original.backup(self._sqlite)
        self._migrate()
        self._sqlite.execute("PRAGMA query_only = ON")

    def lock(self, name: str) -> "BaseFileLock":
        from filelock import FileLock  # importing it would slow `bakeoff list` by a tenth

        real = self.path.resolve()
        folder = real.with_name(f"{real.name}-locks")
        try:
            folder.mkdir(exist_ok=True)
        except OSError as error:
            raise _no_folder(folder, error) from error
        return FileLock(folder / name)

    def check(self) -> None:
        """Reads the whole file, and raises StoreError if it is damaged or cannot be written."""
        if self.read("PRAGMA quick_check(1)") != [("ok",)]:
            raise StoreError(f"The database {self.path} {_EXPLANATIONS['SQLITE_CORRUPT']}")
        self.write("DELETE FROM commands WHERE 0")

    def close(self) -> None:
        self._sqlite.close()

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.DatabaseError as error:
            code = "_".join(getattr(error, "sqlite_errorname", "").split("_")[:2])
            if str(error).startswith("Could not decode"):  # raised by Python, so it has no code
                code = "SQLITE_CORRUPT"
            if code not in _EXPLANATIONS:
                raise
            raise StoreError(f"The database {self.path} {_EXPLANATIONS[code]}") from error

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """Take the write lock at once, because a deferred BEGIN fails without waiting if another process wrote."""
        if self._sqlite.in_transaction:
            yield
            return
        with self._explained():
            self._sqlite.execute("BEGIN IMMEDIATE")
            try:
                yield
                self._sqlite.execute("COMMIT")
            finally:
                self._sqlite.rollback()

    def write(self, sql: str, values: Sequence[object] = ()) -> int:
        """Returns the id of the row that an INSERT made."""
        with self._explained():
            return self._sqlite.execute(sql, _storable(values)).lastrowid or 0

    def write_many(self, sql: str, rows: Iterable[Sequence[object]]) -> None:
        with self.transaction():
            self._sqlite.executemany(sql, map(_storable, rows))

    def read(self, sql: str, values: Sequence[object] = ()) -> list[Any]:
        with self._explained():
            return self._sqlite.execute(sql, _storable(values)).fetchall()

    def stream(self, sql: str, values: Sequence[object] = ()) -> Iterator[Any]:
        """Rows one at a time. This connection sees no newer commit until the last one is taken."""
        with self._explained():
            # Yielding from the cursor itself would close it when dropped, which fails on a closed database.
            yield from iter(self._sqlite.execute(sql, _storable(values)).fetchone, None)


class Queries:
    """The base of the classes that each hold the SQL for one kind of record."""

    def __init__(self, db: Connection) -> None:
        self._db = db


def _no_folder(folder: Path, error: OSError) -> StoreError:
    return StoreError(f"The folder {folder} cannot be made: {error.strerror}. {_ELSEWHERE}")


def _is_immutable(path: Path) -> bool:
    """Whether to open the file as immutable. Otherwise even reading a WAL database creates files beside it."""
    return not _is_writable(path.parent) and path.is_file() and not Path(f"{path}-wal").exists()


def _is_writable(path: Path) -> bool:
    return os.access(path, os.W_OK, effective_ids=os.access in os.supports_effective_ids)


def _storable(values: Sequence[object]) -> list[object]:
    # SQLite holds UTF-8, which has no lone surrogates; JSON escapes from a model can produce them.
    return [encodable(value) if isinstance(value, str) else value for value in values]


def to_json(value: object) -> str:
    """JSON for a record or a plain value. Defaults are written too, so changing one alters no stored record."""
    try:
        return pydantic_core.to_json(value, inf_nan_mode="null").decode()
    except pydantic_core.PydanticSerializationError:  # a lone surrogate, which `_storable` replaces
        return json.dumps(value, default=lambda record: record.model_dump(), ensure_ascii=False)


def placeholders(values: Sequence[object]) -> str:
    return ", ".join("?" * len(values))


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="milliseconds")
