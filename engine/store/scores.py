"""Scores, and what each one measures. Scoring again adds rows and supersedes the earlier ones."""

import json
from collections.abc import Iterable, Sequence

from bakeoff.core.score import Measure, Score
from bakeoff.core.trial import COUNTED
from bakeoff.engine.store.connection import Connection, marks, now, to_json

_COLUMNS = ("name", "state", "value", "label", "scorer", "version", "judge", "reason")


class Scores:
    def __init__(self, db: Connection) -> None:
        self._db = db

    def declare(self, run: str, measures: Iterable[Measure]) -> None:
        self._db.write_many(
            "INSERT INTO measures VALUES (?, ?, ?, ?, ?) ON CONFLICT DO UPDATE "
            "SET unit = excluded.unit, better = excluded.better, summary = excluded.summary",
            ((run, each.name, each.unit, each.better, each.summary) for each in measures),
        )

    def measures(self, run: str) -> dict[str, Measure]:
        sql = "SELECT name, unit, better, summary FROM measures WHERE run = ? ORDER BY rowid"
        return {
            name: Measure(name=name, unit=unit, better=better, summary=summary)
            for name, unit, better, summary in self._db.read(sql, (run,))
        }

    def add(self, trial: int, scores: Sequence[Score]) -> None:
        """Declare their measures first. The trial's `score` and `scores` columns follow."""
        created, names = now(), [score.name for score in scores]
        outdated = [name in names[position + 1 :] for position, name in enumerate(names)]
        with self._db.transaction():
            self._db.write(
                f"UPDATE scores SET superseded = 1 WHERE trial = ? AND name IN ({marks(names)})",
                (trial, *names),
            )
            self._db.write_many(
                f"INSERT INTO scores (trial, created, superseded, body, {', '.join(_COLUMNS)}) "
                f"VALUES (?, ?, ?, ?, {marks(_COLUMNS)})",
                (
                    (trial, created, superseded, _body(score), *(getattr(score, name) for name in _COLUMNS))
                    for score, superseded in zip(scores, outdated, strict=True)
                ),
            )
            [(run, primary, earlier)] = self._db.read(
                "SELECT r.id, r.primary_score, t.scores FROM trials t JOIN runs r ON r.id = t.run WHERE t.id = ?",
                (trial,),
            )
            categories = self._db.read(
                "SELECT name FROM measures WHERE run = ? AND unit = 'category'", (run,)
            )
            latest = json.loads(earlier) | {
                each.name: each.value for each in scores if (each.name,) not in categories
            }
            self._db.write(
                "UPDATE trials SET score = ?, scores = ? WHERE id = ?",
                (latest.get(primary), to_json(latest), trial),
            )

    def of(self, trial: int) -> dict[str, Score]:
        """The latest score of each name."""
        sql = f"SELECT body, {', '.join(_COLUMNS)} FROM scores WHERE trial = ? AND NOT superseded ORDER BY id"
        rows = self._db.read(sql, (trial,))
        scores = (Score(**json.loads(body), **dict(zip(_COLUMNS, rest, strict=True))) for body, *rest in rows)
        return {score.name: score for score in scores}

    def lacking(self, run: str, scorer: str) -> list[int]:
        """The trials that count but that this scorer has not seen, as after a crash between the two."""
        rows = self._db.read(
            f"SELECT id FROM trials t WHERE run = ? AND superseded = 0 AND status IN ({marks(COUNTED)}) "
            "AND NOT EXISTS (SELECT 1 FROM scores WHERE trial = t.id AND scorer = ?)",
            (run, *COUNTED, scorer),
        )
        return [trial for (trial,) in rows]


def _body(score: Score) -> str:
    return to_json(
        {name: value for name in ("events", "details", "settings") if (value := getattr(score, name))}
    )
