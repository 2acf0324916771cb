"""What a gate found. `gate --json` prints these fields."""

from typing import Literal

from bakeoff.core.record import Record

Kind = Literal["min", "max", "regression", "adk", "run"]
Outcome = Literal["pass", "fail", "undecided"]


class CaseResult(Record):
    case: str
    prompt: str
    value: float
    baseline: float | None = None


class Check(Record):
    kind: Kind
    name: str
    """What is checked, in words. It stays the same from run to run, so CI can track it."""
    contender: str | None = None
    score: str | None = None
    unit: str = "number"
    outcome: Outcome
    reason: str
    limit: float | None = None
    """The threshold or, for a regression, the margin."""
    value: float | None = None
    """The value checked. For a regression, the run's mean minus the baseline's; for ADK, the lowest case."""
    low: float | None = None
    high: float | None = None
    """The 95% interval of a regression's value."""
    n: int = 0
    """The number of cases behind the value."""
    missing: float | None = None
    """The share of the planned trials that gave no value."""
    cases: tuple[CaseResult, ...] = ()
    """The cases that got worse than the baseline, or that are beyond a failed limit, worst first."""


class Decision(Record):
    outcome: Outcome
    run: str
    tag: str | None
    git_commit: str | None
    git_dirty: bool | None
    baseline: str | None
    max_missing: float
    checks: tuple[Check, ...]
    warnings: tuple[str, ...]
