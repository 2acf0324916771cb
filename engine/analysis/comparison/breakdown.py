"""Scores by the cases' labels, and the difference that a label's value makes."""

import re
from collections.abc import Callable, Hashable, Iterator, Sequence
from functools import partial
from itertools import combinations, product

from bakeoff.core.family import families
from bakeoff.engine.analysis.comparison.records import Breakdown, Contrast, Group
from bakeoff.engine.analysis.comparison.score_matrix import UNLABELLED, ScoreMatrix, known
from bakeoff.engine.analysis.comparison.standings import summarise
from bakeoff.engine.store.figures import CaseKey
from bakeoff.scoring.stats.intervals import Estimate, difference_of, unpaired_difference
from bakeoff.scoring.stats.multiple_tests import PairedTest
from bakeoff.scoring.stats.paired import differences

_ORDINAL = ("easy", "low", "small", "short", "medium", "hard", "high", "large", "long")
FEW = 12
"""A label with more values than this has too many pairs of them to contrast."""


def break_down(matrix: ScoreMatrix, by: Sequence[str], test: PairedTest) -> Breakdown:
    members = _grouped(matrix, by)
    values = {
        label: tuple(sorted({key[at] for key in members}, key=partial(_order, label)))
        for at, label in enumerate(by)
    }
    groups = tuple(
        Group(
            values=key,
            cases=len(members[key]),
            contenders={
                each.name: summarise(matrix.subset(members[key]), each.means[members[key]])
                for each in matrix.contenders
            },
        )
        for key in sorted(members, key=lambda key: [*map(_order, by, key)])
    )
    contrasts = tuple(each for label in by for each in _contrasts(matrix, label, values[label], test))
    return Breakdown(by=tuple(by), values=values, groups=groups, contrasts=contrasts)


def _grouped(matrix: ScoreMatrix, by: Sequence[str]) -> dict[tuple[str, ...], list[int]]:
    members: dict[tuple[str, ...], list[int]] = {}
    columns = [[case.labels.get(label, UNLABELLED) for case in matrix.cases.rows] for label in by]
    for place, key in enumerate(zip(*columns, strict=True)):
        members.setdefault(key, []).append(place)
    return members


def _order(label: str, value: str) -> tuple[bool, int, str, str]:
    """A task family's own order comes first. Then easy before hard, 2 before 10, and the unlabelled last."""
    ranked = [*(each for family in families() for each in family.label_order.get(label, ())), *_ORDINAL]
    rank = next((at for at, each in enumerate(ranked) if each.lower() == value.lower()), len(ranked))
    padded = re.sub(r"(?<![.\d])\d+", lambda digits: digits[0].zfill(20), value.casefold())
    return value == UNLABELLED, rank, padded, value


def _contrasts(
    matrix: ScoreMatrix, label: str, values: Sequence[str], test: PairedTest
) -> Iterator[Contrast]:
    if len(values) > FEW:
        return
    members = _grouped(matrix, [label])
    value_pairs = list(combinations([value for value in values if value != UNLABELLED], 2))
    matches = {
        (a, b): _match_variants(matrix.cases.rows, label, members[a,], members[b,]) for a, b in value_pairs
    }
    for results, (a, b) in product(matrix.contenders, value_pairs):
        matched = matches[a, b]
        sides = matched or (members[a,], members[b,])
        ours, theirs = (results.means[places] for places in sides)
        if paired := bool(matched and len(known(ours + theirs))):
            gaps, groups = matrix.subset(sides[0]).known(differences(ours, theirs))
            ours = theirs = gaps
            value, low, high = Estimate(*test.apply(gaps, groups)[:3])
        else:
            ours, theirs = known(ours), known(theirs)
            value, low, high = unpaired_difference(ours, theirs, bounded=matrix.bounded)
            if matrix.groups is not None:
                means = (summarise(matrix.subset(places), results.means[places]) for places in sides)
                value, low, high = difference_of(
                    *(Estimate(each.accuracy, each.low, each.high) for each in means)
                )
        yield Contrast(
            contender=results.name,
            label=label,
            a=a,
            b=b,
            paired=paired,
            n_a=len(ours),
            n_b=len(theirs),
            difference=value,
            low=low,
            high=high,
        )


def _match_variants(
    rows: Sequence[CaseKey], label: str, ours: list[int], theirs: list[int]
) -> tuple[list[int], list[int]] | None:
    """The cases of two groups in matching order, if most are variants of the same tasks. Otherwise None."""
    identities: list[Callable[[CaseKey], Hashable]] = [
        lambda case: case.key,
        lambda case: frozenset(item for item in case.labels.items() if item[0] != label),
    ]
    for identity in identities:
        left, right = ({identity(rows[place]): place for place in places} for places in (ours, theirs))
        if len(left) < len(ours) or len(right) < len(theirs):
            continue  # two cases of one group have the same identity
        if len(both := [name for name in left if name in right]) > max(1, len(ours) / 2, len(theirs) / 2):
            return [left[name] for name in both], [right[name] for name in both]
    return None
