"""Ratings of trials, from 1 to 5. All are kept, and each rater's latest counts."""

from collections.abc import Sequence
from typing import NamedTuple

from bakeoff.engine.store.connection import Queries, now, to_json


class Rating(NamedTuple):
    trial: int
    name: str
    """The name of the score that is rated."""
    rater: str
    rating: int | None
    """None withdraws the rater's earlier one."""
    comment: str = ""


class Ratings(Queries):
    def add(self, ratings: Sequence[Rating]) -> None:
        self._db.write_many(
            "INSERT INTO ratings (trial, name, rater, rating, comment, created) VALUES (?, ?, ?, ?, ?, ?)",
            ((*rating, now()) for rating in ratings),
        )

    def of(self, trials: Sequence[int]) -> list[Rating]:
        """Each rater's latest ratings of these trials, without withdrawn ones."""
        rows = self._db.read(
            "SELECT trial, name, rater, rating, comment FROM ratings "
            "WHERE trial IN (SELECT value FROM json_each(?)) ORDER BY id",
            (to_json(trials),),
        )
        latest = {row[:3]: Rating._make(row) for row in rows}
        return [rating for rating in latest.values() if rating.rating is not None]

    def any_in(self, run: str) -> bool:
        sql = "SELECT 1 FROM ratings WHERE trial IN (SELECT id FROM trials WHERE run = ?) LIMIT 1"
        return bool(self._db.read(sql, (run,)))
