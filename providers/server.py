"""An HTTP server that hosts models: its connections, its credentials and its errors."""

import asyncio
import base64
import contextlib
import ipaddress
import json
import os
from collections.abc import AsyncIterator, Callable, Iterator
from typing import Any

import httpx2

from bakeoff.core.errors import UserError
from bakeoff.core.text import one_line
from bakeoff.providers.failures import Transient, classify

CHECK_SECONDS = 5.0
_LONGEST_LINE = 64_000_000
_PLAIN_HEADERS = {"host", "accept", "accept-encoding", "content-type", "content-length", "user-agent"}


class Server:
    """Holds the key itself. LangChain's clients never get it, and what they add of their own is removed."""

    def __init__(
        self, url: str, setting: str, key_env: str | None, down_fix: str, ambient_headers: bool = False
    ) -> None:
        """`setting` says where the URL came from. `ambient_headers` lets OPENAI_ORG_ID and the like pass."""
        parsed = _parse(url, setting)
        self.address = str(parsed.copy_with(userinfo=b"", query=None, fragment=None)).rstrip("/")
        self.host = parsed.host
        self.loopback = _is_loopback(parsed.host)
        self.key_env = key_env
        self.key = os.environ.get(key_env, "").strip() if key_env else ""
        if not (self.key.isascii() and self.key.isprintable()):
            raise UserError(f"{key_env} holds characters that no key has. Copy the key into it again.")
        login = base64.b64encode(f"{parsed.username}:{parsed.password}".encode()).decode()
        self._authorization = f"Basic {login}" if parsed.userinfo else self.key and f"Bearer {self.key}"
        self._query = parsed.params
        secrets = {self.key, login, parsed.password or parsed.username, *parsed.params.values()}
        self._secrets = sorted((secret for secret in secrets if len(secret) > 3), key=len, reverse=True)
        self._setting, self._down_fix, self._ambient_headers = setting, down_fix, ambient_headers
        self.http = httpx2.AsyncClient(
            timeout=httpx2.Timeout(None, connect=10),
            limits=httpx2.Limits(max_connections=None, max_keepalive_connections=None),
            event_hooks={"request": [self._sign]},
            # A proxy named in the environment cannot reach this machine's loopback.
            trust_env=not self.loopback,
        )

    async def _sign(self, request: httpx2.Request) -> None:
        for name in list(request.headers):
            if name == "authorization" or not (self._ambient_headers or name in _PLAIN_HEADERS):
                del request.headers[name]
        if self._authorization and not request.extensions.get("anonymous"):
            request.headers["authorization"] = self._authorization
        if self._query:
            request.url = request.url.copy_merge_params(self._query)

    async def ask(self, path: str, body: object = None, anonymous: bool = False) -> httpx2.Response:
        """A quick question before a run. Raises UserError if the server is down or refuses the key."""
        method = "GET" if body is None else "POST"
        try:
            async with asyncio.timeout(CHECK_SECONDS):
                response = await self.http.request(
                    method, self.address + path, json=body, extensions={"anonymous": anonymous}
                )
        except TimeoutError:
            raise self.down(f"no answer in {CHECK_SECONDS:g}s") from None
        except httpx2.HTTPError as error:
            raise self.down(self.quote(str(error) or type(error).__name__)) from None
        if response.status_code == 401 and not anonymous:
            raise UserError(self.key_problem())
        return response

    def down(self, cause: str) -> UserError:
        return UserError(
            f"Cannot reach {self.address} ({cause}). {self._down_fix}, or correct {self._setting}."
        )

    def key_problem(self) -> str:
        # The server's own words are left out: they often hold part of the key.
        if not self.key_env:
            return f"{self.address} wants a key. Name the variable that holds it in the endpoint's key_env."
        cause = f"refused the key in {self.key_env}" if self.key else "wants a key"
        return f"{self.address} {cause}. Run: export {self.key_env}=YOUR_KEY"

    def quote(self, words: object) -> str:
        """A server's error, fit to show."""
        while isinstance(words, dict) and (inner := words.keys() & {"error", "message", "detail"}):
            words = words[max(inner)]
        text = str(words)
        for secret in self._secrets:
            text = text.replace(secret, "***")
        return one_line(text, 300)

    def complaint(self, response: httpx2.Response) -> str:
        if response.status_code == 401:
            return self.key_problem()
        words = self.quote(json_object(response) or response.text).rstrip(".")
        return f"{self.address} answered {response.status_code}: {words}."

    def refusal(self, response: httpx2.Response) -> Exception:
        return classify(self.complaint(response), response.status_code, response.headers.get("retry-after"))

    def stream_error(self, error: object) -> Exception:
        return classify(f"{self.address} reported: {self.quote(error).rstrip('.')}.")

    @contextlib.contextmanager
    def reading(self) -> Iterator[None]:
        try:
            yield
        except httpx2.HTTPError as error:
            raise self.broken(error) from None

    def broken(self, error: BaseException) -> Transient:
        cause = self.quote(str(error) or type(error).__name__).rstrip(".")
        return Transient(f"The connection to {self.address} failed: {cause}.")


async def read_lines(chunks: AsyncIterator[bytes], read: Callable[[bytes], None]) -> None:
    """Splits at newlines only, unlike `aiter_lines`, which also splits at separators inside JSON strings."""
    held = bytearray()
    async for chunk in chunks:
        *lines, rest = chunk.split(b"\n")
        if held and lines:
            lines[0] = bytes(held) + lines[0]
            held.clear()
        held += rest
        if len(held) > _LONGEST_LINE:
            raise Transient("The server sent a frame that never ends.")
        for line in lines:
            if line:
                read(line)
    if held:
        read(bytes(held))


def garbled() -> Transient:
    return Transient("The server sent a frame that cannot be read.")


# What reading a frame of the wrong shape can raise.
MISSHAPEN = (ValueError, TypeError, AttributeError, LookupError, RecursionError)


def json_object(response: httpx2.Response) -> dict[str, Any]:
    """Empty if the body is anything else."""
    try:
        value = json.loads(response.content)
    except ValueError:
        return {}
    return value if isinstance(value, dict) else {}


def _parse(url: str, setting: str) -> httpx2.URL:
    with contextlib.suppress(httpx2.InvalidURL, ValueError):
        parsed = httpx2.URL(url.strip())
        if parsed.scheme in ("http", "https") and parsed.host and 0 <= (parsed.port or 0) < 2**16:
            return parsed
    raise UserError(
        f"{setting} is not a URL. Write it as http://HOST:PORT, with the API's path if it has one."
    )


def _is_loopback(host: str) -> bool:
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return host == "localhost"
    return address.is_loopback or address.is_unspecified
