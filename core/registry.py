"""Finding agents, datasets, scorers and tools by name. Built-in ones register like anyone else's.

An entry point in the group `bakeoff.agents` (or `.datasets`, `.scorers`, `.tools`) names either the
thing itself or a list of `Entry`, which can be listed without importing what they point to.
"""

import functools
import pkgutil
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from bakeoff.core.errors import UserError, suggest

Kind = Literal["agent", "dataset", "scorer", "tool"]


@dataclass(frozen=True)
class Entry:
    name: str
    summary: str
    target: str
    """`module:attribute`"""
    traits: frozenset[str] = frozenset()
    """For agents: `default` (runs when none is named) and `no_tools`.

    For tools: `optional`, `path`, and `of_cases` (only a case can set it up).
    """
    limits: Mapping[str, float] = field(default_factory=dict, hash=False)
    """For datasets: higher defaults for fields of `Limits`, so that no design loses to a default."""

    def load(self) -> Any:
        try:
            return pkgutil.resolve_name(self.target)
        except Exception as error:  # importing runs another package's code
            raise UserError(
                f"'{self.name}' could not be loaded from {self.target}: {type(error).__name__}: {error}. "
                "Repair or uninstall the package that provides it."
            ) from error


@functools.cache
def entries(kind: Kind) -> dict[str, Entry]:
    """By name, built-in ones first. A package cannot take a name that is already in use."""
    found: dict[str, Entry] = {}
    for point in entry_points(f"bakeoff.{kind}s"):
        for entry in _declared(point):
            found.setdefault(entry.name, entry)
    return found


def entry_points(group: str) -> list[Entry]:
    """What installed packages declare in this group, built-in ones first."""
    from importlib import metadata

    points = [Entry(point.name, "", point.value) for point in metadata.entry_points(group=group)]
    return sorted(points, key=lambda point: (not point.target.startswith("bakeoff."), point.name))


def optional_environments() -> set[str]:
    """The environments that an agent can do without, such as a calculator: they only help."""
    return {name for name, entry in entries("tool").items() if "optional" in entry.traits}


def _declared(point: Entry) -> list[Entry]:
    try:
        target = point.load()
    except UserError as error:
        # One broken package must not hide the others. Using it raises the same error.
        return [Entry(point.name, str(error), point.target)]
    if isinstance(target, list | tuple) and all(isinstance(entry, Entry) for entry in target):
        return list(target)
    summary = (target.__doc__ or "").strip().partition("\n")[0]
    return [Entry(point.name, summary, point.target)]


def with_path(ref: str) -> tuple[str, str]:
    """`documents:notes` is a tool and the path that it works on. Any other reference has no path."""
    name, _, path = ref.partition(":")
    entry = entries("tool").get(name) if ":" in ref else None
    return (name, path) if entry and "path" in entry.traits else (ref, "")


def find(kind: Kind, name: str) -> Entry:
    known = entries(kind)
    if name not in known:
        several = "," in name and all(part.strip() in known for part in name.split(","))
        hint = f" For several, repeat --{kind}." if several else suggest(name, known)
        raise UserError(f"There is no {kind} named '{name}'.{hint} Known: {', '.join(known)}.")
    return known[name]
