"""The order of a run's trials."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import pairwise, takewhile
from typing import NamedTuple

from bakeoff.core.case import Case
from bakeoff.core.experiment import Run
from bakeoff.core.trial import COUNTED
from bakeoff.engine.store import Store
from bakeoff.engine.store.filters import Filter
from bakeoff.engine.trial.execution import LoadedContender

BLOCK = 10
"""How many cases one model gets in a row, if the models cannot all stay in a server's memory."""
_REPEAT_STRIDE = 1_000_003


class Job(NamedTuple):
    case: Case
    loaded: LoadedContender
    repeat: int
    seed: int


def batches(
    store: Store,
    run: Run,
    contenders: Sequence[LoadedContender],
    blockwise: bool = False,
    last_case: Callable[[], int] | None = None,
) -> Iterator[Iterator[Job]]:
    """What is left to do, case by case, so that a partial run is already a paired comparison.

    A batch must end before the next begins, because the next needs other models in a server's memory.
    `blockwise` asks for such breaks even where no model needs them. The rounds of a knockout get one too.
    `last_case` gives the number of cases to run, if that can fall while the run goes on.
    """
    finished = store.trials.rows(Filter(runs=(run.id,), statuses=COUNTED))
    done = {(row.case, row.contender, row.repeat) for row in finished}
    groups = _groups(contenders)

    def jobs(blocks: Iterable[range], group: Sequence[LoadedContender]) -> Iterator[Job]:
        for case in (case for block in blocks for case in store.runs.cases(run.id, block.start, len(block))):
            for repeat in range(run.experiment.repeats):
                seed = (run.experiment.seed + repeat * _REPEAT_STRIDE) % 2**31
                left = (each for each in group if (case.id, each.contender.label, repeat) not in done)
                yield from (Job(case, loaded, repeat, seed) for loaded in left)

    rounds = run.knockout.rounds if run.knockout else ()
    for first, end in pairwise((0, *(rounds or [run.cases]))):
        every = (range(start, min(start + BLOCK, end)) for start in range(first, end, BLOCK))
        blocks = takewhile(lambda block: last_case is None or block.start < last_case(), every)
        if len(groups) == 1 and not blockwise:
            yield jobs(blocks, contenders)
            continue
        for block in blocks:
            yield from (jobs([block], group) for group in groups)
            groups.reverse()  # the model that is loaded now goes first in the next block


def _groups(contenders: Sequence[LoadedContender]) -> list[list[LoadedContender]]:
    """Groups contenders that can run together without a model reload. A new context size also causes one."""
    groups: list[tuple[dict[str, object], list[LoadedContender]]] = []
    for loaded in contenders:
        needs: dict[str, set[object]] = {}
        for spec in (model.spec for model in loaded.models.values() if model.evicts):
            needs.setdefault(spec.provider, set()).add((spec.name, spec.sampling.context))
        fitting = (
            each for each in groups if all(each[0].get(key, needs[key]) == needs[key] for key in needs)
        )
        if (group := next(fitting, None)) is None:
            groups.append(group := ({}, []))
        group[0].update(needs)
        group[1].append(loaded)
    return [members for _, members in groups]
