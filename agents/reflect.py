"""Self-refinement: a draft, a critique of it, and a revision, until the critic has nothing to object to."""

from typing import TypedDict

from langgraph.types import Command

from bakeoff.agents.conversation import Graph, quoted_task, single_reply
from bakeoff.agents.react import PROMPT, react
from bakeoff.agents.verdicts import evidence, review
from bakeoff.core.agent import Agent, Attempt

CRITIC = (
    "Read a draft closely: look for a misread task, a missed condition and a slip in the working. "
    "Name each fault and how to mend it, and end with VERDICT: REDO. "
    "If you find none, end with VERDICT: ACCEPT."
)


class _State(TypedDict, total=False):
    draft: str
    results: list[str]
    calls: int
    """The model calls that the draft took. A revision is expected to take as many."""
    critique: str
    revisions: int


async def _write(state: _State, attempt: Attempt) -> Command[str]:
    results = [*state["results"]]

    async def write(writer: Attempt) -> str:
        draft = await react(writer, writer.options["prompt"], results)
        writer.propose(draft)
        return draft

    name, task = "drafter", attempt.prompt
    if state["revisions"]:
        earlier = f"{evidence(attempt, results)}Your draft:\n{state['draft']}\n\nA critique of it:\n{state['critique']}"
        name, task = "reviser", f"{earlier}\n\nDo the task again, and mend what was wrong:\n{task}"
    steps_before = attempt.steps_left
    draft = await attempt.delegate(name, task, write)
    calls = steps_before - attempt.steps_left
    last = state["revisions"] >= attempt.options["max_revisions"] or attempt.steps_left <= calls
    return Command(
        update={"draft": draft, "results": results, "calls": calls}, goto=() if last else "critique"
    )


async def _critique(state: _State, attempt: Attempt) -> Command[str]:
    seen = evidence(attempt, state["results"])
    task = f"{quoted_task(attempt.prompt)}\n\n{seen}The draft:\n{state['draft']}\n\nCritique this draft."
    found = await review(attempt, "critic", task, single_reply("critic_prompt"), reserve=state["calls"])
    # A critique without a verdict may still name faults, so only an acceptance ends the work.
    if found.accepted:
        return Command()
    return Command(update={"critique": found.text, "revisions": state["revisions"] + 1}, goto="write")


_GRAPH = Graph(_State, {"write": _write, "critique": _critique})


async def _work(attempt: Attempt) -> str:
    return str((await _GRAPH.run(attempt, revisions=0, results=[]))["draft"])


AGENT = Agent(
    _work,
    {"prompt": PROMPT, "critic_prompt": CRITIC, "max_revisions": 1},
    roles=("drafter", "critic", "reviser"),
)
