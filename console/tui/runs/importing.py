"""Importing other agents' logs from the Runs screen."""

import asyncio
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from bakeoff.console.tui.dialogs import Ask, Choose, FileDialog, Read
from bakeoff.console.tui.page import Page
from bakeoff.console.tui.styling import BAD, MUTED, WARN
from bakeoff.console.tui.widgets.blocks import Block, Text
from bakeoff.core.errors import UserError
from bakeoff.core.text import plural
from bakeoff.engine.store import Store
from bakeoff.engine.store.runs import check_tag

if TYPE_CHECKING:
    from bakeoff.engine.importing import Report

_FORMATS = (
    "An exported run, or logs: OpenHands, SWE-agent, mini-swe-agent, MetaGPT, ATIF, Inspect AI, tau-bench, "
    "OTLP JSON or chat messages. ./ is the whole folder."
)
_CONTENDER = "All the logs count as one contender of this name. Leave it empty to use the names in the logs."
_TAG = "If an imported run has this tag, the logs are added to it."


def read_tag(text: str) -> str:
    check_tag(text or None)
    return text


class ImportForm:
    """Asks for the logs, then offers the import's options: outcomes, contender and tag."""

    def __init__(self, page: Page, done: Callable[[], object]) -> None:
        self._page, self._done = page, done
        self._given = dict.fromkeys(("logs", "outcomes", "contender", "tag"), "")

    def ask_for_logs(self) -> None:
        self._page.app.push_screen(
            FileDialog("Import logs", _FORMATS, partial(self._set, "logs"), folders=True)
        )

    def _set(self, name: str, value: str) -> None:
        self._given[name] = value
        given = self._given
        ask_for_contender = partial(self._ask, "contender", _CONTENDER, str)
        ask_for_tag = partial(self._ask, "tag", _TAG, read_tag)
        options: list[tuple[Callable[[], None], str, str]] = [
            (self._start, "Import", given["logs"]),
            (self._ask_for_outcomes, "Outcomes", given["outcomes"] or "only those that the logs state"),
            (ask_for_contender, "Contender", given["contender"] or "named after the system"),
            (ask_for_tag, "Tag", given["tag"] or "none"),
            (self.ask_for_logs, "Other logs", ""),
        ]
        self._page.app.push_screen(Choose("Import logs", options, lambda chosen: chosen()))

    def _ask_for_outcomes(self) -> None:
        hint = "A SWE-bench report, or a table with the columns task_id and resolved."
        self._page.app.push_screen(FileDialog("Outcomes", hint, partial(self._set, "outcomes")))

    def _ask(self, name: str, hint: str, read: Callable[[str], str]) -> None:
        self._page.app.push_screen(Ask(name.title(), hint, read, partial(self._set, name), self._given[name]))

    def _start(self) -> None:
        self._page.app.tell(f"Importing {self._given['logs']}…")
        self._page.attempt(self._import)

    async def _import(self) -> None:
        try:
            report = await self._page.app_state.ask(self._work)
        finally:
            self._page.app.clear_notifications()
        self._done()
        if report.run is None and not report.refused:
            raise UserError(f"There are no logs in {self._given['logs']}.")
        if notes := _notes(report):
            self._page.app.push_screen(Read("Import logs", [Text((report.headline, "bold")), Text(), *notes]))
        else:
            self._page.app.tell(report.headline)

    def _work(self, store: Store) -> "Report":
        from bakeoff.engine.importing import import_logs

        logs, outcomes, contender, tag = self._given.values()
        paths, files = [Path(logs)], [outcomes] if outcomes else []
        work = import_logs(store, paths, outcomes=files, contender=contender or None, tag=tag or None)
        return asyncio.run(work)


def _notes(report: "Report") -> list[Block]:
    notes: list[Block] = [Text(each.problem, lead=("✗ ", BAD)) for each in report.refused]
    notes += [Text(remark, lead=("! ", WARN)) for remark in report.remarks]
    if report.skipped:
        names = ", ".join(Path(each.file).name for each in report.skipped[:50])
        skipped = f"Skipped {plural(len(report.skipped), 'file')} with no log: {names}"
        notes.append(Text((skipped, MUTED), lead=("· ", MUTED)))
    return notes
