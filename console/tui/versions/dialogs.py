"""The ways into the edit and before-and-after screens from any other, and the list of versions."""

from collections.abc import Awaitable, Callable, Sequence
from functools import partial
from pathlib import Path

from textual.app import ComposeResult

from bakeoff.console.tui.dialogs import Ask, Choose, Dialog, required
from bakeoff.console.tui.keys import key, keys
from bakeoff.console.tui.page import Focus, Page
from bakeoff.console.tui.styling import MUTED
from bakeoff.console.tui.versions.diff import DiffPage
from bakeoff.console.tui.versions.draft import Draft
from bakeoff.console.tui.versions.edit import EditPage
from bakeoff.console.tui.widgets.table import Column, Index
from bakeoff.core.errors import UserError
from bakeoff.core.experiment import ContenderRef
from bakeoff.engine.analysis.diff import pairs_to_diff
from bakeoff.engine.analysis.diff.history import HEADER, VersionRow, history
from bakeoff.engine.export.version import save_version
from bakeoff.engine.run.versions import Version
from bakeoff.engine.store import Store


def with_contender(page: Page, then: Callable[[Page, Focus], Awaitable[None]]) -> None:
    """Goes on with the contender in focus. If there is none, the user chooses one of the runs on screen."""

    def go(focus: Focus) -> None:
        page.attempt(lambda: then(page, focus), "open")

    if focus := page.in_focus():
        go(focus)
        return
    runs = [page.app_state.store.runs.get(run) for run in page.subject()]
    options = [
        (Focus(run.id, each.label), each.label, f"{run.id} {run.tag or ''} · {each.model or each.agent}")
        for run in runs
        for each in run.contenders
    ]
    if not options:
        raise UserError("There is no contender here. Choose a run on the Runs screen.")
    if len(options) == 1:
        go(options[0][0])
    else:
        page.app.push_screen(Choose("Which contender?", options, go))


async def open_editor(page: Page, focus: Focus) -> None:
    await page.app.push_screen(EditPage(Draft.read(page.app_state.store, *focus)))


async def open_diff(page: Page) -> None:
    """For two runs on screen, the older against the newer. For one, a rerun against its baseline."""

    def find(store: Store) -> list[tuple[Version, Version]]:
        runs = [run for run in store.runs.all(sample=True) if run.id in subject]
        if len(runs) not in (1, 2) or not (runs[1:] or runs[0].rerun or runs[0].search):
            raise UserError("Choose a rerun, or mark two runs with Space on the Runs screen.")
        return pairs_to_diff(store, runs[1].id if runs[1:] else None, runs[0].id)

    def show(pair: tuple[Version, Version]) -> None:
        before, after = pair
        page.app.push_screen(
            DiffPage(after.run.id, after.contender.label, before.ref if subject[1:] else None)
        )

    subject = page.subject()
    pairs = await page.app_state.ask(find)
    if len(pairs) == 1:
        show(pairs[0])
    else:
        options = [((old, new), f"{old.contender.label} → {new.contender.label}", "") for old, new in pairs]
        page.app.push_screen(Choose("Before and after", options, show))


async def open_versions(page: Page, focus: Focus) -> None:
    rows = await page.app_state.ask(lambda store: history(store, [_version(store, focus.run, focus.label)]))
    page.app.push_screen(Versions(page, rows, focus))


def ask_to_save(page: Page, version: Version) -> None:
    def save(text: str) -> str:
        return save_version(version, Path(required("a file's name")(text)).expanduser())

    hint = "It is added to the end as a contender. A new file also gets the run's cases and settings."
    page.app.push_screen(Ask(f"Save {version.contender.label} in", hint, save, page.app.tell, "bakeoff.toml"))


def _version(store: Store, run: str, label: str) -> Version:
    found = store.runs.get(run)
    return Version(found, found.contender(label))


class Versions(Dialog):
    BINDINGS = keys(
        key("b", "against", "compare with", "Set the version that you came from against this one"),
        key("E", "edit", "edit", "Return to this version: edit it, or run it as it is"),
        key("s", "save", "save", "Add this version to an experiment file"),
    )

    def __init__(self, page: Page, rows: Sequence[VersionRow], focus: Focus) -> None:
        super().__init__("Versions")
        self._page, self._rows, self._focus = page, rows, focus
        self.table = Index[VersionRow]()

    def body(self) -> ComposeResult:
        def cell(place: int, row: VersionRow) -> tuple[str, str]:
            return row.cells[place], MUTED if place else "bold"

        columns = [
            Column(title, partial(cell, place), right=title in ("cases", "score"), spare=int(title == "note"))
            for place, title in enumerate(HEADER)
        ]
        here = [(row.run, row.label) for row in self._rows].index((self._focus.run, self._focus.label))
        self.table.show(self._rows, columns, cursor=here)
        yield self.table

    @property
    def _row(self) -> VersionRow:
        return self._rows[self.table.cursor]

    def on_table_chosen(self) -> None:
        if self._row.parent_run in {row.run for row in self._rows}:
            self.finish(self.app.push_screen, DiffPage(self._row.run, self._row.label))
        else:
            self._page.app.tell(f"No stored version came before {self._row.label}.")

    def action_against(self) -> None:
        if (self._row.run, self._row.label) == self._focus[:2]:
            raise UserError(f"Move to another version, to set {self._focus.label} against it.")
        before = ContenderRef(run=self._row.run, label=self._row.label)
        self.finish(self.app.push_screen, DiffPage(self._focus.run, self._focus.label, before))

    def action_edit(self) -> None:
        self.finish(
            self._page.attempt, partial(open_editor, self._page, Focus(self._row.run, self._row.label))
        )

    def action_save(self) -> None:
        ask_to_save(self._page, _version(self._page.app_state.store, self._row.run, self._row.label))
