"""The table of runs, and the keys that act on a whole run."""

from collections import defaultdict
from collections.abc import Callable, Container
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from textual.content import Content

from bakeoff.console.tui.dialogs import Ask, Confirm
from bakeoff.console.tui.keys import key, keys
from bakeoff.console.tui.launcher import Resumption
from bakeoff.console.tui.page import Page
from bakeoff.console.tui.preferences import save_preferences
from bakeoff.console.tui.runs.importing import read_tag
from bakeoff.console.tui.styling import FAINT, MUTED, TOOL, WARN, Part, colours_of, short, styled
from bakeoff.console.tui.topbar import STATE_MARKS, models_of
from bakeoff.console.tui.widgets.table import Column, Table
from bakeoff.core.errors import UserError
from bakeoff.core.experiment import Run
from bakeoff.core.text import one_line, plural, quantity
from bakeoff.engine.run.progress import RunProgress, run_progress
from bakeoff.engine.store import Store
from bakeoff.engine.store.filters import Filter
from bakeoff.engine.store.trials import TrialTotals


@dataclass(frozen=True)
class RunSummary:
    run: Run
    run_progress: RunProgress
    means: dict[str, float]
    """Each contender's mean primary score."""
    unit: str
    by_note: bool
    """Whether the filter matched the run's id, tag or note rather than its trials."""

    @property
    def best(self) -> float:
        return max(self.means.values(), default=-1.0)


ORDERS: dict[str, Callable[[RunSummary], Any]] = {
    "When": lambda each: each.run.created,
    "Dataset": lambda each: each.run.dataset.lower(),
    "Model": lambda each: models_of(each.run).lower(),
    "Trials": lambda each: each.run_progress.finished,
    "Scores": lambda each: each.best,
}


def list_runs(store: Store, chosen: Filter) -> list[RunSummary]:
    """The runs with a trial that matches the filter, or with its words in their id, tag or note."""
    matching = None if chosen == Filter() else store.trials.counts(chosen)
    words = chosen.text.lower().split() if chosen == Filter(text=chosen.text) else []
    tallies: defaultdict[str, list[TrialTotals]] = defaultdict(list)
    for tally in store.trials.totals():
        tallies[tally.run].append(tally)
    listed = []
    for run in store.runs.all(sample=True):
        by_trials = matching is None or run.id in matching
        own_text = f"{run.id} {run.tag or ''} {run.note}".lower()
        if by_trials or (words and all(word in own_text for word in words)):
            listed.append(_summarise(store, run, tallies[run.id], not by_trials))
    return listed


def _summarise(store: Store, run: Run, tallies: list[TrialTotals], by_note: bool) -> RunSummary:
    means = {}
    for contender in () if run.search else run.contenders:  # a search's candidates met different cases
        own = [tally for tally in tallies if tally.contender == contender.label]
        if scored := sum(tally.scored for tally in own):
            means[contender.label] = sum(tally.score_sum for tally in own) / scored
    measure = store.scores.measures(run.id).get(run.primary)
    unit = measure.unit if measure else "share"
    return RunSummary(run, run_progress(store, run, tallies), means, unit, by_note)


def run_columns(marked: Container[str]) -> list[Column[RunSummary]]:
    return [
        Column("Run", lambda each: _name(each.run, each.run.id in marked), most=22),
        Column("When", lambda each: _when(each.run), spare=2),
        Column("Dataset", lambda each: each.run.dataset, most=20),
        Column("Model", lambda each: (models_of(each.run), MUTED), most=24),
        Column("Trials", _trials, right=True),
        Column("Scores", _scores, grow=True),
        Column("Note", lambda each: (one_line(each.run.note, 30), MUTED), most=30, spare=3),
    ]


def _name(run: Run, marked: bool) -> Part:
    name = (run.id, "bold reverse" if marked else "bold")
    tag = (" recording", WARN) if run.origin == "sample" else (f" {run.tag}" if run.tag else "", TOOL)
    return styled(("◆", TOOL) if marked else STATE_MARKS[run.state], " ", name, tag)


def _when(run: Run) -> Part:
    return datetime.fromisoformat(run.created).astimezone().strftime("%d %b %H:%M"), MUTED


def _trials(listed: RunSummary) -> Part:
    each = listed.run_progress
    planned = f"/{each.planned:,}" if each.finished < each.planned else ""
    run, errors = listed.run, f"!{each.errors:,} " if each.errors else ""
    picked = " picked" if run.rerun and run.rerun.picked and run.experiment.case_ids else ""
    return styled((errors, WARN), f"{each.finished:,}", (planned, FAINT), (picked, MUTED))


def _scores(each: RunSummary) -> Content:
    hues = colours_of(each.run)
    if each.run.search:
        original = each.run.contenders[0].label
        return styled(("search from ", MUTED), (original, hues[original]), (" · B opens", MUTED))
    ranked = sorted(hues, key=lambda label: -each.means.get(label, -1)) if each.unit == "share" else [*hues]
    # One that dropped out early may have a high mean on its few cases.
    out = (
        {dropout.contender: dropout.after for dropout in each.run.knockout.dropped}
        if each.run.knockout
        else {}
    )
    ranked = sorted(ranked, key=lambda label: (label in out, -out.get(label, 0)))
    return styled("  ").join(
        styled((short(label, hues), hues[label]), " ", quantity(each.means.get(label), each.unit))
        for label in ranked
    )


class RunTable(Table[RunSummary]):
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
        def store_tag(tag: str) -> None:
            self._change(lambda store: store.runs.set_tag(run.id, tag or None))

        run, hint = self.chosen, "Commands take a tag in place of the run's id. Leave it empty for none."
        self.app.push_screen(Ask(f"Tag {run.id}", hint, read_tag, store_tag, run.tag or ""))

    def action_note(self) -> None:
        def store_note(note: str) -> None:
            self._change(lambda store: store.runs.set_note(run.id, note))

        run = self.chosen
        self.app.push_screen(
            Ask(f"Note on {run.id}", "The filter searches notes too.", str, store_note, run.note)
        )

    def action_again(self) -> None:
        run = self.chosen
        run.check_own()
        if run.origin == "import":
            raise UserError(f"Run {run.id} was imported, so there is no experiment to run again.")
        if run.search:
            raise UserError(f"Run {run.id} is a search. Press B to open it, and B again to start another.")
        question = f"Start {plural(run.planned, 'trial')} with the agents, models and cases of {run.id}?"
        again = run.experiment.model_copy(update={"tag": None})
        self._page.offer("Run again", question, again)

    def action_resume(self) -> None:
        run = self.chosen
        if self.current and self.current.run_progress.finished >= run.planned and not run.search:
            raise UserError(f"Run {run.id} has no trials missing. To extend it, press c and then s.")
        self._page.launch(Resumption(run.id))

    def action_delete(self) -> None:
        def delete(store: Store) -> None:
            store.runs.delete(run.id)
            if run.origin == "sample":
                save_preferences(sample_deleted=True)

        run, finished = self.chosen, self.current.run_progress.finished if self.current else 0
        if run.going:
            raise UserError(f"Run {run.id} is in progress. Stop it first: v shows it, and x stops it.")
        question = (
            f"Delete {run.id} ({run.dataset}) and its {plural(finished, 'trial')}? This cannot be undone."
        )
        self.app.push_screen(Confirm("Delete", question, lambda: self._change(delete)))
