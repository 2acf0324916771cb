"""Running a knockout: planning the rounds of one with a budget, and dropping contenders as the results come in."""

from collections import Counter
from collections.abc import Sequence
from itertools import accumulate, count

from bakeoff.core.case import Case
from bakeoff.core.errors import UserError
from bakeoff.core.experiment import Experiment, Run
from bakeoff.core.grouping import group_numbers
from bakeoff.core.knockout import Dropout, Knockout, field_sizes
from bakeoff.core.score import Score
from bakeoff.core.text import plural
from bakeoff.core.trial import Trial
from bakeoff.engine.run.case_feed import CaseFeed, FinishedCase
from bakeoff.engine.store import Store
from bakeoff.engine.store.filters import Filter
from bakeoff.scoring.stats.knockout import (
    Elimination,
    Halving,
    held_out_cases,
    round_lengths,
    with_later_cuts,
)

_FEWEST_HELD_OUT = 6
"""With fewer cases or groups than this, not even a win on every one is a verdict."""


def plan_knockout(
    experiment: Experiment, contenders: int, cases: Sequence[Case], cluster_by: str | None
) -> tuple[Knockout, list[Case]]:
    """The knockout's first state, and the cases in the order that it needs. They must be shuffled already.

    With a budget, the rounds' cases come first, then the held-out ones, which share no group with them.
    """
    if experiment.budget is None:
        return Knockout(), list(cases)
    budget = experiment.budget // experiment.repeats
    _check_enough(experiment, contenders, len(cases))
    kept = held_out_cases(len(cases), budget)
    wanted = sum(round_lengths(contenders, len(cases) - kept, budget - 2 * kept))
    choosing, held_out = _split(cases, cluster_by, wanted, kept)
    lengths = round_lengths(contenders, len(choosing), budget - 2 * min(kept, len(held_out)))
    if not all(lengths):
        raise UserError(f"Too few cases are left to choose among {contenders} contenders. Add cases.")
    left = budget - sum(size * n for size, n in zip(field_sizes(contenders), lengths, strict=True))
    chosen, final = sum(lengths), min(len(held_out), left // 2)
    rounds = tuple(accumulate([*with_later_cuts(contenders, lengths, left - 2 * final), final]))
    return Knockout(rounds=rounds), [*choosing[:chosen], *held_out, *choosing[chosen:]]


def _check_enough(experiment: Experiment, contenders: int, cases: int) -> None:
    def enough(cases: int, trials: int) -> bool:
        kept = held_out_cases(cases, budget := trials // experiment.repeats)
        return kept >= _FEWEST_HELD_OUT and all(round_lengths(contenders, cases - kept, budget - 2 * kept))

    unlimited = 10**12
    if not enough(cases, unlimited):
        least = next(n for n in count(cases) if enough(n, unlimited))
        raise UserError(
            f"--budget needs at least {least:,} cases to choose among {contenders} contenders and test its pick, "
            f"and has {cases:,}. Add cases, or use --knockout alone."
        )
    if not enough(cases, budget := experiment.budget or 0):
        least = next(n for n in count(budget) if enough(cases, n))
        raise UserError(
            f"--budget {budget} is too small to choose among {contenders} contenders and test its pick. "
            f"Give at least {least}; a useful test needs several times that."
        )


def _split(
    cases: Sequence[Case], cluster_by: str | None, wanted: int, kept: int
) -> tuple[list[Case], list[Case]]:
    """The cases to choose on, about `wanted`, and those to test on, about `kept` or more."""
    if cluster_by is None:
        return list(cases[:wanted]), list(cases[wanted:])
    groups = group_numbers((case.labels for case in cases), cluster_by)
    sizes = Counter(groups)
    if len(sizes) < 2 * _FEWEST_HELD_OUT:
        raise UserError(
            f"--budget tests its pick on groups that took no part in the choice, and these cases have only "
            f"{plural(len(sizes), 'group')} by {cluster_by}. It needs {2 * _FEWEST_HELD_OUT}, or --cluster-by none."
        )
    # The final test's power depends on its number of groups, so it gets all that the choice can spare, up to half.
    first, held = len(sizes), 0
    while len(sizes) - first < len(sizes) // 2 and (
        held < kept or len(sizes) - first < _FEWEST_HELD_OUT or len(cases) - held - sizes[first - 1] >= wanted
    ):
        first -= 1
        held += sizes[first]
    return (
        [case for case, group in zip(cases, groups, strict=True) if group < first],
        [case for case, group in zip(cases, groups, strict=True) if group >= first],
    )


class KnockoutRule:
    """Decides who drops out, and stores each decision with the run."""

    def __init__(self, store: Store, run: Run) -> None:
        self.run, self._store = run, store
        self._labels = [each.label for each in run.contenders]
        self._positions = {case.id: position for position, case in enumerate(store.runs.case_rows(run.id))}
        tried = store.trials.rows(Filter(runs=(run.id,)))
        self._begun = max((self._positions[row.case] + 1 for row in tried), default=0)
        self._feed: CaseFeed | None = None

    @property
    def _state(self) -> Knockout:
        return self.run.knockout or Knockout()

    def takes(self, case: str, label: str) -> bool:
        return self._positions[case] < self.run.last_case and self._state.takes(label, self._positions[case])

    def begin(self, case: str) -> None:
        self._begun = max(self._begun, self._positions[case] + 1)

    def read_scores(self, *, with_errors: bool) -> None:
        """Takes in the stored scores afresh."""
        self._feed = CaseFeed(self._store, self.run, with_errors=with_errors)
        self._survivors = self._state.survivors(self._labels)
        self._elimination, self._halving = Elimination(self._survivors, len(self._labels)), Halving()
        self._decide(self._feed)

    def add_score(self, trial: Trial, score: Score | None) -> None:
        if self._feed:
            self._feed.add(trial, score)
            self._decide(self._feed)

    def _decide(self, feed: CaseFeed) -> None:
        while len(self._survivors) > 1 and (case := feed.take(self._survivors)):
            state = (self._halve if self._state.rounds else self._eliminate)(case, feed.taken)
            if state:
                self._survivors = state.survivors(self._labels)
                stored = self._store.runs.get(self.run.id)
                self.run = self._store.runs.extend(stored.model_copy(update={"knockout": state}))

    def _eliminate(self, case: FinishedCase, cases: int) -> Knockout | None:
        dropped = [
            Dropout(contender=label, after=cases, ran=self._begun, behind=ahead)
            for label, ahead in self._elimination.add(case.bounds, case.group)
        ]
        return Knockout(dropped=(*self._state.dropped, *dropped)) if dropped else None

    def _halve(self, case: FinishedCase, cases: int) -> Knockout | None:
        self._halving.add(case.bounds)
        state, sizes = self._state, [*field_sizes(len(self._labels)), 1]
        at = sizes.index(len(self._survivors))
        if cases < state.rounds[at]:
            return None
        ranked, kept = self._halving.ranked(self._survivors), sizes[at + 1]
        dropped = [Dropout(contender=label, after=cases, ran=cases) for label in reversed(ranked[kept:])]
        against = self.run.experiment.against
        finalists = (ranked[0], ranked[1] if against in (None, ranked[0]) else against) if kept == 1 else None
        return state.model_copy(update={"dropped": (*state.dropped, *dropped), "finalists": finalists})
