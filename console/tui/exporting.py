"""The export dialog: saves the runs on screen in any format, or the screen as a picture."""

import os
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TextIO

from bakeoff.console.cli.output import writing
from bakeoff.console.tui.dialogs import Ask, Choose, Confirm
from bakeoff.console.tui.page import Page
from bakeoff.core.errors import UserError
from bakeoff.engine.export import FORMATS, export
from bakeoff.engine.store import Store

Writer = Callable[[Store, TextIO], object]


def offer_exports(page: Page) -> None:
    picture, runs = page.app.export_screenshot(), page.subject()
    options: list[tuple[tuple[str, Writer], str, str]] = []
    for run in runs:
        options += [
            ((f"{run}.{name}", partial(_write_run, run, name)), f"{run} as {name}", entry.summary)
            for name, entry in FORMATS.items()
        ]
    options.append((("bakeoff.svg", lambda _, out: out.write(picture)), "picture", "This screen, as SVG."))
    page.app.push_screen(Choose("Export", options, lambda chosen: _ask_where(page, *chosen)))


def _write_run(run: str, format: str, store: Store, out: TextIO) -> None:
    export(store, store.runs.get(run), format, out)


def _ask_where(page: Page, name: str, write: Writer) -> None:
    def read(text: str) -> Path:
        if text in ("", "-"):
            raise UserError("Name a file.")
        return Path(os.path.expanduser(text))

    def check(path: Path) -> None:
        save = partial(page.attempt, partial(_save, page, path, write))
        if os.path.isfile(path):
            page.app.push_screen(Confirm("Export", f"{path} exists. Replace it?", save))
        else:
            save()

    page.app.push_screen(
        Ask("Export to", "A path, relative to the folder that bakeoff was started in.", read, check, name)
    )


async def _save(page: Page, path: Path, write: Writer) -> None:
    def save(store: Store) -> None:
        with writing(path, store.path) as out:
            write(store, out)

    await page.app_state.ask(save)
    page.app.tell(f"Saved {path}.")
