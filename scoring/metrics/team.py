"""The metrics of teams: how the agents shared the work, handed it over, and wrote to each other."""

import math
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from pydantic import JsonValue

from bakeoff.core.case import Case
from bakeoff.core.events import Event, Said, SpanEnded, SpanStarted
from bakeoff.core.judge import NO_JUDGE, Judge, JudgedScorer, NoVerdict
from bakeoff.core.score import Measure, Score
from bakeoff.core.text import plural
from bakeoff.core.transcript import replies
from bakeoff.core.trial import Trial
from bakeoff.scoring.judge.rating import TraceRating
from bakeoff.scoring.judge.steps import Step, steps_of, task_of, written

ALONE = "Only one agent acted."
AgentMessage = Said | SpanStarted | SpanEnded


class HandOver(NamedTuple):
    sender: str
    receiver: str
    seq: int


def workers(events: Sequence[Event]) -> set[str]:
    """The actors that called a model or a tool. This leaves out people, simulated or not, and code that only relays."""
    return {e.actor for e in events if e.kind == "tool_called" or (e.kind == "model_replied" and e.billed)}


def messages_between(events: Sequence[Event]) -> list[AgentMessage]:
    """Tasks, reports and messages from one agent to others. One that is sent to several counts once."""
    team = workers(events)
    found: list[AgentMessage] = []
    for event in events if len(team) > 1 else ():
        if not isinstance(event, AgentMessage) or not event.text.strip():
            continue
        among = event.kind != "said" or (event.actor in team and event.recipient in {*team, "all", None})
        if among and not (found and (found[-1].actor, found[-1].text) == (event.actor, event.text)):
            found.append(event)
    return found


def path_redundancy(events: Sequence[Event]) -> Score:
    """The share of hand-overs that go back and forth: any after a task and its report, between the same two agents."""
    path = _hand_overs(events)
    if not path:
        return Score(name="path_redundancy", value=0, reason="No agent handed work to another.")
    returns = [
        third
        for first, second, third in zip(path, path[1:], path[2:], strict=False)
        if first[:2] == (second.receiver, second.sender) == third[:2]
    ]
    pairs = dict.fromkeys(" and ".join(sorted(each[:2])) for each in returns)
    between = f", between {'; '.join(pairs)}" if pairs else ""
    return Score(
        name="path_redundancy",
        value=len(returns) / len(path),
        reason=f"{len(returns)} of {plural(len(path), 'hand-over')} went back and forth{between}.",
        events=tuple(each.seq for each in returns),
    )


def _hand_overs(events: Sequence[Event]) -> list[HandOver]:
    team = workers(events)
    path: list[HandOver] = []
    relayed: dict[str | None, str] = {}
    broadcast: AgentMessage | None = None

    def add(sender: str | None, receiver: str, seq: int) -> None:
        if sender and sender != receiver and not (path and path[-1][:2] == (sender, receiver)):
            path.append(HandOver(sender, receiver, seq))

    for event in events:
        if isinstance(event, AgentMessage):
            sender = event.actor if event.actor in team else relayed.pop(event.actor, None)
            if event.recipient in team:
                add(sender, event.recipient, event.seq)
                broadcast = None
            elif sender and event.recipient in ("all", None):
                broadcast = event.model_copy(update={"actor": sender})
            elif sender:
                relayed[event.recipient] = sender
        # A message to everyone is taken up by whoever acts next.
        elif broadcast and event.kind == "model_replied" and event.billed and event.actor != broadcast.actor:
            add(broadcast.actor, event.actor, broadcast.seq)
            broadcast = None
    return path


def invocation_distribution(events: Sequence[Event]) -> Score:
    turns = Counter(event.actor for event in replies(events))
    if len(turns) < 2:
        return Score.not_applicable("invocation_distribution", "Only one agent called a model.")
    total = turns.total()
    entropy = -sum(count / total * math.log2(count / total) for count in turns.values())
    return Score(
        name="invocation_distribution",
        value=min(1.0, entropy / math.log2(len(turns))),
        reason=f"Model turns: {', '.join(f'{actor} {count}' for actor, count in turns.most_common())}.",
        details={"turns": dict(turns)},
    )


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
        material = {"task": task_of(case, trial), "messages": written(messages)}
        return [(await judge.ask(_COMMUNICATION, material, TraceRating)).as_score(name, messages)]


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
    """The mean cosine of all pairs, the closest pair, and its cosine. Computed a row at a time, to bound memory."""
    import numpy as np

    units = np.array(vectors, float)
    lengths = np.linalg.norm(units, axis=1, keepdims=True)
    if not (np.isfinite(lengths).all() and lengths.all()):
        raise NoVerdict("The embedding model returned a zero or invalid vector. Try another --embedder.")
    units /= lengths
    total, best = 0.0, (-math.inf, (0, 1))
    for a in range(len(units) - 1):
        row = units[a + 1 :] @ units[a]
        total += float(row.sum())
        if (closest := float(row.max())) > best[0]:
            best = (closest, (a, a + 1 + int(row.argmax())))
    return total / math.comb(len(units), 2), best[1], best[0]
