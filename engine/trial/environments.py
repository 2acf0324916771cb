"""Opening the environments that a case and its run ask for."""

import asyncio
import json
from collections.abc import Mapping, Sequence
from contextlib import AsyncExitStack
from functools import partial
from pathlib import Path
from types import MappingProxyType

from pydantic import JsonValue

from bakeoff.core import registry
from bakeoff.core.case import Case
from bakeoff.core.environment import Environment, OpenEnvironment
from bakeoff.core.errors import UserError
from bakeoff.core.experiment import Experiment
from bakeoff.core.model import Model
from bakeoff.core.trial import Limits
from bakeoff.engine.trial.isolation.loader import IsolatedCode, is_isolated
from bakeoff.engine.trial.recording.calls import Calls
from bakeoff.engine.trial.user_code.tools import resolve_tools
from bakeoff.tools.declared import DECLARED, tools_in
from bakeoff.tools.mcp.config import read_servers
from bakeoff.tools.mcp.environment import open_servers


def _with_settings(refs: Sequence[str], folder: Path) -> dict[str, dict[str, JsonValue]]:
    """The settings of each `--tool`. An environment with the trait `path` is given as NAME:PATH."""
    found: dict[str, dict[str, JsonValue]] = {}
    for ref in dict.fromkeys(refs):
        name, path = registry.with_path(ref)
        if name in found:
            raise UserError(f"--tool {name} is given twice. Name one folder that holds all its files.")
        found[name] = {"path": str(folder / Path(path).expanduser())} if path else {}
    return found


def _declared_names(case: Case, taken: Sequence[str]) -> set[str]:
    """The names of the tools that the case declares, which differ from one case to the next."""
    try:
        names = {tool.name for tool in tools_in(case.environment)}
    except UserError as error:
        raise UserError(f"Case {case.id}: {error}") from None
    if twice := names.intersection(taken):
        raise UserError(f"Case {case.id} declares '{min(twice)}', which the run offers too. Leave one out.")
    return names


class Environments:
    def __init__(
        self, experiment: Experiment, folder: Path, models: Mapping[str, Model] = MappingProxyType({})
    ) -> None:
        self.models = models
        """The simulators' models, by role."""
        self._extra, self._folder = _with_settings(experiment.tools, folder), folder
        self._flags = {"unsafe_shell": experiment.unsafe_shell}
        config = experiment.mcp_config
        self._servers = read_servers(folder / Path(config).expanduser()) if config else {}
        self._openers: dict[str, OpenEnvironment] = {}

    async def open(
        self, case: Case, calls: Calls, stack: AsyncExitStack, code: IsolatedCode | None = None
    ) -> list[Environment]:
        """With `code`, it also starts the trial's process, and the user's tools are opened there."""
        opened, process = [], await stack.enter_async_context(code.trial(calls)) if code else None
        for name in dict.fromkeys([*case.environment, *self._extra]):
            opener = partial(process.open, name) if process and is_isolated(name) else self._opener(name)
            opened.append(await stack.enter_async_context(opener(self._settings(case, name), calls)))
        if self._servers:
            opened.append(await stack.enter_async_context(open_servers(self._servers, opened)))
        return opened

    def _opener(self, name: str) -> OpenEnvironment:
        if name not in self._openers:
            self._openers[name] = resolve_tools(name, self._folder)
        return self._openers[name]

    def _settings(self, case: Case, name: str) -> dict[str, JsonValue]:
        """An environment gets the flags that its traits name, and they override the case's settings."""
        traits = entry.traits if (entry := registry.entries("tool").get(name)) else ()
        flags = {flag: value for flag, value in self._flags.items() if flag in traits}
        return {**case.environment.get(name, {}), **self._extra.get(name, {}), **flags}

    async def check(
        self, cases: Sequence[Case], *, references: bool, code: IsolatedCode | None = None
    ) -> set[str]:
        """Opens each combination once, and returns the names of all their tools.

        With `references`, every tool in a reference call must be offered.
        """
        offered: dict[str, list[str]] = {}
        declared: set[str] = set()
        for case in cases:
            shared = {name: settings for name, settings in case.environment.items() if name != DECLARED}
            combination = json.dumps(list(shared))
            if combination not in offered:
                bare = case.model_copy(update={"environment": shared})
                offered[combination] = await self._tool_names(bare, code)
            own = _declared_names(case, offered[combination])
            declared |= own
            needed = {call.name for turn in case.turns for call in turn.calls or ()}
            if references and (lacking := sorted(needed - own - set(offered[combination]))):
                raise UserError(
                    f"Case {case.id} needs tools that this run lacks: {', '.join(lacking)}. Offer them with "
                    "--tool FILE.py:NAME, or run only agents that bring their own."
                )
        return declared.union(*offered.values())

    async def _tool_names(self, case: Case, code: IsolatedCode | None) -> list[str]:
        async with AsyncExitStack() as stack:
            opened = await self.open(case, Calls({}, Limits(), 0, asyncio.Event()), stack, code)
            names = [tool.spec.name for environment in opened for tool in environment.tools]
        if twice := next((name for name in names if names.count(name) > 1), None):
            raise UserError(f"Two tools are named '{twice}'. Rename one, or leave it out.")
        return names
