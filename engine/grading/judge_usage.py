"""What the judging of a run cost, and what it left undone."""

from bakeoff.core.experiment import Run
from bakeoff.core.record import Record
from bakeoff.core.text import count, dollars, one_line, plural
from bakeoff.engine.store import Store


class JudgeUsage(Record):
    """A judge's calls, tokens and cost. They do not count toward any contender's figures."""

    judge: str
    calls: int
    tokens_in: int | None
    tokens_out: int | None
    cost_usd: float | None

    @property
    def line(self) -> str:
        tokens = f"{count(self.tokens_in)} tokens in, {count(self.tokens_out)} out"
        cost = "cost unknown" if self.cost_usd is None else dollars(self.cost_usd)
        return f"Judge {self.judge}: {plural(self.calls, 'call')}, {tokens}, {cost}."


def judge_usage(store: Store, run: str) -> list[JudgeUsage]:
    return [JudgeUsage(**spend._asdict()) for spend in store.judge_calls.spent(run)]


def left_undone(store: Store, run: Run) -> str | None:
    """A message if some trials still wait for a judge that was stopped or could not be reached."""
    reasons = store.scores.unfinished(run.id)
    if not reasons:
        return None
    cause = next((reason for reason in reasons.values() if reason and "bakeoff score" not in reason), "")
    return f"{plural(len(reasons), 'trial')} still to judge: bakeoff score {run.id}\n{one_line(cause, 400)}".strip()
