"""Questions that come up over a screen."""

from collections.abc import Callable, Sequence
from typing import Any, Generic, TypeVar

from pydantic import ValidationError
from textual.app import ComposeResult
from textual.containers import Vertical
from textual.screen import ModalScreen
from textual.widgets import Input, Static

from bakeoff.console.tui.keys import KeyBar, key, keys
from bakeoff.console.tui.styling import FAINT, GOOD, MUTED, Part, problem, styled
from bakeoff.console.tui.widgets.blocks import Block
from bakeoff.console.tui.widgets.document import Document
from bakeoff.console.tui.widgets.lines import Lines
from bakeoff.console.tui.widgets.table import Column, Marks, Table
from bakeoff.core.errors import UserError
from bakeoff.core.text import literal

T = TypeVar("T")


class Dialog(ModalScreen[None]):
    BINDINGS = keys(key("escape", "close", "close", "Close"))

    def __init__(self, title: str) -> None:
        super().__init__()
        self._heading = title

    def body(self) -> ComposeResult:
        raise NotImplementedError

    def compose(self) -> ComposeResult:
        with Vertical(id="dialog") as box:
            box.border_title = styled(self._heading)
            yield from self.body()
            yield KeyBar()

    def on_resize(self) -> None:
        for lines in self.query(Lines):
            lines.styles.max_height = max(3, self.size.height - 7)

    def action_close(self) -> None:
        if self.is_current:
            self.dismiss()

    def finish(self, then: Callable[..., object], *values: Any) -> None:
        """Close, and then act on the screen below."""
        if self.is_current:
            self.dismiss()
            self.app.call_later(then, *values)


class Confirm(Dialog):
    BINDINGS = keys(key("y", "agree", "yes", "Yes"), key("n", "close", "no", "No"))

    def __init__(self, title: str, question: Part, then: Callable[[], object]) -> None:
        super().__init__(title)
        self._question, self._then = question, then

    def body(self) -> ComposeResult:
        yield Static(styled(self._question))

    def action_agree(self) -> None:
        self.finish(self._then)


class Field(Input):
    """An input whose pasted text cannot hold control characters."""

    BINDINGS = keys(key("enter", "submit", "ok", "Accept what is typed"))

    def validate_value(self, value: str) -> str:
        return literal(value).replace("\n", " ").replace("\t", " ")


class Ask(Dialog, Generic[T]):
    """One line of text. While `read` raises, the dialog stays open and says why."""

    def __init__(
        self, title: str, hint: str, read: Callable[[str], T], then: Callable[[T], object], value: str = ""
    ) -> None:
        super().__init__(title)
        self._hint, self._read, self._then, self._value = hint, read, then, value

    def body(self) -> ComposeResult:
        yield Field(self._value, compact=True)
        yield Static(styled((self._hint, MUTED)), id="hint")

    def on_input_submitted(self, event: Input.Submitted) -> None:
        try:
            self.finish(self._then, self._read(event.value.strip()))
        except ValidationError as error:
            self.query_one("#hint", Static).update(problem(f"{error.errors()[0]['msg']}."))
        except UserError as error:
            self.query_one("#hint", Static).update(problem(error))


class Choose(Dialog, Generic[T]):
    """Options are a value, its name and a remark."""

    BINDINGS = keys(key("enter", "choose", "choose", "Choose"))

    def __init__(
        self,
        title: str,
        options: Sequence[tuple[T, Part, str]],
        then: Callable[[T], object],
        current: T | None = None,
    ) -> None:
        super().__init__(title)
        self._options, self._then = options, then
        self._start = next((place for place, option in enumerate(options) if option[0] == current), 0)
        self.table = Table[tuple[T, Part, str]]()

    def body(self) -> ComposeResult:
        self.table.one_click = True
        self.table.show(self._options, self.columns(), cursor=self._start)
        yield self.table

    def columns(self) -> list[Column[tuple[T, Part, str]]]:
        return [Column("", lambda row: row[1], most=44), Column("", lambda row: (row[2], MUTED), grow=True)]

    def on_table_chosen(self) -> None:
        if self.table.current:
            self.finish(self._then, self.table.current[0])


class ChooseMany(Choose[T]):
    BINDINGS = keys(key("space", "mark", "mark", "Mark or unmark"))

    def __init__(
        self,
        title: str,
        options: Sequence[tuple[T, Part, str]],
        marked: Sequence[T],
        then: Callable[[list[T]], object],
    ) -> None:
        super().__init__(title, options, lambda _: then(self._marked))
        self._marked = Marks(marked)

    def columns(self) -> list[Column[tuple[T, Part, str]]]:
        self.table.one_click = False
        return [Column("", lambda row: tick(row[0] in self._marked)), *super().columns()]

    def action_mark(self) -> None:
        if self.table.current:
            self._marked.toggle(self.table.current[0])
            self.table.refresh()


class Read(Dialog):
    BINDINGS = keys(key("q,question_mark", "close", help="Close"))

    def __init__(self, title: str, blocks: Sequence[Block]) -> None:
        super().__init__(title)
        self._blocks = blocks

    def body(self) -> ComposeResult:
        document = Document()
        document.show(self._blocks)
        yield document


def tick(marked: bool) -> Part:
    return ("■", GOOD) if marked else ("□", FAINT)
