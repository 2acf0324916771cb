"""Agents, tools, scorers and cases that are given to the Python API as objects.

A run stores only references to its code. An object that cannot be imported by name gets the reference
`memory-HASH:NAME`, and `holding` makes that reference loadable for the length of one API call.
"""

import contextlib
import functools
import inspect
import io
import os
import re
import sys
import sysconfig
import uuid
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextvars import ContextVar
from pathlib import Path
from types import CodeType, FunctionType, MappingProxyType, MethodType, ModuleType
from typing import Any

from bakeoff.core.errors import UserError
from bakeoff.core.experiment import Run
from bakeoff.core.secrets import is_secret
from bakeoff.engine.trial.user_code.files import digest

CASES = "memory-cases:cases"
"""The reference to cases that were given in memory. It needs no hash, because the run stores its cases."""

_held: ContextVar[Mapping[str, Any]] = ContextVar("held", default=MappingProxyType({}))
_importable: ContextVar[Collection[str]] = ContextVar("importable", default=())
_hashes_after_use: defaultdict[str, set[str]] = defaultdict(set)
"""By an object's hash before a run, its hashes afterwards. An agent may fill a cache or count its calls."""
_tokens: dict[int, tuple[object, str]] = {}
"""A random token for each object whose content cannot be read. The object is kept so its id stays unique."""


def key_of(ref: str) -> str | None:
    """The hash in a reference to an object in memory. None for any other reference."""
    found = re.match(r"memory-([0-9a-f]{16}|cases):", ref)
    return found[1] if found else None


def is_callers(ref: str) -> bool:
    """Whether the Python API was given this as an object, which therefore stays in the caller's process."""
    return key_of(ref) is not None or ref in _importable.get()


def refs_in(run: Run) -> list[str]:
    """The references to all the code that resuming the run needs, whether or not it is in memory."""
    return [*dict.fromkeys([*(each.agent for each in run.contenders), *run.experiment.tools, *run.scorers])]


def is_missing(ref: str) -> bool:
    return (key := key_of(ref)) is not None and key not in _held.get()


def get(ref: str) -> Any:
    if is_missing(ref):
        raise UserError(
            f"'{ref.partition(':')[2]}' came from Python as an object in memory, and is not available here. "
            "Pass it again from Python, to bakeoff.run() or bakeoff.resume()."
        )
    return _held.get()[key_of(ref) or ""]


def check_available(run: Run) -> None:
    if names := dict.fromkeys(ref.partition(":")[2] for ref in refs_in(run) if is_missing(ref)):
        raise UserError(
            f"Run {run.id} uses code that was passed from Python and is not stored: {', '.join(names)}. Resume it "
            f'from Python, and pass that code again: bakeoff.resume_sync("{run.id}", agents=…, tools=…, scorers=…)'
        )


@contextlib.contextmanager
def holding(objects: Mapping[str, Any], importable: Collection[str] = ()) -> Iterator[None]:
    """Makes these objects loadable, by key, in this task and in the tasks that it starts.

    `importable` has the references of the objects that were given too, but need no key because a module holds them.
    """
    token, other = _held.set(objects), _importable.set(importable)
    try:
        yield
    finally:
        _importable.reset(other)
        _held.reset(token)
        for key in objects.keys() - {key_of(CASES)}:
            _hashes_after_use[key].add(content_hash(objects[key]))


def key_for(thing: object, held: Mapping[str, Any], expected: Iterable[str] = ()) -> str:
    """A key that no other object in `held` has. It is one of `expected` if the object is unchanged since."""
    if known := next((key for key, each in held.items() if each is thing), None):
        return known
    key = content_hash(thing)
    if used := next((each for each in expected if each not in held and key in _hashes_after_use[each]), None):
        return used
    while key in held:
        key = digest(key.encode())
    return key


def bound_values(ref: str) -> dict[str, object]:
    """The numbers and single words that a closure, a partial or an object holds, for use in its label."""
    if key_of(ref) is None:
        return {}
    thing, values = get(ref), {}
    if isinstance(thing, functools.partial):
        values = inspect.signature(thing.func).bind_partial(*thing.args).arguments | thing.keywords
    elif isinstance(thing, FunctionType):
        values = _closure(thing)
    elif not _is_library(type(owner := getattr(thing, "__self__", thing)).__module__):
        values = getattr(owner, "__dict__", {})
    return {
        name: value
        for name, value in values.items()
        if isinstance(value, str | int | float)
        and re.fullmatch(r"[\w.-]{1,16}", str(value))
        and not (name.startswith("_") or is_secret(name, str(value)))
    }


def content_hash(thing: object) -> str:
    """A hash of an object's code and of every value that it can reach, equal from one process to the next."""
    try:
        return _ContentHasher().hash(thing, in_library=False)
    except RecursionError:
        return _token(thing)


def reachable(thing: object) -> list[object]:
    """The objects that a callable's code can get at."""
    hasher = _ContentHasher()
    with contextlib.suppress(RecursionError):
        hasher.hash(thing, in_library=False)
    return [each for each, _ in hasher.seen.values()]


class _ContentHasher:
    def __init__(self) -> None:
        self.seen: dict[int, tuple[object, str]] = {}

    def hash(self, thing: Any, in_library: bool) -> str:
        """`in_library` is true among the parts of a library's object, such as a model client's."""
        if thing is None or type(thing) in (str, int, float, complex, bool):
            return digest(ascii(thing).encode())
        if type(thing) is bytes:
            return digest(b"b" + thing)
        if id(thing) not in self.seen:
            self.seen[id(thing)] = thing, "cycle"
            kind = type(thing)
            if kind in (set, frozenset):
                hashes = sorted(self.hash(each, in_library) for each in list(thing))
            else:
                inside = in_library if kind in (list, tuple, dict) else _is_library_object(thing)
                hashes = [self.hash(each, inside) for each in _parts(thing, in_library)]
            self.seen[id(thing)] = thing, digest(" ".join([kind.__qualname__, *hashes]).encode())
        return self.seen[id(thing)][1]


def _parts(thing: Any, in_library: bool) -> list[Any]:
    """What decides how an object behaves. A library's code counts by its name alone."""
    if type(thing) in (list, tuple):
        return list(thing)
    if type(thing) in (dict, MappingProxyType):
        return list(thing.items())
    if isinstance(thing, CodeType):
        return [thing.co_code, thing.co_consts, thing.co_names, thing.co_varnames]
    if isinstance(thing, FunctionType):
        bound = [thing.__defaults__, thing.__kwdefaults__, _closure(thing)]
        if _is_library_object(thing):
            return [thing.__module__, thing.__qualname__, *bound]
        used = {name: thing.__globals__[name] for name in _names(thing.__code__) if name in thing.__globals__}
        return [thing.__code__, thing.__doc__, vars(thing), used, *bound]
    if isinstance(thing, MethodType):
        return [thing.__self__, thing.__func__]
    if isinstance(thing, staticmethod | classmethod | property | functools.cached_property):
        return [getattr(thing, name, None) for name in ("__func__", "fget", "func")]
    if isinstance(thing, type | ModuleType):
        if _is_library_object(thing):
            return [getattr(thing, "__module__", None), thing.__name__]
        own = {name: each for name, each in vars(thing).items() if _is_member(name, each)}
        return [thing.__name__, getattr(thing, "__bases__", None), own]
    if isinstance(thing, io.IOBase) and hasattr(thing, "name"):
        return [thing.name]
    try:
        reduced = thing.__reduce_ex__(4)  # what `pickle` and `copy` would keep of it
    except Exception:  # noqa: BLE001 - any class can refuse, with any exception
        if state := getattr(thing, "__dict__", None):
            return [type(thing), state]
        return [] if in_library or type(thing).__module__ == "_thread" else [_token(thing)]
    if isinstance(reduced, str):
        return [reduced, getattr(thing, "__wrapped__", None)]
    return [*reduced[:3], *(list(items or ()) for items in reduced[3:5])]


def _is_member(name: str, value: object) -> bool:
    """Leaves out what Python and libraries add to a class or a module for their own use."""
    if name.startswith("__"):
        return isinstance(value, FunctionType)
    return name != "_abc_impl" and not (
        inspect.ismemberdescriptor(value) or inspect.isgetsetdescriptor(value)
    )


def _closure(function: FunctionType) -> dict[str, Any]:
    values = {}
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        with contextlib.suppress(ValueError):  # the variable has no value yet
            values[name] = cell.cell_contents
    return values


def _names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            yield from _names(inner)


def _token(thing: object) -> str:
    return _tokens.setdefault(id(thing), (thing, uuid.uuid4().hex[:16]))[1]


def _is_library_object(thing: object) -> bool:
    if isinstance(thing, FunctionType):  # `functools.wraps` overwrites a function's `__module__`
        return _is_library(thing.__globals__.get("__name__"))
    if isinstance(thing, ModuleType):
        return _is_library(thing.__name__)
    if isinstance(thing, functools.partial | MethodType):
        return False
    return _is_library((thing if isinstance(thing, type) else type(thing)).__module__)


@functools.cache
def _is_library(module: str | None) -> bool:
    """Whether the module is bakeoff's, the standard library's or an installed package's."""
    if module is None or module == "__main__":
        return False
    if not (file := getattr(sys.modules.get(module), "__file__", None)):
        return module.partition(".")[0] in sys.stdlib_module_names
    installed = not {"site-packages", "dist-packages"}.isdisjoint(Path(file).parts)
    return (
        installed or module.startswith("bakeoff.") or file.startswith(sysconfig.get_path("stdlib") + os.sep)
    )
