"""What can be done to a whole run."""

from collections.abc import Callable

from bakeoff.console.tui.dialogs import Ask, Confirm
from bakeoff.console.tui.keys import key, keys
from bakeoff.console.tui.launcher import Resumption
from bakeoff.console.tui.page import Page
from bakeoff.console.tui.preferences import remember
from bakeoff.console.tui.runs.run_list import Listed
from bakeoff.console.tui.widgets.table import Table
from bakeoff.core.errors import UserError
from bakeoff.core.experiment import Run
from bakeoff.core.text import plural
from bakeoff.engine.store import Store
from bakeoff.engine.store.runs import check_tag


class RunTable(Table[Listed]):
    BINDINGS = keys(
        key("enter", "choose", "trials", "Go to this run's trials", palette=False),
        key("v", "view", help="View this run on the Live screen"),
        key("t", "tag", help="Tag this run"),
        key("n", "note", help="Write a note on this run"),
        key("a", "again", help="Run this experiment again, as a new run"),
        key("p", "resume", help="Resume this run: the trials that are missing"),
        key("d,delete", "delete", help="Delete this run"),
    )

    def __init__(self, page: Page, changed: Callable[[], None]) -> None:
        super().__init__("Runs", id="runs")
        self._page, self._changed = page, changed

    @property
    def chosen(self) -> Run:
        if self.current is None:
            raise UserError("No run is chosen.")
        return self.current.run

    def _change(self, change: Callable[[Store], None]) -> None:
        async def apply() -> None:
            await self._page.app_state.ask(change)
            self._changed()

        self._page.attempt(apply)

    def action_view(self) -> None:
        run = self.chosen
        self._page.attempt(lambda: self._page.app.watch_run(run.id))

    def action_tag(self) -> None:
        def read(text: str) -> str | None:
            check_tag(text or None)
            return text or None

        def store_tag(tag: str | None) -> None:
            self._change(lambda store: store.runs.set_tag(run.id, tag))

        run, hint = self.chosen, "Commands take a tag in place of the run's id. Leave it empty for none."
        self.app.push_screen(Ask(f"Tag {run.id}", hint, read, store_tag, run.tag or ""))

    def action_note(self) -> None:
        def store_note(note: str) -> None:
            self._change(lambda store: store.runs.set_note(run.id, note))

        run = self.chosen
        self.app.push_screen(
            Ask(f"Note on {run.id}", "The filter searches notes too.", str, store_note, run.note)
        )

    def action_again(self) -> None:
        run = self.chosen
        if run.origin == "import":
            raise UserError(f"Run {run.id} was imported, so there is no experiment to run again.")
        question = f"Start {plural(run.planned, 'trial')} with the agents, models and cases of {run.id}?"
        again = run.experiment.model_copy(update={"tag": None})
        self.app.push_screen(
            Confirm("Run again", question, lambda: self._page.attempt(lambda: self._page.app.launch(again)))
        )

    def action_resume(self) -> None:
        run = self.chosen
        if self.current and self.current.run_progress.finished >= run.planned:
            raise UserError(f"Run {run.id} has no trials missing. To extend it, press c and then s.")
        self._page.attempt(lambda: self._page.app.launch(Resumption(run.id)))

    def action_delete(self) -> None:
        def delete(store: Store) -> None:
            store.runs.delete(run.id)
            if run.origin == "sample":
                remember(sample_deleted=True)

        run, finished = self.chosen, self.current.run_progress.finished if self.current else 0
        if run.state in ("running", "paused"):
            raise UserError(f"Run {run.id} is going. Stop it first: v shows it, and x stops it.")
        question = (
            f"Delete {run.id} ({run.dataset}) and its {plural(finished, 'trial')}? This cannot be undone."
        )
        self.app.push_screen(Confirm("Delete", question, lambda: self._change(delete)))
