"""What people said of trials. All marks are kept, and a trial's latest counts."""

from collections.abc import Mapping, Sequence

from bakeoff.core.record import Record
from bakeoff.core.score import Measure, Score
from bakeoff.core.text import one_line
from bakeoff.engine.store.connection import Queries, now, to_json

PERSON = "person"
"""The scorer of a score that comes from a mark."""
MARKED_WRONG = "marked wrong"
"""The cause of a trial that only a person found wrong, until they give one."""


class Mark(Record):
    right: bool | None = None
    """None leaves that to the scorers."""
    cause: str = ""
    note: str = ""

    def __bool__(self) -> bool:
        return self.right is not None or bool(self.cause or self.note)

    @property
    def word(self) -> str:
        return "" if self.right is None else "right" if self.right else "wrong"

    @property
    def summary(self) -> str:
        parts = (
            self.word and f"marked {self.word}",
            self.cause and f"cause: {self.cause}",
            self.note and f"note: {self.note}",
        )
        return "; ".join(filter(None, parts))

    def outrank(self, score: Score, markable: Sequence[str]) -> Score | None:
        """What stands in place of a scorer's cause, or of one of `marked_scores`. None if that stays."""
        if score.name == "cause":
            if self.cause:
                return Score(name="cause", label=self.cause, reason="Given by a person.", scorer=PERSON)
            if self.right:
                return Score(name="cause", state="not_applicable", reason="Marked right.", scorer=PERSON)
            unexplained = self.right is False and not score.label
            return Score(name="cause", label=MARKED_WRONG, scorer=PERSON) if unexplained else None
        # Where the primary score takes the mark, a `correct` that does not apply would be a mean of marks alone.
        spare = score.name == "correct" and score.state == "not_applicable" and len(markable) > 1
        if self.right is None or score.name not in markable or spare:
            return None
        gave = (
            "" if score.value is None else f" The scorer gave {score.value:g}. {one_line(score.reason, 300)}"
        )
        kept = {name: each for name, each in score.details.items() if name != "unfinished"}
        return Score(
            name=score.name,
            value=float(self.right),
            reason=f"Marked {self.word} by a person.{gave}".strip(),
            events=score.events,
            details=kept | {"scorer_value": score.value},
            scorer=PERSON,
        )


def marked_scores(primary: str, measures: Mapping[str, Measure]) -> list[str]:
    """The scores that a mark of right or wrong sets: the primary one if 1 means right there, and `correct`."""
    known = {primary: Measure(name=primary), **measures}
    shares = [name for name, each in known.items() if (each.unit, each.better) == ("share", "higher")]
    return [name for name in shares if name in (primary, "correct")]


class Marks(Queries):
    def record(self, trial: int, mark: Mark, created: str | None = None) -> None:
        """Only stores it. `Scores.mark` also applies it."""
        self._db.write(
            "INSERT INTO marks (trial, correct, cause, note, created) VALUES (?, ?, ?, ?, ?)",
            (trial, mark.right, mark.cause, mark.note, created or now()),
        )

    def of(self, trial: int) -> Mark:
        """It is false if nothing was said."""
        return self._latest("trial = ?", trial).get(trial, Mark())

    def of_trials(self, trials: Sequence[int]) -> dict[int, Mark]:
        return self._latest("trial IN (SELECT value FROM json_each(?))", to_json(trials))

    def in_run(self, run: str) -> dict[int, Mark]:
        return self._latest("(SELECT run FROM trials WHERE id = trial AND NOT superseded) = ?", run)

    def history(self, trial: int) -> list[dict[str, object]]:
        """Each of a trial's marks with its time, oldest first."""
        sql = "SELECT correct, cause, note, created FROM marks WHERE trial = ? ORDER BY created, id"
        return [
            Mark(right=right, cause=cause, note=note).model_dump() | {"created": created}
            for right, cause, note, created in self._db.read(sql, (trial,))
        ]

    def causes(self) -> list[str]:
        """The causes that people gave in any run, the latest first."""
        sql = "SELECT cause FROM marks WHERE cause != '' GROUP BY cause ORDER BY max(id) DESC"
        return [cause for (cause,) in self._db.read(sql)]

    def _latest(self, where: str, value: object) -> dict[int, Mark]:
        # By time, because a colleague's earlier marks may have been imported later.
        sql = f"SELECT trial, correct, cause, note FROM marks WHERE {where} ORDER BY created, id"
        rows = self._db.read(sql, (value,))
        latest = {trial: Mark(right=right, cause=cause, note=note) for trial, right, cause, note in rows}
        return {trial: mark for trial, mark in latest.items() if mark}
