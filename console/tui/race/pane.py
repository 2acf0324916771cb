"""One contender's pane: its transcript, with the outcome above and the meters below."""

import math
from typing import Literal

from textual.color import Color
from textual.content import Content

from bakeoff.console.tui.look import FAINT, MUTED, TOOL, dotted, say
from bakeoff.console.tui.race.lineup import Seat
from bakeoff.console.tui.race.playback import Playback
from bakeoff.console.tui.trial.findings import extracted, why
from bakeoff.console.tui.widgets.blocks import Block, Text
from bakeoff.console.tui.widgets.document import Document
from bakeoff.core.extraction import extract
from bakeoff.core.text import count, dollars, duration, one_line
from bakeoff.engine.store import Store


class Pane(Document, can_focus=False):
    chosen = False
    seat: Seat | None = None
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
        return bool(self.playback and self.seat and self.seat.running and math.isinf(self._until))

    def take(self, seat: Seat) -> None:
        before, self.seat = self.seat, seat
        if before is None or (before.row and before.row.id) != (seat.row and seat.row.id):
            self.playback = None
            self.show([], follow=True)
        if before is None or before.absence != seat.absence or bool(before.row) != bool(seat.row):
            self.when_empty("" if seat.row else seat.absence)

    def advance(self, until: float = math.inf) -> None:
        if self.seat is None:
            return
        if self.playback is None and self.seat.row:
            self.playback = Playback(self._store, self.seat.row.id, self.seat.colour, self._thinking_open)
        self._until = until
        if self.playback and self.playback.advance(until):
            reason = why(self.playback.trial, self.playback.scores) if self.playback.finished else None
            self._ending = [Text(), Text(reason)] if reason else []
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
        if (seat := self.seat) is None:
            return
        name, state = say((one_line(seat.label, 36), f"bold {seat.colour}")), self._state(seat)
        hue = Color.parse(self.app.theme_variables[seat.colour.removeprefix("$")])
        rule = "━" if self.chosen else "─"
        kind: Literal["heavy", "round"] = "heavy" if self.chosen else "round"
        hue = hue if self.chosen else self.background_colors[0].blend(hue, 0.45)
        if self.styles.border_top != (kind, hue):
            # Assigning `styles.border` would lay out the whole screen again.
            for side in ("top", "right", "bottom", "left"):
                self.styles.set_rule(f"border_{side}", (kind, hue))
            self.styles.border_title_color = hue
        gap = self.outer_size.width - name.cell_length - state.cell_length - 8
        title = say(name, f" {rule * gap} " if gap > 0 else " ", state) if state else name
        below = self.length - self.size.height - self.scroll_offset.y
        more = (f"↓ {below:,}", TOOL) if below > 0 else ("↑", FAINT) if self.scroll_offset.y else None
        meters = dotted((seat.record, "bold"), *self._meters(), more).stylize_before(MUTED)
        if not (title.is_same(self._frame[0]) and meters.is_same(self._frame[1])):
            self._frame = self.border_title, self.border_subtitle = title, meters

    def _state(self, seat: Seat) -> Content:
        played = self.playback
        if played is None:
            return say()
        if not played.finished:
            seconds = played.elapsed if math.isinf(self._until) else self._until
            clock = duration(seconds) if seconds >= 1 else f"{seconds:.1f}s"
            return say(("◌ waiting", FAINT) if played.waiting else (f"▸ {clock}", TOOL))
        if seat.running:
            return say()
        answer = extracted(played.scores) if played.trial.status == "ok" else None
        if not answer and played.trial.status == "ok" and seat.row and seat.row.score is None:
            found = extract((played.trial.answer or "")[-2000:], "text")  # a question without a reference
            answer = found.text if found and found.rule != "whole reply" else None
        return say(
            (f"{seat.mark.symbol} {one_line(answer or seat.mark.word, 14)}", f"bold {seat.mark.style}")
        )

    def _meters(self) -> list[str]:
        played, row = self.playback, self.seat.row if self.seat else None
        if played is None or row is None:
            return []
        cost = dollars(played.cost) if played.cost else ""
        if played.finished:
            return [
                f"{count(row.tokens)} tok" * (row.tokens is not None),
                cost,
                duration(played.trial.seconds),
            ]
        return [
            f"~{count(played.tokens)} tok" * bool(played.tokens),
            cost,
            f"{played.speed:.0f} tok/s" if played.speed else "",
        ]
