"""From `name`, `path/to/file.py:name` or `module:name` to the object that it names."""

import functools
import importlib
import inspect
import os
import sys
import traceback
from collections.abc import Callable
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

from bakeoff.core import registry
from bakeoff.core.errors import UserError, suggest
from bakeoff.core.experiment import Run
from bakeoff.core.text import one_line
from bakeoff.engine.trial.recording.tracebacks import describe
from bakeoff.engine.trial.user_code import in_memory
from bakeoff.engine.trial.user_code.files import add_to_path, digest, module_from


class Loaded(NamedTuple):
    target: Any
    """The object, or the whole module if the reference names only a file."""
    source_hash: str | None
    """A hash of its file, or of the object itself if that is in memory. None for built-in code."""


def split(ref: str) -> tuple[str, str]:
    """The file or module, and the name in it. Either may be empty."""
    if ref.endswith(".py"):
        return ref, ""
    place, _, name = ref.rpartition(":")
    return place, name


def short_name(ref: str) -> str:
    place, name = split(ref)
    return name or Path(place).stem


def folder_of(run: Run) -> Path:
    """Where a run's relative paths start: its launch folder or, if that is gone, the current one."""
    return Path(run.folder) if run.folder and Path(run.folder).is_dir() else Path.cwd()


def anchored(ref: str, folder: Path) -> str:
    """A reference that was typed in the current folder, in a form that means the same from `folder`."""
    is_relative = split(ref)[0].endswith(".py") and not ref.startswith("~")
    return str(Path(ref).absolute()) if is_relative and folder != Path.cwd() else ref


def load(kind: registry.Kind, ref: str, folder: Path) -> Loaded:
    """Relative paths start at `folder`."""
    if key := in_memory.key_of(ref):
        return Loaded(in_memory.get(ref), key)
    place, name = split(ref)
    if not place:
        entry = registry.find(kind, name)
        target, module_name = entry.load(), entry.target.partition(":")[0]
        return Loaded(target, None if module_name.startswith("bakeoff.") else _hash(sys.modules[module_name]))
    try:
        is_file = place.endswith(".py") or "/" in place or os.sep in place
        module = module_from(folder / Path(place).expanduser()) if is_file else _from_module(place, folder)
    except UserError:
        raise
    except (Exception, SystemExit) as error:
        raise UserError(
            f"{place} could not be imported{_where(error)}: {one_line(describe(error), 300)}"
        ) from error
    if not name:
        return Loaded(module, _hash(module))
    if not hasattr(module, name):
        known = list(offered_by(module))
        raise UserError(
            f"{place} has no '{name}'.{suggest(name, known)} It has: {', '.join(known) or 'nothing'}."
        )
    return Loaded(getattr(module, name), _hash(module) or _hash_of(getattr(module, name)))


def offered_by(module: ModuleType) -> dict[str, Any]:
    """The public functions and classes that a module defines, and its LangChain tools and graphs."""
    return {
        name: value
        for name, value in vars(module).items()
        if not name.startswith("_")
        and (
            getattr(value, "__module__", None) == module.__name__
            if inspect.isfunction(value) or inspect.isclass(value)
            else hasattr(type(value), "ainvoke")
        )
    }


def named(loaded: Loaded, ref: str) -> Any:
    """The loaded object. Raises if the reference names a whole file."""
    if isinstance(loaded.target, ModuleType):
        choices = " or ".join(f"{ref}:{name}" for name in offered_by(loaded.target))
        raise UserError(f"Say what to take from {ref}, as in {choices or f'{ref}:NAME'}.")
    return loaded.target


def open_parameters(function: Callable[..., Any]) -> dict[str, inspect.Parameter]:
    """A callable's parameters, without those that `functools.partial` has already given a value."""
    bound = function.keywords if isinstance(function, functools.partial) else {}
    return {name: each for name, each in inspect.signature(function).parameters.items() if name not in bound}


def docstring(function: Callable[..., Any]) -> str:
    return inspect.getdoc(function.func if isinstance(function, functools.partial) else function) or ""


def shown(ref: str) -> str:
    """The reference as messages give it. An object in memory is known to the user only by its name."""
    return short_name(ref) if in_memory.key_of(ref) else ref


def _from_module(name: str, folder: Path) -> ModuleType:
    add_to_path(folder.resolve())
    return importlib.import_module(name)


def _hash(module: ModuleType) -> str | None:
    """Hashes a module's file only once, because the file may change after the code was loaded."""
    known = vars(module)
    if "__source_hash__" not in known and (file := known.get("__file__")) and Path(file).is_file():
        known["__source_hash__"] = digest(Path(file).read_bytes())
    return known.get("__source_hash__")


def _hash_of(target: Any) -> str:
    """Hashes an object's source, for `__main__:NAME` in a notebook, which has no file."""
    try:
        return digest(inspect.getsource(target).encode())
    except (OSError, TypeError):
        return "unknown"


def _where(error: BaseException) -> str:
    frames = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.name == "<module>"]
    return f" (line {frames[0].lineno})" if frames else ""
