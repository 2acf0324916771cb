"""A small model run on this machine, in a child process, with no server and no key."""

import asyncio
import contextlib
import importlib.util
import json
import sys
import time
from pathlib import Path
from typing import Any

from bakeoff.core.errors import ProviderError, UserError
from bakeoff.core.model import ModelSpec, Request, Sampling
from bakeoff.core.retry import Transient
from bakeoff.core.text import encodable, one_line
from bakeoff.providers import weights
from bakeoff.providers.failures import classify
from bakeoff.providers.provider import ModelInfo, Progress, ResolvedModel, whole_number
from bakeoff.providers.reply_builder import ReplyBuilder

DEFAULT_MODEL = "HuggingFaceTB/SmolLM2-360M-Instruct"
# On a CPU this is about a minute of output, and small models that get this far are looping.
_MAX_TOKENS = 512
# The default of mistralrs is 1, at which small models ramble.
_TEMPERATURE = 0.3
_WEAK_BELOW_BYTES = 4 * 10**9
_Q8 = ":q8"
"""After a model's name, it has the weights quantised to 8 bits while they load."""


class Embedded:
    address = "this machine"
    concurrency = 1

    def __init__(self, progress: Progress) -> None:
        self._progress = progress
        self._worker = Worker()

    async def models(self) -> list[ModelInfo]:
        _require_mistralrs()
        folder = await asyncio.to_thread(weights.cached, DEFAULT_MODEL)
        size, context = (weights.size(folder), _context(folder)) if folder else (None, None)
        note = "a weak model for trying things out" + (
            "" if folder else "; downloaded on first use (about 730 MB)"
        )
        ref = f"embedded:{DEFAULT_MODEL}"
        return [ModelInfo(ref=ref, tools=False, thinking=False, context=context, size=size, note=note)]

    async def resolve(self, name: str, sampling: Sampling) -> ResolvedModel:
        _require_mistralrs()
        quantised = name.endswith(_Q8)
        name, folder = await weights.locate(name.removesuffix(_Q8), self._progress)
        name += _Q8 * quantised
        ref = f"embedded:{name}"
        _require_chat_template(ref, folder)
        try:
            # Loading is the check. The model stays loaded, so a run with one model loses no time.
            async with self._worker.busy:
                await self._worker.load(folder, quantised)
        except (ProviderError, Transient) as error:
            raise UserError(f"{ref}: {error} Choose another, such as embedded:{DEFAULT_MODEL}.") from None
        model_context = _context(folder)
        changes = {
            "context": sampling.context and min(sampling.context, model_context or sampling.context),
            "max_tokens": sampling.max_tokens or _MAX_TOKENS,
            "temperature": _TEMPERATURE if sampling.temperature is None else sampling.temperature,
            "thinking": sampling.thinking if not sampling.thinking or _can_think(folder) else None,
        }
        effective = sampling.model_copy(update=changes)
        weak = f"{ref} is a weak model for trying things out: expect wrong answers."
        return ResolvedModel(
            ModelSpec(provider="embedded", name=name, sampling=effective, digest=weights.digest(folder)),
            EmbeddedClient(self._worker, folder, quantised, effective),
            effective.context or model_context,
            tools=False,
            evicts=True,
            more_context="Choose a model with a longer one.",
            remarks=(weak,) if weights.size(folder) < _WEAK_BELOW_BYTES else (),
        )

    async def pull(self, name: str, progress: Progress) -> None:
        _require_mistralrs()
        await weights.locate(name.removesuffix(_Q8), progress)

    async def close(self) -> None:
        await self._worker.stop()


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


def _can_think(folder: Path) -> bool:
    """Whether the model's chat template has a switch for thinking."""
    files = (folder / name for name in ("tokenizer_config.json", "chat_template.jinja"))
    templates = b"".join(file.read_bytes() for file in files if file.is_file())
    return b"enable_thinking" in templates or b"reasoning_effort" in templates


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


class Worker:
    """The child process that runs a model. There is one at a time, so that only one model is in memory."""

    def __init__(self) -> None:
        self.busy = asyncio.Lock()
        self._process: asyncio.subprocess.Process | None = None
        self._loaded: tuple[Path, bool] | None = None

    async def load(self, folder: Path, quantised: bool) -> None:
        if self._process and self._process.returncode is None and self._loaded == (folder, quantised):
            return
        await self.stop()
        self._process = await asyncio.create_subprocess_exec(
            # -P keeps files in the working folder from standing in for modules.
            *(sys.executable, "-P", "-m", "bakeoff.providers.embedded_worker", str(folder)),
            *(["Q8_0"] if quantised else []),
            stdin=asyncio.subprocess.PIPE,
            stdout=asyncio.subprocess.PIPE,
            stderr=asyncio.subprocess.DEVNULL,
            # Ctrl-C is for the parent, which then ends the child.
            start_new_session=True,
        )
        if error := (await self.receive()).get("error"):
            await self.stop()
            raise ProviderError(f"The model cannot be loaded: {_first_line(error)}.")
        self._loaded = folder, quantised

    def submit(self, job: dict[str, Any]) -> None:
        assert self._process and self._process.stdin
        self._process.stdin.write(json.dumps(job).encode() + b"\n")

    async def receive(self) -> dict[str, Any]:
        assert self._process and self._process.stdout
        line = await self._process.stdout.readline()
        if not line.endswith(b"\n"):
            raise Transient("The embedded model's process ended, perhaps because memory ran out.")
        frame: dict[str, Any] = json.loads(line)
        return frame

    async def stop(self) -> None:
        self._loaded = None
        if process := self._process:
            with contextlib.suppress(ProcessLookupError):
                process.kill()
            # Keep the process until it has exited, so that the next call can finish a cancelled stop.
            await process.communicate()
            self._process = None


class EmbeddedClient:
    def __init__(self, worker: Worker, folder: Path, quantised: bool, sampling: Sampling) -> None:
        self._worker, self._weights, self._sampling = worker, (folder, quantised), sampling

    async def send(self, request: Request, builder: ReplyBuilder) -> None:
        async with self._worker.busy:
            frame: dict[str, Any] = {}
            try:
                await self._worker.load(*self._weights)
                self._worker.submit(self._job(request))
                while builder.finish is None:
                    _read_frame(builder, frame := await self._worker.receive())
            finally:
                # mistralrs cannot be interrupted, and loading again is quicker than waiting for it.
                if builder.finish is None and "error" not in frame:
                    await self._worker.stop()

    def _job(self, request: Request) -> dict[str, Any]:
        job = self._sampling.model_dump(exclude_none=True, exclude={"context", "thinking"})
        if (thinking := self._sampling.thinking) is not None:
            job["reasoning_effort" if isinstance(thinking, str) else "enable_thinking"] = thinking
        job["seed"] = request.seed or 0
        job["messages"] = [{"role": each.role, "content": encodable(each.text)} for each in request.messages]
        if request.stop:
            job["stop_seqs"] = request.stop
        if request.json_schema:
            job |= {"grammar_type": "json_schema", "grammar": json.dumps(request.json_schema)}
        return job


def _read_frame(builder: ReplyBuilder, frame: dict[str, Any]) -> None:
    if error := frame.get("error"):
        raise classify(f"The embedded model reported: {_first_line(error)}.", status=400)
    if frame.get("ready"):
        builder.server_wait = time.monotonic() - builder.started
        return
    builder.write("thinking", frame["thinking"])
    builder.write("text", frame["text"])
    builder.flush()
    if frame["finish"] in ("error", "canceled"):
        raise Transient("The embedded model broke off its reply.")
    if frame["finish"]:
        builder.finish = "length" if frame["finish"] == "length" else "stop"
        builder.count(frame["tokens_in"], frame["tokens_out"])


def _first_line(error: str) -> str:
    """Drops the Rust backtrace that mistralrs appends to its message."""
    return one_line(error.strip().partition("\n")[0], 300).rstrip(".?")
