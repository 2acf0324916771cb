"""The metrics of what agents write to each other."""

import math
from collections.abc import Sequence

from pydantic import JsonValue

from bakeoff.core.case import Case
from bakeoff.core.judge import NO_JUDGE, Judge, JudgedScorer, NoVerdict
from bakeoff.core.score import Measure, Score
from bakeoff.core.trial import Trial
from bakeoff.scoring.judge.rating import TraceRating
from bakeoff.scoring.judge.steps import Step, steps_of, task_of, written
from bakeoff.scoring.metrics.team import ALONE, messages_between, workers

_COMMUNICATION = """You see the messages that a team of agents sent each other, without the work between them. Rate \
how much of them is signal: a clear task, a finding, a decision, a question that had to be asked. Noise is \
courtesy, acknowledgement, saying again what the reader knows, and anything too vague to act on.

5: almost all signal. 4: mostly signal. 3: about half. 2: mostly noise. 1: almost all noise."""


def _messages(trial: Trial) -> list[Step]:
    between = {event.seq for event in messages_between(trial.events)}
    return [step for step in steps_of(trial.events) if step.seq in between] if between else []


def _too_few(name: str, trial: Trial, reason: str) -> list[Score]:
    return [Score.not_applicable(name, reason if len(workers(trial.events)) > 1 else ALONE)]


class CommunicationEfficiency(JudgedScorer):
    measures = (
        Measure(name="communication_efficiency", summary="M5.1: signal against noise between agents."),
    )

    async def score(self, case: Case, trial: Trial, judge: Judge = NO_JUDGE) -> list[Score]:
        name = self.measures[0].name
        if not (messages := _messages(trial)):
            return _too_few(name, trial, "The agents sent each other no message.")
        verdict = await judge.ask(
            _COMMUNICATION, {"task": task_of(case, trial), "messages": written(messages)}, TraceRating
        )
        return [verdict.as_score(name, messages)]


class InformationDiversity(JudgedScorer):
    measures = (
        Measure(name="information_diversity", summary="M5.2: 1 − the mean cosine of agents' messages."),
    )
    unjudged = ("information_diversity",)

    def __init__(self, embedder: str = "local") -> None:
        self._embedder = embedder

    def settings(self) -> dict[str, JsonValue]:
        return {"embedder": self._embedder}

    async def score(self, case: Case, trial: Trial, judge: Judge = NO_JUDGE) -> list[Score]:
        name = self.measures[0].name
        if len(messages := _messages(trial)) < 2:
            return _too_few(name, trial, "The agents sent each other fewer than two messages.")
        mean, (a, b), closest = _cosines(await judge.embed([step.text for step in messages], self._embedder))
        reason = (
            f"{len(messages)} messages have a mean cosine of {mean:.2f}. The most alike are "
            f"steps {messages[a].number} and {messages[b].number}, at {closest:.2f}."
        )
        events = (messages[a].seq, messages[b].seq)
        return [Score(name=name, value=min(1.0, max(0.0, 1 - mean)), reason=reason, events=events)]


def _cosines(vectors: Sequence[Sequence[float]]) -> tuple[float, tuple[int, int], float]:
    """The mean over all pairs, and the closest pair with its cosine. A row at a time, to bound memory."""
    import numpy as np

    units = np.array(vectors, float)
    lengths = np.linalg.norm(units, axis=1, keepdims=True)
    if not (np.isfinite(lengths).all() and lengths.all()):
        raise NoVerdict("The embedding model returned a vector without a direction. Try another --embedder.")
    units /= lengths
    total, best = 0.0, (-math.inf, (0, 1))
    for a in range(len(units) - 1):
        row = units[a + 1 :] @ units[a]
        total += float(row.sum())
        if (closest := float(row.max())) > best[0]:
            best = (closest, (a, a + 1 + int(row.argmax())))
    return total / math.comb(len(units), 2), best[1], best[0]
