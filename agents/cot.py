"""Chain of thought: one pass, no tools."""

import functools

from langgraph.graph import START, StateGraph
from langgraph.runtime import Runtime

from bakeoff.agents.conversation import Conversation, Graph, opening, run
from bakeoff.core.agent import Agent, Attempt

PROMPT = "Think the task through step by step, then give your answer."


async def _reason(state: Conversation, runtime: Runtime[Attempt]) -> Conversation:
    return {"messages": [await runtime.context.model.ainvoke(state["messages"])]}


@functools.cache
def _graph() -> Graph:
    graph = StateGraph(Conversation, context_schema=Attempt)
    graph.add_node("reason", _reason)
    graph.add_edge(START, "reason")
    return graph.compile()


async def _work(attempt: Attempt) -> str:
    state = await run(_graph(), attempt, messages=opening(attempt, attempt.options["prompt"]))
    return str(state["messages"][-1].text)


AGENT = Agent(_work, {"prompt": PROMPT})
