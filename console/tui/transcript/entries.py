"""The entries of a transcript on screen. Entries change in place as their events arrive."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from textual.content import Content

from bakeoff.console.tui.styling import BAD, FAINT, GOOD, MUTED, TOOL, WARN, Part, printable, styled
from bakeoff.console.tui.widgets.blocks import Block, Flow, apart, fit, wrap
from bakeoff.console.tui.widgets.render import content
from bakeoff.core.events import Event, ModelReplied, Noted, SpanEnded, SpanStarted, Streamed, ToolReturned
from bakeoff.core.model import Reply, ToolCall
from bakeoff.core.plan_progress import plan_progress
from bakeoff.core.text import count, duration, one_line, plural
from bakeoff.core.transcript import call_spans

_FOLDED_LINES = 6
_MARKED = re.compile(r"^\W{0,3}(?:ANSWER|VERDICT)\W{0,3}:\s*(?:\S+$)?", re.IGNORECASE)
_CUT = {"length": "cut off: out of tokens", "repetition": "cut off: it repeated itself"}
_PLAN_STATES = {"not begun": ("○", FAINT), "begun": ("▸", TOOL), "done": ("✓", GOOD), "cut short": ("✗", BAD)}


def call_text(call: ToolCall) -> Content:
    return content(call_spans(call)).stylize("bold", 0, len(call.name))


class Entry(Block):
    remark = ""
    """The reason of a score that refers to this entry."""
    opened: bool | None = None
    """None until the user folds or unfolds it."""

    def body(self, width: int) -> Iterator[Content]:
        raise NotImplementedError

    def draw(self, width: int) -> list[Content]:
        lines = list(self.body(width))
        if self.remark:
            lines += wrap(styled((self.remark, BAD)), width, ("▲ ", BAD))
        return lines

    def toggle(self) -> None:
        self.opened = not self.opened
        self.touch()

    def clipped(self, text: Content, width: int, lead: Part) -> Iterator[Content]:
        """Only its first lines, until it is unfolded."""
        shown = text if self.opened else text[: width * (_FOLDED_LINES + 2)]
        lines = wrap(shown, width, lead)
        if self.opened or (len(lines) <= _FOLDED_LINES + 1 and len(shown) == len(text)):
            yield from lines
        else:
            yield from lines[:_FOLDED_LINES]
            yield styled(
                " " * styled(lead).cell_length, (f"▸ {plural(len(text), 'character')} in all", FAINT)
            )


@dataclass(eq=False)
class TextEntry(Entry):
    lead: Part
    text: str
    style: str = ""
    sender: str = ""
    long: bool = False
    """Whether it is shown in full instead of being folded after a few lines."""

    def body(self, width: int) -> Iterator[Content]:
        sender = (f"{self.sender}  " if self.sender else "", f"bold {self.style}")
        text = styled(sender, (self.text.strip(), self.style))
        yield from wrap(text, width, self.lead) if self.long else self.clipped(text, width, self.lead)


@dataclass(eq=False)
class FoldedEntry(Entry):
    """A title, with text that is folded away."""

    title: Part
    text: str

    def body(self, width: int) -> Iterator[Content]:
        sign = ("▾ " if self.opened else "▸ ", FAINT)
        if self.opened:
            yield styled(sign, self.title)
            yield from wrap(styled((self.text.strip(), MUTED)), width, "  ")
        else:
            yield fit(styled(sign, self.title, "  ", (one_line(self.text, width), FAINT)), width)


@dataclass(eq=False)
class ToolEntry(Entry):
    call: ToolCall
    returned: ToolReturned | None = None
    messages: tuple[str, ...] = ()
    """Messages sent while the tool ran. They have their own entries, so the result leaves them out."""

    def body(self, width: int) -> Iterator[Content]:
        yield from self.clipped(call_text(self.call), width, ("⚙ ", TOOL))
        if result := self.returned:
            lines = [line for line in result.text.strip().split("\n") if not line.endswith(self.messages)]
            if not lines:
                return
            took = f"  {duration(result.seconds)}" if result.seconds is not None else ""
            sign, style = ("  ✗ ", BAD) if result.failed else ("  → ", "")
            text = styled(("\n".join(lines) or "(nothing)", style), (took, FAINT))
            yield from self.clipped(text, width, (sign, style or TOOL))


class ReplyEntry(Entry):
    """One model call: the wait, the stream, then the reply."""

    def __init__(self, *, thinking_open: bool | None) -> None:
        self.opened = thinking_open
        self.reply: Reply | None = None
        self.over = False
        self.waiting = ""
        self.reset()

    def reset(self) -> None:
        self.thinking = self.text = ""
        self.drafts: dict[object, Content] = {}
        """Tool calls that have not been run: as they stream, or as the model finished them."""
        self.streamed = 0
        self._thought, self._spoken = Flow(_thought), Flow(_spoken)

    def add(self, piece: Streamed) -> None:
        self.waiting = ""
        self.streamed += len(piece.text)
        if piece.channel == "thinking":
            self.thinking += piece.text
        elif piece.channel == "text":
            self.text += piece.text
        else:
            earlier = self.drafts.get(piece.index) or styled((piece.name, f"bold {TOOL}"), " ")
            self.drafts[piece.index] = styled(earlier, piece.text)

    def finish(self, reply: Reply) -> None:
        self._thought, self._spoken = Flow(_thought), Flow(_spoken)
        self.reply, self.over, self.thinking, self.text = reply, True, reply.thinking, reply.text
        if not reply.cut:
            self.drafts = {call.id: call_text(call) for call in reply.calls}

    @property
    def _thinking_shown(self) -> bool:
        return not (self.text.strip() or self.drafts or self.reply) if self.opened is None else self.opened

    def toggle(self) -> None:
        self.opened = not self._thinking_shown
        self.touch()

    def body(self, width: int) -> Iterator[Content]:
        lines = list(self._said(width))
        if not self.over and self.waiting:
            lines += wrap(styled((self.waiting, f"italic {MUTED}")), width, ("◌ ", MUTED))
        elif not self.over and not lines:
            lines = [styled(("▌ ", TOOL), ("waiting for the first token", f"italic {FAINT}"))]
        elif not self.over:
            lines[-1] = styled(lines[-1], ("▌", TOOL))
        if self.reply and self.reply.cut:
            lines += wrap(styled((_CUT[self.reply.finish], WARN)), width, ("⊣ ", WARN))
        yield from lines

    def _said(self, width: int) -> Iterator[Content]:
        if self.thinking.strip():
            sign, tokens = "▾" if self._thinking_shown else "▸", (len(self.thinking) + 3) // 4
            yield styled((f"{sign} thinking (~{count(tokens)} tokens)", FAINT))
            if self._thinking_shown:
                yield from self._thought.lines(printable(self.thinking.strip()), width - 2)
        if self.text.strip():
            yield from self._spoken.lines(printable(self.text.strip()), width)
        for draft in self.drafts.values():
            yield from self.clipped(draft, width, ("⚙ ", FAINT))


def _thought(line: str) -> Content:
    return styled(("  " + line, f"italic {FAINT}"))


def _spoken(line: str) -> Content:
    return styled(line).highlight_regex(_MARKED, style="bold")


class PlanEntry(Entry):
    """A team's plan, with how far each sub-task has got and what it has spent."""

    def __init__(self, announced: Noted) -> None:
        self._events: list[Event] = [announced]

    def follow(self, event: Event) -> None:
        if isinstance(event, SpanStarted | SpanEnded | ModelReplied):
            self._events.append(event)
            self.touch()

    def body(self, width: int) -> Iterator[Content]:
        progress = plan_progress(self._events)
        done = sum(each.state == "done" for each in progress)
        yield styled(("plan", "bold"), (f" {done} of {len(progress)} done", MUTED))
        for step, state, _, _, tokens in progress:
            spent = styled((f"{step.actor} · {count(tokens)} tok" if tokens else step.actor, MUTED))
            yield apart(
                styled(_PLAN_STATES[state], " ", f"{step.id}. {one_line(step.task, 200)}"), spent, width
            )
            if self.opened:
                after = f"After {', '.join(step.needs)}. " if step.needs else ""
                about = f"{step.task}\n{after}Tools: {', '.join(step.tools) or 'all'}. {step.why}"
                yield from wrap(styled((about, MUTED)), width, "  ")
