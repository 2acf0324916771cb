"""What a provider must offer. The pool and the shared call layer do the rest."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

from bakeoff.core.model import ModelSpec, Request, Sampling
from bakeoff.core.record import Record
from bakeoff.providers.draft import Draft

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
    """The cause, and the command that fixes it."""
    models: list[ModelInfo]


class Wire(Protocol):
    async def send(self, request: Request, draft: Draft) -> None:
        """One try, read into `draft`. Raises ContextOverflow, ProviderError or one of `failures`."""


@dataclass(frozen=True)
class Offer:
    """A model that passed the pre-flight check."""

    spec: ModelSpec
    wire: Wire
    tools: bool = True
    """False if it is known to have no tool calling of its own."""
    billed_at: str | None = None
    """The URL whose price list applies. None for a model that costs nothing."""
    remarks: tuple[str, ...] = ()


class Provider(Protocol):
    @property
    def address(self) -> str:
        """Without credentials."""

    @property
    def concurrency(self) -> int: ...

    @property
    def evicts(self) -> bool: ...

    async def models(self) -> list[ModelInfo]:
        """Raises UserError if the provider cannot be used, as do `offer` and `pull`."""

    async def offer(self, name: str, sampling: Sampling) -> Offer: ...

    async def pull(self, name: str, progress: Progress) -> None: ...

    async def close(self) -> None: ...
