"""A trial, split into the turns of its case."""

from collections.abc import Iterable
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


def final_answers(events: Iterable[Event]) -> tuple[int, ...]:
    """The `seq` of each final answer, for `Score.events`."""
    return tuple(event.seq for event in events if isinstance(event, Answered) and event.final)


def played_turns(case: Case, trial: Trial) -> list[PlayedTurn]:
    """Split the events by turn. A final answer ends a turn, and the last turn gets all remaining events."""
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
        # Any text from a trial that did not finish is incomplete.
        answers[last] = None
    elif trial.answer is not None:
        answers[last] = trial.answer
    return [PlayedTurn(*parts) for parts in zip(case.turns, events, answers, strict=True)]
