"""What a gate is asked to check: from flags, and from the `test_config.json` of Google's ADK."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, NamedTuple

from bakeoff.core.decoding import MEGABYTE, read_text
from bakeoff.core.errors import UserError, suggest
from bakeoff.core.score import Measure
from bakeoff.core.text import one_line
from bakeoff.datasets.files.json_text import parse_json
from bakeoff.datasets.names import plain

TRAJECTORY, RESPONSE = "tool_trajectory_avg_score", "response_match_score"
_MATCH_TYPES = ("exact", "inorder", "anyorder")
"""ADK also accepts these as the numbers 0 to 2, in this order."""
_IGNORED_KEYS = ("usersimulatorconfig", "livemodelconfig", "parallelism")
"""These say how ADK runs an agent, and have no bearing on trials that are already stored."""


class Criterion(NamedTuple):
    name: str
    threshold: float
    match_type: str = "exact"
    ignore_args: bool = False


class AdkConfig(NamedTuple):
    criteria: tuple[Criterion, ...]
    runs: int
    """The least number of repeats that each case must have."""


def read_adk_config(path: Path) -> AdkConfig:
    """Read ADK's config. A setting that could make ADK stricter than this gate is refused, never ignored."""
    known = ("criteria", "multirunconfig", *_IGNORED_KEYS)
    config = _known_keys(parse_json(read_text(path, MEGABYTE), str(path)), known, str(path))
    if not isinstance(criteria := config.get("criteria"), dict) or not criteria:
        raise UserError(f'{path} has no criteria. Write some, as in {{"criteria": {{"{RESPONSE}": 0.8}}}}.')
    repeating = _known_keys(config.get("multirunconfig", {}), ("numruns",), f"{path}, multi_run_config")
    if type(runs := repeating.get("numruns", 1)) is not int or runs < 1:
        raise UserError(f"{path}: num_runs must be a whole number from 1.")
    return AdkConfig(tuple(_criterion(name, value, path) for name, value in criteria.items()), runs)


def _criterion(name: str, value: Any, path: Path) -> Criterion:
    if name not in (TRAJECTORY, RESPONSE):
        raise UserError(
            f"{path}: '{one_line(name)}' cannot be computed as ADK does; only {TRAJECTORY} and {RESPONSE} "
            f"can.{suggest(name, (TRAJECTORY, RESPONSE))} Remove it, and gate on a score of the run with --min."
        )
    place = f"{path}, {name}"
    # The last key is accepted because ADK's own two evaluators ignore it too.
    known = ("threshold", "matchtype", "ignoreargs", "includeintermediateresponsesinfinal")
    given = _known_keys(value if isinstance(value, dict) else {"threshold": value}, known, place)
    threshold, match = given.get("threshold"), given.get("matchtype", 0)
    names_only = given.get("ignoreargs", False)
    if isinstance(threshold, bool) or not isinstance(threshold, int | float) or not 0 <= threshold <= 1:
        raise UserError(f"{place}: the threshold must be a number from 0 to 1.")
    match = _MATCH_TYPES[match] if type(match) is int and 0 <= match < 3 else plain(str(match))
    if match not in _MATCH_TYPES or not isinstance(names_only, bool):
        raise UserError(
            f"{place}: match_type is EXACT, IN_ORDER or ANY_ORDER, and ignore_args true or false."
        )
    return Criterion(name, threshold, match, names_only)


def _known_keys(value: Any, known: tuple[str, ...], place: str) -> dict[str, Any]:
    """Check a JSON object's keys, and normalise them: ADK accepts both snake case and camel case."""
    if not isinstance(value, dict):
        raise UserError(f"{place} must be a JSON object, as in ADK's test_config.json.")
    members: dict[str, Any] = {}
    for key, member in value.items():
        name = plain(key)
        if member is None or (name not in known and member == {}):
            continue
        if name not in known or name in members:
            problem = "is given twice" if name in members else "is not a setting that the gate can honour"
            raise UserError(f"{place}: '{one_line(key)}' {problem}. Correct or remove it.")
        members[name] = member
    return members


_NUMBER = re.compile(r"([-+]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?) *(%?)")
_STATISTIC = re.compile(r"(.+)\.(mean|total|min|max|p[1-9][0-9]?)")


class Amount(NamedTuple):
    value: float
    percent: bool = False

    def of(self, measure: Measure, flag: str) -> float:
        """The value, if it suits the score's unit. A limit of 80 on a 0-to-1 score would always pass or fail."""
        if measure.unit == "share" and not 0 <= self.value <= 1:
            raise UserError(f"{measure.name} runs from 0 to 1. Give {flag} a share, such as 0.8 or 80%.")
        if measure.unit != "share" and self.percent:
            raise UserError(
                f"{measure.name} is not a score from 0 to 1. Give {flag} a plain number, in the score's own unit."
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
    """The score that must not get worse than the baseline. None means the run's primary score."""
    margin: Amount | None = None
    max_missing: float = 0
    contenders: Sequence[str] = ()
    labels: Mapping[str, Sequence[str]] = field(default_factory=dict)
    cluster_by: str | None = None
    """The label whose groups are the sample for a regression's interval. None means the run's own."""

    def __post_init__(self) -> None:
        if "" in (self.baseline, self.baseline_contender, self.score):
            raise UserError(
                "--baseline, --baseline-contender and --score cannot be empty. Is a variable unset?"
            )
        if not self.compares and (self.score or self.margin):
            raise UserError("--score and --margin need a baseline. Name one with --baseline RUN.")
        if not self.compares and self.cluster_by:
            raise UserError("--cluster-by needs a baseline. Name one with --baseline RUN.")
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
    """Parse `SCORE=VALUE` or `SCORE.STATISTIC=VALUE`."""
    name, _, value = (part.strip() for part in text.rpartition("="))
    if not name or name.endswith(("<", ">", "=")):
        example = "correct=0.8" if kind == "min" else "seconds.p95=20"
        raise UserError(f"--{kind} takes SCORE=VALUE, as in --{kind} {example}, not '{one_line(text, 60)}'.")
    score, statistic = found.groups() if (found := _STATISTIC.fullmatch(name)) else (name, "mean")
    return Threshold(kind, score, statistic, amount(value, f"--{kind} {one_line(name)}"))
