"""The contract between an agent and the engine."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, ClassVar, Literal, Protocol

if TYPE_CHECKING:
    from langchain_core.language_models import BaseChatModel
    from langchain_core.messages import AIMessage, BaseMessage, ToolMessage
    from langchain_core.tools import BaseTool

    from bakeoff.core.plan import SubTask


class Attempt(Protocol):
    """What an agent gets to work with. Everything done through it is recorded and counts toward the budget."""

    __dataclass_fields__: ClassVar[dict[str, Any]]  # LangGraph requires a graph's context to be a dataclass

    @property
    def prompt(self) -> str:
        """The task, with the answer format that the case asks for."""

    @property
    def history(self) -> Sequence[BaseMessage]:
        """The earlier turns of this case."""

    @property
    def options(self) -> Mapping[str, Any]:
        """The agent's options, with this contender's overrides applied."""

    @property
    def model(self) -> BaseChatModel: ...

    @property
    def context(self) -> int | None:
        """The size of the model's context window in tokens, if it is known."""

    @property
    def steps_left(self) -> int:
        """How many more model calls this turn may take, among all sub-agents."""

    @property
    def tools(self) -> Sequence[BaseTool]: ...

    async def use_tools(self, message: AIMessage, only: Collection[str] | None = None) -> list[ToolMessage]:
        """Run the calls in a reply. An unknown tool, one outside `only` or a bad argument gives an error message."""

    async def delegate(self, name: str, task: str, work: Work) -> str:
        """Run `work` as the sub-agent `name`, with that role's model, and return its report."""

    def announce(self, plan: Sequence[SubTask]) -> None:
        """Record the sub-tasks that are about to be delegated, so that their progress can be shown."""

    def propose(self, answer: str) -> None:
        """Record a draft answer, so that reports can tell who fixed or broke it later."""

    def note(self, text: str, topic: Literal["info", "violation"] = "info") -> None: ...


Work = Callable[[Attempt], Awaitable[str]]
"""Works on `attempt.prompt` and returns the answer, or raises GaveUp."""


@dataclass(frozen=True)
class Agent:
    work: Work
    options: Mapping[str, Any] = field(default_factory=dict)
    """Prompts and limits that a contender may change, with their defaults. JSON values."""
    roles: tuple[str, ...] = ()
    """Sub-agents that may be given a model of their own."""
    own_model: bool = False
    """The agent brings its own model, so it runs only once, however many models are compared."""
    concurrency: int = 1
    """With `own_model`: how many of its trials run at once. The default suits a local server."""
    source_hash: str | None = None
