"""Finding the trial that a row of a table is about."""

from collections import defaultdict
from collections.abc import Sequence

from bakeoff.core.experiment import Run
from bakeoff.core.trial import COUNTED
from bakeoff.engine.importing.ratings.table import Line, RatingsTable, plain
from bakeoff.engine.store import Store
from bakeoff.engine.store.filters import Filter
from bakeoff.engine.store.trials import TrialRow


class Matcher:
    def __init__(self, store: Store, runs: Sequence[Run], sheet: RatingsTable) -> None:
        self._runs, self._sheet = runs, sheet
        self._by_case: defaultdict[str, list[TrialRow]] = defaultdict(list)
        for run in runs:
            for row in store.trials.rows(Filter(runs=(run.id,))):
                self._by_case[row.case].append(row)

    def contenders(self, name: str) -> list[tuple[str, str]]:
        """Each as its run and label: by the label as written, else spelled freely, else by the agent."""
        known = [(run.id, each) for run in self._runs for each in run.contenders]
        exact = [(run, each.label) for run, each in known if each.label == name or not name]
        alike = [(run, each.label) for run, each in known if plain(each.label) == plain(name)]
        return (
            exact or alike or [(run, each.label) for run, each in known if plain(each.agent) == plain(name)]
        )

    def trial(self, line: Line) -> TrialRow | None:
        """Refuses a row that fits several."""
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
        raise self._sheet.table.fault(line.row, f"it fits {len(found)} trials. {fix}")

    def counted(self, line: Line) -> TrialRow | None:
        row = self.trial(line)
        return row if row and row.status in COUNTED else None
