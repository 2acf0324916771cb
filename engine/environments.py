"""Opening the environments that a case and its run ask for."""

import asyncio
import json
from collections.abc import Mapping, Sequence
from contextlib import AsyncExitStack
from pathlib import Path
from types import MappingProxyType

from bakeoff.core.case import Case
from bakeoff.core.environment import Environment, OpenEnvironment, Stage
from bakeoff.core.errors import UserError
from bakeoff.core.model import Model
from bakeoff.core.trial import Limits
from bakeoff.engine.guests.tools import resolve_tools
from bakeoff.engine.recording.calls import Calls


class Environments:
    def __init__(
        self, extra: Sequence[str], folder: Path, models: Mapping[str, Model] = MappingProxyType({})
    ) -> None:
        self.models = models
        """Those that play the environments, by role."""
        self._extra, self._folder = extra, folder
        self._openers: dict[str, OpenEnvironment] = {}

    async def open(self, case: Case, stage: Stage, stack: AsyncExitStack) -> list[Environment]:
        opened = []
        for name in dict.fromkeys([*case.environment, *self._extra]):
            if name not in self._openers:
                self._openers[name] = resolve_tools(name, self._folder)
            opener = self._openers[name](case.environment.get(name, {}), stage)
            opened.append(await stack.enter_async_context(opener))
        return opened

    async def check(self, cases: Sequence[Case], *, references: bool) -> None:
        """Open each combination once before the run. With `references`, reference calls need their tools."""
        offered: dict[str, list[str]] = {}
        for case in cases:
            combination = json.dumps(list(case.environment))
            if combination not in offered:
                offered[combination] = await self._tool_names(case)
            needed = {call.name for turn in case.turns for call in turn.calls or ()}
            if references and (lacking := sorted(needed - set(offered[combination]))):
                raise UserError(
                    f"Case {case.id} needs tools that this run lacks: {', '.join(lacking)}. Offer them with "
                    "--tool FILE.py:NAME, or run only agents that bring their own."
                )

    async def _tool_names(self, case: Case) -> list[str]:
        async with AsyncExitStack() as stack:
            opened = await self.open(case, Calls({}, Limits(), 0, asyncio.Event()), stack)
            names = [tool.spec.name for environment in opened for tool in environment.tools]
        if twice := next((name for name in names if names.count(name) > 1), None):
            raise UserError(f"Two tools are named '{twice}'. Rename one, or leave it out.")
        return names
