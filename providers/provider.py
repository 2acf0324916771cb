"""What a provider must offer. The pool and the shared call layer do the rest."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

from bakeoff.core.model import ModelSpec, Request, Sampling
from bakeoff.core.record import Record
from bakeoff.providers.reply_builder import ReplyBuilder

Progress = Callable[[str, int, int | None], None]
"""What is being downloaded, the bytes done, and the total if it is known."""


class ModelInfo(Record):
    """None where the provider does not tell."""

    ref: str
    tools: bool | None = None
    thinking: bool | None = None
    context: int | None = None
    size: int | None = None
    """In bytes."""
    note: str = ""


class ProviderReport(Record):
    provider: str
    address: str
    healthy: bool
    problem: str = ""
    """The cause, and the command that fixes it. A healthy provider has one if some of its servers are down."""
    models: list[ModelInfo]


class ChatClient(Protocol):
    async def send(self, request: Request, builder: ReplyBuilder) -> None:
        """One try, read into `builder`. Raises ContextOverflow, ProviderError or one of `failures`."""


@dataclass(frozen=True)
class ResolvedModel:
    """A model that passed the pre-flight check."""

    spec: ModelSpec
    wire: ChatClient
    context: int | None
    tools: bool = True
    """False if it is known to have no tool calling of its own."""
    billed_at: str | None = None
    """The URL whose price list applies. None for a model on the user's own hardware."""
    evicts: bool = False
    more_context: str = "Raise the context size on its server, or choose a model with a longer one."
    """What to do about a prompt that does not fit."""
    remarks: tuple[str, ...] = ()


class Provider(Protocol):
    """One server, or this machine."""

    @property
    def address(self) -> str:
        """Without credentials."""

    @property
    def concurrency(self) -> int: ...

    async def models(self) -> list[ModelInfo]:
        """Raises UserError if the provider cannot be used, as do `offer` and `pull`."""

    async def offer(self, name: str, sampling: Sampling) -> ResolvedModel:
        """Importing a client takes a second, so it is done here, in a thread."""

    async def pull(self, name: str, progress: Progress) -> None: ...

    async def close(self) -> None: ...
