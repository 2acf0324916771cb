"""What each factor of a sweep changes, measured between contenders that differ in nothing else."""

from collections.abc import Sequence
from copy import copy
from itertools import combinations, product

import numpy as np

from bakeoff.core.errors import UserError
from bakeoff.core.text import listed, plural
from bakeoff.engine.analysis.comparison.breakdown import break_down
from bakeoff.engine.analysis.comparison.pairs import Matchup, verdict_of, worst_gaps
from bakeoff.engine.analysis.comparison.records import Breakdown, Effect, Factor, FactorCell, FactorGrid
from bakeoff.engine.analysis.comparison.score_matrix import ContenderResults, ScoreMatrix, check_label, known
from bakeoff.engine.analysis.comparison.sentences import gap, margin
from bakeoff.engine.analysis.comparison.standings import summarise
from bakeoff.scoring.stats.intervals import ALPHA, Values
from bakeoff.scoring.stats.multiple_tests import Difference, PairedTest
from bakeoff.scoring.stats.paired import differences


class Sweep:
    """The contenders of one run by their factors, on the cases that all of them tried.

    After a contender drops out of a knockout, the mix of the other factors changes, so later cases are left out.
    """

    def __init__(self, matrix: ScoreMatrix, test: PairedTest) -> None:
        self._matrix, self._test = matrix, test
        one_run = len(matrix.runs) == 1
        scored = [each for each in matrix.contenders if one_run and len(known(each.means))]
        scored = [each for each in scored if each.contender.factors]
        tried = np.all([~np.isnan(each.means_with(0)) for each in scored], axis=0)
        self._cut_short = any(len(known(each.means)) > tried.sum() for each in scored)
        self._members = [each.only(tried) for each in scored] if tried.any() else []
        values: dict[str, dict[str, None]] = {}
        for each in self._members:
            for name, value in each.contender.factors.items():
                values.setdefault(name, {})[value] = None
        self._values = {name: tuple(own) for name, own in values.items() if len(own) > 1}

    def _with(self, **values: str) -> list[ContenderResults]:
        return [each for each in self._members if values.items() <= each.contender.factors.items()]

    def _matchups(self, name: str, a: str, b: str) -> list[Matchup]:
        """Each contender with value `a`, beside those with `b` that agree with it in every other factor."""
        return [
            (ours, theirs)
            for ours, theirs in product(self._with(**{name: a}), self._with(**{name: b}))
            if all(
                key == name or theirs.contender.factors.get(key, value) == value
                for key, value in ours.contender.factors.items()
            )
        ]

    def factors(self) -> tuple[Factor, ...]:
        """Every two values of every factor are tested, and the verdicts are corrected for all those tests."""
        matrix, test = self._matrix, self._test
        tested: list[tuple[str, Effect, float]] = []
        for name, values in self._values.items():
            for a, b in combinations(values, 2):
                if matchups := self._matchups(name, a, b):
                    by_case = _mean([differences(ours.means, theirs.means) for ours, theirs in matchups])
                    gaps, groups = matrix.known(by_case)
                    if len(gaps):
                        found = test.apply(gaps, groups)
                        value, low, high, p = found
                        effect = Effect(a=a, b=b, n=len(gaps), difference=value, low=low, high=high, p=p)
                        tested.append((name, effect, self._worst_p(matchups, found)))
        effects: dict[str, list[Effect]] = {}
        corrected = test.adjusted([worst for *_, worst in tested])
        for (name, effect, _), p in zip(tested, corrected, strict=True):
            verdict = verdict_of(effect.difference, p, matrix.measure.better)
            judged = effect.model_copy(update={"p_adjusted": p, "verdict": verdict})
            effects.setdefault(name, []).append(_better_first(judged, matrix.measure.better))
        return tuple(
            Factor(
                name=name, values=self._values[name], effects=tuple(own), sentence=self._sentence(name, own)
            )
            for name, own in effects.items()
        )

    def _worst_p(self, matchups: Sequence[Matchup], found: Difference) -> float:
        """An effect must hold with every missing trial counted against it, as a pair's winner must."""
        if found.p >= ALPHA or not any(each.missing.any() for two in matchups for each in two):
            return found.p
        ordered = [two if found.value > 0 else two[::-1] for two in matchups]
        gaps = _mean([worst_gaps(self._matrix, *two) for two in ordered if len(known(two[0].means))])
        return max(found.p, self._test.lead_p(*self._matrix.known(gaps)))

    def _sentence(self, name: str, effects: Sequence[Effect]) -> str:
        if not (clear := [each for each in effects if each.verdict == "better"]):
            cases = plural(max(each.n for each in effects), "case")
            return f"{name}: no clear effect{f' on the {cases} that all tried' * self._cut_short}."
        top, unit = max(clear, key=lambda each: abs(each.difference)), self._matrix.measure.unit
        rest = [each.b for each in clear if each.a == top.a and each is not top]
        also = f", and also {listed(rest)}" if rest else ""
        by = (
            margin(top.difference, top.low, top.high, unit)
            if self._matrix.bounded
            else gap(abs(top.difference), unit)
        )
        return f"{name}: {top.a} beats {top.b} by {by}{also}."

    def grid(self, by: Sequence[str]) -> FactorGrid:
        cells = []
        for values in product(*(self._values[name] for name in by)):
            if members := self._with(**dict(zip(by, values, strict=True))):
                found = summarise(self._matrix, _mean([each.means for each in members]))
                cells.append(FactorCell(values=values, contenders=len(members), **found.model_dump()))
        return FactorGrid(by=tuple(by), cells=tuple(cells))

    def broken_down(
        self, by: Sequence[str], factors: Sequence[Factor]
    ) -> tuple[Breakdown | None, FactorGrid | None]:
        """By cases' labels, by factors, or by one of each. Unless asked, the grid is of the two strongest factors."""
        labels = self._matrix.cases.labels
        if len(by) > 2 or len(set(by)) < len(by):
            raise UserError(
                f"Cases can be grouped by one label or two different ones, not by {', '.join(by)}."
            )
        for name in by:
            check_label(name, [*labels, *self._values])
        of_cases, of_sweep = [n for n in by if n in labels], [n for n in by if n not in labels]
        matrix = self._matrix
        if of_cases and of_sweep:
            [name] = of_sweep
            matrix = matrix._replace(contenders=[self._pooled(name, value) for value in self._values[name]])
        if not of_sweep and len(factors) > 1:
            strongest = sorted(factors, key=lambda own: -max(abs(each.difference) for each in own.effects))
            of_sweep = [each.name for each in factors if each in strongest[:2]]
        breakdown = break_down(matrix, of_cases, self._test) if of_cases else None
        return breakdown, self.grid(of_sweep) if of_sweep else None

    def _pooled(self, name: str, value: str) -> ContenderResults:
        """The mean of all contenders with this value, as if it were one. Only its name and `means` are its own."""
        members = self._with(**{name: value})
        pooled = copy(members[0])
        pooled.name, pooled.means = f"{name}={value}", _mean([each.means for each in members])
        return pooled


def _mean(rows: Sequence[Values]) -> Values:
    """For each case, the mean of the values that are known. It is rounded, so that gaps which cancel give 0."""
    with np.errstate(invalid="ignore"):
        return np.asarray(np.round(np.nansum(rows, axis=0) / (~np.isnan(rows)).sum(axis=0), 12))


def _better_first(effect: Effect, better: str | None) -> Effect:
    if not effect.difference or (effect.difference > 0) != (better == "lower"):
        return effect
    low, high = (None if end is None else -end for end in (effect.high, effect.low))
    turned = {"a": effect.b, "b": effect.a, "difference": -effect.difference, "low": low, "high": high}
    return effect.model_copy(update=turned | {"verdict": effect.verdict.replace("worse", "better")})
