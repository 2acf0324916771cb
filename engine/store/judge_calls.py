"""Every call to a judge: its cache, and its bill."""

from typing import NamedTuple

from bakeoff.core.model import Reply
from bakeoff.engine.store.connection import Connection, now


class JudgeSpend(NamedTuple):
    """One unknown part makes that total unknown."""

    judge: str
    calls: int
    tokens_in: int | None
    tokens_out: int | None
    cost_usd: float | None


class JudgeCalls:
    def __init__(self, db: Connection) -> None:
        self._db = db

    def add(self, run: str, key: str, judge: str, reply: Reply, usable: bool) -> None:
        usage = (reply.usage.tokens_in, reply.usage.tokens_out, reply.usage.cost_usd, reply.seconds)
        self._db.write(
            "INSERT INTO judge_calls (run, key, judge, usable, created, tokens_in, tokens_out, cost_usd, "
            "seconds, reply) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            (run, key, judge, usable, now(), *usage, reply.text),
        )

    def reply(self, key: str) -> str | None:
        """The usable reply to that question, from any run."""
        rows = self._db.read(
            "SELECT reply FROM judge_calls WHERE key = ? AND usable ORDER BY id DESC LIMIT 1", (key,)
        )
        return rows[0][0] if rows else None

    def spent(self, run: str) -> list[JudgeSpend]:
        """By judge, bad replies included: they were paid for. A reply from the cache costs nothing."""
        totals = ", ".join(
            f"iif(count({name}) = count(*), sum({name}), NULL)" for name in JudgeSpend._fields[2:]
        )
        sql = (
            f"SELECT judge, count(*), {totals} FROM judge_calls WHERE run = ? GROUP BY judge ORDER BY min(id)"
        )
        return [JudgeSpend._make(row) for row in self._db.read(sql, (run,))]
