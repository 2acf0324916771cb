"""The entry point to the providers: it turns a name such as `ollama:qwen3:8b` into a checked, connected model."""

import asyncio
import os
import time
from collections.abc import Callable, Mapping
from dataclasses import replace
from types import MappingProxyType
from typing import Self

from bakeoff.core.errors import UserError, suggest
from bakeoff.core.experiment import Price
from bakeoff.core.model import Endpoint, Model, Sampling
from bakeoff.core.retry import RetryPolicy, Sleep
from bakeoff.providers.anthropic import Anthropic
from bakeoff.providers.cost import listed_context, pricer
from bakeoff.providers.embedded import DEFAULT_MODEL, Embedded, is_installed
from bakeoff.providers.model import ConnectedModel
from bakeoff.providers.ollama import EMBEDDING, Ollama
from bakeoff.providers.openai import OpenAICompatible
from bakeoff.providers.provider import ModelInfo, Progress, Provider, ProviderReport, ResolvedModel
from bakeoff.providers.replicas import Routes, Slots, gather_results, resolve_on_all
from bakeoff.providers.server import ServerConfig, server_configs

__all__ = ["ModelInfo", "Progress", "ProviderReport", "Providers"]

_PROTOCOLS: dict[str, Callable[[ServerConfig], Provider]] = {
    "ollama": Ollama,
    "openai": OpenAICompatible,
    "anthropic": Anthropic,
}
_OPENAI_DEFAULT = "gpt-4o-mini"


class NoDefaultModel(UserError):
    """No model was named, and none is available to choose."""


class Providers:
    """A pool of models, for use on one event loop. Closing it ends its connections and child processes."""

    def __init__(
        self,
        *,
        endpoints: Mapping[str, Endpoint] = MappingProxyType({}),
        prices: Mapping[str, Price] = MappingProxyType({}),
        concurrency: int | None = None,
        timeout: float = 300,
        retries: int = 3,
        progress: Progress | None = None,
        unload: bool = False,
        sleep: Sleep = asyncio.sleep,
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        self.remarks: list[str] = []
        """What the user should be told about the models connected so far."""
        self._endpoints, self._prices, self._concurrency = endpoints, prices, concurrency
        self._retry, self._timeout, self._clock = RetryPolicy(retries, sleep=sleep), timeout, clock
        self._progress: Progress = progress or (lambda what, done, total: None)
        self._unload = unload
        self._names = list(dict.fromkeys([*_PROTOCOLS, "embedded", *endpoints]))
        self._hosts: dict[str, list[Provider]] = {}
        self._slots: dict[tuple[Provider, str], Slots] = {}
        """By server. A model that takes fewer calls than its server has its own, under its name."""
        self._models: dict[tuple[str, Sampling], Model] = {}
        self._connecting = asyncio.Lock()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await asyncio.gather(*(host.close() for hosts in self._hosts.values() for host in hosts))

    async def connect(self, ref: str, sampling: Sampling) -> Model:
        """The pre-flight check: raises UserError, with the fix, if the model cannot be used."""
        async with self._connecting:
            if (ref, sampling) not in self._models:
                model = await self._connect(ref, sampling)
                self._models[ref, sampling] = self._models.setdefault(
                    (model.spec.ref, model.spec.sampling), model
                )
            return self._models[ref, sampling]

    async def default(self) -> tuple[str, str]:
        """The model to use when none is named, and a sentence on why."""
        if os.environ.get("OPENAI_API_KEY", "").strip():
            ref = await self._openai_default()
            return ref, f"Using {ref} because OPENAI_API_KEY is set."
        report = await self.report("ollama")
        if models := [model for model in report.models if model.note != EMBEDDING]:
            # Ollama lists the newest first, which is the one that its user most likely wants.
            best = next((model for model in models if model.tools), models[0])
            kind = "newest model with tool calling" if best.tools else "newest model"
            return best.ref, f"Using {best.ref} because Ollama is running, and this is its {kind}."
        ollama = "Ollama has no chat model" if report.healthy else "Ollama is not running"
        if not is_installed():
            raise NoDefaultModel(
                f"There is no default model: OPENAI_API_KEY is not set, {ollama}, and the embedded model is not "
                "installed on this machine. Set the key, start Ollama with a model, or pass --model PROVIDER:NAME."
            )
        ref = f"embedded:{DEFAULT_MODEL}"
        return ref, f"Using {ref} because OPENAI_API_KEY is not set and {ollama}."

    async def survey(self) -> list[ProviderReport]:
        """Every provider's health and models. Downloads nothing."""
        return list(await asyncio.gather(*map(self.report, self._names)))

    def with_provider(self, name: str, usual: str) -> str:
        """The name as PROVIDER:NAME. One that starts with no known provider is `usual`'s."""
        return name if name.partition(":")[0] in self._names else f"{usual}:{name}"

    def addresses(self, provider: str) -> list[str]:
        return [host.address for host in self._hosts_of(provider)]

    async def pull(self, ref: str) -> None:
        provider, name = self._split(ref)
        for host in self._hosts_of(provider):
            await host.pull(name, self._progress)

    async def _connect(self, ref: str, sampling: Sampling) -> Model:
        provider, name = self._split(ref)

        def slots(host: Provider, model: ResolvedModel) -> Slots:
            if model.one_at_a_time and host.concurrency > 1:
                return self._slots.setdefault((host, model.spec.name), Slots(1, provider))
            return self._slots.setdefault((host, ""), Slots(host.concurrency, provider))

        resolved, routes = await resolve_on_all(self._hosts_of(provider), name, sampling, slots)
        self.remarks += [remark for remark in _remarks(resolved, sampling) if remark not in self.remarks]
        ref = resolved.spec.ref
        price = self._prices.get(ref) or self._prices.get(ref.removesuffix(":latest"))
        return ConnectedModel(
            replace(resolved, context=resolved.context or listed_context(name, resolved.billed_at)),
            Routes(routes, self._clock),
            self._retry,
            self._timeout,
            pricer(name, resolved.billed_at, price),
        )

    def _split(self, ref: str) -> tuple[str, str]:
        provider, _, name = ref.strip().partition(":")
        if provider not in self._names:
            hint = suggest(provider, self._names) or f" For a model in Ollama, write ollama:{ref or 'NAME'}."
            known = ", ".join(self._names)
            raise UserError(f"'{ref}' names no provider. Write PROVIDER:NAME with one of {known}.{hint}")
        usual = {"embedded": DEFAULT_MODEL, "openai": os.environ.get("OPENAI_MODEL", "")}
        if not (name := name.strip() or usual.get(provider, "")) or not name.isprintable():
            raise UserError(f"'{ref}' names no model. Write {provider}:NAME; for names, run: bakeoff models")
        return provider, name

    def _hosts_of(self, provider: str) -> list[Provider]:
        if provider not in self._hosts:
            endpoint = self._endpoints.get(provider)
            if endpoint or provider in _PROTOCOLS:
                protocol = _PROTOCOLS.get(endpoint.protocol if endpoint else provider, OpenAICompatible)
                configs = server_configs(provider, endpoint, self._concurrency)
                self._hosts[provider] = [protocol(replace(each, unload=self._unload)) for each in configs]
            else:
                self._hosts[provider] = [Embedded(self._progress)]
        return self._hosts[provider]

    async def report(self, provider: str) -> ProviderReport:
        try:
            hosts = self._hosts_of(provider)
        except UserError as error:
            return ProviderReport(provider=provider, address="", healthy=False, problem=str(error), models=[])
        found = await gather_results(host.models() for host in hosts)
        lists = [models for models in found if isinstance(models, list)]
        return ProviderReport(
            provider=provider,
            address=", ".join(host.address for host in hosts),
            healthy=bool(lists),
            problem="\n".join(str(error) for error in found if isinstance(error, UserError)),
            models=list({model.ref: model for models in lists for model in models}.values()),
        )

    async def _openai_default(self) -> str:
        if name := os.environ.get("OPENAI_MODEL", "").strip():
            return f"openai:{name}"
        usual = f"openai:{_OPENAI_DEFAULT}"
        if not os.environ.get("OPENAI_BASE_URL"):
            return usual
        served = [model.ref for model in (await self.report("openai")).models]
        return served[0] if served and usual not in served else usual


def _remarks(resolved: ResolvedModel, asked: Sampling) -> list[str]:
    remarks = list(resolved.remarks)
    ref = resolved.spec.ref
    for setting in resolved.spec.sampling.dropped_from(asked):
        if setting == "thinking" and asked.thinking is False:
            remarks.append(f"{ref} cannot be told to stop thinking, so it thinks as usual.")
        else:
            remarks.append(f"{ref} cannot be sent a {setting} setting, so it runs without one.")
    if not resolved.tools:
        remarks.append(f"{ref} has no tool calling, so tools reach it through a text protocol.")
    return remarks
