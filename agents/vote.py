"""Self-consistency: several independent tries, and the answer that most of them give."""

import operator
import re
from collections import Counter
from typing import Annotated, TypedDict

from langgraph.types import Command, Send

from bakeoff.agents.conversation import Graph, ask, was_cut
from bakeoff.agents.cot import PROMPT
from bakeoff.core.agent import Agent, Attempt
from bakeoff.core.answers.extraction import extract
from bakeoff.core.errors import GaveUp

_FORMULA = re.compile(r"sqrt|\bpi\b|[√π^]|\d[a-z]\b")


class _State(TypedDict):
    replies: Annotated[list[str], operator.add]


async def _call_voters(state: _State, attempt: Attempt) -> Command[str]:
    numbers = range(1, attempt.options["voters"] + 1)
    return Command(goto=[Send("vote", f"voter {number}") for number in numbers])


async def _vote(name: str, attempt: Attempt) -> _State:
    async def answer(voter: Attempt) -> str:
        reply = await ask(voter, voter.options["prompt"])
        return "" if was_cut(reply) else str(reply.text)

    return {"replies": [await attempt.delegate(name, attempt.prompt, answer)]}


def _ballot(reply: str) -> str | None:
    """The reply's answer in canonical form, so that equal answers count together. None abstains."""
    text, number = extract(reply, "text"), extract(reply, "number")
    if text is None or (number and number.hedged):
        return None
    if number and number.number and (text.rule == "whole reply" or not _FORMULA.search(text.text)):
        return number.number.plain
    return " ".join(text.text.casefold().split()).strip(".()")


_GRAPH = Graph(_State, {"call_voters": _call_voters, "vote": _vote})


async def _work(attempt: Attempt) -> str:
    replies: list[str] = (await _GRAPH.run(attempt, replies=[]))["replies"]
    ballots = [_ballot(reply) for reply in replies]
    if not (tally := Counter(filter(None, ballots))):
        raise GaveUp("No voter gave an answer.")
    [(winner, votes)] = tally.most_common(1)  # a tie goes to the earliest voter
    attempt.note(f"{votes} of {len(replies)} voters gave this answer.")
    return replies[ballots.index(winner)]


AGENT = Agent(_work, {"prompt": PROMPT, "voters": 5}, roles=("voter",))
