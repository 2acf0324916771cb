"""Picking a file: type a path, and the list below narrows to what fits."""

import os
from collections.abc import Callable

from textual.app import ComposeResult
from textual.widgets import Static

from bakeoff.console.tui.dialogs import Dialog, Field
from bakeoff.console.tui.keys import key, keys
from bakeoff.console.tui.styling import MUTED, TOOL, styled
from bakeoff.console.tui.widgets.table import Column, Table


class FileDialog(Dialog):
    BINDINGS = keys(
        key("up", "move(-1)", "move", "Previous file"),
        key("down", "move(1)", "move", "Next file"),
        key("tab", "complete", "complete", "Complete the path"),
    )

    def __init__(
        self, title: str, hint: str, then: Callable[[str], object], suffix: str = "", *, folders: bool = False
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
        self.listing.when_empty("No file here fits. Enter takes the text as it is.")
        try:
            with os.scandir(os.path.expanduser(folder) or ".") as found:
                names = [entry.name + "/" * entry.is_dir() for entry in found]
        except (OSError, ValueError):
            names = []
        fitting = [
            name
            for name in names
            if start.lower() in name.lower() and name.endswith(("/", self._suffix))
            if not name.startswith((".", "__")) or name.startswith(start or "/")
        ]
        fitting.sort(key=lambda name: (name.rstrip("/") != start, name.endswith("/"), name.lower()))
        column = Column[str]("", lambda name: (name, TOOL if name.endswith("/") else ""), grow=True)
        self.listing.show(
            [
                *["./"] * (self._folders and not start and bool(names)),
                *fitting,
                *["../"] * (start in ("", ".", "..") and os.path.isdir(os.path.expanduser(folder) or ".")),
            ],
            [column],
            cursor=0,
        )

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
