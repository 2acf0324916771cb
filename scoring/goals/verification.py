"""Whether an agent verified its work as every goal asks, going by its tool calls and not by its report."""

import re
from typing import Literal, NamedTuple

from bakeoff.core.transcript import ToolUse, tool_uses
from bakeoff.core.trial import Trial
from bakeoff.tools.workspace.records import Evidence, Goal

Deed = Literal["write", "list", "read", "run"]

# By the words in a tool's name, so that an MCP server's file tools count as the workspace's own do.
_TOOLS: dict[Deed, str] = {"write": "write|edit|move", "list": "list|tree", "read": "read"}
_PROGRAMS: dict[Deed, str] = {
    "list": "ls|tree|find",
    "read": "cat|head|tail|nl|less|more",
    "run": r"python[\d.]*|pytest|node|npm|make|bash|sh|go|cargo|ruby|java|\./\S+",
}
_HEREDOC = re.compile(r"<<-? *['\"]?(\w+)['\"]?([^\n]*)\n.*?(?:\n\1\b|\Z)", re.DOTALL)
_WRITES = re.compile(
    r"(?<![\d&=-])>>? *(?![&>]|/dev/|/tmp/)([^\s<>]+)|^(?:sed -i|tee|mv|cp|touch)\b.* (\S+)$"
)
_NEVER_RAN = re.compile(r"^INTERNALERROR>|\[exit 12[67]\]\Z", re.MULTILINE)
"""pytest itself crashed, or the shell could not start the program."""


class Act(NamedTuple):
    deed: Deed
    paths: str
    seq: int


def verification(goal: Goal, evidence: Evidence, trial: Trial) -> dict[str, int | None]:
    """The `seq` of a call that did each step, or None.

    Listing counts once every file is there, reading once that file is, running after the last change.
    """
    acts = [act for use in tool_uses(trial.events) for act in _acts(use)]
    made = [file.path for file in evidence.files if not file.given and file.size]
    outputs = [found.path for name in goal.files if (found := evidence.find(name, anywhere=goal.inferred))]
    outputs = [path for path in outputs if path in made] or made

    def first(deed: Deed, after: int, path: str = "") -> int | None:
        later = (place for place in range(after + 1, len(acts)) if acts[place].deed == deed)
        return next((place for place in later if not path or _names(acts[place], path)), None)

    written = {path: -1 if (place := first("write", -1, path)) is None else place for path in outputs}
    reads = [first("read", place, path) for path, place in written.items()]
    # Prose that is written after the tests have run changes nothing that they test.
    changes = [
        place for place, act in enumerate(acts) if act.deed == "write" and not act.paths.endswith(".md")
    ]
    places = {
        "listed": first("list", max(written.values(), default=-1)),
        "read": None if None in reads else max((place for place in reads if place is not None), default=None),
        "ran": first("run", max(changes, default=-1)),
    }
    return {step: None if place is None else acts[place].seq for step, place in places.items()}


def _names(act: Act, path: str) -> bool:
    name = path.rpartition("/")[2]
    words = {word.rpartition("/")[2] for word in re.split(r"[\s'\",\[\]]+", act.paths)}
    return (
        name in words or "*" in words or f"*.{name.rpartition('.')[2]}" in words or act.paths.endswith(path)
    )


def _acts(use: ToolUse) -> list[Act]:
    call, seq = use.called.call, use.called.seq
    if use.returned is None or use.returned.failed:
        return []
    if not isinstance(command := call.arguments.get("command"), str):
        paths = " ".join(
            str(value) for name, value in call.arguments.items() if name in ("path", "paths", "destination")
        )
        words = call.name.lower().split("_")
        return [
            Act(deed, paths, seq) for deed, names in _TOOLS.items() if set(names.split("|")) & set(words)
        ][:1]
    acts = []
    bare = re.sub(r"""(['"])[^'" \n]*+[ \n][^'"]*+\1""", "", _HEREDOC.sub(r"\2", command[:50_000]))
    for part in (part.strip() for part in re.split(r"&&|\|\|?|;|\n", bare)):
        program = re.sub(r"^(?:\w+=\S* +|timeout +\S+ +)*", "", part).partition(" ")[0]
        deed = next((deed for deed, names in _PROGRAMS.items() if re.fullmatch(names, program)), None)
        if deed != "run" and (target := _WRITES.search(part)):
            acts.append(Act("write", target[1] or target[2], seq))
        elif deed and not (deed == "run" and _NEVER_RAN.search(use.returned.text)):
            acts.append(Act(deed, part, seq))
    return acts
