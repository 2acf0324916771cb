"""The symbol and the word for each outcome of a trial."""

from typing import NamedTuple

from bakeoff.core.report import Tone
from bakeoff.core.trial import Status


class Mark(NamedTuple):
    symbol: str
    word: str
    tone: Tone

    @property
    def span(self) -> tuple[str, Tone]:
        return f"{self.symbol} {self.word}", self.tone


RIGHT, WRONG = Mark("✓", "right", "good"), Mark("✗", "wrong", "bad")
PARTLY, PENDING = Mark("◐", "partly right", "warning"), Mark("·", "not started", "faint")
_BY_STATUS: dict[Status, Mark] = {
    "running": Mark("▸", "running", "accent"),
    "ok": Mark("●", "answered", "muted"),
    "truncated": Mark("⊣", "truncated", "bad"),
    "limit": Mark("⊘", "limit", "bad"),
    "failed": Mark("⊗", "failed", "bad"),
    "error": Mark("!", "error", "warning"),
    "cancelled": Mark("–", "cancelled", "muted"),
}
MARKS = (RIGHT, WRONG, PARTLY, *_BY_STATUS.values(), PENDING)


def mark(status: Status, score: float | None) -> Mark:
    if status != "ok" or score is None:
        return _BY_STATUS[status]
    return RIGHT if score >= 1 else WRONG if score <= 0 else PARTLY
