"""The data for charts and grids. These functions take the arguments of `compare`, and name contenders as it does."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from bakeoff.core.trial import Status
from bakeoff.engine.analysis.comparison.breakdown import FEW, break_down
from bakeoff.engine.analysis.comparison.pairs import choose_test
from bakeoff.engine.analysis.comparison.records import Breakdown
from bakeoff.engine.analysis.comparison.score_matrix import SPEND, ContenderResults, known, load
from bakeoff.engine.analysis.comparison.standings import summarise
from bakeoff.engine.store import Store


class Cell(NamedTuple):
    """One contender on one case."""

    value: float | None
    """The score's mean over repeats."""
    trials: tuple[int, ...]
    """The id of each repeat, including those left out of the figures. Empty if none has begun."""
    statuses: tuple[Status, ...]
    values: tuple[float | None, ...]
    """Each repeat's score."""


class GridRow(NamedTuple):
    run: str
    case: str
    """The case's id in `run`, which is the first run that has it."""
    prompt: str
    expected: str | None
    labels: dict[str, str]
    cells: tuple[Cell, ...]
    """In the order of `CaseGrid.contenders`."""
    disagree: bool
    """Whether the contenders' scores on this case differ."""


class CaseGrid(NamedTuple):
    contenders: tuple[str, ...]
    rows: list[GridRow]


class TrendPoint(NamedTuple):
    run: str
    created: str
    dataset: str
    contender: str
    """Its label in that run."""
    contender_id: str
    """Equal in two runs only if the agent, its configuration and its models are the same."""
    n: int
    value: float
    low: float | None
    high: float | None


def case_grid(
    store: Store,
    runs: Sequence[str],
    *,
    score: str | None = None,
    contenders: Sequence[tuple[str, str]] = (),
    labels: Mapping[str, Sequence[str]] = {},
) -> CaseGrid:
    """Every case against every contender."""
    matrix = load(store, runs, score, contenders, labels)
    columns = [_cells(results) for results in matrix.contenders]
    rows: dict[int, GridRow] = {}
    for run, positions in matrix.cases.positions.items():
        for case in store.runs.case_rows(run):
            if (place := positions.get(case.id)) is None or place in rows:
                continue
            cells = tuple(column[place] for column in columns)
            disagree = len({round(cell.value, 9) for cell in cells if cell.value is not None}) > 1
            rows[place] = GridRow(run, case.id, case.prompt, case.expected, case.labels, cells, disagree)
    return CaseGrid(tuple(results.name for results in matrix.contenders), list(rows.values()))


def _cells(results: ContenderResults) -> list[Cell]:
    trials: dict[int, list[tuple[int, Status, float | None]]] = {}
    own = zip(results.ids.tolist(), results.statuses, _nullable(results.values), strict=True)
    for place, trial in zip(results.case.tolist(), own, strict=True):
        trials.setdefault(place, []).append(trial)
    return [
        Cell(value, *zip(*trials[place], strict=True)) if place in trials else Cell(None, (), (), ())
        for place, value in enumerate(_nullable(results.means))
    ]


def _nullable(values: np.ndarray) -> list[float | None]:
    return [value if value == value else None for value in values.tolist()]


def latencies(
    store: Store,
    runs: Sequence[str],
    *,
    contenders: Sequence[tuple[str, str]] = (),
    labels: Mapping[str, Sequence[str]] = {},
) -> dict[str, list[float]]:
    """For each contender, the working time in seconds of each trial that counts, in ascending order."""
    matrix = load(store, runs, None, contenders, labels)
    return {each.name: np.sort(known(each.spend["seconds"])).tolist() for each in matrix.contenders}


def breakdowns(store: Store, runs: Sequence[str]) -> list[Breakdown]:
    """The primary score by each label that splits the cases into a few groups."""
    matrix = load(store, runs, None, (), {})
    rows, test = matrix.cases.rows, choose_test(matrix)
    sizes = {name: len({case.labels.get(name) for case in rows}) for name in matrix.cases.labels}
    return [break_down(matrix, [name], test) for name in sizes if 1 < sizes[name] <= min(FEW, len(rows) / 2)]


def trend(store: Store, runs: Sequence[str], *, score: str | None = None) -> list[TrendPoint]:
    """A score (by default the first run's primary one) for each contender of each run that has it, oldest first."""
    chosen = list({run.id: run for run in map(store.runs.get, runs)}.values())
    points = []
    for run in sorted(chosen, key=lambda run: run.created):
        name = score or chosen[0].primary
        if name.partition("@")[0] not in (*SPEND, *store.scores.measures(run.id)):
            continue
        matrix = load(store, [run.id], name, (), {})
        for results in matrix.contenders:
            found, who = summarise(matrix, results.means), results.contender
            if found.accuracy is not None:
                place = run.id, run.created, run.dataset, who.label, who.id
                points.append(TrendPoint(*place, found.n, found.accuracy, found.low, found.high))
    return points
