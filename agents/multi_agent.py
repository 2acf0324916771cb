"""A team: a planner, an executor with tools, and a verifier who may send the work back."""

from typing import TypedDict

from langgraph.types import Command

from bakeoff.agents.conversation import Graph, quoted_task, single_reply, tool_list
from bakeoff.agents.react import react
from bakeoff.agents.verdicts import evidence, review
from bakeoff.core.agent import Agent, Attempt

PLANNER = (
    "You plan; a colleague does the work. List the few steps that the task takes. Do not carry them out."
)
EXECUTOR = (
    "Do the task, following the plan where it is sound. Call a tool whenever it is more reliable than "
    "you are. When you are done, give your answer."
)
VERIFIER = (
    "Check a colleague's work against the task, and say briefly what is wrong, if anything. "
    "End with VERDICT: ACCEPT if the work is right, or VERDICT: REDO if it is not."
)


class _State(TypedDict, total=False):
    plan: str
    draft: str
    results: list[str]
    calls: int
    """The model calls that the draft took. A revision is expected to take as many."""
    objection: str
    revisions: int


async def _plan(state: _State, attempt: Attempt) -> _State:
    task = f"{quoted_task(attempt.prompt)}\n\n{tool_list(attempt)}\n\nWrite only the plan."
    return {"plan": await attempt.delegate("planner", task, single_reply("planner_prompt"))}


async def _execute(state: _State, attempt: Attempt) -> Command[str]:
    results = [*state["results"]]

    async def execute(executor: Attempt) -> str:
        draft = await react(executor, executor.options["executor_prompt"], results)
        executor.propose(draft)
        return draft

    steps_before = attempt.steps_left
    parts = [f"The plan:\n{state['plan']}"]
    if state["revisions"]:
        parts += [
            f"{evidence(attempt, results)}Your last try:\n{state['draft']}",
            f"It was sent back:\n{state['objection']}",
        ]
    # The task comes last, because it ends with the form that the answer must take.
    draft = await attempt.delegate("executor", "\n\n".join([*parts, f"The task:\n{attempt.prompt}"]), execute)
    calls = steps_before - attempt.steps_left
    # If there can be no further revision, a review could change nothing, so it is skipped.
    last = state["revisions"] >= attempt.options["max_revisions"] or attempt.steps_left <= calls
    return Command(update={"draft": draft, "results": results, "calls": calls}, goto=() if last else "verify")


async def _verify(state: _State, attempt: Attempt) -> Command[str]:
    task = (
        f"{quoted_task(attempt.prompt)}\n\n{evidence(attempt, state['results'])}"
        f"The work:\n{state['draft']}\n\nGive your verdict on this work."
    )
    work = single_reply("verifier_prompt")
    verdict = await review(attempt, "verifier", task, work, reserve=state["calls"])
    if verdict.accepted is not False:
        return Command()
    return Command(update={"objection": verdict.text, "revisions": state["revisions"] + 1}, goto="execute")


_GRAPH = Graph(_State, {"plan": _plan, "execute": _execute, "verify": _verify}, edges={"plan": "execute"})


async def _work(attempt: Attempt) -> str:
    return str((await _GRAPH.run(attempt, revisions=0, results=[]))["draft"])


AGENT = Agent(
    _work,
    {"planner_prompt": PLANNER, "executor_prompt": EXECUTOR, "verifier_prompt": VERIFIER, "max_revisions": 2},
    roles=("planner", "executor", "verifier"),
)
