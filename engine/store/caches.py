"""The caches of model replies: every call to a judge with its cost, and the agents' replies under `--cache`."""

import json
from typing import NamedTuple

from bakeoff.core.model import Reply
from bakeoff.engine.store.connection import Queries, now, to_json


class JudgeSpend(NamedTuple):
    """What one judge used in a run. A total is None if any of its parts is unknown."""

    judge: str
    calls: int
    tokens_in: int | None
    tokens_out: int | None
    cost_usd: float | None


class JudgeCalls(Queries):
    def add(self, run: str, key: str, judge: str, reply: Reply, usable: bool) -> None:
        usage = (reply.usage.tokens_in, reply.usage.tokens_out, reply.usage.cost_usd, reply.seconds)
        self._db.write(
            "INSERT INTO judge_calls (run, key, judge, usable, created, tokens_in, tokens_out, cost_usd, "
            "seconds, reply) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            (run, key, judge, usable, now(), *usage, reply.text),
        )

    def reply(self, key: str) -> str | None:
        """The latest usable reply with this cache key, from any run."""
        rows = self._db.read(
            "SELECT reply FROM judge_calls WHERE key = ? AND usable ORDER BY id DESC LIMIT 1", (key,)
        )
        return rows[0][0] if rows else None

    def spent(self, run: str) -> list[JudgeSpend]:
        """Usage by judge. Unusable replies count, because they were paid for. Cached ones cost nothing."""
        totals = [f"iif(count({name}) = count(*), sum({name}), NULL)" for name in JudgeSpend._fields[2:]]
        columns = ", ".join(["judge", "count(*)", *totals])
        sql = f"SELECT {columns} FROM judge_calls WHERE run = ? GROUP BY judge ORDER BY min(id)"
        return [JudgeSpend._make(row) for row in self._db.read(sql, (run,))]


class Replies(Queries):
    """The agents' cached replies. They are deleted with the run that paid for them."""

    def find(self, key: str) -> Reply | None:
        rows = self._db.read("SELECT reply FROM replies WHERE key = ?", (key,))
        return Reply.model_validate(json.loads(rows[0][0])) if rows else None

    def keep(self, key: str, run: str, reply: Reply) -> None:
        text = to_json(dict(reply))  # unlike a dump, this has `native_thought`
        self._db.write("INSERT OR IGNORE INTO replies (key, run, reply) VALUES (?, ?, ?)", (key, run, text))
