"""The base of a client that learns from a server's refusals, and asks again without what was refused."""

import asyncio
import contextlib
from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import get_args

from bakeoff.core.errors import ProviderError
from bakeoff.core.model import Message, Request, Sampling
from bakeoff.core.retry import Transient
from bakeoff.providers.failures import Cut, Feature, MalformedToolCall, Setting, Unsupported
from bakeoff.providers.reply_builder import ReplyBuilder

_PROBE_TOKENS = 16
_PROBE_SECONDS = 20


class AdaptingClient(ABC):
    def __init__(self, sampling: Sampling, forms: Iterable[Feature] = ()) -> None:
        self.sampling = sampling
        """The settings that are sent."""
        self._announced = sampling
        self._forms = set(forms)
        """The ways of writing a request that the server has not refused."""

    @property
    def samples(self) -> bool:
        """Whether it sends one of the settings that reasoning models tend to refuse."""
        return any(
            each is not None for each in (self.sampling.temperature, self.sampling.top_p, self.sampling.top_k)
        )

    async def probe(self) -> None:
        """Makes one tiny call, to drop refused settings before the run. Other failures are left to the run."""
        hello = Request(messages=(Message(role="user", text="Hi"),))
        with contextlib.suppress(TimeoutError, Transient, ProviderError, Unsupported, MalformedToolCall, Cut):
            async with asyncio.timeout(_PROBE_SECONDS):
                await self.send(hello, ReplyBuilder(lambda _: None, {}, False, None), _PROBE_TOKENS)
        self._announced = self.sampling

    async def send(self, request: Request, builder: ReplyBuilder, max_tokens: int | None = None) -> None:
        while True:
            # Copies, because another call may learn of a refusal while this one is under way.
            sampling, forms = self.sampling, set(self._forms)
            if max_tokens:
                sampling = sampling.model_copy(update={"max_tokens": max_tokens})
            try:
                await self._send(request, builder, sampling, forms)
            except Unsupported as refusal:
                refused = refusal.suspects[0]
                if refused in forms:
                    self._forms.discard(refused)
                elif refused in get_args(Setting) and getattr(sampling, refused) is not None:
                    self.sampling = self.sampling.model_copy(update={refused: None})
                else:
                    raise
            else:
                builder.dropped = sampling.dropped_from(self._announced)
                return

    @abstractmethod
    async def _send(
        self, request: Request, builder: ReplyBuilder, sampling: Sampling, forms: set[Feature]
    ) -> None:
        """Sends the request once, with exactly these settings."""
