"""What the judging of a run cost, and what it left undone."""

from bakeoff.core.experiment import Run
from bakeoff.core.record import Record
from bakeoff.core.text import count, dollars, one_line, plural
from bakeoff.engine.store import Store
from bakeoff.scoring.judge.prompt import share_shown


class JudgeUsage(Record):
    """A judge's calls, tokens and cost. They do not count toward any contender's figures."""

    judge: str
    calls: int
    tokens_in: int | None
    tokens_out: int | None
    cost_usd: float | None
    condensed: int = 0
    """The number of trials that the judge saw only in part."""
    least_seen: str | None = None
    """The smallest share that it saw of a list, such as `15 of 80 entries of the steps`."""

    @property
    def line(self) -> str:
        tokens = f"{count(self.tokens_in)} tokens in, {count(self.tokens_out)} out"
        cost = "cost unknown" if self.cost_usd is None else dollars(self.cost_usd)
        line = f"Judge {self.judge}: {plural(self.calls, 'call')}, {tokens}, {cost}."
        if not self.condensed:
            return line
        least = f", down to {self.least_seen}" if self.least_seen else ""
        return f"{line} It saw {plural(self.condensed, 'trial')} only in part{least}: see --judge-context."


def judge_usage(store: Store, run: str) -> list[JudgeUsage]:
    usages = []
    for spend in store.judge_calls.spent(run):
        losses = store.scores.condensed(run, spend.judge)
        least = min(
            (phrase for _, phrase in losses if share_shown(phrase) < 1), key=share_shown, default=None
        )
        usages.append(JudgeUsage(**spend._asdict(), condensed=len(dict(losses)), least_seen=least))
    return usages


def left_undone(store: Store, run: Run) -> str | None:
    """A message if some trials still wait for a judge that was stopped or could not be reached."""
    reasons = store.scores.unfinished(run.id)
    if not reasons:
        return None
    cause = next((reason for reason in reasons.values() if reason and "bakeoff score" not in reason), "")
    return f"{plural(len(reasons), 'trial')} still to judge: bakeoff score {run.id}\n{one_line(cause, 400)}".strip()
