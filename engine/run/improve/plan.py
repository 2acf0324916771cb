"""What a search is asked to do, and the checks and the split of the cases that come before its first trial."""

import math
import re
from collections import defaultdict
from collections.abc import Sequence
from itertools import zip_longest
from typing import NamedTuple

from bakeoff.core.case import Case
from bakeoff.core.errors import UserError, suggest
from bakeoff.core.experiment import Experiment
from bakeoff.core.score import Measure
from bakeoff.core.search import Split
from bakeoff.core.seeded_random import SeededRandom
from bakeoff.core.text import plural
from bakeoff.core.trial import Contender
from bakeoff.engine.run.improve.writer import WriterChoice
from bakeoff.engine.run.rerun import RerunPlan

_FEWEST_CASES, _FEWEST_GROUPS, _SMALLEST_BUDGET = 20, 12, 50
_USEFUL_TEST = 100


class SearchPlan(NamedTuple):
    """What `launch.start` takes to improve the one contender of `base`."""

    base: Experiment | RerunPlan
    writer: WriterChoice = WriterChoice()
    budget: int | None = None
    options: Sequence[str] = ()
    """The options to rewrite. By default, all that are prompts."""

    @property
    def start(self) -> Experiment | RerunPlan:
        """`base`, without the settings that would decide otherwise which trials are run, or where."""
        own = {"repeats": 1, "against": None, "budget": None, "scheduler": None}
        own |= dict.fromkeys(("knockout", "until_decided", "dry_run"), False)
        if isinstance(self.base, RerunPlan):
            return self.base._replace(experiment=self.base.experiment.model_copy(update=own))
        return self.base.model_copy(update=own)


def only_contender(contenders: Sequence[Contender], primary: Measure | None) -> Contender:
    """The contender to improve, if a search can tell its better trials from its worse."""
    if len(contenders) != 1:
        raise UserError(
            f"improve works on one contender, and has {len(contenders)}. Give one --agent and one --model."
        )
    if primary is None or (primary.unit, primary.better) != ("share", "higher"):
        raise UserError(
            "improve needs a primary score from 0 to 1, with higher better. Name one with --primary."
        )
    return contenders[0]


def prompts_of(contender: Contender, asked: Sequence[str] = ()) -> tuple[str, ...]:
    """The options to rewrite. Unless it is named, text of one word is taken for a setting, such as a mode."""
    texts = {name: value for name, value in contender.options.items() if isinstance(value, str)}
    for name in asked:
        if name not in texts:
            raise UserError(
                f"{contender.label} has no text option '{name}'.{suggest(name, texts)} "
                f"It has: {', '.join(texts) or 'none'}."
            )
    found = asked or [
        name
        for name, text in texts.items()
        if len(text.split()) > 1 or re.search("prompt|instruction|system", name, re.IGNORECASE)
    ]
    if not found:
        fix = (
            f"Name one with --rewrite: {', '.join(texts)}."
            if texts
            else "Make its prompt an argument with a default."
        )
        raise UserError(f"{contender.label} has no option that holds a prompt. {fix}")
    return tuple(dict.fromkeys(found))


def default_budget(cases: int) -> int:
    return min(4 * cases, 2000)


def split_cases(
    cases: Sequence[Case], cluster_by: str | None, budget: int | None, seed: int
) -> tuple[Split, list[Case]]:
    """The split, and the cases in its order. A group stays in one part, and so do copies of a case."""
    grouped = defaultdict[tuple[bool, str], list[Case]](list)
    for case in cases:
        label = case.labels.get(cluster_by) if cluster_by else None
        grouped[label is None, case.key if label is None else label].append(case)
    budget = default_budget(len(cases)) if budget is None else budget
    _check_enough(len(cases), len(grouped), cluster_by, budget)
    groups = SeededRandom(f"split {seed}").several(list(grouped.values()), len(grouped))
    half, quarter = len(groups) // 2, len(groups) // 4
    held_out, choosing, learn = map(
        _in_turns, (groups[:half], groups[half : half + quarter], groups[half + quarter :])
    )
    test = min(len(held_out), budget // 5)
    choose = min(len(choosing), max(5, (budget - 2 * test) // 8))
    split = Split(choose=choose, learn=len(learn), test=test, budget=budget)
    return split, [*choosing[:choose], *learn, *held_out, *choosing[choose:]]


def _in_turns(groups: Sequence[Sequence[Case]]) -> list[Case]:
    """One case of each group, then a second of each, so that the first few cover as many groups as they can."""
    return [case for turn in zip_longest(*groups) for case in turn if case]


def _check_enough(cases: int, groups: int, cluster_by: str | None, budget: int) -> None:
    why = "to learn from some, choose on others and test on the rest"
    if (distinct := cases if cluster_by else groups) < _FEWEST_CASES:
        raise UserError(
            f"Too few cases: improve needs {_FEWEST_CASES} different ones {why}, and has {distinct}. "
            f"A useful test needs about {2 * _USEFUL_TEST}. Nothing was run."
        )
    if groups < _FEWEST_GROUPS:
        raise UserError(
            f"Too few groups: improve needs {_FEWEST_GROUPS} {why}, and these cases have {groups} by {cluster_by}. "
            "Add cases, or give --cluster-by none."
        )
    if budget < _SMALLEST_BUDGET:
        raise UserError(
            f"A budget of {budget} is too small for a search and its test. Give at least {_SMALLEST_BUDGET}; "
            f"a useful test needs about {5 * _USEFUL_TEST}."
        )


def announcement(split: Split, cases: Sequence[Case], cluster_by: str | None) -> tuple[str, str]:
    """The split, and how large a gain its test can show. `cases` are in the split's order."""
    tested = split.parts(cases)[2]
    units = len({case.labels.get(cluster_by or "", case.key) for case in tested})
    # 80% power at the 5% level, for two versions that disagree on 40% of the cases.
    points = min(100, round(280 * math.sqrt(0.4 / units)))
    size = plural(units, "group" if cluster_by else "case")
    power = f"a test on {size} is likely to miss a gain of under {points} points."
    return (
        f"Up to {split.budget:,} trials: {split.learn:,} cases to learn from, {split.choose:,} to choose on and "
        f"{split.test:,} to test on.",
        f"Warning: that is too few for a useful test; {power}"
        if units < _USEFUL_TEST
        else power.capitalize(),
    )
