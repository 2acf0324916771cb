"""One trial: open the environment, let the agent work, collect evidence, close. It touches no store."""

import asyncio
import time
from collections.abc import Mapping, Sequence
from contextlib import AsyncExitStack
from dataclasses import dataclass, replace

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage
from langsmith import tracing_context
from pydantic import JsonValue

from bakeoff.core.agent import Agent
from bakeoff.core.case import Case
from bakeoff.core.environment import Tool
from bakeoff.core.errors import GaveUp, ProviderError
from bakeoff.core.events import ROOT, USER, Answered, Noted
from bakeoff.core.model import Model
from bakeoff.core.text import duration
from bakeoff.core.transcript import replies
from bakeoff.core.trial import COUNTED, Contender, Status, Trial
from bakeoff.engine.trial.environments import Environments
from bakeoff.engine.trial.isolation.loader import IsolatedCode
from bakeoff.engine.trial.isolation.project_files import FileChanged
from bakeoff.engine.trial.outcome import check_not_cut, figures, status_for
from bakeoff.engine.trial.recording.attempt import RecordingAttempt
from bakeoff.engine.trial.recording.calls import Calls
from bakeoff.engine.trial.recording.recorder import Scope
from bakeoff.engine.trial.recording.tracebacks import describe, trace

_SECONDS_TO_UNWIND = 2
_SHORTEST_SUSPENSION = 1.5
"""A timer that is this many seconds late shows that bakeoff's own process did not run, as after Ctrl-Z."""


@dataclass(frozen=True)
class LoadedContender:
    """A contender with its code loaded and its models connected."""

    contender: Contender
    agent: Agent
    models: Mapping[str, Model]
    code: IsolatedCode | None = None
    """The part of its agent and tools that runs in another process."""


class TrialInProgress:
    def __init__(
        self,
        trial: Trial,
        case: Case,
        loaded: LoadedContender,
        unpaused: asyncio.Event,
        history: Sequence[BaseMessage] = (),
    ) -> None:
        """`history` holds the messages of a conversation that came before the case's own turns."""
        self._history, self._suspended = history, 0.0
        self._trial, self._case, self._loaded = trial, case, loaded
        self.calls = Calls(loaded.models, loaded.contender.limits, trial.seed or 0, unpaused)
        self._cancelled: asyncio.Future[str] = asyncio.get_running_loop().create_future()

    def cancel(self, reason: str) -> None:
        if not self._cancelled.done():
            self._cancelled.set_result(reason)

    async def run(self, environments: Environments) -> Trial:
        """Always returns the trial, however it ended."""
        evidence: dict[str, JsonValue] = {}
        answer: str | None = None
        worked = waited = None
        self.calls.simulator_models = environments.models
        try:
            async with AsyncExitStack() as stack:
                opened = await environments.open(self._case, self.calls, stack, self._loaded.code)
                self.calls.tools = {
                    tool.spec.name: self._described(tool) for each in opened for tool in each.tools
                }
                status, answer, problem = await self._attempt()
                worked, waited = self.calls.clock.read()
                # Evidence can take minutes of checks, and a cancelled trial is never scored.
                for environment in opened if status != "cancelled" else ():
                    evidence |= await environment.evidence()
                if self._loaded.code and status in COUNTED:
                    so_far = self._result(status, answer, problem, evidence, worked, waited)
                    evidence |= await self._loaded.code.conclude(self.calls, self._case, so_far)
        except FileChanged as error:
            status, answer, problem = "error", None, str(error)
        except Exception as error:  # noqa: BLE001 - an environment that breaks is not the agent's fault
            self.calls.recorder.add(Noted, Scope(), topic="traceback", text=trace(error))
            status, answer, problem = "error", None, f"The environment failed: {describe(error)}"
        self.calls.recorder.take()
        return self._result(status, answer, problem, evidence, worked, waited)

    def _result(
        self,
        status: Status,
        answer: str | None,
        problem: str | None,
        evidence: dict[str, JsonValue],
        worked: float | None,
        waited: float | None,
    ) -> Trial:
        events = list(self.calls.recorder.events)
        outcome = {"status": status, "answer": answer, "problem": problem, "evidence": evidence}
        if self._suspended or any(event.reply.cached for event in replies(events)):
            worked = None  # the time would be too long, or with a cached reply too short, to mean anything
        times = {"seconds": worked, "waited": waited, "retry_seconds": self.calls.retry_seconds}
        return self._trial.model_copy(update=outcome | times | figures(events) | {"events": events})

    def _described(self, tool: Tool) -> Tool:
        """The tool with this contender's description of it, if it has one."""
        text = self._loaded.contender.tool_descriptions.get(tool.spec.name)
        return (
            tool if text is None else replace(tool, spec=tool.spec.model_copy(update={"description": text}))
        )

    async def _attempt(self) -> tuple[Status, str | None, str | None]:
        self.calls.clock.start()
        # LangChain uploads every run when LANGSMITH_TRACING is set in the user's shell for other work.
        with tracing_context(enabled=False):
            work = asyncio.ensure_future(self._take_turns())
        try:
            await self._supervise(work)
        finally:
            finished = work.done()
            if work.cancel():
                await asyncio.wait([work], timeout=_SECONDS_TO_UNWIND)
            await self.calls.close()
        error = work.exception() if work.done() and not work.cancelled() else None
        if not finished and self._cancelled.done():
            return "cancelled", None, self._cancelled.result()
        error = self.calls.fatal or error or (GaveUp("It cancelled itself.") if work.cancelled() else None)
        if error is None:
            return "ok", work.result(), None
        if status := status_for(error):
            return status, None, str(error)
        self.calls.recorder.add(Noted, Scope(), topic="traceback", text=trace(error))
        return "failed", None, describe(error)

    async def _supervise(self, work: asyncio.Future[str]) -> None:
        """Returns when the work is done, cancelled, or out of working time."""
        while not (work.done() or self._cancelled.done()):
            if (left := self.calls.seconds_left()) <= 0:
                self.calls.fatal = self.calls.fatal or self._out_of_time()
                return
            # At most a second, because a cached reply uses up time at once.
            timeout, began = min(max(left, 0.02), 1), time.monotonic()
            await asyncio.wait([work, self._cancelled], timeout=timeout, return_when="FIRST_COMPLETED")
            if (waited := time.monotonic() - began) > timeout + _SHORTEST_SUSPENSION:
                self._suspended += waited

    def _out_of_time(self) -> Exception:
        if self._suspended:
            return ProviderError(
                f"Time ran out after bakeoff was suspended for about {duration(self._suspended)}. "
                "Resume the run to try again."
            )
        if (silence := self.calls.silence()) > self.calls.budget.limits.seconds / 2:
            return ProviderError(
                f"Time ran out while the server sent nothing for {duration(silence)}. Check the server, "
                "or raise --time-limit."
            )
        return self.calls.budget.out_of_time()

    async def _take_turns(self) -> str:
        history = list(self._history)
        recorder, answer = self.calls.recorder, ""
        for number, turn in enumerate(self._case.turns):
            prompt, start = self._case.text(turn), len(recorder.events)
            self.calls.say(USER, ROOT, prompt)
            self.calls.budget.steps = 0
            attempt = RecordingAttempt(
                self.calls,
                prompt,
                tuple(history),
                self._loaded.contender.options,
                number,
                last=number == len(self._case.followups),
                traceparent=self._trial.traceparent,
            )
            try:
                answer = await self._loaded.agent.work(attempt)
            except GaveUp:
                check_not_cut(None, recorder.events[start:])
                raise
            except Exception:
                # An agent's own code may have turned TurnEnded into another error.
                if not self.calls.final_calls:
                    raise
            if self.calls.fatal:
                raise self.calls.fatal
            answer = self.calls.take_final_calls() or answer
            check_not_cut(answer, recorder.events[start:])
            if not answer.strip():
                raise GaveUp("Its answer was empty.")
            recorder.add(Answered, Scope(), recipient=USER, text=answer, turn=number)
            history += [HumanMessage(prompt), AIMessage(answer)]
        return answer
