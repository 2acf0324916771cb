"""Recording the steps that a remote agent reports, and noting what it does not report."""

import time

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
from bakeoff.engine.remote.steps import Step, Unseen
from bakeoff.engine.trial.recording.calls import Calls
from bakeoff.engine.trial.recording.recorder import Scope
from bakeoff.providers.tool_calls import tool_call

MOST_STEPS = 100_000
_MOST_NOTES = 50


class Report:
    """Of one conversation: a whole trial, or one task of a team's member."""

    def __init__(self, calls: Calls, scope: Scope, *, complete: bool) -> None:
        """`complete` says that the protocol tells of every model reply and tool call."""
        self._calls, self._recorder, self._scope, self._complete = calls, calls.recorder, scope, complete
        self.tells_tools = False
        """Whether the absence of a tool call means that there was none."""
        self._tells_models = False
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
                self.tells_tools = True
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
        """Part of an answer that is still being written, for whoever is watching."""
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
        if not self.tells_tools or "tool_calls" in self._unseen:
            text = "It reported no tool calls, so which it made is unknown."
            self._recorder.add(Noted, self._scope, topic="unseen_tools", text=text)
        if not self._tells_models or "model_calls" in self._unseen:
            text = "It reported no model calls, so its tokens and cost are unknown."
            self._recorder.add(Noted, self._scope, topic="unseen_models", text=text)

    def _replied(self, step: Step, scope: Scope) -> None:
        self._tells_models = True
        self.tells_tools |= self._complete
        usage = Usage(**step.model_dump(include={"tokens_in", "tokens_out", "tokens_cached", "cost_usd"}))
        reply = Reply(
            text=step.text, thinking=step.thinking, finish=step.finish, usage=usage, seconds=step.seconds
        )
        self._recorder.add(ModelReplied, scope, reply=reply)
        self._calls.budget.spend(usage)

    def _returned(self, result: Step) -> None:
        for place, (asked, scope, called) in enumerate(self._open_calls):
            if asked.id == result.id if asked.id and result.id else result.name in ("", asked.name):
                del self._open_calls[place]
                self._recorder.add(
                    ToolReturned,
                    scope,
                    call=called.seq,
                    text=result.text,
                    failed=result.failed,
                    seconds=result.seconds,
                )
                return

    def _end_span(self, span: str, text: str) -> None:
        scope, parent = self._spans.pop(span)
        self._recorder.add(SpanEnded, scope, recipient=parent, text=text)
