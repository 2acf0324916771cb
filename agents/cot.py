"""Chain of thought: one pass, no tools."""

from bakeoff.agents.conversation import Conversation, Graph
from bakeoff.core.agent import Agent, Attempt

PROMPT = "Think the task through step by step, then give your answer."


async def _reason(state: Conversation, attempt: Attempt) -> Conversation:
    return {"messages": [await attempt.model.ainvoke(state["messages"])]}


_GRAPH = Graph(Conversation, {"reason": _reason})


AGENT = Agent(lambda attempt: _GRAPH.converse(attempt, attempt.options["prompt"]), {"prompt": PROMPT})
