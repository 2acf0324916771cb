"""Saving a version as a contender of an experiment file."""

import tomllib
from pathlib import Path

from bakeoff.core.decoding import read_text
from bakeoff.core.errors import UserError
from bakeoff.core.experiment import Experiment
from bakeoff.engine.config.command import experiment_toml
from bakeoff.engine.config.experiment_file import SIZE_LIMIT, read_experiment_file
from bakeoff.engine.config.overrides import flattened
from bakeoff.engine.config.saving import moved, with_paths_moved, write_whole
from bakeoff.engine.run.rerun import variant_of
from bakeoff.engine.run.versions import Version
from bakeoff.engine.trial.user_code import in_memory
from bakeoff.engine.trial.user_code.loading import folder_of


def save_version(version: Version, path: Path) -> str:
    """Adds the version to the end of the file, whose own text stays as it is. Returns what to tell the user.

    A file that does not exist yet also gets the run's cases, tools and scorers.
    """
    run, label = version.run, version.contender.label
    run.check_own()
    if run.origin == "import" or in_memory.key_of(version.contender.agent):
        raise UserError(f"{label} is not in a file, so an experiment file cannot name it.")
    if path.suffix != ".toml":
        raise UserError(f"{path} is not an experiment file. Name one that ends in .toml.")
    folder, home = folder_of(run), path.resolve().parent
    variant, base = variant_of(run, version.contender), run.experiment
    variant = variant.model_copy(update={"agent": moved(variant.agent, folder, home)})
    if path.exists():
        known = read_experiment_file(path)
        if any(isinstance(each, dict) and each.get("label") == label for each in known.get("contenders", ())):
            raise UserError(
                f"{path} already has a contender '{label}'. Remove it there, or name another file."
            )
        if isinstance(shared := known.get("set"), dict) and shared:
            variant = variant.model_copy(update={"ignore_set": tuple(name for name, _ in flattened(shared))})
        text, added = read_text(path, SIZE_LIMIT).rstrip("\n") + "\n\n", Experiment(contenders=(variant,))
    else:
        own: dict[str, object] = {
            "agents": (),
            "contenders": (variant,),
            "set": {},
            "vary": {},
            "case_ids": (),
            "tag": None,
            "dry_run": False,
        }
        text, added = "", with_paths_moved(base, folder, home).model_copy(update=own)
    _write(path, text + experiment_toml(added))
    return f"Saved {label} in {path}. To run it: bakeoff run --config {path} --agent '{label}'"


def _write(path: Path, text: str) -> None:
    """The file is replaced only by one that is complete and can be read."""
    try:
        tomllib.loads(text)
    except tomllib.TOMLDecodeError:
        raise UserError(f"{path} lists its contenders inline. Write them as [[contenders]] tables.") from None
    write_whole(path, text)
