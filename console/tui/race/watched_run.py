"""The state of one run, kept up to date from the store, whichever process is running it."""

import time
from dataclasses import dataclass

from bakeoff.console.tui.race.case_trials import CaseTrials, ContenderTrial
from bakeoff.console.tui.styling import colours_of
from bakeoff.core.experiment import Run
from bakeoff.core.text import percent
from bakeoff.core.trial import COUNTED, Contender
from bakeoff.engine.store import Store
from bakeoff.engine.store.filters import Filter
from bakeoff.engine.store.trials import TrialRow

_MOST_REREAD = 2000


def is_going(run: Run) -> bool:
    return run.state in ("running", "paused")


def _is_unjudged(store: Store, run: Run) -> bool:
    return bool(run.experiment.judge and not is_going(run) and store.scores.unfinished(run.id))


@dataclass
class Standing:
    ended: int = 0
    counted: int = 0
    errors: int = 0
    scored: int = 0
    score: float = 0.0
    graded: int = 0
    """Scores that are neither 0 nor 1."""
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
            self.graded += sign * (row.score not in (0, 1))

    @property
    def mean(self) -> float | None:
        return self.score / self.scored if self.scored else None

    @property
    def record(self) -> str:
        if not self.scored:
            return ""
        return percent(self.mean) if self.graded else f"{self.score:.0f}/{self.scored}"


class WatchedRun:
    """A sequence of lineups: one for each repeat of each case."""

    def __init__(self, store: Store, run: str) -> None:
        self.run = store.runs.get(run)
        self.cases = store.runs.case_rows(run)
        self.colours = colours_of(self.run)
        self.standings = {contender.label: Standing() for contender in self.run.contenders}
        self.version = 0
        """Goes up with each change."""
        self._positions = {case.id: position for position, case in enumerate(self.cases)}
        self._rows: dict[tuple[str, int, str], TrialRow] = {}
        self._unsettled: dict[int, TrialRow] = {}
        self._newest, self._clock, self._worked, self._seen_ending = 0, time.monotonic(), 0.0, 0
        self._newest_score, self._unjudged = store.scores.newest(), _is_unjudged(store, self.run)
        self._take(store.trials.rows(Filter(runs=(run,))))
        self._seen_ending = 0

    @property
    def going(self) -> bool:
        return is_going(self.run)

    @property
    def done(self) -> int:
        return sum(standing.counted + standing.errors for standing in self.standings.values())

    @property
    def resumable(self) -> bool:
        counted = sum(standing.counted for standing in self.standings.values())
        return self.run.origin == "run" and not self.going and (counted < self.run.planned or self._unjudged)

    @property
    def seconds_left(self) -> float | None:
        """At the pace seen since watching began."""
        if self.run.state != "running" or self._seen_ending < len(self.run.contenders):
            return None
        return self._worked / self._seen_ending * (self.run.planned - self.done)

    @property
    def frontier(self) -> int | None:
        """The lineup of the oldest trial that is running."""
        running = (row for row in self._unsettled.values() if row.status == "running")
        return next((self.index_of(row.case, row.repeat) for row in running), None)

    def index_of(self, case: str, repeat: int) -> int:
        return self._positions.get(case, 0) * self.run.experiment.repeats + repeat

    def poll(self, store: Store) -> None:
        before, now = self.run, time.monotonic()
        self._worked += (now - self._clock) * (before.state == "running")
        self._clock = now
        # The state is read first: once it says that the run is over, all its trials are stored.
        self.run = store.runs.get(before.id)
        self.version += self.run != before
        if self.run.cases != len(self.cases):
            self.cases = store.runs.case_rows(before.id)
            self._positions = {case.id: position for position, case in enumerate(self.cases)}
        if unsettled := tuple(self._unsettled)[-_MOST_REREAD:]:
            self._take(store.trials.rows(Filter(ids=unsettled)))
        self._take(store.trials.rows(Filter(runs=(before.id,), after=self._newest)))
        if self.run.experiment.judge:  # a judge's scores come long after a trial has settled
            seen, self._newest_score = self._newest_score, store.scores.newest()
            judged = store.scores.scored_after(seen)
            for start in range(0, len(judged), _MOST_REREAD):
                chosen = Filter(runs=(before.id,), ids=tuple(judged[start : start + _MOST_REREAD]))
                self._take(store.trials.rows(chosen))
        if self.run.state != before.state:
            self._unjudged = _is_unjudged(store, self.run)

    def _take(self, rows: list[TrialRow]) -> None:
        for row in rows:
            place, standing = (row.case, row.repeat, row.contender), self.standings.get(row.contender)
            earlier = self._rows.get(place)
            if row == earlier or standing is None:
                continue
            if earlier:
                standing.add(earlier, -1)
                if earlier.id != row.id:
                    self._unsettled.pop(earlier.id, None)
            standing.add(row, +1)
            self._seen_ending += row.status != "running" and (not earlier or earlier.status != row.status)
            self._rows[place], self._newest = row, max(self._newest, row.id)
            if row.status == "running" or (row.status in COUNTED and not row.scores):
                self._unsettled[row.id] = row
            else:
                self._unsettled.pop(row.id, None)
            self.version += 1

    def row(self, index: int, contender: str) -> TrialRow | None:
        position, repeat = divmod(index, self.run.experiment.repeats)
        return self._rows.get((self.cases[position].id, repeat, contender))

    def __len__(self) -> int:
        return len(self.cases) * self.run.experiment.repeats

    def __getitem__(self, index: int) -> CaseTrials:
        position, repeat = divmod(index, repeats := self.run.experiment.repeats)
        place = f"Case {position + 1} of {len(self.cases)}" + f", repeat {repeat + 1}" * (repeats > 1)
        contenders = (
            ContenderTrial(
                each.label,
                colour,
                self.row(index, each.label),
                self.standings[each.label].record,
                self._absence(each),
            )
            for each, colour in zip(self.run.contenders, self.colours.values(), strict=True)
        )
        return CaseTrials(place, self.cases[position], tuple(contenders))

    def _absence(self, contender: Contender) -> str:
        if self.run.state != "running":
            return "Paused before this case." if self.going else "It did not get to this case."
        busy = {row.contender for row in self._unsettled.values() if row.status == "running"}
        models = {each.model for each in self.run.contenders if each.label in busy and each.model}
        if models and contender.model and contender.model not in models:
            return f"Waiting for its turn: the server is busy with {', '.join(sorted(models))}."
        return "Waiting for its turn."
