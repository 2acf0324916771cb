"""One contender, ready to answer messages. Each is a trial like any other, except that it is not stored."""

import asyncio
import logging
import uuid
from collections import OrderedDict
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from pathlib import Path
from typing import NamedTuple

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage
from pydantic import JsonValue

import bakeoff
from bakeoff.core.case import Case
from bakeoff.core.environment import Environment
from bakeoff.core.errors import UserError
from bakeoff.core.experiment import Experiment
from bakeoff.core.record import fingerprint
from bakeoff.core.trial import MAIN, Limits, Trial
from bakeoff.datasets.load import load
from bakeoff.engine.remote.steps import Step
from bakeoff.engine.run.contenders import ContenderLoader, providers_for
from bakeoff.engine.serving.steps import outcome_of, steps_of
from bakeoff.engine.store.connection import now
from bakeoff.engine.tracing.ids import TraceParent
from bakeoff.engine.tracing.spans import Traced
from bakeoff.engine.tracing.tracer import Tracer
from bakeoff.engine.trial.environments import Environments
from bakeoff.engine.trial.execution import LoadedContender, TrialInProgress
from bakeoff.engine.trial.recording.calls import Calls

REMEMBERED = 1000
"""How many conversations, and how many tasks, are kept."""
_FLUSH = 0.1

Settings = dict[str, dict[str, JsonValue]]
Tell = Callable[[Sequence[Step]], Awaitable[None]]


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
        """What each is for."""
        self.environments: list[str] = []
        """Those that serve a caller's case as well from here: they leave no evidence to score."""
        self._loaded, self._environments, self._wanted = loaded, environments, wanted
        self._names = list(dict.fromkeys([*wanted, *experiment.tools]))
        self._slots, self._unpaused = asyncio.Semaphore(self.concurrency), asyncio.Event()
        self._unpaused.set()
        self.tracer, self._warned = Tracer.of(experiment, REMEMBERED), set[str]()
        self._histories = OrderedDict[str, list[BaseMessage]]()

    @property
    def revision(self) -> str:
        return f"{bakeoff.__version__}+{fingerprint(self.contender.id, self.tools, self._wanted)}"

    async def open_once(self) -> None:
        """So that an environment that cannot open is found before the first message."""
        case = self._case("check", "")
        await self._environments.check([case], references=False)
        async with AsyncExitStack() as stack:
            opened = await self._environments.open(case, Calls({}, Limits(), 0, self._unpaused), stack)
            self.tools = {tool.spec.name: tool.spec.description for each in opened for tool in each.tools}
            named = zip(self._names, opened, strict=False)
            self.environments = [name for name, each in named if type(each).evidence is Environment.evidence]

    async def answer(self, request: Request, tell: Tell) -> Trial:
        """`tell` is given the steps as they happen."""
        loop = asyncio.get_running_loop()
        asked, case = loop.time(), self._case(uuid.uuid4().hex, request.text)
        async with self._slots:
            queued, history = loop.time() - asked, self._histories.get(request.context, [])
            trial = Trial(case=case.id, contender=self.contender.label, seed=request.seed, started=now())
            caller = TraceParent.parse(request.traceparent)
            top = self.tracer.top(trial, caller)
            trial = trial.model_copy(update={"traceparent": str(top) if top else None})
            underway = TrialInProgress(trial, case, self._loaded, self._unpaused, history)
            work = asyncio.ensure_future(underway.run(self._environments))
            try:
                told = await _relay(underway, work, tell)
            finally:
                underway.cancel("The caller cancelled it.")
                trial = await work
                if top and top.sampled:
                    self._trace(
                        Traced(trial, case, self.contender, top, {}, None, caller.span if caller else None)
                    )
        if trial.answer is not None:
            self._histories[request.context] = [*history, HumanMessage(request.text), AIMessage(trial.answer)]
            self._histories.move_to_end(request.context)
            if len(self._histories) > REMEMBERED:
                self._histories.popitem(last=False)
        outcome = outcome_of(trial.model_copy(update={"waited": (trial.waited or 0) + queued}))
        await tell([*steps_of(trial.events[told:]), outcome])
        return trial

    def _trace(self, traced: Traced) -> None:
        self.tracer.add(lambda: traced)
        for problem in set(self.tracer.problems) - self._warned:
            self._warned.add(problem)
            logging.getLogger(__name__).warning("Tracing: %s", problem)

    def _case(self, name: str, prompt: str) -> Case:
        return Case(id=name, prompt=prompt, environment=self._wanted)


async def _relay(underway: TrialInProgress, work: asyncio.Future[Trial], tell: Tell) -> int:
    """Returns when the work is done, with how many of its events have been told."""
    told = 0
    while not (await asyncio.wait([work], timeout=_FLUSH))[0]:
        told += len(events := underway.calls.recorder.take())
        if steps := list(steps_of(events)):
            await tell(steps)
    return told


@asynccontextmanager
async def hosting(experiment: Experiment) -> AsyncIterator[Host]:
    if len(experiment.agents) + len(experiment.contenders) != 1 or len(experiment.models) > 1:
        raise UserError("Serve one agent on one model: bakeoff serve --agent react --model ollama:qwen3:8b")
    folder = Path.cwd()
    wanted, loader = _environment_of(load(experiment, None).cases), ContenderLoader(experiment, folder)
    if loader.lacks_model:
        raise UserError("This agent needs a model. Name one with --model; to see them, run: bakeoff models")
    async with providers_for(experiment) as providers:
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
                    f"The environment '{name}' differs from case to case, and a served agent is not told the "
                    "case. Evaluate this dataset with: bakeoff run"
                )
    return wanted
