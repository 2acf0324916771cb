"""The interface that every provider implements, and helpers for reading a server's list of models."""

import difflib
from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Protocol

from bakeoff.core.errors import UserError
from bakeoff.core.model import ModelSpec, Request, Sampling
from bakeoff.core.record import Record
from bakeoff.providers.reply_builder import ReplyBuilder

Progress = Callable[[str, int, int | None], None]
"""What is being downloaded, the bytes done, and the total if it is known."""


class ModelInfo(Record):
    """A model that a provider offers. A field is None if the provider does not report it."""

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
        """Sends the request once, and streams the reply into `builder`. Raises what `classify` returns."""


@dataclass(frozen=True)
class ResolvedModel:
    """A model that passed the pre-flight check."""

    spec: ModelSpec
    client: ChatClient
    context: int | None
    tools: bool = True
    """False if it is known to have no tool calling of its own."""
    billed_at: str | None = None
    """The URL whose price list applies. None for a model on the user's own hardware."""
    evicts: bool = False
    """Whether loading it may unload another model from its server."""
    one_at_a_time: bool = False
    """Whether the server answers this model's calls one by one, however many it takes for others."""
    more_context: str = "Raise the context size on its server, or choose a model with a longer one."
    """The advice that the user gets when a prompt does not fit."""
    remarks: tuple[str, ...] = ()


class Provider(Protocol):
    """A source of models: one server, or the embedded engine."""

    @property
    def address(self) -> str:
        """The URL to show the user, without credentials."""

    @property
    def concurrency(self) -> int: ...

    async def models(self) -> list[ModelInfo]:
        """Raises UserError if the provider cannot be used, as do `resolve` and `pull`."""

    async def resolve(self, name: str, sampling: Sampling) -> ResolvedModel:
        """Runs the pre-flight check and builds the client, in a thread, because importing one takes a second."""

    async def pull(self, name: str, progress: Progress) -> None: ...

    async def close(self) -> None: ...


def whole_number(fields: object, *keys: str) -> int | None:
    """The first positive integer under one of these keys."""
    values = map(fields.get, keys) if isinstance(fields, dict) else ()
    return next((value for value in values if type(value) is int and 0 < value < 2**60), None)


def no_such_model(
    place: str,
    provider: str,
    name: str,
    known: Collection[str],
    fix: str = "To list its models, run: bakeoff models",
) -> UserError:
    """The message names the nearest models, or else a few."""
    family = name.lower().partition(":")[0]
    near = [other for other in sorted(known) if other.lower().partition(":")[0] == family]
    if near := near or difflib.get_close_matches(name.lower(), known):
        fix = f"Did you mean {' or '.join(f'{provider}:{other}' for other in near[:4])}? {fix}"
    elif known:
        more = " and more (see: bakeoff models)" if len(known) > 5 else ""
        fix = f"It has {', '.join(sorted(known)[:5])}{more}. {fix}"
    return UserError(f"{place} has no model '{name}'. {fix}")
