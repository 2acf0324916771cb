"""The interface that each remote protocol implements, and the recorder that it gives the agent's steps to."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, Protocol

from bakeoff.core.errors import ProviderError
from bakeoff.core.events import (
    Answered,
    ModelCalled,
    ModelReplied,
    Noted,
    SpanEnded,
    SpanStarted,
    ToolCalled,
    ToolReturned,
)
from bakeoff.core.model import Fragment, Reply, Usage
from bakeoff.engine.remote.link import Link
from bakeoff.engine.remote.steps import Step, Unseen
from bakeoff.engine.trial.recording.calls import Calls
from bakeoff.engine.trial.recording.recorder import Scope
from bakeoff.providers.tool_calls import tool_call

MOST_STEPS = 100_000
_MOST_NOTES = 50


class StepRecorder:
    """Records the steps that a remote agent reports in one conversation, and notes what it does not report."""

    def __init__(self, calls: Calls, scope: Scope, *, complete: bool) -> None:
        """`complete` says that the protocol reports every model reply and tool call."""
        self._calls, self._recorder, self._scope, self._complete = calls, calls.recorder, scope, complete
        self.reports_tools = False
        """Whether the absence of a tool call means that there was none."""
        self._reports_models = False
        self._unseen: set[Unseen] = set()
        self._steps = self._notes = 0
        self._open_calls: list[tuple[Step, Scope, ToolCalled]] = []
        self._spans: dict[str, tuple[Scope, str]] = {}
        self._draft: tuple[ModelCalled, list[str], float] | None = None
        self.begin(0)

    def begin(self, turn: int) -> None:
        self._turn, self._began = turn, time.monotonic()

    def take(self, step: Step) -> None:
        if (steps := self._steps + 1) > MOST_STEPS:
            raise ProviderError(f"The agent reported more than {MOST_STEPS:,} steps.")
        self._steps = steps
        self.end_text()
        scope = self._spans[step.within][0] if step.within in self._spans else self._scope
        scope = scope._replace(actor=step.actor or scope.actor)
        match step.type:
            case "model_reply":
                self._replied(step, scope)
            case "tool_call":
                self.reports_tools = True
                call = tool_call(step.name, step.arguments).model_copy(update={"self_reported": True})
                called = self._recorder.add(ToolCalled, scope, call=call)
                self._open_calls.append((step, scope, called))
            case "tool_result":
                self._returned(step)
            case "delegation":
                name = step.name or "sub-agent"
                started = self._recorder.add(SpanStarted, scope, recipient=name, text=step.text)
                self._spans[step.id] = Scope(started.seq, name), scope.actor
            case "report" if step.id in self._spans:
                self._end_span(step.id, step.text)
            case "draft":
                self._recorder.add(Answered, scope, text=step.text, turn=self._turn, final=False)
            case "outcome":
                self._unseen.update(step.unseen)
                self._calls.clock.refund(step.waited or 0)

    def progress(self, text: str) -> None:
        self._notes += 1
        if self._notes <= _MOST_NOTES:
            self._recorder.add(Noted, self._scope, topic="info", text=text)

    def text(self, piece: str) -> None:
        """Streams part of an unfinished answer to the live view."""
        if self._complete or not piece:
            return
        if self._draft is None:
            self._draft = self._recorder.add(ModelCalled, self._scope), [], time.monotonic() - self._began
        self._draft[1].append(piece)
        self._recorder.stream(self._scope, self._draft[0].seq, Fragment("text", piece))

    def end_text(self) -> None:
        if self._draft:
            (called, pieces, first), self._draft = self._draft, None
            reply = Reply(text="".join(pieces), first_token=first)
            self._recorder.add(ModelReplied, self._scope, call=called.seq, reply=reply)

    def end_turn(self) -> None:
        self.end_text()
        for span in list(reversed(self._spans)):
            self._end_span(span, "")

    def close(self) -> None:
        if not self.reports_tools or "tool_calls" in self._unseen:
            text = "It reported no tool calls, so which it made is unknown."
            self._recorder.add(Noted, self._scope, topic="unseen_tools", text=text)
        if not self._reports_models or "model_calls" in self._unseen:
            text = "It reported no model calls, so its tokens and cost are unknown."
            self._recorder.add(Noted, self._scope, topic="unseen_models", text=text)

    def _replied(self, step: Step, scope: Scope) -> None:
        self._reports_models = True
        self.reports_tools |= self._complete
        usage = Usage(**step.model_dump(include={"tokens_in", "tokens_out", "tokens_cached", "cost_usd"}))
        reply = Reply(**step.model_dump(include={"text", "thinking", "finish", "seconds"}), usage=usage)
        self._recorder.add(ModelReplied, scope, reply=reply)
        self._calls.budget.spend(usage)

    def _returned(self, result: Step) -> None:
        for place, (asked, scope, called) in enumerate(self._open_calls):
            if asked.id == result.id if asked.id and result.id else result.name in ("", asked.name):
                del self._open_calls[place]
                fields = result.model_dump(include={"text", "failed", "seconds"})
                self._recorder.add(ToolReturned, scope, call=called.seq, **fields)
                return

    def _end_span(self, span: str, text: str) -> None:
        scope, parent = self._spans.pop(span)
        self._recorder.add(SpanEnded, scope, recipient=parent, text=text)


class TurnRequest(NamedTuple):
    text: str
    seed: int
    headers: dict[str, str]


class TurnReply(NamedTuple):
    text: str
    asks: bool = False
    """Whether the agent is waiting for input, which a further turn can give."""


class Conversation(Protocol):
    """A trial's exchange with a remote agent, in any protocol. Its turns share one context on the agent's side."""

    started: bool
    """The agent has begun this turn's work, so the message must not be sent again."""

    @property
    def can_rejoin(self) -> bool:
        """Whether work that has begun can be followed again after a broken connection."""

    def begin(self, request: TurnRequest) -> None: ...

    async def advance(self, link: Link, report: StepRecorder) -> TurnReply:
        """Runs the turn to its end. It may be called again after raising Transient."""

    async def abandon(self, link: Link) -> None:
        """Tells the agent that nobody waits for its answer any more."""


@dataclass(frozen=True)
class Remote:
    """An agent that has been found, and has answered."""

    url: str
    converse: Callable[[], Conversation]
    revision: str
    """A hash of the agent's description of itself."""
    description: str | None = None
    """The URL of that description."""
    complete: bool = False
    """Whether the agent reports every model reply and tool call."""
    environments: tuple[str, ...] = ()
    """The bakeoff environments that the agent has where it runs."""
    concurrency: int | None = None
