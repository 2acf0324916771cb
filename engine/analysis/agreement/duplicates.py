"""A row of a table of scores, and the same attempt in another imported run, are one piece of evidence."""

from collections.abc import Collection, Iterable, Mapping

from bakeoff.engine.importing.ratings.table import plain
from bakeoff.engine.store.ratings import Rating
from bakeoff.engine.store.trials import TrialRow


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
