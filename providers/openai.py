"""Models on OpenAI, or on any server that speaks its chat completions or Responses API."""

import asyncio
import re
from typing import TYPE_CHECKING, Any

from bakeoff.core.errors import UserError
from bakeoff.core.model import ModelSpec, Sampling
from bakeoff.providers.cost import is_local
from bakeoff.providers.ollama import CLOUD
from bakeoff.providers.provider import ModelInfo, Progress, ResolvedModel, no_such_model, whole_number
from bakeoff.providers.server import Listings, Server, ServerConfig

if TYPE_CHECKING:
    from bakeoff.providers.openai_client import OpenAIClient

OFFICIAL = "https://api.openai.com/v1"
_NOT_CHAT = re.compile(
    r"(^|[-/:_])(embed(dings?)?|whisper|tts|dall-e|moderation|rerank(er)?)($|[-/:_])", re.I
)
_LOCAL_MAX_TOKENS = 4096


class OpenAICompatible(Server):
    def __init__(self, config: ServerConfig) -> None:
        super().__init__(config, config.url or OFFICIAL)
        self.concurrency = config.concurrency or (4 if self.loopback else 8)
        self._official = self.host.endswith(("api.openai.com", ".openai.azure.com"))

    async def models(self) -> list[ModelInfo]:
        listed = await self._listed()
        await self._check_key(next(iter(listed or ()), "any"), listed)
        return [
            ModelInfo(ref=f"{self.provider}:{name}", context=_context(listing))
            for name, listing in sorted((listed or {}).items())
            if not _NOT_CHAT.search(name)
        ]

    async def resolve(self, name: str, sampling: Sampling) -> ResolvedModel:
        listed = await self._listed()
        await self._check_key(name, listed)
        listing = await self._find(name, listed) if listed else {}
        if _NOT_CHAT.search(name):
            raise UserError(
                f"{self.provider}:{name} is not a chat model. Choose another from: bakeoff models"
            )
        client = await asyncio.to_thread(self._client, name, sampling, listing)
        # Servers that run a model themselves take every sampling setting, and would have to load it to be asked.
        if (client.samples and not is_local(name, self.address)) or sampling.thinking is not None:
            await client.probe()
        return self._resolved_model(name, sampling, listing, client)

    async def pull(self, name: str, progress: Progress) -> None:
        raise UserError(
            f"{self.provider}:{name} cannot be downloaded from here. Install it on {self.address}."
        )

    def _client(self, name: str, sampling: Sampling, listing: dict[str, Any]) -> "OpenAIClient":
        from bakeoff.providers.openai_client import OpenAIClient

        owner = str(listing.get("owned_by"))
        sampling = self._effective_sampling(sampling, listing, on_ollama=owner == "library")
        return OpenAIClient(self, name, sampling, self._official, owner, chat=not self.config.responses)

    def _resolved_model(
        self, name: str, sampling: Sampling, listing: dict[str, Any], client: "OpenAIClient"
    ) -> ResolvedModel:
        on_ollama = listing.get("owned_by") == "library"
        spec = ModelSpec(provider=self.provider, name=name, sampling=client.sampling)
        remarks = []
        if sampling.context:
            remarks.append(
                f"{spec.ref} cannot be sent a context size: the setting only tells agents its size."
            )
        if on_ollama:
            remarks.append(
                f"Through /v1, Ollama cuts a long prompt without saying so; ollama:{name} does not."
            )
            # Ollama answers one call at a time, and through /v1 time in its queue would count as latency.
            self.concurrency = self.config.concurrency or 1
        billed_at = (CLOUD if name.endswith("cloud") else None) if on_ollama else self.address
        context = sampling.context or _context(listing)
        return ResolvedModel(
            spec, client, context, billed_at=billed_at, evicts=on_ollama, remarks=tuple(remarks)
        )

    def _effective_sampling(self, sampling: Sampling, listing: dict[str, Any], on_ollama: bool) -> Sampling:
        changes: dict[str, int | None] = {}
        if self._official or on_ollama:
            changes["top_k"] = None
        # A server that states its context stops there, and refuses a limit that might not fit.
        if self.loopback and not sampling.max_tokens and not _context(listing):
            changes["max_tokens"] = _LOCAL_MAX_TOKENS
        return sampling.model_copy(update=changes)

    async def _listed(self) -> Listings | None:
        """None if the server does not list its models."""
        self.require_key(always=self._official)
        return (await self.ask("/models")).listings("data", "id")

    async def _check_key(self, name: str, listed: Listings | None) -> None:
        """If the list of models is public, tests the key with an empty chat request, which costs nothing."""
        if listed is not None and self.key:
            public = None if self._official else await self.ask("/models", anonymous=True)
            if public is None or public.status in (401, 403):
                return
        empty = {"model": name, "messages": [], "max_tokens": 1}
        answer = await self.ask("/chat/completions", empty, refusals=(401, 403))
        if listed is None and (answer.status in (404, 405, 501, 502, 503) or answer.status // 100 == 3):
            raise UserError(
                f"{self.complaint(answer)} Check the model's name, and that the URL is the API's "
                "base, which usually ends in /v1."
            )

    async def _find(self, name: str, listed: Listings) -> dict[str, Any]:
        for alias in (name, f"{name}:latest", f"models/{name}"):
            if alias in listed:
                return listed[alias]
        # Hosted gateways serve names that they do not list. Local servers answer to any name with
        # whichever model is loaded, which would mislabel a comparison.
        if not self.loopback and self.address != OFFICIAL:
            limit = "max_completion_tokens" if self._official else "max_tokens"
            hello = {"model": name, "messages": [{"role": "user", "content": "Hi"}], limit: 16}
            if (await self.ask("/chat/completions", hello)).status == 200:
                return {}
        raise no_such_model(self.address, self.provider, name, listed)


def _context(listing: dict[str, Any]) -> int | None:
    return whole_number(listing, "max_model_len", "context_length", "context_window")
