"""How often verdicts are false, and how soon true ones come, on simulated runs.

    python -P benchmarks/verdicts.py [--runs 2000]

Seeded, so the figures are the same on any machine. Exits with 1 if a rate is above 5% by more than
chance explains, or the 15-point gap takes 150 cases.
"""

import argparse
import math
import sys
from collections.abc import Callable
from itertools import combinations
from statistics import median

import numpy as np

from bakeoff.scoring.stats.intervals import ALPHA
from bakeoff.scoring.stats.multiple_tests import PairedTest
from bakeoff.scoring.stats.paired import differences
from bakeoff.scoring.stats.sequential import EProcess, StoppingRule

World = Callable[[np.random.Generator, int], np.ndarray]
"""Draws scores for that many cases: contenders × cases × repeats."""

LONG_RUN = 1319
FIXED = PairedTest(bounded=True)
EXTENDED = PairedTest(bounded=True, sequential=True)
UNTIL_DECIDED = PairedTest(bounded=True, sequential=True, until_decided=True)


def duel(gap: float, disagreement: float = 0.3) -> World:
    def draw(random: np.random.Generator, cases: int) -> np.ndarray:
        luck = random.random(cases)
        a_alone, alike = luck < (disagreement + gap) / 2, luck > disagreement
        return np.stack([a_alone | alike, ~a_alone]).astype(float)[:, :, None]

    return draw


def alike(contenders: int, repeats: int) -> World:
    """Each case has its own difficulty, the same for all."""

    def draw(random: np.random.Generator, cases: int) -> np.ndarray:
        return (random.random((contenders, cases, repeats)) < random.beta(2, 1, (cases, 1))).astype(float)

    return draw


def graded(contenders: int) -> World:
    def draw(random: np.random.Generator, cases: int) -> np.ndarray:
        quality = random.uniform(0.2, 0.9, (cases, 1))
        return random.beta(5 * quality, 5 * (1 - quality), (contenders, cases, 1))

    return draw


def steady_and_erratic(random: np.random.Generator, cases: int) -> np.ndarray:
    """Both are right 90% of the time: one always on the same cases, the other at random."""
    steady = np.repeat(random.random((cases, 1)) < 0.9, 10, axis=1)
    return np.stack([steady, random.random((cases, 10)) < 0.9]).astype(float)


EQUALS: dict[str, World] = {
    "2, right or wrong": duel(0),
    "2, with 3 repeats": alike(2, 3),
    "2, graded": graded(2),
    "2, steady and erratic": steady_and_erratic,
    "4, right or wrong": alike(4, 1),
    "4, with 3 repeats": alike(4, 3),
    "4, graded": graded(4),
}


def gaps_of(scores: np.ndarray) -> list[np.ndarray]:
    return [differences(a, b) for a, b in combinations(scores.mean(axis=2), 2)]


def any_verdict(scores: np.ndarray, rules: PairedTest) -> bool:
    return min(rules.adjusted([rules.p(gaps) for gaps in gaps_of(scores)])) < ALPHA


def stop(scores: np.ndarray) -> tuple[int, str | None]:
    """After how many cases the stopping rule ends the run, and for whom."""
    labels = [str(place) for place in range(len(scores))]
    stopping_rule = StoppingRule(labels)
    for done, case in enumerate(scores.mean(axis=2).T.tolist(), 1):
        stopping_rule.add(dict(zip(labels, case, strict=True)))
        if leader := stopping_rule.leader:
            return done, leader
    return scores.shape[1], None


def until_decided(scores: np.ndarray) -> bool:
    # Case by case is slow, and needless where no pair's evidence ever comes near a verdict.
    evidence = [EProcess() for _ in gaps_of(scores)]
    for each, gaps in zip(evidence, gaps_of(scores), strict=True):
        each.add(gaps)
    if all(max(each.peaks.values()) < math.log(0.75 * len(evidence) / ALPHA) for each in evidence):
        return False
    return any_verdict(scores[:, : stop(scores)[0]], UNTIL_DECIDED)


def extended(scores: np.ndarray) -> bool:
    """Someone looks, adds repeats or doubles the cases, and looks again, until they get a verdict."""
    _, cases, repeats = scores.shape
    looks = [(min(20 * 2**step, cases), min(step + more, repeats)) for step in range(6) for more in (1, 2)]
    return any(any_verdict(scores[:, :n, :k], EXTENDED) for n, k in dict.fromkeys(looks))


def rate(world: World, cases: int, runs: int, happens: Callable[[np.ndarray], bool]) -> float:
    random = np.random.default_rng([cases, runs])
    return sum(happens(world(random, cases)) for _ in range(runs)) / runs


def fixed(scores: np.ndarray) -> bool:
    return any_verdict(scores, FIXED)


def cases_to_settle(gap: float, runs: int) -> tuple[float, float]:
    """The median number of cases, and the share of runs that stopped for the better contender."""
    random = np.random.default_rng(runs)
    stops = [stop(duel(gap)(random, LONG_RUN)) for _ in range(runs)]
    return median(cases for cases, _ in stops), sum(leader == "0" for _, leader in stops) / runs


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--runs", type=int, default=2000, help="simulated runs per figure")
    runs = parser.parse_args().runs
    ways = {
        "30 cases": (30, fixed),
        "300 cases": (300, fixed),
        "until decided": (LONG_RUN, until_decided),
        "extended": (640, extended),
    }
    noise = math.sqrt(ALPHA * (1 - ALPHA) / runs)
    print(f"Runs with any false verdict, of {runs:,} (a true 5% would vary by ±{2 * noise:.1%})\n")
    print(f"{'Equal contenders':24}" + "".join(f"{way:>15}" for way in ways))
    worst = 0.0
    for name, world in EQUALS.items():
        rates = [rate(world, cases, runs, happens) for cases, happens in ways.values()]
        print(f"{name:24}" + "".join(f"{each:15.1%}" for each in rates), flush=True)
        worst = max(worst, *rates)
    print(f"\nUntil decided, with 30% disagreement and at most {LONG_RUN:,} cases\n")
    settled = {gap: cases_to_settle(gap, runs) for gap in (0.25, 0.15, 0.10)}
    for gap, (cases, right) in settled.items():
        print(
            f"A gap of {gap * 100:.0f} points: median {cases:.0f} cases; the better one named in {right:.1%}"
        )
    return int(worst > ALPHA + 2 * noise or settled[0.15][0] >= 150)


if __name__ == "__main__":
    sys.exit(main())
