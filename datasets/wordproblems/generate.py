"""The `wordproblems` dataset."""

from collections.abc import Iterator
from itertools import cycle, islice

from bakeoff.core.case import Dataset
from bakeoff.core.experiment import Selection
from bakeoff.datasets.wording import word_problem
from bakeoff.datasets.wordproblems import easy, hard, medium
from bakeoff.datasets.wordproblems.template import Problem, SeededRandom, Template, written

SIZE = 900
"""Fixed, because a shuffled order would change if the set grew with `max_cases`."""


def wordproblems(selection: Selection) -> Dataset:
    """Difficulties and templates alternate, so that the first 36 cases are all of different kinds."""
    kinds = [
        (difficulty, template.__name__, _distinct(template, selection.seed))
        for three in zip(easy.TEMPLATES, medium.TEMPLATES, hard.TEMPLATES, strict=True)
        for difficulty, template in zip(("easy", "medium", "hard"), three, strict=True)
    ]
    cases = []
    for number, (difficulty, kind, problems) in enumerate(islice(cycle(kinds), SIZE), 1):
        text, answer, steps = next(problems)
        cases.append(word_problem(str(number), text, written(answer), difficulty, steps, kind=kind))
    remark = f"Generated from seed {selection.seed}. Another seed gives other problems."
    return Dataset(name="wordproblems", cases=cases, remarks=(remark,), cluster_by="kind")


def _distinct(template: Template, seed: int) -> Iterator[Problem]:
    """Yields problems with different numbers, since other names alone would not make a new problem."""
    rng, seen = SeededRandom(f"{seed} {template.__name__}"), set()
    while True:
        problem = template(rng)
        numbers = tuple(word for word in problem.text.split() if word[0].isdigit())
        if numbers not in seen:
            seen.add(numbers)
            yield problem
