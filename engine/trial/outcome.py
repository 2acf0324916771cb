"""Deciding a trial's status, and adding up its figures."""

from collections.abc import Sequence
from typing import Any

from bakeoff.core.errors import ContextOverflow, GaveUp, LimitReached, ProviderError, UserError
from bakeoff.core.events import ROOT, Event, ModelCalled, ModelReplied, Noted, ToolCalled
from bakeoff.core.transcript import replies, spend_by_actor, spend_of
from bakeoff.core.trial import Status


class OutputCut(Exception):
    """The answer comes from a reply that did not finish."""


_STATUSES: dict[type[Exception], Status] = {
    OutputCut: "truncated",
    ContextOverflow: "truncated",
    LimitReached: "limit",
    GaveUp: "failed",
    ProviderError: "error",
    UserError: "error",
}

_UNKNOWN = {
    "unseen_tools": ("tool_calls",),
    "unseen_models": ("model_calls", "tokens_in", "tokens_out", "cost_usd"),
}


def status_for(error: BaseException) -> Status | None:
    """The status that an exception gives its trial. None if it is not one of bakeoff's exceptions."""
    return next((status for kind, status in _STATUSES.items() if isinstance(error, kind)), None)


def check_not_cut(answer: str | None, events: Sequence[Event]) -> None:
    """Raises OutputCut if the answer, or the lack of one, goes back to a reply that was cut.

    `ANSWER: 12` may be the start of `ANSWER: 120`, so no part of such a reply is ever scored. A team
    can still recover from one member's cut reply by answering with another's whole one.
    """
    given = [event.reply for event in replies(events)]
    cut = [reply for reply in given if reply.cut]
    answer = (answer or "").strip()
    if not cut or (answer and any(reply.text.strip() == answer for reply in given if not reply.cut)):
        return
    if given[-1].cut or not answer or any(reply.text.strip() == answer for reply in cut):
        if cut[-1].finish == "repetition":
            raise OutputCut("The model kept repeating itself, and was cut off before it answered.")
        raise OutputCut(
            "The output ran out before an answer. Raise --max-tokens, or --context if that is full."
        )


def figures(events: Sequence[Event]) -> dict[str, Any]:
    """The fields of a Trial that follow from its events."""
    given, actors = replies(events), spend_by_actor(events)
    spend = spend_of(given)
    tool_calls = sum(isinstance(event, ToolCalled) for event in events)
    # If no call was recorded, the agent's number of calls is unknown, not zero.
    seen = any(isinstance(event, ModelCalled | ModelReplied) for event in events)
    topics = {event.topic for event in events if isinstance(event, Noted)}
    # A remote agent that hides its model calls still shows its tool calls, unless a note says otherwise.
    seen |= "unseen_models" in topics
    unknown = [name for topic in topics & _UNKNOWN.keys() for name in _UNKNOWN[topic]]
    return {
        "tokens_in": spend.tokens_in,
        "tokens_out": spend.tokens_out,
        "cost_usd": spend.cost_usd,
        "model_calls": spend.calls if seen else None,
        "first_token": given[0].reply.first_token if given else None,
        "tool_calls": tool_calls if seen or tool_calls else None,
        "retries": sum(isinstance(event, Noted) and event.topic == "retry" for event in events),
        "actors": {} if set(actors) <= {ROOT} else actors,
    } | dict.fromkeys(unknown)
