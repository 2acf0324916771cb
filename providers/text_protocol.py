"""Tools for models that have no tool calling: each reply is one JSON step, a call or the answer."""

import json
from collections.abc import Collection
from typing import Any

from pydantic_core import from_json

from bakeoff.core.model import Message, Request, ToolCall, ToolSpec
from bakeoff.providers.calls import as_call, recover

INSTRUCTIONS = """You can use these tools:
{tools}

Reply with one JSON object and nothing else. To use a tool:
{{"thought": "what you need next", "name": "the tool's name", "arguments": {{...}}}}
Its result comes in the next message. Use a tool rather than guess what it would return.
When you have all that you need:
{{"thought": "what you found", "answer": "your final reply, in the form that the task asks for"}}"""


def instructions(tools: tuple[ToolSpec, ...]) -> str:
    lines = [f"- {tool.name}: {tool.description} Arguments: {json.dumps(tool.parameters)}" for tool in tools]
    return INSTRUCTIONS.format(tools="\n".join(lines))


def rewrite(request: Request) -> Request:
    """The same request with no native tools, calls or results in it."""
    messages = _history(request.messages)
    if not request.tools:
        return request.model_copy(update={"messages": tuple(messages)})
    system = instructions(request.tools)
    if messages and messages[0].role == "system":
        system = f"{messages.pop(0).text}\n\n{system}"
    return Request(
        messages=(Message(role="system", text=system), *messages),
        json_schema=_step_schema(request),
        stop=request.stop,
        seed=request.seed,
    )


def _history(messages: tuple[Message, ...]) -> list[Message]:
    names = {call.id: call.name for message in messages for call in message.calls}
    written: list[Message] = []
    for message in messages:
        if message.calls:
            steps = [
                {"thought": message.text, "name": call.name, "arguments": call.malformed or call.arguments}
                for call in message.calls
            ]
            text = "\n".join(json.dumps(step, ensure_ascii=False) for step in steps)
            message = Message(role="assistant", text=text)
        elif message.role == "tool":
            name = names.get(message.call_id or "", "the tool")
            message = Message(role="user", text=f"Result of {name}: {message.text}")
        # Many chat templates insist that the speakers take turns.
        if written and message.role == written[-1].role == "user":
            message = Message(role="user", text=f"{written.pop().text}\n\n{message.text}")
        written.append(message)
    return written


def _step_schema(request: Request) -> dict[str, Any]:
    def step(**fields: Any) -> dict[str, Any]:
        fields = {"thought": {"type": "string"}, **fields}
        return {"type": "object", "properties": fields, "required": [*fields], "additionalProperties": False}

    steps = [step(name={"const": tool.name}, arguments=_embeddable(tool)) for tool in request.tools]
    return {"anyOf": steps if request.require_tool else [*steps, step(answer={"type": "string"})]}


def _embeddable(tool: ToolSpec) -> dict[str, Any]:
    # References are relative to a schema's root, and would dangle inside ours.
    return {"type": "object"} if '"$ref"' in json.dumps(tool.parameters) else tool.parameters


class StepReader:
    """Shows a streaming step as prose. A reply that is not a step passes through as it is."""

    def __init__(self) -> None:
        self._raw = ""
        self._parsed = 0
        self._shown = ""
        self._prose = False

    def feed(self, chunk: str) -> str:
        """The text to show next."""
        if self._prose:
            return chunk
        self._raw += chunk
        if self._raw.lstrip()[:1] not in ("", "{"):
            self._prose = True
            return self._raw
        # Parsing starts from the top each time, so long replies are parsed at growing intervals.
        if len(self._raw) < self._parsed * 1.005:
            return ""
        self._parsed = len(self._raw)
        return self.rest(_readable(_partial(self._raw)))

    def rest(self, text: str) -> str:
        """The part of `text` that has not been shown yet."""
        if self._prose or not text.startswith(self._shown):
            return ""
        new, self._shown = text[len(self._shown) :], text
        return new


def read_step(raw: str, tools: Collection[str]) -> tuple[str, list[ToolCall]]:
    """The prose and the calls of a whole reply, which need not have kept to the protocol."""
    body = raw.strip().removeprefix("```json").strip("`")
    try:
        step = json.loads(body, strict=False)
    except (ValueError, RecursionError):
        text, calls = recover(raw, tools)
        return (text, calls) if calls else (_readable(_partial(body)) or raw, [])
    if call := as_call(step, tools):
        return _readable(step), [call]
    if isinstance(step, dict) and "answer" in step and step.keys() <= {"thought", "answer"}:
        answer = step["answer"]
        return _readable(step | {"answer": answer if isinstance(answer, str) else json.dumps(answer)}), []
    return recover(raw, tools)


def _partial(raw: str) -> object:
    try:
        return from_json(raw.encode(errors="replace"), allow_partial="trailing-strings")
    except ValueError:
        return None


def _readable(step: object) -> str:
    parts = [step.get("thought"), step.get("answer")] if isinstance(step, dict) else []
    return "\n".join(part for part in parts if isinstance(part, str) and part)
