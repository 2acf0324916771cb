"""Filters and sort orders for trials, and their SQL."""

from dataclasses import dataclass
from typing import Literal

from bakeoff.core.trial import Status
from bakeoff.engine.store.connection import placeholders
from bakeoff.engine.store.marks import PERSON

Order = Literal["id", "case", "contender", "status", "score", "seconds", "tokens", "cost"]

ORDERS: dict[Order, str] = {
    "id": "t.id",
    "case": "(SELECT position FROM cases c WHERE c.run = t.run AND c.id = t.case_id)",
    "contender": "t.contender",
    "status": "t.status",
    "score": "t.score",
    "seconds": "t.seconds",
    "tokens": "t.tokens_in + t.tokens_out",
    "cost": "t.cost_usd",
}


@dataclass(frozen=True)
class Filter:
    """Every field that is set must match. Superseded trials never do."""

    runs: tuple[str, ...] = ()
    ids: tuple[int, ...] = ()
    after: int = 0
    """Only trials with a greater id."""
    case: str | None = None
    contender: str | None = None
    agent: str | None = None
    model: str | None = None
    """Any part of `provider:name`."""
    dataset: str | None = None
    """Any part of the dataset's name."""
    statuses: tuple[Status, ...] = ()
    labels: tuple[tuple[str, str], ...] = ()
    wrong: bool = False
    """The primary score is below 1."""
    cause: str | None = None
    """Any part of the trial's cause."""
    marked: bool = False
    """A person's mark stands among its scores."""
    text: str = ""
    """Words that the transcript holds, each as the start of a word."""

    def sql(self) -> tuple[str, list[object]]:
        """A condition on `trials t`, and its values."""
        clauses, values = ["t.superseded = 0"], list[object]()
        for column, options in (("t.run", self.runs), ("t.id", self.ids), ("t.status", self.statuses)):
            if options:
                clauses.append(f"{column} IN ({placeholders(options)})")
                values += options
        contenders = "(t.run, t.contender) IN (SELECT run, label FROM contenders WHERE {})"
        scored = "EXISTS (SELECT 1 FROM scores WHERE trial = t.id AND NOT superseded AND {})"
        quoted = (word.replace('"', '""') for word in self.text.replace("\0", " ").split())
        words = " ".join(f'"{word}"*' for word in quoted)
        for clause, value in (
            ("t.id > ?", self.after or None),
            # NOT superseded is what lets SQLite use the partial index.
            ("NOT t.superseded AND t.case_id = ?", self.case),
            ("t.contender = ?", self.contender),
            (contenders.format("agent = ?"), self.agent),
            (contenders.format("instr(lower(model), lower(?))"), self.model),
            ("t.run IN (SELECT id FROM runs WHERE instr(lower(dataset), lower(?)))", self.dataset),
            ("t.score < ?", 1 if self.wrong else None),
            (scored.format("name = 'cause' AND instr(lower(label), lower(?))"), self.cause),
            (scored.format("scorer = ?"), PERSON if self.marked else None),
            ("t.id IN (SELECT rowid FROM transcripts WHERE transcripts MATCH ?)", words or None),
        ):
            if value is not None:
                clauses.append(clause)
                values.append(value)
        for label in self.labels:
            clauses.append(
                "EXISTS (SELECT 1 FROM cases c, json_each(c.labels) l "
                "WHERE c.run = t.run AND c.id = t.case_id AND l.key = ? AND l.value = ?)"
            )
            values += label
        return " AND ".join(clauses), values
