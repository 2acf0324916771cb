"""Collecting one trial's events."""

import threading
import time
from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple, TypeVar

from bakeoff.core.events import (
    ROOT,
    Event,
    ModelCalled,
    ModelReplied,
    Prompted,
    Said,
    SpanStarted,
    Streamed,
    ToolCalled,
    ToolReturned,
)
from bakeoff.core.model import Channel, Fragment, Message, Request, ToolCall, ToolSpec
from bakeoff.core.transcript import message_of

E = TypeVar("E", bound=Event)

_SEED_STEP = 7919


class Scope(NamedTuple):
    """Who is acting, in which span, with which role's model."""

    span: int = 0
    actor: str = ROOT
    role: str = "main"


class _Sent(NamedTuple):
    seq: int
    messages: tuple[int, ...]
    tools: tuple[ToolSpec, ...]


class Recorder:
    """Safe to use from several threads, because users' agents run on their own."""

    def __init__(self) -> None:
        self.events: list[Event] = []
        self._by_seq: dict[int, Event] = {}
        self._began = time.monotonic()
        self._lock = threading.RLock()
        self._taken = 0
        self._fragments: dict[tuple[Scope, int, Channel, int], list[Fragment]] = {}
        self._messages: dict[object, int] = {}
        self._last_sent: dict[object, _Sent] = {}
        self._times_sent = Counter[int]()
        self._unanswered: dict[str, tuple[Scope, ToolCall]] = {}

    def add(self, kind: type[E], scope: Scope, **fields: Any) -> E:
        with self._lock:
            self._merge_fragments()
            event = self._append(kind, scope, **fields)
            if isinstance(event, Said | SpanStarted | Prompted | ModelReplied | ToolReturned):
                self._messages.setdefault(_identity(message_of(event, self._by_seq)), event.seq)
            if isinstance(event, ModelReplied):
                self._unanswered |= {call.id: (scope, call) for call in event.reply.calls}
            return event

    def _append(self, kind: type[E], scope: Scope, **fields: Any) -> E:
        seq, elapsed = len(self.events) + 1, round(time.monotonic() - self._began, 3)
        event: Any = kind(seq=seq, time=elapsed, span=scope.span, actor=scope.actor, **fields)
        self.events.append(event)
        self._by_seq[seq] = event
        return event  # type: ignore[no-any-return]

    def stream(self, scope: Scope, call: int, fragment: Fragment) -> None:
        with self._lock:
            self._fragments.setdefault((scope, call, fragment.channel, fragment.index), []).append(fragment)

    def _merge_fragments(self) -> None:
        for (scope, call, channel, index), parts in self._fragments.items():
            text, name = "".join(part.text for part in parts), next((p.name for p in parts if p.name), "")
            self._append(Streamed, scope, call=call, channel=channel, index=index, text=text, name=name)
        self._fragments.clear()

    def take(self) -> list[Event]:
        """The events since the last time this was called."""
        with self._lock:
            self._merge_fragments()
            fresh, self._taken = self.events[self._taken :], len(self.events)
            return fresh

    def model_called(self, scope: Scope, model: str | None, request: Request) -> ModelCalled:
        """Records a call by referring to earlier messages, so that storage grows linearly with steps.

        A repeated prompt gets a new seed. Otherwise an agent that samples would get the same reply each time.
        """
        with self._lock:
            messages = tuple(self._seq_of(scope, message) for message in request.messages)
            thread = (scope.span, messages[:1])
            earlier = self._last_sent.get(thread)
            if earlier and messages[: len(earlier.messages)] != earlier.messages:
                earlier = None
            again = self._times_sent[hash(messages)]
            self._times_sent[hash(messages)] += 1
            event = self.add(
                ModelCalled,
                scope,
                model=model,
                extends=earlier.seq if earlier else None,
                adds=messages[len(earlier.messages) :] if earlier else messages,
                tools=None if earlier and earlier.tools == request.tools else request.tools,
                seed=None if request.seed is None else (request.seed + again * _SEED_STEP) % 2**31,
            )
            self._last_sent[thread] = _Sent(event.seq, messages, request.tools)
            return event

    def _seq_of(self, scope: Scope, message: Message) -> int:
        if message.call_id in self._unanswered:
            # The agent ran the tool itself, unrecorded. Record the call now that its result is seen.
            asker, call = self._unanswered[message.call_id]
            self.add(
                ToolReturned, asker, call=self.tool_called(asker, call).seq, text=message.text, failed=None
            )
        return self._messages.get(_identity(message)) or self.add(Prompted, scope, message=message).seq

    def tool_called(self, scope: Scope, call: ToolCall) -> ToolCalled:
        """Records a tool call, matched to the model's request for it even if the agent dropped the id."""
        with self._lock:
            asked = self._match(call, [each for _, each in self._unanswered.values()])
            if asked:
                del self._unanswered[asked.id]
                call = call.model_copy(update={"id": asked.id, "recovered": asked.recovered})
            elif not call.id:
                call = call.model_copy(update={"id": f"direct_{len(self.events)}"})
            return self.add(ToolCalled, scope, call=call)

    @staticmethod
    def _match(call: ToolCall, asked: Sequence[ToolCall]) -> ToolCall | None:
        if call.id:
            return next((each for each in asked if each.id == call.id), None)
        named = [each for each in asked if each.name == call.name]
        return next((each for each in named if each.arguments == call.arguments), named[0] if named else None)


def _identity(message: Message) -> object:
    return message.role, message.text, message.call_id, tuple(call.id for call in message.calls)
