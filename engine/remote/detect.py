"""Detects, before a run, which protocol and revision the agent at a URL has, and whether it accepts our requests."""

import re
import uuid
from dataclasses import replace
from functools import partial
from typing import Any, Literal
from urllib.parse import quote, unquote

from pydantic import Field
from yarl import URL

from bakeoff.core.errors import ProviderError, UserError, suggest
from bakeoff.core.record import fingerprint
from bakeoff.core.retry import Transient
from bakeoff.core.text import one_line
from bakeoff.engine.remote.a2a import A2aConversation, Interface
from bakeoff.engine.remote.address import is_under, same_server
from bakeoff.engine.remote.adk import AdkConversation
from bakeoff.engine.remote.conversation import Remote
from bakeoff.engine.remote.link import Link, Refused
from bakeoff.engine.remote.steps import EXTENSION, LenientModel, read

_CARDS = ("/.well-known/agent-card.json", "/.well-known/agent.json")
_DESCRIBING = ("name", "version", "description", "skills", "agents")
_NO_SUCH_TASK, _NO_SUCH_VERSION = -32001, -32009


class _Listed(LenientModel):
    url: str = ""
    protocol_binding: str = ""
    transport: str = ""
    protocol_version: str = ""
    tenant: str = ""


class _Extension(LenientModel):
    uri: str = ""
    params: dict[str, Any] = Field(default_factory=dict)


class _ExtensionParams(LenientModel):
    environments: tuple[str, ...] = ()
    concurrency: int | None = Field(default=None, ge=1, le=1024)


class _Capabilities(LenientModel):
    streaming: bool = False
    extensions: tuple[_Extension, ...] = ()


class _Card(LenientModel):
    supported_interfaces: tuple[_Listed, ...] = ()
    capabilities: _Capabilities = Field(default_factory=_Capabilities)
    # Version 0.3 has these instead.
    url: str = ""
    preferred_transport: str = "JSONRPC"
    additional_interfaces: tuple[_Listed, ...] = ()

    @property
    def extension(self) -> _ExtensionParams | None:
        params = [each.params for each in self.capabilities.extensions if each.uri == EXTENSION]
        return read(_ExtensionParams, params[0]) if params else None

    def interface(self) -> Interface | None:
        """The first interface that we support, preferring 1.0 to 0.3."""
        old = (_Listed(url=self.url, transport=self.preferred_transport), *self.additional_interfaces)
        listed = [(each, each.protocol_version or "1.0") for each in self.supported_interfaces]
        found = []
        for each, number in [*listed, *((each, "0.3") for each in old if each.url)]:
            version: Literal["1.0", "0.3"] = "0.3" if number.startswith("0.") else "1.0"
            binding = (each.protocol_binding or each.transport).upper()
            if number[:2] in ("0.", "1.", "1") and (
                binding == "JSONRPC" or (binding, version) == ("HTTP+JSON", "1.0")
            ):
                rest, streaming = binding != "JSONRPC", self.capabilities.streaming
                found.append(
                    Interface(each.url, version, rest, each.tenant, streaming, self.extension is not None)
                )
        return max(found, key=lambda each: each.version, default=None)


def revision_of(description: Any) -> str:
    """Hashes an agent's description, without addresses and signatures, which can change with each request."""
    fields = description if isinstance(description, dict) else {}
    return fingerprint([fields.get(key) for key in _DESCRIBING])


async def detect(url: str) -> Remote:
    """Raises UserError unless an agent answers there."""
    async with Link(url) as link:
        search = _Search(url, link)
        try:
            found = await search.by_card() or await search.adk() or await search.endpoint()
        except Transient as error:
            raise UserError(f"{error} Start the agent, or correct its URL.") from None
        except ProviderError as error:
            raise UserError(f"{url} cannot be evaluated. {error}") from None
    if found is None:
        raise UserError(
            search.denial
            or f"{url} answers, but has neither an A2A agent card nor ADK's /list-apps. Give the URL that "
            f"{_CARDS[0]} is under, or http://HOST:PORT/apps/NAME for ADK."
        )
    return found


class _Search:
    def __init__(self, url: str, link: Link) -> None:
        self._url, self._link = url, link
        self.denial = ""
        """The first denial or redirect. Gateways deny unknown paths too, so it is shown only if nothing is found."""

    async def by_card(self) -> Remote | None:
        places = [self._url] if self._url.endswith(".json") else [self._url + path for path in _CARDS]
        for place in places:
            if _is_card(fields := await self._ask(place)):
                return await self._from_card(place, fields, re.sub(r"(/\.well-known)?/[^/]*$", "", place))
        return None

    async def adk(self) -> Remote | None:
        named = re.fullmatch(r"(.+)/apps/([^/]+)", self._url)
        base = named[1] if named else self._url
        apps = await self._ask(f"{base}/list-apps")
        if not (isinstance(apps, list) and all(isinstance(app, str) for app in apps)):
            return None
        app, known = unquote(named[2]) if named else None, one_line(", ".join(apps), 300) or "none"
        if app is None and len(apps) != 1:
            raise UserError(f"Name one of the ADK apps at {base}, as {base}/apps/NAME. It has: {known}.")
        if app is not None and app not in apps:
            raise UserError(f"{base} has no ADK app '{app}'.{suggest(app, apps)} It has: {known}.")
        app = app or apps[0]
        place: str | None = f"{base}/apps/{quote(app, safe='')}/app-info"
        try:
            description = await self._link.fetch(place or "")
        except (ProviderError, Transient):  # older servers lack it, and it cannot describe every agent
            description, place = {"name": app}, None
        return Remote(
            self._url, partial(AdkConversation, base, app), revision_of(description), place, complete=True
        )

    async def endpoint(self) -> Remote | None:
        """The URL may be the A2A endpoint itself, with its card at the server's root or nowhere."""
        place = str(URL(self._url).with_path(_CARDS[0]))
        if URL(self._url).path != "/" and _is_card(fields := await self._ask(place)):
            listed = read(_Card, fields).interface()
            if listed and _path(listed.url).rstrip("/") == URL(self._url).path:
                return await self._from_card(place, fields, self._url)
        for interface in (Interface(self._url, "1.0"), Interface(self._url, "0.3")):
            if (await self._probe(interface) or {}).get("code") == _NO_SUCH_TASK:
                return Remote(self._url, partial(A2aConversation, interface), revision_of(None))
        return None

    async def _from_card(self, place: str, fields: Any, base: str) -> Remote:
        card = read(_Card, fields)
        if not (listed := card.interface()):
            raise UserError(
                f"The card of {self._url} offers nothing that bakeoff speaks: JSON-RPC in A2A 1.0 or 0.3, "
                "or HTTP+JSON in 1.0. Have the agent offer one of these."
            )
        for url in _endpoints(listed.url, base):
            interface, params = replace(listed, url=url), card.extension or _ExtensionParams()
            if (error := await self._probe(interface)) is not None and error.get("code") != _NO_SUCH_VERSION:
                converse, revision = partial(A2aConversation, interface), revision_of(fields)
                remote = Remote(self._url, converse, revision, place, complete=listed.has_extension)
                return replace(remote, environments=params.environments, concurrency=params.concurrency)
        raise UserError(
            self.denial
            or f"{self._url} has an agent card, but does not answer A2A {listed.version}. The card names "
            f"{self._link.quote(listed.url)}: if the agent is there, give that URL."
        )

    async def _probe(self, interface: Interface) -> dict[str, Any] | None:
        """Asks for a task that cannot exist, which costs the agent nothing. Returns the protocol's error."""
        try:
            reply = await self._link.fetch(*interface.request("get", {"id": str(uuid.uuid4())}))
        except Refused as refusal:
            if self._note_denial(refusal):
                return None
            reply = {"error": {}} | refusal.fields if refusal.status in (400, 422) else refusal.fields
        except ProviderError:
            return None
        if not (isinstance(reply, dict) and reply.keys() & {"error", "result"}):
            return None
        return error if isinstance(error := reply.get("error"), dict) else {}

    async def _ask(self, url: str) -> Any:
        try:
            return await self._link.fetch(url)
        except Refused as refusal:
            self._note_denial(refusal)
        except ProviderError:
            pass
        return None

    def _note_denial(self, refusal: Refused) -> bool:
        if denied := refusal.status in (401, 403) or refusal.status < 400:
            self.denial = self.denial or str(refusal)
        return denied


def _is_card(fields: Any) -> bool:
    return (
        isinstance(fields, dict) and "name" in fields and bool(fields.keys() & {"supportedInterfaces", "url"})
    )


def _path(url: str) -> str:
    try:
        return URL(url).path
    except ValueError:
        return ""


def _endpoints(named: str, base: str) -> list[str]:
    """The URLs to try, all on the server that the user named: a card often names production, or localhost."""
    try:
        inside, beside = is_under(named, base), same_server(named, base)
    except ValueError:
        inside = beside = False
    if inside:
        return [named]
    below = f"{base}/{_path(named).lstrip('/')}"
    return list(dict.fromkeys([base, below, *([named] if beside else [])]))
