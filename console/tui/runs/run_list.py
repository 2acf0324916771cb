"""The table of runs."""

from collections import defaultdict
from collections.abc import Callable, Container
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from textual.content import Content

from bakeoff.console.tui.styling import FAINT, GOOD, MUTED, TOOL, WARN, Part, colours_of, styled
from bakeoff.console.tui.topbar import models_of
from bakeoff.console.tui.widgets.table import Column
from bakeoff.core.experiment import Run
from bakeoff.core.text import one_line, quantity
from bakeoff.engine.run.progress import RunProgress, run_progress
from bakeoff.engine.store import Store
from bakeoff.engine.store.filters import Filter
from bakeoff.engine.store.trials import Tally

_STATES = {"running": ("▸", TOOL), "paused": ("‖", WARN), "stopped": ("■", MUTED), "done": ("✓", GOOD)}


@dataclass(frozen=True)
class Listed:
    run: Run
    run_progress: RunProgress
    means: dict[str, float]
    """Of the primary score, by contender."""
    unit: str
    by_note: bool
    """It is listed for its tag or note, not for its trials."""

    @property
    def best(self) -> float:
        return max(self.means.values(), default=-1.0)


ORDERS: dict[str, Callable[[Listed], Any]] = {
    "When": lambda each: each.run.created,
    "Dataset": lambda each: each.run.dataset.lower(),
    "Model": lambda each: models_of(each.run).lower(),
    "Trials": lambda each: each.run_progress.finished,
    "Scores": lambda each: each.best,
}


def list_runs(store: Store, chosen: Filter) -> list[Listed]:
    """Those with a trial that matches, or with the words in their tag or note."""
    matching = None if chosen == Filter() else store.trials.counts(chosen)
    words = chosen.text.lower().split() if chosen == Filter(text=chosen.text) else []
    tallies: defaultdict[str, list[Tally]] = defaultdict(list)
    for tally in store.trials.tallies():
        tallies[tally.run].append(tally)
    listed = []
    for run in store.runs.all(sample=True):
        by_trials = matching is None or run.id in matching
        if by_trials or (
            words and all(word in f"{run.id} {run.tag or ''} {run.note}".lower() for word in words)
        ):
            listed.append(_listed(store, run, tallies[run.id], not by_trials))
    return listed


def _listed(store: Store, run: Run, tallies: list[Tally], by_note: bool) -> Listed:
    means = {}
    for contender in run.contenders:
        own = [tally for tally in tallies if tally.contender == contender.label]
        if scored := sum(tally.scored for tally in own):
            means[contender.label] = sum(tally.score_sum for tally in own) / scored
    measure = store.scores.measures(run.id).get(run.primary)
    return Listed(
        run, run_progress(store, run, tallies), means, measure.unit if measure else "share", by_note
    )


def run_columns(marked: Container[str]) -> list[Column[Listed]]:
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
    return styled(("◆", TOOL) if marked else _STATES[run.state], " ", name, tag)


def _when(run: Run) -> Part:
    return datetime.fromisoformat(run.created).astimezone().strftime("%d %b %H:%M"), MUTED


def _trials(listed: Listed) -> Part:
    each = listed.run_progress
    planned = f"/{each.planned:,}" if each.finished < each.planned else ""
    return styled((f"!{each.errors:,} " if each.errors else "", WARN), f"{each.finished:,}", (planned, FAINT))


def _scores(each: Listed) -> Content:
    hues = colours_of(each.run)
    ranked = sorted(hues, key=lambda label: -each.means.get(label, -1)) if each.unit == "share" else hues
    return styled("  ").join(
        styled((label, hues[label]), " ", quantity(each.means.get(label), each.unit)) for label in ranked
    )
