"""Reads the spans of one attempt as a trial."""

from collections.abc import Callable, Iterator
from functools import partial

from pydantic import Field

from bakeoff.core.case import Case
from bakeoff.core.model import ToolCall
from bakeoff.core.record import fingerprint
from bakeoff.core.trial import Status
from bakeoff.datasets.logs.endings import FINISHED, UNFINISHED, Ending, ended_by
from bakeoff.datasets.logs.log import Log, Place, case_of_prompt, contender, hashed_id
from bakeoff.datasets.logs.messages import LoggedMessage, take_call
from bakeoff.datasets.logs.otlp.spans import Span
from bakeoff.datasets.logs.script import Scope, Script, Step
from bakeoff.datasets.logs.shapes import Amount, Count, Shape

_DEEPEST = 1000


class _Own(Shape):
    """What bakeoff writes on the top span of a trial."""

    status: Status | None = Field(None, alias="bakeoff.status")
    case: str | None = Field(None, alias="bakeoff.case")
    repeat: Count = Field(0, alias="bakeoff.repeat")
    correct: Amount | None = Field(None, alias="bakeoff.score.correct")
    tokens_in: Count | None = Field(None, alias="bakeoff.tokens_in")
    tokens_out: Count | None = Field(None, alias="bakeoff.tokens_out")
    cost_usd: Amount | None = Field(None, alias="bakeoff.cost_usd")
    seconds: Amount | None = Field(None, alias="bakeoff.seconds")


def read(spans: list[Span], place: Place) -> Log:
    reader = _Reader(spans)
    reader.record()
    top, own, steps = reader.top, reader.own, reader.script.steps
    task = "\n\n".join(reader.asked)
    if own.case:
        case = Case(id=own.case, task_id=hashed_id(own.case, task), prompt=task)
    else:
        case = case_of_prompt(task, spans[0].trace)
    trial = reader.script.trial(
        reader.ending(),
        answer=top.reply.content if top and top.reply else steps[-1].text.strip() if steps else None,
        outcome=own.correct == 1 if own.correct in (0, 1) else None,
        **own.model_dump(include={"tokens_in", "tokens_out", "cost_usd", "seconds"}),
    )
    models = ", ".join(sorted({call.model for call in reader.calls if call.model}))
    return Log(
        fingerprint=fingerprint(sorted((span.trace, span.id, span.start) for span in spans)),
        case=case,
        firm_task=bool(own.case),
        contender=contender(top.agent if top else spans[0].service or place.name, models),
        trial=trial.model_copy(update={"repeat": own.repeat}),
        remarks=tuple(reader.remarks()),
    )


class _Reader:
    def __init__(self, spans: list[Span]) -> None:
        self.script, self._spans = Script(), spans
        self._by_id = {span.id: span for span in spans}
        calls = [span for span in spans if span.kind == "model"]
        # A call that two libraries both recorded is one span inside another.
        outer = {above.id for span in calls for above in self._above(span)}
        self.calls = [span for span in calls if span.id not in outer]
        agents = [span for span in spans if span.kind == "agent"]
        outermost = [span for span in agents if all(above.kind != "agent" for above in self._above(span))]
        self.top = outermost[0] if len(outermost) == 1 else None
        self.own = _Own.model_validate(self.top.attributes if self.top else {})
        is_team = self.own.status or len({span.agent for span in agents}) > 1
        self._members = {span.id for span in agents if is_team and span is not self.top}
        self.asked: list[str] = []
        """The user's messages before the first reply."""
        self._scopes: dict[str, Scope] = {}
        self._latest: dict[Scope, Step] = {}
        self._seen: set[tuple[int, str, int]] = set()
        self._waiting: list[tuple[int, ToolCall]] = []
        """The calls that a model asked for, and that have neither a span nor a result yet."""
        self._running: dict[str, int] = {}

    def record(self) -> None:
        self.script.at(min(span.start for span in self._spans) / 1e9)
        if self.top:
            self._add_prompt(self.top)
        for moment, _, span, act in sorted(self._moments(), key=lambda each: each[:2]):
            self.script.at(moment / 1e9)
            scopes = (self._scopes[above.id] for above in self._above(span) if above.id in self._scopes)
            scope = next(scopes, Scope())
            self.script.scope = scope._replace(actor=span.text("bakeoff.actor") or scope.actor)
            act()
        self.script.scope = Scope()
        self.script.at(max(span.end for span in self._spans) / 1e9)

    def _moments(self) -> Iterator[tuple[int, int, Span, Callable[[], None]]]:
        """The start and end of each span. At equal times, calls end before others start, and agents end last."""
        calls = {span.id for span in self.calls}
        for order, span in enumerate(self._spans):
            if span.id in self._members:
                begin, end = self._delegate, self._report
            elif span.id in calls and span.get("bakeoff.billed") is not False:  # not a simulated user's
                begin, end = self._add_prompt, self._add_reply
            elif span.kind == "tool" and not self._repeats_tool(span):
                begin, end = self._add_call, self._add_result
            else:
                continue
            yield span.start, order, span, partial(begin, span)
            if span.id in self._members:
                last = 2 * len(self._spans) - order
            else:
                last = order - len(self._spans) if span.end > span.start else order
            yield max(span.start, span.end), last, span, partial(end, span)

    def _above(self, span: Span) -> Iterator[Span]:
        for _ in range(_DEEPEST):  # a damaged file may have a circle of parents
            if not (parent := self._by_id.get(span.parent or "")):
                return
            yield (span := parent)

    def _repeats_tool(self, span: Span) -> bool:
        holder = next((above for above in self._above(span) if above.kind), None)
        return holder is not None and holder.kind == "tool" and holder.call.name == span.call.name

    def _delegate(self, span: Span) -> None:
        task = next((each.content for each in reversed(span.prompt) if each.role == "user"), "")
        self._scopes[span.id] = scope = self.script.delegate(span.agent, task)
        self._seen.add((scope.span, task, 0))

    def _report(self, span: Span) -> None:
        scope = self._scopes[span.id]
        latest = self._latest.get(scope)
        self.script.report(scope, span.reply.content if span.reply else latest.text if latest else "")

    def _add_prompt(self, span: Span) -> None:
        """Every call repeats the conversation, so add only what is new in it."""
        turns, turn = sum(each.role == "assistant" for each in span.prompt), 0
        for message in span.prompt:
            turn += message.role == "assistant"
            if turn == turns or message.role == "system" or not self.script.steps:
                self._add_message(message, 0 if message.role == "system" else turn)

    def _add_message(self, message: LoggedMessage, turn: int) -> None:
        script = self.script
        for result in message.results:
            if seq := take_call(self._waiting, result.id):
                script.returned(seq, result.text, result.failed)
        if not message.content or (key := (script.scope.span, message.content, turn)) in self._seen:
            return
        self._seen.add(key)
        if message.role != "user" or (script.scope.span and self.asked):
            script.prompted(message.content, message.role)
        else:
            self.asked += [] if script.steps else [message.content]
            script.said(message.content)

    def _add_reply(self, span: Span) -> None:
        if span.failed or (self.own.status and span.get("bakeoff.billed") is None):
            self.script.noted(f"A model call gave no reply. {span.status.message}".strip())
            return
        reply = span.reply or LoggedMessage(role="assistant")
        self._latest[self.script.scope] = step = self.script.step(
            reply.content, reply.reasoning_content, span.usage
        )
        step.seconds, step.cut = span.seconds, span.cut
        if not self.own.status:  # bakeoff gives a span to every call that was run
            self._waiting += [(self.script.call(call, step), call) for call in reply.calls]

    def _add_call(self, span: Span) -> None:
        call = span.call
        alike = [each for each in self._waiting if each[1].name == call.name]
        alike.sort(
            key=lambda each: (not call.id or each[1].id != call.id, each[1].arguments != call.arguments)
        )
        if alike:
            self._waiting.remove(alike[0])
        step = self._latest.get(self.script.scope)
        self._running[span.id] = alike[0][0] if alike else self.script.call(call, step)

    def _add_result(self, span: Span) -> None:
        self.script.returned(self._running[span.id], *span.result, seconds=span.seconds)

    def ending(self) -> Ending:
        roots = [span for span in self._spans if span.parent not in self._by_id]
        last = self.top or max(roots or self._spans, key=lambda span: span.end)
        if status := self.own.status:
            return Ending("cancelled" if status == "running" else status, last.status.message or None)
        if last.failed:
            return ended_by(last.status.message or last.text("error.type") or "an error")
        # An agent may end on a call, which then holds its result. Without its span, nothing shows that it ended.
        is_open = last.kind in ("model", "tool") and self.script.steps and self.script.steps[-1].calls
        return UNFINISHED if is_open else FINISHED

    def remarks(self) -> Iterator[str]:
        if any(call.reply is None and call.usage.tokens_out for call in self.calls):
            yield (
                "some spans lack the messages, so tasks, answers and tool calls may be missing. "
                "Let the instrumentation record content on spans."
            )
        if any(span.dropped for span in self._spans):
            yield "some spans lost attributes when they were recorded. Raise OTEL_SPAN_ATTRIBUTE_COUNT_LIMIT."
        if any(
            span.parent and span.parent not in self._by_id and span is not self.top for span in self._spans
        ):
            yield "some spans' parents are not in the file, so a trace may be incomplete. Join its files."
