"""Running one command to its end, within limits, and leaving nothing of it running."""

import asyncio
import contextlib
import os
import signal
import subprocess
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import psutil

from bakeoff.tools.sandbox.scratch import excess

_WATCH_SECONDS = 0.2
_SECONDS_TO_DIE = 5
# The dot shows that the command was reached: without it, a failure is the sandbox's and not the agent's.
# The last line keeps the shell from becoming the command, which would then be a process that ignores signals.
_PRELUDE = """{{ ulimit -c 0; ulimit -d {kilobytes}; ulimit -f {blocks}; }} 2>/dev/null
printf .
"$@"
exit $?"""


@dataclass(frozen=True)
class Caps:
    seconds: float = 60
    memory: int = 2048 << 20
    """Bytes, for each process and for all together."""
    processes: int = 256
    disk: int = 256 << 20
    printed: int = 16 << 20
    """Bytes of output at which the command is stopped."""
    kept: int = 8000
    """Bytes of each stream that are returned: its start and its end."""


@dataclass(frozen=True)
class Ran:
    out: str
    err: str
    status: int | None
    """None if it was stopped."""
    stopped: str = ""
    """The limit that it met."""


class NotStarted(OSError):
    pass


def limited(command: Sequence[str], caps: Caps) -> list[str]:
    prelude = _PRELUDE.format(kilobytes=caps.memory >> 10, blocks=caps.disk >> 9)
    return ["/bin/sh", "-c", prelude, "sh", *command]


async def run(command: Sequence[str], folder: Path, variables: Mapping[str, str], caps: Caps) -> Ran:
    """`command` must end in one from `limited`. The disk limit is on the folder above `folder`."""
    transport, child = await asyncio.get_running_loop().subprocess_exec(
        lambda: _Child(caps),
        *command,
        stdin=subprocess.DEVNULL,
        cwd=folder,
        env=variables,
        start_new_session=True,
    )
    try:
        stopped = await _watch(transport.get_pid(), child, folder.parent, caps)
    finally:
        try:
            await _end(transport.get_pid(), child)
        finally:
            transport.close()
    out, err = (stream.text() for stream in child.streams.values())
    if not out and not stopped:
        raise NotStarted(err.strip() or "it ended without a word")
    return Ran(out[1:], err, None if stopped else transport.get_returncode(), stopped)


async def _watch(pid: int, child: "_Child", home: Path, caps: Caps) -> str:
    clock = asyncio.get_running_loop().time
    deadline = clock() + caps.seconds
    while True:
        await asyncio.wait(
            [child.exited, child.flooded], timeout=_WATCH_SECONDS, return_when="FIRST_COMPLETED"
        )
        if child.flooded.done():
            return f"it printed more than {caps.printed >> 20} MB"
        if child.exited.done():
            return ""
        if clock() >= deadline:
            return f"it ran for more than {caps.seconds:g} seconds"
        if reason := await asyncio.to_thread(_overdrawn, pid, home, caps):
            return reason


def _overdrawn(pid: int, home: Path, caps: Caps) -> str | None:
    family, memory = _descendants(pid), 0
    if len(family) > caps.processes:
        return f"it started more than {caps.processes} processes"
    for process in family:
        with contextlib.suppress(psutil.Error):
            memory += process.memory_info().rss
    if memory > caps.memory:
        return f"it took more than {caps.memory >> 20:,} MB of memory"
    return f"there are {found}" if (found := excess(home, caps.disk)) else None


def _descendants(pid: int) -> list[psutil.Process]:
    try:
        return psutil.Process(pid).children(recursive=True)
    except psutil.Error:
        return []


async def _end(pid: int, child: "_Child") -> None:
    if not child.exited.done():
        # From the inside out: a sandbox ends by itself, and only once all that ran in it is gone.
        for process in _descendants(pid):
            with contextlib.suppress(psutil.Error):
                process.kill()
        await asyncio.wait([child.exited], timeout=_SECONDS_TO_DIE)
    with contextlib.suppress(OSError):
        os.killpg(pid, signal.SIGKILL)
    await asyncio.wait([child.closed], timeout=_SECONDS_TO_DIE)


class _Stream:
    def __init__(self, kept: int) -> None:
        self.size, self._half = 0, kept // 2
        self._head = self._tail = b""

    def add(self, data: bytes) -> None:
        self.size += len(data)
        room = self._half - len(self._head)
        self._head, self._tail = self._head + data[:room], (self._tail + data[room:])[-self._half :]

    def text(self) -> str:
        lost = self.size - len(self._head) - len(self._tail)
        gap = f"\n[… {lost:,} bytes left out …]\n".encode() if lost else b""
        return (self._head + gap + self._tail).decode(errors="replace").replace("\0", "␀")


class _Child(asyncio.SubprocessProtocol):
    """`Process.wait` would also wait for the pipes, which a background job keeps open."""

    def __init__(self, caps: Caps) -> None:
        self.streams = {1: _Stream(caps.kept), 2: _Stream(caps.kept)}
        self.exited, self.closed, self.flooded = (asyncio.Future[None]() for _ in range(3))
        self._most = caps.printed

    def pipe_data_received(self, fd: int, data: bytes) -> None:
        self.streams[fd].add(data)
        if self.streams[fd].size > self._most and not self.flooded.done():
            self.flooded.set_result(None)

    def process_exited(self) -> None:
        self.exited.set_result(None)

    def connection_lost(self, exc: Exception | None) -> None:
        self.closed.set_result(None)
