"""Spreading a model's calls over its servers, each with a fixed number of slots."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Callable, Collection
from dataclasses import dataclass

from bakeoff.core.model import Emit, Notice
from bakeoff.providers.provider import ChatClient

REST_SECONDS = 15.0
DEAD_AFTER = 2
"""Failures in a row. A busy server fails one call now and then."""


class Slots:
    """One server's, shared by all its models."""

    def __init__(self, size: int) -> None:
        self.size, self.wanted = size, 0
        self.free = asyncio.Semaphore(size)


@dataclass(eq=False)
class Route:
    wire: ChatClient
    slots: Slots
    failures: int = 0
    rests_until: float = float("-inf")


class Routes:
    def __init__(self, routes: list[Route], provider: str, clock: Callable[[], float]) -> None:
        self._routes, self._provider, self._clock = routes, provider, clock
        self.concurrency = sum(route.slots.size for route in routes)
        for route in routes:
            self._rest_if_dead(route)

    def __len__(self) -> int:
        return len(self._routes)

    @contextlib.asynccontextmanager
    async def take(self, tried: Collection[Route], emit: Emit) -> AsyncIterator[Route]:
        """A slot on the least busy server that is not among `tried`; on a resting one only if all are."""
        while True:
            route = min(self._open(tried), key=lambda each: (each.slots.wanted + 1) / each.slots.size)
            async with self._slot(route.slots, emit):
                # It may have died while this call stood in its queue.
                if route not in self._open(tried):
                    continue
                # Equally busy servers take turns.
                self._routes.append(self._routes.pop(self._routes.index(route)))
                # One call finds out whether a dead server is back, while the others stay away.
                self._rest_if_dead(route)
                yield route
                return

    def worked(self, route: Route) -> None:
        if route.failures >= DEAD_AFTER:
            route.rests_until = self._clock()
        route.failures = 0

    def failed(self, route: Route, retry_after: float | None) -> None:
        route.failures += 1
        self._rest_if_dead(route)
        route.rests_until = max(route.rests_until, self._clock() + (retry_after or 0))

    def _open(self, tried: Collection[Route]) -> list[Route]:
        now = self._clock()
        untried = [route for route in self._routes if route not in tried]
        return [route for route in untried if route.rests_until <= now] or untried

    def _rest_if_dead(self, route: Route) -> None:
        if route.failures >= DEAD_AFTER:
            route.rests_until = max(route.rests_until, self._clock() + REST_SECONDS)

    @contextlib.asynccontextmanager
    async def _slot(self, slots: Slots, emit: Emit) -> AsyncIterator[None]:
        if waits := slots.free.locked():
            emit(Notice("waiting", f"Waiting for {self._provider} to finish other calls."))
        slots.wanted += 1
        try:
            async with slots.free:
                if waits:
                    emit(Notice("resumed"))
                yield
        finally:
            slots.wanted -= 1
