"""Models on an Ollama server, through its native API."""

import asyncio
import json
import os
import re
import shlex
from typing import Any

import httpx2

from bakeoff.core.errors import UserError
from bakeoff.core.model import Endpoint, ModelSpec, Sampling
from bakeoff.providers.names import alternatives
from bakeoff.providers.provider import ModelInfo, Offer, Progress
from bakeoff.providers.server import Server, json_object

EMBEDDING = "embeddings only"
_START = "Start Ollama with `ollama serve`"
# Context and output limit. Ollama's own are 4,096 and ten contexts' worth, which suit no agent.
_DEFAULTS = (8192, 2048)
_THINKING_DEFAULTS = (16384, 8192)


class Ollama:
    evicts = True

    def __init__(self, name: str, endpoint: Endpoint | None, concurrency: int | None) -> None:
        self._name = name
        self._server = (
            Server(full_url(endpoint.url), f"the url of endpoint '{name}'", endpoint.key_env, _START)
            if endpoint
            else Server(full_url(os.environ.get("OLLAMA_HOST", "")), "OLLAMA_HOST", "OLLAMA_API_KEY", _START)
        )
        self.address = self._server.address
        self.concurrency = concurrency or _number("OLLAMA_NUM_PARALLEL") or 1
        self._command = f"OLLAMA_HOST={self.address} ollama" if endpoint else "ollama"

    async def models(self) -> list[ModelInfo]:
        installed = await self._installed()
        shown = await asyncio.gather(*map(self._show, installed))
        return [self._describe(*pair) for pair in zip(installed.values(), shown, strict=True)]

    async def offer(self, name: str, sampling: Sampling) -> Offer:
        listing = await self._find(name)
        shown = await self._show(listing["name"])
        info = self._describe(listing, shown)
        if info.note == EMBEDDING:
            raise UserError(
                f"{info.ref} makes embeddings and cannot chat. Choose another from: bakeoff models"
            )
        settled = _settle(sampling, info, shown)
        remarks = []
        if sampling.context and sampling.context != settled.context:
            remarks.append(
                f"{info.ref} holds {settled.context:,} tokens at most, so that is its context size."
            )
        spec = ModelSpec(
            provider=self._name, name=listing["name"], sampling=settled, digest=listing.get("digest")
        )

        from bakeoff.providers.ollama_wire import OllamaWire

        wire = OllamaWire(self._server, spec, thinks=bool(info.thinking))
        return Offer(spec, wire, tools=info.tools is not False, remarks=tuple(remarks))

    async def pull(self, name: str, progress: Progress) -> None:
        await self._installed()
        layers: dict[str, tuple[int, int]] = {}
        frame: dict[str, Any] = {}
        try:
            async with self._server.http.stream(
                "POST", f"{self.address}/api/pull", json={"model": name}
            ) as reply:
                async for line in reply.aiter_lines():
                    frame = json.loads(line)
                    if "total" in frame:
                        layers[frame.get("digest", "")] = frame.get("completed", 0), frame["total"]
                        done, total = map(sum, zip(*layers.values(), strict=True))
                        progress(f"{self._name}:{name}", done, total)
        except (httpx2.HTTPError, ValueError) as error:
            frame = {"error": str(error)}
        if frame.get("status") != "success":
            cause = self._server.quote(frame.get("error") or "the download broke off")
            raise UserError(
                f"Ollama could not pull {name}: {cause}. Check the name and the network, then try again."
            )

    async def close(self) -> None:
        await self._server.http.aclose()

    async def _installed(self) -> dict[str, dict[str, Any]]:
        response = await self._server.ask("/api/tags")
        if response.status_code == 403:
            raise UserError(self._server.key_problem())
        listings = json_object(response).get("models")
        if not isinstance(listings, list):
            raise self._server.down(
                f"what answers there, with status {response.status_code}, is not Ollama's API"
            )
        return {each["name"]: each for each in listings if isinstance(each, dict) and "name" in each}

    async def _find(self, name: str) -> dict[str, Any]:
        installed = await self._installed()
        for candidate, listing in installed.items():
            if candidate.lower() in (name.lower(), f"{name.lower()}:latest"):
                return listing
        raise UserError(
            f"Ollama at {self.address} has no model '{name}'.{alternatives(self._name, name, installed)} "
            f"To download it, run: {self._command} pull {shlex.quote(name)}"
        )

    async def _show(self, name: str) -> dict[str, Any]:
        return json_object(await self._server.ask("/api/show", {"model": name}))

    def _describe(self, listing: dict[str, Any], shown: dict[str, Any]) -> ModelInfo:
        abilities, facts = shown.get("capabilities"), shown.get("model_info") or {}
        return ModelInfo(
            ref=f"{self._name}:{listing['name']}",
            tools="tools" in abilities if abilities else None,
            thinking="thinking" in abilities if abilities else None,
            context=facts.get(f"{facts.get('general.architecture')}.context_length"),
            size=listing.get("size"),
            note=EMBEDDING
            if abilities and "embedding" in abilities and "completion" not in abilities
            else "",
        )


def full_url(host: str) -> str:
    """Reads OLLAMA_HOST as Ollama does: without a scheme the port is 11434, with one it is the scheme's."""
    host = host.strip().strip("\"'")
    if "://" in host:
        return host
    place, slash, path = host.partition("/")
    if not place or re.fullmatch(r":\d+", place):
        place = f"127.0.0.1{place}"
    port = "" if re.search(r":[^\]@]*$", place) else ":11434"
    return f"http://{place}{port}{slash}{path}"


def _settle(sampling: Sampling, info: ModelInfo, shown: dict[str, Any]) -> Sampling:
    context, max_tokens = _THINKING_DEFAULTS if info.thinking else _DEFAULTS
    own = re.search(r"^num_ctx\s+(\d+)", shown.get("parameters") or "", re.M)
    roomy = max(context, (sampling.max_tokens or 0) + 4096)
    context = sampling.context or (own and int(own[1])) or _number("OLLAMA_CONTEXT_LENGTH") or roomy
    context = min(context, info.context or context)
    return sampling.model_copy(update={"context": context, "max_tokens": sampling.max_tokens or max_tokens})


def _number(variable: str) -> int | None:
    value = os.environ.get(variable, "").strip()
    return int(value) if value.isdecimal() else None
