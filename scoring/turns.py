"""A trial, split into the turns of its case."""

from dataclasses import dataclass

from bakeoff.core.case import Case, Turn
from bakeoff.core.events import Answered, Event
from bakeoff.core.trial import Trial


@dataclass(frozen=True)
class PlayedTurn:
    turn: Turn
    events: list[Event]
    answer: str | None
    """None if the turn was never answered."""


def played_turns(case: Case, trial: Trial) -> list[PlayedTurn]:
    """One for each turn of the case. A final answer ends a turn; the last turn takes all that is left."""
    last = len(case.followups)
    events: list[list[Event]] = [[] for _ in case.turns]
    answers: list[str | None] = [None for _ in case.turns]
    position = 0
    for event in trial.events:
        events[position].append(event)
        if isinstance(event, Answered) and event.final:
            position = min(max(position, event.turn), last)
            answers[position] = event.text
            position = min(position + 1, last)
    if trial.status != "ok":
        # Whatever text it left is partial.
        answers[last] = None
    elif trial.answer is not None:
        answers[last] = trial.answer
    return [PlayedTurn(*parts) for parts in zip(case.turns, events, answers, strict=True)]
