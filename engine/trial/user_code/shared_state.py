"""Finding out whether a scorer reads variables of the agent's or the tools' files, which a trial may change."""

import dis
import functools
import inspect
import os
import sys
from collections.abc import Collection, Iterator
from pathlib import Path
from types import CodeType, FunctionType, ModuleType

from bakeoff.core.score import Scorer
from bakeoff.engine.trial.user_code.scorers import FunctionScorer

_LIBRARIES = (os.path.dirname(os.__file__), str(Path(__file__).parents[3]))


def shared_variable(scorer: Scorer, files: Collection[Path]) -> str | None:
    """The name of one that it reads, itself or through its project's functions. None if there is none."""
    paths = {str(file) for file in files if file.suffix == ".py"}
    loaded = (getattr(module, "__dict__", {}) for module in list(sys.modules.values()))
    shared = [each for each in loaded if each.get("__file__") in paths]
    variables = {id(value) for each in shared for name, value in each.items() if not name.startswith("__")}
    not_loaded = {Path(path).stem for path in paths - {each["__file__"] for each in shared}}
    target = scorer.function if isinstance(scorer, FunctionScorer) else scorer
    waiting, seen = list(_functions(target)), set[FunctionType]()
    while waiting:
        if (function := waiting.pop()) in seen:
            continue
        seen.add(function)
        for name, value in _used_by(function):
            if isinstance(value, FunctionType):
                waiting += _functions(value)
            elif isinstance(value, _Imported):
                if value.name in not_loaded:
                    return name
            elif id(value) in variables and not _is_library_code(value):
                return name
            elif not _is_library_code(value):
                waiting += _functions(value)
    return None


class _Imported:
    """A module that a function imports only when it runs."""

    def __init__(self, name: str) -> None:
        self.name = name


def _used_by(function: FunctionType) -> Iterator[tuple[str, object]]:
    """The global variables that it names, and the attributes that it names of the user's modules."""
    steps = list(_instructions(function.__code__))
    attributes = dict.fromkeys(step.argval for step in steps if step.opcode in dis.hasname)
    found: list[tuple[str, object]] = []
    for step in steps:
        if step.opname == "LOAD_GLOBAL" and step.argval in function.__globals__:
            found.append((step.argval, function.__globals__[step.argval]))
        elif step.opname in ("IMPORT_NAME", "IMPORT_FROM"):
            name = step.argval.rpartition(".")[2]
            found.append((name, sys.modules.get(step.argval) or _Imported(name)))
    opened = set[ModuleType]()
    for name, value in found:  # it grows while it is read
        if not isinstance(value, ModuleType):
            yield name, value
        elif value not in opened and not _is_library_code(value):
            opened.add(value)
            found += [(each, vars(value)[each]) for each in attributes if each in vars(value)]


def _instructions(code: CodeType) -> Iterator[dis.Instruction]:
    yield from dis.get_instructions(code)
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            yield from _instructions(inner)


def _functions(target: object) -> Iterator[FunctionType]:
    """The user's own functions that a call of it runs first: for an object, all its methods."""
    while isinstance(target, functools.partial):
        target = target.func
    if inspect.isroutine(target):
        parts = [getattr(target, "__func__", target), inspect.unwrap(target)]
    else:
        kind = target if isinstance(target, type) else type(target)
        parts = [getattr(each, "__func__", each) for base in kind.__mro__ for each in vars(base).values()]
    yield from (each for each in parts if isinstance(each, FunctionType) and not _is_library_code(each))


def _is_library_code(value: object) -> bool:
    if not (isinstance(value, type | ModuleType) or inspect.isroutine(value)):
        return False
    try:
        file = inspect.getfile(value)
    except (TypeError, OSError):  # it is built into Python
        return True
    return file.startswith(_LIBRARIES) or "site-packages" in Path(file).parts
