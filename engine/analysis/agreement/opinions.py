"""What each judge, and the raters, made of each trial."""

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
class Opinion:
    """One way of giving one score."""

    judge: str
    values: dict[int, float] = field(default_factory=dict)
    """By trial."""
    reasons: dict[int, str] = field(default_factory=dict)


def opinions_of(store: Store, trials: Sequence[int], name: str, same: Mapping[int, int]) -> list[Opinion]:
    """One for each judge and each of its settings, with its latest word on every trial. `same` is of `twins`."""
    found: dict[tuple[str, str, str], Opinion] = {}
    for scored, judge, version, settings, value, reason in store.scores.history(trials, name):
        trial = same.get(scored, scored)
        # A rule that has changed is simply right now, so only judges are told apart by their version.
        opinion = found.setdefault(
            (judge or "", version if judge else "", settings or "{}"), Opinion(judge or "")
        )
        if value is None:
            opinion.values.pop(trial, None)
        else:
            opinion.values[trial], opinion.reasons[trial] = value, reason
    settings_of = {key: _flat(key[2]) | {"version": key[1]} for key, each in found.items() if each.values}
    for key, own in settings_of.items():
        rivals = [other for other_key, other in settings_of.items() if other_key[0] == key[0]]
        found[key].judge = " ".join(filter(None, [key[0], *_differences(own, rivals)]))
    return [found[key] for key in settings_of]


def _flat(settings: str) -> dict[str, Any]:
    given: dict[str, Any] = json.loads(settings)
    judge = given.pop("judge") if isinstance(given.get("judge"), dict) else {}
    return given | judge


def _differences(own: Mapping[str, Any], rivals: Sequence[Mapping[str, Any]]) -> list[str]:
    differing = (name for name, value in own.items() if any(other.get(name) != value for other in rivals))
    return [
        f"{name}={own[name] if len(str(own[name])) <= 24 else fingerprint(own[name])[:6]}"
        for name in differing
    ]


def rated(ratings: Sequence[Rating]) -> dict[str, Opinion]:
    """By score: each trial's mean rating."""
    grouped: defaultdict[tuple[str, int], list[Rating]] = defaultdict(list)
    for rating in ratings:
        grouped[rating.name, rating.trial].append(rating)
    found: dict[str, Opinion] = {}
    for (name, trial), own in grouped.items():
        opinion = found.setdefault(name, Opinion(RATINGS))
        opinion.values[trial] = fmean(each.rating or 0 for each in own)
        opinion.reasons[trial] = " ".join(filter(None, (each.comment for each in own)))
    return found


def twins(rows: Iterable[TrialRow], imported: Collection[str]) -> dict[int, int]:
    """For each trial without a log that repeats another: that other. Two logs are two attempts."""
    first: dict[tuple[str, str, int], TrialRow] = {}
    found = {}
    for row in sorted((row for row in rows if row.run in imported), key=_has_no_log):
        other = first.setdefault((row.case, plain(row.contender), row.repeat), row)
        if other.run != row.run and _has_no_log(row):
            found[row.id] = other.id
    return found


def _has_no_log(row: TrialRow) -> bool:
    return row.tool_calls is None and row.tokens_in is None and row.seconds is None


def merged_ratings(ratings: Iterable[Rating], same: Mapping[int, int]) -> list[Rating]:
    moved = (
        Rating(same.get(each.trial, each.trial), each.name, each.rater, each.rating, each.comment)
        for each in ratings
    )
    return list({(each.trial, each.name, each.rater): each for each in moved}.values())
