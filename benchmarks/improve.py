"""How often `improve` says "better", on simulated searches of 300 cases.

    python -P benchmarks/improve.py [--searches 200]

The split, the search, the choice of the winner and the paired test are the real ones; trials and the writer are
simulated. Seeded. Exits with 1 if over 5% of searches say "better" where prompts make no difference, or under 80%
where one phrase is worth 20 points.
"""

import argparse
import random
import sys
from statistics import fmean
from typing import NamedTuple

import numpy as np

from bakeoff.core.case import Case
from bakeoff.engine.run.improve.plan import split_cases
from bakeoff.engine.run.improve.search import SearchOver, best, search
from bakeoff.scoring.stats.intervals import ALPHA
from bakeoff.scoring.stats.multiple_tests import PairedTest

_CASES = [Case(id=str(number), prompt=str(number)) for number in range(300)]
PHRASE = "check"


class World(NamedTuple):
    """Every trial is an independent coin flip, the noisiest that right-or-wrong scores can be."""

    worth: float
    """What the phrase adds to a 40% chance of being right."""
    found: float = 0.3
    """The chance that a proposal adds the phrase."""


WORLDS = {"no difference": World(0), "20 points": World(0.2), "10 points": World(0.1)}


class Simulated:
    def __init__(self, world, split, seed):
        self.world, self.split, self.random = world, split, random.Random(seed)
        self.results, self.proposals = {}, 0

    def run(self, prompt, cases):
        chance = 0.4 + self.world.worth * (PHRASE in prompt)
        return [
            self.results.setdefault((prompt, case), float(self.random.random() < chance)) for case in cases
        ]

    def scores(self, prompts, cases):
        missing = {(prompts["prompt"], case) for case in cases} - self.results.keys()
        if len(missing) > self.split.left_to_search(len(self.results)):
            raise SearchOver
        return self.run(prompts["prompt"], cases)

    def rewrite(self, prompts, cases):
        if not self.split.affords_candidate(len(self.results)):
            raise SearchOver
        self.proposals += 1
        word = PHRASE if self.random.random() < self.world.found else "word"
        return {"prompt": f"{prompts['prompt']} {word}{self.proposals}"}


class Result(NamedTuple):
    better: float
    gain_when_choosing: float
    gain_in_test: float
    budget_used: float


def one_search(world: World, budget: int | None, seed: int) -> Result:
    split, cases = split_cases(_CASES, None, budget, seed)
    choose, learn, test = split.parts([case.id for case in cases])
    trials = Simulated(world, split, seed)
    search({"prompt": ""}, learn, choose, trials, seed)
    prompts = dict.fromkeys(prompt for prompt, _ in trials.results)
    chosen_on = {prompt: [trials.results.get((prompt, case)) for case in choose] for prompt in prompts}
    if (winner := best(chosen_on[""], chosen_on)) is None:
        return Result(0, 0, 0, len(trials.results) / split.budget)
    gaps = np.subtract(trials.run(winner, test), trials.run("", test))
    found = PairedTest(bounded=True, sequential=False).apply(gaps, None)
    assert len(trials.results) <= split.budget
    seeming = fmean(chosen_on[winner]) - fmean(chosen_on[""])
    return Result(
        found.p < ALPHA and found.value > 0, seeming, found.value, len(trials.results) / split.budget
    )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--searches", type=int, default=200, help="simulated searches per figure")
    searches, found = parser.parse_args().searches, {}
    print(f"{'':24}" + "".join(f"{name:>20}" for name in Result._fields))
    for name, world in WORLDS.items():
        for budget in (None, 600):
            results = [one_search(world, budget, seed) for seed in range(searches)]
            found[name, budget] = result = Result(*np.mean(results, axis=0).tolist())
            print(
                f"{name:16}{budget or 'default':8}" + "".join(f"{each:20.1%}" for each in result), flush=True
            )
    return int(found["no difference", None].better > 0.05 or found["20 points", None].better < 0.8)


if __name__ == "__main__":
    sys.exit(main())
