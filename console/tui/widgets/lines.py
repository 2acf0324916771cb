"""The base of tables and documents: drawing costs depend on the window, never on the data."""

from itertools import groupby

from textual.cache import LRUCache
from textual.content import Content
from textual.geometry import Region
from textual.scroll_view import ScrollView
from textual.strip import Strip
from textual.style import Style

from bakeoff.console.tui.keys import key, keys
from bakeoff.console.tui.styling import MUTED, Part, styled
from bakeoff.console.tui.widgets.blocks import wrap


class Lines(ScrollView, inherit_bindings=False):
    BINDINGS = keys(
        key("down,j", "move(1)", help="Move down", palette=False),
        key("up,k", "move(-1)", help="Move up", palette=False),
        key("pagedown,ctrl+d", "page(1)", help="A page down", palette=False),
        key("pageup,ctrl+u", "page(-1)", help="A page up", palette=False),
        key("home,g", "edge(-1)", help="To the top", palette=False),
        key("end,G", "edge(1)", help="To the end", palette=False),
    )
    can_focus = True
    auto_links = False
    pinned = 0
    """Lines at the top that do not scroll."""

    def __init__(self, title: str = "", *, id: str | None = None) -> None:
        super().__init__(id=id)
        self.cursor = 0
        self._message = styled()
        self._strips: LRUCache[object, Strip] = LRUCache(256)
        if title:
            self.border_title = styled(title)
            self.add_class("panel")

    @property
    def room(self) -> int:
        return max(1, self.scrollable_content_region.width)

    @property
    def length(self) -> int:
        """How many lines there are to move over."""
        raise NotImplementedError

    def line(self, y: int) -> tuple[Content, bool]:
        """What is in this row of the window, and whether the cursor is on it."""
        raise NotImplementedError

    def when_empty(self, *message: Part) -> None:
        self._message = styled(*message).stylize_before(MUTED)
        self.refresh()

    def _row(self, y: int) -> tuple[Content, bool]:
        if self.length:
            return self.line(y)
        lines = wrap(self._message, min(self.room, 72))
        row = y - max(0, (self.size.height - len(lines)) // 2)
        return lines[row].rstrip().center(self.room) if 0 <= row < len(lines) else styled(), False

    def render_line(self, y: int) -> Strip:
        content, lit = self._row(y)
        base = self.visual_style + Style.parse("on $cursor") if lit else self.visual_style
        return Strip(content.render_segments(base)).adjust_cell_length(self.room, base.rich_style)

    def render_lines(self, crop: Region) -> list[Strip]:
        """A line that has only scrolled is reused with its borders, which Textual would draw anew."""
        top, height = self.gutter.top, self.size.height
        frame = (crop.x, crop.width, self.outer_size.width, self.room, self.styles.border_left)
        known: dict[int, object] = {}
        for y in range(max(top, crop.y), min(top + height, crop.bottom)):
            content, lit = self._row(y - top)
            known[y] = content.plain, tuple(content.spans), lit, frame
        found = {y: self._strips.get(known.get(y)) for y in crop.line_range}
        strips: list[Strip] = []
        for missing, run in groupby(crop.line_range, lambda y: found[y] is None):
            rows = list(run)
            if missing:
                strips += super().render_lines(Region(crop.x, rows[0], crop.width, len(rows)))
            else:
                strips += [strip for y in rows if (strip := found[y]) is not None]
        for y, line in known.items():
            self._strips[line] = strips[y - crop.y]
        return strips

    def notify_style_update(self) -> None:
        super().notify_style_update()
        self._strips.clear()

    def move_to(self, index: int) -> None:
        self.cursor = max(0, min(index, self.length - 1))
        if (rows := self.size.height - self.pinned) > 0:
            top = max(self.cursor - rows + 1, min(self.scroll_offset.y, self.cursor))
            self.scroll_to(y=top, animate=False, force=True)
        self.refresh()

    def action_move(self, by: int) -> None:
        self.move_to(self.cursor + by)

    def action_page(self, direction: int) -> None:
        self.action_move(direction * max(1, self.size.height - self.pinned - 1))

    def action_edge(self, direction: int) -> None:
        self.move_to(self.length if direction > 0 else 0)
