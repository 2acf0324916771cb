"""Reading the events of one of Anthropic's streams."""

from collections import defaultdict
from typing import Any

from bakeoff.core.errors import ProviderError
from bakeoff.providers.reply_builder import ReplyBuilder
from bakeoff.providers.server import Server

Block = dict[str, Any]
_CUT = ("max_tokens", "model_context_window_exceeded")


class EventReader:
    def __init__(self, server: Server, builder: ReplyBuilder) -> None:
        self.thought = False
        self._server, self._draft = server, builder
        self._blocks: dict[int, Block] = {}
        self._pieces: defaultdict[tuple[int, str], list[str]] = defaultdict(list)
        self._usage: dict[str, Any] = {}

    def read(self, event: dict[str, Any]) -> bool:
        match event.get("type"):
            case "content_block_delta":
                self._add(event["index"], event["delta"])
            case "content_block_start":
                self._start(event["index"], event["content_block"])
            case "message_start":
                self._usage = event["message"].get("usage") or {}
            case "message_delta":
                self._end(event["delta"].get("stop_reason"), event.get("usage") or {})
            case "message_stop":
                return True
            case "error":
                raise self._server.stream_error(event["error"])
        return False

    def blocks(self) -> list[Block]:
        """The finished turn, as it is sent back."""
        for (index, kind), pieces in self._pieces.items():
            self._blocks[index][kind] = self._blocks[index].get(kind, "") + "".join(pieces)
        return [block for block in self._blocks.values() if block.get("text") != ""]

    def _start(self, index: int, block: Block) -> None:
        self._blocks[index] = block
        self.thought = self.thought or "thinking" in block["type"]
        if block["type"] == "tool_use":
            self._draft.call(index, None, block["name"], block.get("input") or "")
            block["id"] = self._draft.calls.ids[-1]
        elif block["type"] in ("text", "thinking") and block.get(block["type"]):
            self._draft.write(block["type"], block[block["type"]])

    def _add(self, index: int, delta: dict[str, Any]) -> None:
        if index not in self._blocks:
            raise LookupError("a piece of a block that never began")
        kind = delta["type"].removesuffix("_delta")
        if kind == "input_json":
            self._draft.call(index, None, "", delta["partial_json"])
        elif kind in ("text", "thinking", "signature") and delta[kind]:
            self._pieces[index, kind].append(delta[kind])
            if kind != "signature":
                self._draft.write(kind, delta[kind])

    def _end(self, reason: str | None, usage: dict[str, Any]) -> None:
        if reason == "refusal":
            raise ProviderError("The provider's content filter stopped the reply.")
        if reason:
            self._draft.finish = "length" if reason in _CUT else "stop"
        self._usage |= {key: value for key, value in usage.items() if value is not None}
        fresh, cached, stored = (
            self._usage.get(f"{kind}input_tokens") for kind in ("", "cache_read_", "cache_creation_")
        )
        # Anthropic counts the three apart.
        sent = None if fresh is None else fresh + (cached or 0) + (stored or 0)
        self._draft.count(sent, usage.get("output_tokens"), cached, stored)
