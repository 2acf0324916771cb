"""The base class of every full screen: top bar, footer, background work, copy and export."""

from __future__ import annotations

from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING, NamedTuple, cast

from textual.app import ComposeResult
from textual.screen import Screen

from bakeoff.console.tui.app_state import AppState
from bakeoff.console.tui.background import explain
from bakeoff.console.tui.dialogs import Confirm
from bakeoff.console.tui.keys import KeyBar, key, keys
from bakeoff.console.tui.launcher import Resumption
from bakeoff.console.tui.topbar import top_bar
from bakeoff.console.tui.widgets.painted import Painted
from bakeoff.core.errors import UserError
from bakeoff.core.experiment import Experiment

if TYPE_CHECKING:
    from bakeoff.console.tui.app import Console

BACK = key("escape", "app.pop_screen", "back", "Go back")
COMPARE = key("c", "compare", "compare", "Compare the contenders")
EDIT = key("E", "edit", "edit", "Edit this contender's prompts, files and settings, and run it again")
GOLDEN = key("w", "golden", help="Write this trial to the file of golden cases")
VERSIONS = (
    key("D", "diff", help="Before and after: what a rerun, or the newer of two runs, fixed and broke"),
    key("V", "versions", help="List this contender's versions"),
    key(
        "B", "improve", help="Search for better prompts for this contender; on a search, show its candidates"
    ),
)


class Focus(NamedTuple):
    """The contender that the user is looking at, and the trial if there is one."""

    run: str
    label: str
    trial: int | None = None


class Page(Screen[None], inherit_bindings=False):
    BINDINGS = keys(
        key("tab", "app.focus_next", help="Next panel", palette=False),
        key("shift+tab", "app.focus_previous", help="Previous panel", palette=False),
        key("y", "copy", help="Copy what is in focus"),
        key("e", "export", help="Export what is on screen"),
    )
    HORIZONTAL_BREAKPOINTS = [(0, "-narrow"), (120, "-wide")]  # noqa: RUF012 - Textual asks for lists
    VERTICAL_BREAKPOINTS = [(0, "-short"), (32, "-tall")]  # noqa: RUF012
    ALLOW_SELECT = False
    ALLOW_IN_MAXIMIZED_VIEW = "#top, KeyBar"
    about = ""
    """The text at the right of the top bar."""
    if TYPE_CHECKING:
        app: Console

    @property
    def app_state(self) -> AppState:
        return self.app.app_state

    def body(self) -> ComposeResult:
        raise NotImplementedError

    def compose(self) -> ComposeResult:
        self._top = Painted(
            lambda width: top_bar(self.app_state, self.app.current_mode, self.about, width), id="top"
        )
        self.every(0.2, self._top.repaint)
        yield self._top
        yield from self.body()
        yield KeyBar()

    def entitle(self, about: str) -> None:
        self.about = about
        self._top.repaint()

    def every(self, seconds: float, work: Callable[[], object]) -> None:
        """Call `work` repeatedly while this screen shows. A repeated failure is reported only once."""
        reported = ""

        def tick() -> None:
            nonlocal reported
            try:
                if self.is_current and self.app.is_running:
                    work()
            except UserError as error:
                if reported != (reported := str(error)):
                    self.report(reported)

        self.set_interval(seconds, tick)

    def attempt(
        self,
        work: Callable[[], Awaitable[object]],
        group: str = "",
        report: Callable[[str], object] | None = None,
    ) -> None:
        """Run `work` in a worker, cancelling any earlier one of the same `group`. A failure shows as a message."""

        async def guarded() -> None:
            try:
                await work()
            except Exception as error:  # noqa: BLE001 - a failed worker must not crash the console
                (report or self.report)(explain(error))

        # Pass the function: a coroutine would never be awaited if the worker were replaced before it started.
        self.run_worker(cast("Callable[[], None]", guarded), group=group or "default", exclusive=bool(group))

    def launch(self, plan: Experiment | Resumption) -> None:
        self.attempt(lambda: self.app.launch(plan))

    def offer(self, title: str, question: str, plan: Experiment | Resumption) -> None:
        """Launch `plan` if the user agrees."""
        self.app.push_screen(Confirm(title, question, lambda: self.launch(plan)))

    def report(self, message: str) -> None:
        self.app.tell(message, failure=True)

    def subject(self) -> tuple[str, ...]:
        """The ids of the runs on screen, for export and compare."""
        return ()

    def in_focus(self) -> Focus | None:
        return None

    async def action_edit(self) -> None:
        from bakeoff.console.tui.versions.dialogs import open_editor, with_contender

        if focus := self.in_focus():
            # Not in a worker: text that is typed ahead would act as this page's keys, and mark trials.
            await open_editor(self, focus)
        else:
            with_contender(self, open_editor)

    def action_versions(self) -> None:
        from bakeoff.console.tui.versions.dialogs import open_versions, with_contender

        with_contender(self, open_versions)

    def action_improve(self) -> None:
        from bakeoff.console.tui.versions.dialogs import with_contender
        from bakeoff.console.tui.versions.search import SearchPage, open_search

        runs = [self.app_state.store.runs.get(run) for run in self.subject()]
        if len(runs) == 1 and runs[0].search:
            self.app.push_screen(SearchPage(runs[0].id))
        else:
            with_contender(self, open_search)

    def action_diff(self) -> None:
        from bakeoff.console.tui.versions.dialogs import open_diff

        self.attempt(lambda: open_diff(self), "open")

    def action_golden(self) -> None:
        from bakeoff.engine.export.golden import save_golden

        async def save(trial: int) -> None:
            self.app.tell((await self.app_state.ask(lambda store: save_golden(store, [trial]))).sentence)

        if not (focus := self.in_focus()) or (trial := focus.trial) is None:
            raise UserError("There is no trial here yet.")
        self.attempt(lambda: save(trial))

    def copied(self) -> str:
        """The text that `y` copies."""
        return str(getattr(self.focused, "text", ""))

    def action_copy(self) -> None:
        if not (text := self.copied()):
            raise UserError("There is nothing to copy here.")
        self.app.copy_to_clipboard(text)
        self.app.tell(f"Copied: {text}" if len(text) < 200 else f"Copied {len(text):,} characters.")

    def action_export(self) -> None:
        from bakeoff.console.tui.exporting import offer_exports

        offer_exports(self)

    async def action_compare(self) -> None:
        self.app_state.comparing = self.subject() or self.app_state.comparing
        await self.app.action_show("compare", top=True)

    def action_zoom(self) -> None:
        if self.maximized:
            self.minimize()
        elif self.focused:
            self.maximize(self.focused, container=False)
