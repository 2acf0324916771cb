"""An HTTP client for tools, which keeps a web service's answers in the cache folder.

    async with WebCache("wikipedia", "Wikipedia") as web:
        page = await web.fetch(url, params={"q": "tides"})

Contenders then get the same answers, and a second run costs nothing. A service that is down is not the
agent's fault, so that raises ProviderError: the trial ends as `error`, and `resume` runs it again.
"""

import asyncio
import contextlib
import json
import os
import time
from collections.abc import Awaitable, Callable, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple
from urllib.parse import urlsplit
from weakref import WeakValueDictionary

from bakeoff.core.errors import ProviderError, UserError
from bakeoff.core.folders import cache_folder
from bakeoff.core.record import fingerprint
from bakeoff.core.retry import RetriesExhausted, RetryPolicy, Transient, is_transient, parse_retry_after
from bakeoff.core.secrets import redact
from bakeoff.core.text import encodable, one_line

if TYPE_CHECKING:
    import httpx

SIZE_LIMIT = 16_000_000
TRIES = 3
_SECONDS = 30
_HEADERS = {"user-agent": "bakeoff"}
_RETRY = RetryPolicy(TRIES - 1, first_wait=2, longest_wait=60)

_fetching: WeakValueDictionary[tuple[int, str], asyncio.Lock] = WeakValueDictionary()


def base_url(variable: str, default: str = "") -> str:
    """The address that this environment variable gives a service, without a final slash."""
    url = os.environ.get(variable, "").strip() or default
    with contextlib.suppress(ValueError):
        parts = urlsplit(url)
        _ = parts.port
        if not url or (parts.scheme in ("http", "https") and parts.hostname and not parts.query):
            return url.rstrip("/")
    # The value is left out, because it may hold a password.
    raise UserError(f"{variable} is not a base address. Write it as http://HOST:PORT, without a query.")


class Page(NamedTuple):
    status: int
    text: str

    def json(self) -> Any:
        """None if it is not JSON."""
        try:
            return json.loads(self.text)
        except (ValueError, RecursionError):
            return None


class WebCache(contextlib.AsyncExitStack):
    def __init__(self, folder: str, service: str, days: float | None = None) -> None:
        """`service` is its name in messages. Answers are kept for `days`, or for ever."""
        super().__init__()
        self._folder, self._service, self._days = cache_folder() / "web" / folder, service, days
        self._clients: dict[str | None, httpx.AsyncClient] = {}
        """By the proxy that each uses."""

    async def fetch(
        self, url: str, *, keep: Callable[[Page], bool] = lambda page: True, **request: Any
    ) -> Page:
        """Like `request`, but cached. Headers are not part of the cache key, so put secrets there.

        Only an answer with status 200 that `keep` accepts is kept.
        """

        async def ask() -> Page:
            return await self.request(url, **request)

        key = [redact(url), request.get("params", {}), request.get("body")]
        return Page(*await self.remembered(key, ask, lambda page: page.status == 200 and keep(page)))

    async def remembered(
        self, key: object, make: Callable[[], Awaitable[Any]], keep: Callable[[Any], bool] = lambda made: True
    ) -> Any:
        """Caches the JSON value that `make` returns. Use it where one answer takes several requests."""
        path = self._folder / f"{fingerprint(key)}{fingerprint(key, 2)}.json"
        # Trials that ask the same thing at once share one answer.
        async with _fetching.setdefault((id(asyncio.get_running_loop()), str(path)), asyncio.Lock()):
            with contextlib.suppress(OSError, ValueError):
                if self._days is None or time.time() - path.stat().st_mtime < self._days * 86_400:
                    return json.loads(path.read_bytes())
            made = await make()
            # A cache that cannot be written is no reason to lose a trial.
            with contextlib.suppress(OSError):
                if keep(made):
                    path.parent.mkdir(parents=True, exist_ok=True)
                    partial = path.with_suffix(f".{os.urandom(4).hex()}.part")
                    partial.write_text(json.dumps(made))
                    partial.replace(path)
            return made

    async def request(
        self,
        url: str,
        *,
        params: Mapping[str, str] | None = None,
        body: object = None,
        headers: Mapping[str, str] | None = None,
        busy: Callable[[Page], bool] = lambda page: False,
    ) -> Page:
        """Sends a GET, or with a `body` a POST of JSON, without using the cache.

        A transient status such as 429 or 503, or a page that `busy` recognises, is tried again.
        """
        import httpx

        async def attempt() -> Page:
            try:
                async with asyncio.timeout(_SECONDS):
                    page, retry_after = await self._send(url, params or {}, body, headers or {})
            except (httpx.HTTPError, httpx.InvalidURL, TimeoutError, UserError) as error:
                cause = redact(str(error)).rstrip(".") or type(error).__name__
                raise ProviderError(f"{self._service} could not be reached: {cause}.") from None
            if not (is_transient(page.status) or busy(page)):
                return page
            state = "is over its quota or rate limit" if page.status == 429 else "is failing"
            message = f"{self._service} {state} (status {page.status}): {one_line(page.text, 240)}"
            raise Transient(message, parse_retry_after(retry_after))

        try:
            return await _RETRY.call(attempt)
        except RetriesExhausted as end:
            raise ProviderError(str(end)) from None

    async def _send(
        self, url: str, params: Mapping[str, str], body: object, headers: Mapping[str, str]
    ) -> tuple[Page, str | None]:
        import httpx

        from bakeoff.core.network import proxy_for

        if (proxy := proxy_for(url)) not in self._clients:
            # Redirects are not followed, because a key in a header would go to the new address too.
            transport = httpx.AsyncHTTPTransport(proxy=proxy)
            self._clients[proxy] = httpx.AsyncClient(transport=transport, timeout=None, headers=_HEADERS)
            self.push_async_callback(self._clients[proxy].aclose)
        content = bytearray()
        async with self._clients[proxy].stream(
            "GET" if body is None else "POST",
            url,
            params={name: encodable(value) for name, value in params.items()} or None,
            content=None if body is None else json.dumps(body),
            headers={**({} if body is None else {"content-type": "application/json"}), **headers},
        ) as response:
            async for chunk in response.aiter_bytes():
                content += chunk
                if len(content) > SIZE_LIMIT:
                    raise ProviderError(f"{self._service} sent more than {SIZE_LIMIT // 10**6} MB.")
        text = content.decode(response.encoding or "utf-8", "replace")
        # Servers echo a key that they refuse.
        page = Page(response.status_code, text if response.status_code == 200 else redact(text))
        return page, response.headers.get("retry-after")
