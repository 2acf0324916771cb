"""What a gate is asked to check."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from bakeoff.core.errors import UserError
from bakeoff.core.score import Measure
from bakeoff.core.text import one_line
from bakeoff.engine.analysis.gate.adk_config import AdkConfig

_NUMBER = re.compile(r"([-+]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?) *(%?)")
_STATISTIC = re.compile(r"(.+)\.(mean|total|min|max|p[1-9][0-9]?)")


class Amount(NamedTuple):
    value: float
    percent: bool = False

    def of(self, measure: Measure, flag: str) -> float:
        """A limit of 80 on a share could never be met, or never be missed."""
        if measure.unit == "share" and not 0 <= self.value <= 1:
            raise UserError(f"{measure.name} runs from 0 to 1. Give {flag} a share, such as 0.8 or 80%.")
        if measure.unit != "share" and self.percent:
            raise UserError(
                f"{measure.name} is no share. Give {flag} a plain number, in the score's own unit."
            )
        return self.value


class Threshold(NamedTuple):
    kind: Literal["min", "max"]
    score: str
    statistic: str
    limit: Amount


@dataclass(frozen=True)
class GateConfig:
    thresholds: Sequence[Threshold] = ()
    adk: AdkConfig | None = None
    baseline: str | None = None
    baseline_contender: str | None = None
    score: str | None = None
    """The one that must not regress. By default the run's primary one."""
    margin: Amount | None = None
    max_missing: float = 0
    contenders: Sequence[str] = ()
    labels: Mapping[str, Sequence[str]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if "" in (self.baseline, self.baseline_contender, self.score):
            raise UserError(
                "--baseline, --baseline-contender and --score cannot be empty. Is a variable unset?"
            )
        if not self.compares and (self.score or self.margin):
            raise UserError("--score and --margin are about a baseline. Name one with --baseline RUN.")
        if not (self.thresholds or self.adk or self.compares):
            raise UserError("There is nothing to check. Give --min, --max, --baseline or --adk-config.")
        if self.margin and self.margin.value < 0:
            raise UserError("--margin is how much worse the run may be, so it cannot be negative.")
        if not 0 <= self.max_missing < 1:
            raise UserError("--max-missing is a share from 0 to below 1, such as 0.05 or 5%.")

    @property
    def compares(self) -> bool:
        return bool(self.baseline or self.baseline_contender)


def amount(text: str, flag: str) -> Amount:
    found = _NUMBER.fullmatch(text.strip())
    if not found or not math.isfinite(float(found[1])):
        raise UserError(f"{flag} needs a number such as 0.8 or 80%, not '{one_line(text, 40)}'.")
    return Amount(float(found[1]) / (100 if found[2] else 1), bool(found[2]))


def threshold(kind: Literal["min", "max"], text: str) -> Threshold:
    """From `SCORE=VALUE` or `SCORE.STATISTIC=VALUE`."""
    name, _, value = (part.strip() for part in text.rpartition("="))
    if not name or name.endswith(("<", ">", "=")):
        example = "correct=0.8" if kind == "min" else "seconds.p95=20"
        raise UserError(f"--{kind} takes SCORE=VALUE, as in --{kind} {example}, not '{one_line(text, 60)}'.")
    score, statistic = found.groups() if (found := _STATISTIC.fullmatch(name)) else (name, "mean")
    return Threshold(kind, score, statistic, amount(value, f"--{kind} {one_line(name)}"))
