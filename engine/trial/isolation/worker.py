"""What runs in the process of a user's code: it imports that code, and then works on trials as it is told."""

import asyncio
import contextlib
import faulthandler
import gc
import importlib
import io
import os
import sys
import threading
import time
from collections.abc import Mapping, Sequence, Set
from contextlib import AsyncExitStack
from dataclasses import fields
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, NoReturn

import psutil
from langchain_core.tools import BaseTool
from langsmith import tracing_context
from pydantic import JsonValue

from bakeoff.core.agent import Agent, Attempt
from bakeoff.core.case import Case
from bakeoff.core.environment import Environment, Tool
from bakeoff.core.errors import UserError
from bakeoff.core.experiment import Price
from bakeoff.core.model import ToolSpec
from bakeoff.core.record import Record
from bakeoff.core.secrets import is_secret_name
from bakeoff.core.trial import Trial
from bakeoff.engine.trial.isolation import project_files
from bakeoff.engine.trial.isolation.channel import Channel, Disconnected, Peer
from bakeoff.engine.trial.isolation.forwarded import ForwardedCalls, TrialFacts
from bakeoff.engine.trial.isolation.interpreters import SLOW_IMPORTS, WAYS_OUT
from bakeoff.engine.trial.isolation.processes import END_OF_OUTPUT, kill_tree
from bakeoff.engine.trial.isolation.project_files import ProjectFile
from bakeoff.engine.trial.programs.sources import prompt_files
from bakeoff.engine.trial.recording.attempt import RecordingAttempt
from bakeoff.engine.trial.user_code import files, threads
from bakeoff.engine.trial.user_code.agents import resolve_agent
from bakeoff.engine.trial.user_code.loading import load, offered_by
from bakeoff.engine.trial.user_code.scorers import InsideResult, resolve_scorer
from bakeoff.engine.trial.user_code.tools import resolve_tools

_IMPORTED_ON_FIRST_USE = (
    "langchain_core.messages.block_translators.langchain_v0",
    "langchain_core.tracers.context",
    "langchain_core.tracers.event_stream",
    "langchain_core.tracers.langchain",
    "langchain_core.tracers.root_listeners",
    "langchain_core.tracers.run_collector",
    "langchain_core.tracers.stdout",
    "langgraph.prebuilt",
)
"""Imported ahead, or every trial would import them anew."""


class LoadRequest(NamedTuple):
    agent: str | None
    tools: Sequence[str]
    folder: Path
    prices: Mapping[str, Price]
    variables: Mapping[str, str]
    path: Sequence[str]
    """Added to `sys.path`."""
    fork: bool
    """Whether to fork a copy for each trial, if the code allows it."""
    listing: bool = False
    """`agent` is a whole file, and what it offers is wanted."""


class LoadResult(NamedTuple):
    agent: Mapping[str, Any]
    """The fields of the `Agent`, without its `work`."""
    offered: Sequence[str]
    files: Mapping[str, ProjectFile]
    forks: bool
    """The process now forks copies of itself. Otherwise it works on trials itself."""
    native_threads: bool
    slow_imports: Set[str]
    secrets: Set[str]
    """Those in its environment, where the code may have put the contents of a `.env` of its own."""


class OpenedEnvironment(NamedTuple):
    tools: Sequence[ToolSpec]
    folder: Path | None
    has_evidence: bool


class Leftovers(NamedTuple):
    childless: bool = False
    """It is sure that the trial left no process behind."""
    slow_imports: Set[str] = frozenset()


def main(forking: bool, parent: int) -> NoReturn:
    # The channel moves away from standard input and output, where the user's code could reach it by accident.
    channel = Channel(os.dup(0), os.dup(1))
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    del sys.argv[1:]
    for stream in (sys.stdout, sys.stderr):
        assert isinstance(stream, io.TextIOWrapper)
        stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    faulthandler.enable()
    if forking:
        _warm_up()
    channel.send("ready")
    if forking:
        channel = _forked(channel)
    else:
        threading.Thread(target=_end_with, args=(parent,), daemon=True).start()
    with contextlib.suppress(Disconnected):
        _serve(channel)
    kill_tree(os.getpid())
    os._exit(0)


def _warm_up() -> None:
    for name in _IMPORTED_ON_FIRST_USE:
        with contextlib.suppress(ImportError):  # the user's virtualenv may have other versions
            importlib.import_module(name)
    waiting = Record.__subclasses__()
    while waiting:
        waiting += (record := waiting.pop()).__subclasses__()
        record.model_rebuild()
    # It only saves time, and another version of LangGraph may refuse it in any way.
    # With a factory, the runner leaves this thread's event loop unset, as the user's code expects to find it.
    runner = asyncio.Runner(loop_factory=asyncio.new_event_loop)
    with contextlib.suppress(Exception), tracing_context(enabled=False), runner:
        runner.run(_run_a_graph())


async def _run_a_graph() -> None:
    """LangGraph's first run fills caches, which every trial would otherwise fill anew."""
    from langchain_core.language_models import FakeListChatModel
    from langgraph.graph import START, MessagesState, StateGraph
    from langgraph.prebuilt import ToolNode, tools_condition

    async def think(state: MessagesState) -> dict[str, Any]:
        return {"messages": [await FakeListChatModel(responses=[""]).ainvoke(state["messages"])]}

    graph = StateGraph(MessagesState).add_node(think).add_node("tools", ToolNode([])).add_edge(START, "think")
    await graph.add_conditional_edges("think", tools_condition).compile().ainvoke({"messages": []})


def _forked(channel: Channel) -> Channel:
    from bakeoff.engine.trial.isolation.forking import serve_forks

    channel = serve_forks(channel)
    if random := sys.modules.get("numpy.random"):
        random.seed()  # as Python does for its own `random`; otherwise all repeats would draw the same numbers
    return channel


def _end_with(parent: int) -> None:
    with contextlib.suppress(psutil.Error):
        bakeoff = psutil.Process(parent)
        while bakeoff.is_running() and bakeoff.status() != psutil.STATUS_ZOMBIE:
            time.sleep(0.5)
    kill_tree(os.getpid())


def _serve(channel: Channel) -> None:
    try:
        code = _Code(channel.receive())
    except UserError as error:
        missing = isinstance(error.__cause__, ModuleNotFoundError)
        where = f". {sys.executable} does not have it. Install it there. Or: {WAYS_OUT}"
        channel.send(UserError(f"{error}{where}") if missing else error)
        return
    code.flush()
    os.write(2, END_OF_OUTPUT)
    channel.send(code.result)
    channel = _forked(channel) if code.result.forks else channel
    threads.lend_main_thread(lambda: asyncio.run(_Worker(code).serve(channel)))


class _Code:
    """The user's agent and tools, imported into this process."""

    def __init__(self, request: LoadRequest) -> None:
        os.environ.clear()
        os.environ.update(request.variables)
        os.chdir(folder := request.folder)
        sys.path += [entry for entry in request.path if entry not in sys.path]
        # Python trusts cached bytecode if the size and the second of the last change match, as after a quick edit.
        sys.dont_write_bytecode = True
        importlib.invalidate_caches()
        files.share_modules()
        threads.share_one_loop()
        before, reading = _open_descriptors() if request.fork else set(), project_files.ReadFiles()
        self.folder, self.agent, offered = folder, None, list[str]()
        if request.agent and request.listing:
            public = offered_by(load("agent", request.agent, folder).target)
            offered = [name for name, each in public.items() if not isinstance(each, type | BaseTool)]
        elif request.agent:
            self.agent = resolve_agent(request.agent, folder, request.prices)
        self.openers = {name: resolve_tools(name, folder) for name in request.tools}
        refs = filter(None, (request.agent, *request.tools))
        roots = [folder.resolve(), *(project_files.project_folders(ref, folder)[-1] for ref in refs)]
        read = reading.modules() | reading.take(roots) | files.sources
        places = list(dict.fromkeys([Path.cwd(), *roots]))
        code = (file for file in read if file.suffix == ".py")
        self._prompts = {prompt for file in code for prompt in prompt_files(file, places)}
        found = project_files.described(read | self._prompts, folder)
        self.reading, self._roots = reading, roots
        # A copy has none of the threads, and would share connections and reading positions with the others.
        forks = request.fork and threading.active_count() == 1 and _open_descriptors() <= before
        facts = {each.name: getattr(self.agent, each.name) for each in fields(Agent)} if self.agent else {}
        facts.pop("work", None)
        native_threads = forks and psutil.Process().num_threads() > 1
        secrets = {value for name, value in os.environ.items() if is_secret_name(name)}
        self.result = LoadResult(
            facts, offered, found, forks, native_threads, sys.modules.keys() & SLOW_IMPORTS, secrets
        )
        self._writers = [
            each for each in gc.get_objects() if type(each) in (io.TextIOWrapper, io.BufferedWriter)
        ]

    def late_files(self) -> list[str]:
        """The project's files that were read during the trial, and are no part of the contender.

        Raises if the trial read a prompt that has been edited, as it then ran another version.
        """
        read = {project_files.name_of(path, self.folder): path for path in self.reading.take(self._roots)}
        for name, path in read.items():
            if path in self._prompts and project_files.file_hash(path) != self.result.files[name].hash:
                raise project_files.FileChanged(name)
        return sorted(name for name in read if name not in self.result.files)

    def flush(self) -> None:
        """Saves what was written to the files that were opened at import. A process that is killed would not."""
        for writer in self._writers:
            with contextlib.suppress(OSError, ValueError):
                writer.flush()


def _open_descriptors() -> set[str]:
    """Those that can be read from. Several processes can share one that is only written to, such as a log's."""
    links = (Path("/proc/self/fd", name) for name in os.listdir("/proc/self/fd"))
    return {link.name for link in links if link.is_symlink() and link.lstat().st_mode & 0o400}


class _Worker:
    """Each public method is something that bakeoff's side can ask for. See `TrialProcess`."""

    def __init__(self, code: _Code) -> None:
        self._code = code
        self._environments: dict[str, tuple[Environment, AsyncExitStack]] = {}

    async def serve(self, channel: Channel) -> None:
        self._peer = Peer(channel, self._handle)
        await asyncio.wrap_future(self._peer.disconnected)
        kill_tree(os.getpid())

    async def _handle(self, method: str, *arguments: object) -> Any:
        try:
            with tracing_context(enabled=False):
                return await getattr(self, method)(*arguments)
        except (SystemExit, KeyboardInterrupt) as error:
            raise threads.as_exception(error) from None

    async def begin(self, facts: TrialFacts) -> None:
        self._calls = ForwardedCalls(self._peer, facts)
        self._code.reading.listen()

    async def open(self, name: str, settings: Mapping[str, JsonValue]) -> OpenedEnvironment:
        opener, stack = (
            self._code.openers.get(name) or resolve_tools(name, self._code.folder),
            AsyncExitStack(),
        )
        opened = await stack.enter_async_context(opener(settings, self._calls))
        self._environments[name] = opened, stack
        has_evidence = type(opened).evidence is not Environment.evidence
        return OpenedEnvironment([tool.spec for tool in opened.tools], opened.folder, has_evidence)

    async def use(self, name: str, position: int, arguments: dict[str, JsonValue]) -> str:
        return await self._environments[name][0].tools[position].call(arguments)

    async def evidence(self, name: str) -> dict[str, JsonValue]:
        return await self._environments[name][0].evidence()

    async def close(self, name: str) -> None:
        await self._environments.pop(name)[1].aclose()

    async def work(self, given: dict[str, Any], tools: Sequence[ToolSpec], members: Sequence[str]) -> str:
        calls = self._calls

        async def member(role: str, attempt: Attempt) -> str:
            assert isinstance(attempt, RecordingAttempt)
            return str(await calls.forward("member", role, attempt.prompt, attempt.scope()))

        assert self._code.agent
        calls.tools = {spec.name: Tool(spec, partial(calls.forward, "use", spec.name)) for spec in tools}
        playing = {role: partial(member, role) for role in members}
        return await self._code.agent.work(RecordingAttempt(calls, members=playing, **given))

    async def score(
        self, ref: str, settings: Mapping[str, JsonValue], case: Case, trial: Trial
    ) -> InsideResult:
        scorer = resolve_scorer(ref, self._code.folder, settings)
        scores = await scorer.score(case, trial)
        return InsideResult(scores=scores, measures=list(scorer.measures))

    async def late_files(self) -> list[str]:
        return self._code.late_files()

    async def end(self) -> Leftovers:
        await self._calls.close()
        self._code.flush()
        os.write(2, END_OF_OUTPUT)
        return Leftovers(self._code.result.forks and _is_childless(), sys.modules.keys() & SLOW_IMPORTS)


def _is_childless() -> bool:
    if sys.platform == "linux":
        try:
            os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT)
        except ChildProcessError:
            return True
    return False
