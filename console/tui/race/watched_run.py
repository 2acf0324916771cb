"""The state of one run, kept up to date from the store, whichever process is running it."""

import math
import time
from dataclasses import dataclass

from bakeoff.console.tui.race.case_trials import CaseTrials, ContenderTrial
from bakeoff.console.tui.styling import colours_of, short
from bakeoff.core.experiment import Run
from bakeoff.core.score import Measure
from bakeoff.core.text import percent, plural
from bakeoff.core.trial import COUNTED, Contender
from bakeoff.engine.store import Store
from bakeoff.engine.store.filters import Filter
from bakeoff.engine.store.trials import TrialRow

_MOST_REREAD = 2000


def _lacks_judgements(store: Store, run: Run) -> bool:
    return bool(run.experiment.judge and not run.going and store.scores.unfinished(run.id))


@dataclass
class Standing:
    """One contender's running totals. `add` with a sign of -1 takes back a row that has changed."""

    ended: int = 0
    counted: int = 0
    errors: int = 0
    scored: int = 0
    score: float = 0.0
    fractional: int = 0
    """The number of scores that are neither 0 nor 1."""
    tokens: int = 0
    cost: float = 0.0

    def add(self, row: TrialRow, sign: int) -> None:
        self.ended += sign * (row.status != "running")
        self.counted += sign * (row.status in COUNTED)
        self.errors += sign * (row.status == "error")
        self.tokens += sign * (row.tokens or 0)
        self.cost += sign * (row.cost_usd or 0.0)
        if row.score is not None:
            self.scored += sign
            self.score += sign * row.score
            self.fractional += sign * (row.score not in (0, 1))

    @property
    def mean(self) -> float | None:
        return self.score / self.scored if self.scored else None

    @property
    def record(self) -> str:
        if not self.scored:
            return ""
        return percent(self.mean) if self.fractional else f"{self.score:.0f}/{self.scored}"


class WatchedRun:
    """A run's standings and trials. Indexing it gives a `CaseTrials` for each repeat of each case."""

    def __init__(self, store: Store, run: str) -> None:
        self.run = store.runs.get(run)
        self.cases = store.runs.case_rows(run)
        self.colours = colours_of(self.run)
        self._measures = store.scores.measures(run)
        self.standings = {contender.label: Standing() for contender in self.run.contenders}
        self.version = 0
        """Increases with each change, so that the screen knows when to redraw."""
        self._positions = {case.id: position for position, case in enumerate(self.cases)}
        self._rows: dict[tuple[str, int, str], TrialRow] = {}
        self._pending: dict[int, TrialRow] = {}
        """Trials that are running or not yet scored, which each poll reads again."""
        self._newest = self._ended_since_start = 0
        self._clock, self._running_seconds = time.monotonic(), 0.0
        self._newest_score, self._needs_judging = store.scores.newest(), _lacks_judgements(store, self.run)
        self._merge_rows(store.trials.rows(Filter(runs=(run,))))
        self._ended_since_start = 0

    @property
    def done(self) -> int:
        return sum(standing.counted + standing.errors for standing in self.standings.values())

    @property
    def measure(self) -> Measure:
        """The primary score's unit and direction. They are stored only with the first score."""
        return self._measures.get(self.run.primary) or Measure(name=self.run.primary)

    @property
    def dropped(self) -> dict[str, int]:
        """Who has dropped out of a knockout, and after how many cases."""
        return {each.contender: each.after for each in self.run.knockout.dropped} if self.run.knockout else {}

    def best_first(self) -> list[str]:
        """The labels by their mean so far. Those that dropped out follow, the latest first."""
        out, sign = self.dropped, 1 if self.measure.better == "lower" else -1

        def order(label: str) -> tuple[float, bool, float]:
            mean = self.standings[label].mean
            return -out.get(label, math.inf), mean is None, sign * (mean or 0)

        return sorted(self.standings, key=order)

    @property
    def resumable(self) -> bool:
        counted = sum(standing.counted for standing in self.standings.values())
        unfinished = counted < self.run.planned or self._needs_judging
        return self.run.origin == "run" and not self.run.going and unfinished

    @property
    def seconds_left(self) -> float | None:
        """An estimate from the pace seen since watching began."""
        if self.run.state != "running" or self._ended_since_start < len(self.run.contenders):
            return None
        return self._running_seconds / self._ended_since_start * (self.run.planned - self.done)

    @property
    def running_index(self) -> int | None:
        """The index of the case whose trial has been running longest."""
        running = (row for row in self._pending.values() if row.status == "running")
        return next((self.index_of(row.case, row.repeat) for row in running), None)

    def index_of(self, case: str, repeat: int) -> int:
        return self._positions.get(case, 0) * self.run.experiment.repeats + repeat

    def poll(self, store: Store) -> None:
        before, now = self.run, time.monotonic()
        self._running_seconds += (now - self._clock) * (before.state == "running")
        self._clock = now
        # The state is read first: once it says that the run is over, all its trials are stored.
        self.run = store.runs.get(before.id)
        self.version += self.run != before
        if self.run.primary not in self._measures:
            self._measures = store.scores.measures(before.id)
        if len(self.run.contenders) != len(self.standings):  # a search has added a candidate
            self.colours = colours_of(self.run)
            self.standings = {label: self.standings.get(label) or Standing() for label in self.colours}
            self._merge_rows(store.trials.rows(Filter(runs=(before.id,))))
        if self.run.cases != len(self.cases):
            self.cases = store.runs.case_rows(before.id)
            self._positions = {case.id: position for position, case in enumerate(self.cases)}
        if pending := tuple(self._pending)[-_MOST_REREAD:]:
            self._merge_rows(store.trials.rows(Filter(ids=pending)))
        self._merge_rows(store.trials.rows(Filter(runs=(before.id,), after=self._newest)))
        if self.run.experiment.judge:  # a judge's scores can arrive long after the trial's other scores
            seen, self._newest_score = self._newest_score, store.scores.newest()
            judged = store.scores.scored_after(seen)
            for start in range(0, len(judged), _MOST_REREAD):
                chosen = Filter(runs=(before.id,), ids=tuple(judged[start : start + _MOST_REREAD]))
                self._merge_rows(store.trials.rows(chosen))
        if self.run.state != before.state:
            self._needs_judging = _lacks_judgements(store, self.run)

    def _merge_rows(self, rows: list[TrialRow]) -> None:
        for row in rows:
            place, standing = (row.case, row.repeat, row.contender), self.standings.get(row.contender)
            earlier = self._rows.get(place)
            if row == earlier or standing is None:
                continue
            if earlier:
                standing.add(earlier, -1)
                if earlier.id != row.id:
                    self._pending.pop(earlier.id, None)
            standing.add(row, +1)
            if row.status != "running" and (not earlier or earlier.status != row.status):
                self._ended_since_start += 1
            self._rows[place], self._newest = row, max(self._newest, row.id)
            if row.status == "running" or (row.status in COUNTED and not row.scores):
                self._pending[row.id] = row
            else:
                self._pending.pop(row.id, None)
            self.version += 1

    def row(self, index: int, contender: str) -> TrialRow | None:
        position, repeat = divmod(index, self.run.experiment.repeats)
        return self._rows.get((self.cases[position].id, repeat, contender))

    def __len__(self) -> int:
        return len(self.cases) * self.run.experiment.repeats

    def __getitem__(self, index: int) -> CaseTrials:
        position, repeat = divmod(index, repeats := self.run.experiment.repeats)
        place = f"Case {position + 1} of {len(self.cases)}" + f", repeat {repeat + 1}" * (repeats > 1)
        contenders = []
        for each in self.run.contenders:
            label, row = each.label, self.row(index, each.label)
            record, placeholder = self.standings[label].record, self._placeholder(each, position)
            contenders.append(ContenderTrial(label, self.colours[label], row, record, placeholder))
        return CaseTrials(place, self.cases[position], tuple(contenders))

    def _placeholder(self, contender: Contender, position: int) -> str:
        if self.run.search:
            return "The search has not run this version on this case."
        if (knockout := self.run.knockout) and position >= self.run.last_case:
            return "The knockout did not need this case."
        if (
            knockout
            and (out := knockout.dropout(contender.label))
            and not knockout.takes(out.contender, position)
        ):
            return f"Dropped out after {plural(out.after, 'case')}" + (
                f", behind {short(out.behind, self.colours)}." if out.behind else "."
            )
        if self.run.state != "running":
            return "Paused before this case." if self.run.going else "This trial was not run."
        busy = {row.contender for row in self._pending.values() if row.status == "running"}
        models = {each.model for each in self.run.contenders if each.label in busy and each.model}
        if models and contender.model and contender.model not in models:
            return f"Waiting for its turn: the server is busy with {', '.join(sorted(models))}."
        return "Waiting for its turn."
