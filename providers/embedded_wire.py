"""Talking to the child process that runs an embedded model."""

import asyncio
import contextlib
import json
import sys
import time
from pathlib import Path
from typing import Any

from bakeoff.core.errors import ProviderError
from bakeoff.core.model import Request, Sampling, Usage
from bakeoff.core.text import one_line
from bakeoff.providers.draft import Draft
from bakeoff.providers.failures import Transient, classify


class Worker:
    """One process at a time, so that only one model is in memory. The provider's single slot guards it."""

    def __init__(self) -> None:
        self._process: asyncio.subprocess.Process | None = None
        self._folder: Path | None = None

    async def load(self, folder: Path, seed: int | None) -> None:
        if self._process and self._process.returncode is None and self._folder == folder:
            return
        await self.stop()
        self._process = await asyncio.create_subprocess_exec(
            # -P keeps files in the working folder from standing in for modules.
            *(sys.executable, "-P", "-m", "bakeoff.providers.embedded_worker", str(folder), str(seed or 0)),
            stdin=asyncio.subprocess.PIPE,
            stdout=asyncio.subprocess.PIPE,
            stderr=asyncio.subprocess.DEVNULL,
            # Ctrl-C is for the parent, which then ends the child.
            start_new_session=True,
        )
        if error := (await self.receive()).get("error"):
            raise ProviderError(f"The model in {folder} cannot be loaded: {one_line(error, 300)}")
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
        process, self._process, self._folder = self._process, None, None
        if process:
            with contextlib.suppress(ProcessLookupError):
                process.kill()
            await process.communicate()


class EmbeddedWire:
    def __init__(self, worker: Worker, folder: Path, sampling: Sampling) -> None:
        self._worker, self._folder, self._sampling = worker, folder, sampling

    async def send(self, request: Request, draft: Draft) -> None:
        try:
            await self._worker.load(self._folder, request.seed)
            draft.server_wait = time.monotonic() - draft.started
            self._worker.submit(self._job(request))
            while draft.finish is None:
                _read(draft, await self._worker.receive())
        finally:
            # The engine cannot be interrupted, and loading again is quicker than waiting for it.
            if draft.finish is None:
                await self._worker.stop()

    def _job(self, request: Request) -> dict[str, Any]:
        job = self._sampling.model_dump(exclude_none=True)
        job["messages"] = [{"role": message.role, "content": message.text} for message in request.messages]
        if request.stop:
            job["stop_seqs"] = request.stop
        if request.json_schema:
            job |= {"grammar_type": "json_schema", "grammar": json.dumps(request.json_schema)}
        return job


def _read(draft: Draft, frame: dict[str, Any]) -> None:
    draft.frame()
    if error := frame.get("error"):
        raise classify(f"The embedded model reported: {one_line(error, 300)}", status=400)
    if frame["thinking"]:
        draft.thinking(frame["thinking"])
    if frame["text"]:
        draft.text(frame["text"])
    if frame["finish"]:
        draft.finish = "length" if frame["finish"] == "length" else "stop"
        draft.usage = Usage(tokens_in=frame["tokens_in"], tokens_out=frame["tokens_out"])
