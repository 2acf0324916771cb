"""One contender's pane: its transcript, with the outcome above and the meters below."""

import math
from typing import Literal

from textual.color import Color
from textual.content import Content

from bakeoff.console.tui.race.case_trials import ContenderSlot
from bakeoff.console.tui.race.playback import Playback
from bakeoff.console.tui.styling import FAINT, MUTED, TOOL, dotted, styled
from bakeoff.console.tui.trial.findings import extracted, why
from bakeoff.console.tui.widgets.blocks import Block, Text
from bakeoff.console.tui.widgets.document import Document
from bakeoff.core.extraction import extract
from bakeoff.core.text import count, dollars, duration, one_line
from bakeoff.engine.store import Store


class Pane(Document, can_focus=False):
    chosen = False
    slot: ContenderSlot | None = None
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
        return bool(self.playback and self.slot and self.slot.running and math.isinf(self._until))

    def take(self, slot: ContenderSlot) -> None:
        before, self.slot = self.slot, slot
        if before is None or (before.row and before.row.id) != (slot.row and slot.row.id):
            self.playback = None
            self.show([], follow=True)
        if before is None or before.absence != slot.absence or bool(before.row) != bool(slot.row):
            self.when_empty("" if slot.row else slot.absence)

    def advance(self, until: float = math.inf) -> None:
        if self.slot is None:
            return
        if self.playback is None and self.slot.row:
            self.playback = Playback(self._store, self.slot.row.id, self.slot.colour, self._thinking_open)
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
        if (slot := self.slot) is None:
            return
        name, state = styled((one_line(slot.label, 36), f"bold {slot.colour}")), self._state(slot)
        hue = Color.parse(self.app.theme_variables[slot.colour.removeprefix("$")])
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
        meters = dotted((slot.record, "bold"), *self._meters(), more).stylize_before(MUTED)
        if not (title.is_same(self._frame[0]) and meters.is_same(self._frame[1])):
            self._frame = self.border_title, self.border_subtitle = title, meters

    def _state(self, slot: ContenderSlot) -> Content:
        played = self.playback
        if played is None:
            return styled()
        if not played.finished:
            seconds = played.elapsed if math.isinf(self._until) else self._until
            clock = duration(seconds) if seconds >= 1 else f"{seconds:.1f}s"
            return styled(("◌ waiting", FAINT) if played.waiting else (f"▸ {clock}", TOOL))
        if slot.running:
            return styled()
        answer = extracted(played.scores) if played.trial.status == "ok" else None
        if not answer and played.trial.status == "ok" and slot.row and slot.row.score is None:
            found = extract((played.trial.answer or "")[-2000:], "text")  # a question without a reference
            answer = found.text if found and found.rule != "whole reply" else None
        return styled(
            (f"{slot.mark.symbol} {one_line(answer or slot.mark.word, 14)}", f"bold {slot.mark.style}")
        )

    def _meters(self) -> list[str]:
        played, row = self.playback, self.slot.row if self.slot else None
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
