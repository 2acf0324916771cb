"""A team: a researcher gathers findings until a critic is satisfied, and a writer answers from them.

Each member is also an agent of its own. A member's task says all that it must do, so any agent can
take its place.
"""

from typing import TypedDict

from langgraph.types import Command

from bakeoff.agents.conversation import Graph, quoted_task, single_reply
from bakeoff.agents.react import react
from bakeoff.agents.verdicts import evidence, review
from bakeoff.core.agent import Agent, Attempt
from bakeoff.core.orders import FINAL_CHECK, without

RESEARCHER = (
    "You are a researcher. Use your tools to get what the task needs, and follow up what they turn up. "
    "Report what you found and where, and say what you could not find. Do not guess."
)
CRITIC = (
    "You check a researcher's findings. They are enough if they agree with what the tools gave, and settle "
    "every part of the task or show that it cannot be settled. Be brief."
)
WRITER = "You write the final answer to a task. Rest it on the findings that you are given, and add no facts."

_CALLS_PER_ROUND = 4
"""The model calls that one more round needs: the review, a search, its report, and the writer's answer."""


async def _research(attempt: Attempt, results: list[str] | None = None) -> str:
    return await react(attempt, attempt.options["researcher_prompt"], results)


researcher = Agent(_research, {"researcher_prompt": RESEARCHER})
critic = Agent(single_reply("critic_prompt"), {"critic_prompt": CRITIC})
writer = Agent(single_reply("writer_prompt"), {"writer_prompt": WRITER})


class _State(TypedDict, total=False):
    findings: list[str]
    """One report for each round."""
    results: list[str]
    """What the tools gave in all rounds. A remote researcher adds none."""
    gaps: str
    answer: str


def _findings(state: _State) -> str:
    return "\n\n".join(["The findings so far:", *state["findings"]])


async def _gather(state: _State, attempt: Attempt) -> Command[str]:
    parts, results = [quoted_task(attempt.prompt, final_check=True)], [*state["results"]]
    if state["findings"]:
        parts += [_findings(state), f"A critic asks for more:\n{state['gaps']}"]
    task = "\n\n".join([*parts, "Find out what the task needs, and report what you found and where."])
    remark = ""

    async def research(member: Attempt) -> str:
        nonlocal remark
        report = await _research(member, results)
        if member.tools and not results:  # a model may report searches that it never made
            remark = "\n(The researcher called no tool, so none of this comes from one.)"
        return report

    report = await attempt.delegate("researcher", task, research)
    findings = [*state["findings"], (report.strip() or "Nothing was reported.") + remark]
    # If there can be no further round, a review could change nothing, so it is skipped.
    last = len(findings) >= attempt.options["max_rounds"] or attempt.steps_left < _CALLS_PER_ROUND
    return Command(update={"findings": findings, "results": results}, goto="write" if last else "review")


async def _review(state: _State, attempt: Attempt) -> Command[str]:
    task = (
        f"{quoted_task(attempt.prompt)}\n\n{evidence(attempt, state['results'])}{_findings(state)}\n\n"
        "If the findings are enough for the task, reply VERDICT: ACCEPT. If not, say what is wrong or what to "
        "look for next, and end with VERDICT: REDO."
    )
    verdict = await review(attempt, "critic", task, critic.work, reserve=_CALLS_PER_ROUND - 1)
    return Command(update={"gaps": verdict.text}, goto="gather" if verdict.accepted is False else "write")


async def _report(state: _State, attempt: Attempt) -> _State:
    task = (
        f"{_findings(state)}\n\nAnswer this task from those findings:\n{without(FINAL_CHECK, attempt.prompt)}"
    )
    return {"answer": await attempt.delegate("writer", task, writer.work)}


_GRAPH = Graph(_State, {"gather": _gather, "review": _review, "write": _report})


async def _work(attempt: Attempt) -> str:
    return str((await _GRAPH.run(attempt, findings=[], results=[]))["answer"])


AGENT = Agent(
    _work,
    {**researcher.options, **critic.options, **writer.options, "max_rounds": 3},
    roles=("researcher", "critic", "writer"),
)
