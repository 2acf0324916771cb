"""The call layer that every provider shares: slots, retries, time-outs, fall-backs and cost."""

import asyncio
import random
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from bakeoff.core.errors import ContextOverflow, ProviderError
from bakeoff.core.model import Emit, ModelSpec, Notice, Reply, Request
from bakeoff.providers import text_protocol
from bakeoff.providers.cost import Pricer
from bakeoff.providers.draft import Draft
from bakeoff.providers.failures import Cut, Feature, Transient, Unsupported
from bakeoff.providers.provider import Offer, Provider

Sleep = Callable[[float], Awaitable[None]]
_LONGEST_WAIT = 600


@dataclass(frozen=True)
class Patience:
    timeout: float
    retries: int
    sleep: Sleep


class ConnectedModel:
    def __init__(
        self, offer: Offer, provider: Provider, slots: asyncio.Semaphore, patience: Patience, pricer: Pricer
    ) -> None:
        self.spec: ModelSpec = offer.spec
        self.concurrency, self.evicts = provider.concurrency, provider.evicts
        self._wire, self._slots, self._patience, self._pricer = offer.wire, slots, patience, pricer
        self._lacks: set[Feature] = set() if offer.tools else {"tools"}

    async def stream(self, request: Request, emit: Emit) -> Reply:
        waits = self._slots.locked()
        if waits:
            emit(Notice("waiting", f"Waiting for {self.spec.provider} to finish other calls."))
        async with self._slots:
            if waits:
                emit(Notice("resumed"))
            return await self._with_retries(request, emit)

    async def _with_retries(self, request: Request, emit: Emit) -> Reply:
        """The slot is kept while waiting, which eases the load on a server that is struggling."""
        tries = 0
        announced = False
        while True:
            lacks = frozenset(self._lacks)
            if request.tools and "tools" in lacks and not announced:
                announced = True
                emit(Notice("text_tools", text_protocol.instructions(request.tools)))
            started = time.monotonic()
            try:
                return await self._try(request, lacks, emit)
            except Unsupported as refusal:
                if refusal.feature in lacks or not _uses(_adapted(request, lacks), refusal.feature):
                    raise ProviderError(f"{self.spec.ref}: {refusal}") from None
                self._lacks.add(refusal.feature)
            except ContextOverflow as overflow:
                raise ContextOverflow(f"{self._overflow_advice()} {overflow}") from None
            except Transient as failure:
                tries += 1
                wait = self._wait(failure, tries)
                emit(Notice("retry", f"{failure} Trying again in {wait:.1f}s.", time.monotonic() - started))
                await self._patience.sleep(wait)
                emit(Notice("resumed"))

    def _wait(self, failure: Transient, tries: int) -> float:
        if tries > self._patience.retries:
            count = "1 try" if tries == 1 else f"{tries} tries"
            raise ProviderError(f"{self.spec.ref} failed after {count}. {failure}") from None
        if failure.retry_after is None:
            return min(30.0, 0.5 * 2.0 ** (tries - 1)) * random.uniform(0.75, 1.25)
        if failure.retry_after > _LONGEST_WAIT:
            wait = f"{failure.retry_after:.0f}s"
            raise ProviderError(f"{self.spec.ref} asks for a pause of {wait}. {failure}") from None
        return failure.retry_after

    async def _try(self, request: Request, lacks: frozenset[Feature], emit: Emit) -> Reply:
        tools = {tool.name for tool in request.tools}
        draft = Draft(emit, tools, bool(tools) and "tools" in lacks, self.spec.sampling.max_tokens)
        try:
            await self._send_watched(_adapted(request, lacks), draft)
        except Cut as cut:
            draft.finish = cut.finish
        except TimeoutError:
            raise Transient(f"The model was silent for {self._patience.timeout:g}s.") from None
        draft.usage = draft.usage.model_copy(update={"cost_usd": self._pricer(draft.usage)})
        return draft.reply()

    async def _send_watched(self, request: Request, draft: Draft) -> None:
        """Times out on silence. One timer that looks now and then is cheaper than one per frame."""
        loop = asyncio.get_running_loop()
        timer: asyncio.TimerHandle

        def look() -> None:
            nonlocal timer
            left = draft.heard + self._patience.timeout - time.monotonic()
            if left > 0:
                timer = loop.call_later(left, look)
            else:
                deadline.reschedule(loop.time())

        async with asyncio.timeout(None) as deadline:
            timer = loop.call_later(self._patience.timeout, look)
            try:
                await self._wire.send(request, draft)
            finally:
                timer.cancel()

    def _overflow_advice(self) -> str:
        if context := self.spec.sampling.context:
            return (
                f"The prompt outgrew the {context:,}-token context of {self.spec.ref}. "
                "Raise it with --context, or choose a model with a longer one."
            )
        return (
            f"The prompt outgrew the context of {self.spec.ref}. "
            "Raise the context size on its server, or choose a model with a longer one."
        )


def _adapted(request: Request, lacks: frozenset[Feature]) -> Request:
    if "tools" in lacks:
        request = text_protocol.rewrite(request)
    if "schema" in lacks:
        request = request.model_copy(update={"json_schema": None})
    if "require_tool" in lacks:
        request = request.model_copy(update={"require_tool": False})
    return request


def _uses(request: Request, feature: Feature) -> bool:
    used = {"tools": request.tools, "schema": request.json_schema, "require_tool": request.require_tool}
    return bool(used[feature])
