"""Which log each imported trial came from, so that none is imported twice."""

from contextlib import AbstractContextManager
from typing import NamedTuple

from bakeoff.core.trial import Trial
from bakeoff.engine.store.connection import Queries, to_json


class Imported(NamedTuple):
    trial: int
    run: str
    contender: str
    task: str | None
    """The task id that the log states. None if it was only guessed."""


class Imports(Queries):
    def lock(self) -> AbstractContextManager[object]:
        """Wait for any other import to end. Two at once could both store the same log."""
        return self._db.lock("import")

    def add(self, trial: int, fingerprint: str, task: str | None) -> None:
        self._db.write(
            "INSERT INTO imports (trial, fingerprint, task) VALUES (?, ?, ?)", (trial, fingerprint, task)
        )

    def of(self, fingerprint: str) -> list[Imported]:
        rows = self._db.read(
            "SELECT t.id, t.run, t.contender, i.task FROM imports i JOIN trials t ON t.id = i.trial "
            "WHERE i.fingerprint = ? ORDER BY t.id",
            (fingerprint,),
        )
        return [Imported._make(row) for row in rows]

    def holder(self, trial: Trial) -> str | None:
        """The run that has this trial, which bakeoff exported."""
        same = ("contender", "repeat", "started", "seed", "seconds", "tokens_out", "answer")
        rows = self._db.read(
            "SELECT run FROM trials WHERE run IN (SELECT id FROM runs) AND case_id = ? AND NOT superseded AND "
            + " AND ".join(f"{name} IS ?" for name in same),
            (trial.case, *(getattr(trial, name) for name in same)),
        )
        return rows[0][0] if rows else None

    def amend(self, trial: Trial) -> None:
        """Store the evidence and status of a trial whose outcome was given after its log was imported."""
        self._db.write(
            "UPDATE trials SET status = ?, evidence = ? WHERE id = ?",
            (trial.status, to_json(trial.evidence), trial.id),
        )
