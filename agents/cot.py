"""Chain of thought: one pass, no tools."""

from langgraph.runtime import Runtime

from bakeoff.agents.conversation import Conversation, Graph, opening
from bakeoff.core.agent import Agent, Attempt

PROMPT = "Think the task through step by step, then give your answer."


async def _reason(state: Conversation, runtime: Runtime[Attempt]) -> Conversation:
    return {"messages": [await runtime.context.model.ainvoke(state["messages"])]}


_GRAPH = Graph(Conversation, {"reason": _reason})


async def _work(attempt: Attempt) -> str:
    state = await _GRAPH.run(attempt, messages=opening(attempt, attempt.options["prompt"]))
    return str(state["messages"][-1].text)


AGENT = Agent(_work, {"prompt": PROMPT})
