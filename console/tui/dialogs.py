"""Dialogs that open over a screen: confirm, type, choose, read, pick a file, and the help."""

import os
from collections.abc import Callable, Sequence
from typing import Any, Generic, TypeVar

from pydantic import ValidationError
from textual.app import App, ComposeResult
from textual.containers import Vertical
from textual.content import Content
from textual.screen import ModalScreen, Screen
from textual.widgets import Input, Static

from bakeoff.console.tui.keys import AvailableAction, KeyBar, available_actions, key, keys
from bakeoff.console.tui.styling import FAINT, GOOD, KEY, MARKS, MUTED, TOOL, Part, problem, styled
from bakeoff.console.tui.widgets.blocks import Block, Drawn, Heading, Text, fit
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
        """Close the dialog, then call `then` once the screen below is current again."""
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
    """Asks for one line of text and parses it with `read`. If that raises, the error shows and the dialog stays."""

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


def required(what: str) -> Callable[[str], str]:
    """A `read` for `Ask` that refuses empty text."""

    def read(text: str) -> str:
        if not text:
            raise UserError(f"Type {what}, or press Escape.")
        return text

    return read


class _Options(Table[tuple[T, Part, str]]):
    BINDINGS = keys(key("enter", "choose", "choose", "Choose", palette=False))


class Choose(Dialog, Generic[T]):
    """Asks for one of `options`, each a tuple of value, name and description."""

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
        self.table = _Options[T]()

    def body(self) -> ComposeResult:
        self.table.one_click = True
        self.table.show(self._options, self.columns(), cursor=self._start)
        yield self.table

    def columns(self) -> list[Column[tuple[T, Part, str]]]:
        return [Column("", lambda row: row[1], most=44), Column("", lambda row: (row[2], MUTED), grow=True)]

    def on_table_chosen(self) -> None:
        if self.table.current:
            self.pick(self.table.current[0])

    def pick(self, value: T) -> None:
        self.finish(self._then, value)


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


FormRow = tuple[Callable[[], object], Part, str]


class Form(Choose[Callable[[], object]]):
    """The first row starts the work. Each other opens a dialog over the form, after which `fill` shows the change."""

    def __init__(self, title: str, rows: Callable[[], Sequence[FormRow]]) -> None:
        super().__init__(title, rows(), lambda act: act())
        self._rows = rows

    def fill(self) -> None:
        self.table.show(self._rows())

    def pick(self, value: Callable[[], object]) -> None:
        if self.table.cursor:
            value()
        else:
            super().pick(value)


class Checklist(Choose[str]):
    """Options that Space or Enter marks, until the dialog is closed.

    Each of `adders` is a first row: its name, its description, and a function that takes over with what is marked.
    """

    BINDINGS = keys(
        key("space", "mark", "mark", "Mark or unmark"), key("escape", "close", "done", "Keep what is marked")
    )

    def __init__(
        self,
        title: str,
        options: Sequence[tuple[str, Part, str]],
        marked: Sequence[str],
        then: Callable[[list[str]], object],
        adders: Sequence[tuple[str, str, Callable[[list[str]], object]]] = (),
    ) -> None:
        rows = [*((f"\0{name}", (name, MUTED), remark) for name, remark, _ in adders), *options]
        super().__init__(title, rows, self.pick)
        self._marked, self._done = Marks(marked), then
        self._adders = {f"\0{name}": add for name, _, add in adders}

    def columns(self) -> list[Column[tuple[str, Part, str]]]:
        def sign(row: tuple[str, Part, str]) -> Part:
            return ("+", FAINT) if row[0] in self._adders else tick(row[0] in self._marked)

        return [Column("", sign), *super().columns()]

    def pick(self, value: str) -> None:
        if value in self._adders:
            self.finish(self._adders[value], self._marked)
        else:
            self._marked.toggle(value)
            self.table.refresh()

    def action_mark(self) -> None:
        self.table.action_choose()

    def action_close(self) -> None:
        self.finish(self._done, self._marked)


class Waiting(Dialog):
    """Shows the progress of work in another thread, and lets the user stop it."""

    BINDINGS = keys(key("escape", "close", "stop", "Stop; what is done so far is kept"))
    _status, _stopped = "Starting…", False

    def body(self) -> ComposeResult:
        yield (line := Static(self._status))
        self.set_interval(0.2, lambda: line.update(styled("Stopping…" if self._stopped else self._status)))

    def say(self, status: str) -> None:
        """For the working thread. Raises once the user has asked it to stop."""
        if self._stopped:
            raise UserError("Stopped. What was done so far is kept.")
        self._status = status

    def action_close(self) -> None:
        self._stopped = True

    async def end(self) -> None:
        self._stopped = True
        if self.is_attached:
            self.pop_until_active()
            await self.dismiss()


class Read(Dialog):
    """Shows text to read."""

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


class FileDialog(Dialog):
    """Asks for a path. The list of files narrows as the user types."""

    BINDINGS = keys(
        key("up", "move(-1)", "move", "Previous file"),
        key("down", "move(1)", "move", "Next file"),
        key("tab", "complete", "complete", "Complete the path"),
    )

    def __init__(
        self,
        title: str,
        hint: str,
        then: Callable[[str], object],
        suffix: str | tuple[str, ...] = "",
        *,
        folders: bool = False,
    ) -> None:
        """With `folders`, the entry `./` picks the folder itself."""
        super().__init__(title)
        self._hint, self._then, self._suffix, self._folders = hint, then, suffix, folders
        self.path, self.listing = Field(compact=True, select_on_focus=False), Table[str](id="files")
        self.listing.can_focus, self.listing.one_click = False, True

    def body(self) -> ComposeResult:
        yield self.path
        yield Static(styled((self._hint, MUTED)), id="hint")
        yield self.listing

    def on_mount(self) -> None:
        self.on_input_changed()

    def on_input_changed(self) -> None:
        folder, start = os.path.split(self.path.value)
        folder = os.path.expanduser(folder) or "."
        self.listing.when_empty("No file matches. Enter uses the text as typed.")
        try:
            with os.scandir(folder) as found:
                names = [entry.name + "/" * entry.is_dir() for entry in found]
        except (OSError, ValueError):
            names = []
        fitting = [
            name
            for name in names
            if start.lower() in name.lower() and (name.endswith("/") or name.endswith(self._suffix))
            if not name.startswith((".", "__")) or name.startswith(start or "/")
        ]
        fitting.sort(key=lambda name: (name.rstrip("/") != start, name.endswith("/"), name.lower()))
        column = Column[str]("", lambda name: (name, TOOL if name.endswith("/") else ""), grow=True)
        here = ["./"] if self._folders and not start and names else []
        parent = ["../"] if start in ("", ".", "..") and os.path.isdir(folder) else []
        self.listing.show([*here, *fitting, *parent], [column], cursor=0)

    def action_move(self, by: int) -> None:
        self.listing.action_move(by)

    def action_complete(self) -> None:
        if self.listing.current:
            self.path.value = os.path.join(os.path.dirname(self.path.value), self.listing.current)
            self.path.cursor_position = len(self.path.value)

    def on_input_submitted(self) -> None:
        chosen = self.listing.current
        path = os.path.join(os.path.dirname(self.path.value), chosen) if chosen else self.path.value.strip()
        if chosen == "./":
            self.finish(self._then, self.path.value or ".")
        elif chosen and chosen.endswith("/"):
            self.action_complete()
        elif path:
            self.finish(self._then, path)

    on_table_chosen = on_input_submitted


def help_for(screen: Screen[Any]) -> Read:
    """Build the help from the keys that work on `screen` at this moment."""
    groups: dict[str, list[AvailableAction]] = {"On this screen": [], "Navigation": [], "Everywhere": []}
    for action in available_actions(screen):
        title = "On this screen" if action.in_palette else "Navigation"
        groups["Everywhere" if isinstance(action.node, App) else title].append(action)
    blocks: list[Block] = []
    for title, group in groups.items():
        blocks += [Heading(title, gap=bool(blocks))] * bool(group)
        blocks += [Text(each.binding.tooltip, lead=fit((" ".join(each.names), KEY), 14)) for each in group]
    return Read("Keys", [*blocks, Heading("Symbols"), Drawn(_symbols)])


def _symbols(width: int) -> list[Content]:
    across = max(1, width // 17)
    return [
        styled(*(fit(mark.long, 17) for mark in MARKS[at : at + across]))
        for at in range(0, len(MARKS), across)
    ]
