"""Models on Anthropic, or on any server that speaks its messages API."""

import asyncio
import importlib.util
from typing import TYPE_CHECKING, Any
from urllib.parse import quote

from bakeoff.core.errors import UserError, missing_extra
from bakeoff.core.model import ModelSpec, Sampling, Thinking
from bakeoff.providers.cost import is_local
from bakeoff.providers.provider import ModelInfo, Progress, ResolvedModel, no_such_model, whole_number
from bakeoff.providers.server import Listings, Server, ServerConfig

if TYPE_CHECKING:
    from bakeoff.providers.anthropic_client import AnthropicClient

_OFFICIAL = "https://api.anthropic.com"
# The API requires an output limit. LangChain's default is the model's maximum, which a looping model would use up.
_MAX_TOKENS = 16_384
_MIN_THINKING = 1024
_THINKING_SHARE = {"low": 0.125, True: 0.5, "medium": 0.5, "high": 0.75}
"""For a model that takes a budget of tokens to think with: the budget, as a share of the output limit."""


class Anthropic(Server):
    def __init__(self, config: ServerConfig) -> None:
        url = (config.url or _OFFICIAL).rstrip("/").removesuffix("/v1")
        super().__init__(config, url, key_header="x-api-key", headers={"anthropic-version": "2023-06-01"})
        self.concurrency = config.concurrency or 4

    async def models(self) -> list[ModelInfo]:
        return [
            ModelInfo(
                ref=f"{self.provider}:{name}",
                tools=True,
                thinking=_supports(listing, "thinking"),
                context=whole_number(listing, "max_input_tokens"),
            )
            for name, listing in (await self._listed()).items()
        ]

    async def resolve(self, name: str, sampling: Sampling) -> ResolvedModel:
        listing = await self._find(name)
        client = await asyncio.to_thread(self._client, name, sampling, listing)
        # LangChain knows which settings the older models refuse, but not those released after it.
        if client.samples and not client.known and not is_local(name, self.address):
            await client.probe()
        spec = ModelSpec(provider=self.provider, name=name, sampling=client.sampling)
        context = sampling.context or whole_number(listing, "max_input_tokens")
        return ResolvedModel(spec, client, context, billed_at=self.address)

    async def pull(self, name: str, progress: Progress) -> None:
        raise UserError(f"{self.provider}:{name} is a hosted model, so there is nothing to download.")

    def _client(self, name: str, sampling: Sampling, listing: dict[str, Any]) -> "AnthropicClient":
        from bakeoff.providers.anthropic_client import AnthropicClient

        ref, most = f"{self.provider}:{name}", whole_number(listing, "max_tokens")
        max_tokens = sampling.max_tokens or min(_MAX_TOKENS, most or _MAX_TOKENS)
        if most and max_tokens > most:
            raise UserError(f"{ref} writes {most:,} tokens at most. Lower --max-tokens.")
        if (sampling.temperature or 0) > 1:
            raise UserError(f"{ref} takes a temperature from 0 to 1. Lower --temperature.")
        thinking = None if _supports(listing, "thinking") is False else sampling.thinking
        effective = sampling.model_copy(update={"max_tokens": max_tokens, "thinking": thinking})
        try:
            return AnthropicClient(self, name, effective, _thinking(ref, thinking, max_tokens, listing))
        except ValueError:
            return AnthropicClient(self, name, effective.model_copy(update={"thinking": None}), None)

    async def _listed(self) -> Listings:
        self.require_key(always=self.address == _OFFICIAL)
        answer = await self.ask("/v1/models?limit=1000", refusals=(401, 403))
        if importlib.util.find_spec("langchain_anthropic") is None:
            raise missing_extra("Anthropic", "anthropic")
        return answer.listings("data", "id") or {}

    async def _find(self, name: str) -> dict[str, Any]:
        listed = await self._listed()
        listing = listed.get(name)
        if listing is None:
            # An alias is not in the list, but can be looked up by name.
            answer = await self.ask(f"/v1/models/{quote(name, safe='')}")
            listing = answer.fields if answer.status == 200 else None
        if listed and listing is None:
            raise no_such_model(self.address, self.provider, name, listed)
        if self.address != _OFFICIAL:
            # A gateway's list may be public or missing. An empty chat request tests the key, and costs nothing.
            answer = await self.ask("/v1/messages", {"model": name, "messages": [], "max_tokens": 1})
            if answer.status in (403, 404, 405) or answer.status // 100 == 3:
                raise UserError(f"{self.complaint(answer)} Check the model's name, the URL and the key.")
        return listing or {}


def _thinking(
    ref: str, wanted: Thinking | None, max_tokens: int, listing: dict[str, Any]
) -> dict[str, Any] | None:
    if not wanted:
        return None if wanted is None else {"type": "disabled"}
    if _supports(listing, "thinking", "types", "adaptive"):
        return {"type": "adaptive", "display": "summarized"}
    if max_tokens <= _MIN_THINKING:
        raise UserError(f"To think, {ref} needs more than {_MIN_THINKING:,} tokens. Raise --max-tokens.")
    return {"type": "enabled", "budget_tokens": max(_MIN_THINKING, int(max_tokens * _THINKING_SHARE[wanted]))}


def _supports(listing: dict[str, Any], *path: str) -> bool | None:
    value: object = listing
    for key in ("capabilities", *path, "supported"):
        value = value.get(key) if isinstance(value, dict) else None
    return value if isinstance(value, bool) else None
