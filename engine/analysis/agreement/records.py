"""The result of `agreement`. Users' scripts read these fields as JSON: add fields, but never change one."""

from bakeoff.core.record import Record

RATINGS = "ratings"
"""Used in place of a judge's name for the mean of a trial's ratings."""


class Figure(Record):
    score: str
    judge: str
    """The judge's name, plus any settings that differ between its scorings. Empty if no judge is used."""
    n: int
    """The number of trials."""
    value: float | None
    """None where it is undefined, as when one side never varies."""
    low: float | None
    high: float | None


class Match(Figure):
    other: str
    """Another judge, or RATINGS."""
    table: list[list[int]] | None
    """Counts of trials by level from 1 to 5: `judge` in rows, `other` in columns. Only for 0-to-1 scores."""


class Prediction(Figure):
    successes: int
    curve: list[tuple[float, float]]
    """The ROC curve, as (false positive rate, true positive rate)."""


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
    """Ordered by gap, largest first."""
