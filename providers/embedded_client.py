"""Talking to the child process that runs an embedded model."""

import asyncio
import contextlib
import json
import sys
import time
from pathlib import Path
from typing import Any

from bakeoff.core.errors import ProviderError
from bakeoff.core.model import Request, Sampling
from bakeoff.core.retry import Transient
from bakeoff.core.text import encodable, one_line
from bakeoff.providers.failures import classify
from bakeoff.providers.reply_builder import ReplyBuilder


class Worker:
    """One process at a time, so that only one model is in memory."""

    def __init__(self) -> None:
        self.busy = asyncio.Lock()
        self._process: asyncio.subprocess.Process | None = None
        self._folder: Path | None = None

    async def load(self, folder: Path) -> None:
        if self._process and self._process.returncode is None and self._folder == folder:
            return
        await self.stop()
        self._process = await asyncio.create_subprocess_exec(
            # -P keeps files in the working folder from standing in for modules.
            *(sys.executable, "-P", "-m", "bakeoff.providers.embedded_worker", str(folder)),
            stdin=asyncio.subprocess.PIPE,
            stdout=asyncio.subprocess.PIPE,
            stderr=asyncio.subprocess.DEVNULL,
            # Ctrl-C is for the parent, which then ends the child.
            start_new_session=True,
        )
        if error := (await self.receive()).get("error"):
            await self.stop()
            raise ProviderError(f"The model cannot be loaded: {_brief(error)}.")
        self._folder = folder

    def submit(self, job: dict[str, Any]) -> None:
        assert self._process and self._process.stdin
        self._process.stdin.write(json.dumps(job).encode() + b"\n")

    async def receive(self) -> dict[str, Any]:
        assert self._process and self._process.stdout
        line = await self._process.stdout.readline()
        if not line.endswith(b"\n"):
            raise Transient("The embedded model's process ended, perhaps for want of memory.")
        frame: dict[str, Any] = json.loads(line)
        return frame

    async def stop(self) -> None:
        self._folder = None
        if process := self._process:
            with contextlib.suppress(ProcessLookupError):
                process.kill()
            # It is forgotten only once it is reaped, so that a cancelled stop is finished by the next.
            await process.communicate()
            self._process = None


class EmbeddedClient:
    def __init__(self, worker: Worker, folder: Path, sampling: Sampling) -> None:
        self._worker, self._folder, self._sampling = worker, folder, sampling

    async def send(self, request: Request, builder: ReplyBuilder) -> None:
        async with self._worker.busy:
            frame: dict[str, Any] = {}
            try:
                await self._worker.load(self._folder)
                self._worker.submit(self._job(request))
                while builder.finish is None:
                    _read(builder, frame := await self._worker.receive())
            finally:
                # The engine cannot be interrupted, and loading again is quicker than waiting for it.
                if builder.finish is None and "error" not in frame:
                    await self._worker.stop()

    def _job(self, request: Request) -> dict[str, Any]:
        job = self._sampling.model_dump(exclude_none=True, exclude={"context"})
        job["seed"] = request.seed or 0
        job["messages"] = [{"role": each.role, "content": encodable(each.text)} for each in request.messages]
        if request.stop:
            job["stop_seqs"] = request.stop
        if request.json_schema:
            job |= {"grammar_type": "json_schema", "grammar": json.dumps(request.json_schema)}
        return job


def _read(builder: ReplyBuilder, frame: dict[str, Any]) -> None:
    if error := frame.get("error"):
        raise classify(f"The embedded model reported: {_brief(error)}.", status=400)
    if frame.get("ready"):
        builder.server_wait = time.monotonic() - builder.started
        return
    if frame["thinking"]:
        builder.write("thinking", frame["thinking"])
    if frame["text"]:
        builder.write("text", frame["text"])
    builder.flush()
    if frame["finish"] in ("error", "canceled"):
        raise Transient("The embedded model broke off its reply.")
    if frame["finish"]:
        builder.finish = "length" if frame["finish"] == "length" else "stop"
        builder.count(frame["tokens_in"], frame["tokens_out"])


def _brief(error: str) -> str:
    """The engine follows its message with a Rust backtrace."""
    return one_line(error.strip().partition("\n")[0], 300).rstrip(".?")
