"""Runs one command within limits, and afterwards kills every process that it started."""

import asyncio
import contextlib
import os
import signal
import subprocess
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import psutil

from bakeoff.tools.sandbox.scratch import exceeded_disk_limit

_WATCH_SECONDS = 0.2
_SECONDS_TO_DIE = 5
# The dot shows that the command was reached: without it, a failure is the sandbox's and not the agent's.
# The last line stops the shell from exec-ing the command, which as process 1 would ignore signals.
_PRELUDE = """{{ ulimit -c 0; ulimit -d {kilobytes}; ulimit -f {blocks}; }} 2>/dev/null
printf .
"$@"
exit $?"""


@dataclass(frozen=True)
class CommandLimits:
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
class CommandResult:
    out: str
    err: str
    status: int | None
    """None if it was stopped."""
    stopped: str = ""
    """Which limit stopped it, if any."""


def limited(command: Sequence[str], limits: CommandLimits) -> list[str]:
    prelude = _PRELUDE.format(kilobytes=limits.memory >> 10, blocks=limits.disk >> 9)
    return ["/bin/sh", "-c", prelude, "sh", *command]


async def run(
    command: Sequence[str], folder: Path, variables: Mapping[str, str], limits: CommandLimits
) -> CommandResult:
    """Run `command`, which must end in the result of `limited`. The disk limit applies to `folder.parent`."""
    transport, child = await asyncio.get_running_loop().subprocess_exec(
        lambda: _Child(limits),
        *command,
        stdin=subprocess.DEVNULL,
        cwd=folder,
        env=variables,
        start_new_session=True,
    )
    try:
        stopped = await _watch(transport.get_pid(), child, folder.parent, limits)
    finally:
        try:
            await _end(transport.get_pid(), child)
        finally:
            transport.close()
    out, err = (stream.text() for stream in child.streams.values())
    if not out and not stopped:
        raise OSError(err.strip() or "it exited without any output")
    return CommandResult(out[1:], err, None if stopped else transport.get_returncode(), stopped)


async def _watch(pid: int, child: "_Child", home: Path, limits: CommandLimits) -> str:
    clock = asyncio.get_running_loop().time
    deadline = clock() + limits.seconds
    while True:
        await asyncio.wait(
            [child.exited, child.printed_too_much], timeout=_WATCH_SECONDS, return_when="FIRST_COMPLETED"
        )
        if child.printed_too_much.done():
            return f"it printed more than {limits.printed >> 20} MB"
        if child.exited.done():
            return ""
        if clock() >= deadline:
            return f"it ran for more than {limits.seconds:g} seconds"
        if reason := await asyncio.to_thread(_exceeded_limit, pid, home, limits):
            return reason


def _exceeded_limit(pid: int, home: Path, limits: CommandLimits) -> str | None:
    descendants, memory = _descendants(pid), 0
    if len(descendants) > limits.processes:
        return f"it started more than {limits.processes} processes"
    for process in descendants:
        with contextlib.suppress(psutil.Error):
            memory += process.memory_info().rss
    if memory > limits.memory:
        return f"it took more than {limits.memory >> 20:,} MB of memory"
    return f"there are {found}" if (found := exceeded_disk_limit(home, limits.disk)) else None


def _descendants(pid: int) -> list[psutil.Process]:
    try:
        return psutil.Process(pid).children(recursive=True)
    except psutil.Error:
        return []


async def _end(pid: int, child: "_Child") -> None:
    if not child.exited.done():
        # Kill the descendants first. bwrap then exits by itself, which proves that they are all gone.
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
    """Tells when the command exits. `Process.wait` would also wait for pipes that a background job keeps open."""

    def __init__(self, limits: CommandLimits) -> None:
        self.streams = {1: _Stream(limits.kept), 2: _Stream(limits.kept)}
        self.exited, self.closed, self.printed_too_much = (asyncio.Future[None]() for _ in range(3))
        self._most = limits.printed

    def pipe_data_received(self, fd: int, data: bytes) -> None:
        self.streams[fd].add(data)
        if self.streams[fd].size > self._most and not self.printed_too_much.done():
            self.printed_too_much.set_result(None)

    def process_exited(self) -> None:
        self.exited.set_result(None)

    def connection_lost(self, exc: Exception | None) -> None:
        self.closed.set_result(None)
