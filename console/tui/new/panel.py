"""The base class of the New screen's lists. Each shows and edits one part of the experiment."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from bakeoff.console.tui.keys import key, keys
from bakeoff.console.tui.styling import FAINT, MUTED, Part, styled
from bakeoff.console.tui.widgets.table import Column, Table
from bakeoff.core.experiment import Experiment

if TYPE_CHECKING:
    from bakeoff.console.tui.new.page import NewPage


@dataclass(frozen=True)
class Item:
    name: Part
    remark: Part
    act: Callable[[], object]


def dialog_item(name: str, remark: str, act: Callable[[], object]) -> Item:
    """A row that opens a dialog."""
    return Item(styled(("+ ", FAINT), (name, MUTED)), (remark, FAINT), act)


class Panel(Table[Item]):
    BINDINGS = keys(key("space,enter", "choose", "choose", "Mark, choose or change this row", palette=False))
    one_click = True
    heading = ""

    def __init__(self, page: NewPage) -> None:
        super().__init__(self.heading, id=self.heading.lower())
        self.page = page

    @property
    def experiment(self) -> Experiment:
        return self.page.experiment

    def items(self) -> Iterable[Item]:
        raise NotImplementedError

    def summary(self) -> str:
        """The current choice, shown on the border because a long list may scroll it out of view."""
        return ""

    def fill(self) -> None:
        self.border_subtitle = styled(self.summary())
        names = Column[Item]("", lambda item: item.name, most=48)
        self.show(list(self.items()), [names, Column("", lambda item: item.remark, grow=True, spare=1)])

    def action_choose(self) -> None:
        if self.current:
            self.current.act()

    def action_move(self, by: int) -> None:
        """Moving past either end goes to the next panel, so that the arrow keys alone reach everything."""
        if abs(by) == 1 and not 0 <= self.cursor + by < len(self.rows):
            self.page.action_panel(by)
        else:
            super().action_move(by)
