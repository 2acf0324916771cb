"""The call layer that every provider shares: time-outs, retries, fall-backs and cost."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from bakeoff.core.errors import ContextOverflow, ProviderError
from bakeoff.core.model import Emit, Notice, Reply, Request
from bakeoff.providers import text_protocol
from bakeoff.providers.cost import Pricer
from bakeoff.providers.failures import LONGEST_WAIT, Cut, MalformedToolCall, Transient, Unsupported, backoff
from bakeoff.providers.fallbacks import Fallbacks
from bakeoff.providers.provider import ChatClient, ResolvedModel
from bakeoff.providers.reply_builder import ReplyBuilder
from bakeoff.providers.routes import Route, Routes

Sleep = Callable[[float], Awaitable[None]]


@dataclass(frozen=True)
class RetryPolicy:
    timeout: float
    retries: int
    sleep: Sleep


class ConnectedModel:
    def __init__(self, offer: ResolvedModel, routes: Routes, patience: RetryPolicy, pricer: Pricer) -> None:
        self.spec, self.context, self.evicts = offer.spec, offer.context, offer.evicts
        self.concurrency = routes.concurrency
        self._offer, self._routes, self._patience, self._pricer = offer, routes, patience, pricer
        self._fallbacks = Fallbacks(offer.tools)

    async def stream(self, request: Request, emit: Emit) -> Reply:
        """A try goes round the model's servers, so a dead one uses up no retry while another works."""
        tries = 0
        failures: dict[Route, Exception] = {}
        while True:
            async with self._routes.take(failures, emit) as route:
                started = time.monotonic()
                try:
                    reply = await self._negotiate(route.wire, request, emit)
                except (Transient, ProviderError) as error:
                    failure = failures[route] = error
                else:
                    self._routes.worked(route)
                    return reply
                self._routes.failed(route, failure.retry_after if isinstance(failure, Transient) else None)
                lost = time.monotonic() - started
                if len(failures) < len(self._routes):
                    emit(Notice("retry", f"{failure} Trying another server.", lost))
                else:
                    tries += 1
                    wait = self._wait(list(failures.values()), tries)
                    failures.clear()
                    emit(Notice("retry", f"{failure} Trying again in {wait:.1f}s.", lost))
                    # The slot is kept meanwhile, which eases the load on a server that is struggling.
                    await self._patience.sleep(wait)
                emit(Notice("resumed"))

    def _wait(self, failures: list[Exception], tries: int) -> float:
        """Raises ProviderError if there is to be no other try."""
        causes = " ".join(dict.fromkeys(map(str, failures)))
        pauses = [failure.retry_after for failure in failures if isinstance(failure, Transient)]
        if not pauses:
            raise ProviderError(f"{self.spec.ref}: {causes}")
        if tries > self._patience.retries:
            count = "1 try" if tries == 1 else f"{tries} tries"
            raise ProviderError(f"{self.spec.ref} failed after {count}. {causes}")
        asked = max((pause for pause in pauses if pause is not None), default=None)
        if asked is None:
            return backoff(tries)
        if asked > LONGEST_WAIT:
            raise ProviderError(f"{self.spec.ref} asks for a pause of {asked:.0f}s. {causes}")
        return asked

    async def _negotiate(self, wire: ChatClient, request: Request, emit: Emit) -> Reply:
        """Asks again at once without each feature that the server refuses."""
        tools = {tool.name for tool in request.tools}
        while True:
            sent, text_tools = self._fallbacks.adapt(request), bool(tools) and self._fallbacks.text_tools
            if text_tools:
                emit(Notice("text_tools", text_protocol.instructions(request.tools)))
            try:
                return await self._try(
                    wire, sent, ReplyBuilder(emit, tools, text_tools, self.spec.sampling.max_tokens)
                )
            except Unsupported as refusal:
                if not self._fallbacks.learn(sent, refusal.suspects):
                    raise refusal.otherwise from None

    async def _try(self, wire: ChatClient, request: Request, builder: ReplyBuilder) -> Reply:
        try:
            await self._send_watched(wire, request, builder)
        except Cut as cut:
            builder.finish = cut.finish
        except MalformedToolCall as botched:
            builder.botched(str(botched))
        except TimeoutError:
            raise Transient(f"The model was silent for {self._patience.timeout:g}s.") from None
        except ContextOverflow as overflow:
            size = f"{self.context:,}-token " if self.context else ""
            raise ContextOverflow(
                f"The prompt outgrew the {size}context of {self.spec.ref}. {self._offer.more_context} {overflow}"
            ) from None
        builder.usage = builder.usage.model_copy(update={"cost_usd": self._pricer(builder.usage)})
        return builder.reply()

    async def _send_watched(self, wire: ChatClient, request: Request, builder: ReplyBuilder) -> None:
        """Times out on silence. One timer that looks now and then is cheaper than one per frame."""
        loop = asyncio.get_running_loop()
        timer: asyncio.TimerHandle

        def look() -> None:
            nonlocal timer
            left = builder.heard + self._patience.timeout - time.monotonic()
            if left > 0:
                timer = loop.call_later(left, look)
            else:
                deadline.reschedule(loop.time())

        async with asyncio.timeout(None) as deadline:
            timer = loop.call_later(self._patience.timeout, look)
            try:
                await wire.send(request, builder)
            finally:
                timer.cancel()
