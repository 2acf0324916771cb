"""The SQLite store. docs/reference/database.md describes the tables."""

from contextlib import AbstractContextManager
from pathlib import Path

from bakeoff.engine.store.caches import JudgeCalls, Replies
from bakeoff.engine.store.connection import Connection
from bakeoff.engine.store.figures import Figures
from bakeoff.engine.store.imports import Imports
from bakeoff.engine.store.marks import Marks
from bakeoff.engine.store.ratings import Ratings
from bakeoff.engine.store.runs import Runs
from bakeoff.engine.store.scores import Scores
from bakeoff.engine.store.trials import Trials


class Store(AbstractContextManager["Store"]):
    """An open database. Only the thread that opened it may use it, but many stores may share one file."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.connection = Connection(path)
        self.runs = Runs(self.connection)
        self.trials = Trials(self.connection)
        self.scores = Scores(self.connection)
        self.figures = Figures(self.connection)
        self.judge_calls = JudgeCalls(self.connection)
        self.imports = Imports(self.connection)
        self.replies = Replies(self.connection)
        self.ratings = Ratings(self.connection)
        self.marks = Marks(self.connection)
        self.runs.mark_crashed()

    def close(self) -> None:
        self.connection.close()

    def __exit__(self, *_: object) -> None:
        self.close()
