"""Tools, and the environment that offers them for the length of one trial."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from pydantic import JsonValue

from bakeoff.core.model import Message, ToolSpec

SIMULATOR = "simulator"
"""The role of the model that simulates people, if the run has one."""


@dataclass(frozen=True)
class Tool:
    spec: ToolSpec
    call: Callable[[dict[str, JsonValue]], Awaitable[str]]
    """Raises ToolError for whatever the agent should read as a failure."""
    final: bool = False
    """Calling it ends the turn, with the calls of that reply as the answer."""


class EnvironmentContext(Protocol):
    """What an environment can use to record messages and call models during its trial."""

    def say(self, actor: str, recipient: str, text: str) -> None:
        """Record a message, such as a simulated person's."""

    def has_model(self, role: str) -> bool:
        """Whether the run has a model for that role, which `ask` needs."""

    async def ask(self, role: str, messages: Sequence[Message]) -> str:
        """Call the model of that role. The call is recorded, but does not count toward the agent's cost or budget."""


class Environment:
    """The tools and state of one trial. Subclass it to give scorers evidence of what happened."""

    folder: Path | None = None
    """Where it keeps the trial's files, if it has any."""

    def __init__(self, tools: Sequence[Tool]) -> None:
        self.tools = tools

    async def evidence(self) -> dict[str, JsonValue]:
        """What scorers will need once the environment has closed."""
        return {}


OpenEnvironment = Callable[
    [Mapping[str, JsonValue], EnvironmentContext], AbstractAsyncContextManager[Environment]
]
"""Opens an environment with the case's settings for it. No state may carry over from an earlier trial."""
