"""Reading a planner's reply as sub-tasks that can be carried out."""

import graphlib
import json
import re
from collections.abc import Sequence
from itertools import islice
from typing import Any

from bakeoff.core.errors import suggest
from bakeoff.core.plan import SubTask
from bakeoff.core.text import encodable, one_line

# What models call the fields when the server does not hold them to the schema.
_NAMES = {
    "task": ("task", "description", "title"),
    "needs": ("needs", "depends_on", "dependencies", "after"),
    "why": ("why", "rationale", "reason"),
}


class BadPlan(Exception):
    """The message tells the planner what to mend."""


def plan_schema(tools: Sequence[str]) -> dict[str, Any]:
    def exactly(**fields: Any) -> dict[str, Any]:
        return {"type": "object", "properties": fields, "required": [*fields], "additionalProperties": False}

    number, text = {"type": "integer"}, {"type": "string"}
    needs = {"type": "array", "items": number}
    names = {"type": "array", "items": text | ({"enum": [*tools]} if tools else {})}
    step = exactly(id=number, task=text, needs=needs, tools=names, why=text)
    return exactly(subtasks={"type": "array", "items": step})


def read_plan(reply: str, tools: Sequence[str], most: int) -> list[SubTask]:
    listed = _listed(reply)
    if len(listed) > most:
        raise BadPlan(f"It has {len(listed)} sub-tasks, and at most {most} are allowed.")
    plan = [_subtask(fields, number, tools) for number, fields in enumerate(listed, 1)]
    ids = [step.id for step in plan]
    for step in plan:
        if ids.count(step.id) > 1:
            raise BadPlan(f"Two sub-tasks have the id {step.id}.")
        if unknown := next((need for need in step.needs if need not in ids), None):
            raise BadPlan(f"Sub-task {step.id} needs {unknown}, which is not in the plan.")
    try:
        graphlib.TopologicalSorter({step.id: step.needs for step in plan}).prepare()
    except graphlib.CycleError as error:
        raise BadPlan(f"Its dependencies form a cycle: {' → '.join(error.args[1])}.") from None
    return plan


def _listed(reply: str) -> list[dict[str, Any]]:
    """The sub-tasks of the last plan in the reply, which may be fenced or among prose."""
    found: list[dict[str, Any]] = []
    end = 0
    for opening in islice(re.finditer(r'\[\s*\{|\{\s*"', reply), 200):
        if opening.start() < end:
            continue
        try:
            value, end = json.JSONDecoder(strict=False).raw_decode(reply, opening.start())
        except (ValueError, RecursionError):
            continue
        for each in value.values() if isinstance(value, dict) else [value]:
            if each and isinstance(each, list) and all(isinstance(step, dict) for step in each):
                found = each
    if not found:
        raise BadPlan("It is not a JSON object with a list of one or more sub-tasks.")
    return found


def _subtask(fields: dict[str, Any], number: int, tools: Sequence[str]) -> SubTask:
    task, needs, why = (
        next((fields[name] for name in names if name in fields), None) for names in _NAMES.values()
    )
    if not isinstance(task, str) or not task.strip():
        raise BadPlan(f'Sub-task {number} has no "task".')
    # With no tools on offer there is none to choose, and whatever it names does no harm.
    chosen = _words(fields.get("tools")) if tools else ()
    if unknown := next((name for name in chosen if name not in tools), None):
        raise BadPlan(f"There is no tool named '{unknown}'.{suggest(unknown, tools)}")
    return SubTask(
        id=next(iter(_words(fields.get("id"))), str(number)),
        task=encodable(task.strip()),
        needs=_words(needs),
        tools=chosen,
        why=encodable(why.strip()) if isinstance(why, str) else "",
        actor=f"worker {number}",
    )


def _words(value: object) -> tuple[str, ...]:
    given = value if isinstance(value, list) else [value]
    if any(isinstance(each, list | dict) for each in given):
        raise BadPlan('"id", "needs" and "tools" may hold only numbers and names.')
    return tuple(dict.fromkeys(word for each in given if each is not None and (word := one_line(str(each)))))
