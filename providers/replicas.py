"""One model on several servers: checking that they agree, and spreading calls over them."""

import asyncio
import contextlib
from collections.abc import Awaitable, Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

from bakeoff.core.errors import UserError
from bakeoff.core.model import Emit, ModelSpec, Notice, Request, Sampling
from bakeoff.core.retry import Transient
from bakeoff.providers.provider import ChatClient, Provider, ResolvedModel
from bakeoff.providers.reply_builder import ReplyBuilder

T = TypeVar("T")

COOLDOWN_SECONDS = 15.0
"""How long a dead server is avoided before one call tries it again."""
DEAD_AFTER = 2
"""How many failures in a row mark a server as dead. A server that is only busy fails now and then."""


class Slots:
    """Limits how many calls one server runs at once. All its models share the limit."""

    def __init__(self, size: int, provider: str) -> None:
        self.size, self._provider = size, provider
        self.wanted = 0
        """How many calls hold a slot or wait for one."""
        self._free = asyncio.Semaphore(size)

    async def acquire(self, emit: Emit) -> None:
        if waits := self._free.locked():
            emit(Notice("waiting", f"Waiting for {self._provider} to finish other calls."))
        self.wanted += 1
        try:
            await self._free.acquire()
        except asyncio.CancelledError:
            self.wanted -= 1
            raise
        if waits:
            with contextlib.ExitStack() as on_failure:
                on_failure.callback(self.release)
                emit(Notice("resumed"))
                on_failure.pop_all()

    def release(self) -> None:
        self._free.release()
        self.wanted -= 1


@dataclass(eq=False)
class Route:
    """One model on one server."""

    client: ChatClient
    slots: Slots
    failures: int = 0
    cooldown_until: float = float("-inf")


class Routes:
    def __init__(self, routes: list[Route], clock: Callable[[], float]) -> None:
        self._routes, self._clock = routes, clock
        self.concurrency = sum(route.slots.size for route in routes)
        for route in routes:
            self._cool_down_if_dead(route)

    def __len__(self) -> int:
        return len(self._routes)

    async def acquire(self, tried: Collection[Route], emit: Emit) -> Route:
        """Takes a slot, which the caller must release, on the least busy server that is not in `tried`."""
        while True:
            route = min(self._available(tried), key=lambda each: (each.slots.wanted + 1) / each.slots.size)
            await route.slots.acquire(emit)
            # The server may have died while this call waited for its slot.
            if route in self._available(tried):
                break
            route.slots.release()
        # Equally busy servers take turns.
        self._routes.append(self._routes.pop(self._routes.index(route)))
        # One call finds out whether a dead server is back, while the others keep avoiding it.
        self._cool_down_if_dead(route)
        return route

    def worked(self, route: Route) -> None:
        if route.failures >= DEAD_AFTER:
            route.cooldown_until = self._clock()
        route.failures = 0

    def failed(self, route: Route, retry_after: float | None) -> None:
        route.failures += 1
        self._cool_down_if_dead(route)
        route.cooldown_until = max(route.cooldown_until, self._clock() + (retry_after or 0))

    def _available(self, tried: Collection[Route]) -> list[Route]:
        """The untried servers that are not cooling down, or all untried ones if every one is."""
        now = self._clock()
        untried = [route for route in self._routes if route not in tried]
        return [route for route in untried if route.cooldown_until <= now] or untried

    def _cool_down_if_dead(self, route: Route) -> None:
        if route.failures >= DEAD_AFTER:
            route.cooldown_until = max(route.cooldown_until, self._clock() + COOLDOWN_SECONDS)


async def gather_results(checks: Iterable[Awaitable[T]]) -> list[T | UserError]:
    """Runs the checks at once, so that several dead servers take no longer to find than one."""

    async def run(check: Awaitable[T]) -> T | UserError:
        try:
            return await check
        except UserError as error:
            return error

    return await asyncio.gather(*map(run, checks))


async def resolve_on_all(
    hosts: Sequence[Provider],
    name: str,
    sampling: Sampling,
    slots: Callable[[Provider, ResolvedModel], Slots],
) -> tuple[ResolvedModel, list[Route]]:
    """The model, and a route to each server. Raises UserError if no server has it, or if theirs differ."""
    found = await gather_results(host.resolve(name, sampling) for host in hosts)
    live = {host: each for host, each in zip(hosts, found, strict=True) if isinstance(each, ResolvedModel)}
    problems = list(dict.fromkeys(str(error) for error in found if isinstance(error, UserError)))
    if not live:
        raise UserError("\n".join(problems))
    first_host, first = next(iter(live.items()))
    for host, resolved in live.items():
        if difference := _difference(first.spec, resolved.spec):
            raise UserError(
                f"{first.spec.ref} has different {difference} on {first_host.address} and {host.address}, "
                "so scores would depend on the server. Make them the same, or leave one out."
            )
    routes = [
        Route(live[host].client, slots(host, first))
        if host in live
        else Route(UnverifiedClient(host, first.spec), slots(host, first), failures=DEAD_AFTER)
        for host in hosts
    ]
    left_out = (f"A server of {first.spec.ref} is left out until it is ready. {each}" for each in problems)
    return replace(first, remarks=(*first.remarks, *left_out)), routes


class UnverifiedClient:
    """The client for a server that failed the pre-flight check. It repeats the check until it passes."""

    def __init__(self, host: Provider, spec: ModelSpec) -> None:
        self._host, self._spec = host, spec
        self._client: ChatClient | None = None

    async def send(self, request: Request, builder: ReplyBuilder) -> None:
        if self._client is None:
            try:
                resolved = await self._host.resolve(self._spec.name, self._spec.sampling)
            except UserError as error:
                raise Transient(str(error)) from None
            if difference := _difference(self._spec, resolved.spec):
                raise Transient(f"{self._spec.ref} has different {difference} on {self._host.address}.")
            self._client = resolved.client
        await self._client.send(request, builder)


def _difference(one: ModelSpec, other: ModelSpec) -> str:
    if one.digest != other.digest:
        return "weights"
    return "settings" if one.sampling != other.sampling else ""
