"""What the report on goals reads from one stored trial."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from typing import Self

from bakeoff.core.events import Noted
from bakeoff.core.model import Usage
from bakeoff.core.score import Score
from bakeoff.core.transcript import replies, tool_uses
from bakeoff.core.trial import Trial
from bakeoff.engine.store import Store


@dataclass(frozen=True)
class Work:
    trial: Trial
    """Without its events and evidence, so that a large run fits in memory."""
    scores: dict[str, Score]
    usage: dict[str, list[Usage]]
    """Of each model call, by role."""
    tools: Counter[str]
    failed_tools: int
    tool_seconds: float
    model_seconds: float
    violations: int

    @classmethod
    def read(cls, store: Store, trial_id: int) -> Self:
        trial = store.trials.get(trial_id)
        given, uses = replies(trial.events), tool_uses(trial.events)
        usage: defaultdict[str, list[Usage]] = defaultdict(list)
        for event in given:
            usage[event.actor.rstrip("0123456789 ") or event.actor].append(event.reply.usage)
        results = [use.returned for use in uses if use.returned]
        return cls(
            trial=trial.model_copy(update={"events": [], "evidence": {}}),
            scores=store.scores.of(trial_id),
            usage=dict(usage),
            tools=Counter(use.called.call.name for use in uses),
            failed_tools=sum(bool(result.failed) for result in results),
            tool_seconds=sum(result.seconds or 0 for result in results),
            model_seconds=sum(event.reply.seconds or 0 for event in given),
            violations=sum(isinstance(event, Noted) and event.topic == "violation" for event in trial.events),
        )

    def value(self, name: str) -> float | None:
        return self.scores[name].value if name in self.scores else None

    @property
    def tokens(self) -> int | None:
        tokens_in, tokens_out = self.trial.tokens_in, self.trial.tokens_out
        return None if tokens_in is None or tokens_out is None else tokens_in + tokens_out
