"""One agent with all the tools. When its context fills up, it goes on from a summary of its work so far."""

import json
from collections.abc import Sequence
from typing import TypedDict

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, SystemMessage, ToolMessage
from langchain_core.tools import BaseTool
from langgraph.types import Command

from bakeoff.agents.conversation import Graph, opening, quoted_task, shortened, wants_tools
from bakeoff.core.agent import Agent, Attempt

PROMPT = "Do the whole task yourself, with your tools. Read each result before you go on. Then answer."
SUMMARISER = (
    "Summarise this work so that it can go on without the log: what is done, what was found, what failed, "
    "and what is left. Keep names and figures exact. Be brief."
)
MEMORY = {"summary_prompt": SUMMARISER, "summarise_at": 0.8, "context": 0}
"""The options of every agent that uses `work_through`. A context of 0 means the model's own size."""

# The figure for code and JSON. It is low for prose, so estimates err towards summarising early.
_CHARACTERS_PER_TOKEN = 3


class _State(TypedDict, total=False):
    system: str
    tools: Sequence[BaseTool]
    summary: str
    work: list[BaseMessage]
    """Replies and tool results since the summary."""


def _messages(state: _State, attempt: Attempt) -> list[BaseMessage]:
    messages = opening(attempt, state["system"])
    if state["summary"]:
        messages[-1] = HumanMessage(
            f"{attempt.prompt}\n\nYour work so far:\n{state['summary']}\n\nGo on from there."
        )
    return [*messages, *state["work"]]


async def _reason(state: _State, attempt: Attempt) -> Command[str]:
    reply = await attempt.model.bind_tools(state["tools"]).ainvoke(_messages(state, attempt))
    return Command(update={"work": [*state["work"], reply]}, goto="act" if wants_tools(reply) else ())


async def _act(state: _State, attempt: Attempt) -> Command[str]:
    reply = state["work"][-1]
    assert isinstance(reply, AIMessage)
    results = await attempt.use_tools(reply, only=[tool.name for tool in state["tools"]])
    work, context = [*state["work"], *results], attempt.options["context"] or attempt.context
    usage = reply.usage_metadata
    used = usage["total_tokens"] if usage else _tokens(_log(_messages(state, attempt)))
    used += _tokens(_log(results))
    # If the task alone nearly fills the context, summarising a very short history would free no room.
    full = (
        context and used >= context * attempt.options["summarise_at"] and _tokens(_log(work)) > context / 20
    )
    if full:
        attempt.note(f"About {used:,} of {context:,} tokens are in use, so the history is summarised.")
    return Command(update={"work": work}, goto="summarise" if full else "reason")


async def _summarise(state: _State, attempt: Attempt) -> _State:
    async def summarise(summariser: Attempt) -> str:
        context = attempt.options["context"] or summariser.context or attempt.context or 0
        log = shortened(summariser.prompt, context * _CHARACTERS_PER_TOKEN * 2 // 3)
        asked = [SystemMessage(attempt.options["summary_prompt"]), HumanMessage(log)]
        # If the summary is empty, keep part of the log, or the agent would start over.
        return (await summariser.model.ainvoke(asked)).text.strip() or shortened(log, len(log) // 5)

    earlier = f"Earlier work:\n{state['summary']}\n\n" if state["summary"] else ""
    task = f"{quoted_task(attempt.prompt)}\n\n{earlier}The log:\n{_log(state['work'])}"
    return {"summary": await attempt.delegate("summariser", task, summarise), "work": []}


def _log(messages: Sequence[BaseMessage]) -> str:
    lines = []
    for message in messages:
        lines.append(f"Result: {message.text}" if isinstance(message, ToolMessage) else message.text)
        for call in message.tool_calls if isinstance(message, AIMessage) else ():
            lines.append(f"Called {call['name']} {json.dumps(call['args'], ensure_ascii=False)}")
    return "\n".join(filter(None, lines))


def _tokens(text: str) -> int:
    return len(text.encode(errors="replace")) // _CHARACTERS_PER_TOKEN


_GRAPH = Graph(
    _State, {"reason": _reason, "act": _act, "summarise": _summarise}, edges={"summarise": "reason"}
)


async def work_through(attempt: Attempt, system: str, tools: Sequence[BaseTool]) -> AIMessage:
    """Let the model call these tools, summarising its history when needed, and return its final reply."""
    state = await _GRAPH.run(attempt, system=system, tools=tools, summary="", work=[])
    reply: AIMessage = state["work"][-1]
    return reply


async def _work(attempt: Attempt) -> str:
    return str((await work_through(attempt, attempt.options["prompt"], attempt.tools)).text)


AGENT = Agent(_work, {"prompt": PROMPT, **MEMORY}, roles=("summariser",))
