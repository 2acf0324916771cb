"""A scrolling list of blocks, of which only those near the window are ever wrapped."""

from bisect import bisect_right
from collections.abc import Sequence
from itertools import accumulate

from textual import events
from textual.content import Content
from textual.geometry import Size

from bakeoff.console.tui.keys import key, keys
from bakeoff.console.tui.styling import styled
from bakeoff.console.tui.widgets.blocks import Block, plain_text
from bakeoff.console.tui.widgets.lines import Lines


class Document(Lines):
    blocks: Sequence[Block] = ()
    following = False
    """Whether it keeps its last line in view as it grows. Scrolling away turns this off."""
    _follows = False
    _placing = False
    _width = 80
    _wanted: Block | None = None
    _starts: Sequence[int] = (0,)

    @property
    def length(self) -> int:
        return self._starts[-1]

    @property
    def text(self) -> str:
        return plain_text(self.blocks)

    def show(self, blocks: Sequence[Block], *, follow: bool = False, keep_place: bool = False) -> None:
        self.blocks, self.following, self._follows = blocks, follow, follow
        if not keep_place:
            self.cursor, self._starts = 0, (0,)
        self.lay_out()

    def reveal(self, block: Block) -> None:
        """Scroll so that it is near the top."""
        self.following, self._wanted = False, block
        self.lay_out()

    def lay_out(self, top: int | None = None) -> None:
        """Wrap the blocks around the window, and keep its top line in place as their heights change."""
        if not self.size.height:
            return
        self._width = self.room
        anchor, offset = self._locate(self.scroll_offset.y) if top is None else (top, 0)
        marked, within = self._locate(self.cursor)
        wanted, self._wanted = self._wanted, None
        if wanted in self.blocks:
            anchor, offset = self.blocks.index(wanted), -min(3, self.size.height // 4)
            marked, within = anchor, 0
        if self.following:
            anchor = len(self.blocks)
        anchor = min(anchor, len(self.blocks))
        self._wrap(range(anchor - 1, -1, -1), self.size.height * 2)
        self._wrap(range(anchor, len(self.blocks)), self.size.height * 3 + offset)
        self._starts = [0, *accumulate(block.height for block in self.blocks)]
        self._placing = True
        self._grow(Size(self._width, self.length))
        end = max(0, self.length - self.size.height)
        place = max(0, min(end, self._starts[anchor] + offset))
        self.scroll_target_y = self.scroll_y = place
        self.cursor = max(0, min(self._starts[min(marked, len(self.blocks))] + within, self.length - 1))
        self._placing = False
        self.refresh()

    def _grow(self, size: Size) -> None:
        """Setting `virtual_size` lays out the whole screen, which only a scrollbar that comes or goes needs."""
        barred = self.styles.scrollbar_size_vertical > 0
        if self.styles.is_auto_height or (
            barred and self.show_vertical_scrollbar != (size.height > self.size.height)
        ):
            self.virtual_size = size
        else:
            self.set_reactive(Document.virtual_size, size)
            if barred and self.show_vertical_scrollbar:
                self.vertical_scrollbar.window_virtual_size = size.height

    def _wrap(self, indices: range, wanted: int) -> None:
        for index in indices:
            wanted -= len(self.blocks[index].lines(self._width))
            if wanted <= 0:
                return

    def _locate(self, line: int) -> tuple[int, int]:
        index = max(0, min(bisect_right(self._starts, line), len(self._starts) - 1) - 1)
        return index, (line - self._starts[index] if self.length else 0)

    def line(self, y: int) -> tuple[Content, bool]:
        index, offset = self._locate(self.scroll_offset.y + y)
        if index >= len(self.blocks) or offset >= len(lines := self.blocks[index].lines(self._width)):
            return styled(), False
        gutter = self.blocks[index].gutter
        return gutter + lines[offset] if gutter else lines[offset], False

    def watch_scroll_y(self, old_value: float, new_value: float) -> None:
        super().watch_scroll_y(old_value, new_value)
        if not self._placing and self.size.height:
            self.following = self._follows and new_value >= self.length - self.size.height
            self.lay_out()

    def on_resize(self) -> None:
        self.lay_out()

    def on_click(self, event: events.Click) -> None:
        if place := event.get_content_offset(self):
            self.cursor = self.scroll_offset.y + place.y
            self.action_toggle_block()

    def action_toggle_block(self) -> None:
        if 0 <= self.cursor < self.length:
            index, _ = self._locate(self.cursor)
            self.blocks[index].toggle()
            self.following = self.following and self.length <= self.size.height
            self.lay_out()
            self.cursor = min(self.cursor, max(self._starts[index], self._starts[index + 1] - 1))

    def action_move(self, by: int) -> None:
        self.scroll_to(y=self.scroll_offset.y + by, animate=False, force=True)

    def action_edge(self, direction: int) -> None:
        self.following = direction > 0
        self.lay_out(top=0)
        self.following = self.following and self._follows
        self.cursor = max(0, self.length - 1) if direction > 0 else 0


class Outline(Document):
    """A document with a cursor, so that keys can open what is folded."""

    BINDINGS = keys(key("enter", "toggle_block", "unfold", "Fold or unfold what is under the cursor"))

    def line(self, y: int) -> tuple[Content, bool]:
        return super().line(y)[0], self.has_focus and self.scroll_offset.y + y == self.cursor

    def action_move(self, by: int) -> None:
        self.move_to(self.cursor + by)
