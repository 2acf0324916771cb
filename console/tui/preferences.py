"""What the console remembers between starts, and the choices that the New screen opens with."""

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


def load_preferences() -> Preferences:
    try:
        return Preferences.model_validate_json((data_folder() / "console.json").read_bytes())
    except (OSError, ValueError):
        return Preferences()


def save_preferences(**changes: JsonValue) -> None:
    """Save the changes. If the folder cannot be written, they are dropped without an error."""
    folder, text = data_folder(), load_preferences().model_copy(update=changes).model_dump_json(indent=2)
    with contextlib.suppress(OSError):
        folder.mkdir(parents=True, exist_ok=True)
        draft = folder / f"console.{os.getpid()}.tmp"
        draft.write_text(text, encoding="utf-8")
        draft.replace(folder / "console.json")


_DATASET_SETTINGS = set(Selection.model_fields) - {"sample", "max_cases", "seed", "shuffle"}
# Only settings that the New screen shows, or a run would depend on something that the user cannot see.
_REMEMBERED = {*Selection.model_fields, "agents", "models", "repeats", "sampling", "limits", "concurrency"}
_REMEMBERED |= {"vary", "until_decided", "knockout", "budget", "max_cost", "max_tokens_total"}


def initial_experiment(defaults: Experiment) -> Experiment:
    """The choices of the last run, overridden by whatever flags, the environment or an experiment file set."""
    last: dict[str, Any] = {
        name: value for name, value in load_preferences().experiment.items() if name in _REMEMBERED
    }
    given = defaults.model_dump(exclude_unset=True)
    outdated = {"agents"} if "contenders" in given else set()
    if given.keys() & {"datasets", "question"}:
        outdated |= _DATASET_SETTINGS
    if given.keys() & {"sample", "max_cases"}:
        outdated |= {"sample", "max_cases"}
    if given.keys() & {"agents", "contenders", "set", "sampling", "limits"}:
        outdated |= {"vary"}
    try:
        earlier = Experiment.model_validate(last)
    except ValidationError:
        return defaults
    if any(map(_is_gone, earlier.datasets)):
        outdated |= _DATASET_SETTINGS
    last = earlier.model_dump(exclude_unset=True, exclude=outdated)
    if "agents" in last:
        last["agents"] = [agent for agent in last["agents"] if not _is_gone(agent.rpartition(":")[0])]
    for section in {"sampling", "limits"} & given.keys() & last.keys():
        given[section] = last[section] | given[section]
    return Experiment.model_validate(last | given)


def _is_gone(name: str) -> bool:
    """Whether this names a file that is not there: it was moved, or is relative to another folder."""
    path = Path(name.partition("#")[0])
    return bool(path.suffix) and not name.startswith("hf:") and not path.expanduser().exists()


def save_choices(experiment: Experiment) -> None:
    save_preferences(
        experiment=experiment.model_dump(mode="json", include=_REMEMBERED, exclude_defaults=True)
    )
