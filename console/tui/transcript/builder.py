"""Building a transcript one event at a time. Sub-agents nest under their names, even when run in parallel."""

from dataclasses import dataclass, field

from textual.content import Content

from bakeoff.console.tui.styling import BAD, MUTED, WARN, styled
from bakeoff.console.tui.transcript.entries import (
    Entry,
    FoldedEntry,
    PlanEntry,
    ReplyEntry,
    TextEntry,
    ToolEntry,
)
from bakeoff.console.tui.widgets.blocks import Block
from bakeoff.core import events as ev
from bakeoff.core.environment import SIMULATOR
from bakeoff.core.report import Passage
from bakeoff.core.transcript import passages_of

_NOTES = {"violation": ("↺ ", WARN), "traceback": ("! ", BAD), "note": ("· ", f"italic {MUTED}")}


@dataclass
class _Span:
    parent: "_Span | None" = None
    gutter: Content = field(default_factory=Content)
    actor: str = ev.ROOT
    last: Entry | None = None
    said: str = ""
    """The latest reply. A report or an answer with the same text is not shown again."""
    tool: ToolEntry | None = None
    """Its latest call."""


class Transcript:
    def __init__(self, colour: str, *, whole: bool = False, thinking_open: bool | None = None) -> None:
        """With `whole`, it also shows the task, the prompts and the simulator's calls."""
        self.blocks: list[Block] = []
        self.by_seq: dict[int, Entry] = {}
        self.open_calls: dict[int, ReplyEntry] = {}
        self._colour, self._whole, self._thinking_open = colour, whole, thinking_open
        self._spans = {0: _Span()}
        self._asked: dict[str, ReplyEntry] = {}
        self._plan: PlanEntry | None = None

    def add(self, event: ev.Event) -> None:
        if event.actor == SIMULATOR and not self._whole:
            return  # its words follow under the name of the person that it plays
        span = self._spans.get(event.span, self._spans[0])
        self._follow_plan(event, span)
        if entry := self._change(event, span):
            entry.touch()
        elif entry := self._entry(event, span):
            self._name_speaker(event, span)
            self._place(entry, span)
        if isinstance(event, ev.SpanStarted):
            gutter = styled(span.gutter, ("│ ", f"{self._colour} 45%"))
            self._spans[event.seq] = _Span(span, gutter, event.recipient or "", entry)
        if entry := entry or span.last:
            self.by_seq[event.seq] = entry

    def end(self) -> None:
        """Nothing more will come, so nothing should look as if it were still streaming."""
        for entry in self.open_calls.values():
            entry.over = True
            entry.touch()
        self.open_calls.clear()

    def show_thinking(self, opened: bool) -> None:
        self._thinking_open = opened
        for block in self.blocks:
            if isinstance(block, ReplyEntry):
                block.opened = opened
                block.touch()

    def _follow_plan(self, event: ev.Event, span: _Span) -> None:
        """Updates the plan. Until the turn ends, new entries go above it, so that it stays in view."""
        if isinstance(event, ev.Noted) and event.plan:
            self._plan = PlanEntry(event)
            if span.last is None:
                self._place(TextEntry("", event.actor, f"bold {self._colour}"), span)
            self.blocks.append(self._plan)
        elif self._plan and isinstance(event, ev.Answered) and event.final:
            span.last, self._plan = self._plan, None
        elif self._plan:
            self._plan.follow(event)

    def _change(self, event: ev.Event, span: _Span) -> Entry | None:
        """Apply an event that belongs to an earlier entry, and return that."""
        match event:
            case ev.Streamed() if reply := self.open_calls.get(event.call):
                reply.add(event)
                return reply
            case ev.ModelReplied() if reply := self.open_calls.pop(event.call or 0, None):
                return self._replied(reply, event, span)
            case ev.Noted(topic="waiting" | "resumed" | "retry") if reply := self.open_calls.get(
                event.call or 0
            ):
                reply.waiting = "" if event.topic == "resumed" else event.text or "waiting"
                if event.topic == "retry":
                    reply.reset()
                    reply.waiting = "waiting to try again"
                    self._place(TextEntry(("↻ ", WARN), event.text, WARN), span, before=reply)
                return reply
            case ev.ToolReturned() if isinstance(tool := self.by_seq.get(event.call), ToolEntry):
                tool.returned = event
                return tool
        return None

    def _replied(self, entry: ReplyEntry, event: ev.ModelReplied, span: _Span) -> Entry:
        entry.finish(event.reply)
        self._asked |= dict.fromkeys((call.id for call in event.reply.calls), entry)
        if event.billed:
            span.said = event.reply.text.strip()
        return entry

    def _entry(self, event: ev.Event, span: _Span) -> Entry | None:
        match event:
            case ev.ModelCalled():
                return self.open_calls.setdefault(event.seq, ReplyEntry(thinking_open=self._thinking_open))
            case ev.ModelReplied():
                return self._replied(ReplyEntry(thinking_open=self._thinking_open), event, span)
            case ev.ToolCalled():
                if asker := self._asked.pop(event.call.id, None):
                    asker.drafts.pop(event.call.id, None)
                    asker.touch()
                span.tool = ToolEntry(event.call)
                return span.tool
            case ev.Noted(topic="cached") | ev.Noted(plan=[_, *_]):
                return None
        return next((self._text_entry(each, event, span) for each in passages_of(event)), None)

    def _text_entry(self, passage: Passage, event: ev.Event, span: _Span) -> Entry | None:
        """How a passage that never changes is shown, if it is."""
        kind, text = passage.kind, passage.text
        match kind:
            case "handover":
                name = (event.recipient or "sub-agent", f"bold {self._colour}")
                return FoldedEntry(name, text) if self._whole else TextEntry("", *name)
            case "task" | "message" if self._whole or self.blocks or kind == "message":
                return self._message(event, text, span)
            case "prompt" if self._whole or isinstance(event, ev.Noted):
                return FoldedEntry((passage.heading.removesuffix(f" for {event.actor}"), MUTED), text)
            case "violation" | "traceback" | "note":
                sign, style = _NOTES[kind]
                if isinstance(event, ev.Noted) and event.topic == "output":
                    return FoldedEntry(("printed", MUTED), text)
                if kind == "traceback" and span.tool and not span.tool.returned:  # the call shows its error
                    return FoldedEntry(("traceback", MUTED), text)
                return TextEntry((sign, style), text, style, long=kind == "traceback")
            case "report" | "draft" | "answer" if text.strip() not in ("", span.said):
                span.said = text.strip()
                lead = (
                    ("↩ ", MUTED) if kind == "report" else ("◇ " if kind == "draft" else "◆ ", self._colour)
                )
                return TextEntry(lead, text, long=kind == "answer")
        return None

    def _message(self, event: ev.Event, text: str, span: _Span) -> Entry | None:
        if span.tool and not span.tool.returned and text:
            if event.actor == ev.ROOT and text in span.tool.call.arguments.values():
                return None
            span.tool.messages += (f"{event.actor}: {text}",)
        to = "" if event.recipient in (None, ev.ROOT) else f" → {event.recipient}"
        return TextEntry(("» ", MUTED), text, MUTED, sender=f"{event.actor}{to}")

    def _name_speaker(self, event: ev.Event, span: _Span) -> None:
        """Agents that talk as peers share a span, so a name is added when the speaker changes."""
        if event.actor != span.actor and isinstance(event, ev.ModelCalled | ev.ModelReplied | ev.ToolCalled):
            span.actor = event.actor
            self._place(TextEntry("", event.actor, f"bold {self._colour}"), span)

    def _place(self, entry: Entry, span: _Span, before: Entry | None = None) -> None:
        entry.gutter, previous = span.gutter, span.last
        if before:
            self.blocks.insert(self.blocks.index(before), entry)
            return
        at_end = previous is None or previous is self.blocks[-1]
        self.blocks.insert(
            len(self.blocks) if at_end or not previous else self.blocks.index(previous) + 1, entry
        )
        outer: _Span | None = span
        while outer and outer.last is previous:
            outer.last, outer = entry, outer.parent
