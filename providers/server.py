"""An HTTP server that hosts models: its configuration, connections, credentials and error messages."""

import asyncio
import base64
import contextlib
import json
import os
from collections.abc import AsyncIterator, Collection, Mapping
from dataclasses import dataclass
from typing import Any

import aiohttp
import httpx2
from yarl import URL

from bakeoff.core.errors import UserError
from bakeoff.core.model import Endpoint
from bakeoff.core.network import is_loopback, parse_url, proxy_for
from bakeoff.core.retry import Transient
from bakeoff.core.secrets import redact
from bakeoff.core.text import one_line
from bakeoff.providers.failures import classify

CHECK_SECONDS = 5.0
_LONGEST_ANSWER = 32_000_000
_PLAIN_HEADERS = {"accept", "user-agent"}
_NEVER_PASSED = {"authorization", "x-api-key", "host", "content-length", "accept-encoding", "connection"}
Listings = dict[str, dict[str, Any]]
"""What a server says about each of its models, by name."""
VARIABLES = {
    "ollama": ("OLLAMA_HOST", "OLLAMA_API_KEY"),
    "openai": ("OPENAI_BASE_URL", "OPENAI_API_KEY"),
    "anthropic": ("ANTHROPIC_BASE_URL", "ANTHROPIC_API_KEY"),
}
"""For each protocol, the environment variables that hold its URLs and its key."""


@dataclass(frozen=True)
class ServerConfig:
    """One server, as the user gave it."""

    provider: str
    url: str
    """Empty for the protocol's default URL."""
    setting: str
    """Where the URL came from, for messages."""
    key_env: str | None
    concurrency: int | None
    named: bool = False
    """True for an endpoint in an experiment file. It is sent nothing from the environment except its own key."""
    responses: bool = False
    """Whether to use OpenAI's Responses API from the start, and not only for a model that asks for it."""
    unload: bool = False
    """Whether Ollama is told to unload the model that was in use before it loads another."""


def server_configs(provider: str, endpoint: Endpoint | None, concurrency: int | None) -> list[ServerConfig]:
    if not endpoint:
        setting, key_env = VARIABLES[provider]
        urls = _split_urls(os.environ.get(setting, "")) or [""]
        return [ServerConfig(provider, url, setting, key_env, concurrency) for url in urls]
    setting, concurrency = f"the url of endpoint '{provider}'", endpoint.concurrency or concurrency
    if not (urls := _split_urls(endpoint.url if isinstance(endpoint.url, str) else ",".join(endpoint.url))):
        raise UserError(f"Endpoint '{provider}' has no URL. Write it as url = \"http://HOST:PORT\".")
    responses = endpoint.protocol == "responses"
    return [
        ServerConfig(provider, url, setting, endpoint.key_env, concurrency, True, responses) for url in urls
    ]


def _split_urls(text: str) -> list[str]:
    return list(dict.fromkeys(filter(None, (url.strip().strip("\"'") for url in text.split(",")))))


@dataclass(frozen=True)
class Answer:
    status: int
    text: str

    @property
    def fields(self) -> dict[str, Any]:
        """Empty unless the body is a JSON object, or a list of one, in which Gemini sends its errors."""
        try:
            value = json.loads(self.text)
        except (ValueError, RecursionError):
            return {}
        value = value[0] if isinstance(value, list) and len(value) == 1 else value
        return value if isinstance(value, dict) else {}

    def listings(self, field: str, key: str) -> Listings | None:
        """Indexes the list in `field` by each entry's `key`. Returns None if there is no such list."""
        if not isinstance(entries := self.fields.get(field), list):
            return None
        return {each[key]: each for each in entries if isinstance(each, dict) and type(each.get(key)) is str}


class Server:
    """Adds the key to each request. LangChain's clients never get it, and any key that they add is removed."""

    def __init__(
        self,
        config: ServerConfig,
        url: str,
        down_fix: str = "Start the server or check the network",
        key_header: str = "authorization",
        headers: Mapping[str, str] | None = None,
    ) -> None:
        parsed = parse_url(url, config.setting)
        self.config, self.provider, self.host = config, config.provider, parsed.host or ""
        self.address = str(parsed.with_user(None).with_query(None).with_fragment(None)).rstrip("/")
        self.loopback = is_loopback(self.address)
        self.key = os.environ.get(config.key_env, "").strip() if config.key_env else ""
        if not (self.key.isascii() and self.key.isprintable()):
            raise UserError(f"{config.key_env} holds characters that no key has. Copy the key into it again.")
        self._headers = {"content-type": "application/json", **(headers or {})}
        self._credentials: dict[str, str] = {}
        if self.key:
            scheme = "Bearer " if key_header == "authorization" else ""
            self._credentials[key_header] = scheme + self.key
        login = base64.b64encode(f"{parsed.user or ''}:{parsed.password or ''}".encode()).decode()
        if parsed.user or parsed.password:
            self._credentials["authorization"] = f"Basic {login}"
        self._secrets = (self.key, login, parsed.password or parsed.user, *parsed.query.values())
        self._query, self._down_fix, self._proxy = parsed.query, down_fix, proxy_for(url)
        self._session: aiohttp.ClientSession | None = None

    def require_key(self, always: bool) -> None:
        """Raises UserError if the key is missing. An endpoint that names a key's variable always needs one."""
        if not self.key and (always or (self.config.named and self.config.key_env)):
            raise UserError(self.key_problem())

    async def ask(
        self, path: str, body: object = None, anonymous: bool = False, refusals: Collection[int] = (401,)
    ) -> Answer:
        """Sends a short request before a run. Raises UserError if the server is down or refuses the key."""
        content = None if body is None else json.dumps(body).encode()
        try:
            async with asyncio.timeout(CHECK_SECONDS):
                answer = await self._read(await self._send(self.address + path, content, {}, anonymous))
        except TimeoutError:
            raise self.down(f"no answer in {CHECK_SECONDS:g}s") from None
        except Transient as failure:
            raise self.down(self._cause(failure.__cause__)) from None
        if answer.status in refusals and not anonymous:
            raise UserError(self._unauthorized(answer))
        return answer

    async def open(self, url: str, content: bytes, headers: Mapping[str, str]) -> aiohttp.ClientResponse:
        """Starts a stream, with a client's `headers`. Raises what `classify` makes of a refusal."""
        passed = {
            name: value
            for name, value in headers.items()
            if (name in _PLAIN_HEADERS if self.config.named else name not in _NEVER_PASSED)
        }
        response = await self._send(url, content, passed, anonymous=False)
        if response.status == 200:
            return response
        answer = await self._read(response)
        words, wait = self.quote(answer.fields or answer.text), response.headers.get("retry-after")
        raise classify(self.complaint(answer), words, answer.text, answer.status, wait)

    async def chunks(self, response: aiohttp.ClientResponse) -> AsyncIterator[bytes]:
        """Yields the body. Each chunk is everything that has arrived since the previous one."""
        try:
            while chunk := await response.content.readany():
                yield chunk
        except (aiohttp.ClientError, aiohttp.http.HttpProcessingError, OSError) as error:
            raise self._broken(error) from error

    async def close(self) -> None:
        if self._session:
            await self._session.close()

    def down(self, cause: str) -> UserError:
        return UserError(
            f"Cannot reach {self.address} ({cause}). {self._down_fix}, or correct {self.config.setting}."
        )

    def key_problem(self) -> str:
        # The server's own words are left out: they often hold part of the key.
        if not (variable := self.config.key_env):
            return f"{self.address} wants a key. Name the variable that holds it in the endpoint's key_env."
        cause = f"refused the key in {variable}" if self.key else f"wants a key, and {variable} is not set"
        return f"{self.address} {cause}. Run: export {variable}=YOUR_KEY"

    def quote(self, words: object) -> str:
        """A server's error message as one line, without secrets."""
        while isinstance(words, dict) and (inner := words.keys() & {"error", "message", "detail"}):
            words = words[max(inner)]
        return one_line(redact(str(words), *self._secrets), 400).rstrip(".")

    def complaint(self, answer: Answer) -> str:
        if answer.status == 401:
            return self._unauthorized(answer)
        words = self.quote(answer.fields or answer.text)
        return f"{self.address} answered {answer.status}{': ' * bool(words)}{words}."

    def stream_error(self, error: object) -> Exception:
        words = self.quote(error)
        return classify(f"{self.address} reported: {words}.", words, json.dumps(error))

    def _unauthorized(self, answer: Answer) -> str:
        if "signin_url" in answer.fields:
            return (
                f"Ollama at {self.address} must be signed in to run a cloud model. Run there: ollama signin"
            )
        return self.key_problem()

    async def _send(
        self, url: str, content: bytes | None, headers: dict[str, str], anonymous: bool
    ) -> aiohttp.ClientResponse:
        self._session = self._session or _session(tls=self.address.startswith("https"))
        try:
            return await self._session.request(
                "GET" if content is None else "POST",
                URL(url).extend_query(self._query),
                data=content,
                headers=headers | self._headers | ({} if anonymous else self._credentials),
                proxy=self._proxy,
                # Following a redirect would take the prompt to a server that the user did not name.
                allow_redirects=False,
            )
        except (aiohttp.ClientError, OSError, UnicodeError) as error:
            raise self._broken(error) from error

    async def _read(self, response: aiohttp.ClientResponse) -> Answer:
        body = bytearray()
        with contextlib.closing(response):
            async for chunk in self.chunks(response):
                body += chunk
                if len(body) > _LONGEST_ANSWER:
                    break
        return Answer(response.status, body.decode(errors="replace"))

    def _broken(self, error: Exception) -> Transient:
        return Transient(f"The connection to {self.address} failed: {self._cause(error)}.")

    def _cause(self, error: BaseException | None) -> str:
        match error:
            case aiohttp.ClientProxyConnectionError():
                return "the proxy does not answer"
            case aiohttp.ClientConnectorCertificateError():
                return "its certificate is not trusted; SSL_CERT_FILE can name one that is"
            case aiohttp.ClientConnectorError() if isinstance(error.os_error, ConnectionRefusedError):
                return "connection refused"
            case aiohttp.ClientPayloadError():
                return "the reply broke off"
            case aiohttp.ClientResponseError():
                # The full text of this error holds the URL's query, which may be secret.
                return self.quote(error.message)
        return self.quote(str(error) or type(error).__name__)


def _session(tls: bool) -> aiohttp.ClientSession:
    # httpx2's context trusts the system's certificates, as the providers' own clients do.
    connector = aiohttp.TCPConnector(limit=0, ssl=httpx2.create_ssl_context() if tls else True)
    timeout = aiohttp.ClientTimeout(total=None, sock_connect=10)
    return aiohttp.ClientSession(connector=connector, timeout=timeout, cookie_jar=aiohttp.DummyCookieJar())
