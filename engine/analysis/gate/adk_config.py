"""Reading the `test_config.json` of Google's Agent Development Kit (ADK).

Whatever in it could make ADK stricter than this gate is refused, not passed over.
"""

from pathlib import Path
from typing import Any, NamedTuple

from bakeoff.core.decoding import MEGABYTE, read_text
from bakeoff.core.errors import UserError, suggest
from bakeoff.core.text import one_line
from bakeoff.datasets.files.json_text import parse_json
from bakeoff.datasets.names import plain

TRAJECTORY, RESPONSE = "tool_trajectory_avg_score", "response_match_score"
_MATCH_TYPES = ("exact", "inorder", "anyorder")
"""In the order of ADK's own numbers for them."""
_ABOUT_RUNNING = ("usersimulatorconfig", "livemodelconfig", "parallelism")


class Criterion(NamedTuple):
    name: str
    threshold: float
    match_type: str = "exact"
    ignore_args: bool = False


class AdkConfig(NamedTuple):
    criteria: tuple[Criterion, ...]
    runs: int
    """The repeats that each case must have had."""


def read_adk_config(path: Path) -> AdkConfig:
    known = ("criteria", "multirunconfig", *_ABOUT_RUNNING)
    config = _members(parse_json(read_text(path, MEGABYTE), str(path)), known, str(path))
    if not isinstance(criteria := config.get("criteria"), dict) or not criteria:
        raise UserError(f'{path} has no criteria. Write some, as in {{"criteria": {{"{RESPONSE}": 0.8}}}}.')
    repeating = _members(config.get("multirunconfig", {}), ("numruns",), f"{path}, multi_run_config")
    if type(runs := repeating.get("numruns", 1)) is not int or runs < 1:
        raise UserError(f"{path}: num_runs must be a whole number from 1.")
    return AdkConfig(tuple(_criterion(name, value, path) for name, value in criteria.items()), runs)


def _criterion(name: str, value: Any, path: Path) -> Criterion:
    if name not in (TRAJECTORY, RESPONSE):
        raise UserError(
            f"{path}: '{one_line(name)}' cannot be computed as ADK does; only {TRAJECTORY} and {RESPONSE} "
            f"can.{suggest(name, (TRAJECTORY, RESPONSE))} Take it out, and gate on a score of the run with --min."
        )
    place = f"{path}, {name}"
    # ADK's own two evaluators take no notice of the last of these.
    known = ("threshold", "matchtype", "ignoreargs", "includeintermediateresponsesinfinal")
    given = _members(value if isinstance(value, dict) else {"threshold": value}, known, place)
    threshold, match, names_only = (
        given.get("threshold"),
        given.get("matchtype", 0),
        given.get("ignoreargs", False),
    )
    if isinstance(threshold, bool) or not isinstance(threshold, int | float) or not 0 <= threshold <= 1:
        raise UserError(f"{place}: the threshold must be a number from 0 to 1.")
    match = _MATCH_TYPES[match] if type(match) is int and 0 <= match < 3 else plain(str(match))
    if match not in _MATCH_TYPES or not isinstance(names_only, bool):
        raise UserError(
            f"{place}: match_type is EXACT, IN_ORDER or ANY_ORDER, and ignore_args true or false."
        )
    return Criterion(name, threshold, match, names_only)


def _members(value: Any, known: tuple[str, ...], place: str) -> dict[str, Any]:
    """ADK takes its keys in snake case or in camel case."""
    if not isinstance(value, dict):
        raise UserError(f"{place} must be a JSON object, as in ADK's test_config.json.")
    members: dict[str, Any] = {}
    for key, member in value.items():
        if member is None or (plain(key) not in known and member == {}):
            continue
        if plain(key) not in known or plain(key) in members:
            problem = (
                "is given twice" if plain(key) in members else "is not a setting that the gate can honour"
            )
            raise UserError(f"{place}: '{one_line(key)}' {problem}. Correct it, or take it out.")
        members[plain(key)] = member
    return members
