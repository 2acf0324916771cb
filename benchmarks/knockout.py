"""What a knockout saves, and how often it finds the best, on simulated runs of 12 contenders and 300 cases.

    python -P benchmarks/knockout.py [--runs 1000]

Seeded. Exits with 1 if, four points apart, a knockout takes over half the trials or a quarter of them picks the best
in under 85% of runs; or if equals get a leader more often than 5% and chance explain.
"""

import argparse
import math
import sys
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from bakeoff.core.case import Case
from bakeoff.core.experiment import Experiment
from bakeoff.core.knockout import field_sizes
from bakeoff.engine.run.knockout import plan_knockout
from bakeoff.scoring.stats.intervals import ALPHA
from bakeoff.scoring.stats.knockout import Elimination, Halving
from bakeoff.scoring.stats.multiple_tests import PairedTest

CASES = 300
QUARTER = 900
_CASES = [Case(id=str(number), prompt="") for number in range(CASES)]


class Field(NamedTuple):
    """Contender 0 is right 80% of the time, and each next one `gap` less often."""

    contenders: int
    gap: float
    shared: float = 0.75
    """How much of the luck on a case is its difficulty. At 0.75, the best two disagree on 17% of cases."""

    def draw(self, random: np.random.Generator) -> np.ndarray:
        skills = [NormalDist().inv_cdf(0.8 - self.gap * place) for place in range(self.contenders)]
        own = random.standard_normal((self.contenders, CASES))
        luck = math.sqrt(self.shared) * random.standard_normal(CASES) + math.sqrt(1 - self.shared) * own
        return (luck < np.array(skills)[:, None]).astype(float)


class Result(NamedTuple):
    trials: float
    """As a share of every contender on every case."""
    best_first: float
    leader: float
    """Whether a leader was named."""
    best_dropped: float = 0


def _case(scores: np.ndarray, labels: list[str], place: int) -> dict[str, tuple[float, float]]:
    column = scores[:, place].tolist()
    return {label: (column[int(label)],) * 2 for label in labels}


def _labels(scores: np.ndarray, random: np.random.Generator) -> list[str]:
    """In random order, so that ties do not favour the best."""
    return [str(place) for place in random.permutation(len(scores))]


def full_grid(scores: np.ndarray, random: np.random.Generator) -> Result:
    return Result(
        1, max(_labels(scores, random), key=lambda label: scores[int(label)].sum()) == "0", math.nan
    )


def knockout(scores: np.ndarray, random: np.random.Generator) -> Result:
    rule, trials = Elimination(_labels(scores, random)), 0
    for place in range(CASES):
        if len(rule.survivors) > 1:
            trials += len(rule.survivors)
            rule.add(_case(scores, rule.survivors, place))
    first = max(rule.survivors, key=lambda label: scores[int(label)].sum())
    return Result(trials / scores.size, first == "0", len(rule.survivors) == 1, "0" not in rule.survivors)


def budgeted(scores: np.ndarray, random: np.random.Generator) -> Result:
    state, _ = plan_knockout(Experiment(budget=QUARTER), len(scores), _CASES, None)
    rule, ranked, start = Halving(), _labels(scores, random), 0
    for size, end in zip(field_sizes(len(scores)), state.rounds, strict=False):
        for place in range(start, end):
            rule.add(_case(scores, ranked[:size], place))
        ranked, start = rule.ranked(ranked[:size]), end
    pick, rival = (scores[int(label), state.held_out] for label in ranked)
    better = PairedTest(bounded=True).lead_p(pick - rival) < ALPHA
    return Result(state.planned(len(scores), CASES) / scores.size, ranked[0] == "0", better, ranked[0] != "0")


FIELDS = {
    "4 points apart": Field(12, 0.04),
    "4, less alike": Field(12, 0.04, shared=0.4),
    "1 point apart": Field(12, 0.01),
    "12 equals": Field(12, 0),
    "2 equals": Field(2, 0),
}


def simulate(field: Field, way, runs: int) -> Result:
    random = np.random.default_rng(runs)
    return Result(*np.mean([way(field.draw(random), random) for _ in range(runs)], axis=0).tolist())


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--runs", type=int, default=1000, help="simulated runs per figure")
    runs, found = parser.parse_args().runs, {}
    print(f"{'':28}" + "".join(f"{name:>14}" for name in Result._fields))
    for name, field in FIELDS.items():
        for way in (full_grid, knockout, budgeted):
            found[name, way] = result = simulate(field, way, runs)
            print(f"{name:16}{way.__name__:12}" + "".join(f"{each:14.1%}" for each in result), flush=True)
    false = max(found[name, way].leader for name in ("12 equals", "2 equals") for way in (knockout, budgeted))
    return int(
        found["4 points apart", knockout].trials > 0.5
        or found["4 points apart", budgeted].best_first < 0.85
        or false > ALPHA + 2 * math.sqrt(ALPHA * (1 - ALPHA) / runs)
    )


if __name__ == "__main__":
    sys.exit(main())
