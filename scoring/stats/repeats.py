"""What repeated attempts at one case say about k attempts."""

import functools
import math
from collections import Counter
from collections.abc import Sequence

import numpy as np

Ballot = tuple[str | None, float]
"""An attempt's answer in canonical form (None abstains), and its score."""


def pass_at_k(attempts: int, right: int, k: int) -> float:
    """The chance that at least one of k of these attempts is right."""
    return 1 - math.comb(attempts - right, k) / math.comb(attempts, k)


def pass_all_k(attempts: int, right: int, k: int) -> float:
    """pass^k: the chance that all of k of these attempts are right."""
    return math.comb(right, k) / math.comb(attempts, k)


def majority_vote(ballots: Sequence[Ballot], k: int) -> float:
    """The expected score of the commonest answer among k of these attempts, a tie being drawn by lot."""
    sizes = Counter(answer for answer, _ in ballots)
    totals = dict.fromkeys(sizes, 0.0)
    for answer, score in ballots:
        totals[answer] += score
    camps = sorted((size, totals[answer] / size) for answer, size in sizes.items() if answer is not None)
    return _vote(tuple(camps), sizes[None], k)


@functools.lru_cache(maxsize=4096)
def _vote(camps: tuple[tuple[int, float], ...], abstaining: int, k: int) -> float:
    """Exact, by counting the draws in which a camp has some number of votes and no other has more."""
    everyone = abstaining + sum(size for size, _ in camps)
    # Counting with each attempt drawn by chance keeps the numbers small; the last line conditions on k.
    chance = min(k / everyone, 1 - 1e-9)
    expected = 0.0
    for index, (size, score) in enumerate(camps):
        for votes in range(1, min(size, k) + 1) if score else ():
            rivals = [other for place, (other, _) in enumerate(camps) if place != index and other >= votes]
            harmless = everyone - size - sum(rivals)
            expected += (
                score * _binomial(size, chance)[votes] * _holds(votes, k - votes, rivals, harmless, chance)
            )
    return round(float(expected / _binomial(everyone, chance)[k]), 12)


def _holds(votes: int, others: int, rivals: Sequence[int], harmless: int, chance: float) -> float:
    """The chance that `others` attempts are drawn from outside a camp, and its `votes` still win."""
    # Each camp draws a lot from 0 to 1, and loses a tie to any higher one; Gauss's nodes integrate over it.
    total = 0.0
    for lot, weight in _lots(min(len(rivals), others // votes) // 2 + 1):
        drawn = _binomial(harmless, chance)
        for rival in rivals:
            own = _binomial(rival, chance)
            drawn = np.convolve(drawn, np.append(own[:votes], own[votes] * lot))[: others + 1]
        total += weight * drawn[others : others + 1].sum()
    return total


@functools.cache
def _lots(nodes: int) -> list[tuple[float, float]]:
    lots, weights = np.polynomial.legendre.leggauss(nodes)
    return list(zip(((lots + 1) / 2).tolist(), (weights / 2).tolist(), strict=True))


@functools.lru_cache(maxsize=1024)
def _binomial(n: int, chance: float) -> np.ndarray:
    ways = np.array([math.lgamma(n + 1) - math.lgamma(i + 1) - math.lgamma(n - i + 1) for i in range(n + 1)])
    drawn = np.arange(n + 1)
    chances: np.ndarray = np.exp(ways + drawn * math.log(chance) + (n - drawn) * math.log1p(-chance))
    return chances
