"""Checking one model on each of a provider's servers."""

import asyncio
from collections.abc import Awaitable, Iterable, Sequence
from dataclasses import replace
from typing import TypeVar

from bakeoff.core.errors import UserError
from bakeoff.core.model import ModelSpec, Request, Sampling
from bakeoff.providers.failures import Transient
from bakeoff.providers.provider import ChatClient, Provider, ResolvedModel
from bakeoff.providers.reply_builder import ReplyBuilder

T = TypeVar("T")


async def on_each(questions: Iterable[Awaitable[T]]) -> list[T | UserError]:
    """Asked together, so that several dead servers take no longer to find than one."""

    async def ask(question: Awaitable[T]) -> T | UserError:
        try:
            return await question
        except UserError as error:
            return error

    return await asyncio.gather(*map(ask, questions))


async def offer_on_all(
    hosts: Sequence[Provider], name: str, sampling: Sampling
) -> tuple[ResolvedModel, list[ChatClient]]:
    """The offer, and a wire for each server. Raises UserError if none has the model, or if they differ."""
    found = await on_each(host.offer(name, sampling) for host in hosts)
    live = [
        (host, offer) for host, offer in zip(hosts, found, strict=True) if isinstance(offer, ResolvedModel)
    ]
    problems = list(dict.fromkeys(str(error) for error in found if isinstance(error, UserError)))
    if not live:
        raise UserError("\n".join(problems))
    first_host, first = live[0]
    for host, offer in live:
        if difference := _difference(first.spec, offer.spec):
            raise UserError(
                f"{first.spec.ref} has different {difference} on {first_host.address} and {host.address}, "
                "so scores would depend on the server. Make them the same, or leave one out."
            )
    wires = [
        offer.wire if isinstance(offer, ResolvedModel) else Absent(host, first.spec)
        for host, offer in zip(hosts, found, strict=True)
    ]
    left_out = (f"A server of {first.spec.ref} is left out until it is ready. {each}" for each in problems)
    return replace(first, remarks=(*first.remarks, *left_out)), wires


class Absent:
    """The wire to a server that failed the pre-flight check, which it must pass before it is used."""

    def __init__(self, host: Provider, spec: ModelSpec) -> None:
        self._host, self._spec = host, spec
        self._wire: ChatClient | None = None

    async def send(self, request: Request, builder: ReplyBuilder) -> None:
        if self._wire is None:
            try:
                offer = await self._host.offer(self._spec.name, self._spec.sampling)
            except UserError as error:
                raise Transient(str(error)) from None
            if difference := _difference(self._spec, offer.spec):
                raise Transient(f"{self._spec.ref} has different {difference} on {self._host.address}.")
            self._wire = offer.wire
        await self._wire.send(request, builder)


def _difference(one: ModelSpec, other: ModelSpec) -> str:
    if one.digest != other.digest:
        return "weights"
    return "settings" if one.sampling != other.sampling else ""
