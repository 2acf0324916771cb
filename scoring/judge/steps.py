"""A trial as numbered steps, which is how the judge sees it and how reasons refer to it."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import takewhile

from bakeoff.core.case import Case
from bakeoff.core.events import USER, Event, ModelReplied, Noted, Said, SpanEnded, SpanStarted, ToolCalled
from bakeoff.core.transcript import ToolUse, tool_uses
from bakeoff.core.trial import Trial

NO_STEPS = "The trial records no steps."
NO_CALLS = "No tool was called."


@dataclass
class Step:
    """A model's turn with the tool calls that it made, or a message."""

    number: int
    seq: int
    """The `seq` of its first event."""
    actor: str
    text: str = ""
    recipient: str | None = None
    """Set for a message."""
    uses: list[ToolUse] = field(default_factory=list)
    refusals: list[str] = field(default_factory=list)
    """What the agent was told when this turn broke a rule, such as the format of a command."""

    @property
    def heading(self) -> str:
        return f"Step {self.number}, {self.actor}" + (f" to {self.recipient}" if self.recipient else "")

    def written(self) -> str:
        refusals = (f"Refused: {text}" for text in self.refusals)
        return "\n".join([f"{self.heading}: {self.text}".rstrip(), *map(written_use, self.uses), *refusals])


def steps_of(events: Sequence[Event]) -> list[Step]:
    """The trial's steps, leaving out the user's opening message, which is the task."""
    uses = {use.called.seq: use for use in tool_uses(events)}
    steps: list[Step] = []
    turns: dict[str, Step] = {}
    for event in events:
        number = len(steps) + 1
        if isinstance(event, ModelReplied) and event.billed:
            thinking, text = event.reply.thinking.strip(), event.reply.text.strip()
            if thinking:  # unmarked, it would count against an agent that was told to be brief
                text = f"(thinking) {thinking}" + (f"\n(reply) {text}" if text else "")
            steps.append(turn := Step(number, event.seq, event.actor, text))
            turns[event.actor] = turn
        elif isinstance(event, ToolCalled):
            if event.actor in turns:
                turns[event.actor].uses.append(uses[event.seq])
            else:
                steps.append(Step(number, event.seq, event.actor, uses=[uses[event.seq]]))
        elif isinstance(event, Noted) and event.topic == "violation" and event.actor in turns:
            turns[event.actor].refusals.append(event.text.strip())
        elif isinstance(event, Said | SpanStarted | SpanEnded) and (steps or event.actor != USER):
            steps.append(Step(number, event.seq, event.actor, event.text.strip(), event.recipient or "all"))
    return steps


def step_numbers(events: Sequence[Event]) -> dict[int, int]:
    """The step number of each reply, message, call and result, by the event's `seq`."""
    return {
        seq: step.number
        for step in steps_of(events)
        for seq in (step.seq, *(each.seq for use in step.uses for each in (use.called, use.returned) if each))
    }


def written_call(use: ToolUse) -> str:
    call = use.called.call
    return f"{call.name} {call.malformed or json.dumps(call.arguments, ensure_ascii=False)}"


def written_result(use: ToolUse) -> str:
    return "(none recorded)" if use.returned is None else use.returned.text.strip() or "(empty)"


def written_use(use: ToolUse) -> str:
    outcome = "Error" if use.returned and use.returned.failed else "Result"
    return f"Call: {written_call(use)}\n{outcome}: {written_result(use)}"


def written(steps: Iterable[Step]) -> list[str]:
    """The steps as material for the judge. It is a list, so that whole steps can be dropped to make it fit."""
    return [step.written() for step in steps]


def trace_of(trial: Trial) -> list[str]:
    """Material for the judge: all that the agent said and did."""
    return written(steps_of(trial.events))


def tools_offered(events: Sequence[Event], actor: str | None = None) -> list[str]:
    """Material for the judge: the tools of one agent, or of all. Empty where a log does not list them."""
    calls = (event for event in events if event.kind == "model_called" and actor in (None, event.actor))
    tools = {tool.name: tool for call in calls for tool in call.tools or ()}
    return [f"{name}: {tool.description} {json.dumps(tool.parameters)}" for name, tool in tools.items()]


def task_of(case: Case, trial: Trial) -> str:
    """Material for the judge: what the agent was asked, in every turn."""
    if case.task_id is not None:  # imported systems share a case, but each had its own prompt
        opening = takewhile(lambda event: event.kind not in ("model_replied", "tool_called"), trial.events)
        if own := [event.text for event in opening if event.kind == "said" and event.actor == USER]:
            return "\n\n".join(dict.fromkeys(own))
    if not case.followups:
        return case.text(case)
    return "\n\n".join(f"Turn {number}: {case.text(turn)}" for number, turn in enumerate(case.turns, 1))


def cited(steps: Sequence[Step], numbers: Iterable[int]) -> tuple[int, ...]:
    """The events of these steps, for `Score.events`. Numbers that the judge made up are ignored."""
    known = {step.number: step.seq for step in steps}
    return tuple(known[number] for number in dict.fromkeys(numbers) if number in known)


def listed(numbers: Iterable[int], most: int = 12) -> str:
    """Step numbers in words, such as `steps 2, 5`."""
    found = list(dict.fromkeys(numbers))
    more = f" and {len(found) - most:,} more" if len(found) > most else ""
    return f"step{'s' * (len(found) > 1)} {', '.join(map(str, found[:most]))}{more}"
