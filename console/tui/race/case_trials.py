"""What a race shows: a case, and each contender's trial of it."""

from dataclasses import dataclass
from typing import Protocol

from bakeoff.console.tui.styling import PENDING, Mark, mark
from bakeoff.engine.store.runs import CaseRow
from bakeoff.engine.store.trials import TrialRow


@dataclass(frozen=True)
class ContenderTrial:
    label: str
    colour: str
    row: TrialRow | None
    record: str = ""
    """How the contender has done so far."""
    absence: str = "No trial of this case."

    @property
    def mark(self) -> Mark:
        return mark(self.row.status, self.row.score) if self.row else PENDING

    @property
    def running(self) -> bool:
        return self.row is not None and self.row.status == "running"


@dataclass(frozen=True)
class CaseTrials:
    place: str
    """Such as "Case 3 of 30"."""
    case: CaseRow
    contenders: tuple[ContenderTrial, ...]


class CaseList(Protocol):
    def __len__(self) -> int: ...

    def __getitem__(self, index: int) -> CaseTrials: ...
