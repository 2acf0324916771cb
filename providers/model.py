"""A connected model: the time-outs, retries, fallbacks and costs that apply whatever the provider."""

import asyncio
import time
from collections.abc import Collection, Iterator

from bakeoff.core.errors import ContextOverflow, ProviderError
from bakeoff.core.model import Emit, Notice, Reply, Request
from bakeoff.core.record import fingerprint
from bakeoff.core.retry import RetriesExhausted, RetryPolicy, Transient
from bakeoff.providers import text_protocol
from bakeoff.providers.cost import Pricer
from bakeoff.providers.failures import Cut, Feature, MalformedToolCall, Unsupported
from bakeoff.providers.provider import ChatClient, ResolvedModel
from bakeoff.providers.replicas import Route, Routes
from bakeoff.providers.reply_builder import ReplyBuilder
from bakeoff.providers.thoughts import Thoughts

_BARE = Request(messages=())
# Tools have a notice of their own, and a seed changes only which of the likely replies comes.
_NOTED = {"require_tool": "a forced tool call", "json_schema": "a JSON schema", "stop": "stop sequences"}


class ConnectedModel:
    def __init__(
        self, resolved: ResolvedModel, routes: Routes, retry: RetryPolicy, timeout: float, pricer: Pricer
    ) -> None:
        """`timeout` is how many seconds the model may write nothing before the try fails."""
        self.spec, self.context, self.evicts = resolved.spec, resolved.context, resolved.evicts
        self.concurrency = routes.concurrency
        self._routes, self._retry, self._timeout, self._pricer = routes, retry, timeout, pricer
        self._overflow_advice = resolved.more_context
        self._fallbacks, self._thoughts = Fallbacks(resolved.tools), Thoughts()

    async def stream(self, request: Request, emit: Emit) -> Reply:
        """One try goes through all the model's servers, so a dead one uses up no retry while another works."""
        route: Route | None = None
        cause, lost = "", 0.0

        async def try_each_server() -> Reply:
            nonlocal route, cause, lost
            failures: dict[Route, Exception] = {}
            while True:
                # The slot is kept through the wait before a retry, which eases the load on a struggling server.
                if route:
                    emit(Notice("resumed"))
                    route.slots.release()
                    route = None
                route = await self._routes.acquire(failures, emit)
                started = time.monotonic()
                try:
                    reply = await self._call_with_fallbacks(route.client, request, emit)
                except (Transient, ProviderError) as failure:
                    failures[route], cause, lost = failure, str(failure), time.monotonic() - started
                    self._routes.failed(
                        route, failure.retry_after if isinstance(failure, Transient) else None
                    )
                else:
                    self._routes.worked(route)
                    return reply
                if len(failures) == len(self._routes):
                    raise self._combined(failures.values())
                emit(Notice("retry", f"{cause} Trying another server.", lost))

        def announce(_: Transient, seconds: float) -> None:
            emit(Notice("retry", f"{cause} Trying again in {seconds:.1f}s.", lost))

        try:
            return await self._retry.call(try_each_server, announce)
        except RetriesExhausted as end:
            used_up = end.tries > self._retry.retries
            outcome = f"failed {end.after}" if used_up else f"asks for a pause of {end.retry_after:.0f}s"
            raise ProviderError(f"{self.spec.ref} {outcome}. {end}") from None
        finally:
            if route:
                route.slots.release()

    def _combined(self, failures: Collection[Exception]) -> Exception:
        """One error for the failures of all servers. It is Transient if any of them is."""
        causes = " ".join(dict.fromkeys(map(str, failures)))
        waits = [failure.retry_after for failure in failures if isinstance(failure, Transient)]
        if not waits:
            return ProviderError(f"{self.spec.ref}: {causes}")
        return Transient(causes, max((wait for wait in waits if wait is not None), default=None))

    async def _call_with_fallbacks(self, client: ChatClient, request: Request, emit: Emit) -> Reply:
        """Asks again at once without each feature that the server refuses."""
        tools = {tool.name: tool.parameters for tool in request.tools}
        request = self._thoughts.add_to(request)
        while True:
            sent, text_tools = self._fallbacks.adapt(request), bool(tools) and self._fallbacks.text_tools
            if text_tools:
                emit(Notice("text_tools", text_protocol.instructions(request.tools)))
            builder = ReplyBuilder(emit, tools, text_tools, self.spec.sampling.max_tokens)
            try:
                reply = await self._try(client, sent, builder)
            except Unsupported as refusal:
                if not self._fallbacks.learn(sent, refusal.suspects):
                    raise refusal.otherwise from None
                continue
            self._thoughts.keep(request, reply)
            for what in self._dropped(request, sent, reply, builder):
                emit(Notice("dropped", what))
            return reply

    def _dropped(self, asked: Request, sent: Request, reply: Reply, builder: ReplyBuilder) -> Iterator[str]:
        yield from (f"the {name} setting" for name in builder.dropped)
        # Many servers accept the setting and ignore it.
        if self.spec.sampling.thinking is False and (reply.thinking.strip() or reply.usage.tokens_thinking):
            yield "the thinking setting"
        for name, what in _NOTED.items():
            by_schema = name == "require_tool" and not sent.tools and sent.json_schema
            if getattr(asked, name) and not getattr(sent, name) and not by_schema:
                yield what

    async def _try(self, client: ChatClient, request: Request, builder: ReplyBuilder) -> Reply:
        try:
            await self._send_with_timeout(client, request, builder)
        except Cut as cut:
            builder.finish = cut.finish
        except MalformedToolCall as malformed:
            builder.add_malformed_call(str(malformed))
        except TimeoutError:
            raise Transient(f"The model was silent for {self._timeout:g}s.") from None
        except ContextOverflow as overflow:
            size = f"{self.context:,}-token " if self.context else ""
            raise ContextOverflow(
                f"The prompt outgrew the {size}context of {self.spec.ref}. {self._overflow_advice} {overflow}"
            ) from None
        builder.usage = builder.usage.model_copy(update={"cost_usd": self._pricer(builder.usage)})
        reply, native = builder.reply(), builder.native_thought
        return reply.model_copy(update={"native_thought": native}) if native else reply

    async def _send_with_timeout(self, client: ChatClient, request: Request, builder: ReplyBuilder) -> None:
        """Raises TimeoutError if the model stops writing. One recurring timer is cheaper than one per frame."""
        loop = asyncio.get_running_loop()
        timer: asyncio.TimerHandle

        def check() -> None:
            nonlocal timer
            left = builder.last_output + self._timeout - time.monotonic()
            if left > 0:
                timer = loop.call_later(left, check)
            else:
                deadline.reschedule(loop.time())

        async with asyncio.timeout(None) as deadline:
            timer = loop.call_later(self._timeout, check)
            try:
                await client.send(request, builder)
            finally:
                timer.cancel()


class Fallbacks:
    """Remembers which features the server has refused, and rewrites requests to do without them."""

    def __init__(self, native_tools: bool) -> None:
        self._lacks: set[Feature] = set() if native_tools else {"tools"}
        # Refused schemas are remembered one by one, so that other trials can still use theirs.
        self._bad_schemas: set[str] = set()

    @property
    def text_tools(self) -> bool:
        return "tools" in self._lacks

    def adapt(self, request: Request) -> Request:
        if self.text_tools:
            request = text_protocol.rewrite(request)
        dropped: dict[str, object] = {feature: getattr(_BARE, feature) for feature in self._lacks}
        if self._bad_schemas and fingerprint(request.json_schema) in self._bad_schemas:
            dropped["json_schema"] = None
        return request.model_copy(update=dropped) if dropped else request

    def learn(self, sent: Request, suspects: list[Feature]) -> bool:
        """Disables the first of the suspected features that the request used. Returns False if it used none."""
        feature = next(
            (each for each in suspects if getattr(sent, each, None) != getattr(_BARE, each, None)), None
        )
        if feature == "json_schema":
            self._bad_schemas.add(fingerprint(sent.json_schema))
        elif feature:
            self._lacks.add(feature)
        return feature is not None
