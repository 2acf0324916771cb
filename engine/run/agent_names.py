"""The short name of an agent, from a reference in any form."""

import os
import re
from collections import Counter
from collections.abc import Collection, Iterable
from pathlib import PurePath

from bakeoff.engine.config.program_refs import is_program, words_of
from bakeoff.engine.remote import address
from bakeoff.engine.trial.programs.sources import CODE
from bakeoff.engine.trial.user_code import in_memory
from bakeoff.engine.trial.user_code.loading import short_name, split
from bakeoff.engine.trial.user_code.results import split_fields

_GENERIC = {
    *("agent", "app", "graph", "workflow", "langgraph", "main", "run", "index", "__init__", "__main__"),
    *("build", "build_agent", "build_graph", "create_agent", "create_graph", "make_agent", "make_graph"),
    *("agents", "examples", ".", "..", "~"),
}
"""Names that any agent might have, which tell a reader nothing."""
_INNER_FOLDERS = ("src", "lib", "dist", "bin")


def agent_names(refs: Collection[str]) -> dict[str, str]:
    """By reference. Agents of one file that would share its name keep their own, such as `build` and `graph`."""
    names = {ref: agent_name(ref) for ref in refs}
    own = {ref: short_name(split_fields(ref)[0]) for ref in refs if place_of(ref) and not is_program(ref)}
    uses = Counter(key for key, _ in {((names[ref], place_of(ref)), own[ref]) for ref in own})
    return names | {ref: own[ref] for ref in own if uses[names[ref], place_of(ref)] > 1}


def agent_name(ref: str) -> str:
    if address.is_remote(ref):
        return address.short_name(ref)
    if is_program(ref):
        return _program_name(words_of(ref))
    ref = split_fields(ref)[0]
    place, name = split(ref)[0], short_name(ref)
    if not place:  # a registered name, a project's folder, or its langgraph.json
        path = PurePath(os.path.abspath(name))
        return path.parent.name if path.name == "langgraph.json" else path.name
    if in_memory.key_of(ref):
        return name
    is_module = re.fullmatch(r"\w[\w.]*", place) and not place.endswith((".py", ".json"))
    return _telling([name, *_names_in(PurePath(place.replace(".", "/") if is_module else place))])


def place_of(ref: str) -> str:
    """The file or module of an agent, for telling it from another of the same name. Empty if it has none."""
    if address.is_remote(ref) or in_memory.key_of(ref):
        return ""
    if is_program(ref):
        return " ".join(words_of(ref)[1:])
    place = ref.rpartition(":")[0] or (ref if os.path.dirname(ref) else "")
    return place.removesuffix(".py").removesuffix("/langgraph.json")


def _program_name(words: list[str]) -> str:
    if "-m" in words[:-1] and not any(word.endswith(CODE) for word in words):
        return _telling(words[words.index("-m") + 1].split(".")[::-1])
    return _telling(_names_in(PurePath(next((word for word in words if word.endswith(CODE)), words[0]))))


def _names_in(file: PurePath) -> list[str]:
    """The file's own name, and its folder's."""
    folders = [name for name in file.parts[:-1] if name not in (*_INNER_FOLDERS, file.anchor)]
    return [file.stem, *folders[-1:]]


def _telling(names: Iterable[str]) -> str:
    names = list(names)
    return next((name for name in names if name and name not in _GENERIC), names[0])
