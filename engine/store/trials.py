"""Trials and their events."""

import functools
import json
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from pydantic import TypeAdapter
from pydantic_core import from_json

from bakeoff.core.errors import UserError
from bakeoff.core.events import Event, ModelReplied
from bakeoff.core.speed import Speed
from bakeoff.core.transcript import searchable_text
from bakeoff.core.trial import Status, Trial
from bakeoff.engine.store.connection import Queries, decoding, placeholders, to_json
from bakeoff.engine.store.filters import ORDERS, Filter, Order

RESULTS = (
    *("status", "seconds", "waited", "first_token", "retries", "retry_seconds", "model_calls", "tool_calls"),
    *("tokens_in", "tokens_out", "cost_usd", "seed", "started", "source", "problem", "answer"),
)


class TrialRow(NamedTuple):
    """A trial's numbers without its text. It is cheap enough to read 100,000 at once."""

    id: int
    run: str
    case: str
    contender: str
    repeat: int
    status: Status
    score: float | None
    """The run's primary score."""
    seconds: float | None
    waited: float | None
    first_token: float | None
    retries: int | None
    tool_calls: int | None
    tokens_in: int | None
    tokens_out: int | None
    cost_usd: float | None
    scores: dict[str, float | None]
    """The latest value of each score that is not a category."""

    @property
    def tokens(self) -> int | None:
        return None if self.tokens_in is None or self.tokens_out is None else self.tokens_in + self.tokens_out


class TrialTotals(NamedTuple):
    """Totals over one contender's trials that have one status. Sums leave out unknown values."""

    run: str
    contender: str
    status: Status
    trials: int
    scored: int
    score_sum: float
    tokens: int | None
    cost_usd: float | None


_ROW = ", ".join("t.case_id" if name == "case" else f"t.{name}" for name in TrialRow._fields)


@functools.cache
def _event_reader() -> TypeAdapter[Event]:
    return TypeAdapter(Event)


class Trials(Queries):
    def begin(self, trial: Trial) -> int:
        """Store a trial as running and return its id. It supersedes any of the same case, contender and repeat."""
        place = (trial.run, trial.case, trial.contender, trial.repeat)
        with self._db.transaction():
            self._db.write(
                "UPDATE trials SET superseded = 1 "
                "WHERE run = ? AND case_id = ? AND contender = ? AND repeat = ? AND NOT superseded",
                place,
            )
            return self._db.write(
                "INSERT INTO trials (run, case_id, contender, repeat, seed, started, status) "
                "VALUES (?, ?, ?, ?, ?, ?, 'running')",
                (*place, trial.seed, trial.started),
            )

    def append(self, trial: int, events: Iterable[Event]) -> None:
        self._db.write_many(
            "INSERT INTO events (trial, seq, kind, body) VALUES (?, ?, ?, ?)",
            ((trial, event.seq, event.kind, to_json(event)) for event in events),
        )

    def forget_events(self, trial: int) -> None:
        """Delete the events of a running trial that starts over."""
        self._db.write("DELETE FROM events WHERE trial = ?", (trial,))

    def finish(self, trial: Trial) -> None:
        """Store a trial's result, and any of its events that are not stored yet."""
        with self._db.transaction():
            [(last,)] = self._db.read("SELECT coalesce(max(seq), 0) FROM events WHERE trial = ?", (trial.id,))
            self.append(trial.id, (event for event in trial.events if event.seq > last))
            values = [getattr(trial, name) for name in RESULTS]
            values += [to_json(trial.actors), to_json(trial.evidence)]
            self._db.write(
                f"UPDATE trials SET ({', '.join(RESULTS)}, actors, evidence) = ({placeholders(values)}) WHERE id = ?",
                (*values, trial.id),
            )
            text = searchable_text(trial)
            self._db.write("INSERT INTO transcripts (rowid, text) VALUES (?, ?)", (trial.id, text))

    def add(self, trial: Trial) -> Trial:
        """Store a trial that is already over."""
        with self._db.transaction():
            stored = trial.model_copy(update={"id": self.begin(trial)})
            self.finish(stored)
        return stored

    def get(self, trial: int, *, events: bool = True) -> Trial:
        names = ("id", "run", "contender", "repeat", *RESULTS)
        rows = self._db.read(
            f"SELECT case_id, actors, evidence, {', '.join(names)} FROM trials WHERE id = ?", (trial,)
        )
        if not rows:
            raise UserError(f"There is no trial {trial}. Its run may have been deleted.")
        case, actors, evidence, *values = rows[0]
        with decoding(f"Trial {trial}"):
            return Trial(
                case=case,
                actors=json.loads(actors),
                evidence=json.loads(evidence),
                events=self.events(trial) if events else [],
                **dict(zip(names, values, strict=True)),
            )

    def events(self, trial: int, after: int = 0, count: int = -1) -> list[Event]:
        """A trial's events whose `seq` is greater than `after`, in order."""
        sql = "SELECT body FROM events WHERE trial = ? AND seq > ? ORDER BY seq LIMIT ?"
        # json.loads, because pydantic's own parser refuses arguments nested 200 deep.
        read = _event_reader().validate_python
        with decoding(f"Trial {trial}"):
            return [read(json.loads(body)) for (body,) in self._db.read(sql, (trial, after, count))]

    def rows(
        self,
        chosen: Filter,
        order: Order = "id",
        *,
        descending: bool = False,
        start: int = 0,
        count: int = -1,
    ) -> list[TrialRow]:
        where, values = chosen.sql()
        direction = "DESC" if descending else "ASC"
        rows = self._db.read(
            f"SELECT {_ROW} FROM trials t WHERE {where} "
            f"ORDER BY {ORDERS[order]} {direction} NULLS LAST, t.id LIMIT ? OFFSET ?",
            (*values, count, start),
        )
        with decoding("A trial's scores"):
            return [TrialRow._make((*row[:-1], from_json(row[-1]))) for row in rows]

    def ids(self, chosen: Filter, order: Order = "id") -> Iterator[int]:
        where, values = chosen.sql()
        sql = f"SELECT t.id FROM trials t WHERE {where} ORDER BY {ORDERS[order]}, t.id"
        return (trial for (trial,) in self._db.stream(sql, values))

    def count(self, chosen: Filter) -> int:
        where, values = chosen.sql()
        return int(self._db.read(f"SELECT count(*) FROM trials t WHERE {where}", values)[0][0])

    def begun(self, run: str) -> int:
        """How many trials were started, superseded ones included."""
        return int(self._db.read("SELECT count(*) FROM trials WHERE run = ?", (run,))[0][0])

    def counts(self, chosen: Filter) -> dict[str, int]:
        """The number of matching trials in each run that has any."""
        where, values = chosen.sql()
        return dict(self._db.read(f"SELECT run, count(*) FROM trials t WHERE {where} GROUP BY run", values))

    def totals(self, runs: Sequence[str] = ()) -> list[TrialTotals]:
        """Totals by contender and status, for these runs or else for all."""
        where = f"WHERE run IN ({placeholders(runs)})" if runs else ""
        # With `superseded = 0` as a condition, SQLite would sort every row instead of following its index.
        rows = self._db.read(
            "SELECT run, contender, status, count(*), count(score), total(score), sum(tokens_in + tokens_out), "
            f"sum(cost_usd) FROM trials {where} GROUP BY run, superseded, contender, status "
            "HAVING max(superseded) = 0",
            runs,
        )
        return [TrialTotals._make(row) for row in rows]

    def simulator_replies(self, run: str) -> list[ModelReplied]:
        """The replies of simulator models, which no contender pays for. Superseded trials are included."""
        rows = self._db.read(
            "SELECT e.body FROM trials t JOIN events e ON e.trial = t.id "
            "WHERE t.run = ? AND e.kind = 'model_replied' AND NOT json_extract(e.body, '$.billed')",
            (run,),
        )
        return [ModelReplied.model_validate(json.loads(body)) for (body,) in rows]

    def speeds(self, trials: Sequence[int]) -> list[Speed]:
        """The server's figures for each reply in these trials that has any."""
        sql = (
            "SELECT json_extract(body, '$.reply.speed') AS speed FROM events "
            "WHERE trial IN (SELECT value FROM json_each(?)) AND kind = 'model_replied' AND speed IS NOT NULL"
        )
        return [Speed.model_validate_json(text) for (text,) in self._db.read(sql, (to_json(trials),))]

    def spent(self, run: str) -> tuple[int, float]:
        """Known tokens and dollars, superseded trials included: they were paid for."""
        sql = "SELECT total(tokens_in) + total(tokens_out), total(cost_usd) FROM trials WHERE run = ?"
        [(tokens, cost)] = self._db.read(sql, (run,))
        return int(tokens), cost
