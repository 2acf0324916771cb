"""Models on an Ollama server, through its native API."""

import asyncio
import contextlib
import json
import os
import re
import shlex
import sys
import threading
from collections.abc import Iterator
from typing import Any

from bakeoff.core.errors import ProviderError, UserError
from bakeoff.core.model import ModelSpec, Sampling
from bakeoff.core.retry import Transient
from bakeoff.providers.ollama_speed import SpeedMeter
from bakeoff.providers.provider import (
    ChatClient,
    ModelInfo,
    Progress,
    ResolvedModel,
    no_such_model,
    whole_number,
)
from bakeoff.providers.server import Listings, Server, ServerConfig
from bakeoff.providers.streams import read_frames, read_lines

EMBEDDING = "embeddings only"
CLOUD = "https://ollama.com"
# Context size and output limit. Ollama's defaults are 4,096 and ten times that, which suit no agent.
_DEFAULTS = (8192, 2048)
_THINKING_DEFAULTS = (16384, 8192)
# Ollama runs one call at a time on these architectures, whatever OLLAMA_NUM_PARALLEL says.
_SERIAL = re.compile(r"mllama|(qwen3vl|qwen35|lfm2)(moe)?|qwen3next|nemotron_h(_moe|_omni)?")
_ALWAYS_THINKS = ("gptoss", "gpt-oss")
_IMPORTING = threading.Lock()


class Ollama(Server):
    def __init__(self, config: ServerConfig) -> None:
        super().__init__(config, full_url(config.url), "Start Ollama with `ollama serve`")
        self.concurrency = config.concurrency or _int_variable("OLLAMA_NUM_PARALLEL") or 1
        self._meter = SpeedMeter(self)
        usual = config.url == os.environ.get("OLLAMA_HOST", "")
        self._command = "ollama" if usual else f"OLLAMA_HOST={self.address} ollama"

    async def models(self) -> list[ModelInfo]:
        installed = await self._installed()
        shown = await asyncio.gather(*map(self._show, installed))
        return [self._describe(*pair) for pair in zip(installed.values(), shown, strict=True)]

    async def resolve(self, name: str, sampling: Sampling) -> ResolvedModel:
        listing = await self._find(name)
        shown = await self._show(listing["name"])
        info = self._describe(listing, shown)
        if info.note == EMBEDDING:
            raise UserError(
                f"{info.ref} makes embeddings and cannot chat. Choose another from: bakeoff models"
            )
        effective = _effective_sampling(sampling, info, shown)
        digest = str(listing.get("digest") or "") or None
        spec = ModelSpec(provider=self.provider, name=listing["name"], sampling=effective, digest=digest)
        hosted = self._is_hosted(listing)
        largest = "No --context can be larger: choose another model."
        return ResolvedModel(
            spec,
            await asyncio.to_thread(_client, self, spec, None if hosted else self._meter),
            effective.context,
            tools=info.tools is not False,
            billed_at=CLOUD if hosted else None,
            evicts=not hosted,
            more_context=largest if effective.context == info.context else "Raise --context.",
            remarks=tuple(_remarks(sampling, spec, shown)),
            one_at_a_time=not hosted and bool(_SERIAL.fullmatch(_architecture(shown))),
        )

    async def pull(self, name: str, progress: Progress) -> None:
        await self._installed()
        layers: dict[str, tuple[int, int]] = {}
        last: dict[str, Any] = {}

        def read(frame: dict[str, Any]) -> bool:
            last.update(frame)
            if "total" in frame:
                layers[frame.get("digest", "")] = frame.get("completed", 0), frame["total"]
                done, total = map(sum, zip(*layers.values(), strict=True))
                progress(f"{self.provider}:{name}", done, total)
            return False

        try:
            response = await self.open(f"{self.address}/api/pull", json.dumps({"model": name}).encode(), {})
            with contextlib.closing(response):
                await read_frames(read_lines(self.chunks(response)), read, lambda: None)
        except (Transient, ProviderError) as error:
            last = {"error": error}
        if last.get("status") != "success":
            cause = self.quote(last.get("error") or "the download broke off")
            raise UserError(
                f"Ollama could not pull {name}: {cause}. Check the name and the network, then try again."
            )

    async def _installed(self) -> Listings:
        answer = await self.ask("/api/tags", refusals=(401, 403))
        installed = answer.listings("models", "name")
        if installed is None:
            raise self.down(f"what answers there, with status {answer.status}, is not Ollama's API")
        return installed

    async def _find(self, name: str) -> dict[str, Any]:
        installed = await self._installed()
        for candidate, listing in installed.items():
            if candidate.lower() in (name.lower(), f"{name.lower()}:latest"):
                return listing
        fix = f"To download it, run: {self._command} pull {shlex.quote(name)}"
        raise no_such_model(f"Ollama at {self.address}", self.provider, name, installed, fix)

    async def _show(self, name: str) -> dict[str, Any]:
        return (await self.ask("/api/show", {"model": name})).fields

    def _is_hosted(self, listing: dict[str, Any]) -> bool:
        return bool(listing.get("remote_host")) or self.host == "ollama.com"

    def _describe(self, listing: dict[str, Any], shown: dict[str, Any]) -> ModelInfo:
        abilities, facts = shown.get("capabilities") or (), shown.get("model_info") or {}
        where = "run in Ollama's cloud" if self._is_hosted(listing) else ""
        return ModelInfo(
            ref=f"{self.provider}:{listing['name']}",
            tools="tools" in abilities if abilities else None,
            thinking="thinking" in abilities if abilities else None,
            context=whole_number(facts, f"{_architecture(shown)}.context_length"),
            size=whole_number(listing, "size"),
            note=EMBEDDING if "embedding" in abilities and "completion" not in abilities else where,
        )


def _client(server: Server, spec: ModelSpec, meter: SpeedMeter | None) -> ChatClient:
    with _IMPORTING, contextlib.ExitStack() as restore:
        hosts = os.environ.get("OLLAMA_HOST", "")
        # The ollama package parses OLLAMA_HOST when it is imported, and fails on a list.
        if "," in hosts and "ollama" not in sys.modules:
            os.environ["OLLAMA_HOST"] = hosts.partition(",")[0]
            restore.callback(os.environ.update, OLLAMA_HOST=hosts)
        from bakeoff.providers.ollama_client import OllamaClient
    return OllamaClient(server, spec, meter)


def full_url(host: str) -> str:
    """Reads OLLAMA_HOST as Ollama does: without a scheme the port is 11434, with one it is the scheme's."""
    if host == "ollama.com":
        return CLOUD
    scheme, separator, rest = host.partition("://") if "://" in host else ("http", "", host)
    place, slash, path = rest.partition("/")
    if re.fullmatch(r"[\da-f.]*(:[\da-f.]*){2,}", place, re.I):
        place = f"[{place}]"
    # The server's setting may mean "every address", which is none that Windows can connect to.
    place = re.sub(r"^(0\.0\.0\.0)?(?=(:\d+)?$)", "127.0.0.1", place)
    place = re.sub(r"^\[[0:]+\]", "[::1]", place)
    port = "" if separator or re.search(r":[^\]@]*$", place) else ":11434"
    return f"{scheme}://{place}{port}{slash}{path}"


def _effective_sampling(sampling: Sampling, info: ModelInfo, shown: dict[str, Any]) -> Sampling:
    # For a model that cannot think, Ollama accepts only off.
    thinking = sampling.thinking if info.thinking or not sampling.thinking else None
    if info.thinking and (thinking is None or (not thinking and _architecture(shown) in _ALWAYS_THINKS)):
        thinking = True
    # The defaults follow the model and not the setting, so that thinking on and off differ in nothing else.
    context, max_tokens = _THINKING_DEFAULTS if info.thinking else _DEFAULTS
    own = re.search(r"^num_ctx\s+(\d+)", shown.get("parameters") or "", re.M)
    default = max(context, (sampling.max_tokens or 0) + 4096)
    context = sampling.context or (own and int(own[1])) or _int_variable("OLLAMA_CONTEXT_LENGTH") or default
    context = min(context, info.context or context)
    max_tokens = sampling.max_tokens or max_tokens
    return sampling.model_copy(update={"context": context, "max_tokens": max_tokens, "thinking": thinking})


def _remarks(asked: Sampling, spec: ModelSpec, shown: dict[str, Any]) -> Iterator[str]:
    sent = spec.sampling
    if asked.context and asked.context != sent.context:
        yield f"{spec.ref} holds {sent.context:,} tokens at most, so that is its context size."
    if isinstance(sent.thinking, str) and _architecture(shown) not in _ALWAYS_THINKS:
        yield f"{spec.ref} may treat low, medium and high alike: most models in Ollama only think or do not."


def _architecture(shown: dict[str, Any]) -> str:
    facts, details = shown.get("model_info") or {}, shown.get("details") or {}
    return str(facts.get("general.architecture") or details.get("family"))


def _int_variable(variable: str) -> int | None:
    value = os.environ.get(variable, "").strip()
    return int(value) if value.isdecimal() else None
