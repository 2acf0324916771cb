"""What a test tells the scripted server to say, and what it learns about each request."""

import json
import threading
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

Fault = Literal[
    "short",  # closes cleanly before the last chunk
    "repeat",  # the same, after a run of one token: how Ollama cuts off a looping model
    "drop",  # breaks the connection half-way
    "stall",  # goes quiet half-way
    "silent",  # never starts to answer
    "garbled",  # sends a frame that is not JSON
    "endless",  # never stops
    "error",  # reports `error` inside the stream
    "overflow",  # refuses the prompt as too long
    "same_index",  # gives every tool call index 0
    "no_index",  # gives tool calls neither an index nor an id
    "idle",  # keeps sending frames that hold nothing
    "unclosed",  # sends the whole reply, then never ends the response
    "running_usage",  # repeats the usage so far in every frame
]


@dataclass
class Say:
    text: str = ""
    thinking: str = ""
    calls: Sequence[tuple[str, Any]] = ()
    """Names and arguments; a str is sent as it is. Written as text if the request offers no tools."""
    finish: str = "stop"
    usage: tuple[int, ...] | None = (10, 5)
    """Tokens in, out and, optionally, cached and stored."""
    gate: threading.Event | None = None
    """Holds the stream half-way until it is set."""
    fault: Fault | None = None
    status: int = 200
    """Any other status is sent with `error` and `retry_after` instead of a stream."""
    error: str = "scripted failure"
    body: Any = None
    """In place of `error`: the refusal's whole JSON body."""
    retry_after: str | None = "0"
    load_seconds: float = 0.0
    """The load time that Ollama reports."""
    work_seconds: tuple[float, float] | None = None
    """The times that Ollama reports for reading and for writing."""
    chunks: Sequence[Any] = ()
    """In place of `text`: exactly these, one a frame."""
    raw: Sequence[bytes] = ()
    """In place of everything else: exactly this body, in these pieces."""


@dataclass(frozen=True)
class ChatRequest:
    protocol: Literal["ollama", "openai", "responses", "anthropic"]
    body: dict[str, Any]
    headers: dict[str, str]
    """With lower-case names."""

    @property
    def model(self) -> str:
        return self.body["model"]

    @property
    def messages(self) -> list[dict[str, Any]]:
        """Each has `role`, `content` (a str) and `calls` (names and arguments)."""
        if self.protocol == "anthropic":
            system = [{"role": "system", "content": self.body["system"]}] if "system" in self.body else []
            return [part for message in system + self.body["messages"] for part in _from_blocks(message)]
        if self.protocol == "responses":
            return [_from_item(item) for item in self.body["input"] if item.get("type") != "reasoning"]
        return [
            {
                "role": message["role"],
                "content": message.get("content") or "",
                "calls": [_call(call["function"]) for call in message.get("tool_calls") or ()],
            }
            for message in self.body["messages"]
        ]

    @property
    def tools(self) -> list[str]:
        """The names of the tools that are offered natively."""
        return [tool.get("function", tool)["name"] for tool in self.body.get("tools") or ()]

    @property
    def system(self) -> str:
        return "\n".join(message["content"] for message in self.messages if message["role"] == "system")

    @property
    def last(self) -> str:
        """The text of the last message."""
        return self.messages[-1]["content"]

    @property
    def settings(self) -> dict[str, Any]:
        """Where this protocol keeps temperature, seed and the like."""
        return self.body.get("options", {}) if self.protocol == "ollama" else self.body

    @property
    def seed(self) -> int | None:
        return self.settings.get("seed")

    @property
    def schema(self) -> dict[str, Any] | None:
        """The JSON Schema that the reply is held to."""
        if self.protocol == "ollama":
            return self.body.get("format")
        if self.protocol == "anthropic":
            return self.body.get("output_config", {}).get("format", {}).get("schema")
        return self.body.get("response_format", {}).get("json_schema", {}).get("schema")


def _call(function: dict[str, Any]) -> tuple[str, Any]:
    arguments = function["arguments"]
    return function["name"], json.loads(arguments) if isinstance(arguments, str) else arguments


def _from_item(item: dict[str, Any]) -> dict[str, Any]:
    """One input item of the Responses API as the other protocols would have it."""
    if item.get("type") == "function_call":
        return {"role": "assistant", "content": "", "calls": [_call(item)]}
    return {"role": item.get("role", "tool"), "content": item.get("content", item.get("output")), "calls": []}


def _from_blocks(message: dict[str, Any]) -> list[dict[str, Any]]:
    """One of Anthropic's messages as the other protocols would have it."""
    content = message["content"]
    blocks = [{"type": "text", "text": content}] if isinstance(content, str) else content
    results = [block["content"] for block in blocks if block["type"] == "tool_result"]
    text = "\n".join(block["text"] for block in blocks if block["type"] == "text")
    calls = [(block["name"], block["input"]) for block in blocks if block["type"] == "tool_use"]
    own = [{"role": message["role"], "content": text, "calls": calls}] if text or not results else []
    return [{"role": "tool", "content": result, "calls": []} for result in results] + own
