"""The base of tables and documents: drawing costs depend on the window, never on the data."""

from textual.cache import LRUCache
from textual.content import Content
from textual.scroll_view import ScrollView
from textual.strip import Strip
from textual.style import Style

from bakeoff.console.tui.keys import key, keys
from bakeoff.console.tui.look import MUTED, Part, say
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
    pinned = 0
    """Lines at the top that do not scroll."""

    def __init__(self, title: str = "", *, id: str | None = None) -> None:
        super().__init__(id=id)
        self.cursor = 0
        self._message = say()
        self._strips: LRUCache[object, Strip] = LRUCache(512)
        if title:
            self.border_title = say(title)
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
        self._message = say(*message).stylize_before(MUTED)
        self.refresh()

    def render_line(self, y: int) -> Strip:
        content, lit = self.line(y) if self.length else (self._empty_line(y), False)
        known = (content.plain, tuple(content.spans), lit, self.room)
        if (strip := self._strips.get(known)) is None:
            base = self.visual_style + Style.parse("on $cursor") if lit else self.visual_style
            strip = Strip(content.render_segments(base)).adjust_cell_length(self.room, base.rich_style)
            self._strips[known] = strip
        return strip

    def _empty_line(self, y: int) -> Content:
        lines = wrap(self._message, min(self.room, 72))
        row = y - max(0, (self.size.height - len(lines)) // 2)
        return lines[row].rstrip().center(self.room) if 0 <= row < len(lines) else say()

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
