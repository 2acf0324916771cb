"""Collecting the scores that each judge gave, and the raters' means, with duplicate trials counted once."""

import json
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from statistics import fmean
from typing import Any

from bakeoff.core.record import fingerprint
from bakeoff.engine.analysis.agreement.records import RATINGS
from bakeoff.engine.importing.ratings.table import plain
from bakeoff.engine.store import Store
from bakeoff.engine.store.ratings import Rating
from bakeoff.engine.store.trials import TrialRow


@dataclass
class ScoreSet:
    """The values and reasons, by trial id, that one judge with one set of settings gave for one score."""

    judge: str
    values: dict[int, float] = field(default_factory=dict)
    reasons: dict[int, str] = field(default_factory=dict)


def read_score_sets(
    store: Store, trials: Sequence[int], name: str, duplicates: Mapping[int, int]
) -> list[ScoreSet]:
    """One set for each judge and each of its settings, with its latest score for every trial."""
    found: dict[tuple[str, str, str], ScoreSet] = {}
    for scored, judge, version, settings, value, reason in store.scores.history(trials, name):
        trial = duplicates.get(scored, scored)
        # A new version of a rule-based scorer replaces the old one. Versions of a judge are compared.
        key = judge or "", version if judge else "", settings or "{}"
        scores = found.setdefault(key, ScoreSet(judge or ""))
        if value is None:
            scores.values.pop(trial, None)
        else:
            scores.values[trial], scores.reasons[trial] = value, reason
    settings_of = {
        key: _flat_settings(key[2]) | {"version": key[1]} for key, each in found.items() if each.values
    }
    for key, own in settings_of.items():
        same_judge = [other for other_key, other in settings_of.items() if other_key[0] == key[0]]
        found[key].judge = " ".join(filter(None, [key[0], *_distinguishing(own, same_judge)]))
    return [found[key] for key in settings_of]


def _flat_settings(settings: str) -> dict[str, Any]:
    given: dict[str, Any] = json.loads(settings)
    judge = given.pop("judge") if isinstance(given.get("judge"), dict) else {}
    return given | judge


def _distinguishing(own: Mapping[str, Any], same_judge: Sequence[Mapping[str, Any]]) -> list[str]:
    """The settings, as `name=value`, in which this set differs from the same judge's others."""
    differing = (name for name, value in own.items() if any(other.get(name) != value for other in same_judge))
    return [
        f"{name}={own[name] if len(str(own[name])) <= 24 else fingerprint(own[name])[:6]}"
        for name in differing
    ]


def mean_ratings(ratings: Sequence[Rating]) -> dict[str, ScoreSet]:
    """For each score name, every trial's mean rating."""
    grouped: defaultdict[tuple[str, int], list[Rating]] = defaultdict(list)
    for rating in ratings:
        grouped[rating.name, rating.trial].append(rating)
    found: dict[str, ScoreSet] = {}
    for (name, trial), own in grouped.items():
        scores = found.setdefault(name, ScoreSet(RATINGS))
        scores.values[trial] = fmean(each.rating or 0 for each in own)
        scores.reasons[trial] = " ".join(filter(None, (each.comment for each in own)))
    return found


def duplicate_trials(rows: Iterable[TrialRow], imported: Collection[str]) -> dict[int, int]:
    """Map each trial that came from a table of scores to the same attempt in another imported run.

    The two must count once. Trials that both have a log are always separate attempts.
    """
    first: dict[tuple[str, str, int], TrialRow] = {}
    found = {}
    for row in sorted((row for row in rows if row.run in imported), key=_has_no_log):
        other = first.setdefault((row.case, plain(row.contender), row.repeat), row)
        if other.run != row.run and _has_no_log(row):
            found[row.id] = other.id
    return found


def _has_no_log(row: TrialRow) -> bool:
    return row.tool_calls is None and row.tokens_in is None and row.seconds is None


def merged_ratings(ratings: Iterable[Rating], duplicates: Mapping[int, int]) -> list[Rating]:
    """Move the ratings of duplicates to the trials that they repeat, keeping one per rater and score."""
    moved = (each._replace(trial=duplicates.get(each.trial, each.trial)) for each in ratings)
    return list({(each.trial, each.name, each.rater): each for each in moved}.values())
