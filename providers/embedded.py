"""A small model run on this machine, with no server and no key."""

import asyncio
import importlib.util
import json
from pathlib import Path

from bakeoff.core.errors import UserError
from bakeoff.core.model import ModelSpec, Sampling
from bakeoff.providers import weights
from bakeoff.providers.embedded_wire import EmbeddedWire, Worker
from bakeoff.providers.provider import ModelInfo, Offer, Progress

DEFAULT_MODEL = "HuggingFaceTB/SmolLM2-360M-Instruct"
# On a CPU this is about a minute of output, and small models that get this far are looping.
_MAX_TOKENS = 512
_WEAK_BELOW_BYTES = 4 * 10**9


class Embedded:
    address = "this machine"
    concurrency = 1
    evicts = True

    def __init__(self, progress: Progress) -> None:
        self._progress = progress
        self._worker = Worker()

    async def models(self) -> list[ModelInfo]:
        _require_engine()
        folder = await asyncio.to_thread(weights.cached, DEFAULT_MODEL)
        info = ModelInfo(ref=f"embedded:{DEFAULT_MODEL}", tools=False, thinking=False)
        note = "a weak model for trying things out"
        if folder is None:
            return [info.model_copy(update={"note": f"{note}; downloaded on first use (about 730 MB)"})]
        return [
            info.model_copy(update={"note": note, "size": weights.size(folder), "context": _context(folder)})
        ]

    async def offer(self, name: str, sampling: Sampling) -> Offer:
        _require_engine()
        name, folder = await weights.locate(name, self._progress)
        ref = f"embedded:{name}"
        _require_chat_template(ref, folder)
        context = _context(folder)
        settled = sampling.model_copy(
            update={"context": None, "max_tokens": sampling.max_tokens or _MAX_TOKENS}
        )
        remarks = []
        if weights.size(folder) < _WEAK_BELOW_BYTES:
            remarks.append(f"{ref} is a weak model for trying things out: expect wrong answers.")
        if sampling.context:
            fixed = f" of {context:,} tokens" if context else ""
            remarks.append(f"{ref} cannot be sent a context setting, so it keeps its own{fixed}.")
        spec = ModelSpec(provider="embedded", name=name, sampling=settled, digest=weights.digest(folder))
        return Offer(spec, EmbeddedWire(self._worker, folder, settled), tools=False, remarks=tuple(remarks))

    async def pull(self, name: str, progress: Progress) -> None:
        await weights.locate(name, progress)

    async def close(self) -> None:
        await self._worker.stop()


def _require_engine() -> None:
    if importlib.util.find_spec("mistralrs") is None:
        raise UserError("Embedded models need the mistralrs package. Run: pip install mistralrs")


def _settings(file: Path) -> dict[str, object]:
    try:
        settings = json.loads(file.read_bytes())
    except (OSError, ValueError):
        return {}
    return settings if isinstance(settings, dict) else {}


def _context(folder: Path) -> int | None:
    size = _settings(folder / "config.json").get("max_position_embeddings")
    return size if isinstance(size, int) else None


def _require_chat_template(ref: str, folder: Path) -> None:
    if "chat_template" not in _settings(folder / "tokenizer_config.json") and not any(
        folder.glob("chat_template.*")
    ):
        raise UserError(
            f"{ref} has no chat template, so it cannot chat. Choose an instruction-tuned model, "
            f"such as embedded:{DEFAULT_MODEL}."
        )
