"""Reading every log before any is stored, because a log's contender and repeat depend on the other logs."""

import json
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from bakeoff.core.case import Case
from bakeoff.core.decoding import MEGABYTE
from bakeoff.core.errors import UserError
from bakeoff.core.text import encodable
from bakeoff.core.trial import Contender
from bakeoff.datasets.logs.contents import NotALog
from bakeoff.datasets.logs.finding import Candidate
from bakeoff.datasets.logs.formats import DamagedLog, Format, read_logs
from bakeoff.datasets.logs.log import Log, Place
from bakeoff.datasets.logs.secrets import without_secrets
from bakeoff.engine.importing.logs.report import FileProblem
from bakeoff.engine.store.connection import to_json
from bakeoff.engine.store.imports import Imported

_IN_MEMORY = 64 * MEGABYTE


@dataclass(eq=False)
class BufferedLog:
    """What is needed to place a log in a run. The log itself stays in the buffer, at `offset`."""

    path: Path
    fingerprint: str
    case: Case
    task: str | None
    """The task id given by the log or its benchmark. None if it was only guessed from the file name."""
    contender: Contender
    repeat: int
    primary: str
    has_reply: bool
    outcome: bool | None
    outcome_source: str
    offset: int
    exported: bool = False
    """Whether bakeoff wrote the log, from a stored trial."""
    known: Imported | None = None
    """Where the log is stored, if it was imported before."""
    given: bool = False
    """Whether the outcome comes from the user's outcome files rather than from the log."""

    def is_same(self, task: str | None) -> bool:
        """Whether a log with equal content is a copy of this one. It is, unless the two name different tasks."""
        return self.task is None or task is None or self.task == task


class LogBuffer:
    """Holds the logs, in a temporary file once they are large, so that only one at a time is in memory."""

    def __init__(self) -> None:
        self.items: list[BufferedLog] = []
        self.copies = 0
        self.refused: list[FileProblem] = []
        self.skipped: list[FileProblem] = []
        self.remarks: dict[str, dict[Path, None]] = {}
        """Each remark, and the files that it applies to."""
        self._by_fingerprint: dict[str, list[BufferedLog]] = {}
        self._file = tempfile.SpooledTemporaryFile(_IN_MEMORY)  # noqa: SIM115

    def close(self) -> None:
        self._file.close()

    def read(self, candidate: Candidate, format: Format | None) -> None:
        for log, place in self._logs(candidate, format):
            serialised = to_json(log)
            hidden = []
            if cleaned := without_secrets(log, serialised):
                log, serialised = cleaned, to_json(cleaned)
                hidden = ["a key that it held is stored as [hidden]."]
            for remark in (*hidden, *log.remarks, *_usage_warnings(log)):
                self.remarks.setdefault(remark, {})[place.path] = None
            self._add(log, place, serialised)

    def log(self, item: BufferedLog) -> Log:
        self._file.seek(item.offset)
        return Log.model_validate(json.loads(self._file.readline()))

    def _logs(self, candidate: Candidate, format: Format | None) -> Iterator[tuple[Log, Place]]:
        try:
            for found in read_logs(candidate.path, format):
                if isinstance(found, UserError):
                    self.record_problem(candidate, found)
                else:
                    yield found
        except UserError as error:
            self.record_problem(candidate, error)

    def record_problem(self, candidate: Candidate, error: UserError) -> None:
        """Refuse a file that was named or looks like a log. Other files in a folder are only skipped."""
        is_log = isinstance(error, DamagedLog) or (candidate.likely_log and not isinstance(error, NotALog))
        problems = self.refused if candidate.named or is_log else self.skipped
        problems.append(FileProblem(file=encodable(str(candidate.path)), problem=encodable(str(error))))

    def _add(self, log: Log, place: Place, serialised: str) -> None:
        outcome = log.trial.evidence.get("outcome")
        item = BufferedLog(
            path=place.path,
            fingerprint=log.fingerprint,
            case=log.case,
            task=log.case.id if log.firm_task else None,
            contender=log.contender,
            repeat=log.trial.repeat,
            primary=log.primary,
            has_reply=bool(log.trial.model_calls),
            outcome=outcome if isinstance(outcome, bool) else None,
            outcome_source=str(log.trial.evidence.get("outcome_source", "the log")),
            offset=self._file.tell(),
            exported=bool(log.trial.id),
        )
        same_content = self._by_fingerprint.setdefault(log.fingerprint, [])
        if original := next((other for other in same_content if item.is_same(other.task)), None):
            self.copies += 1
            if original.task is None and item.task is not None:  # prefer the copy that names its task
                original.path, original.case, original.task = item.path, item.case, item.task
            if original.outcome is None:
                original.outcome = item.outcome
            return
        try:
            self._file.write(encodable(serialised).encode())
            self._file.write(b"\n")
        except OSError as error:
            raise UserError(
                f"The temporary folder cannot hold the logs: {error.strerror}. Free some space, or set TMPDIR."
            ) from None
        same_content.append(item)
        self.items.append(item)


def _usage_warnings(log: Log) -> Iterator[str]:
    trial = log.trial
    if trial.cost_usd == 0 and trial.tokens_in and not log.contender.models:
        yield "it states a cost of 0 though tokens were used, so its model may have had no price."
    if trial.tokens_out == 0 and trial.model_calls and trial.tokens_in:
        yield "it states 0 output tokens though the model replied."
