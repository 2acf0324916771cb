"""As many panes as fit at 40 columns each. The others are a tab away."""

import math
from collections.abc import Sequence

from textual import events
from textual.containers import Container
from textual.content import Content

from bakeoff.console.tui.race.case_trials import ContenderSlot
from bakeoff.console.tui.race.pane import Pane
from bakeoff.console.tui.styling import FAINT, MUTED, clickable, styled
from bakeoff.console.tui.widgets.lines import Lines
from bakeoff.core.text import one_line
from bakeoff.engine.store import Store

_LEAST_WIDTH, _LEAST_HEIGHT = 40, 11


class Panes(Container, can_focus=True):
    """It keeps the focus for its panes: moving that from one to the next would restyle the whole screen."""

    BINDINGS = Lines.BINDINGS

    def __init__(self, store: Store) -> None:
        super().__init__()
        self._store = store
        self._panes: list[Pane] = []
        self.slots: Sequence[ContenderSlot] = ()
        self.chosen = 0
        self.zoomed = False
        self._window = range(0)

    @property
    def shown(self) -> list[Pane]:
        return [self._panes[index] for index in self._window]

    @property
    def current(self) -> Pane | None:
        return self._panes[self.chosen] if self.slots else None

    def slot(self, slots: Sequence[ContenderSlot]) -> None:
        self.slots = slots
        if missing := [Pane(self._store) for _ in range(len(slots) - len(self._panes))]:
            self._panes += missing
            self.mount_all(missing)
        for pane, slot in zip(self._panes, slots, strict=False):
            pane.take(slot)
        self.choose(min(self.chosen, max(0, len(slots) - 1)))

    def choose(self, index: int) -> None:
        self.chosen, total = index, len(self.slots)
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

    def seek_action(self) -> None:
        """Bring a running trial into view, if none is."""
        running = [number for number, slot in enumerate(self.slots) if slot.running]
        if running and not any(number in self._window for number in running):
            self.choose(running[0])

    def show_thinking(self, opened: bool) -> None:
        for pane in self._panes:
            pane.show_thinking(opened)

    def tabs(self, width: int, *, marks: bool) -> Content:
        """Empty while every pane is in view."""
        if len(self._window) == len(self.slots):
            return styled()
        tabs = []
        for number, slot in enumerate(self.slots):
            style = f"bold {slot.colour}" if number in self._window else MUTED
            tab = styled(
                " ", (one_line(slot.label, 24), style), " ", styled(slot.mark.short, " ") if marks else ""
            )
            tabs.append(
                clickable(
                    tab.stylize_before("on $cursor" * (number in self._window)), f"screen.pane_to({number})"
                )
            )
        first = 0
        while (
            first < self.chosen
            and sum(tab.cell_length + 1 for tab in tabs[first : self.chosen + 1]) > width - 2
        ):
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
