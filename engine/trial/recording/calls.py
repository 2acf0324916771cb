"""Making one trial's model and tool calls: recorded, timed and held to the budget."""

import asyncio
import json
import math
import time
from collections.abc import Collection, Coroutine, Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, TypeVar

from langchain_core.runnables.config import var_child_runnable_config
from pydantic import JsonValue

from bakeoff.core.environment import Tool
from bakeoff.core.errors import ContextOverflow, LimitReached, ProviderError, ToolError, TurnEnded, suggest
from bakeoff.core.events import ModelReplied, Noted, Said, ToolReturned
from bakeoff.core.model import Fragment, Message, Model, Notice, Reply, Request, ToolCall, ToolSpec
from bakeoff.core.trial import MAIN, Limits
from bakeoff.engine.trial.recording.budget import Budget, Clock
from bakeoff.engine.trial.recording.recorder import Recorder, Scope
from bakeoff.engine.trial.recording.tracebacks import describe, trace

T = TypeVar("T")

_TOOL_SPAN: ContextVar[int] = ContextVar("tool_span", default=0)
"""The span in which the running tool was called. Its environment's messages are recorded there."""


class Calls:
    """Makes every model and tool call of one trial. It is also the environments' `EnvironmentContext`."""

    def __init__(
        self, models: Mapping[str, Model], limits: Limits, seed: int, unpaused: asyncio.Event
    ) -> None:
        self.recorder = Recorder()
        self.budget = Budget(limits)
        self.clock = Clock()
        self.models = models
        self.simulator_models: Mapping[str, Model] = {}
        self.tools: dict[str, Tool] = {}
        self.final_calls: list[ToolCall] = []
        """This turn's calls of tools that end it."""
        self.fatal: Exception | None = None
        """The error that ends the trial, kept here because an agent's code may catch it."""
        self.retry_seconds = 0.0
        self.seed = seed
        self._unpaused = unpaused
        self._loop = asyncio.get_running_loop()
        self._streams: set[_Stream] = set()
        self._tasks: set[asyncio.Task[Any]] = set()
        self._noted: set[str] = set()
        self._over = False

    @contextmanager
    def guard(self) -> Iterator[None]:
        """Refuses calls once the trial is over or has had a fatal error, and records the first such error."""
        if self._over:
            raise LimitReached("The trial is over.")
        if self.fatal:
            raise self.fatal
        try:
            yield
        except (ProviderError, ContextOverflow, LimitReached) as error:
            self.fatal = self.fatal or error
            raise

    async def model(self, scope: Scope, request: Request) -> Reply:
        if self.final_calls:
            raise TurnEnded
        with self.guard(), self.clock.call():
            self.budget.step()
            model = self.models.get(scope.role) or self.models[MAIN]
            called = self.recorder.model_called(
                scope, model.spec.ref, request.model_copy(update={"seed": self.seed})
            )
            stream = _Stream(self, scope, called.seq)
            self._streams.add(stream)
            try:
                if not self._unpaused.is_set():
                    stream.emit(Notice("waiting", "paused"))
                    await self._unpaused.wait()
                    stream.emit(Notice("resumed"))
                reply = await model.stream(request.model_copy(update={"seed": called.seed}), stream.emit)
            finally:
                stream.end_wait()
                self._streams.discard(stream)
            self.clock.refund(reply.server_wait)
            self.recorder.add(ModelReplied, scope, call=called.seq, reply=reply)
            self.budget.spend(reply.usage)
            if self.clock.saved and self.seconds_left() <= 0:
                raise self.budget.out_of_time()
            return reply

    def seconds_left(self) -> float:
        return self.budget.limits.seconds - self.clock.read()[0] - self.clock.saved

    async def tool(self, scope: Scope, call: ToolCall, only: Collection[str] | None = None) -> ToolReturned:
        with self.guard():
            called, began, failed = self.recorder.tool_called(scope, call), time.monotonic(), True
            # A call of an unknown tool ends the turn too, if every tool would have.
            meant = [self.tools[call.name]] if call.name in self.tools else self.tools.values()
            if meant and all(tool.final for tool in meant):
                self.final_calls.append(call)
            outer = _TOOL_SPAN.set(scope.span)
            try:
                tool = self._find(call.name, self.tools if only is None else only)
                text, failed = await tool.call(_coerced_arguments(call, tool.spec)), False
            except ToolError as error:
                text = f"Error: {error}"
            except (ProviderError, ContextOverflow, LimitReached):
                raise
            except Exception as error:  # noqa: BLE001 - a tool may be a user's code
                self.recorder.add(Noted, scope, topic="traceback", text=trace(error))
                text = f"Error: {describe(error)}"
            finally:
                _TOOL_SPAN.reset(outer)
            seconds = time.monotonic() - began
            return self.recorder.add(
                ToolReturned, scope, call=called.seq, text=text, failed=failed, seconds=seconds
            )

    def take_final_calls(self) -> str:
        """The calls that ended the turn, written as its answer. Empty if there were none."""
        calls, self.final_calls = self.final_calls, []
        return "\n".join(
            f"{call.name}({call.malformed or json.dumps(call.arguments, ensure_ascii=False)})"
            for call in calls
        )

    def _find(self, name: str, allowed: Collection[str]) -> Tool:
        offered = f"Tools: {', '.join(allowed) or 'none'}."
        if name not in self.tools:
            raise ToolError(f"There is no tool named '{name}'.{suggest(name, allowed)} {offered}")
        if name not in allowed:
            raise ToolError(f"{name} is not yours to use. {offered}")
        return self.tools[name]

    def say(self, actor: str, recipient: str, text: str) -> None:
        self.recorder.add(Said, Scope(_TOOL_SPAN.get(), actor), recipient=recipient, text=text)

    def has_model(self, role: str) -> bool:
        return role in self.simulator_models

    async def ask(self, role: str, messages: Sequence[Message]) -> str:
        """Calls a simulator's model. The time counts as waiting, and a failure is not the agent's fault."""
        with self.guard(), self.clock.call(), self.clock.waiting():
            model, scope = self.simulator_models[role], Scope(_TOOL_SPAN.get(), role, role)
            request = Request(messages=tuple(messages), seed=self.seed)
            called = self.recorder.model_called(scope, model.spec.ref, request)
            try:
                reply = await model.stream(request.model_copy(update={"seed": called.seed}), lambda _: None)
            except (ProviderError, ContextOverflow) as error:
                raise ProviderError(f"The {role} failed. {error}") from None
            self.recorder.add(ModelReplied, scope, call=called.seq, reply=reply, billed=False)
            return reply.text

    async def from_any_loop(self, call: Coroutine[Any, Any, T]) -> T:
        """Clients and environments belong to the engine's event loop; users' agents run on another."""
        if asyncio.get_running_loop() is self._loop:
            return await call
        return await asyncio.wrap_future(asyncio.run_coroutine_threadsafe(self._tracked(call), self._loop))

    def from_any_thread(self, call: Coroutine[Any, Any, T]) -> T:
        return asyncio.run_coroutine_threadsafe(self._tracked(call), self._loop).result()

    async def _tracked(self, call: Coroutine[Any, Any, T]) -> T:
        # What happens from here on is recorded here, and must not reach the agent's callbacks as well.
        var_child_runnable_config.set(None)
        task = asyncio.ensure_future(call)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        return await task

    def silence(self) -> float:
        """The longest time that a call now under way has had nothing from its server."""
        return max((time.monotonic() - each.heard for each in self._streams if not each.waiting), default=0)

    def first_time(self, text: str) -> bool:
        """Whether this note is new in the trial. It counts as seen from now on."""
        new = text not in self._noted
        self._noted.add(text)
        return new

    async def close(self) -> None:
        """Cancels the open calls. An agent's thread cannot be cancelled, so its later calls are refused."""
        self._over = True
        for task in self._tasks:
            task.cancel()
        if self._tasks:
            await asyncio.wait(self._tasks)


class _Stream:
    """Receives what one model call emits."""

    def __init__(self, calls: Calls, scope: Scope, call: int) -> None:
        self._calls, self._scope, self._call = calls, scope, call
        self.heard = time.monotonic()
        self.waiting: Notice | None = None
        self._saved_before = calls.clock.saved

    def emit(self, piece: Fragment | Notice) -> None:
        self.end_wait()
        if isinstance(piece, Fragment):
            self._calls.recorder.stream(self._scope, self._call, piece)
            return
        if piece.kind in ("waiting", "retry"):
            self._calls.clock.refund(piece.lost)
            self._calls.retry_seconds += piece.lost
            self._calls.clock.wait()
            self.waiting = piece
        elif piece.kind == "cached":
            self._calls.clock.saved = max(self._calls.clock.saved, self._saved_before + piece.saved)
        if piece.kind != "text_tools" or self._calls.first_time(piece.text):
            self._calls.recorder.add(Noted, self._scope, topic=piece.kind, text=piece.text, call=self._call)

    def end_wait(self) -> None:
        now = time.monotonic()
        if self.waiting:
            self._calls.clock.resume()
            if self.waiting.kind == "retry":
                self._calls.retry_seconds += now - self.heard
        self.waiting, self.heard = None, now


_TYPES: dict[str, type | tuple[type, ...]] = {
    "integer": int,
    "number": (int, float),
    "boolean": bool,
    "array": list,
    "object": dict,
}


def _coerced_arguments(call: ToolCall, spec: ToolSpec) -> dict[str, JsonValue]:
    """Converts a call's arguments to the tool's types, as models send 12000 for "12000" and the reverse."""
    schema: dict[str, Any] = spec.parameters
    declared = schema.get("properties", {})
    takes = f"{spec.name} takes: {', '.join(declared) or 'no arguments'}."
    if call.malformed is not None:
        raise ToolError(f"The arguments are not a JSON object. {takes}")
    if missing := [name for name in schema.get("required", ()) if call.arguments.get(name) is None]:
        raise ToolError(f"The argument '{missing[0]}' is missing. {takes}")
    return {name: _converted(value, declared.get(name)) for name, value in call.arguments.items()}


def _converted(value: JsonValue, schema: object) -> JsonValue:
    wanted = schema.get("type") if isinstance(schema, dict) else None
    if wanted == "string" and value is not None and not isinstance(value, str):
        return json.dumps(value, ensure_ascii=False)
    if isinstance(wanted, str) and wanted in _TYPES and isinstance(value, str):
        try:
            parsed: JsonValue = json.loads(value)
        except (ValueError, RecursionError):
            return value
        finite = not isinstance(parsed, float) or math.isfinite(parsed)
        if finite and isinstance(parsed, _TYPES[wanted]):
            return parsed
    return value
