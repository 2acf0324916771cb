"""Telling a run when it may stop."""

from collections.abc import Mapping, Sequence
from itertools import combinations

import numpy as np

from bakeoff.scoring.stats.distributions import ALPHA
from bakeoff.scoring.stats.paired import differences
from bakeoff.scoring.stats.sequential import Evidence, bonferroni


class StoppingRule:
    """Names the contender that beats every other, as soon as the cases so far establish it.

    `compare` replays the same test on a run that has `sequential` and `until_decided`, so cases that
    finish after the stop do not undo the verdict unless they turn the lead around.
    """

    def __init__(self, labels: Sequence[str]) -> None:
        self._labels = list(labels)
        self._evidence = {pair: Evidence() for pair in combinations(labels, 2)}

    def add(self, values: Mapping[str, float | None]) -> None:
        """One finished case: each contender's mean over repeats, from 0 to 1, higher being better.

        A contender without a value sits the case out. Add cases in the run's order: the order in which
        they finish can depend on who got them right.
        """
        if any(value is not None and not 0 <= value <= 1 for value in values.values()):
            raise ValueError(f"the referee needs scores from 0 to 1, not {dict(values)}")
        for (a, b), evidence in self._evidence.items():
            if (ours := values.get(a)) is not None and (theirs := values.get(b)) not in (None, ours):
                evidence.add(differences(np.array([ours], float), np.array([theirs], float)))

    @property
    def leader(self) -> str | None:
        winners = [
            a if evidence.lead > 0 else b
            for (a, b), evidence in self._evidence.items()
            if bonferroni(evidence.p(at_peak=True), len(self._evidence)) < ALPHA
        ]
        return next((label for label in winners if winners.count(label) == len(self._labels) - 1), None)
