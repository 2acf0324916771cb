"""Answers messages with one contender. Each message is a trial like any other, except that it is not stored."""

import asyncio
import json
import logging
import uuid
from collections import OrderedDict
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Iterator, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from pathlib import Path
from typing import Any, NamedTuple

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage
from pydantic import JsonValue

import bakeoff
from bakeoff.core import events as ev
from bakeoff.core.case import Case
from bakeoff.core.environment import Environment
from bakeoff.core.errors import UserError
from bakeoff.core.experiment import Experiment
from bakeoff.core.record import fingerprint
from bakeoff.core.trial import MAIN, Limits, Trial
from bakeoff.datasets.load import load
from bakeoff.engine.remote.steps import Step, Unseen
from bakeoff.engine.run.contenders import ContenderLoader, providers_for
from bakeoff.engine.store.connection import now
from bakeoff.engine.tracing.ids import TraceParent
from bakeoff.engine.tracing.spans import Traced
from bakeoff.engine.tracing.tracer import Tracer
from bakeoff.engine.trial.environments import Environments
from bakeoff.engine.trial.execution import LoadedContender, TrialInProgress
from bakeoff.engine.trial.isolation.loader import UserCode
from bakeoff.engine.trial.recording.calls import Calls

MAX_REMEMBERED = 1000
"""How many conversations, and how many tasks, are kept."""
_FLUSH = 0.1

Settings = dict[str, dict[str, JsonValue]]
SendSteps = Callable[[Sequence[Step]], Awaitable[None]]


class Request(NamedTuple):
    text: str
    context: str
    seed: int
    traceparent: str | None = None


class Host:
    def __init__(
        self, experiment: Experiment, loaded: LoadedContender, environments: Environments, wanted: Settings
    ) -> None:
        self.contender, model = loaded.contender, loaded.models.get(MAIN)
        self.concurrency = model.concurrency if model else experiment.concurrency or loaded.agent.concurrency
        self.tools: dict[str, str] = {}
        """Each tool's description, by name."""
        self.environments: list[str] = []
        """The environments that can run here instead of at the caller, because they leave no evidence to score."""
        self._loaded, self._environments, self._wanted = loaded, environments, wanted
        self._names = list(dict.fromkeys([*wanted, *experiment.tools]))
        self._slots, self._unpaused = asyncio.Semaphore(self.concurrency), asyncio.Event()
        self._unpaused.set()
        self.tracer, self._warned = Tracer.of(experiment, MAX_REMEMBERED), set[str]()
        self._histories = OrderedDict[str, list[BaseMessage]]()

    @property
    def revision(self) -> str:
        return f"{bakeoff.__version__}+{fingerprint(self.contender.id, self.tools, self._wanted)}"

    async def open_once(self) -> None:
        """Opens the environments once, to list their tools and to find faults before the first message."""
        case = self._case("check", "")
        await self._environments.check([case], references=False, code=self._loaded.code)
        async with AsyncExitStack() as stack:
            calls = Calls({}, Limits(), 0, self._unpaused)
            opened = await self._environments.open(case, calls, stack, self._loaded.code)
            self.tools = {tool.spec.name: tool.spec.description for each in opened for tool in each.tools}
            named = zip(self._names, opened, strict=False)
            self.environments = [name for name, each in named if type(each).evidence is Environment.evidence]

    async def answer(self, request: Request, send_steps: SendSteps) -> Trial:
        """Runs one message as a trial, and calls `send_steps` with its steps as they happen."""
        loop = asyncio.get_running_loop()
        asked, case = loop.time(), self._case(uuid.uuid4().hex, request.text)
        async with self._slots:
            queued, history = loop.time() - asked, self._histories.get(request.context, [])
            trial = Trial(case=case.id, contender=self.contender.label, seed=request.seed, started=now())
            caller = TraceParent.parse(request.traceparent)
            top = self.tracer.top(trial, caller)
            trial = trial.model_copy(update={"traceparent": str(top) if top else None})
            in_progress = TrialInProgress(trial, case, self._loaded, self._unpaused, history)
            work = asyncio.ensure_future(in_progress.run(self._environments))
            try:
                sent = await _relay(in_progress, work, send_steps)
            finally:
                in_progress.cancel("The caller cancelled it.")
                trial = await work
                if top and top.sampled:
                    self._trace(
                        Traced(trial, case, self.contender, top, {}, None, caller.span if caller else None)
                    )
        if trial.answer is not None:
            self._histories[request.context] = [*history, HumanMessage(request.text), AIMessage(trial.answer)]
            self._histories.move_to_end(request.context)
            if len(self._histories) > MAX_REMEMBERED:
                self._histories.popitem(last=False)
        outcome = outcome_of(trial.model_copy(update={"waited": (trial.waited or 0) + queued}))
        await send_steps([*steps_of(trial.events[sent:]), outcome])
        return trial

    def _trace(self, traced: Traced) -> None:
        self.tracer.add(lambda: traced)
        for problem in set(self.tracer.problems) - self._warned:
            self._warned.add(problem)
            logging.getLogger(__name__).warning("Tracing: %s", problem)

    def _case(self, name: str, prompt: str) -> Case:
        return Case(id=name, prompt=prompt, environment=self._wanted)


async def _relay(in_progress: TrialInProgress, work: asyncio.Future[Trial], send_steps: SendSteps) -> int:
    """Sends steps until the trial ends. Returns how many of its events have been sent."""
    sent = 0
    while not (await asyncio.wait([work], timeout=_FLUSH))[0]:
        sent += len(events := in_progress.calls.recorder.take())
        if steps := list(steps_of(events)):
            await send_steps(steps)
    return sent


@asynccontextmanager
async def hosting(experiment: Experiment) -> AsyncIterator[Host]:
    if len(experiment.agents) + len(experiment.contenders) != 1 or len(experiment.models) > 1:
        raise UserError("Serve one agent on one model: bakeoff serve --agent react --model ollama:qwen3:8b")
    folder = Path.cwd()
    wanted = _environment_of(load(experiment, None).cases)
    async with providers_for(experiment) as providers, AsyncExitStack() as stack:
        loader = ContenderLoader(experiment, stack.enter_context(UserCode(experiment, folder)))
        if loader.lacks_model:
            raise UserError(
                "This agent needs a model. Name one with --model; to see them, run: bakeoff models"
            )
        [loaded] = await loader.connect(providers, experiment.models)
        host = Host(experiment, loaded, Environments(experiment, folder), wanted)
        await host.open_once()
        try:
            yield host
        finally:
            for sentence in await host.tracer.close():
                logging.getLogger(__name__).warning(sentence)


def _environment_of(cases: Sequence[Case]) -> Settings:
    wanted: Settings = {}
    for case in cases:
        for name, settings in case.environment.items():
            if wanted.setdefault(name, settings) != settings:
                raise UserError(
                    f"The environment '{name}' differs from case to case, and a served agent is not sent the "
                    "case. Evaluate this dataset with: bakeoff run"
                )
    return wanted


def steps_of(events: Iterable[ev.Event]) -> Iterator[Step]:
    """The events that the caller may see. Prompts and tracebacks are left out."""
    for event in events:
        if fields := _fields(event):
            # At the top of a span the actor follows from the span, and only a peer needs naming.
            actor = "" if event.span or event.actor == ev.ROOT else event.actor
            yield Step.model_validate(
                {"id": str(event.seq), "within": str(event.span or ""), "actor": actor} | fields
            )


def outcome_of(trial: Trial) -> Step:
    counts: dict[Unseen, int | None] = {"tool_calls": trial.tool_calls, "model_calls": trial.model_calls}
    unseen = tuple(name for name, count in counts.items() if count is None)
    return Step(type="outcome", id="0", status=trial.status, waited=trial.waited, unseen=unseen)


def _fields(event: ev.Event) -> dict[str, Any] | None:
    match event:
        case ev.ModelReplied(billed=True):
            fields = event.reply.model_dump(include={"text", "thinking", "finish", "seconds"})
            return {"type": "model_reply", **fields, **event.reply.usage.model_dump()}
        case ev.ToolCalled():
            arguments = event.call.malformed or json.dumps(event.call.arguments)
            return {"type": "tool_call", "name": event.call.name, "arguments": arguments}
        case ev.ToolReturned():
            fields = event.model_dump(include={"text", "failed", "seconds"})
            return {"type": "tool_result", "id": str(event.call), **fields}
        case ev.SpanStarted():
            return {"type": "delegation", "name": event.recipient, "text": event.text}
        case ev.SpanEnded():
            return {"type": "report", "id": str(event.span), "text": event.text}
        case ev.Answered(final=False):
            return {"type": "draft", "text": event.text}
    return None
