"""The `Attempt` that built-in agents and users' own are both given."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal

from langchain_core.messages import AIMessage, BaseMessage, ToolMessage

from bakeoff.core.agent import Work
from bakeoff.core.events import Answered, Noted, SpanEnded, SpanStarted
from bakeoff.core.plan import SubTask
from bakeoff.core.trial import MAIN
from bakeoff.engine.trial.recording.adapters import RecordingChat, RecordingTool
from bakeoff.engine.trial.recording.calls import Calls
from bakeoff.engine.trial.recording.messages import calls_in, tool_message
from bakeoff.engine.trial.recording.recorder import Scope


def _role(name: str, roles: Mapping[str, object]) -> str | None:
    # "voter 2" plays the role "voter".
    return next((role for role in (name, name.rstrip("0123456789 ")) if role in roles), None)


@dataclass(frozen=True)
class RecordingAttempt:
    calls: Calls
    prompt: str
    history: Sequence[BaseMessage]
    options: Mapping[str, Any]
    turn: int
    scope: Callable[[], Scope] = Scope
    """A function, because inside a user's graph it depends on which sub-graph is calling."""
    last: bool = True
    """No turn follows this one."""
    traceparent: str | None = None
    members: Mapping[str, Work] = field(default_factory=dict)
    """Remote agents, by role, that replace the team's own code for that role."""

    @cached_property
    def model(self) -> RecordingChat:
        return RecordingChat(calls=self.calls, scope=self.scope)

    @property
    def context(self) -> int | None:
        model = self.calls.models.get(self.scope().role) or self.calls.models.get(MAIN)
        return model.context if model else None

    @property
    def steps_left(self) -> int:
        return self.calls.budget.limits.steps - self.calls.budget.steps

    @cached_property
    def tools(self) -> list[RecordingTool]:
        return [
            RecordingTool(
                name=tool.spec.name,
                description=tool.spec.description,
                args_schema=tool.spec.parameters,
                spec=tool.spec,
                calls=self.calls,
                scope=self.scope,
            )
            for tool in self.calls.tools.values()
        ]

    async def use_tools(self, message: AIMessage, only: Collection[str] | None = None) -> list[ToolMessage]:
        return [
            tool_message(call, await self.calls.from_any_loop(self.calls.tool(self.scope(), call, only)))
            for call in calls_in(message)
        ]

    async def delegate(self, name: str, task: str, work: Work) -> str:
        parent, report = self.scope(), ""
        child = self.open_span(parent, name, task)
        work = self.members.get(_role(name, self.members) or "", work)
        try:
            report = await work(replace(self, prompt=task, scope=lambda: child))
            return report
        finally:
            self.calls.recorder.add(SpanEnded, child, recipient=parent.actor, text=str(report))

    def open_span(self, parent: Scope, name: str, task: str) -> Scope:
        started = self.calls.recorder.add(SpanStarted, parent, recipient=name, text=task)
        return Scope(started.seq, name, _role(name, self.calls.models) or parent.role)

    def announce(self, plan: Sequence[SubTask]) -> None:
        text = "\n".join(["The plan:", *(step.line for step in plan)])
        self.calls.recorder.add(Noted, self.scope(), topic="info", text=text, plan=tuple(plan))

    def propose(self, answer: str) -> None:
        self.calls.recorder.add(Answered, self.scope(), text=answer, turn=self.turn, final=False)

    def note(self, text: str, topic: Literal["info", "violation"] = "info") -> None:
        self.calls.recorder.add(Noted, self.scope(), topic=topic, text=text)
