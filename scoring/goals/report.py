"""The report on a run's goals, from its stored trials."""

from collections import defaultdict
from collections.abc import Iterator

from bakeoff.core.family import StoredRun
from bakeoff.core.report import Table
from bakeoff.core.text import plural
from bakeoff.core.trial import COUNTED
from bakeoff.scoring.goals import summary
from bakeoff.scoring.goals.goal_tables import tables_for
from bakeoff.scoring.goals.summary import Work

MOST_GOALS = 50

Round = dict[str, Work]
"""The trials that count for one goal and repeat, by contender."""


def goal_report(stored: StoredRun) -> Iterator[Table]:
    run, cases = stored.run, stored.cases()
    works = [Work.read(trial, stored.scores(trial)) for trial in stored.trials()]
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
        yield summary.summary(paired)
        yield summary.conclusions(paired, stored.verdict())
        yield summary.spending(paired, stored.judge_usage())
        yield summary.timing(paired)
    if works:
        yield summary.errors(everything)
    for case in cases[:MOST_GOALS]:
        repeats = rounds[case.id]
        repeat = max(sorted(repeats), key=lambda repeat: len(repeats[repeat]), default=0)
        shown = repeats[repeat]
        name = f"{case.id}, repeat {repeat + 1}" if run.experiment.repeats > 1 else case.id
        trials = [stored.trial(work.trial.id) for work in shown.values()]
        for table in tables_for(case, trials, {label: work.scores for label, work in shown.items()}):
            yield table._replace(title=f"{name}: {table.title}")
    if len(cases) > MOST_GOALS:
        more = plural(len(cases) - MOST_GOALS, "more goal")
        yield Table("Further goals", (), (), [f"The evidence on {more} is in an export to a folder."])
