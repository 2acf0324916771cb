"""Reading an experiment file: TOML whose keys are the fields of an Experiment."""

import os
import re
import tomllib
from datetime import date
from pathlib import Path
from typing import Any

from bakeoff.core.decoding import read_text
from bakeoff.core.errors import UserError
from bakeoff.core.registry import with_path
from bakeoff.engine.config import program_refs
from bakeoff.engine.config.overrides import value_from
from bakeoff.engine.config.sweep import varied_in

SIZE_LIMIT = 10_000_000
_LISTS = ("agents", "models", "datasets", "tools", "scorers", "trace")
# Within these the keys are the user's own names, and stay as they are.
_USER_KEYED: tuple[str, ...] = (
    "labels",
    "endpoints",
    "prices",
    "scorer_settings",
    "options",
    "roles",
    "criteria",
)
_USER_KEYED += ("set", "vary", "tool_descriptions")


def read_experiment_file(path: Path) -> dict[str, Any]:
    """The file's settings. Its paths are relative to its folder, and are returned relative to the current one."""
    text = read_text(path, SIZE_LIMIT)
    try:
        settings: dict[str, Any] = _with_underscores(tomllib.loads(text))
    except tomllib.TOMLDecodeError as error:
        raise UserError(f"{path} is not valid TOML: {error}.{_advice(text, str(error))}") from None
    except RecursionError:
        raise UserError(f"{path} is nested too deeply to be an experiment file.") from None
    for name in _LISTS:
        if isinstance(settings.get(name), str):
            settings[name] = [settings[name]]
        if name not in ("models", "trace") and isinstance(settings.get(name), list):
            settings[name] = [rebased(ref, path.parent) for ref in settings[name]]
    for variant in settings["contenders"] if isinstance(settings.get("contenders"), list) else ():
        if isinstance(variant, dict) and "agent" in variant:
            variant["agent"] = rebased(variant["agent"], path.parent)
    if isinstance(labels := settings.get("labels"), dict):
        settings["labels"] = {name: texts(values) for name, values in labels.items()}
    if "case_ids" in settings:
        settings["case_ids"] = texts(settings["case_ids"])
    if isinstance(settings.get("set"), dict):
        settings["set"] = _with_files_read(settings["set"], path.parent)
    if isinstance(settings.get("vary"), dict):
        settings["vary"] = varied_in(settings["vary"], path.parent)
    for name in ("expected", "tag"):
        if isinstance(settings.get(name), int | float | date):
            settings[name] = str(settings[name])
    if isinstance(servers := settings.get("mcp_config"), str) and not servers.startswith("~"):
        settings["mcp_config"] = os.path.normpath(path.parent / servers)
    python = settings.get("python")
    if isinstance(python, str) and (path.parent / python).exists():  # otherwise it is a command
        settings["python"] = os.path.normpath(path.parent / python)
    if "db" in settings:
        settings["db"] = path.parent / Path(str(settings["db"])).expanduser()
    return settings


def _with_underscores(value: Any, named: bool = False) -> Any:
    """Accepts keys as flags spell them: `max-cases` becomes `max_cases`."""
    if isinstance(value, list):
        return [_with_underscores(each) for each in value]
    if not isinstance(value, dict) or named:
        return value
    table: dict[str, Any] = {}
    for key, each in value.items():
        if (name := key.replace("-", "_")) in table:
            raise tomllib.TOMLDecodeError(f"{name} is set twice")
        table[name] = _with_underscores(each, name in _USER_KEYED)
    return table


def _with_files_read(table: dict[str, Any], folder: Path) -> dict[str, Any]:
    return {
        name: _with_files_read(value, folder) if isinstance(value, dict) else value_from(value, folder)
        for name, value in table.items()
    }


def texts(values: Any) -> list[str]:
    listed = values if isinstance(values, list | tuple) else [values]
    return [str(each).lower() if isinstance(each, bool) else str(each) for each in listed]


def rebased(ref: Any, folder: Path) -> Any:
    if not isinstance(ref, str) or Path(ref).is_absolute():
        return ref
    if program_refs.is_program(ref):
        return program_refs.rebased(ref, folder)
    tool, path = with_path(ref)
    if path:
        return ref if path.startswith("~") else f"{tool}:{os.path.normpath(folder / path)}"
    file = ref.rpartition(":")[0] if ".py:" in ref or "langgraph.json:" in ref else ref
    if os.path.isfile(folder / re.split("[:#]", ref)[0] / "langgraph.json"):
        return os.path.join(folder, ref)
    while "#" in file and not (folder / file).exists():  # a workbook's sheet, or the file's own fields
        file = file.rpartition("#")[0]
    is_path = (folder / file).is_file() or ("/" in file and (folder / file).exists()) or file.endswith(".py")
    moved = os.path.normpath(folder / ref) if is_path and not file.startswith("~") else ref
    # Without "./", a folder could be mistaken for a bundled dataset of the same name.
    return f"./{moved}" if "/" in ref and not re.search(r"[./\\]", moved) else moved


def _advice(text: str, error: str) -> str:
    found = re.search(r"line (\d+)", error)
    line = text.split("\n")[int(found[1]) - 1] if found else ""
    if re.search("[“”‘’]", line):
        return ' Use straight quotes, as in "text".'
    if "\xa0" in line:
        return " That line holds a non-breaking space: type its spaces again."
    if "\\" in line:
        return " Put a path with backslashes in single quotes."
    if re.search(r"=\s*(True|False|TRUE|FALSE)\b", line):
        return " Write true or false in lower case."
    if re.search(r"=\s*\d+,\d", line):
        return " Write numbers with a decimal point and no commas."
    return " Text goes in quotes." if "Invalid value" in error else ""
