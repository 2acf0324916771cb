"""HTTP to one remote agent: JSON goes out, and JSON comes back, whole or as server-sent events."""

import asyncio
import contextlib
import json
import re
from collections.abc import AsyncGenerator, AsyncIterator, Mapping
from typing import Any, Self

import aiohttp
from pydantic_core import from_json
from yarl import URL

from bakeoff.core.errors import ProviderError
from bakeoff.core.retry import Transient, is_transient, parse_retry_after
from bakeoff.core.text import encodable
from bakeoff.engine.remote.address import credentials_for
from bakeoff.providers.server import Answer, Server, ServerConfig
from bakeoff.providers.streams import DONE, read_events

LONGEST_REPLY = 64_000_000
_FETCH_SECONDS = 30.0
"""The time-out of a request that gives the agent no work. It allows for a service's cold start."""
_SECRET_HEADER = re.compile("auth|key|token|secret|password|cookie|credential|assertion")
_SHORTEST_SECRET = 8


class Refused(ProviderError):
    """An HTTP status that another try would not change."""

    def __init__(self, message: str, answer: Answer) -> None:
        super().__init__(message)
        self.status, self.fields = answer.status, answer.fields


class Link(Server):
    """The connection to one agent. Callers must request only URLs on its server; no redirect leaves it."""

    def __init__(self, url: str, timeout: float = _FETCH_SECONDS) -> None:
        self._suffix, headers = credentials_for(url)
        token = None if self._suffix is None else f"BAKEOFF_REMOTE_TOKEN{self._suffix}"
        super().__init__(
            ServerConfig("", url, "its URL", token, None), url, "Start the agent", headers=headers
        )
        self._timeout = timeout
        self.streams = 0
        """How many event streams the agent has started."""
        self._secrets += tuple(headers.values())
        # Only keys are redacted from answers: hiding a value such as X-Tenant's could make a right answer wrong.
        keys = [
            self.key,
            *(v.split()[-1] for k, v in headers.items() if _SECRET_HEADER.search(k) and v.strip()),
        ]
        self._keys = [key for key in keys if len(key) >= _SHORTEST_SECRET]

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def fetch(self, url: str, body: object = None, headers: Mapping[str, str] | None = None) -> Any:
        """Sends a request that gives the agent no work, and returns its JSON answer."""
        async with contextlib.aclosing(
            self.frames(url, body, headers, min(_FETCH_SECONDS, self._timeout))
        ) as frames:
            return await anext(frames, None)

    async def frames(
        self, url: str, body: object, headers: Mapping[str, str] | None, timeout: float | None = None
    ) -> AsyncGenerator[Any]:
        """Raises Transient, Refused or ProviderError. `timeout` is the longest silence."""
        timeout = timeout or self._timeout
        try:
            async with asyncio.timeout(timeout):
                response = await self._accepted(url, body, dict(headers or {}))
            with contextlib.closing(response):
                chunks = self._limited_chunks(response, timeout)
                if response.content_type != "text/event-stream":
                    yield self._parsed(b"".join([chunk async for chunk in chunks]))
                    return
                self.streams += 1
                async for events in read_events(chunks, multiline=True):
                    for data in events:
                        if data not in (b"", DONE):
                            yield self._parsed(data)
        except TimeoutError:
            raise Transient(f"{self.address} was silent for {timeout:g}s.") from None

    def key_problem(self) -> str:
        if self._suffix is not None:
            variables = f"BAKEOFF_REMOTE_TOKEN{self._suffix} or BAKEOFF_REMOTE_HEADERS{self._suffix}"
            return f"{self.address} refused the credentials in {variables}. Renew them."
        return (
            f"{self.address} wants credentials, and none are set for it. "
            f"Run: export BAKEOFF_REMOTE_URL={self.address} BAKEOFF_REMOTE_TOKEN=YOUR_TOKEN"
        )

    async def _accepted(self, url: str, body: object, headers: dict[str, str]) -> aiohttp.ClientResponse:
        content = None if body is None else json.dumps(body).encode()
        response = await self._send(url, content, headers, anonymous=False)
        moved = _moved_to(url, response)
        if moved and moved != url and moved.rstrip("/") == url.rstrip("/"):
            response.close()
            response = await self._send(moved, content, headers, anonymous=False)
        if 200 <= response.status < 300:
            return response
        answer = await self._read(response)
        if moved := _moved_to(url, response):
            message = f"{self.address} redirects to {self.quote(moved)}, and redirects are not followed."
            raise Refused(f"{message} If the agent is there, give that URL.", answer)
        if is_transient(answer.status):
            raise Transient(self.complaint(answer), parse_retry_after(response.headers.get("retry-after")))
        raise Refused(self.key_problem() if answer.status == 403 else self.complaint(answer), answer)

    async def _limited_chunks(self, response: aiohttp.ClientResponse, timeout: float) -> AsyncIterator[bytes]:
        chunks, size = self.chunks(response), 0
        while True:
            async with asyncio.timeout(timeout):
                chunk = await anext(chunks, b"")
            if not chunk:
                return
            if (size := size + len(chunk)) > LONGEST_REPLY:
                raise ProviderError(f"{self.address} sent more than {LONGEST_REPLY / 1e6:g} MB in one reply.")
            yield chunk

    def _parsed(self, data: bytes) -> Any:
        try:
            # Twice: the first parser forgives lone surrogates, and the second refuses very deep nesting.
            text = encodable(json.dumps(json.loads(data, strict=False), ensure_ascii=False))
            for key in self._keys:
                text = text.replace(key, "[hidden]")
            return from_json(text)
        except (ValueError, RecursionError):
            raise ProviderError(
                f"{self.address} sent something that is not JSON, or nested too deeply."
            ) from None


def _moved_to(url: str, response: aiohttp.ClientResponse) -> str | None:
    if not 300 <= response.status < 400:
        return None
    try:
        return str(URL(url).join(URL(response.headers.get("location", ""))).with_query(None))
    except ValueError:
        return "another address"
