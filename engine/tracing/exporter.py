"""Sends trials' spans to one destination in the background. No failure here affects a trial."""

import asyncio
import contextlib
import json
import math
from collections import deque
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

import httpx2
from yarl import URL

from bakeoff.core.errors import ProviderError, UserError
from bakeoff.core.network import proxy_for
from bakeoff.core.retry import RetriesExhausted, RetryPolicy, Transient, is_transient, parse_retry_after
from bakeoff.core.secrets import redact
from bakeoff.core.text import one_line, plural
from bakeoff.engine.tracing.destinations import Destination, langfuse_scores
from bakeoff.engine.tracing.spans import Traced
from bakeoff.engine.trial.recording.tracebacks import describe

if TYPE_CHECKING:
    from bakeoff.engine.tracing.encoding import Encoder

Load = Callable[[], Traced]
"""Loads a trial just before it is sent, so that a backlog takes no memory."""

GRACE = 2.0
"""Seconds that the end of a run waits for a destination that is not known to answer."""
_TRIALS_AT_ONCE, _SCORES_AT_ONCE = 20, 100
_BATCHING_DELAY, _LONGEST_PAUSE = 0.5, 60


class _BadRequest(ProviderError):
    pass


class SpanExporter:
    def __init__(self, destination: Destination, encoder: "Encoder", max_queued: int) -> None:
        self._destination, self._encoder, self._max_queued = destination, encoder, max_queued
        self._client = _client(destination)
        self._queue = deque[Load]()
        self._task: asyncio.Task[None] | None = None
        self._closing, self._retries = asyncio.Event(), 0
        self._deadline: asyncio.Timeout | None = None
        self._is_answering, self._scores_singly = False, False
        self._lost = 0
        self.problem = ""

    def add(self, load: Load) -> None:
        if len(self._queue) >= self._max_queued:
            self._lost += 1
            self.problem = self.problem or "It could not keep up."
            return
        self._queue.append(load)
        if self._task is None or self._task.done():
            self._task = asyncio.ensure_future(self._work())

    async def close(self, retries: int = 0) -> str | None:
        """Sends what is left, and returns a sentence about any trials that were not sent.

        Without `retries`, a destination that has not been answering gets only GRACE seconds.
        """
        self._retries = retries
        self._closing.set()
        if self._deadline and not self._deadline.expired():
            now = asyncio.get_running_loop().time()
            self._deadline.reschedule(min(self._deadline.when() or now, now + self._timeout()))
        try:
            if self._task:
                await self._task
        finally:
            await self._client.aclose()
        lost, name = self._lost + len(self._queue), self._destination.name
        return f"{plural(lost, 'trial')} did not reach {name} whole. {self.problem}" if lost else None

    def _timeout(self) -> float:
        hurried = self._closing.is_set() and not (self._is_answering or self._retries)
        return GRACE if hurried else self._destination.timeout

    async def _work(self) -> None:
        await self._pause(_BATCHING_DELAY)
        # While the run lasts there is no limit to the tries, however long the destination asks us to wait.
        policy = RetryPolicy(math.inf, longest_wait=math.inf, sleep=self._wait_to_retry)
        with contextlib.suppress(RetriesExhausted):
            while self._queue:
                await policy.call(
                    self._send_batch, give_up=lambda tries: self._closing.is_set() and tries > self._retries
                )

    async def _send_batch(self) -> None:
        batch = [self._queue.popleft() for _ in range(min(len(self._queue), _TRIALS_AT_ONCE))]
        try:
            await self._deliver([load() for load in batch])
        except Transient as failure:
            self._queue.extendleft(reversed(batch))
            self.problem = str(failure)
            if not self._closing.is_set():  # with no limit to the tries, Retry-After: 0 would be a busy loop
                failure.retry_after = failure.retry_after or None
            raise
        except Exception as error:  # noqa: BLE001 - tracing never fails a run
            self._lost += len(batch)
            self.problem = str(error) if isinstance(error, ProviderError) else describe(error)

    async def _wait_to_retry(self, seconds: float) -> None:
        await (asyncio.sleep if self._closing.is_set() else self._pause)(min(seconds, _LONGEST_PAUSE))

    async def _pause(self, seconds: float) -> None:
        """Sleeps, but wakes when the exporter is closed."""
        with contextlib.suppress(TimeoutError):
            await asyncio.wait_for(self._closing.wait(), seconds)

    async def _deliver(self, trials: Sequence[Traced]) -> None:
        to, encoder = self._destination, self._encoder
        requests = encoder.requests(trials, to.extra_attributes, as_json=to.as_json)
        while body := await asyncio.to_thread(next, requests, b""):
            if rejection := encoder.rejection(await self._post(to.url, body, as_json=to.as_json)):
                raise ProviderError(self._quote(rejection))
        if to.scores_url:
            scores = langfuse_scores(trials, with_content=encoder.with_content)
            for start in range(0, len(scores), _SCORES_AT_ONCE):
                await self._post_scores(to.scores_url, scores[start : start + _SCORES_AT_ONCE])

    async def _post_scores(self, url: str, scores: Sequence[object]) -> None:
        if not self._scores_singly:
            try:
                await self._post(url, json.dumps(scores).encode(), as_json=True)
                return
            except _BadRequest:  # older servers take one score a request
                self._scores_singly = True
        for score in scores:
            await self._post(url, json.dumps(score).encode(), as_json=True)

    async def _post(self, url: str, body: bytes, *, as_json: bool) -> bytes:
        kind = {"content-type": "application/json" if as_json else "application/x-protobuf"}
        place = URL(url).host_port_subcomponent
        try:
            async with asyncio.timeout(self._timeout()) as self._deadline:
                response = await self._client.post(url, content=body, headers=kind)
        except (TimeoutError, httpx2.HTTPError) as error:
            self._is_answering = False
            cause = self._quote(str(error)) or "no answer in time"
            raise Transient(f"Cannot reach {place} ({cause}).") from None
        finally:
            self._deadline = None
        self._is_answering, status = True, response.status_code
        if response.is_success and status != 207:
            return response.content
        # A server's message about a wrong key often quotes part of the key.
        words = "Check the keys" if status in (401, 403) else self._quote(response.text)
        complaint = f"{place} answered {status}{': ' * bool(words)}{words}."
        if is_transient(status):
            raise Transient(complaint, parse_retry_after(response.headers.get("retry-after")))
        raise (_BadRequest if status == 400 else ProviderError)(complaint)

    def _quote(self, words: str) -> str:
        secrets = (word for value in self._destination.headers.values() for word in value.split())
        return one_line(redact(words, *secrets), 200).rstrip(".")


def _client(destination: Destination) -> httpx2.AsyncClient:
    authority, certificate, key = destination.certificates
    context = httpx2.create_ssl_context()
    try:
        if authority:
            context.load_verify_locations(authority)
        if certificate:
            context.load_cert_chain(certificate, key or None)
    except OSError as error:
        raise UserError(
            f"A certificate or key that OTEL_EXPORTER_OTLP_* names cannot be read: {error.strerror}. Correct its path."
        ) from None
    transport = httpx2.AsyncHTTPTransport(verify=context, proxy=proxy_for(destination.url))
    return httpx2.AsyncClient(headers=destination.headers, transport=transport, timeout=None)
