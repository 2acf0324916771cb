"""The report on a run's goals, from its stored trials."""

from collections import defaultdict
from collections.abc import Iterator

from bakeoff.core.experiment import Run
from bakeoff.core.report import Table
from bakeoff.core.text import plural
from bakeoff.core.trial import COUNTED
from bakeoff.engine.analysis.comparison import compare
from bakeoff.engine.goals import overall
from bakeoff.engine.goals.goal_tables import tables_for
from bakeoff.engine.goals.work import Work
from bakeoff.engine.grading.judge_usage import judge_usage
from bakeoff.engine.store import Store
from bakeoff.engine.store.filters import Filter
from bakeoff.tools.workspace.records import WORKSPACE

MOST_GOALS = 50

Round = dict[str, Work]
"""The trials that count for one goal and repeat, by contender."""


def goal_report(store: Store, run: Run) -> Iterator[Table]:
    cases = {case.id: case for case in store.runs.cases(run.id) if WORKSPACE in case.environment}
    rows = [row for row in store.trials.rows(Filter(runs=(run.id,))) if row.case in cases]
    works = [Work.read(store, row.id) for row in rows if row.status != "running"]
    everything = {
        each.label: [w for w in works if w.trial.contender == each.label] for each in run.contenders
    }
    labels = [label for label, own in everything.items() if any(w.trial.status in COUNTED for w in own)]
    rounds: defaultdict[str, defaultdict[int, Round]] = defaultdict(lambda: defaultdict(dict))
    for work in (work for label in labels for work in everything[label] if work.trial.status in COUNTED):
        rounds[work.trial.case][work.trial.repeat][work.trial.contender] = work
    whole = [each for repeats in rounds.values() for each in repeats.values() if len(each) == len(labels)]
    if whole:
        paired = {label: [each[label] for each in whole] for label in labels}
        yield overall.summary(paired)
        yield overall.conclusions(paired, compare(store, [run.id]).verdict)
        yield overall.spending(paired, [usage.line for usage in judge_usage(store, run.id)])
        yield overall.timing(paired)
    if works:
        yield overall.trouble(everything)
    for case in list(cases.values())[:MOST_GOALS]:
        repeats = rounds[case.id]
        repeat = max(sorted(repeats), key=lambda repeat: len(repeats[repeat]), default=0)
        shown = repeats[repeat]
        name = f"{case.id}, repeat {repeat + 1}" if run.experiment.repeats > 1 else case.id
        trials = [store.trials.get(work.trial.id) for work in shown.values()]
        for table in tables_for(case, trials, {label: work.scores for label, work in shown.items()}):
            yield table._replace(title=f"{name}: {table.title}")
    if len(cases) > MOST_GOALS:
        more = plural(len(cases) - MOST_GOALS, "more goal")
        yield Table("Further goals", (), (), [f"The evidence on {more} is in an export to a folder."])
