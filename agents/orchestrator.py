"""A team: a planner splits the task, focused workers do the parts, and a verifier checks and sums up."""

import asyncio
import functools
import graphlib
from collections.abc import Iterable, Mapping
from typing import TypedDict

from langgraph.graph import START, StateGraph
from langgraph.runtime import Runtime

from bakeoff.agents.conversation import Graph, opening, run, was_cut
from bakeoff.agents.planning import BadPlan, plan_schema, read_plan
from bakeoff.agents.single import MEMORY, work_through
from bakeoff.core.agent import Agent, Attempt
from bakeoff.core.errors import GaveUp
from bakeoff.core.plan import SubTask

PLANNER = (
    "Split the task into as few sub-tasks as it needs, each for one worker. Do not do them, and plan no "
    'final check. Reply with only a JSON object whose list "subtasks" gives for each: "id" (a number), '
    '"task", "needs" (the ids that must be done first), "tools" (those it takes) and "why".'
)
WORKER = "You are one worker in a team. Do only your part, with your tools. Then report briefly what you did."
VERIFIER = (
    "Workers have done the parts of the task. Check their work with your tools instead of trusting their "
    "reports, and mend what is wrong. Then give the final answer."
)


class _State(TypedDict, total=False):
    plan: list[SubTask]
    reports: dict[str, str]
    """By the sub-task's id."""
    answer: str


async def _plan(state: _State, runtime: Runtime[Attempt]) -> _State:
    attempt, cut = runtime.context, False
    tools, most = [tool.name for tool in attempt.tools], attempt.options["max_subtasks"]

    async def plan(planner: Attempt) -> str:
        nonlocal cut
        model = planner.model.bind(json_schema=plan_schema(tools))
        reply = await model.ainvoke(opening(planner, planner.options["planner_prompt"]))
        cut = was_cut(reply)
        return str(reply.text)

    offered = "\n".join(f"- {tool.name}: {_first_line(tool.description)}" for tool in attempt.tools) or "none"
    task = f"The task:\n{attempt.prompt}\n\nThe workers' tools:\n{offered}\n\nPlan at most {most} sub-tasks."
    objection = ""
    for _ in range(1 + max(0, attempt.options["max_replans"])):
        again = f"\n\nYour last plan could not be used. {objection} Plan again." if objection else ""
        reply = await attempt.delegate("planner", task + again, plan)
        try:
            if cut:
                raise BadPlan("It was too long, and was cut off.")
            steps = read_plan(reply, tools, most)
        except BadPlan as fault:
            objection = str(fault)
            attempt.note(f"The plan was refused. {objection}", "violation")
        else:
            attempt.announce(steps)
            return {"plan": steps}
    raise GaveUp(f"The planner gave no usable plan. {objection}")


def _first_line(text: str) -> str:
    return text.strip().partition("\n")[0][:200]


async def _carry_out(state: _State, runtime: Runtime[Attempt]) -> _State:
    """One node, because a graph moves in lockstep: a sub-task would wait for others that it does not need."""
    steps, reports = {step.id: step for step in state["plan"]}, dict[str, str]()
    order = graphlib.TopologicalSorter({step.id: step.needs for step in state["plan"]})
    order.prepare()
    going: dict[asyncio.Future[str], str] = {}
    try:
        while order.is_active():
            for ready in sorted(order.get_ready(), key=list(steps).index):
                handed = _reported([steps[need] for need in steps[ready].needs], reports)
                going[asyncio.ensure_future(_do(runtime.context, steps[ready], handed))] = ready
            done, _ = await asyncio.wait(going, return_when="FIRST_COMPLETED")
            for worker in done:
                reports[going[worker]] = worker.result()
                order.done(going.pop(worker))
    finally:
        for worker in going:
            worker.cancel()
        await asyncio.gather(*going, return_exceptions=True)
    return {"reports": reports}


async def _do(attempt: Attempt, step: SubTask, handed: str) -> str:
    async def work(worker: Attempt) -> str:
        tools = [tool for tool in worker.tools if tool.name in step.tools or not step.tools]
        reply = await work_through(worker, worker.options["worker_prompt"], tools)
        return (
            "The report was cut off, so this part may not be done."
            if was_cut(reply)
            else reply.text or "No report."
        )

    parts = [
        f"The team's task:\n{attempt.prompt}",
        handed and f"Done before you:\n{handed}",
        f"Your part:\n{step.task}",
    ]
    return await attempt.delegate(step.actor, "\n\n".join(filter(None, parts)), work)


def _reported(steps: Iterable[SubTask], reports: Mapping[str, str]) -> str:
    return "\n".join(f"{step.id}. {step.task}\nReport: {reports[step.id]}" for step in steps)


async def _verify(state: _State, runtime: Runtime[Attempt]) -> _State:
    async def verify(verifier: Attempt) -> str:
        return str((await work_through(verifier, verifier.options["verifier_prompt"], verifier.tools)).text)

    attempt = runtime.context
    # The task comes last, because it ends with the form that the answer must take.
    task = f"The workers' parts:\n{_reported(state['plan'], state['reports'])}\n\nThe task:\n{attempt.prompt}"
    return {"answer": await attempt.delegate("verifier", task, verify)}


@functools.cache
def _graph() -> Graph:
    graph = StateGraph(_State, context_schema=Attempt)
    graph.add_sequence([("split", _plan), ("carry_out", _carry_out), ("verify", _verify)])
    graph.add_edge(START, "split")
    return graph.compile()


async def _work(attempt: Attempt) -> str:
    return str((await run(_graph(), attempt, reports={}))["answer"])


AGENT = Agent(
    _work,
    {"planner_prompt": PLANNER, "worker_prompt": WORKER, "verifier_prompt": VERIFIER, **MEMORY}
    | {"max_subtasks": 8, "max_replans": 2},
    roles=("planner", "worker", "verifier", "summariser"),
)
