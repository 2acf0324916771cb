"""A team: a planner splits the task, focused workers do the parts, and a verifier checks and sums up."""

import asyncio
import graphlib
import json
import re
from collections.abc import Iterable, Mapping, Sequence
from itertools import islice
from typing import Any, TypedDict

from bakeoff.agents.conversation import Graph, opening, quoted_task, tool_list, was_cut
from bakeoff.agents.single import MEMORY, work_through
from bakeoff.core.agent import Agent, Attempt
from bakeoff.core.errors import GaveUp, suggest
from bakeoff.core.plan import SubTask
from bakeoff.core.text import encodable, one_line

PLANNER = (
    "Split the task into as few sub-tasks as it needs, each for one worker. Do not do them, and plan no "
    'final check. Reply with only a JSON object whose list "subtasks" gives for each: "id" (a number), '
    '"task", "needs" (the ids that must be done first), "tools" (all that its worker may need) '
    'and "why".'
)
WORKER = (
    "You are one worker in a team. Do only your part, with the tools that you have; a colleague checks the "
    "whole at the end. Then report briefly what you did and found. The others see only your report."
)
VERIFIER = (
    "Workers have done the parts of the task. Check their work with your tools instead of trusting their "
    "reports, and mend what is wrong. What they changed has taken effect, so do not do it twice. "
    "Then give the final answer."
)


class _State(TypedDict, total=False):
    plan: list[SubTask]
    reports: dict[str, str]
    """By the sub-task's id."""
    answer: str


async def _plan(state: _State, attempt: Attempt) -> _State:
    cut = False
    tools, max_subtasks = [tool.name for tool in attempt.tools], attempt.options["max_subtasks"]

    async def plan(planner: Attempt) -> str:
        nonlocal cut
        model = planner.model.bind(json_schema=plan_schema(tools))
        reply = await model.ainvoke(opening(planner, planner.options["planner_prompt"]))
        cut = was_cut(reply)
        return str(reply.text)

    task = f"{quoted_task(attempt.prompt)}\n\n{tool_list(attempt)}\n\nPlan at most {max_subtasks} sub-tasks."
    objection = ""
    for _ in range(1 + max(0, attempt.options["max_replans"])):
        again = f"\n\nYour last plan could not be used. {objection} Plan again." if objection else ""
        reply = await attempt.delegate("planner", task + again, plan)
        try:
            if cut:
                raise BadPlan("It was too long, and was cut off.")
            steps = read_plan(reply, tools, max_subtasks)
        except BadPlan as fault:
            objection = str(fault)
            attempt.note(f"The plan was refused. {objection}", "violation")
        else:
            attempt.announce(steps)
            return {"plan": steps}
    raise GaveUp(f"The planner gave no usable plan. {objection}")


async def _carry_out(state: _State, attempt: Attempt) -> _State:
    """Run each sub-task as soon as those it needs are done.

    This is one node, because LangGraph runs nodes in lockstep: a sub-task would wait for others that it does not
    need.
    """
    steps = {step.id: step for step in state["plan"]}

    async def work(step: SubTask) -> str:
        reports = {need: await workers[need] for need in step.needs}
        return await _run_worker(attempt, step, _format_reports([steps[need] for need in reports], reports))

    workers: dict[str, asyncio.Task[str]] = {
        id: asyncio.create_task(work(step)) for id, step in steps.items()
    }
    try:
        return {"reports": dict(zip(workers, await asyncio.gather(*workers.values()), strict=True))}
    finally:
        for worker in workers.values():
            worker.cancel()
        await asyncio.gather(*workers.values(), return_exceptions=True)


async def _run_worker(attempt: Attempt, step: SubTask, earlier_reports: str) -> str:
    async def work(worker: Attempt) -> str:
        tools = [tool for tool in worker.tools if tool.name in step.tools or not step.tools]
        reply = await work_through(worker, worker.options["worker_prompt"], tools)
        if was_cut(reply):
            return "The report was cut off, so this part may not be done."
        return reply.text or "No report."

    parts = [
        quoted_task(attempt.prompt),
        earlier_reports and f"Done before you:\n{earlier_reports}",
        f"Your part:\n{step.task}",
    ]
    return await attempt.delegate(step.actor, "\n\n".join(filter(None, parts)), work)


def _format_reports(steps: Iterable[SubTask], reports: Mapping[str, str]) -> str:
    return "\n".join(f"{step.id}. {step.task}\nReport: {reports[step.id]}" for step in steps)


async def _verify(state: _State, attempt: Attempt) -> _State:
    async def verify(verifier: Attempt) -> str:
        return str((await work_through(verifier, verifier.options["verifier_prompt"], verifier.tools)).text)

    # The task comes last, because it ends with the form that the answer must take.
    task = f"The workers' parts:\n{_format_reports(state['plan'], state['reports'])}\n\nThe task:\n{attempt.prompt}"
    return {"answer": await attempt.delegate("verifier", task, verify)}


_GRAPH = Graph(
    _State,
    {"split": _plan, "carry_out": _carry_out, "verify": _verify},
    edges={"split": "carry_out", "carry_out": "verify"},
)


async def _work(attempt: Attempt) -> str:
    return str((await _GRAPH.run(attempt, plan=[]))["answer"])


AGENT = Agent(
    _work,
    {"planner_prompt": PLANNER, "worker_prompt": WORKER, "verifier_prompt": VERIFIER, **MEMORY}
    | {"max_subtasks": 8, "max_replans": 2},
    roles=("planner", "worker", "verifier", "summariser"),
)


# The names that models give these fields when the server does not enforce the schema.
_FIELD_NAMES = {
    "task": ("task", "description", "title"),
    "needs": ("needs", "depends_on", "dependencies", "after"),
    "why": ("why", "rationale", "reason"),
}


class BadPlan(Exception):
    """The plan cannot be used. The message tells the planner what to correct."""


def plan_schema(tools: Sequence[str]) -> dict[str, Any]:
    def exactly(**fields: Any) -> dict[str, Any]:
        return {"type": "object", "properties": fields, "required": [*fields], "additionalProperties": False}

    number, text = {"type": "integer"}, {"type": "string"}
    needs = {"type": "array", "items": number}
    names = {"type": "array", "items": text | ({"enum": [*tools]} if tools else {})}
    step = exactly(id=number, task=text, needs=needs, tools=names, why=text)
    return exactly(subtasks={"type": "array", "items": step})


def read_plan(reply: str, tools: Sequence[str], max_subtasks: int) -> list[SubTask]:
    listed = _find_subtasks(reply)
    if len(listed) > max_subtasks:
        raise BadPlan(f"It has {len(listed)} sub-tasks, and at most {max_subtasks} are allowed.")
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


def _find_subtasks(reply: str) -> list[dict[str, Any]]:
    """The sub-tasks of the last plan in the reply, which may be in a code fence or surrounded by prose."""
    found: list[dict[str, Any]] = []
    end = 0
    for match in islice(re.finditer(r'\[\s*\{|\{\s*"', reply), 200):
        if match.start() < end:
            continue
        try:
            value, end = json.JSONDecoder(strict=False).raw_decode(reply, match.start())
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
        next((fields[name] for name in names if name in fields), None) for names in _FIELD_NAMES.values()
    )
    if not isinstance(task, str) or not task.strip():
        raise BadPlan(f'Sub-task {number} has no "task".')
    # If the case has no tools, any tool that the plan names is harmless, and is ignored.
    chosen = _names_in(fields.get("tools")) if tools else ()
    if unknown := next((name for name in chosen if name not in tools), None):
        raise BadPlan(f"There is no tool named '{unknown}'.{suggest(unknown, tools)}")
    return SubTask(
        id=next(iter(_names_in(fields.get("id"))), str(number)),
        task=encodable(task.strip()),
        needs=_names_in(needs),
        tools=chosen,
        why=encodable(why.strip()) if isinstance(why, str) else "",
        actor=f"worker {number}",
    )


def _names_in(value: object) -> tuple[str, ...]:
    given = value if isinstance(value, list) else [value]
    if any(isinstance(each, list | dict) for each in given):
        raise BadPlan('"id", "needs" and "tools" may hold only numbers and names.')
    return tuple(dict.fromkeys(word for each in given if each is not None and (word := one_line(str(each)))))
