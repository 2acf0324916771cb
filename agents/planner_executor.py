"""Plans one step at a time over a written memory, in the manner of OctoTools (Lu et al., 2025).

No call sees a conversation: each gets the task, the analysis and the memory afresh.
"""

from typing import TypedDict

from langgraph.types import Command

from bakeoff.agents.conversation import Graph, opening, quoted_task, single_reply, tool_list, tool_results
from bakeoff.agents.verdicts import review
from bakeoff.core.agent import Agent, Attempt
from bakeoff.core.orders import FINAL_CHECK, without

ANALYSIS = (
    "Analyse the task without solving it: what it asks for, what is unknown, and which tools could help."
)
STEP = (
    "Choose the one next step. Say what it is for, which tool it takes, if any, and the values that it needs."
)
EXECUTION = (
    "Carry out this one step and nothing more. Call the tool that it names; if it names none, work it out."
)
CHECK = (
    "Decide whether the memory shows that all that the task asks for is found and done. If not, say briefly "
    "what is missing. End with VERDICT: STOP if it is enough, or VERDICT: CONTINUE if it is not."
)
ANSWER = "Answer the task from what the memory holds, in the form that the task asks for."

_CALLS_PER_ROUND = 4
"""The model calls that one more round needs: the check, a plan, its execution, and the answer."""


class _State(TypedDict, total=False):
    analysis: str
    step: str
    memory: list[str]
    """Each step with its results."""
    missing: str
    used_tools: bool
    answer: str


def _task_text(attempt: Attempt, state: _State, *, tools: bool) -> str:
    """The parts that never change come first, so that a server's prompt cache can reuse them."""
    parts = [quoted_task(attempt.prompt, final_check=True)]
    if tools:
        parts.append(tool_list(attempt))
    if "analysis" in state:
        parts.append(f"The analysis:\n{state['analysis']}")
    if state["memory"]:
        parts.append("The memory:\n" + "\n".join(state["memory"]))
    return "\n\n".join(parts)


async def _analyse(state: _State, attempt: Attempt) -> _State:
    task = f"{_task_text(attempt, state, tools=True)}\n\nWrite only the analysis."
    return {"analysis": await attempt.delegate("planner", task, single_reply("analysis_prompt"))}


async def _plan(state: _State, attempt: Attempt) -> _State:
    parts = [_task_text(attempt, state, tools=True), state.get("missing", ""), "Write only the next step."]
    task = "\n\n".join(filter(None, parts))
    return {"step": await attempt.delegate("planner", task, single_reply("step_prompt"))}


async def _execute(state: _State, attempt: Attempt) -> Command[str]:
    results: list[str] = []

    async def execute(executor: Attempt) -> str:
        model = executor.model.bind_tools(executor.tools)
        reply = await model.ainvoke(opening(executor, executor.options["executor_prompt"]))
        results.extend(tool_results([reply, *await executor.use_tools(reply)]))
        return str(reply.text)

    task = f"{_task_text(attempt, state, tools=False)}\n\nYour step:\n{state['step']}"
    report = await attempt.delegate("executor", task, execute)
    entry = "\n".join([f"Step {len(state['memory']) + 1}: {state['step']}", *(results or [report])])
    memory = [*state["memory"], entry]
    # If there can be no further step, a check could change nothing, so it is skipped.
    last = len(memory) >= attempt.options["max_rounds"] or attempt.steps_left < _CALLS_PER_ROUND
    return Command(update={"memory": memory, "used_tools": bool(results)}, goto="answer" if last else "check")


async def _check(state: _State, attempt: Attempt) -> Command[str]:
    task = f"{_task_text(attempt, state, tools=False)}\n\nIs that enough?"
    work, words = single_reply("verifier_prompt"), ("STOP", "CONTINUE")
    verdict = await review(attempt, "verifier", task, work, words=words, reserve=_CALLS_PER_ROUND - 1)
    # Without a verdict, the work goes on for as long as steps use tools.
    if state["used_tools"] if verdict.accepted is None else not verdict.accepted:
        return Command(update={"missing": f"The last check:\n{verdict.text}"}, goto="plan")
    return Command(goto="answer")


async def _answer(state: _State, attempt: Attempt) -> _State:
    # The task comes last, because it ends with the form that the answer must take.
    task = (
        "The memory:\n"
        + "\n".join(state["memory"])
        + f"\n\nThe task:\n{without(FINAL_CHECK, attempt.prompt)}"
    )
    return {"answer": await attempt.delegate("planner", task, single_reply("answer_prompt"))}


_GRAPH = Graph(
    _State,
    {"analyse": _analyse, "plan": _plan, "execute": _execute, "check": _check, "answer": _answer},
    edges={"analyse": "plan", "plan": "execute"},
)


async def _work(attempt: Attempt) -> str:
    return str((await _GRAPH.run(attempt, memory=[]))["answer"])


AGENT = Agent(
    _work,
    {
        "analysis_prompt": ANALYSIS,
        "step_prompt": STEP,
        "executor_prompt": EXECUTION,
        "verifier_prompt": CHECK,
        "answer_prompt": ANSWER,
        "max_rounds": 50,
    },
    roles=("planner", "executor", "verifier"),
)
