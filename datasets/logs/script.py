"""Builds a trial and its events while a log is read."""

from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any, NamedTuple

from pydantic import JsonValue

from bakeoff.core import events as ev
from bakeoff.core.model import Message, Reply, ToolCall, Usage
from bakeoff.core.transcript import replies, spend_by_actor, spend_of
from bakeoff.core.trial import Trial
from bakeoff.datasets.logs.endings import Ending

LONGEST_GAP = 300.0
"""Seconds between two records that count as work. The rest of a longer gap is waiting."""


class Scope(NamedTuple):
    actor: str = ev.ROOT
    span: int = 0


@dataclass
class Step:
    """One reply of a model. It is mutable, because some logs give its text or usage only later."""

    scope: Scope
    text: str = ""
    thinking: str = ""
    usage: Usage = field(default_factory=Usage)
    seconds: float | None = None
    cut: bool = False
    calls: list[ToolCall] = field(default_factory=list)

    def reply(self) -> Reply:
        return Reply(
            text=self.text.strip(),
            thinking=self.thinking.strip(),
            calls=tuple(self.calls),
            finish="length" if self.cut and not self.calls else "stop",
            usage=self.usage,
            seconds=self.seconds,
        )


class Script:
    """A format's reader calls these methods in the order of the log, and finally `trial`."""

    def __init__(self) -> None:
        self.scope = Scope()
        """The agent and span that new events belong to."""
        self.steps: list[Step] = []
        self.unanswered: dict[str, int] = {}
        """The `seq` of each call that has no result yet, by the call's id."""
        self._drafts: list[tuple[type[ev.BaseEvent], Scope, float | None, dict[str, Any]]] = []
        self._first: float | None = None
        self._now = self._latest = self._worked = 0.0
        self._paused = False

    def at(self, moment: float | None) -> None:
        """Set the time of the events that follow, in seconds since 1970."""
        if moment is None:
            return
        if self._first is None:
            self._first = moment
        self._now = max(0.0, moment - self._first)
        if (gap := self._now - self._latest) > 0:
            self._latest, self._worked = self._now, self._worked + min(gap, LONGEST_GAP)
            self._paused |= gap > LONGEST_GAP

    def add(self, kind: type[ev.BaseEvent], scope: Scope | None = None, **fields: Any) -> int:
        """Add an event, and return its `seq`."""
        if self._paused:  # a replay skips the time before this note
            self._paused = False
            self.add(ev.Noted, topic="resumed")
        self._drafts.append((kind, scope or self.scope, round(self._now, 3), fields))
        return len(self._drafts)

    def prompted(self, text: str, role: Any = "system") -> None:
        if text.strip():
            self.add(ev.Prompted, message=Message(role=role, text=text))

    def said(self, text: str, actor: str = ev.USER, recipient: str | None = None) -> None:
        self.add(ev.Said, Scope(actor, self.scope.span), recipient=recipient or self.scope.actor, text=text)

    def noted(self, text: str, topic: ev.NoteTopic = "info") -> None:
        if text.strip():
            self.add(ev.Noted, topic=topic, text=text)

    def step(self, text: str = "", thinking: str = "", usage: Usage | None = None) -> Step:
        self.steps.append(step := Step(self.scope, text, thinking, usage or Usage()))
        self.add(ev.ModelReplied, step=step)
        return step

    def call(self, call: ToolCall, step: Step | None) -> int:
        """Add a tool call, and return the `seq` that `returned` takes."""
        if not call.id or call.id in self.unanswered:
            call = call.model_copy(update={"id": f"{call.id or 'call'}_{len(self._drafts) + 1}"})
        if step:
            step.calls.append(call)
        self.unanswered[call.id] = seq = self.add(ev.ToolCalled, call=call)
        return seq

    def returned(self, seq: int, text: str, failed: bool | None = None, seconds: float | None = None) -> None:
        _, scope, _, fields = self._drafts[seq - 1]
        self.unanswered.pop(fields["call"].id, None)
        self.add(ev.ToolReturned, scope, call=seq, text=text, failed=failed, seconds=seconds)

    def delegate(self, name: str, task: str = "") -> Scope:
        return Scope(name, self.add(ev.SpanStarted, recipient=name, text=task))

    def report(self, scope: Scope, text: str = "") -> None:
        self.add(ev.SpanEnded, scope, recipient=self._drafts[scope.span - 1][1].actor, text=text)

    def trial(
        self,
        ending: Ending,
        *,
        answer: str | None = None,
        outcome: bool | None = None,
        patch: str | None = None,
        **stated: float | None,
    ) -> Trial:
        """Build the trial. `stated` are the log's own totals, which replace the sums over the steps."""
        last_words = (step.text.strip() for step in reversed(self.steps) if not step.scope.span)
        answer = (answer or next(filter(None, last_words), None)) if ending.status == "ok" else None
        if answer:
            self.add(ev.Answered, Scope(self.scope.actor), recipient=ev.USER, text=answer)
        events = self._events()
        spend, actors = spend_of(replies(events)), spend_by_actor(events)
        evidence: dict[str, JsonValue] = {"patch": patch} if patch and patch.strip() else {}
        if outcome is not None:
            evidence |= {"outcome": outcome, "outcome_source": "the log"}
        figures: dict[str, Any] = {
            **spend.model_dump(include={"tokens_in", "tokens_out", "cost_usd"}),
            **self._times(),
            "model_calls": spend.calls,
            "tool_calls": sum(isinstance(event, ev.ToolCalled) for event in events),
            **{name: value for name, value in stated.items() if value is not None},
        }
        return Trial(
            case="",
            contender="",
            status=ending.status,
            problem=ending.problem,
            answer=answer,
            actors={} if set(actors) <= {ev.ROOT} else actors,
            evidence=evidence,
            events=events,
            **figures,
        )

    def _events(self) -> list[ev.Event]:
        events: list[Any] = []
        for seq, (kind, scope, time, fields) in enumerate(self._drafts, 1):
            fields = {"reply": fields["step"].reply()} if kind is ev.ModelReplied else fields
            time = None if self._first is None else time
            events.append(kind(seq=seq, time=time, span=scope.span, actor=scope.actor, **fields))
        return events

    def _times(self) -> dict[str, Any]:
        if self._first is None:
            return {}
        started = {"started": datetime.fromtimestamp(self._first, UTC).isoformat(timespec="milliseconds")}
        if not self._latest:  # a single timestamp gives no duration
            return started
        waited = max(0.0, round(self._latest - self._worked, 3))
        return started | {"seconds": round(self._worked, 3), "waited": waited}
