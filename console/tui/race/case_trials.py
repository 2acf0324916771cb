"""What a race shows: a case, and each contender's trial of it."""

from dataclasses import dataclass
from typing import Protocol

from bakeoff.console.tui.styling import PENDING, Mark, mark
from bakeoff.engine.store.runs import CaseRow
from bakeoff.engine.store.trials import TrialRow


@dataclass(frozen=True)
class ContenderTrial:
    """One contender's trial of a case. Without a trial, `row` is None and the pane shows `placeholder`."""

    label: str
    colour: str
    row: TrialRow | None
    record: str = ""
    """The contender's score so far, such as "3/4" or "75%", if known."""
    placeholder: str = "No trial of this case."

    @property
    def mark(self) -> Mark:
        return mark(self.row.status, self.row.score) if self.row else PENDING

    @property
    def running(self) -> bool:
        return self.row is not None and self.row.status == "running"


@dataclass(frozen=True)
class CaseTrials:
    place: str
    """Where the case is in its list, such as "Case 3 of 30" or with a repeat number."""
    case: CaseRow
    contenders: tuple[ContenderTrial, ...]


class CaseList(Protocol):
    def __len__(self) -> int: ...

    def __getitem__(self, index: int) -> CaseTrials: ...
