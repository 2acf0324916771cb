"""How the agents of a team shared the work and passed it on."""

import math
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from bakeoff.core.events import Event, Said, SpanEnded, SpanStarted
from bakeoff.core.score import Score
from bakeoff.core.text import plural
from bakeoff.core.transcript import replies

ALONE = "Only one agent acted."
AgentMessage = Said | SpanStarted | SpanEnded


class HandOver(NamedTuple):
    giver: str
    taker: str
    seq: int


def workers(events: Sequence[Event]) -> set[str]:
    """Who called a model or a tool. People, simulated or not, and code that only relays are no agents."""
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
    """A task and its report are one exchange. Each further turn of it, between the same two, is ping-pong."""
    path = _hand_overs(events)
    if not path:
        return Score(name="path_redundancy", value=0, reason="No agent handed work to another.")
    returns = [
        third
        for first, second, third in zip(path, path[1:], path[2:], strict=False)
        if first[:2] == (second.taker, second.giver) == third[:2]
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

    def add(giver: str | None, taker: str, seq: int) -> None:
        if giver and giver != taker and not (path and path[-1][:2] == (giver, taker)):
            path.append(HandOver(giver, taker, seq))

    for event in events:
        if isinstance(event, AgentMessage):
            giver = event.actor if event.actor in team else relayed.pop(event.actor, None)
            if event.recipient in team:
                add(giver, event.recipient, event.seq)
                broadcast = None
            elif giver and event.recipient in ("all", None):
                broadcast = event.model_copy(update={"actor": giver})
            elif giver:
                relayed[event.recipient] = giver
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
