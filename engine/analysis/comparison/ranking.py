"""The contenders in order, and those that cannot be told from the best."""

from collections.abc import Sequence

from bakeoff.core.score import Measure
from bakeoff.engine.analysis.comparison.records import Comparison, KnockoutResult, Pair, Standing
from bakeoff.engine.analysis.comparison.sentences import best_first

MANY = 8
"""More contenders than this get a row each in every table, and no chart."""


def rank(
    standings: Sequence[Standing], pairs: Sequence[Pair], measure: Measure, knockout: KnockoutResult | None
) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """All the names, best first; and those whose test against the first is too close to call."""
    sign, compared = 1 if measure.better == "lower" else -1, [pair for pair in pairs if pair.n]
    by_mean = sorted(standings, key=lambda each: (each.accuracy is None, sign * (each.accuracy or 0)))
    names = [each.contender for each in by_mean]
    if len(pairs) == len(names) * (len(names) - 1) // 2:
        names = list(dict.fromkeys([*best_first(standings, compared, measure), *names]))
    out = {each.contender: each for each in knockout.dropped} if knockout else {}
    if knockout:
        names.sort(
            key=lambda name: (name != knockout.winner, name in out, -out[name].after if name in out else 0)
        )
    close = {
        pair.a if pair.b == names[0] else pair.b
        for pair in compared
        if names[0] in (pair.a, pair.b) and pair.verdict == "too close to call"
    }
    return tuple(names), tuple(
        name for name in names if name in close and not (name in out and out[name].behind)
    )


def is_ranked(comparison: Comparison) -> bool:
    """Whether tables list the best first. A few contenders that the user named keep the user's order."""
    many = len(comparison.contenders)
    return comparison.better is not None and many > (2 if comparison.factors else MANY)


def in_order(comparison: Comparison) -> list[Standing]:
    return (
        [*map(comparison.standing, comparison.ranking)] if is_ranked(comparison) else [*comparison.contenders]
    )
