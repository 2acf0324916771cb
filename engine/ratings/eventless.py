"""Trials of which there is no log, so that their scores have somewhere to go."""

from collections.abc import Sequence

import bakeoff
from bakeoff.core.case import Case
from bakeoff.core.experiment import Experiment, Run
from bakeoff.core.text import encodable
from bakeoff.core.trial import Contender, Trial
from bakeoff.engine.ratings.matching import Matcher
from bakeoff.engine.ratings.sheet import Line, Sheet, plain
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


def add_missing(store: Store, runs: Sequence[Run], sheet: Sheet, source: str) -> int:
    """Each goes to the run that has its contender, else the first. Runs of our own agents get none."""
    matcher = Matcher(store, runs, sheet)
    open_runs = {run.id: run for run in runs if run.origin == "import"}
    spellings: dict[str, str] = {}
    missing: dict[tuple[str, str, str, int], Line] = {}
    for line in sheet.lines if open_runs else ():
        if line.values and matcher.trial(line) is None:
            label = spellings.setdefault(plain(line.contender), line.contender or "agent")
            known = matcher.contenders(line.contender) or [(next(iter(open_runs)), label)]
            if len({label for _, label in known}) > 1:
                labels = ", ".join(label for _, label in known)
                raise sheet.table.fault(line.row, f"name one of {labels} in a column called contender.")
            if known[0][0] in open_runs:
                missing[*known[0], line.case, line.repeat or 0] = line
    for run in open_runs.values():
        _extend(store, run, [place[1:] for place in missing if place[0] == run.id], source)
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
