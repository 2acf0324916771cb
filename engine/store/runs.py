"""Stores runs and their cases. Processes coordinate on a run through its lock and its queue of commands."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, Literal, NamedTuple

from bakeoff.core.case import Case
from bakeoff.core.errors import UserError, suggest
from bakeoff.core.experiment import Run, RunState
from bakeoff.core.trial import Contender
from bakeoff.engine.store.connection import Queries, StoreError, decoding, to_json

Action = Literal["pause", "continue", "stop", "skip"]

_COLUMN_FIELDS = ("id", "created", "origin", "dataset", "primary", "tag", "note", "state", "reason", "cases")
_RUN = "SELECT id, created, origin, dataset, primary_score, tag, note, state, reason, cases, plan FROM runs"
_CASE = "SELECT id, prompt, expected, labels, body FROM cases"
_CRASHED = "Its process ended unexpectedly."


class CaseRow(NamedTuple):
    id: str
    key: str
    prompt: str
    expected: str | None
    labels: dict[str, str]


def check_tag(tag: str | None) -> None:
    if tag is not None and (not tag.strip() or re.fullmatch(r"last|sample|r\d+", tag)):
        raise UserError(
            f"'{tag}' cannot be a tag, because it is empty or reads as a run's id. Choose another."
        )


class Runs(Queries):
    def add(self, run: Run, cases: Sequence[Case]) -> Run:
        check_tag(run.tag)
        with self._db.transaction():
            place = None
            if run.origin == "sample":  # it counts down from 0, so that the user's first run is still r1
                [(place,)] = self._db.read("SELECT min(0, coalesce(min(number), 1) - 1) FROM runs")
            number = self._db.write(
                "INSERT INTO runs (number, created, origin, dataset, primary_score, tag, note, state, plan) "
                "VALUES (?, ?, ?, ?, ?, ?, ?, ?, '{}')",
                (place, run.created, run.origin, run.dataset, run.primary, run.tag, run.note, run.state),
            )
            run_id = f"r{number}"
            if run.origin == "sample":
                run_id = run.id if run.id.startswith("sample") else "sample"
            self._db.write("UPDATE runs SET id = ? WHERE number = ?", (run_id, number))
            return self.extend(run.model_copy(update={"id": run_id}), cases)

    def extend(self, run: Run, cases: Sequence[Case] = ()) -> Run:
        """Store the run's changed plan, with any further contenders, and append these cases."""
        with self._db.transaction():
            [(known,)] = self._db.read("SELECT cases FROM runs WHERE id = ?", (run.id,))
            self._db.write_many(
                "INSERT INTO cases (run, id, position, key, labels, expected, prompt, body) "
                "VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
                ((run.id, case.id, position, *_columns(case)) for position, case in enumerate(cases, known)),
            )
            self._db.write_many(
                "INSERT OR IGNORE INTO contenders (run, label, id, agent, model) VALUES (?, ?, ?, ?, ?)",
                ((run.id, each.label, each.id, each.agent, each.model) for each in run.contenders),
            )
            self._db.write(
                "UPDATE runs SET plan = ?, cases = ?, primary_score = ? WHERE id = ?",
                (
                    to_json(run.model_dump(exclude=set(_COLUMN_FIELDS))),
                    known + len(cases),
                    run.primary,
                    run.id,
                ),
            )
        return self.get(run.id)

    def get(self, reference: str) -> Run:
        """Find a run by its id, by its tag (the latest run that has it), or as `last`."""
        if reference == "last":
            rows = self._db.read(f"{_RUN} WHERE origin != 'sample' ORDER BY number DESC LIMIT 1")
        else:
            rows = self._db.read(
                f"{_RUN} WHERE id = ? OR tag = ? ORDER BY number DESC LIMIT 1", (reference, reference)
            ) or self._db.read(f"{_RUN} WHERE id = ?", (f"r{reference}",))
        if rows:
            return _run(rows[0])
        names = [name for row in self._db.read("SELECT id, tag FROM runs") for name in row if name]
        if reference == "last" or not names:
            raise UserError(f"There are no runs in {self._db.path} yet. Start one with: bakeoff run")
        raise UserError(
            f"There is no run '{reference}'.{suggest(reference, names)} See them with: bakeoff list"
        )

    def all(self, *, sample: bool = False) -> list[Run]:
        """Newest first."""
        rows = self._db.read(f"{_RUN} WHERE ? OR origin != 'sample' ORDER BY number DESC", (sample,))
        return [_run(row) for row in rows]

    def going(self) -> list[str]:
        """The ids of the runs that are running or paused, oldest first."""
        sql = "SELECT id FROM runs WHERE state IN ('running', 'paused') ORDER BY number"
        return [run for (run,) in self._db.read(sql)]

    def is_empty(self) -> bool:
        return not self._db.read("SELECT 1 FROM runs LIMIT 1")

    def cases(self, run: str, start: int = 0, count: int = -1) -> list[Case]:
        sql = f"{_CASE} WHERE run = ? AND position >= ? ORDER BY position LIMIT ?"
        return [_case(row) for row in self._db.read(sql, (run, start, count))]

    def case(self, run: str, case_id: str) -> Case:
        rows = self._db.read(f"{_CASE} WHERE run = ? AND id = ?", (run, case_id))
        if not rows:
            raise UserError(f"Run {run} has no case '{case_id}'. See its cases with: bakeoff show {run}")
        return _case(rows[0])

    def case_rows(self, run: str) -> list[CaseRow]:
        """The main fields of a run's cases, in order. They are much faster to read than whole cases."""
        sql = "SELECT id, key, prompt, expected, labels FROM cases WHERE run = ? ORDER BY position"
        with decoding(f"A case of run {run}"):
            return [CaseRow._make((*row[:4], json.loads(row[4]))) for row in self._db.read(sql, (run,))]

    def keep_files(self, run: str, texts: Mapping[str, str]) -> None:
        """Store the text of contenders' files, by the hashes in `Contender.files`."""
        sql = "INSERT OR IGNORE INTO files (run, hash, text) VALUES (?, ?, ?)"
        self._db.write_many(sql, ((run, *each) for each in texts.items()))

    def files(self, run: str, contender: Contender) -> dict[str, str]:
        """The text of a contender's files, by path. Those that are too large, secret or not text are left out."""
        if not contender.files:
            return {}
        texts = dict(self._db.read("SELECT hash, text FROM files WHERE run = ?", (run,)))
        return {path: texts[key] for path, key in contender.files.items() if key in texts}

    def set_prepared(self, run: str, case_id: str, scorer: str, made: object) -> None:
        with self._db.transaction():
            case = self.case(run, case_id)
            body = _columns(case.model_copy(update={"prepared": {**case.prepared, scorer: made}}))[-1]
            self._db.write("UPDATE cases SET body = ? WHERE run = ? AND id = ?", (body, run, case_id))

    def replace_case(self, run: str, case: Case) -> None:
        sql = "UPDATE cases SET (key, labels, expected, prompt, body) = (?, ?, ?, ?, ?) WHERE run = ? AND id = ?"
        self._db.write(sql, (*_columns(case), run, case.id))

    def set_reason(self, run: str, reason: str) -> None:
        self._db.write("UPDATE runs SET reason = ? WHERE id = ?", (reason, run))

    def set_tag(self, run: str, tag: str | None) -> None:
        check_tag(tag)
        self._db.write("UPDATE runs SET tag = ? WHERE id = ?", (tag, run))

    def set_note(self, run: str, note: str) -> None:
        self._db.write("UPDATE runs SET note = ? WHERE id = ?", (note, run))

    def set_state(self, run: str, state: RunState, reason: str = "") -> None:
        self._db.write("UPDATE runs SET state = ?, reason = ? WHERE id = ?", (state, reason, run))

    def delete(self, run: str) -> None:
        with self.lease(run), self._db.transaction():
            self._db.write(
                "DELETE FROM transcripts WHERE rowid IN (SELECT id FROM trials WHERE run = ?)", (run,)
            )
            self._db.write("DELETE FROM replies WHERE run = ?", (run,))
            self._db.write("DELETE FROM files WHERE run = ?", (run,))
            self._db.write("DELETE FROM runs WHERE id = ?", (run,))

    @contextmanager
    def lease(self, run: str, timeout: float = 1.0) -> Iterator[None]:
        """Hold the exclusive right to add to a run. It is a file lock, so it is released even by a crash."""
        lock = self._db.lock(run)
        try:
            lock.acquire(timeout=timeout)
        except TimeoutError:
            raise UserError(
                f"Run {run} is in use by another process. Wait for it, or stop it first."
            ) from None
        except OSError as error:
            raise StoreError(
                f"{lock.lock_file} cannot be locked: {error.strerror}. Make it writable."
            ) from error
        try:
            self._recover_from_crash(run)
            yield
        finally:
            lock.release()

    def _recover_from_crash(self, run: str) -> None:
        """Call it with the lease newly held: anything still marked as running was left by a dead process."""
        with self._db.transaction():
            self._db.write("DELETE FROM commands WHERE run = ?", (run,))
            self._db.write(
                "UPDATE trials SET status = 'cancelled', problem = ? WHERE run = ? AND status = 'running'",
                (_CRASHED, run),
            )
            self._db.write(
                "UPDATE runs SET state = 'stopped', reason = ? WHERE id = ? AND state IN ('running', 'paused')",
                (_CRASHED, run),
            )

    def mark_crashed(self) -> None:
        """Mark as stopped the runs whose process died. Call it regularly while watching a run."""
        for run in self.going():
            try:
                with self.lease(run, timeout=0):
                    pass
            except UserError:  # still alive, or in a database that we can only read
                continue

    def send(self, run: str, action: Action, trial: int | None = None) -> None:
        """Queue a command for the process that holds the run's lease. `skip` takes a running trial."""
        self._db.write("INSERT INTO commands (run, action, trial) VALUES (?, ?, ?)", (run, action, trial))

    def receive(self, run: str) -> list[tuple[Action, int | None]]:
        rows = self._db.read("SELECT id, action, trial FROM commands WHERE run = ? ORDER BY id", (run,))
        if rows:
            self._db.write("DELETE FROM commands WHERE run = ? AND id <= ?", (run, rows[-1][0]))
        return [(action, trial) for _, action, trial in rows]


def _run(row: Sequence[Any]) -> Run:
    with decoding(f"Run {row[0]}"):
        return Run.model_validate({**json.loads(row[-1]), **dict(zip(_COLUMN_FIELDS, row, strict=False))})


def _columns(case: Case) -> tuple[object, ...]:
    body = case.model_dump(exclude={"id", "prompt", "expected", "labels"})
    return case.key, to_json(case.labels), case.expected, case.prompt, to_json(body)


def _case(row: Sequence[Any]) -> Case:
    with decoding(f"Case {row[0]}"):
        labels, body = json.loads(row[3]), json.loads(row[4])
        return Case(id=row[0], prompt=row[1], expected=row[2], labels=labels, **body)
