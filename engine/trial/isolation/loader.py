"""Loading a run's agents and tools, each agent in a process of its own together with the tools."""

import asyncio
import os
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from functools import partial
from pathlib import Path
from typing import Self

from pydantic import JsonValue

from bakeoff.core import registry
from bakeoff.core.agent import Agent, Attempt
from bakeoff.core.case import Case
from bakeoff.core.errors import UserError
from bakeoff.core.experiment import Experiment
from bakeoff.core.record import fingerprint
from bakeoff.core.score import Scorer
from bakeoff.core.text import listed, one_line
from bakeoff.core.trial import Trial
from bakeoff.engine.config.program_refs import is_program
from bakeoff.engine.trial.isolation import interpreters, processes
from bakeoff.engine.trial.isolation.channel import Disconnected
from bakeoff.engine.trial.isolation.interpreters import CannotStart, Interpreter
from bakeoff.engine.trial.isolation.processes import Process
from bakeoff.engine.trial.isolation.project_files import FileChanged, project_folders
from bakeoff.engine.trial.isolation.trial_process import TrialProcess
from bakeoff.engine.trial.isolation.worker import LoadRequest, LoadResult
from bakeoff.engine.trial.programs.agent import Program
from bakeoff.engine.trial.recording.attempt import RecordingAttempt
from bakeoff.engine.trial.recording.calls import Calls
from bakeoff.engine.trial.user_code import in_memory
from bakeoff.engine.trial.user_code.agents import resolve_agent
from bakeoff.engine.trial.user_code.files import library_path
from bakeoff.engine.trial.user_code.langgraph_json import graph_refs
from bakeoff.engine.trial.user_code.loading import shown, split
from bakeoff.engine.trial.user_code.scorers import FunctionScorer
from bakeoff.engine.trial.user_code.shared_state import shared_variable

_UNSEEN_STATE = (
    "Warning: the scorer {scorer} reads {name}, but will not see what a trial does to it, because trials run in "
    "another process. Make it a function that is named as FILE.py:NAME and run without a cluster, or have it "
    "read the tool calls from `trial`."
)


def is_isolated(ref: str) -> bool:
    """Whether an agent or a tool is named by file or module, and was not handed to the Python API as an object."""
    return split(ref)[0] not in ("", "__main__") and not in_memory.is_callers(ref)


class IsolatedCode:
    """An agent and the run's tools, or the tools alone, imported in another process."""

    def __init__(self, interpreter: Interpreter, request: LoadRequest, *, keep: bool) -> None:
        self._interpreter, self._request, self._keep = interpreter, request, keep
        self._trials: dict[Calls, TrialProcess] = {}
        self.scorers: dict[str, FunctionScorer] = {}
        """Those that read this code's variables, and so run in the trial's process."""
        self._turn = asyncio.Lock()
        self._slow_imports: set[str] = set()
        """What trials have imported, as `init_chat_model` does. It is not to count toward every trial's time."""
        self._process: Process | None
        """The one that is ready for the next trial."""
        process, self.loaded = self._load(request)
        self._original = process if self.loaded.forks else None
        self._process = None if self.loaded.forks else process

    @property
    def files(self) -> dict[str, str]:
        return {path: file.hash for path, file in self.loaded.files.items()}

    async def work(self, attempt: Attempt) -> str:
        assert isinstance(attempt, RecordingAttempt)
        return await self._trials[attempt.calls].work(attempt)

    async def conclude(self, calls: Calls, case: Case, trial: Trial) -> dict[str, JsonValue]:
        return await self._trials[calls].conclude(case, trial)

    @asynccontextmanager
    async def trial(self, calls: Calls) -> AsyncIterator[TrialProcess]:
        # Trials take turns in a process that is kept, so that its output, a hang or a crash belongs to one of them.
        async with self._turn if self._keep else asyncio.Lock():
            process = await self._next_process()
            trial = self._trials[calls] = TrialProcess(process, calls, self.loaded, self.scorers)
            try:
                await trial.begin()
                yield trial
            finally:
                del self._trials[calls]
                try:
                    if await trial.end(keep=self._keep):
                        self._process = process
                    self._slow_imports |= trial.leftovers.slow_imports
                except asyncio.CancelledError:
                    process.stop()
                    raise

    def close(self) -> None:
        for process in filter(None, (self._process, self._original)):
            process.close()
        self._process = None

    async def _next_process(self) -> Process:
        if self._original:
            # The next trial's copy starts up while this one waits for its model.
            fork = partial(self._original.fork, sorted(self._slow_imports))
            ready, self._process = self._process or fork(), fork()
            return ready
        if process := self._process:
            self._process = None
            return process
        process, again = await asyncio.to_thread(self._load, self._request._replace(fork=False))
        now = {path: file.hash for path, file in again.files.items()}
        if changed := next((path for path, before in self.files.items() if now.get(path) != before), None):
            process.close()
            raise FileChanged(changed)
        return process

    def _load(self, request: LoadRequest) -> tuple[Process, LoadResult]:
        process = self._interpreter.new_process()
        try:
            process.channel.send(request)
            if isinstance(result := process.channel.receive(), Exception):
                raise result
        except Disconnected:
            process.close()
            printed = one_line(process.output.take()[-300:], 300)
            raise UserError(
                f"Importing {request.agent or ', '.join(request.tools)} ended its process with exit code "
                f"{process.stop()}. {printed or 'Try to run that file with Python.'}"
            ) from None
        except BaseException:
            process.close()
            raise
        process.output.take()  # what the import printed belongs to no trial
        self._interpreter.needed |= result.slow_imports
        return process, result


class UserCode:
    """The agents and tools of one run, loaded anew for it. Closing it ends their processes."""

    def __init__(self, experiment: Experiment, folder: Path) -> None:
        self.remarks: list[str] = []
        self._experiment, self.folder = experiment, folder
        names = dict.fromkeys(registry.with_path(ref)[0] for ref in experiment.tools)
        self._tools = list(filter(is_isolated, names))
        self._loaded: dict[str | None, IsolatedCode] = {}
        self._programs: dict[str, Program] = {}
        self._interpreters: dict[str, Interpreter] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for code in self._loaded.values():
            code.close()
        for interpreter in self._interpreters.values():
            interpreter.close()

    def agent(self, ref: str) -> Agent:
        if is_program(ref):
            keys = [each.key_env for each in self._experiment.endpoints.values() if each.key_env]
            program = self._programs[ref] = Program(ref, self.folder, keys)
            return Agent(program, source_hash=fingerprint(*(file.hash for file in program.files.values())))
        graphs = graph_refs(ref, self.folder)
        if len(graphs) > 1:
            raise UserError(f"{ref} has several graphs. Name one: {listed(graphs, 12, 'or')}")
        full = graphs[0] if graphs else ref
        if not is_isolated(full):
            return resolve_agent(full, self.folder, self._experiment.prices)
        code = self._loaded[ref] = self._loaded.get(ref) or self._load(full)
        return Agent(code.work, **code.loaded.agent)

    def code_for(self, ref: str) -> IsolatedCode | None:
        """What runs outside in the trials of an agent that is loaded already. None if nothing does."""
        if ref not in self._loaded and self._tools and None not in self._loaded:
            self._loaded[None] = self._load(None)
        return self._loaded.get(ref) or self._loaded.get(None)

    def files_of(self, ref: str) -> dict[str, str]:
        code = self.code_for(ref)
        if ref in self._programs:
            return {name: file.hash for name, file in self._programs[ref].files.items()}
        return code.files if code else {}

    def take_scorers(self, scorers: Mapping[str, Scorer]) -> None:
        """Moves those that read the loaded code's variables into its trials, and warns of any that cannot move."""
        for code in self._loaded.values():
            files = [(self.folder / name).resolve() for name in code.files]
            for ref, scorer in scorers.items():
                if not (name := shared_variable(scorer, files)):
                    continue
                if isinstance(scorer, FunctionScorer) and is_isolated(ref) and not self._experiment.scheduler:
                    code.scorers[ref] = scorer
                elif (remark := _UNSEEN_STATE.format(scorer=shown(ref), name=name)) not in self.remarks:
                    self.remarks.append(remark)

    def offered_by(self, file: str) -> list[str]:
        code = self._loaded[file] = self._load(file, listing=True)
        return list(code.loaded.offered)

    def texts(self) -> dict[str, str]:
        """The text of the files that were read, by hash."""
        owners: list[LoadResult | Program] = [
            *(code.loaded for code in self._loaded.values()),
            *self._programs.values(),
        ]
        files = (file for owner in owners for file in owner.files.values())
        return {file.hash: file.text for file in files if file.text is not None}

    def _load(self, agent: str | None, *, listing: bool = False) -> IsolatedCode:
        experiment, folder, name = self._experiment, self.folder, agent or self._tools[0]
        keep = experiment.isolation == "run"
        fork = processes.CAN_FORK and not keep
        request = LoadRequest(
            agent, self._tools, folder, experiment.prices, dict(os.environ), (), fork, listing
        )
        if experiment.python:
            python: str | None = interpreters.named_python(experiment.python, folder)
        else:
            python = interpreters.project_python(project_folders(name, folder))
        code = self._load_with(python, request, keep)
        if fork and not code.loaded.forks:
            self.remarks.append(
                f"Importing {name} leaves a thread, a file or a connection open, so each trial imports it anew. "
                "If that is slow, --isolation run keeps one process, and with it the state between trials."
            )
        return code

    def _load_with(self, python: str | None, request: LoadRequest, keep: bool) -> IsolatedCode:
        """If a `.venv` that nobody asked for is of no use, bakeoff's own Python may still do."""
        own = partial(IsolatedCode, interpreters.OWN, request._replace(path=library_path()), keep=keep)
        if python is None or interpreters.is_own(python):
            return own()
        try:
            return IsolatedCode(
                self._interpreters.setdefault(python, Interpreter(python)), request, keep=keep
            )
        except CannotStart as error:
            if self._experiment.python:
                raise UserError(f"{error} {interpreters.WAYS_OUT}") from None
            remark = f"{error} Your code runs on bakeoff's own Python instead."
        self.remarks.append(remark)
        try:
            return own()
        except UserError as error:
            raise UserError(f"{remark} {error}") from None
