"""Reading every log before any is stored, since what each one is depends on the others."""

import json
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from bakeoff.core.case import Case
from bakeoff.core.decoding import MEGABYTE
from bakeoff.core.errors import UserError
from bakeoff.core.text import encodable
from bakeoff.core.trial import Contender
from bakeoff.datasets.logs.contents import Unknown
from bakeoff.datasets.logs.finding import Candidate
from bakeoff.datasets.logs.formats import Damaged, Format, read_logs
from bakeoff.datasets.logs.log import Log, Place
from bakeoff.datasets.logs.secrets import without_secrets
from bakeoff.engine.importing.logs.report import FileProblem
from bakeoff.engine.store.connection import to_json
from bakeoff.engine.store.imports import Imported

_IN_MEMORY = 64 * MEGABYTE


@dataclass(eq=False)
class Item:
    """As much of a log as it takes to find its place in a run."""

    path: Path
    fingerprint: str
    case: Case
    task: str | None
    """The case's id, if that is firm."""
    contender: Contender
    repeat: int
    primary: str
    worked: bool
    """A model replied in it."""
    outcome: bool | None
    outcome_source: str
    offset: int
    known: Imported | None = None
    """Its trial, if it was imported before."""
    given: bool = False
    """The outcome comes from the user's files, not from the log."""

    def is_same(self, task: str | None) -> bool:
        """For a log with the same content: a copy under another name is the same, unless that names a task."""
        return self.task is None or task is None or self.task == task


class LogBuffer:
    """Holds the logs in a temporary file once they are many, so that memory follows the largest, not their sum."""

    def __init__(self) -> None:
        self.items: list[Item] = []
        self.copies = 0
        self.refused: list[FileProblem] = []
        self.skipped: list[FileProblem] = []
        self.remarks: dict[str, dict[Path, None]] = {}
        """The files that each is about."""
        self._alike: dict[str, list[Item]] = {}
        self._file = tempfile.SpooledTemporaryFile(_IN_MEMORY)  # noqa: SIM115

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._file.close()

    def read(self, candidate: Candidate, format: Format | None) -> None:
        for log, place in self._logs(candidate, format):
            serialised = to_json(log)
            if cleaned := without_secrets(log, serialised):
                log, serialised = cleaned, to_json(cleaned)
                self._remark("a key that it held is stored as [hidden].", place)
            for remark in (*log.remarks, *_doubts(log)):
                self._remark(remark, place)
            self._put(log, place, serialised)

    def refuse(self, path: Path, error: UserError) -> None:
        self.refused.append(_problem(path, error))

    def log(self, item: Item) -> Log:
        self._file.seek(item.offset)
        return Log.model_validate(json.loads(self._file.readline()))

    def _logs(self, candidate: Candidate, format: Format | None) -> Iterator[tuple[Log, Place]]:
        try:
            for found in read_logs(candidate.path, format):
                if isinstance(found, UserError):
                    self._set_aside(candidate, found)
                else:
                    yield found
        except UserError as error:
            self._set_aside(candidate, error)

    def _set_aside(self, candidate: Candidate, error: UserError) -> None:
        is_loss = (
            candidate.named
            or isinstance(error, Damaged)
            or (candidate.promising and not isinstance(error, Unknown))
        )
        (self.refused if is_loss else self.skipped).append(_problem(candidate.path, error))

    def _remark(self, remark: str, place: Place) -> None:
        self.remarks.setdefault(remark, {})[place.path] = None

    def _put(self, log: Log, place: Place, serialised: str) -> None:
        outcome = log.trial.evidence.get("outcome")
        item = Item(
            path=place.path,
            fingerprint=log.fingerprint,
            case=log.case,
            task=log.case.id if log.firm_task else None,
            contender=log.contender,
            repeat=log.trial.repeat,
            primary=log.primary,
            worked=bool(log.trial.model_calls),
            outcome=outcome if isinstance(outcome, bool) else None,
            outcome_source=str(log.trial.evidence.get("outcome_source", "the log")),
            offset=self._file.tell(),
        )
        alike = self._alike.setdefault(log.fingerprint, [])
        if twin := next((other for other in alike if item.is_same(other.task)), None):
            self.copies += 1
            if twin.task is None and item.task is not None:  # the better name stands
                twin.path, twin.case, twin.task = item.path, item.case, item.task
            if twin.outcome is None:
                twin.outcome = item.outcome
            return
        try:
            self._file.write(encodable(serialised).encode())
            self._file.write(b"\n")
        except OSError as error:
            raise UserError(
                f"The temporary folder cannot hold the logs: {error.strerror}. Free some space, or set TMPDIR."
            ) from None
        alike.append(item)
        self.items.append(item)


def _doubts(log: Log) -> Iterator[str]:
    trial = log.trial
    if trial.cost_usd == 0 and trial.tokens_in and not log.contender.models:
        yield "it states a cost of 0 though tokens were used, so its model may have had no price."
    if trial.tokens_out == 0 and trial.model_calls and trial.tokens_in:
        yield "it states 0 output tokens though the model replied."


def _problem(path: Path, error: UserError) -> FileProblem:
    return FileProblem(file=encodable(str(path)), problem=encodable(str(error)))
