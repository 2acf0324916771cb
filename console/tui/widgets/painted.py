"""A few lines that a function draws to fit the width."""

from collections.abc import Callable, Sequence

from textual.content import Content
from textual.widget import Widget


class Painted(Widget):
    auto_links = False

    def __init__(self, draw: Callable[[int], Sequence[Content]], *, id: str | None = None) -> None:
        super().__init__(id=id)
        self._draw = draw
        self._lines: Sequence[Content] = ()

    def repaint(self) -> None:
        """Draws the lines again, and refreshes the screen only if they changed."""
        before, self._lines = self._lines, self._draw(self.size.width) if self.size.width else ()
        if len(before) != len(self._lines):
            self.refresh(layout=True)
        elif not all(map(Content.is_same, before, self._lines)):
            self.refresh()

    def get_content_height(self, container: object, viewport: object, width: int) -> int:
        self._lines = self._draw(width) if width else ()
        return len(self._lines)

    def on_resize(self) -> None:
        self.repaint()

    def render(self) -> Content:
        return Content("\n").join(self._lines)
