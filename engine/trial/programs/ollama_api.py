"""Ollama's chat API, as a server speaks it."""

import json
from collections.abc import Iterator
from datetime import UTC, datetime

from bakeoff.core.model import Message, Reply, Request, ToolCall
from bakeoff.engine.trial.programs.openai_api import chat_message
from bakeoff.engine.trial.programs.protocol import (
    Json,
    ModelApi,
    Unsupported,
    offered_tools,
    stop_words,
    token_counts,
)


class OllamaChat(ModelApi):
    streams_by_default = True
    stream_type = "application/x-ndjson"

    def __init__(self) -> None:
        self._issued: list[ToolCall] = []
        self._ids: dict[str, str] = {}

    def request(self, body: Json) -> Request:
        if any(message.get("images") for message in body["messages"]):
            raise Unsupported("an image")
        wanted = body.get("format")
        return Request(
            messages=tuple(self._with_ids(body["messages"])),
            json_schema={"type": "object"} if wanted == "json" else wanted or None,
            stop=stop_words((body.get("options") or {}).get("stop")),
            **offered_tools(body),
        )

    def _with_ids(self, messages: list[Json]) -> Iterator[Message]:
        """Ollama's clients drop the ids of calls, so a result is matched to its call by name, or else by order."""
        waiting: list[ToolCall] = []
        for position, given in enumerate(messages):
            message = chat_message(given)
            if message.calls:
                waiting = [self._identified(call, f"{position}.{n}") for n, call in enumerate(message.calls)]
                message = message.model_copy(update={"calls": tuple(waiting)})
            elif message.role == "tool" and waiting:
                call = next((each for each in waiting if each.name == given.get("tool_name")), waiting[0])
                waiting.remove(call)
                message = message.model_copy(update={"call_id": call.id})
            elif message.role == "tool":  # other providers refuse a result that follows no call
                message = Message(role="user", text=message.text)
            yield message

    def _identified(self, call: ToolCall, place: str) -> ToolCall:
        """Gives a call in the history the id under which it was issued, and the same one in later requests."""
        key = json.dumps([place, call.name, call.arguments], sort_keys=True)
        if key not in self._ids:
            same = (
                each for each in self._issued if (each.name, each.arguments) == (call.name, call.arguments)
            )
            if issued := next(same, None):
                self._issued.remove(issued)
            self._ids[key] = (issued or call).id
        return call.model_copy(update={"id": self._ids[key]})

    def response(self, reply: Reply, body: Json) -> Json:
        self._issued += reply.calls
        response, (sent, written) = _frame(body, reply.text), token_counts(reply)
        if reply.thinking:
            response["message"]["thinking"] = reply.thinking
        if reply.calls:
            response["message"]["tool_calls"] = [
                {"id": call.id, "function": {"index": index, "name": call.name, "arguments": call.arguments}}
                for index, call in enumerate(reply.calls)
            ]
        reason = "length" if reply.cut else "stop"
        return response | {
            "done": True,
            "done_reason": reason,
            "prompt_eval_count": sent,
            "eval_count": written,
        }

    def frames(self, response: Json, body: Json) -> Iterator[str]:
        yield json.dumps(_frame(body) | {"message": response["message"]}) + "\n"
        yield json.dumps(response | {"message": _frame(body)["message"]}) + "\n"

    def keep_alive(self, body: Json) -> str:
        return json.dumps(_frame(body)) + "\n"


def _frame(body: Json, text: str = "") -> Json:
    return {
        "model": body.get("model", ""),
        "created_at": datetime.now(UTC).isoformat(),
        "message": {"role": "assistant", "content": text},
        "done": False,
    }
