"""What the console remembers from one start to the next."""

import contextlib
import os

from pydantic import Field, JsonValue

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
