"""One trial's use of the process that runs a user's code: bakeoff's end of `worker._Worker`."""

import asyncio
import contextlib
import contextvars
import inspect
import itertools
import signal
import threading
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from contextlib import asynccontextmanager
from dataclasses import fields, replace
from functools import partial
from operator import attrgetter
from typing import Any, NoReturn

from pydantic import JsonValue

from bakeoff.core.case import Case
from bakeoff.core.environment import Environment, EnvironmentContext, Tool
from bakeoff.core.errors import GaveUp, LimitReached, ProviderError, UserError
from bakeoff.core.events import Noted
from bakeoff.core.model import Model
from bakeoff.core.text import listed
from bakeoff.core.trial import Trial
from bakeoff.engine.trial.isolation.channel import Disconnected, Peer
from bakeoff.engine.trial.isolation.forwarded import ModelFacts, TrialFacts
from bakeoff.engine.trial.isolation.processes import Process
from bakeoff.engine.trial.isolation.worker import Leftovers, LoadResult, OpenedEnvironment
from bakeoff.engine.trial.recording.attempt import RecordingAttempt
from bakeoff.engine.trial.recording.calls import Calls
from bakeoff.engine.trial.recording.recorder import Scope
from bakeoff.engine.trial.recording.tracebacks import ForwardedError, describe
from bakeoff.engine.trial.user_code.scorers import SCORED_INSIDE, FunctionScorer, InsideResult

_SECONDS_TO_ANSWER = 10
"""How long a process whose work was cut short gets to hand over its evidence and to close."""

_FORK_HINT = (
    "Importing your code started threads in a library, and some libraries hang or crash in a process that is "
    "then forked. If that is the cause, --isolation run is the cure."
)

READ_LATE = (
    "Your code read a file during a trial that is no part of the contender, so resume and diff will not notice "
    "an edit. If it is a prompt, read it at import, or keep it in a folder named prompts."
)
_STATE_LOST = "LookupError: the trial's process had ended, and with it the variables that this scorer reads."

_numbers = itertools.count(1)


class TrialProcess:
    def __init__(
        self, process: Process, calls: Calls, loaded: LoadResult, scorers: Mapping[str, FunctionScorer]
    ) -> None:
        self._scorers, self.leftovers = scorers, Leftovers()
        self._process, self._calls, self._loaded = process, calls, loaded
        self._number, self._over = next(_numbers), False
        self._attempt: RecordingAttempt | None = None
        self._has_evidence, self._cut_short = bool(scorers), False
        self._tool_context = contextvars.copy_context()
        """That of the latest tool call, so that an environment's messages are recorded in the caller's span."""
        self._peer = process.peer = process.peer or Peer(process.channel, self._handle)
        self._peer.handler = self._handle
        self._answering: set[asyncio.Task[Any]] = set()

    async def begin(self) -> None:
        calls = self._calls
        models, simulators = _facts(calls.models), _facts(calls.simulator_models)
        await self._run(
            "begin", TrialFacts(self._number, calls.budget.limits, calls.seed, models, simulators)
        )

    async def work(self, attempt: RecordingAttempt) -> str:
        self._attempt = attempt
        plain = (each.name for each in fields(attempt) if each.name not in ("calls", "scope", "members"))
        given = {name: getattr(attempt, name) for name in plain}
        tools = [tool.spec for tool in self._calls.tools.values()]
        try:
            return str(await self._run("work", given, tools, list(attempt.members)))
        finally:
            if self._cut_short or attempt.last:
                await self._cancel_calls()

    async def _cancel_calls(self) -> None:
        for task in self._answering:
            task.cancel()
        if self._answering:
            await asyncio.wait(self._answering)

    @asynccontextmanager
    async def open(
        self, name: str, settings: Mapping[str, JsonValue], context: EnvironmentContext
    ) -> AsyncIterator[Environment]:
        async def use(position: int, arguments: dict[str, JsonValue]) -> str:
            self._tool_context = contextvars.copy_context()
            return str(await self._run("use", name, position, arguments))

        opened: OpenedEnvironment = await self._run("open", name, dict(settings))
        self._has_evidence |= opened.has_evidence
        tools = [Tool(spec, partial(use, position)) for position, spec in enumerate(opened.tools)]
        evidence = partial(self._wind_up, "evidence", name)
        environment = _WithEvidence(tools, evidence) if opened.has_evidence else Environment(tools)
        environment.folder = opened.folder
        try:
            yield environment
        finally:
            await self._wind_up("close", name)

    async def conclude(self, case: Case, trial: Trial) -> dict[str, JsonValue]:
        """Notes the files that were read too late, and returns as evidence what the scorers give here."""
        if not self._cut_short and (late := await self._wind_up("late_files")):
            text = f"{READ_LATE} It read {listed(late, 3)}."
            self._calls.recorder.add(Noted, Scope(), topic="info", text=text)
        results: dict[str, JsonValue] = {}
        for ref, scorer in self._scorers.items():
            try:
                result = await self._wind_up("score", ref, scorer.settings(), case, trial)
            except (ForwardedError, UserError) as error:
                result = InsideResult(error=describe(error))
            results[scorer.key] = (result or InsideResult(error=_STATE_LOST)).model_dump(mode="json")
        return {SCORED_INSIDE: results} if results else {}

    async def end(self, *, keep: bool) -> bool:
        """Records the output, and kills the process unless it is wanted and sound. Returns whether it lives on."""
        if not self._cut_short:
            with contextlib.suppress(Disconnected, TimeoutError):
                self.leftovers = await asyncio.wait_for(self._peer.call("end"), _SECONDS_TO_ANSWER)
                self._over = True
        keep, self._over = keep and self._over, True
        await self._cancel_calls()
        if self.leftovers.childless and not keep:
            threading.Thread(target=self._process.stop, args=(True,), daemon=True).start()
        elif not keep:  # what it started may hold a port or a file that the next trial needs
            await asyncio.to_thread(self._process.stop)
        if printed := await asyncio.to_thread(self._process.output.take, *self._loaded.secrets):
            self._calls.recorder.add(Noted, Scope(), topic="output", text=printed)
        silent = self._cut_short and self._calls.fatal and not self._calls.budget.steps
        if silent and self._loaded.native_threads:
            self._calls.recorder.add(Noted, Scope(), topic="info", text=_FORK_HINT)
        return keep

    async def _run(self, *request: object) -> Any:
        try:
            return await self._peer.call(*request)
        except Disconnected:
            await self._fail()
        except asyncio.CancelledError:
            if request[0] == "work" or self._calls.seconds_left() <= 0:
                self._cut_short = True
                if not self._has_evidence:
                    await asyncio.to_thread(self._process.stop)
            raise

    async def _wind_up(self, *request: object) -> Any:
        """A process that has ended or hangs has nothing to give, and the trial's status already says why."""
        with contextlib.suppress(Disconnected, TimeoutError):
            return await asyncio.wait_for(
                self._peer.call(*request), _SECONDS_TO_ANSWER if self._cut_short else None
            )

    async def _fail(self) -> NoReturn:
        self._cut_short = True
        self._calls.fatal = self._calls.fatal or _ending(await asyncio.to_thread(self._process.stop))
        raise self._calls.fatal

    async def _handle(self, number: int, kind: str, *arguments: Any) -> Any:
        """Does what `ForwardedCalls` asks for."""
        calls = self._calls
        if number != self._number or self._over:
            raise LimitReached("The trial is over.")
        if task := asyncio.current_task():
            self._answering.add(task)
            task.add_done_callback(self._answering.discard)
        match kind, arguments:
            case "get", (name,):
                return attrgetter(name)(calls)
            case "call", ("say", args, _):
                return self._tool_context.copy().run(calls.say, *args)
            case "call", (name, args, kwargs):
                result = attrgetter(name)(calls)(*args, **kwargs)
                return await result if inspect.iscoroutine(result) else result
            case "fatal", (error,):
                calls.fatal = calls.fatal or error
            case "use", (name, given):
                return await calls.tools[name].call(given)
            case "member", (role, prompt, scope):
                assert self._attempt
                attempt = replace(self._attempt, prompt=prompt, scope=lambda: scope)
                return await attempt.members[role](attempt)


class _WithEvidence(Environment):
    def __init__(self, tools: list[Tool], evidence: Callable[[], Awaitable[Any]]) -> None:
        super().__init__(tools)
        self._evidence = evidence

    async def evidence(self) -> dict[str, JsonValue]:
        return await self._evidence() or {}


def _facts(models: Mapping[str, Model]) -> dict[str, ModelFacts]:
    return {role: ModelFacts(model.spec, model.context) for role, model in models.items()}


def _ending(exit_code: int | None) -> Exception:
    """A crash is the code's own fault. A process that something else killed is the machine's."""
    if exit_code is None or exit_code in (-9, -signal.SIGTERM):
        return ProviderError("The process of your code was killed, perhaps because memory ran out.")
    how = f"exited with code {exit_code}" if exit_code >= 0 else f"crashed ({signal.strsignal(-exit_code)})"
    return GaveUp(f"Its process {how}.")
