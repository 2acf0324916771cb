"""Tools for models that have no tool calling: a call is a JSON object in the reply.

Unconstrained, a very small model describes a call instead of making it. Constrained to JSON after a tool
result, it gives an empty answer. So a schema constrains the first step only. The instructions give no sample
values, because such models copy them, and mention the direct answer last, or the models always choose it.
"""

import json
from typing import Any

from pydantic_core import from_json

from bakeoff.core.model import Message, Request, ToolCall, ToolSpec
from bakeoff.core.text import encodable
from bakeoff.providers.dialects import Schemas, recover

INSTRUCTIONS = """You can use these tools:
{tools}

To use a tool, reply with only a JSON object:
{forms}
Its result comes in the next message. Use a tool rather than guess what it would return.
Once the results settle the task, give your final reply in plain words.
Only if none of the tools fits the task, reply {{"answer": ...}} at once."""


def instructions(tools: tuple[ToolSpec, ...]) -> str:
    lines = [f"- {tool.name}: {tool.description} Arguments: {json.dumps(tool.parameters)}" for tool in tools]
    return INSTRUCTIONS.format(tools="\n".join(lines), forms="\n".join(map(_form, tools)))


def _form(tool: ToolSpec) -> str:
    required = tool.parameters.get("required")
    blanks = ", ".join(f"{json.dumps(name)}: ..." for name in required) if isinstance(required, list) else ""
    return f'{{"name": {json.dumps(tool.name)}, "arguments": {{{blanks}}}}}'


def rewrite(request: Request) -> Request:
    """The same request with no native tools, calls or results in it."""
    messages = _history(request.messages)
    if not request.tools:
        return request.model_copy(update={"messages": tuple(messages)})
    system = instructions(request.tools)
    if messages and messages[0].role == "system":
        system = f"{messages.pop(0).text}\n\n{system}"
    free = not request.require_tool and any(last.role == "tool" for last in request.messages[-1:])
    return Request(
        messages=(Message(role="system", text=system), *messages),
        json_schema=None if free else _step_schema(request),
        stop=request.stop,
        seed=request.seed,
    )


def _history(messages: tuple[Message, ...]) -> list[Message]:
    names = {call.id: call.name for message in messages for call in message.calls}
    written: list[Message] = []
    for message in messages:
        if message.calls:
            steps = [
                {"name": call.name, "arguments": call.malformed or call.arguments} for call in message.calls
            ]
            lines = [message.text, *(json.dumps(step, ensure_ascii=False) for step in steps)]
            message = Message(role="assistant", text="\n".join(filter(None, lines)))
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
        return {"type": "object", "properties": fields, "required": [*fields], "additionalProperties": False}

    steps = [step(name={"const": tool.name}, arguments=_embeddable(tool)) for tool in request.tools]
    return {"anyOf": steps if request.require_tool else [*steps, step(answer={"type": "string"})]}


def _embeddable(tool: ToolSpec) -> dict[str, Any]:
    # References are relative to a schema's root, and would dangle inside ours.
    if '"$ref"' in json.dumps(tool.parameters):
        return {"type": "object"}
    # Where further arguments are allowed, a small model invents them.
    return {"additionalProperties": not tool.parameters.get("properties"), **tool.parameters}


class StepReader:
    """Shows a streaming answer without the JSON around it. Prose passes through as it is."""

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
        return self.rest(_answer_so_far(self._raw) or "")

    def rest(self, text: str) -> str:
        """The part of `text` that has not been shown yet."""
        if self._prose or not text.startswith(self._shown):
            return ""
        new, self._shown = text[len(self._shown) :], text
        return new


def read_step(raw: str, tools: Schemas, whole: bool) -> tuple[str, list[ToolCall]]:
    """The prose and the calls of a reply, which need not have kept to the protocol."""
    if not whole:
        return _answer_so_far(raw) or raw, []
    try:
        step = json.loads(raw.strip().removeprefix("```json").strip("`"), strict=False)
    except (ValueError, RecursionError):
        step = None
    if not isinstance(step, dict) or step.keys() != {"answer"}:
        return recover(raw, tools)
    answer = step["answer"]
    return encodable(answer if isinstance(answer, str) else json.dumps(answer, ensure_ascii=False)), []


def _answer_so_far(raw: str) -> str | None:
    try:
        step = from_json(raw.encode(errors="replace"), allow_partial="trailing-strings")
    except ValueError:
        return None
    answer = step.get("answer") if isinstance(step, dict) and len(step) == 1 else None
    return answer if isinstance(answer, str) else None
