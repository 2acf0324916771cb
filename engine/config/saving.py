"""Saving an experiment in a file that people also edit by hand."""

import os
import tomllib
from collections.abc import Mapping, MutableMapping
from pathlib import Path
from typing import Any

from bakeoff.core.decoding import read_text
from bakeoff.core.errors import UserError
from bakeoff.core.experiment import Experiment
from bakeoff.core.secrets import redact
from bakeoff.engine.config.command import experiment_toml
from bakeoff.engine.config.experiment_file import SIZE_LIMIT, read_experiment_file, rebased
from bakeoff.engine.config.settings import validated


def save_experiment(experiment: Experiment, path: Path, opened: Experiment | None = None) -> None:
    """Writes only the settings that differ from `opened`, the experiment as it was read from this file.

    So the file keeps its comments, its `@FILE` values, and what was added to it in the meantime.
    Without `opened`, it ends up with the settings of `experiment` alone.
    """
    import tomlkit

    for name, endpoint in experiment.endpoints.items():
        if redact(str(endpoint.url)) != str(endpoint.url):
            raise UserError(
                f"The address of the endpoint '{name}' holds a secret. Name it in key_env instead."
            )
    home = path.resolve().parent
    text = experiment_toml(with_paths_moved(experiment, Path.cwd(), home))
    if path.exists():
        stored = validated({name: each for name, each in read_experiment_file(path).items() if name != "db"})
        if opened and stored.contenders != opened.contenders != experiment.contenders:
            raise UserError(f"The contenders in {path} have changed since it was opened. Name another file.")
        before, after = (
            tomllib.loads(experiment_toml(with_paths_moved(each, Path.cwd(), home)))
            for each in (opened or stored, experiment)
        )
        document = tomlkit.parse(read_text(path, SIZE_LIMIT))
        _update(document, before, after)
        text = tomlkit.dumps(document)
    write_whole(path, text)


def _update(table: MutableMapping[str, Any], before: Mapping[str, Any], after: Mapping[str, Any]) -> None:
    for name in {**after, **before}:
        if (old := before.get(name)) == (new := after.get(name)):
            continue
        key = name if name in table or (dashed := name.replace("_", "-")) not in table else dashed
        role, _, setting = name.partition(".")
        if setting and isinstance(table.get(role), MutableMapping):  # a dotted key, written without quotes
            _update(table[role], {setting: old}, {setting: new})
        elif isinstance(table.get(key), MutableMapping) and isinstance(new, dict):
            _update(table[key], old or {}, new)
        elif new is None:
            table.pop(key, None)
        else:
            table[key] = new


def with_paths_moved(experiment: Experiment, folder: Path, home: Path) -> Experiment:
    """The experiment, whose paths start at `folder`, in a form that means the same in a file in `home`."""
    paths: dict[str, object] = {
        name: tuple(moved(ref, folder, home) for ref in getattr(experiment, name))
        for name in ("agents", "datasets", "tools", "scorers")
    }
    paths["contenders"] = tuple(
        each.model_copy(update={"agent": moved(each.agent, folder, home)}) for each in experiment.contenders
    )
    for name in ("mcp_config", "python"):
        if (file := getattr(experiment, name)) and (folder / file).exists():
            paths[name] = moved(os.path.join(os.curdir, file), folder, home).removeprefix(f".{os.sep}")
    return experiment.model_copy(update=paths)


def moved(ref: str, folder: Path, home: Path) -> str:
    if folder.resolve() == home or (whole := rebased(ref, folder.resolve())) == ref:
        return ref
    return str(whole).replace(f"{home}{os.sep}", f".{os.sep}", 1)


def write_whole(path: Path, text: str) -> None:
    """The file is replaced only by one that is complete."""
    draft = path.resolve().with_name(f".{path.name}.{os.getpid()}")
    try:
        draft.write_text(text, encoding="utf-8")
        draft.replace(path.resolve())
    except OSError as error:
        raise UserError(f"{path} could not be written: {error.strerror}. Name another place.") from error
