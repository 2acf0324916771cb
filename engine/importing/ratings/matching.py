"""Finding the trial that a table's row refers to, or creating one without a log to hold its scores."""

from collections import defaultdict
from collections.abc import Sequence

from bakeoff.core.case import Case
from bakeoff.core.experiment import Run
from bakeoff.core.trial import Contender, Trial
from bakeoff.engine.importing.ratings.table import Line, RatingsTable, plain
from bakeoff.engine.store import Store
from bakeoff.engine.store.filters import Filter
from bakeoff.engine.store.trials import TrialRow


class Matcher:
    def __init__(self, store: Store, runs: Sequence[Run], ratings: RatingsTable) -> None:
        self._runs, self._ratings = runs, ratings
        self._by_case: defaultdict[str, list[TrialRow]] = defaultdict(list)
        for run in runs:
            for row in store.trials.rows(Filter(runs=(run.id,))):
                self._by_case[row.case].append(row)

    def contenders(self, name: str) -> list[tuple[str, str]]:
        """The (run, label) pairs that `name` fits: the exact label, else a similar spelling, else the agent."""
        known = [(run.id, each) for run in self._runs for each in run.contenders]
        exact = [(run, each.label) for run, each in known if each.label == name or not name]
        alike = [(run, each.label) for run, each in known if plain(each.label) == plain(name)]
        by_agent = [(run, each.label) for run, each in known if plain(each.agent) == plain(name)]
        return (
            exact or alike or by_agent or [(run, each.label) for run, each in known if each.answers_to(name)]
        )

    def trial(self, line: Line) -> TrialRow | None:
        """The trial that the row refers to, if any. Raises UserError if it fits several."""
        contenders = self.contenders(line.contender)
        found = [
            row
            for row in self._by_case.get(line.case, ())
            if (row.run, row.contender) in contenders and line.repeat in (None, row.repeat)
        ]
        if len(found) < 2:
            return found[0] if found else None
        if len(labels := dict.fromkeys(row.contender for row in found)) > 1:
            fix = f"Name one of {', '.join(labels)} in a column called contender."
        elif len(runs := dict.fromkeys(row.run for row in found)) > 1:
            fix = f"Give --into only one of {', '.join(runs)}."
        else:
            fix = "Add a column called repeat, counted from 0."
        raise self._ratings.table.fault(line.row, f"it fits {len(found)} trials. {fix}")


def add_missing(store: Store, run: Run, ratings: RatingsTable, source: str) -> int:
    """Create a trial for each row that matches none, and return how many that was."""
    matcher = Matcher(store, [run], ratings)
    spellings: dict[str, str] = {}
    missing: dict[tuple[str, str, int], Line] = {}
    for line in ratings.lines:
        if line.values and matcher.trial(line) is None:
            label = spellings.setdefault(plain(line.contender), line.contender or "agent")
            known = [each for _, each in matcher.contenders(line.contender)] or [label]
            if len(known) > 1:
                cause = f"name one of {', '.join(known)} in a column called contender."
                raise ratings.table.fault(line.row, cause)
            missing[known[0], line.case, line.repeat or 0] = line
    if not missing:
        return 0
    stored = {row.id for row in store.runs.case_rows(run.id)}
    cases = {case: Case(id=case, prompt="", task_id=case) for _, case, _ in missing if case not in stored}
    contenders = {each.label: each for each in run.contenders}
    for label, _, _ in missing:
        contenders.setdefault(label, Contender(label=label, agent=label))
    repeats = max(run.experiment.repeats, *(repeat + 1 for _, _, repeat in missing))
    plan = {
        "contenders": tuple(contenders.values()),
        "experiment": run.experiment.model_copy(update={"repeats": repeats}),
    }
    store.runs.extend(run.model_copy(update=plan), list(cases.values()))
    for label, case, repeat in missing:
        store.trials.add(
            Trial(run=run.id, case=case, contender=label, repeat=repeat, status="ok", source=source)
        )
    return len(missing)
