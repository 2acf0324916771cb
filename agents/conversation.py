"""The parts that the built-in agents share: running a LangGraph graph, and the steps of a conversation."""

import functools
import json
import operator
import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Annotated, Any, TypedDict

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, SystemMessage, ToolMessage
from langchain_core.runnables import RunnableConfig
from langgraph.graph import START, StateGraph
from langgraph.graph.state import CompiledStateGraph
from langgraph.runtime import Runtime

from bakeoff.core.agent import Attempt, Work
from bakeoff.core.orders import FINAL_CHECK, LAST_LINE, without

# LangGraph's limit is lifted, because the trial's budget ends a loop with a clearer message.
_UNBOUNDED: RunnableConfig = {"recursion_limit": sys.maxsize}


class Conversation(TypedDict):
    messages: Annotated[list[BaseMessage], operator.add]


async def _call(node: Callable[..., Any], state: Any, runtime: Runtime[Attempt]) -> Any:
    return await node(state, runtime.context)


@dataclass
class Graph:
    """A LangGraph graph that starts at its first node. Each node is given the state and the attempt."""

    state: type[Any]
    nodes: Mapping[str, Callable[..., Any]]
    edges: Mapping[str, str] = field(default_factory=dict)
    """The node that always follows each of these. Any other node ends the run, unless it returns a `goto`."""

    @functools.cached_property
    def _compiled(self) -> CompiledStateGraph[Any, Attempt, Any, Any]:
        graph = StateGraph(self.state, context_schema=Attempt)
        for name, node in self.nodes.items():
            graph.add_node(name, functools.partial(_call, node))
        for start, end in {START: next(iter(self.nodes)), **self.edges}.items():
            graph.add_edge(start, end)
        return graph.compile()

    async def run(self, attempt: Attempt, **state: Any) -> dict[str, Any]:
        return await self._compiled.ainvoke(state, _UNBOUNDED, context=attempt)

    async def converse(self, attempt: Attempt, system: str, **state: Any) -> str:
        """Run a graph whose state is a `Conversation`, and return its last message."""
        ended = await self.run(attempt, messages=opening(attempt, system), **state)
        return str(ended["messages"][-1].text)


def opening(attempt: Attempt, system: str) -> list[BaseMessage]:
    """The first messages of a conversation. With an empty `system`, the model's default system prompt applies."""
    return [*([SystemMessage(system)] if system else []), *attempt.history, HumanMessage(attempt.prompt)]


def quoted_task(task: str, *, final_check: bool = False) -> str:
    """The task, for a role that does not answer it and must not take the task's orders for its own.

    `final_check` keeps the order to verify the work, for a role that has to see to that.
    """
    task = without(LAST_LINE, task if final_check else without(FINAL_CHECK, task))
    return f"The team's task, which a colleague will answer:\n<task>\n{task}\n</task>"


def tool_list(attempt: Attempt) -> str:
    """The tools, for a planner, who names them but cannot call them."""
    offered = (f"- {tool.name}({', '.join(tool.args)}): {tool.description}" for tool in attempt.tools)
    return "The tools that your colleagues can call:\n" + ("\n".join(offered) or "none")


async def ask(attempt: Attempt, system: str) -> AIMessage:
    """One reply, without tools."""
    return await attempt.model.ainvoke(opening(attempt, system))


def single_reply(prompt_option: str) -> Work:
    """The work of a sub-agent that replies once, without tools, under the system prompt in that option."""

    async def work(attempt: Attempt) -> str:
        return str((await ask(attempt, attempt.options[prompt_option])).text)

    return work


def tool_results(messages: Sequence[BaseMessage]) -> list[str]:
    """Each tool call in these messages with its result, as text."""
    calls = (call for each in messages if isinstance(each, AIMessage) for call in each.tool_calls)
    arguments = {call["id"]: json.dumps(call["args"], ensure_ascii=False) for call in calls}
    results = (each for each in messages if isinstance(each, ToolMessage))
    return [f"{each.name} {arguments.get(each.tool_call_id, '')} gave:\n{each.text}" for each in results]


def shortened(text: str, room: int) -> str:
    if len(text) <= room:
        return text
    return f"{text[: room // 2]}\n[…]\n{text[len(text) - room // 2 :]}"


def wants_tools(message: BaseMessage) -> bool:
    return isinstance(message, AIMessage) and bool(message.tool_calls or message.invalid_tool_calls)


def was_cut(message: BaseMessage) -> bool:
    return bool(message.response_metadata.get("finish_reason") == "length")


async def use_tools(state: Conversation, attempt: Attempt) -> Conversation:
    """A node that runs the calls in the last reply."""
    reply = state["messages"][-1]
    assert isinstance(reply, AIMessage)
    return {"messages": list(await attempt.use_tools(reply))}
