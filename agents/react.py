"""Reason and act: the model calls tools for as long as it wants to, and then answers."""

from langgraph.types import Command

from bakeoff.agents.conversation import Conversation, Graph, opening, tool_results, use_tools, wants_tools
from bakeoff.core.agent import Agent, Attempt

PROMPT = (
    "Work step by step. Call a tool whenever it is more reliable than you are, and read its result "
    "before you go on. When you are done, give your answer."
)


async def _reason(state: Conversation, attempt: Attempt) -> Command[str]:
    reply = await attempt.model.bind_tools(attempt.tools).ainvoke(state["messages"])
    return Command(update={"messages": [reply]}, goto="act" if wants_tools(reply) else ())


_GRAPH = Graph(Conversation, {"reason": _reason, "act": use_tools}, edges={"act": "reason"})


async def react(attempt: Attempt, system: str, results: list[str] | None = None) -> str:
    """Let the model call tools until it answers, and return the answer. What they gave is added to `results`."""
    start = opening(attempt, system)
    messages = (await _GRAPH.run(attempt, messages=start))["messages"][len(start) :]
    if results is not None:
        results += tool_results(messages)
    return str(messages[-1].text)


AGENT = Agent(lambda attempt: react(attempt, attempt.options["prompt"]), {"prompt": PROMPT})
