"""How often verdicts are false, and how soon true ones come, on simulated runs.

    python -P benchmarks/verdicts.py [--runs 2000]

Seeded, so the figures are the same on any machine. Exits with 1 if a rate is above 5% by more than
chance explains, or the 15-point gap takes 150 cases.
"""

import argparse
import math
import sys
from collections.abc import Callable, Sequence
from itertools import combinations
from statistics import median

import numpy as np

from bakeoff.scoring.stats.intervals import ALPHA, mean_of
from bakeoff.scoring.stats.multiple_tests import PairedTest
from bakeoff.scoring.stats.paired import differences
from bakeoff.scoring.stats.sequential import EProcess, StoppingRule, cases_needed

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


def in_groups(sizes: Sequence[int], *, erratic: bool = False) -> tuple[World, np.ndarray]:
    """Two equals of which one is better in one group, the other in the next. Also gives each case's group.

    With `erratic`, the first is a little better in most groups and fails a tenth of them outright.
    """
    groups = np.repeat(np.arange(len(sizes)), sizes)

    def draw(random: np.random.Generator, cases: int) -> np.ndarray:
        chances = random.beta(2, 2, (2, len(sizes)))
        if erratic:
            chances = np.stack([random.random(len(sizes)) < 0.9, np.full(len(sizes), 0.9)])
        return (random.random((2, cases)) < chances[:, groups]).astype(float)[:, :, None]

    return draw, groups


GROUPED = {
    "20 of 10 cases": in_groups([10] * 20),
    "30 of 33": in_groups([33] * 30),
    "30 of 1 to 100": in_groups([1, 2, 3, 5, 10, 100] * 5),
    "30 of 10, one erratic": in_groups([10] * 30, erratic=True),
}


def grouped(groups: np.ndarray, rules: PairedTest) -> Callable[[np.ndarray], bool]:
    """With `UNTIL_DECIDED`, the cases come in random order and the test is applied after each."""
    order = np.random.default_rng(0).permutation(len(groups))

    def happens(scores: np.ndarray) -> bool:
        [gaps] = gaps_of(scores)
        if not rules.until_decided:
            return rules.p(gaps, groups) < ALPHA
        evidence = EProcess()
        evidence.add(gaps[order], groups[order])
        return max(evidence.peaks.values()) > -math.log(ALPHA)

    return happens


def hidden_failures(random: np.random.Generator, cases: int) -> np.ndarray:
    """Two equals, but a tenth of the first one's trials end in error (NaN), all on cases that it gets wrong."""
    scores = (random.random((2, cases, 1)) < 0.7).astype(float)
    scores[0][(scores[0] == 0) & (random.random((cases, 1)) < 1 / 3)] = np.nan
    return scores


def errors_left_out(scores: np.ndarray) -> bool:
    return fixed(scores[:, ~np.isnan(scores[0, :, 0])])


def errors_counted(scores: np.ndarray) -> bool:
    """As `compare` does: the winner must also win with every error counted against it."""
    lead = np.sign(np.nanmean(scores[0] - scores[1]))
    [worst] = gaps_of(np.nan_to_num(scores, nan=float(lead < 0)))
    return errors_left_out(scores) and FIXED.lead_p(lead * worst) < ALPHA


def runaway(*, equal_means: bool) -> World:
    """Token counts. The first uses ten times as many on 3% of trials, and with `equal_means` fewer on the rest."""

    def draw(random: np.random.Generator, cases: int) -> np.ndarray:
        tokens = random.lognormal(6, 0.3, (cases, 1)) * random.lognormal(0, 0.1, (2, cases, 1))
        if equal_means:
            tokens[0] *= np.where(random.random((cases, 1)) < 0.03, 10, 1) / 1.27
        else:  # as often below as above, and now and then far above
            tokens[0] *= np.where((tokens[0] > tokens[1]) & (random.random((cases, 1)) < 0.06), 10, 1)
        return tokens

    return draw


def cheaper(scores: np.ndarray) -> bool:
    return any_verdict(scores, PairedTest(bounded=False))


def projection_comes_true(runs: int) -> float:
    """How often a close call is settled by the cases that were projected, if the gap seen is the true one."""
    random, settled = np.random.default_rng(runs), []
    while len(settled) < runs:
        [gaps] = gaps_of(duel(0.15)(random, 40))
        if FIXED.p(gaps) >= ALPHA and (more := cases_needed(gaps, 1, bounded=True)):
            settled.append(EXTENDED.p(np.append(gaps, random.choice(gaps, more))) < ALPHA)
    return sum(settled) / runs


def best_is_covered(scores: np.ndarray) -> bool:
    """Whether the interval of the best of `alike` contenders holds their true accuracy."""
    _, low, high = mean_of(max(scores[:, :, 0], key=np.sum), bounded=True)
    return bool(low <= 2 / 3 <= high)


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


def on_real_data(runs: int) -> list[float]:
    """Prints the figures for groups, errors, rare huge values and projections. Returns the false verdicts' rates."""
    rates = []
    print(f"\n{'Equals, in groups':24}{'not named':>15}{'named':>15}{'until decided':>15}")
    for name, (world, groups) in GROUPED.items():
        ways = (fixed, grouped(groups, FIXED), grouped(groups, UNTIL_DECIDED))
        found = [rate(world, len(groups), runs, happens) for happens in ways]
        print(f"{name:24}" + "".join(f"{each:15.1%}" for each in found), flush=True)
        rates += found[1:]
    print()
    for cases in (30, 300):
        ignored, counted = (
            rate(hidden_failures, cases, runs, way) for way in (errors_left_out, errors_counted)
        )
        print(
            f"{cases} cases, 10% errors that hide failures: {ignored:.1%} if left out, {counted:.1%} as counted"
        )
        by_case, by_mean = (rate(runaway(equal_means=each), cases, runs, cheaper) for each in (False, True))
        print(f"{cases} cases, 3% runaways, each cheaper on half the cases: {by_case:.1%}")
        print(
            f"{cases} cases, 3% runaways, equal means: the one that is cheaper case by case wins {by_mean:.1%}"
        )
        rates += [counted, by_case]
    print(f"A projection comes true in {projection_comes_true(runs):.1%}, if the gap is real")
    print(
        f"The interval of the best of 12 equals holds in {rate(alike(12, 1), 100, runs, best_is_covered):.1%}"
    )
    return rates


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
    worst = max(worst, *on_real_data(runs))
    print(f"\nUntil decided, with 30% disagreement and at most {LONG_RUN:,} cases\n")
    settled = {gap: cases_to_settle(gap, runs) for gap in (0.25, 0.15, 0.10)}
    for gap, (cases, right) in settled.items():
        print(
            f"A gap of {gap * 100:.0f} points: median {cases:.0f} cases; the better one named in {right:.1%}"
        )
    return int(worst > ALPHA + 2 * noise or settled[0.15][0] >= 150)


if __name__ == "__main__":
    sys.exit(main())
