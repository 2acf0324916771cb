"""What differs between two contenders: their settings, prompts and files."""

import difflib
import re
from collections.abc import Iterator
from itertools import islice
from typing import Literal

from pydantic import JsonValue

from bakeoff.core.events import ModelCalled
from bakeoff.core.record import Record
from bakeoff.core.report import Block, Code, Line, Span, Tone
from bakeoff.core.text import one_line
from bakeoff.core.trial import COUNTED
from bakeoff.engine.config.overrides import as_text, settings_of
from bakeoff.engine.run.versions import Version
from bakeoff.engine.store import Store
from bakeoff.engine.store.filters import Filter

_SHORT_VALUE = 40
_CONTEXT_WORDS = 8
_MOST_WORDS = 4000
"""Comparing word by word takes quadratic time, so longer texts are compared line by line."""
_BRIEF_LINES = 100
_TRIALS_READ = 5
_RUN_SETTINGS = ("tools", "mcp_config", "simulator", "seed")


class Change(Record):
    name: str
    """A setting as `--set` names it, or a file's path."""
    kind: Literal["setting", "file"] = "setting"
    before: JsonValue = None
    after: JsonValue = None
    """With `before`: the value, or a file's hash. None if it is unset or absent."""
    diff: str = ""
    """A unified diff. Empty for a file whose text is not stored."""


def changes(store: Store, before: Version, after: Version) -> list[Change]:
    old, new = _settings(before), _settings(after)
    if before.contender.tool_descriptions.keys() != after.contender.tool_descriptions.keys():
        described = before.contender.tool_descriptions | after.contender.tool_descriptions
        for settings, version in ((old, before), (new, after)):
            offered = offered_tools(store, version)
            for name in described:
                settings.setdefault(f"tool.{name}", offered.get(name))
    found = [
        Change(name=name, before=was, after=now, diff=_unified(name, as_text(was), as_text(now)))
        for name in old | new
        if (was := old.get(name)) != (now := new.get(name))
    ]
    one, other = before.contender, after.contender
    for role, spec in one.models.items():
        if (
            (now_spec := other.models.get(role))
            and now_spec.ref == spec.ref
            and now_spec.digest != spec.digest
        ):
            found.append(Change(name=f"weights of {spec.ref}", before=spec.digest, after=now_spec.digest))
    files = list(_files(store, before, after))
    if not files and one.agent == other.agent and one.source_hash != other.source_hash:
        files = [Change(name=one.agent, kind="file", before=one.source_hash, after=other.source_hash)]
    return [*found, *files]


def offered_tools(store: Store, version: Version, trial: int | None = None) -> dict[str, str]:
    """The description of each tool that the contender's models were offered, in this trial and its first few."""
    chosen = Filter(runs=(version.run.id,), contender=version.contender.label, statuses=COUNTED)
    trials = [*filter(None, [trial]), *(row.id for row in store.trials.rows(chosen, count=_TRIALS_READ))]
    calls = (
        event for each in trials for event in store.trials.events(each) if isinstance(event, ModelCalled)
    )
    return {tool.name: tool.description for call in calls for tool in call.tools or ()}


def _settings(version: Version) -> dict[str, JsonValue]:
    of_run = version.run.experiment.model_dump(mode="json", include=set(_RUN_SETTINGS))
    return {"agent": version.contender.agent, **of_run, **settings_of(version.contender)}


def _files(store: Store, before: Version, after: Version) -> Iterator[Change]:
    old, new = before.contender.files, after.contender.files
    if changed := [path for path in old | new if old.get(path) != new.get(path)]:
        was, now = (store.runs.files(each.run.id, each.contender) for each in (before, after))
        for path in changed:
            stored = (path in was or path not in old) and (path in now or path not in new)
            diff = _unified(path, was.get(path, ""), now.get(path, "")) if stored else ""
            yield Change(name=path, kind="file", before=old.get(path), after=new.get(path), diff=diff)


def _unified(name: str, before: str, after: str) -> str:
    return "\n".join(
        difflib.unified_diff(before.splitlines(), after.splitlines(), name, name, n=2, lineterm="")
    )


def change_blocks(found: tuple[Change, ...], *, brief: bool = False) -> list[Block]:
    """`brief` leaves out the unchanged lines around a change to a file."""
    if not found:
        return [Line([("Nothing changed: any difference is chance, or comes from outside.", "muted")])]
    width = min(18, max(len(each.name) for each in found))
    return [block for each in found for block in _blocks(each, [(f"{each.name:<{width}}  ", "muted")], brief)]


def _blocks(change: Change, lead: list[Span], brief: bool) -> Iterator[Block]:
    before, after = as_text(change.before), as_text(change.after)
    if change.kind == "file" or len((before + after).split()) > _MOST_WORDS:
        state = "added" if change.before is None else "removed" if change.after is None else "changed"
        yield Line([state if change.diff else f"{state}; its text is not stored"], lead)
        if brief:
            changed = (line for line in change.diff.split("\n")[2:] if line.startswith(("+", "-")))
            for line in islice(changed, _BRIEF_LINES):
                yield Line([(one_line(f"{line[0]} {line[1:]}", 200), "good" if line[0] == "+" else "bad")])
        elif change.diff:
            yield Code(change.diff.split("\n", 2)[2], "diff")
    elif max(len(before), len(after)) <= _SHORT_VALUE and "\n" not in before + after:
        yield Line([(before or "unset", "bad"), (" → ", "faint"), (after or "unset", "good")], lead)
    else:
        yield Line(list(_word_diff(before, after)), lead)


def _word_diff(before: str, after: str) -> Iterator[tuple[str, Tone]]:
    """The text once, with `[-removed-]` and `[+added+]`, and without long stretches that are the same."""
    old, new = (re.findall(r"\S+|\s+", text) for text in (before, after))
    matcher, kept = difflib.SequenceMatcher(str.isspace, old, new, autojunk=False), _CONTEXT_WORDS * 2
    steps = matcher.get_opcodes()
    if 2 * sum(len("".join(old[a:b]).strip()) for tag, a, b, *_ in steps if tag == "equal") < min(
        len(before), len(after)
    ):
        steps = [("replace", 0, len(old), 0, len(new))]  # a rewrite reads better whole
    for place, (tag, start, end, new_start, new_end) in enumerate(steps):
        words = old[start:end]
        if tag == "equal":
            head, tail = words[: kept * (place > 0)], words[-kept:] if place + 1 < len(steps) else []
            shown = (
                [*head, " … " if head and tail else "…", *tail]
                if len(words) > len(head + tail) + 4
                else words
            )
            yield "".join(shown).replace("\n", " "), "plain"
            continue
        for sign, text in (("-", words), ("+", new[new_start:new_end])):
            if text:
                yield f"[{sign}{''.join(text).replace(chr(10), '↵')}{sign}]", "bad" if sign == "-" else "good"
