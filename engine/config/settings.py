"""Builds an experiment from flags, environment variables, an experiment file and defaults, in that priority."""

import os
import re
import shlex
import typing
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import product
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from bakeoff.core.errors import UserError, suggest
from bakeoff.core.experiment import Experiment
from bakeoff.core.secrets import redact
from bakeoff.engine.config.experiment_file import read_experiment_file
from bakeoff.engine.config.flags import FLAGS, Flag
from bakeoff.engine.config.overrides import settings_from
from bakeoff.engine.config.sweep import same_setting, varied_from, varied_in


def experiment_from(flags: Mapping[str, Any], config: Path | None = None) -> Experiment:
    """`flags` are by name, with None for those not given."""
    settings = read_experiment_file(config) if config else {}
    settings.pop("db", None)
    if config:
        validated(settings, lambda place: f"{config}: {place}")
    origins: dict[str, str] = {}
    from_file = {name: dict(settings.get(name, {})) for name in ("set", "vary")}
    readers: dict[str, Callable[[Any], Any]] = {
        "set": settings_from,
        "vary": varied_from,
        "labels": labels_of,
    }
    for flag in FLAGS:
        given, value = flags.get(flag.name), os.environ.get(flag.variable, "").strip()
        if given is not None or value:
            origins[flag.field] = flag.variable if given is None else f"--{flag.name}"
            given = _from_variable(flag, value) if given is None else given
            section, _, name = flag.field.rpartition(".")
            table = settings.setdefault(section, {}) if section else settings
            table[name] = readers[name](given) if name in readers else given
    _merge_settings(settings, from_file, origins)
    # Agents or datasets given by flag or variable also replace the file's contenders or question.
    if "agents" in origins:
        _choose_contenders(settings)
    for given, other in (("sample", "max_cases"), ("max_cases", "sample")):
        if given in origins and other not in origins:
            settings.pop(other, None)
    if "datasets" in origins and "question" not in origins:
        settings = {name: value for name, value in settings.items() if name not in ("question", "expected")}
    return validated(settings, lambda place: origins.get(place, place))


def _merge_settings(
    settings: dict[str, Any], from_file: Mapping[str, dict[str, Any]], origins: Mapping[str, str]
) -> None:
    """A flag replaces what the file sets or varies under that name, and the file's other names stay."""
    given: dict[str, dict[str, Any]] = {
        table: settings[table] if table in origins else {} for table in from_file
    }
    fixed = {field: origin for field, origin in origins.items() if "." in field}
    for name, field in product(given["vary"], fixed):
        if same_setting(name, field) and fixed[field].startswith("--"):
            raise UserError(f"{name} is given both by --vary and by {fixed[field]}. Leave one out.")
    named = [*given["set"], *given["vary"]]
    replaced = {"set": named, "vary": [*named, *fixed, *["model"] * ("models" in origins)]}
    for table, own in from_file.items():
        kept = {
            name: value
            for name, value in own.items()
            if not any(same_setting(name, other) for other in replaced[table])
        }
        if own or given[table]:
            settings[table] = kept | given[table]
    for each in settings.get("contenders", ()):
        if ignored := each.get("ignore_set"):
            each["ignore_set"] = [
                name for name in ignored if not any(same_setting(name, other) for other in given["set"])
            ]
    if "model" in given["vary"] and "models" not in origins:
        settings.pop("models", None)


def _choose_contenders(settings: dict[str, Any]) -> None:
    """`--agent` may name a contender of the file by its label."""
    chosen = [each for each in settings.get("contenders", ()) if each.get("label") in settings["agents"]]
    labels = {each["label"] for each in chosen}
    settings |= {"contenders": chosen, "agents": [name for name in settings["agents"] if name not in labels]}


def _from_variable(flag: Flag, value: str) -> Any:
    if flag.kind not in (list, dict):
        return value
    if flag.kind is dict:
        return re.split(r"[,\s]+(?=[\w.-]+=)", value)
    if os.path.exists(value):
        return [value]
    words = shlex.shlex(value, posix=True)
    words.whitespace, words.whitespace_split, words.escape, words.commenters = ", \t", True, "", ""
    try:
        return list(words)
    except ValueError:
        raise UserError(f"{flag.variable} has a quotation mark that is not closed.") from None


def labels_of(pairs: Sequence[str]) -> dict[str, list[str]]:
    labels: dict[str, list[str]] = {}
    for pair in pairs:
        name, equals, value = pair.partition("=")
        if not (equals and name.strip()):
            raise UserError(f"'{pair}' is not a label filter. Write NAME=VALUE, as in difficulty=hard.")
        labels.setdefault(name.strip(), []).append(value.strip())
    return labels


def validated(settings: Mapping[str, Any], origin: typing.Callable[[str], str] = str) -> Experiment:
    """Validates settings. For messages, `origin` maps a field to the flag, variable or file that set it."""
    for flag in FLAGS:
        section, _, name = flag.field.rpartition(".")
        table = settings.get(section) if section else settings
        if flag.kind in (int, float) and isinstance(table, Mapping) and isinstance(table.get(name), bool):
            raise UserError(f"{origin(flag.field)} cannot be {table[name]}. It should be a number.")
    if isinstance(settings.get("vary"), Mapping):
        settings = {**settings, "vary": varied_in(settings["vary"])}
    try:
        return Experiment.model_validate(settings)
    except ValidationError as error:
        faults = error.errors()
        # A key that is missing is most often the one that was mistyped.
        fault = next((each for each in faults if each["type"] == "extra_forbidden"), faults[0])
        raise UserError(_explained(fault, origin)) from None


def _explained(fault: ErrorDetails, origin: typing.Callable[[str], str]) -> str:
    place = "".join(f"[{part + 1}]" if isinstance(part, int) else f".{part}" for part in fault["loc"])[1:]
    if fault["type"] == "missing":
        return f"{origin(place)} is missing. Add it."
    if fault["type"] != "extra_forbidden":
        rule = fault["msg"].replace("Input", "It").replace("valid tuple", "list").replace("a valid ", "a ")
        rule = rule.partition(" or instance of")[0].replace("dictionary", "table")
        rule = rule.replace("a integer", "an integer")
        return redact(f"{origin(place)} cannot be {fault['input']!r:.60}. {rule}.")
    key, record = str(fault["loc"][-1]), _record_at(fault["loc"][:-1])
    if "key" in key.lower() and "key_env" in record.model_fields:
        return f"{origin(place)} is not a setting. Keep the key in an environment variable, and name that in key_env."
    if record is not Experiment and key in Experiment.model_fields:
        return f"{origin(place)} is not a setting there. Move {key} above the first [section]."
    nested = {name.rpartition(".")[2]: name for name in reversed(list(_keys(record)))}
    nested |= {flag.name.replace("-", "_"): flag.field for flag in FLAGS if flag.field in nested.values()}
    hint = suggest(key, nested)
    for short, full in nested.items():
        hint = hint.replace(f"'{short}'", f"'{full}'")
    hint = hint or f" Known here: {', '.join(record.model_fields)}."
    return f"{origin(place)} is not a setting.{hint}"


def _record_at(place: Sequence[int | str]) -> type[BaseModel]:
    record: type[BaseModel] = Experiment
    for part in place:
        if isinstance(part, str) and part in record.model_fields:
            record = _record_in(record.model_fields[part].annotation) or record
    return record


def _record_in(annotation: Any) -> type[BaseModel] | None:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        return annotation
    return next(filter(None, map(_record_in, typing.get_args(annotation))), None)


def _keys(record: type[BaseModel]) -> Iterator[str]:
    yield from record.model_fields
    for section in ("sampling", "limits"):
        if section in record.model_fields and (inner := _record_in(record.model_fields[section].annotation)):
            yield from (f"{section}.{name}" for name in inner.model_fields)
