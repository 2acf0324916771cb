"""One try at a reply. A wire pours in what the server sends; fragments and then a Reply come out."""

import json
import time
from collections.abc import Collection
from typing import Literal

from bakeoff.core.model import Emit, Fragment, Reply, ToolCall, Usage
from bakeoff.providers.calls import CallAssembler, recover
from bakeoff.providers.failures import Cut, Transient
from bakeoff.providers.text_protocol import StepReader, read_step
from bakeoff.providers.thinking import Piece, ThinkSplitter, split_unopened

_MOST_TOKENS = 131_072
_MOST_CHARACTERS = 32_000_000
_REPEATS = 20


class Draft:
    def __init__(self, emit: Emit, tools: Collection[str], text_tools: bool, max_tokens: int | None) -> None:
        self.finish: Literal["stop", "length", "repetition"] | None = None
        self.usage = Usage()
        self.server_wait = 0.0
        self.started = self.heard = time.monotonic()
        self.first_token: float | None = None
        self._emit, self._tools = emit, tools
        self._splitter = ThinkSplitter()
        self._steps = StepReader() if text_tools else None
        self._calls = CallAssembler()
        self._parts: dict[str, list[str]] = {"thinking": [], "text": []}
        self._tail = ""
        # Generous, because a frame need not hold a whole token.
        self._frames_left = 2 * (max_tokens or _MOST_TOKENS) + 4096
        self._characters_left = _MOST_CHARACTERS

    @property
    def calls_begun(self) -> int:
        return len(self._calls)

    def frame(self) -> None:
        """Called for each frame, so that a silent server and an endless one are both noticed."""
        self.heard = time.monotonic()
        self._frames_left -= 1
        if self._frames_left < 0 or self._characters_left < 0:
            raise Cut("length")

    def text(self, chunk: str) -> None:
        self._show(self._splitter.feed(self._receive(chunk)))

    def thinking(self, chunk: str) -> None:
        self._show([("thinking", self._receive(chunk))])

    def call(self, index: int | None, call_id: str | None, name: str, arguments: object) -> None:
        piece = arguments if isinstance(arguments, str) else json.dumps(arguments, ensure_ascii=False)
        piece = self._receive(piece)
        number, name = self._calls.add(index, call_id, _encodable(name), piece)
        self._emit(Fragment("tool", piece, number, name))

    def reply(self) -> Reply:
        """Raises Transient if the stream ended early through no fault of the model."""
        elapsed = time.monotonic() - self.started
        if self.finish is None and not self._looping():
            raise Transient("The stream ended before the reply did.")
        finish = self.finish or "repetition"
        self._show(self._splitter.flush())
        thinking, text = "".join(self._parts["thinking"]), "".join(self._parts["text"])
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

    def _receive(self, chunk: str) -> str:
        if self.first_token is None:
            self.first_token = self.heard - self.started
        self._characters_left -= len(chunk)
        self._tail = (self._tail + chunk)[-40 * _REPEATS :]
        return _encodable(chunk)

    def _show(self, pieces: list[Piece]) -> None:
        for channel, text in pieces:
            self._parts[channel].append(text)
            if shown := self._steps.feed(text) if self._steps and channel == "text" else text:
                self._emit(Fragment(channel, shown))

    def _read(self, text: str, whole: bool) -> tuple[str, list[ToolCall]]:
        calls = self._calls.calls()
        if self._steps:
            text, calls = read_step(text, self._tools)
            text = _encodable(text)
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

    def _looping(self) -> bool:
        """Ollama ends the stream without a word after about 30 identical tokens."""
        tail = self._tail
        return bool(tail) and any(tail.endswith(tail[-size:] * _REPEATS) for size in range(1, 41))


def _encodable(text: str) -> str:
    """JSON can carry lone surrogates; SQLite, terminals and the next request cannot."""
    return text if text.isascii() else text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
