"""Scores, and what each one measures. Scoring again adds rows and supersedes the earlier ones."""

import json
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from bakeoff.core.score import Measure, Score
from bakeoff.core.trial import COUNTED
from bakeoff.engine.store.connection import Queries, decoding, now, placeholders, to_json
from bakeoff.engine.store.marks import PERSON, Mark, Marks, marked_scores

_COLUMNS = ("name", "state", "value", "label", "scorer", "version", "judge", "reason")
_IN_RUN = "trial IN (SELECT id FROM trials WHERE run = ? AND superseded = 0)"
_LATEST_IN_RUN = f"{_IN_RUN} AND NOT superseded"


class Scores(Queries):
    def declare(self, run: str, measures: Iterable[Measure]) -> None:
        self._db.write_many(
            "INSERT INTO measures (run, name, unit, better, summary) VALUES (?, ?, ?, ?, ?) "
            "ON CONFLICT DO UPDATE SET unit = excluded.unit, better = excluded.better, summary = excluded.summary",
            ((run, each.name, each.unit, each.better, each.summary) for each in measures),
        )

    def measures(self, run: str) -> dict[str, Measure]:
        sql = "SELECT name, unit, better, summary FROM measures WHERE run = ? ORDER BY rowid"
        return {
            name: Measure(name=name, unit=unit, better=better, summary=summary)
            for name, unit, better, summary in self._db.read(sql, (run,))
        }

    def add(self, trial: int, scores: Sequence[Score]) -> None:
        """Store scores, and update the trial's `score` and `scores` columns. Call `declare` first.

        What the trial's mark outranks is stored as superseded.
        """
        with self._db.transaction():
            if mark := Marks(self._db).of(trial):
                markable = self._markable(trial)[1]
                outranking = (mark.outrank(score, markable) for score in scores)
                scores = [*scores, *filter(None, outranking)]
            created, names = now(), [score.name for score in scores]
            outdated = [name in names[position + 1 :] for position, name in enumerate(names)]
            self._db.write(
                f"UPDATE scores SET superseded = 1 WHERE trial = ? AND name IN ({placeholders(names)})",
                (trial, *names),
            )
            self._db.write_many(
                f"INSERT INTO scores (trial, created, superseded, body, {', '.join(_COLUMNS)}) "
                f"VALUES (?, ?, ?, ?, {placeholders(_COLUMNS)})",
                (
                    (trial, created, superseded, _body(score), *(getattr(score, name) for name in _COLUMNS))
                    for score, superseded in zip(scores, outdated, strict=True)
                ),
            )
            [(run, primary, earlier)] = self._db.read(
                "SELECT r.id, r.primary_score, t.scores FROM trials t JOIN runs r ON r.id = t.run WHERE t.id = ?",
                (trial,),
            )
            sql = "SELECT name FROM measures WHERE run = ? AND unit = 'category'"
            categories = {name for (name,) in self._db.read(sql, (run,))}
            latest = json.loads(earlier) | {s.name: s.value for s in scores if s.name not in categories}
            self._db.write(
                "UPDATE trials SET score = ?, scores = ? WHERE id = ?",
                (latest.get(primary), to_json(latest), trial),
            )

    def mark(self, trial: int, mark: Mark) -> None:
        with self._db.transaction():
            Marks(self._db).record(trial, mark)
            self.apply_mark(trial)

    def apply_mark(self, trial: int) -> None:
        """Bring a trial's scores in line with its latest mark. The scorers' return where it says nothing."""
        with self._db.transaction():
            mark, (run, names) = Marks(self._db).of(trial), self._markable(trial)
            current, own = self.of(trial), self.unmarked(trial)
            scores = [own.get(name) or Score.not_applicable(name, "") for name in (*names, "cause")]
            changed = [
                each for each in scores if current.get(each.name, each) != (mark.outrank(each, names) or each)
            ]
            cause = Measure(
                name="cause", unit="category", better=None, summary="Why a wrong trial went wrong."
            )
            lacking = {each.name for each in changed} - set(self.measures(run))
            self.declare(run, [cause if name == "cause" else Measure(name=name) for name in sorted(lacking)])
            self.add(trial, changed)

    def _markable(self, trial: int) -> tuple[str, list[str]]:
        sql = "SELECT r.id, r.primary_score FROM trials t JOIN runs r ON r.id = t.run WHERE t.id = ?"
        [(run, primary)] = self._db.read(sql, (trial,))
        return run, marked_scores(primary, self.measures(run))

    def unmarked(self, trial: int) -> dict[str, Score]:
        """The latest score of each name that a scorer gave, whatever a person said."""
        sql = f"SELECT body, {', '.join(_COLUMNS)} FROM scores WHERE trial = ? AND scorer != ? ORDER BY id"
        return {score.name: score for score in map(_score, self._db.read(sql, (trial, PERSON)))}

    def of(self, trial: int) -> dict[str, Score]:
        """The latest score of each name."""
        sql = f"SELECT body, {', '.join(_COLUMNS)} FROM scores WHERE trial = ? AND NOT superseded ORDER BY id"
        return {score.name: score for score in map(_score, self._db.read(sql, (trial,)))}

    def of_judge(self, trial: int, name: str, judge: str) -> Score | None:
        """The latest score that this judge gave, even if another judge came after it."""
        sql = f"SELECT body, {', '.join(_COLUMNS)} FROM scores WHERE trial = ? AND name = ? AND judge = ?"
        return next(map(_score, self._db.read(f"{sql} ORDER BY id DESC LIMIT 1", (trial, name, judge))), None)

    def given_by(self, run: str, scorer: str) -> Iterator[tuple[int, Score]]:
        """A scorer's latest scores in a run, as pairs of trial id and score."""
        sql = f"SELECT trial, body, {', '.join(_COLUMNS)} FROM scores WHERE {_LATEST_IN_RUN} AND scorer = ?"
        return ((row[0], _score(row[1:])) for row in self._db.stream(sql, (run, scorer)))

    def history(
        self, trials: Sequence[int], name: str
    ) -> list[tuple[int, str | None, str, str | None, float | None, str]]:
        """All scorers' scores of a name, oldest first: trial, judge, version, settings as JSON, value and reason."""
        return self._db.read(
            "SELECT trial, judge, version, json_extract(body, '$.settings'), value, reason FROM scores "
            "WHERE trial IN (SELECT value FROM json_each(?)) AND name = ? AND scorer != ? ORDER BY id",
            (to_json(trials), name, PERSON),
        )

    def judges(self, run: str) -> list[tuple[str, str]]:
        """The pairs of score name and judge for which the judge has given a value."""
        sql = f"SELECT name, judge FROM scores WHERE {_IN_RUN} AND judge IS NOT NULL AND value IS NOT NULL"
        return self._db.read(f"{sql} GROUP BY name, judge ORDER BY min(id)", (run,))

    def superseded_judges(self, run: str) -> list[tuple[str, str]]:
        """The pairs of score name and judge for which the judge's value was superseded by a score without one."""
        return self._db.read(
            f"SELECT name, judge FROM scores s WHERE {_IN_RUN} "
            "AND superseded AND judge IS NOT NULL AND value IS NOT NULL "
            "AND id = (SELECT max(id) FROM scores WHERE trial = s.trial AND name = s.name AND judge = s.judge) "
            "AND EXISTS (SELECT 1 FROM scores WHERE trial = s.trial AND name = s.name AND NOT superseded "
            "AND value IS NULL) GROUP BY name, judge ORDER BY min(id)",
            (run,),
        )

    def newest(self) -> int:
        return int(self._db.read("SELECT coalesce(max(id), 0) FROM scores")[0][0])

    def scored_after(self, newest: int) -> list[int]:
        """The trials, of any run, that got a score since `newest` was read."""
        return list({trial for (trial,) in self._db.read("SELECT trial FROM scores WHERE id > ?", (newest,))})

    def unfinished(self, run: str) -> dict[int, str]:
        """The trials whose judging did not finish, each with the reason if one of its scores is unscored."""
        rows = self._db.read(
            f"SELECT trial, max(iif(state = 'unscored', reason, '')) FROM scores WHERE {_LATEST_IN_RUN} "
            "AND json_extract(body, '$.details.unfinished') GROUP BY trial",
            (run,),
        )
        return dict(rows)

    def condensed(self, run: str, judge: str) -> list[tuple[int, str]]:
        """What was shortened for a judge's latest scores, as pairs of trial id and phrase."""
        return self._db.read(
            "SELECT trial, part.value FROM scores, json_each(body, '$.details.condensed') part "
            "WHERE trial IN (SELECT t.id FROM trials t WHERE t.run = ? AND t.superseded = 0) "
            "AND NOT superseded AND judge = ?",
            (run, judge),
        )

    def not_scored_by(self, run: str, scorer: str) -> list[int]:
        """The counted trials that have no score from this scorer, as after a crash before scoring."""
        rows = self._db.read(
            f"SELECT id FROM trials t WHERE run = ? AND superseded = 0 AND status IN ({placeholders(COUNTED)}) "
            "AND NOT EXISTS (SELECT 1 FROM scores WHERE trial = t.id AND scorer = ?)",
            (run, *COUNTED, scorer),
        )
        return [trial for (trial,) in rows]


def _score(row: Sequence[Any]) -> Score:
    with decoding(f"A score for {row[1]}"):
        return Score(**json.loads(row[0]), **dict(zip(_COLUMNS, row[1:], strict=True)))


def _body(score: Score) -> str:
    fields = {"events": score.events, "details": score.details, "settings": score.settings}
    return to_json({name: value for name, value in fields.items() if value})
