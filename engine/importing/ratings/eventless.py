"""Trials of which there is no log, so that their scores have somewhere to go."""

from collections.abc import Sequence

import bakeoff
from bakeoff.core.case import Case
from bakeoff.core.experiment import Experiment, Run
from bakeoff.core.text import encodable
from bakeoff.core.trial import Contender, Trial
from bakeoff.engine.importing.ratings.matching import Matcher
from bakeoff.engine.importing.ratings.table import Line, RatingsTable, plain
from bakeoff.engine.store import Store
from bakeoff.engine.store.connection import now


def new_run(name: str, tag: str | None) -> Run:
    return Run(
        created=now(),
        origin="import",
        dataset=encodable(name),
        scorers=("outcome",),
        contenders=(),
        experiment=Experiment(datasets=(), tag=tag),
        version=bakeoff.__version__,
        tag=tag,
        state="done",
    )


def add_missing(store: Store, run: Run, sheet: RatingsTable, source: str) -> int:
    matcher = Matcher(store, [run], sheet)
    spellings: dict[str, str] = {}
    missing: dict[tuple[str, str, int], Line] = {}
    for line in sheet.lines:
        if line.values and matcher.trial(line) is None:
            label = spellings.setdefault(plain(line.contender), line.contender or "agent")
            known = [each for _, each in matcher.contenders(line.contender)] or [label]
            if len(known) > 1:
                cause = f"name one of {', '.join(known)} in a column called contender."
                raise sheet.table.fault(line.row, cause)
            missing[known[0], line.case, line.repeat or 0] = line
    _extend(store, run, list(missing), source)
    return len(missing)


def _extend(store: Store, run: Run, places: Sequence[tuple[str, str, int]], source: str) -> None:
    if not places:
        return
    known = {row.id for row in store.runs.case_rows(run.id)}
    cases = {case: Case(id=case, prompt="", task_id=case) for _, case, _ in places if case not in known}
    contenders = {each.label: each for each in run.contenders}
    for label, _, _ in places:
        contenders.setdefault(label, Contender(label=label, agent=label))
    repeats = max(run.experiment.repeats, *(repeat + 1 for _, _, repeat in places))
    plan = {
        "contenders": tuple(contenders.values()),
        "experiment": run.experiment.model_copy(update={"repeats": repeats}),
    }
    store.runs.extend(run.model_copy(update=plan), list(cases.values()))
    for label, case, repeat in places:
        store.trials.add(
            Trial(run=run.id, case=case, contender=label, repeat=repeat, status="ok", source=source)
        )
