"""The result of `agreement`. Its fields are a promise: add to them, never change one."""

from bakeoff.core.record import Record

RATINGS = "ratings"
"""Stands where a judge's name would, for the mean of a trial's ratings."""


class Figure(Record):
    score: str
    judge: str
    """With the settings that tell it from the same model's other scorings. Empty for a score that needs none."""
    n: int
    """Trials."""
    value: float | None
    """None where it is undefined, as when one side never varies."""
    low: float | None
    high: float | None


class Match(Figure):
    other: str
    """Another judge, or RATINGS."""
    table: list[list[int]] | None
    """Trials by level from 1 to 5: `judge` down, `other` across. None unless the score runs from 0 to 1."""


class Prediction(Figure):
    successes: int
    curve: list[tuple[float, float]]
    """The ROC curve: shares of failures and of successes."""


class Disagreement(Record):
    run: str
    trial: int
    case: str
    contender: str
    score: str
    judge: str
    value: float
    """On the scale from 1 to 5, like `other_value`."""
    other: str
    other_value: float
    reason: str = ""
    other_reason: str = ""

    @property
    def gap(self) -> float:
        return abs(self.value - self.other_value)


class Agreement(Record):
    runs: tuple[str, ...]
    raters: tuple[str, ...]
    spearman: tuple[Match, ...]
    kappa: tuple[Match, ...]
    auc: tuple[Prediction, ...]
    disagreements: tuple[Disagreement, ...]
    """The largest first."""
