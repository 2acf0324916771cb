"""The `Calls` that a user's code gets in its own process. It forwards each call to the trial's real one."""

import asyncio
from collections.abc import Callable, Collection, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple, cast

from bakeoff.core.events import Event, ToolReturned
from bakeoff.core.model import Fragment, Message, Model, ModelSpec, Reply, Request, ToolCall
from bakeoff.core.trial import Limits
from bakeoff.engine.trial.isolation.channel import Peer
from bakeoff.engine.trial.recording.budget import Budget
from bakeoff.engine.trial.recording.calls import Calls
from bakeoff.engine.trial.recording.recorder import Recorder, Scope


class ModelFacts(NamedTuple):
    spec: ModelSpec
    context: int | None


class TrialFacts(NamedTuple):
    """What stays the same during a trial, and so is sent once."""

    number: int
    """Tells this trial's calls from those of a thread that an earlier trial left in the same process."""
    limits: Limits
    seed: int
    models: Mapping[str, ModelFacts]
    simulator_models: Mapping[str, ModelFacts]


class _Forwarded:
    """Stands for the part of the real `Calls` that has this name, and forwards its methods."""

    def __init__(self, name: str, ask: Callable[..., Any]) -> None:
        self._name, self._ask = name, ask

    def __getattr__(self, method: str) -> Callable[..., Any]:
        return lambda *args, **kwargs: self._ask("call", f"{self._name}.{method}", args, kwargs).result()


class _Recorder(_Forwarded):
    @property
    def events(self) -> list[Event]:
        return cast(list[Event], self._ask("get", "recorder.events").result())

    def stream(self, scope: Scope, call: int, fragment: Fragment) -> None:
        self._ask("call", "recorder.stream", (scope, call, fragment), {})  # no token waits for an answer


class _Budget(_Forwarded):
    def __init__(self, limits: Limits, ask: Callable[..., Any]) -> None:
        super().__init__("budget", ask)
        self.limits = limits

    @property
    def steps(self) -> int:
        return cast(int, self._ask("get", "budget.steps").result())


class ForwardedCalls(Calls):
    def __init__(self, peer: Peer, facts: TrialFacts) -> None:
        self._ask = partial(peer.ask, facts.number)
        super().__init__(cast(Mapping[str, Model], facts.models), facts.limits, facts.seed, asyncio.Event())
        self.simulator_models = cast(Mapping[str, Model], facts.simulator_models)
        self.recorder = cast(Recorder, _Recorder("recorder", self._ask))
        self.budget = cast(Budget, _Budget(facts.limits, self._ask))

    def __setattr__(self, name: str, value: object) -> None:
        """The real trial hears of a fatal error at once, because the agent may catch it and then hang."""
        if name == "fatal" and value is not None:
            self._ask("fatal", value)
        super().__setattr__(name, value)

    async def forward(self, *arguments: object) -> Any:
        with self.guard():
            return await asyncio.wrap_future(self._ask(*arguments))

    async def model(self, scope: Scope, request: Request) -> Reply:
        return cast(Reply, await self.forward("call", "model", (scope, request), {}))

    async def tool(self, scope: Scope, call: ToolCall, only: Collection[str] | None = None) -> ToolReturned:
        return cast(ToolReturned, await self.forward("call", "tool", (scope, call, only and tuple(only)), {}))

    async def ask(self, role: str, messages: Sequence[Message]) -> str:
        return cast(str, await self.forward("call", "ask", (role, tuple(messages)), {}))

    def say(self, actor: str, recipient: str, text: str) -> None:
        self._ask("call", "say", (actor, recipient, text), {}).result()

    async def from_any_loop(self, call: Any) -> Any:
        """A forwarded call is bound to no event loop."""
        return await call
