"""Models on OpenAI, or on any server that speaks its chat completions API."""

import os
import re
from typing import Any

from bakeoff.core.errors import UserError
from bakeoff.core.model import Endpoint, ModelSpec, Sampling
from bakeoff.providers.names import alternatives
from bakeoff.providers.provider import ModelInfo, Offer, Progress
from bakeoff.providers.server import Server, json_object

_OFFICIAL = "https://api.openai.com/v1"
_START = "Start the server or check the network"
_NOT_CHAT = re.compile(
    r"(^|[-/:_])(embed(dings?)?|whisper|tts|dall-e|moderation|rerank(er)?)($|[-/:_])", re.I
)
_LOCAL_MAX_TOKENS = 4096
Listings = dict[str, dict[str, Any]]


class OpenAICompatible:
    evicts = False

    def __init__(self, name: str, endpoint: Endpoint | None, concurrency: int | None) -> None:
        self._name = name
        if endpoint:
            self._server = Server(endpoint.url, f"the url of endpoint '{name}'", endpoint.key_env, _START)
        else:
            url = os.environ.get("OPENAI_BASE_URL") or _OFFICIAL
            self._server = Server(url, "OPENAI_BASE_URL", "OPENAI_API_KEY", _START, ambient_headers=True)
        self.address = self._server.address
        self.concurrency = concurrency or (4 if self._server.loopback else 8)
        self._official = self._server.host.endswith(("api.openai.com", ".openai.azure.com"))
        self._key_required = self._official or bool(endpoint and endpoint.key_env)

    async def models(self) -> list[ModelInfo]:
        listed = await self._listed()
        await self._check_key(next(iter(listed or ()), "any"), listed)
        return [
            ModelInfo(ref=f"{self._name}:{name}", context=_context(listing))
            for name, listing in sorted((listed or {}).items())
            if not _NOT_CHAT.search(name)
        ]

    async def offer(self, name: str, sampling: Sampling) -> Offer:
        ref = f"{self._name}:{name}"
        listed = await self._listed()
        await self._check_key(name, listed)
        listing = await self._find(name, listed) if listed else {}
        if _NOT_CHAT.search(name):
            raise UserError(f"{ref} is not a chat model. Choose another from: bakeoff models")
        on_ollama = listing.get("owned_by") == "library"

        from bakeoff.providers.openai_wire import OpenAIWire

        wire = OpenAIWire(self._server, name, self._settle(sampling, listing, on_ollama), self._official)
        remarks = [
            f"{ref} cannot be sent a {setting} setting, so it runs without one."
            for setting, value in sampling
            if value is not None and getattr(wire.sampling, setting) is None
        ]
        if on_ollama:
            remarks.append(
                f"Through /v1, Ollama cuts a long prompt without saying so; ollama:{name} does not."
            )
        spec = ModelSpec(provider=self._name, name=name, sampling=wire.sampling)
        billed_at = None if self._server.loopback else self.address
        return Offer(spec, wire, billed_at=billed_at, remarks=tuple(remarks))

    async def pull(self, name: str, progress: Progress) -> None:
        raise UserError(f"{self._name}:{name} cannot be downloaded from here. Install it on {self.address}.")

    async def close(self) -> None:
        await self._server.http.aclose()

    def _settle(self, sampling: Sampling, listing: dict[str, Any], on_ollama: bool) -> Sampling:
        changes: dict[str, int | None] = {"context": None}
        if self._official or on_ollama:
            changes["top_k"] = None
        # A server that states its context stops there, and refuses a limit that might not fit.
        if self._server.loopback and not sampling.max_tokens and not _context(listing):
            changes["max_tokens"] = _LOCAL_MAX_TOKENS
        return sampling.model_copy(update=changes)

    async def _listed(self) -> Listings | None:
        """None if the server does not list its models."""
        if self._key_required and not self._server.key:
            variable = self._server.key_env or "the endpoint's key_env"
            raise UserError(f"{variable} is not set. {self._server.key_problem()}")
        listings = json_object(await self._server.ask("/models")).get("data")
        if not isinstance(listings, list):
            return None
        return {str(each["id"]): each for each in listings if isinstance(each, dict) and "id" in each}

    async def _check_key(self, name: str, listed: Listings | None) -> None:
        """A list that anyone may read says nothing about the key. An empty chat does, and costs nothing."""
        if listed is not None and self._server.key:
            guarded = self._official or (await self._server.ask("/models", anonymous=True)).is_client_error
            if guarded:
                return
        response = await self._server.ask(
            "/chat/completions", {"model": name, "messages": [], "max_tokens": 1}
        )
        if response.status_code == 403:
            raise UserError(self._server.key_problem())
        if listed is None and (response.status_code in (404, 405, 501, 502, 503) or response.is_redirect):
            raise UserError(
                f"{self._server.complaint(response)} Check the model's name, and that the URL is the API's "
                "base, which usually ends in /v1."
            )

    async def _find(self, name: str, listed: Listings) -> dict[str, Any]:
        for alias in (name, f"{name}:latest", f"models/{name}"):
            if alias in listed:
                return listed[alias]
        # Hosted gateways serve names that they do not list. Local servers answer to any name with
        # whichever model is loaded, which would mislabel a comparison.
        if not self._server.loopback and self.address != _OFFICIAL:
            limit = "max_completion_tokens" if self._official else "max_tokens"
            hello = {"model": name, "messages": [{"role": "user", "content": "Hi"}], limit: 16}
            if (await self._server.ask("/chat/completions", hello)).is_success:
                return {}
        raise UserError(
            f"{self.address} has no model '{name}'.{alternatives(self._name, name, listed)} "
            "To list its models, run: bakeoff models"
        )


def _context(listing: dict[str, Any]) -> int | None:
    sizes = (listing.get(key) for key in ("max_model_len", "context_length", "context_window"))
    return next((size for size in sizes if isinstance(size, int)), None)
