"""What a comparison says of its failures, and of people's marks and corrections."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from bakeoff.core.text import listed, plural
from bakeoff.engine.analysis.comparison.records import Failure
from bakeoff.engine.analysis.comparison.score_matrix import ContenderResults, ScoreMatrix
from bakeoff.engine.grading.failures import Finding, findings_of
from bakeoff.engine.store import Store


def failures(store: Store, matrix: ScoreMatrix) -> tuple[Failure, ...]:
    """Totals over the trials that scored below 1 or that a person gave a cause, commonest first.

    Runs that share cases are counted on those alone, or a failure would seem fixed by not having been tried.
    """
    shared = list(set.intersection(*(set(own.values()) for own in matrix.cases.positions.values())))
    trials: defaultdict[Finding, dict[str, list[int]]] = defaultdict(dict)
    can_be_wrong = matrix.bounded and matrix.measure.better == "higher"
    for each in matrix.contenders:
        kept = np.isin(each.case, shared) if shared else each.case >= 0
        wrong = each.ids[kept & (each.values < 1)].tolist() if can_be_wrong else []
        marks = store.marks.of_trials(each.ids[kept].tolist())
        found = {trial: [Finding("person", mark.cause)] for trial, mark in marks.items() if mark.cause}
        found |= findings_of(store, each.run, wrong, matrix.measure.name)
        for trial in sorted(found):
            for finding in found[trial]:
                trials[finding].setdefault(each.name, []).append(trial)
    totals = (Failure(what=text, source=source, trials=own) for (source, text), own in trials.items())
    return tuple(sorted(totals, key=lambda each: (-sum(map(len, each.trials.values())), each.what)))


def marked(store: Store, matrix: ScoreMatrix, results: ContenderResults) -> list[bool]:
    """For each trial whose compared score a person set, whether a scorer had said otherwise."""
    return store.figures.overruled(results.ids[results.counted].tolist(), matrix.measure.name)


def review_notes(store: Store, matrix: ScoreMatrix) -> Iterator[str]:
    by_name = {each.name: own for each in matrix.contenders if (own := marked(store, matrix, each))}
    if by_name:
        total, overruled = sum(map(len, by_name.values())), sum(map(sum, by_name.values()))
        whose = listed([f"{len(own):,} of {name}" for name, own in by_name.items()])
        yield (
            f"A person marked {plural(total, 'trial')} right or wrong ({whose}), "
            f"overruling the scorer on {overruled:,}."
        )
    corrected = {
        positions[case]
        for run, positions in matrix.cases.positions.items()
        for case in store.figures.corrected_cases(run)
        if case in positions
    }
    if corrected:
        yield f"A person corrected the reference of {plural(len(corrected), 'case')}."
