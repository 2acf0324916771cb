"""Builds a Reply from one streamed response, and emits its fragments as they arrive."""

import json
import time
from collections import deque
from itertools import groupby
from operator import itemgetter
from typing import Any, Literal

from bakeoff.core.model import Channel, Emit, Fragment, Reply, ToolCall, Usage
from bakeoff.core.retry import Transient
from bakeoff.core.speed import Speed
from bakeoff.core.text import encodable
from bakeoff.providers.dialects import Schemas, recover
from bakeoff.providers.failures import Cut
from bakeoff.providers.text_protocol import StepReader, read_step
from bakeoff.providers.tool_calls import CallAssembler

OPEN, CLOSE = "<think>", "</think>"
Piece = tuple[Literal["thinking", "text"], str]

_MOST_TOKENS = 131_072
_MOST_CHARACTERS = 32_000_000
_REPEATS = 20
_LONGEST_TOKEN = 40


class ReplyBuilder:
    """A client calls `write`, `call`, `count` and `flush` as frames arrive. `reply` then gives the result."""

    def __init__(self, emit: Emit, tools: Schemas, text_tools: bool, max_tokens: int | None) -> None:
        self.finish: Literal["stop", "length", "repetition"] | None = None
        self.usage = Usage()
        self.server_wait = 0.0
        self.speed: Speed | None = None
        self.started = self.last_output = time.monotonic()
        """`last_output` is when the model last wrote: frames that only keep a connection open do not count."""
        self.first_token: float | None = None
        self.calls = CallAssembler()
        self.native_thought: Any = None
        """What the client needs to send this reply's thinking back: see `Thought.native`."""
        self.dropped: list[str] = []
        """The settings that the client left out, because the server refused them during the run."""
        self._emit, self._tools = emit, tools
        self._splitter = ThinkSplitter()
        self._steps = StepReader() if text_tools else None
        self._runaway = RunawayDetector(max_tokens)
        self._pending: list[tuple[tuple[Channel, int, str], str]] = []
        self._parts: dict[str, list[str]] = {"thinking": [], "text": []}

    def write(self, channel: Literal["thinking", "text"], chunk: object) -> None:
        """An empty or missing chunk is ignored."""
        if not chunk:
            return
        if not isinstance(chunk, str):
            raise TypeError(f"{channel} must be a string")
        self._pending.append(((channel, 0, ""), chunk))

    def call(self, index: int | None, call_id: str | None, name: str, arguments: object) -> None:
        """Adds a piece of a tool call: `arguments` is part of their text, or their whole value."""
        piece = arguments if isinstance(arguments, str) else json.dumps(arguments, ensure_ascii=False)
        number, name = self.calls.add(index, call_id, encodable(name), piece)
        self._pending.append((("tool", number, name), piece))

    def heard(self) -> None:
        """The model is writing something that the client passes on only when it is whole."""
        self.last_output = time.monotonic()

    def count(
        self,
        sent: object,
        written: object,
        cached: object = None,
        stored: object = None,
        thinking: object = None,
    ) -> None:
        """Token counts replace earlier ones, because some servers repeat the running total."""
        tokens_in, tokens_out, tokens_cached, tokens_stored, tokens_thinking = (
            number if type(number) is int and 0 <= number < 2**40 else None
            for number in (sent, written, cached, stored, thinking)
        )
        # No prompt is empty, so zeros come from a server that does not count.
        self.usage = Usage(
            tokens_in=tokens_in or None,
            tokens_out=tokens_out if tokens_in else tokens_out or None,
            tokens_thinking=tokens_thinking or None,
            tokens_cached=tokens_cached,
            tokens_stored=tokens_stored,
        )

    def flush(self) -> None:
        """Emits what has arrived, merged. Raises Cut once the reply is far past its limit."""
        pending, self._pending = self._pending, []
        if not pending:
            return
        self.last_output = time.monotonic()
        if self.first_token is None:
            self.first_token = self.last_output - self.started
        for (channel, number, name), run in groupby(pending, itemgetter(0)):
            text = "".join(map(itemgetter(1), run))
            if channel == "tool":
                self._emit(Fragment("tool", encodable(text), number, name))
            else:
                self._show(self._splitter.feed(text) if channel == "text" else [("thinking", text)])
        self._runaway.add([chunk for _, chunk in pending])

    def discard(self) -> None:
        """Forgets the text and the calls so far, which the server says must not be used."""
        self.flush()
        self._splitter, self.calls, self._parts["text"] = ThinkSplitter(), CallAssembler(), []
        self.native_thought = None

    def add_malformed_call(self, message: str) -> None:
        """Records a tool call that the server could not parse, so that the model is told of its mistake."""
        self.finish = "stop"
        only_tool = next(iter(self._tools)) if len(self._tools) == 1 else ""
        if self._tools:
            self.calls.add(-1, None, only_tool, message)
        else:
            self.discard()

    def reply(self) -> Reply:
        """Raises Transient if the stream ended early through no fault of the model."""
        elapsed = time.monotonic() - self.started
        if self.finish is None and not self._runaway.looping():
            raise Transient("The stream ended before the reply did.")
        finish = self.finish or "repetition"
        self._show(self._splitter.flush())
        # Made encodable only now, because the halves of a surrogate pair can arrive in separate frames.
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
            speed=self.speed,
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


class ThinkSplitter:
    """Separates `<think>` text from the answer, wherever the chunks break.

    Only a tag at the start of the reply counts: later on, the model is writing about the tag.
    """

    def __init__(self) -> None:
        self._state: Literal["start", "thinking", "after", "text"] = "start"
        self._held = ""

    def feed(self, chunk: str) -> list[Piece]:
        if self._state == "text":
            return [("text", chunk)]
        text, self._held = self._held + chunk, ""
        if self._state == "thinking":
            return self._think(text)
        opening = text.lstrip()
        if opening.startswith(OPEN):
            self._state = "thinking"
            return self._think(opening.removeprefix(OPEN))
        if OPEN.startswith(opening):
            self._held = text
            return []
        text = opening if self._state == "after" else text
        self._state = "text"
        return [("text", text)]

    def flush(self) -> list[Piece]:
        """Returns the text that was held back because it might have become a tag."""
        held, self._held = self._held.lstrip() if self._state == "after" else self._held, ""
        return [("thinking" if self._state == "thinking" else "text", held)] if held else []

    def _think(self, text: str) -> list[Piece]:
        thought, closed, rest = text.partition(CLOSE)
        if closed:
            self._state = "after"
        elif (tag := text.rfind("<")) >= 0 and CLOSE.startswith(text[tag:]):
            thought, self._held = text[:tag], text[tag:]
        pieces: list[Piece] = [("thinking", thought)] if thought else []
        return pieces + self.feed(rest) if closed else pieces


def split_unopened(text: str) -> tuple[str, str]:
    """Splits thinking from the answer, for chat templates that put the opening tag in the prompt."""
    thought, closed, answer = text.partition(CLOSE)
    return (thought, answer.lstrip()) if closed and OPEN not in thought else ("", text)


class RunawayDetector:
    """Notices a model that will not stop."""

    def __init__(self, max_tokens: int | None) -> None:
        # Generous, because a chunk need not hold a whole token.
        self._chunks_left = 2 * (max_tokens or _MOST_TOKENS) + 4096
        self._characters_left = _MOST_CHARACTERS
        self._recent: deque[str] = deque(maxlen=_REPEATS * _LONGEST_TOKEN)

    def add(self, chunks: list[str]) -> None:
        """Raises Cut if the server has let the reply run far past its limit."""
        self._recent += chunks
        self._chunks_left -= len(chunks)
        self._characters_left -= sum(map(len, chunks))
        if self._chunks_left < 0 or self._characters_left < 0:
            raise Cut("length")

    def looping(self) -> bool:
        """Whether the reply ends in a repeated token. After about 30 of them, Ollama silently ends the stream."""
        last = [chunk.strip() for chunk in self._recent][-_REPEATS:]
        if len(last) == _REPEATS and len(set(last)) == 1:
            return True
        # A proxy may have merged the chunks. Then only words count: a line of dashes may be a single token.
        tail = "".join(self._recent)
        units = (tail[-size:] for size in range(1, _LONGEST_TOKEN + 1))
        return any(any(map(str.isalnum, unit)) and tail.endswith(unit * _REPEATS) for unit in units)
