"""Importing ratings and scores from a table with one row per trial.

A table is stored whole or not at all, and importing it twice changes nothing.
"""

import math
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path

from bakeoff.core import registry
from bakeoff.core.errors import UserError
from bakeoff.core.experiment import Run
from bakeoff.core.record import Record
from bakeoff.core.score import Measure, Score
from bakeoff.core.text import encodable, plural
from bakeoff.core.trial import COUNTED
from bakeoff.datasets.files.table import places
from bakeoff.engine.importing.logs.storing import empty_run
from bakeoff.engine.importing.ratings.matching import Matcher, add_missing
from bakeoff.engine.importing.ratings.results import read_results
from bakeoff.engine.importing.ratings.table import Line, RatingsTable, read_ratings_table
from bakeoff.engine.store import Store
from bakeoff.engine.store.ratings import Rating
from bakeoff.engine.store.trials import TrialRow
from bakeoff.scoring.answer import OutcomeScorer, recorded_outcome
from bakeoff.scoring.metrics import SCORERS
from bakeoff.scoring.metrics.conduct import ConductScorer

_SCORER = "table"
_Matched = list[tuple[Line, TrialRow]]


class RatingsImport(Record):
    runs: tuple[str, ...]
    added: int
    """The number of ratings or scores that were not there before."""
    trials: int
    """The number of trials that the table's rows matched."""
    without_log: int = 0
    """The number of trials that were created, without a log, to hold scores."""
    remarks: tuple[str, ...] = ()


def known_measures(store: Store, runs: Sequence[str]) -> dict[str, Measure]:
    """What can be rated: the trajectory metrics, whether or not they were computed, and the runs' own scores."""
    measures = {each.name: each for name in SCORERS for each in registry.find("scorer", name).load().measures}
    measures |= {name: each for run in runs for name, each in store.scores.measures(run).items()}
    return {name: each for name, each in measures.items() if each.unit != "category"}


def import_ratings(store: Store, path: Path, into: Sequence[str], rater: str | None = None) -> RatingsImport:
    runs = _runs(store, into)
    ratings = read_ratings_table(path, known_measures(store, [run.id for run in runs]), _parse_rating)
    with _leased(store, runs):
        matched, remarks = _match_rows(store, runs, ratings, lambda line: line.rater)
        given = [
            Rating(row.id, name, rater or line.rater or encodable(path.stem), int(value), line.comment)
            for line, row in matched
            for name, value in line.values.items()
        ]
        stored = set(store.ratings.of([row.id for _, row in matched]))
        fresh = [rating for rating in dict.fromkeys(given) if rating not in stored]
        with store.connection.transaction():
            store.ratings.add(fresh)
            remarks += _add_outcomes(store, runs, matched, encodable(path.name))
    trials = len({row.id for _, row in matched})
    return RatingsImport(
        runs=tuple(run.id for run in runs), added=len(fresh), trials=trials, remarks=tuple(remarks)
    )


def import_scores(
    store: Store,
    path: Path | Sequence[Path],
    into: Sequence[str] = (),
    judge: str | None = None,
    tag: str | None = None,
) -> RatingsImport:
    """Add a table of scores, or result files of mas-evaluation, to the runs `into`.

    Without `into`, the scores go to the run that this file made before, or to a new one.
    Only then are trials created for rows that match none.
    """
    paths = [path] if isinstance(path, Path) else path
    results = read_results(paths)
    source = results.folder if results else encodable(paths[0].name)
    judge = judge or (results.judge() if results else encodable(paths[0].stem))
    earlier = (run for run in store.runs.all() if run.origin == "import" and run.dataset == source)
    runs = _runs(store, into) if into else [run for run in earlier if tag in (None, run.tag)][:1]
    measures = known_measures(store, [run.id for run in runs])
    ratings = read_ratings_table(
        results.table if results else paths[0], measures, partial(_parse_score, measures)
    )
    with _leased(store, runs), store.connection.transaction():
        runs = runs or [store.runs.add(empty_run(source, tag, scorers=("outcome",), state="done"), ())]
        ids = tuple(run.id for run in runs)
        without_log = 0 if into else add_missing(store, store.runs.get(ids[0]), ratings, source)
        runs = _runs(store, ids)  # read again, with the contenders that were just added
        matched, remarks = _match_rows(store, runs, ratings, lambda _: "")
        remarks += _add_outcomes(store, runs, matched, source)
        added = sum(_add_scores(store, line, row, measures, judge, source) for line, row in matched)
    trials = len({row.id for _, row in matched})
    return RatingsImport(
        runs=ids, added=added, trials=trials, without_log=without_log, remarks=tuple(remarks)
    )


def _runs(store: Store, names: Sequence[str]) -> list[Run]:
    return list({run.id: run for run in map(store.runs.get, names)}.values())


@contextmanager
def _leased(store: Store, runs: Sequence[Run]) -> Iterator[None]:
    with ExitStack() as leases:
        for run in runs:
            leases.enter_context(store.runs.lease(run.id))
        yield


def _parse_rating(_: str, text: str) -> float:
    if not re.fullmatch(r"[1-5]([.,]0+)?", text):
        raise ValueError(
            "A rating is a whole number from 1 to 5. Scores from 0 to 1 go in with: bakeoff import-scores"
        )
    return int(text[0])


def _parse_score(measures: Mapping[str, Measure], name: str, text: str) -> float:
    is_share = name in measures and measures[name].unit == "share"
    if not is_share and re.fullmatch(r"-?[1-9]\d{0,2},\d{3}", text):
        raise ValueError("Its comma may be a decimal point or may mark thousands. Write it without one.")
    number = re.fullmatch(r"([-+]?(?:\d+[.,]?\d*|[.,]\d+)(?:e[-+]?\d+)?)\s*(%?)", text, re.IGNORECASE)
    value = float(number[1].replace(",", ".")) / (100 if number[2] else 1) if number else math.nan
    if not math.isfinite(value):
        raise ValueError("It should be a number, or empty.")
    if is_share and not 0 <= round(value, 9) <= 1:
        raise ValueError(f"{name} runs from 0 to 1. Ratings from 1 to 5 go in with: bakeoff import-ratings")
    return min(1.0, max(0.0, value)) if is_share else value


def _match_rows(
    store: Store, runs: Sequence[Run], ratings: RatingsTable, author: Callable[[Line], str]
) -> tuple[_Matched, list[str]]:
    """Pair each row with its trial. Two rows by one `author` may not give a trial different values."""
    matcher, matched, unmatched = Matcher(store, runs, ratings), [], []
    seen: dict[tuple[int, str, str], tuple[float, int]] = {}
    for line in (line for line in ratings.lines if line.values):
        if (row := matcher.trial(line)) is None or row.status not in COUNTED:
            unmatched.append(line.row.number)
            continue
        matched.append((line, row))
        for name, value in line.values.items():
            earlier, number = seen.setdefault((row.id, name, author(line)), (value, line.row.number))
            if earlier != value:
                cause = f"{ratings.table.unit} {number} gives the same trial another {name}. Remove one of the two."
                raise ratings.table.fault(line.row, cause)
    names = ", ".join(run.id for run in runs)
    if not matched:
        labels = ", ".join(dict.fromkeys(each.label for run in runs for each in run.contenders))
        raise UserError(
            f"No row of {ratings.table.source} has a value for a trial of {names}. Check --into, the tasks' ids, "
            f"and the contenders' names. Known: {labels or 'none'}."
        )
    verb = "was" if len(unmatched) == 1 else "were"
    passed = f"{plural(len(unmatched), 'row')} {verb} passed over, with no finished trial in {names}"
    skipped = [f"{passed}: {places(ratings.table.unit, unmatched)}."] if unmatched else []
    return matched, [*ratings.remarks, *skipped]


def _add_outcomes(store: Store, runs: Sequence[Run], matched: _Matched, source: str) -> list[str]:
    """Store the table's outcomes for imported trials that have none. A stored outcome is never replaced."""
    imported = {run.id for run in runs if run.origin == "import"}
    outcomes = (*OutcomeScorer.measures, ConductScorer.measures[0])
    differing = 0
    for line, row in matched:
        known = row.scores.get("correct")
        differing += known is not None and line.success not in (None, known)
        if known is None and line.success is not None and row.run in imported:
            trial = store.trials.get(row.id)
            evidence = trial.evidence | {"outcome": line.success, "outcome_source": source}
            store.imports.amend(trial := trial.model_copy(update={"evidence": evidence}))
            outcome = recorded_outcome(trial)
            updates = [{"name": each.name, "scorer": _SCORER} for each in outcomes]
            scores = [outcome.model_copy(update=update) for update in updates if outcome]
            store.scores.declare(row.run, outcomes)
            store.scores.add(row.id, scores)
    remark = (
        f"For {plural(differing, 'trial')} the table's outcome differs from the stored one, which is kept."
    )
    return [remark] if differing else []


def _add_scores(
    store: Store, line: Line, row: TrialRow, measures: Mapping[str, Measure], judge: str, source: str
) -> int:
    scores = [
        Score(name=name, value=value, reason=line.comment or f"From {source}.", scorer=_SCORER, judge=judge)
        for name, value in line.values.items()
        if store.figures.judged([row.id], name, judge).get(row.id) != value
    ]
    store.scores.declare(
        row.run, [measures.get(each.name, Measure(name=each.name, unit="number")) for each in scores]
    )
    store.scores.add(row.id, scores)
    return len(scores)
