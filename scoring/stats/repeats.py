"""pass@k, pass^k and the majority vote of k attempts, estimated from repeated attempts at one case."""

import functools
import math
from collections import Counter
from collections.abc import Sequence

import numpy as np

Ballot = tuple[str | None, float]
"""An attempt's answer in canonical form, and its score. An attempt whose answer is None abstains."""


def pass_at_k(attempts: int, right: int, k: int) -> float:
    """The chance that at least one of k of these attempts is right."""
    return 1 - math.comb(attempts - right, k) / math.comb(attempts, k)


def pass_all_k(attempts: int, right: int, k: int) -> float:
    """pass^k: the chance that all of k of these attempts are right."""
    return math.comb(right, k) / math.comb(attempts, k)


def majority_vote(ballots: Sequence[Ballot], k: int) -> float:
    """The expected score of the commonest answer among k of these attempts, with ties broken at random."""
    sizes = Counter(answer for answer, _ in ballots)
    totals = dict.fromkeys(sizes, 0.0)
    for answer, score in ballots:
        totals[answer] += score
    groups = sorted((size, totals[answer] / size) for answer, size in sizes.items() if answer is not None)
    return _expected_score(tuple(groups), sizes[None], k)


@functools.lru_cache(maxsize=4096)
def _expected_score(groups: tuple[tuple[int, float], ...], abstaining: int, k: int) -> float:
    """`groups` has the size and mean score of each distinct answer. Sums exactly over the ways in which each wins."""
    everyone = abstaining + sum(size for size, _ in groups)
    # Drawing each attempt independently keeps the numbers small. The last line conditions on k being drawn.
    chance = min(k / everyone, 1 - 1e-9)
    expected = 0.0
    for index, (size, score) in enumerate(groups):
        for votes in range(1, min(size, k) + 1) if score else ():
            rivals = [other for place, (other, _) in enumerate(groups) if place != index and other >= votes]
            too_few = everyone - size - sum(rivals)
            expected += (
                score
                * _binomial(size, chance)[votes]
                * _win_chance(votes, k - votes, rivals, too_few, chance)
            )
    return round(float(expected / _binomial(everyone, chance)[k]), 12)


def _win_chance(votes: int, others: int, rivals: Sequence[int], too_few: int, chance: float) -> float:
    """The chance that `others` attempts with other answers are drawn, and an answer with `votes` still wins.

    `rivals` has the sizes of the groups that could reach `votes`. `too_few` counts the attempts in no such group.
    """
    # In a tie, the answer with the highest uniform random number wins. The quadrature integrates over that number.
    total = 0.0
    for tiebreak, weight in _gauss_legendre(min(len(rivals), others // votes) // 2 + 1):
        drawn = _binomial(too_few, chance)
        for rival in rivals:
            own = _binomial(rival, chance)
            drawn = np.convolve(drawn, np.append(own[:votes], own[votes] * tiebreak))[: others + 1]
        total += weight * drawn[others : others + 1].sum()
    return total


@functools.cache
def _gauss_legendre(nodes: int) -> list[tuple[float, float]]:
    points, weights = np.polynomial.legendre.leggauss(nodes)
    return list(zip(((points + 1) / 2).tolist(), (weights / 2).tolist(), strict=True))


@functools.lru_cache(maxsize=1024)
def _binomial(n: int, chance: float) -> np.ndarray:
    ways = np.array([math.lgamma(n + 1) - math.lgamma(i + 1) - math.lgamma(n - i + 1) for i in range(n + 1)])
    drawn = np.arange(n + 1)
    chances: np.ndarray = np.exp(ways + drawn * math.log(chance) + (n - drawn) * math.log1p(-chance))
    return chances
