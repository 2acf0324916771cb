"""A small model run on this machine, with no server and no key."""

import asyncio
import importlib.util
import json
from pathlib import Path

from bakeoff.core.errors import ProviderError, UserError
from bakeoff.core.model import ModelSpec, Sampling
from bakeoff.core.retry import Transient
from bakeoff.providers import weights
from bakeoff.providers.embedded_client import EmbeddedClient, Worker
from bakeoff.providers.provider import ModelInfo, Progress, ResolvedModel, whole_number

DEFAULT_MODEL = "HuggingFaceTB/SmolLM2-360M-Instruct"
# On a CPU this is about a minute of output, and small models that get this far are looping.
_MAX_TOKENS = 512
# The default of mistralrs is 1, at which small models ramble.
_TEMPERATURE = 0.3
_WEAK_BELOW_BYTES = 4 * 10**9


class Embedded:
    address = "this machine"
    concurrency = 1

    def __init__(self, progress: Progress) -> None:
        self._progress = progress
        self._worker = Worker()

    async def models(self) -> list[ModelInfo]:
        _require_mistralrs()
        folder = await asyncio.to_thread(weights.cached, DEFAULT_MODEL)
        info = ModelInfo(ref=f"embedded:{DEFAULT_MODEL}", tools=False, thinking=False)
        note = "a weak model for trying things out"
        if folder is None:
            return [info.model_copy(update={"note": f"{note}; downloaded on first use (about 730 MB)"})]
        return [
            info.model_copy(update={"note": note, "size": weights.size(folder), "context": _context(folder)})
        ]

    async def resolve(self, name: str, sampling: Sampling) -> ResolvedModel:
        _require_mistralrs()
        name, folder = await weights.locate(name, self._progress)
        ref = f"embedded:{name}"
        _require_chat_template(ref, folder)
        await self._check_loads(ref, folder)
        model_context = _context(folder)
        changes = {
            "context": sampling.context and min(sampling.context, model_context or sampling.context),
            "max_tokens": sampling.max_tokens or _MAX_TOKENS,
            "temperature": _TEMPERATURE if sampling.temperature is None else sampling.temperature,
            "thinking": None,
        }
        effective = sampling.model_copy(update=changes)
        weak = f"{ref} is a weak model for trying things out: expect wrong answers."
        return ResolvedModel(
            ModelSpec(provider="embedded", name=name, sampling=effective, digest=weights.digest(folder)),
            EmbeddedClient(self._worker, folder, effective),
            effective.context or model_context,
            tools=False,
            evicts=True,
            more_context="Choose a model with a longer one.",
            remarks=(weak,) if weights.size(folder) < _WEAK_BELOW_BYTES else (),
        )

    async def pull(self, name: str, progress: Progress) -> None:
        _require_mistralrs()
        await weights.locate(name, progress)

    async def close(self) -> None:
        await self._worker.stop()

    async def _check_loads(self, ref: str, folder: Path) -> None:
        """Loads the model to check it. It stays loaded, so a run with one model loses no time."""
        try:
            async with self._worker.busy:
                await self._worker.load(folder)
        except (ProviderError, Transient) as error:
            raise UserError(f"{ref}: {error} Choose another, such as embedded:{DEFAULT_MODEL}.") from None


def is_installed() -> bool:
    """Whether mistralrs, which runs the models, is here. Installing bakeoff omits it where it has no wheel."""
    return importlib.util.find_spec("mistralrs") is not None


def _require_mistralrs() -> None:
    if not is_installed():
        raise UserError(
            "Embedded models need the mistralrs package, which does not exist for Intel Macs, Windows on ARM or "
            "Alpine. There, use Ollama or a hosted model. Elsewhere, run: pip install mistralrs"
        )


def _settings(file: Path) -> dict[str, object]:
    try:
        settings = json.loads(file.read_bytes())
    except (OSError, ValueError):
        return {}
    return settings if isinstance(settings, dict) else {}


def _context(folder: Path) -> int | None:
    return whole_number(_settings(folder / "config.json"), "max_position_embeddings")


def _require_chat_template(ref: str, folder: Path) -> None:
    if "chat_template" not in _settings(folder / "tokenizer_config.json") and not any(
        folder.glob("chat_template.*")
    ):
        raise UserError(
            f"{ref} has no chat template, so it cannot chat. Choose an instruction-tuned model, "
            f"such as embedded:{DEFAULT_MODEL}."
        )
