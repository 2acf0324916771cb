"""The contenders' panes. As many show as fit at 40 columns each, and Tab reaches the others."""

import math
from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Literal

from textual import events
from textual.color import Color
from textual.containers import Container
from textual.content import Content

from bakeoff.console.tui.race.case_trials import ContenderTrial
from bakeoff.console.tui.race.playback import Playback
from bakeoff.console.tui.styling import FAINT, MUTED, TOOL, clickable, dotted, short, styled
from bakeoff.console.tui.widgets.blocks import Block, Text
from bakeoff.console.tui.widgets.document import Document
from bakeoff.console.tui.widgets.lines import Lines
from bakeoff.console.tui.widgets.render import render
from bakeoff.core.answers.extraction import extract
from bakeoff.core.text import count, dollars, duration, one_line
from bakeoff.engine.analysis.trial_report import extracted, what_went_wrong
from bakeoff.engine.store import Store

_LEAST_WIDTH, _LEAST_HEIGHT = 40, 11


class Pane(Document, can_focus=False):
    """One contender's transcript, with its outcome on the top border and its usage on the bottom one."""

    chosen = False
    contender: ContenderTrial | None = None
    playback: Playback | None = None
    _until = math.inf

    def __init__(self, store: Store) -> None:
        super().__init__()
        self._store = store
        self._thinking_open: bool | None = None
        self._ending: list[Block] = []
        self._frame = (Content(), Content())

    @property
    def streaming(self) -> bool:
        return bool(self.playback and self.contender and self.contender.running and math.isinf(self._until))

    def take(self, contender: ContenderTrial) -> None:
        before, self.contender = self.contender, contender
        if before is None or (before.row and before.row.id) != (contender.row and contender.row.id):
            self.playback = None
            self.show([], follow=True)
        if (
            before is None
            or before.placeholder != contender.placeholder
            or bool(before.row) != bool(contender.row)
        ):
            self.when_empty("" if contender.row else contender.placeholder)

    def advance(self, until: float = math.inf) -> None:
        if self.contender is None:
            return
        if self.playback is None and self.contender.row:
            self.playback = Playback(
                self._store, self.contender.row.id, self.contender.colour, self._thinking_open
            )
        self._until = until
        if self.playback and self.playback.advance(until):
            played = self.playback
            reason = what_went_wrong(played.trial, played.scores) if played.finished else []
            self._ending = [Text(), *render(reason)] if reason else []
            self._redraw()
        self.draw_frame()

    def show_thinking(self, opened: bool) -> None:
        self._thinking_open = opened
        if self.playback:
            self.playback.thinking_open = opened
            self.playback.transcript.show_thinking(opened)
            self._redraw()

    def _redraw(self) -> None:
        if self.playback:
            self.blocks = [*self.playback.transcript.blocks, *self._ending]
            self.lay_out()

    def draw_frame(self) -> None:
        if (contender := self.contender) is None:
            return
        name = styled((one_line(contender.label, 36), f"bold {contender.colour}"))
        state = self._state(contender)
        hue = Color.parse(self.app.theme_variables[contender.colour.removeprefix("$")])
        rule = "━" if self.chosen else "─"
        kind: Literal["heavy", "round"] = "heavy" if self.chosen else "round"
        hue = hue if self.chosen else self.background_colors[0].blend(hue, 0.45)
        if self.styles.border_top != (kind, hue):
            # Assigning `styles.border` would lay out the whole screen again.
            for side in ("top", "right", "bottom", "left"):
                self.styles.set_rule(f"border_{side}", (kind, hue))
            self.styles.border_title_color = hue
        gap = self.outer_size.width - name.cell_length - state.cell_length - 8
        title = styled(name, f" {rule * gap} " if gap > 0 else " ", state) if state else name
        below = self.length - self.size.height - self.scroll_offset.y
        more = (f"↓ {below:,}", TOOL) if below > 0 else ("↑", FAINT) if self.scroll_offset.y else None
        usage = dotted((contender.record, "bold"), *self._usage(), more).stylize_before(MUTED)
        if not (title.is_same(self._frame[0]) and usage.is_same(self._frame[1])):
            self._frame = self.border_title, self.border_subtitle = title, usage

    def _state(self, contender: ContenderTrial) -> Content:
        played = self.playback
        if played is None:
            return styled()
        if not played.finished:
            seconds = played.elapsed if math.isinf(self._until) else self._until
            clock = duration(seconds) if seconds >= 1 else f"{seconds:.1f}s"
            return styled(("◌ waiting", FAINT) if played.waiting else (f"▸ {clock}", TOOL))
        if contender.running:
            return styled()
        answer = extracted(played.scores) if played.trial.status == "ok" else None
        if not answer and played.trial.status == "ok" and contender.row and contender.row.score is None:
            found = extract((played.trial.answer or "")[-2000:], "text")  # a question without a reference
            answer = found.text if found and found.rule != "whole reply" else None
        mark = contender.mark
        return styled((f"{mark.symbol} {one_line(answer or mark.word, 14)}", f"bold {mark.style}"))

    def _usage(self) -> list[str]:
        played, row = self.playback, self.contender.row if self.contender else None
        if played is None or row is None:
            return []
        cost = dollars(played.cost) if played.cost else ""
        if played.finished:
            tokens = "" if row.tokens is None else f"{count(row.tokens)} tok"
            return [tokens, cost, duration(played.trial.seconds)]
        tokens = f"~{count(played.tokens)} tok" if played.tokens else ""
        return [tokens, cost, f"{played.speed:.0f} tok/s" if played.speed else ""]


class Panes(Container, can_focus=True):
    """The grid of panes. It holds the focus itself, since moving focus between panes restyles the whole screen."""

    BINDINGS = Lines.BINDINGS

    def __init__(self, store: Store) -> None:
        super().__init__()
        self._store = store
        self._panes: list[Pane] = []
        self.contenders: Sequence[ContenderTrial] = ()
        self.places: list[int] = []
        """Each pane's place among all the contenders of the case."""
        self.chosen = 0
        self.zoomed = False
        self._window = range(0)

    @property
    def shown(self) -> list[Pane]:
        return [self._panes[index] for index in self._window]

    @property
    def places_shown(self) -> list[int]:
        return [self.places[index] for index in self._window]

    @property
    def current(self) -> Pane | None:
        return self._panes[self.chosen] if self.contenders else None

    def show(self, contenders: Sequence[ContenderTrial], only: Collection[int] = ()) -> None:
        """Gives a pane to the contenders at the places in `only`, or to all."""
        labels = [each.label for each in contenders]
        self.places = [place for place in range(len(labels)) if place in only or not only]
        self.contenders = contenders = [
            replace(contenders[place], label=short(labels[place], labels)) for place in self.places
        ]
        if missing := [Pane(self._store) for _ in range(len(contenders) - len(self._panes))]:
            self._panes += missing
            self.mount_all(missing)
        for pane, contender in zip(self._panes, contenders, strict=False):
            pane.take(contender)
        self.choose(min(self.chosen, max(0, len(contenders) - 1)))

    def choose(self, index: int) -> None:
        self.chosen, total = index, len(self.contenders)
        across = max(1, min(total, self.size.width // _LEAST_WIDTH))
        down = max(1, min(math.ceil(total / across), self.size.height // _LEAST_HEIGHT))
        fitting = min(total, 1 if self.zoomed else across * down)
        start = min(max(self._window.start, index - fitting + 1), index, total - fitting)
        self._window = range(start, start + fitting)
        columns = max(1, math.ceil(fitting / down))
        if self.styles.grid_size_columns != columns:
            self.styles.grid_size_columns = columns
        for number, pane in enumerate(self._panes):
            if pane.display != (number in self._window):
                pane.display = number in self._window
            pane.chosen = number == index

    def show_running(self) -> None:
        """Bring a running trial into view, if none is."""
        running = [number for number, contender in enumerate(self.contenders) if contender.running]
        if running and not any(number in self._window for number in running):
            self.choose(running[0])

    def show_thinking(self, opened: bool) -> None:
        for pane in self._panes:
            pane.show_thinking(opened)

    def tabs(self, width: int, *, marks: bool) -> Content:
        """A line of tabs, one for each contender. Empty while every pane is in view."""
        if len(self._window) == len(self.contenders):
            return styled()
        tabs = []
        for number, contender in enumerate(self.contenders):
            shown = number in self._window
            name = (one_line(contender.label, 30), f"bold {contender.colour}" if shown else MUTED)
            tab = styled(" ", name, " ", styled(contender.mark.short, " ") if marks else "")
            tabs.append(clickable(tab.stylize_before("on $cursor" * shown), f"screen.pane_to({number})"))
        first, widths = 0, [tab.cell_length + 1 for tab in tabs[: self.chosen + 1]]
        while first < self.chosen and sum(widths[first:]) > width - 2:
            first += 1
        return styled(("‹" * bool(first), FAINT), styled(" ").join(tabs[first:]), ("  tab for more", FAINT))

    def on_resize(self) -> None:
        self.choose(self.chosen)

    def on_click(self, event: events.Click) -> None:
        if isinstance(event.widget, Pane):
            self.choose(self._panes.index(event.widget))

    @property
    def text(self) -> str:
        return self.current.text if self.current else ""

    def action_move(self, by: int) -> None:
        if self.current:
            self.current.action_move(by)

    def action_page(self, direction: int) -> None:
        if self.current:
            self.current.action_page(direction)

    def action_edge(self, direction: int) -> None:
        if self.current:
            self.current.action_edge(direction)
