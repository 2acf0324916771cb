"""A table over any sequence, so that rows can be paged in from the store as they come into view."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from textual import events
from textual.content import Content
from textual.geometry import Size
from textual.message import Message

from bakeoff.console.tui.keys import key, keys
from bakeoff.console.tui.styling import FAINT, KEY, MUTED, Part, styled
from bakeoff.console.tui.widgets.blocks import fit
from bakeoff.console.tui.widgets.lines import Lines

Row = TypeVar("Row")

_GAP = 2
_MEASURED_ROWS = 60
_LEAST_GROWN = 12


@dataclass(frozen=True)
class Column(Generic[Row]):
    title: Part
    cell: Callable[[Row], Part]
    most: int = 32
    """The greatest width."""
    grow: bool = False
    """Whether it takes the width that the other columns leave."""
    right: bool = False
    spare: int = 0
    """On a narrow screen the column with the highest number is dropped first. 0 means never."""


def toggled(chosen: Sequence[Row], item: Row) -> list[Row]:
    """`chosen` without `item` if it is there, else with it at the end."""
    return [each for each in chosen if each != item] if item in chosen else [*chosen, item]


class Marks(list[Row]):
    """What the user has marked, in that order."""

    def toggle(self, item: Row) -> None:
        self[:] = toggled(self, item)


class Table(Lines, Generic[Row]):
    BINDINGS = keys(key("enter", "choose", help="Go into the row under the cursor", palette=False))

    @dataclass
    class Event(Message):
        table: "Table[Any]"

    class Moved(Event):
        pass

    class Chosen(Event):
        pass

    @dataclass
    class HeadClicked(Event):
        title: str

    rows: Sequence[Row] = ()
    columns: Sequence[Column[Row]] = ()
    one_click = False
    """A click chooses a row at once, instead of first moving to it."""
    sorted_by: tuple[str, bool] = ("", False)
    """A column's title, and whether the order is descending."""
    _fitted: tuple[int, list[tuple[Column[Row], int]]] | None = None

    @property
    def length(self) -> int:
        return len(self.rows)

    @property
    def current(self) -> Row | None:
        return self.rows[self.cursor] if self.cursor < len(self.rows) else None

    @property
    def text(self) -> str:
        """Tab-separated, with every column."""
        head = [[column.title for column in self.columns]] * self.pinned
        cells = head + [[column.cell(row) for column in self.columns] for row in self.rows]
        return "\n".join("\t".join(" ".join(styled(cell).plain.split()) for cell in row) for row in cells)

    def show(
        self, rows: Sequence[Row], columns: Sequence[Column[Row]] | None = None, *, cursor: int | None = None
    ) -> None:
        self.rows, self.columns, self._fitted = rows, columns or self.columns, None
        self.pinned = int(any(column.title for column in self.columns))
        self.virtual_size = Size(0, len(rows) + self.pinned)
        self.cursor = max(0, min(self.cursor if cursor is None else cursor, len(rows) - 1))
        if cursor is not None:
            self.call_after_refresh(lambda: Lines.move_to(self, self.cursor))
        self.refresh(layout=True)

    def _title(self, column: Column[Row]) -> Content:
        title, (name, descending) = styled(column.title), self.sorted_by
        if name and title.plain == name:
            return styled(title, " ↓" if descending else " ↑").stylize_before(KEY)
        return title.stylize_before(MUTED)

    def _widths(self) -> list[tuple[Column[Row], int]]:
        if self._fitted is None or self._fitted[0] != self.room:
            self._fitted = self.room, self._fit()
        return self._fitted[1]

    def _fit(self) -> list[tuple[Column[Row], int]]:
        total = len(self.rows)
        sample = [self.rows[index] for index in {*range(min(total, _MEASURED_ROWS)), total - 1}]
        shown = []
        for column in self.columns:
            cells = max(styled(column.cell(row)).cell_length for row in sample)
            width = max(cells, self._title(column).cell_length)
            if cells or not column.spare:
                shown.append((column, min(width, _LEAST_GROWN if column.grow else column.most)))
        while (left := self.room - sum(width + _GAP for _, width in shown)) < 0:
            going = max(shown, key=lambda pair: (pair[0].spare, pair[1]))
            place = shown.index(going)
            if going[0].spare or going[1] <= 1:
                del shown[place]
            else:
                shown[place] = going[0], going[1] - 1
        growing = sum(column.grow for column, _ in shown)
        return [(column, width + (left // growing if column.grow else 0)) for column, width in shown]

    def line(self, y: int) -> tuple[Content, bool]:
        index = self.scroll_offset.y + y - self.pinned
        if y >= self.pinned and index >= len(self.rows):
            return styled(), False
        cell = self._title if y < self.pinned else lambda column: column.cell(self.rows[index])
        cells = (fit(cell(column), width, right=column.right) for column, width in self._widths())
        here = y >= self.pinned and index == self.cursor
        edge = ("▌", KEY if self.has_focus else FAINT) if here else " "
        return styled(edge, styled(" " * _GAP).join(cells)), here and self.has_focus

    def move_to(self, index: int) -> None:
        before = self.cursor
        super().move_to(index)
        if self.cursor != before:
            self.post_message(self.Moved(self))

    def action_choose(self) -> None:
        if self.rows:
            self.post_message(self.Chosen(self))

    def on_click(self, event: events.Click) -> None:
        place = event.get_content_offset(self)
        if place is None or not self.rows:
            return
        index = self.scroll_offset.y + place.y - self.pinned
        if place.y < self.pinned:
            edge = 0
            for column, width in self._widths():
                if place.x < (edge := edge + width + _GAP):
                    self.post_message(self.HeadClicked(self, styled(column.title).plain))
                    return
        elif index < len(self.rows):
            self.move_to(index)
            if self.one_click or event.chain > 1:
                self.action_choose()


class Index(Table[Row]):
    """A table in which Enter opens a row."""

    BINDINGS = keys(key("enter", "choose", "open", "Open the row under the cursor", palette=False))
