"""An agent that must get its results from tools. An answer that no tool result supports is sent back."""

import re
from collections.abc import Iterator, Sequence
from fractions import Fraction

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, ToolMessage
from langgraph.types import Command

from bakeoff.agents.conversation import Conversation, Graph, use_tools, wants_tools, was_cut
from bakeoff.core.agent import Agent, Attempt
from bakeoff.core.answers.extraction import extract
from bakeoff.core.answers.numbers import agree, numbers_in, parse_number
from bakeoff.core.errors import GaveUp

PROMPT = (
    "Get every result from a tool; work nothing out yourself. Call a tool, read its result, and go on "
    "until a tool has given you the final result. Then give that as your answer."
)
SENT_BACK = "Have a tool work it out from the facts in the task, then answer with the tool's result."

_OPERAND = re.compile(r"\d{1,3}(?:,\d{3}){1,30}(?:\.\d{1,99})?|\d{0,99}\.?\d{1,99}(?:[eE][-+]?\d{1,2})?")


class _State(Conversation):
    sent_back: int


def _results(messages: Sequence[BaseMessage]) -> Iterator[str]:
    """The tools' results, leaving out errors and numbers that only repeat the call's arguments."""
    arguments: dict[str | None, str] = {}
    for message in messages:
        if isinstance(message, AIMessage):
            arguments |= {call["id"]: str(list(call["args"].values())) for call in message.tool_calls}
        elif isinstance(message, ToolMessage) and message.status == "success":
            result = str(message.text)
            if not _is_echo(arguments.get(message.tool_call_id, ""), result):
                yield result


def _is_echo(arguments: str, result: str) -> bool:
    """Whether the call calculated nothing, as with `18`, `(18)`, `18 * 1` and `18 + 0`."""
    number = parse_number(result)
    if number is None:
        return False
    operands = [Fraction(written.replace(",", "")) for written in _OPERAND.findall(arguments)]
    return operands == [abs(number.value)] or set(operands) - {0, 1} == {abs(number.value)}


def _objection(answer: str, results: Sequence[str], task: str) -> str | None:
    if not results:
        return "No tool has worked anything out for this answer."
    found = extract(answer, question=task)
    if found is None or found.number is None:
        return None
    # If no answer is marked and no result is a plain number, the last number may not be the answer.
    if found.rule == "last number" and not any(map(parse_number, results)):
        return None
    if any(agree(found.number, number) for result in results for number in numbers_in(result)):
        return None
    return f"No tool result gives {found.text}."


async def _reason(state: _State, attempt: Attempt) -> Command[str]:
    messages = state["messages"]
    choice = "auto" if any(_results(messages)) or not attempt.tools else "required"
    reply = await attempt.model.bind_tools(attempt.tools, tool_choice=choice).ainvoke(messages)
    if wants_tools(reply):
        return Command(update={"messages": [reply]}, goto="act")
    # Skip the check if the case has no tools, or if the reply was cut off and so has no answer.
    checked = attempt.tools and not was_cut(reply)
    return Command(update={"messages": [reply]}, goto="validate" if checked else ())


async def _validate(state: _State, attempt: Attempt) -> Command[str]:
    messages = state["messages"]
    objection = _objection(str(messages[-1].text), list(_results(messages)), attempt.prompt)
    if objection is None:
        return Command()
    attempt.note(objection, "violation")
    if state["sent_back"] >= attempt.options["max_retries"]:
        raise GaveUp(f"{objection} It was asked {state['sent_back'] + 1} times.")
    again = HumanMessage(f"{objection} {attempt.options['retry_prompt']}")
    return Command(update={"messages": [again], "sent_back": state["sent_back"] + 1}, goto="reason")


_GRAPH = Graph(_State, {"reason": _reason, "act": use_tools, "validate": _validate}, edges={"act": "reason"})


async def _work(attempt: Attempt) -> str:
    return await _GRAPH.converse(attempt, attempt.options["prompt"], sent_back=0)


AGENT = Agent(_work, {"prompt": PROMPT, "retry_prompt": SENT_BACK, "max_retries": 2})
