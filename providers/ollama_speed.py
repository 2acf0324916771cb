"""Speed and memory, from the counters that end Ollama's replies and from its list of loaded models."""

import contextlib
from typing import Any

from bakeoff.core.errors import UserError
from bakeoff.core.model import ModelSpec
from bakeoff.core.speed import ModelLoad, Speed
from bakeoff.providers.provider import whole_number
from bakeoff.providers.server import Server


class SpeedMeter:
    """Measures the models of one server. It asks for the list only when the model in use changes."""

    def __init__(self, server: Server) -> None:
        self._server = server
        self._latest: tuple[str, int | None] | None = None
        self._loads: dict[tuple[str, int | None], ModelLoad] = {}

    async def will_load(self, spec: ModelSpec) -> bool:
        """Whether the call about to be sent makes Ollama load the model. Another context size also does."""
        if self._latest == _key(spec):
            return False
        earlier, self._latest = self._latest, _key(spec)
        if self._server.config.unload and earlier and earlier[0] != spec.name:
            with contextlib.suppress(UserError):  # the call that follows reports a server that is down
                await self._server.ask("/api/chat", {"model": earlier[0], "messages": [], "keep_alive": 0})
        listing = await self._listing(spec)
        return not listing or whole_number(listing, "context_length") not in (None, spec.sampling.context)

    async def measure(self, spec: ModelSpec, counters: dict[str, Any], loaded: bool) -> Speed | None:
        """`counters` is the last frame of a reply, and `loaded` is what `will_load` said before the call."""
        tokens, seconds = whole_number(counters, "eval_count"), _seconds(counters, "eval_duration")
        if not tokens or not seconds:
            return None
        if loaded or _key(spec) not in self._loads:
            listing = await self._listing(spec)
            self._loads[_key(spec)] = _load(listing, counters if loaded and listing else {})
        return Speed(model=spec.ref, tokens=tokens, seconds=seconds, load=self._loads[_key(spec)])

    async def _listing(self, spec: ModelSpec) -> dict[str, Any]:
        """Empty if the model is not loaded, or if a proxy hides the list. No call fails for that."""
        try:
            loaded = (await self._server.ask("/api/ps")).listings("models", "name") or {}
        except UserError:
            return {}
        # Two names for the same weights share one copy in memory, listed under the name that loaded it.
        same = (each for each in loaded.values() if spec.digest and each.get("digest") == spec.digest)
        return loaded.get(spec.name) or next(same, {})


def _key(spec: ModelSpec) -> tuple[str, int | None]:
    return spec.name, spec.sampling.context


def _seconds(counters: dict[str, Any], name: str) -> float | None:
    nanoseconds = whole_number(counters, name)
    return nanoseconds / 1e9 if nanoseconds else None


def _load(listing: dict[str, Any], counters: dict[str, Any]) -> ModelLoad:
    read, reading = whole_number(counters, "prompt_eval_count"), _seconds(counters, "prompt_eval_duration")
    memory, details = whole_number(listing, "size"), listing.get("details")
    level = details.get("quantization_level") if isinstance(details, dict) else None
    return ModelLoad(
        seconds=_seconds(counters, "load_duration"),
        prompt_tokens_per_second=read / reading if read and reading else None,
        memory_bytes=memory,
        gpu_bytes=min(whole_number(listing, "size_vram") or 0, memory) if memory else None,
        quantization=level if isinstance(level, str) and level not in ("", "unknown") else None,
    )
