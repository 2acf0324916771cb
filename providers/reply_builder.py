"""One try at a reply. A wire pours in what the server sends; fragments and then a Reply come out."""

import json
import time
from collections.abc import Collection
from itertools import groupby
from operator import itemgetter
from typing import Literal

from bakeoff.core.model import Channel, Emit, Fragment, Reply, ToolCall, Usage
from bakeoff.core.text import encodable
from bakeoff.providers.calls import CallAssembler
from bakeoff.providers.failures import Transient
from bakeoff.providers.recovery import recover
from bakeoff.providers.runaway import Runaway
from bakeoff.providers.text_protocol import StepReader, read_step
from bakeoff.providers.thinking import Piece, ThinkSplitter, split_unopened


class ReplyBuilder:
    def __init__(self, emit: Emit, tools: Collection[str], text_tools: bool, max_tokens: int | None) -> None:
        self.finish: Literal["stop", "length", "repetition"] | None = None
        self.usage = Usage()
        self.server_wait = 0.0
        self.started = self.heard = time.monotonic()
        """`heard` is when the model last wrote: frames that only keep a connection open do not count."""
        self.first_token: float | None = None
        self.calls = CallAssembler()
        self._emit, self._tools = emit, tools
        self._splitter = ThinkSplitter()
        self._steps = StepReader() if text_tools else None
        self._runaway = Runaway(max_tokens)
        self._pending: list[tuple[tuple[Channel, int, str], str]] = []
        self._parts: dict[str, list[str]] = {"thinking": [], "text": []}

    def write(self, channel: Literal["thinking", "text"], chunk: object) -> None:
        if not isinstance(chunk, str):
            raise TypeError(f"{channel} must be a string")
        self._pending.append(((channel, 0, ""), chunk))

    def call(self, index: int | None, call_id: str | None, name: str, arguments: object) -> None:
        """A piece of a tool call: `arguments` is part of their text, or their whole value."""
        piece = arguments if isinstance(arguments, str) else json.dumps(arguments, ensure_ascii=False)
        number, name = self.calls.add(index, call_id, encodable(name), piece)
        self._pending.append((("tool", number, name), piece))

    def count(self, sent: object, written: object, cached: object = None, stored: object = None) -> None:
        """Token counts replace earlier ones, because some servers repeat the running total."""
        tokens_in, tokens_out, tokens_cached, tokens_stored = (
            number if type(number) is int and 0 <= number < 2**40 else None
            for number in (sent, written, cached, stored)
        )
        # No prompt is empty, so zeros come from a server that does not count.
        self.usage = Usage(
            tokens_in=tokens_in or None,
            tokens_out=tokens_out if tokens_in else tokens_out or None,
            tokens_cached=tokens_cached,
            tokens_stored=tokens_stored,
        )

    def flush(self) -> None:
        """Emits what has arrived, merged. Raises Cut once the reply has outrun every limit."""
        pending, self._pending = self._pending, []
        if not pending:
            return
        self.heard = time.monotonic()
        if self.first_token is None:
            self.first_token = self.heard - self.started
        for (channel, number, name), run in groupby(pending, itemgetter(0)):
            text = "".join(map(itemgetter(1), run))
            if channel == "tool":
                self._emit(Fragment("tool", encodable(text), number, name))
            else:
                self._show(self._splitter.feed(text) if channel == "text" else [("thinking", text)])
        self._runaway.add([chunk for _, chunk in pending])

    def botched(self, words: str) -> None:
        """The server could not read the model's tool call. It goes back to the model as a malformed one."""
        self.finish = "stop"
        only_tool = next(iter(self._tools)) if len(self._tools) == 1 else ""
        self.calls.add(-1, None, only_tool, words)

    def reply(self) -> Reply:
        """Raises Transient if the stream ended early through no fault of the model."""
        elapsed = time.monotonic() - self.started
        if self.finish is None and not self._runaway.looping():
            raise Transient("The stream ended before the reply did.")
        finish = self.finish or "repetition"
        self._show(self._splitter.flush())
        # Mended only now, because the halves of a surrogate pair can arrive in separate frames.
        thinking, text = (encodable("".join(self._parts[channel])) for channel in ("thinking", "text"))
        if not thinking:
            thinking, text = split_unopened(text)
        text, calls = self._read(text, whole=finish == "stop")
        wait = min(self.server_wait, elapsed)
        return Reply(
            text=text,
            thinking=thinking,
            calls=tuple(calls),
            finish=finish,
            usage=self.usage,
            seconds=elapsed - wait,
            first_token=None if self.first_token is None else max(0.0, self.first_token - wait),
            server_wait=wait,
        )

    def _show(self, pieces: list[Piece]) -> None:
        for channel, text in pieces:
            self._parts[channel].append(text)
            if shown := self._steps.feed(text) if self._steps and channel == "text" else text:
                self._emit(Fragment(channel, encodable(shown)))

    def _read(self, text: str, whole: bool) -> tuple[str, list[ToolCall]]:
        calls = self.calls.calls()
        if self._steps and not calls:
            text, calls = read_step(text, self._tools, whole)
            if rest := self._steps.rest(text):
                self._emit(Fragment("text", rest))
        elif whole and self._tools and not calls:
            text, calls = recover(text, self._tools)
        if not whole:
            return text, []
        for number, call in enumerate(calls):
            if call.recovered:
                arguments = call.malformed or json.dumps(call.arguments, ensure_ascii=False)
                self._emit(Fragment("tool", arguments, number, call.name))
        return text, calls
