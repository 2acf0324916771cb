"""From events to entries. Sub-agents nest under their names, also when several work at once."""

from dataclasses import dataclass, field

from textual.content import Content

from bakeoff.console.tui.styling import BAD, FAINT, MUTED, WARN, styled
from bakeoff.console.tui.transcript.entries import Aside, Entry, Letter, Passage, ReplyEntry, ToolEntry
from bakeoff.console.tui.transcript.plan import PlanEntry
from bakeoff.console.tui.widgets.blocks import Block
from bakeoff.core import events as ev
from bakeoff.core.environment import SIMULATOR


@dataclass
class _Span:
    parent: "_Span | None" = None
    gutter: Content = field(default_factory=Content)
    actor: str = ev.ROOT
    last: Entry | None = None
    said: str = ""
    """Its latest reply, which a report or an answer need not repeat."""
    tool: ToolEntry | None = None
    """Its latest call."""


class Transcript:
    def __init__(self, colour: str, *, whole: bool = False, thinking_open: bool | None = None) -> None:
        """With `whole`, it also has the task and what else models were told."""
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
        """It is no span's last entry until the turn ends, so it stays in view below the work."""
        if isinstance(event, ev.Noted) and event.plan:
            self._plan = PlanEntry(event)
            if span.last is None:
                self._place(Passage("", event.actor, f"bold {self._colour}"), span)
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
                    reply.void()
                    reply.waiting = "waiting to try again"
                    self._place(Passage(("↻ ", WARN), event.text, WARN), span, before=reply)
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
            case ev.SpanStarted():
                name = (event.recipient or "sub-agent", f"bold {self._colour}")
                return Aside(name, event.text) if self._whole else Passage("", name[0], name[1])
            case ev.Said() if self._whole or self.blocks or event.actor != ev.USER:
                return self._letter(event, span)
            case ev.Prompted() if self._whole:
                return Aside((f"{event.message.role} prompt", MUTED), event.message.text)
            case ev.Noted(plan=()):
                return self._note(event)
            case ev.SpanEnded() | ev.Answered() if event.text.strip() not in ("", span.said):
                span.said = event.text.strip()
                if isinstance(event, ev.SpanEnded):
                    return Passage(("↩ ", MUTED), event.text)
                return Passage(("◆ " if event.final else "◇ ", self._colour), event.text, long=event.final)
        return None

    def _letter(self, event: ev.Said, span: _Span) -> Entry | None:
        if span.tool and not span.tool.returned and event.text:
            if event.actor == ev.ROOT and event.text in span.tool.call.arguments.values():
                return None
            span.tool.letters += (f"{event.actor}: {event.text}",)
        to = "" if event.recipient in (None, ev.ROOT) else f" → {event.recipient}"
        return Letter(f"{event.actor}{to}", event.text)

    def _note(self, note: ev.Noted) -> Entry | None:
        match note.topic:
            case "violation":
                return Passage(("↺ ", WARN), note.text, WARN)
            case "traceback":
                return Passage(("! ", BAD), note.text, BAD, long=True)
            case "text_tools":
                return Aside(("tools offered as text", FAINT), note.text)
            case "info" | "retry" | "unseen_tools" | "unseen_models":
                return Passage(("· ", MUTED), note.text, f"italic {MUTED}")
        return None

    def _name_speaker(self, event: ev.Event, span: _Span) -> None:
        """Agents that talk as peers share a span, so only a name tells whose turn it is."""
        if event.actor != span.actor and isinstance(event, ev.ModelCalled | ev.ModelReplied | ev.ToolCalled):
            span.actor = event.actor
            self._place(Passage("", event.actor, f"bold {self._colour}"), span)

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
