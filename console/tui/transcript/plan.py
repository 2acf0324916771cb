"""A team's plan, with how far each sub-task has got and what it has spent."""

from collections.abc import Iterator

from textual.content import Content

from bakeoff.console.tui.styling import BAD, FAINT, GOOD, MUTED, TOOL, styled
from bakeoff.console.tui.transcript.entries import Entry
from bakeoff.console.tui.widgets.blocks import apart, wrap
from bakeoff.core.events import Event, ModelReplied, Noted, SpanEnded, SpanStarted
from bakeoff.core.plan_progress import plan_progress
from bakeoff.core.text import count, one_line

_STATES = {"not begun": ("○", FAINT), "begun": ("▸", TOOL), "done": ("✓", GOOD), "cut short": ("✗", BAD)}


class PlanEntry(Entry):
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
            yield apart(styled(_STATES[state], " ", f"{step.id}. {one_line(step.task, 200)}"), spent, width)
            if self.opened:
                after = f"After {', '.join(step.needs)}. " if step.needs else ""
                about = f"{step.task}\n{after}Tools: {', '.join(step.tools) or 'all'}. {step.why}"
                yield from wrap(styled((about, MUTED)), width, "  ")
