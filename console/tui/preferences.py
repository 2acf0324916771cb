"""What the console remembers from one start to the next."""

import contextlib
import os
from pathlib import Path
from typing import Any

from pydantic import Field, JsonValue, ValidationError

from bakeoff.core.experiment import Experiment, Selection
from bakeoff.core.folders import data_folder
from bakeoff.core.record import Record


class Preferences(Record):
    theme: str = ""
    experiment: dict[str, JsonValue] = Field(default_factory=dict)
    """The choices with which the last run was started."""
    sample_deleted: bool = False


def recall() -> Preferences:
    try:
        return Preferences.model_validate_json((data_folder() / "console.json").read_bytes())
    except (OSError, ValueError):
        return Preferences()


def remember(**changes: JsonValue) -> None:
    """A folder that cannot be written costs the memory, and nothing else."""
    folder, text = data_folder(), recall().model_copy(update=changes).model_dump_json(indent=2)
    with contextlib.suppress(OSError):
        folder.mkdir(parents=True, exist_ok=True)
        draft = folder / f"console.{os.getpid()}.tmp"
        draft.write_text(text, encoding="utf-8")
        draft.replace(folder / "console.json")


_OF_CASES = set(Selection.model_fields) - {"max_cases", "seed", "shuffle"}
# Only what this screen shows, or a run would depend on something that the user cannot see.
_REMEMBERED = {
    *Selection.model_fields,
    "agents",
    "models",
    "repeats",
    "sampling",
    "limits",
    "concurrency",
} | {
    "until_decided",
    "max_cost",
    "max_tokens_total",
}


def starting_point(defaults: Experiment) -> Experiment:
    """The last choice, under whatever flags, the environment or an experiment file have set."""
    last: dict[str, Any] = {name: value for name, value in recall().experiment.items() if name in _REMEMBERED}
    given = defaults.model_dump(exclude_unset=True)
    outdated = {"agents"} if "contenders" in given else set()
    if given.keys() & {"datasets", "question"}:
        outdated |= _OF_CASES
    try:
        earlier = Experiment.model_validate(last)
    except ValidationError:
        return defaults
    if any(map(_is_gone, earlier.datasets)):
        outdated |= _OF_CASES
    last = earlier.model_dump(exclude_unset=True, exclude=outdated)
    if "agents" in last:
        last["agents"] = [agent for agent in last["agents"] if not _is_gone(agent.rpartition(":")[0])]
    for section in {"sampling", "limits"} & given.keys() & last.keys():
        given[section] = last[section] | given[section]
    return Experiment.model_validate(last | given)


def _is_gone(name: str) -> bool:
    """A file that was named from another folder, or has been moved."""
    path = Path(name.partition("#")[0])
    return bool(path.suffix) and not name.startswith("hf:") and not path.expanduser().exists()


def keep(experiment: Experiment) -> None:
    remember(experiment=experiment.model_dump(mode="json", include=_REMEMBERED, exclude_defaults=True))
