"""The Runs screen: runs above, the chosen run's trials below, and one filter for both."""

from dataclasses import replace

from textual.app import ComposeResult
from textual.containers import Horizontal

from bakeoff.console.tui.dialogs import Choose, Field
from bakeoff.console.tui.keys import key, keys
from bakeoff.console.tui.page import EDIT, VERSIONS, Focus, Page
from bakeoff.console.tui.race.review import review
from bakeoff.console.tui.runs import query, run_table, trial_table
from bakeoff.console.tui.runs.importing import ImportForm
from bakeoff.console.tui.runs.run_table import RunSummary, RunTable
from bakeoff.console.tui.runs.stored import GateForm, ScoreForm, offer_imports
from bakeoff.console.tui.runs.trial_table import TrialSummaries, TrialSummary
from bakeoff.console.tui.styling import KEY, MUTED, problem, styled
from bakeoff.console.tui.trial.aligned import AlignedPage
from bakeoff.console.tui.trial.page import TrialPage
from bakeoff.console.tui.trial.views import summary
from bakeoff.console.tui.widgets.document import Outline
from bakeoff.console.tui.widgets.table import Index, Marks, Table, toggled
from bakeoff.core.errors import UserError
from bakeoff.core.text import one_line, plural
from bakeoff.engine.analysis.trial_report import TrialDetails
from bakeoff.engine.config.command import command_for
from bakeoff.engine.store.filters import Filter

_LARGEST_FIRST = ("When", "Trials", "Scores", "Time", "Tokens", "Cost")


class RunsPage(Page):
    BINDINGS = keys(
        key("slash", "filter", "filter", "Filter trials, or search their transcripts"),
        key("w", "wrong", "wrong", "Show only the wrong trials, or all again"),
        key("space", "mark", "mark", "Mark runs to compare, or two trials to align"),
        key("c", "compare", "compare", "Compare the marked runs, or this one"),
        EDIT,
        *VERSIONS,
        key("r", "replay", "replay", "Replay as a race"),
        key("s", "sort", "sort", "Sort the table in focus"),
        key("i", "import", "import", "Import other agents' logs, or a run that bakeoff exported"),
        key("S", "score", "score", "Score or judge this run's stored trials"),
        key("I", "import_table", help="Import ratings, or scores from another tool"),
        key("P", "gate", help="Gate: whether this run passes thresholds, or holds up against a baseline"),
        key("f", "zoom", help="Zoom the panel in focus, or show all again"),
        key("escape", "out", help="Go back up, clear the marks, or clear the filter", palette=False),
    )
    AUTO_FOCUS = "RunTable"

    def __init__(self) -> None:
        super().__init__()
        self.runs, self.trials = RunTable(self, self.reload), Index[TrialSummary]("Trials", id="trials")
        self.search = Field(placeholder=query.HINT, compact=True, select_on_focus=False, id="filter")
        self.preview = Outline("Findings", id="preview")
        self.runs.sorted_by, self.trials.sorted_by = ("When", True), ("Case", False)
        self.marked_runs = Marks[str]()
        self.marked_trials = Marks[int]()
        self._gate = GateForm(self)
        self._filter, self._listing = Filter(), ""

    def body(self) -> ComposeResult:
        self.search.display, self.search.border_title = False, "Filter"
        yield self.search
        yield self.runs
        yield Horizontal(self.trials, self.preview)

    def on_mount(self) -> None:
        self.every(2, self._reload_if_running)

    def _reload_if_running(self) -> None:
        going = any(each.run.going for each in self.runs.rows) or self.app_state.store.runs.going()
        if going and not any(worker.group in ("runs", "trials") for worker in self.workers):
            self.reload()

    def on_screen_resume(self) -> None:
        self.reload()

    def reload(self) -> None:
        self.attempt(self._list_runs, "runs")

    async def _list_runs(self) -> None:
        chosen, (order, descending) = self._filter, self.runs.sorted_by
        listed = await self.app_state.ask(lambda store: run_table.list_runs(store, chosen))
        listed.sort(key=run_table.ORDERS[order], reverse=descending)
        ids = [each.run.id for each in listed]
        # A cursor at the top stays there, so that it is on the newest run.
        held = self.runs.cursor or not self.runs.has_focus
        here = self.runs.current.run.id if self.runs.current and held else None
        cursor = ids.index(here) if here in ids else 0
        columns = run_table.run_columns(self.marked_runs)
        self.runs.show(listed, columns, cursor=None if cursor == self.runs.cursor else cursor)
        if chosen == Filter():
            self.runs.when_empty("No runs yet. Press ", ("1", KEY), " to set one up.")
        else:
            self.runs.when_empty("Nothing matches. ", ("esc", KEY), " clears the filter.")
        self.attempt(self._list_trials, "trials")

    async def _list_trials(self) -> None:
        listed, (title, descending) = self.runs.current, self.trials.sorted_by
        if listed is None:
            self.trials.show(())
            self.trials.when_empty("")
            self.preview.show(())
            self.trials.border_title, self.trials.border_subtitle = "Trials", ""
            return
        run, order = listed.run, trial_table.ORDERS[title]
        chosen = replace(Filter() if listed.by_note else self._filter, runs=(run.id,))
        ids = await self.app_state.ask(
            lambda store: [row.id for row in store.trials.rows(chosen, order, descending=descending)]
        )
        same, self._listing = self._listing == (listing := f"{chosen}{order}{descending}"), listing
        lines = TrialSummaries(self.app_state.store, run.id, ids)
        self.trials.show(
            lines, trial_table.trial_columns(run, self.marked_trials), cursor=None if same else 0
        )
        self.trials.when_empty("This run has no trials yet.")
        self.trials.border_title = styled(f"Trials of {run.id}")
        noun = "trial" if chosen == Filter(runs=(run.id,)) else "matching trial"
        self.trials.border_subtitle = styled((plural(len(ids), noun), MUTED))
        note = run.note or listed.run_progress.problem or run.reason
        self.runs.border_subtitle = styled((one_line(note, 140), MUTED))
        self.attempt(self._preview, "preview")

    async def _preview(self) -> None:
        if self.has_class("-wide") and (line := self.trials.current):
            details = await self.app_state.ask(lambda store: TrialDetails.read(store, line.row.id, most=0))
            self.preview.show(summary(details, self.preview.blocks), keep_place=self.preview.has_focus)

    def on_table_moved(self, event: Table.Moved) -> None:
        if event.table is self.runs:
            self.attempt(self._list_trials, "trials")
        else:
            self.attempt(self._preview, "preview")

    def on_table_chosen(self, event: Table.Chosen) -> None:
        if event.table is self.runs:
            self.trials.focus()
        elif isinstance(lines := self.trials.rows, TrialSummaries):
            self.app.push_screen(TrialPage(lines.ids, self.trials.cursor))

    def on_table_head_clicked(self, event: Table.HeadClicked) -> None:
        if event.title in (run_table.ORDERS if event.table is self.runs else trial_table.ORDERS):
            self._sort(event.table, event.title)

    def _sort(self, table: Table[RunSummary] | Table[TrialSummary], title: str) -> None:
        before, descending = table.sorted_by
        table.sorted_by = title, not descending if title == before else title in _LARGEST_FIRST
        self.reload()

    def action_sort(self) -> None:
        table = self.trials if self.trials.has_focus else self.runs
        titles = run_table.ORDERS if table is self.runs else trial_table.ORDERS
        options = [(title, title, "again to reverse" * (title == table.sorted_by[0])) for title in titles]
        self.app.push_screen(
            Choose("Sort by", options, lambda title: self._sort(table, title), table.sorted_by[0])
        )

    def action_import(self) -> None:
        ImportForm(self, self.reload).ask_for_logs()

    def action_score(self) -> None:
        ScoreForm(self, self.runs.chosen, self.reload).show()

    def action_import_table(self) -> None:
        offer_imports(self, self.runs.current.run if self.runs.current else None, self.reload)

    def action_gate(self) -> None:
        self._gate.show(self.runs.chosen)

    def action_filter(self) -> None:
        self.search.display = True
        self.search.focus()

    def action_wrong(self) -> None:
        self.search.value = " ".join(toggled(self.search.value.split(), query.WRONG))

    def on_input_changed(self) -> None:
        self.search.display = bool(self.search.value) or self.search.has_focus
        try:
            self._filter, self.search.border_subtitle = query.parse(self.search.value), ""
        except UserError as error:
            self.search.border_subtitle = problem(error)
        self.reload()

    def on_input_submitted(self) -> None:
        self.search.display = bool(self.search.value)
        (self.trials if len(self.runs.rows) == 1 else self.runs).focus()

    def action_out(self) -> None:
        if self.trials.has_focus or self.preview.has_focus:
            self.runs.focus()
        elif (self.marked_runs or self.marked_trials) and not self.search.has_focus:
            self.marked_runs.clear()
            self.marked_trials.clear()
            self.reload()
        else:
            self.search.value, self.search.display = "", False
            self.runs.focus()

    def action_mark(self) -> None:
        if self.trials.has_focus and (line := self.trials.current):
            self.marked_trials.toggle(line.row.id)
            if len(self.marked_trials) == 2:
                self.app.clear_notifications()
                self.app.push_screen(AlignedPage(*self.marked_trials))
                self.marked_trials.clear()
            elif self.marked_trials:
                self.app.tell("Mark a second trial, in any run, to see the two aligned.")
        elif listed := self.runs.current:
            self.marked_runs.toggle(listed.run.id)
        self.runs.refresh()
        self.trials.refresh()

    def action_replay(self) -> None:
        line = self.trials.current if self.trials.has_focus else None
        run = self.runs.chosen
        self.attempt(lambda: review(self.app, run.id, line.row if line else None, replay=True), "replay")

    def in_focus(self) -> Focus | None:
        line = self.trials.current if self.trials.has_focus else None
        return Focus(line.row.run, line.row.contender, line.row.id) if line else None

    def subject(self) -> tuple[str, ...]:
        listed = {each.run.id for each in self.runs.rows}
        marked = tuple(run for run in self.marked_runs if run in listed or self.search.value)
        return marked or ((self.runs.current.run.id,) if self.runs.current else ())

    def copied(self) -> str:
        if self.trials.has_focus and self.trials.current:
            return self.app_state.store.trials.get(self.trials.current.row.id, events=False).answer or ""
        return self.preview.text if self.preview.has_focus else command_for(self.runs.chosen.experiment)
