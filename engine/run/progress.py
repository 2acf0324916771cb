"""How far a run has got."""

from collections.abc import Sequence

from bakeoff.core.experiment import Run, RunState
from bakeoff.core.record import Record
from bakeoff.core.trial import COUNTED
from bakeoff.engine.store import Store
from bakeoff.engine.store.filters import Filter
from bakeoff.engine.store.trials import TrialTotals


class RunProgress(Record):
    run: str
    tag: str | None
    created: str
    dataset: str
    state: RunState
    reason: str
    cases: int
    planned: int
    finished: int
    """Trials that ended other than in error or by being cancelled."""
    errors: int
    problem: str | None = None
    """What went wrong in the latest trial that ended in error."""


def run_progress(store: Store, run: Run, tallies: Sequence[TrialTotals] | None = None) -> RunProgress:
    """Pass `tallies` to read those of many runs in one query."""
    tallies = store.trials.totals([run.id]) if tallies is None else tallies
    own = [each for each in tallies if each.run == run.id]
    errors = sum(each.trials for each in own if each.status == "error")
    in_error = Filter(runs=(run.id,), statuses=("error",))
    failed = store.trials.rows(in_error, descending=True, count=1) if errors else []
    return RunProgress(
        run=run.id,
        **{name: getattr(run, name) for name in ("tag", "created", "dataset", "state", "reason", "cases")},
        planned=run.planned if run.origin == "run" else sum(each.trials for each in own),
        finished=sum(each.trials for each in own if each.status in COUNTED),
        errors=errors,
        problem=store.trials.get(failed[0].id, events=False).problem if failed else None,
    )
