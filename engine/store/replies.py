"""The replies that `--cache` keeps. They go with the run that paid for them."""

import json

from bakeoff.core.model import Reply
from bakeoff.engine.store.connection import Connection, to_json


class Replies:
    def __init__(self, db: Connection) -> None:
        self._db = db

    def find(self, key: str) -> Reply | None:
        rows = self._db.read("SELECT reply FROM replies WHERE key = ?", (key,))
        return Reply.model_validate(json.loads(rows[0][0])) if rows else None

    def keep(self, key: str, run: str, reply: Reply) -> None:
        self._db.write(
            "INSERT OR IGNORE INTO replies (key, run, reply) VALUES (?, ?, ?)", (key, run, to_json(reply))
        )
