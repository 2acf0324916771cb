"""Starting and ending the processes for users' code, and collecting what they print."""

import contextlib
import json
import os
import signal
import socket
import subprocess
import sys
import threading
from collections.abc import Callable, Sequence
from pathlib import Path

import psutil

from bakeoff.core.secrets import redact
from bakeoff.engine.trial.isolation.channel import Channel, Peer
from bakeoff.engine.trial.user_code.files import library_path

CAN_FORK = sys.platform == "linux"
"""Windows has no fork, and macOS's system libraries can crash in a forked process."""

END_OF_OUTPUT = b"\0bakeoff: end of output\0"
"""A process writes this after each trial, to show that all which the trial printed has arrived."""

_KEPT_BYTES = 20_000
_OUTPUT_WAIT_SECONDS = 2

# Whatever the interpreter has installed comes first, and bakeoff's libraries fill the gaps. bakeoff itself is
# always this very copy, so that both sides of the channel agree.
_START = """
import importlib.util, json, sys
sys.path += [entry for entry in json.loads(sys.argv[2]) if entry not in sys.path]
spec = importlib.util.spec_from_file_location("bakeoff", sys.argv[1])
sys.modules["bakeoff"] = importlib.util.module_from_spec(spec)
spec.loader.exec_module(sys.modules["bakeoff"])
from bakeoff.engine.trial.isolation.worker import main
main(sys.argv[3] == "fork", int(sys.argv[4]))
"""


class Output:
    """What a process prints. Of a long text, the start and the end are kept."""

    def __init__(self, descriptor: int) -> None:
        self._kept, self._dropped = bytearray(), 0
        self._lock, self._complete = threading.Lock(), threading.Event()
        threading.Thread(target=self._read, args=(descriptor,), daemon=True).start()

    def _read(self, descriptor: int) -> None:
        with os.fdopen(descriptor, "rb", buffering=0) as pipe:
            while chunk := pipe.read(65536):
                with self._lock:
                    self._kept += chunk
                    if END_OF_OUTPUT in self._kept:
                        self._kept = self._kept.replace(END_OF_OUTPUT, b"")
                        self._complete.set()
                    if (excess := len(self._kept) - 2 * _KEPT_BYTES) > 0:
                        del self._kept[_KEPT_BYTES : _KEPT_BYTES + excess]
                        self._dropped += excess
        self._complete.set()

    def take(self, *secrets: str) -> str:
        """The text since the last call. It waits until the process has ended, or marked the end of its output."""
        self._complete.wait(_OUTPUT_WAIT_SECONDS)
        with self._lock:
            kept, dropped = bytes(self._kept), self._dropped
            self._kept, self._dropped = bytearray(), 0
            self._complete.clear()
        if dropped:
            # Whole words only, because a part of a secret would not be recognised as one.
            start, end = kept[:_KEPT_BYTES].rsplit(None, 1)[:-1], kept[_KEPT_BYTES:].split(None, 1)[1:]
            kept = b"\n".join([*start, f"[about {dropped:,} bytes are left out]".encode(), *end])
        return redact(kept.decode(errors="replace").strip(), *secrets)


class Process:
    def __init__(self, channel: Channel, output: Output, kill: Callable[[bool], int | None]) -> None:
        self.channel, self.output = channel, output
        self.peer: Peer | None = None
        """It takes over the channel once the process works on trials."""
        self._kill, self._lock = kill, threading.Lock()
        self._stopped = False
        self._exit_code: int | None = None

    def stop(self, childless: bool = False) -> int | None:
        """Kills it with all that it started, and waits for that. Returns its exit code, if that is known."""
        with self._lock:
            if not self._stopped:
                self._stopped, self._exit_code = True, self._kill(childless)
            return self._exit_code

    def close(self) -> None:
        self.stop()
        if self.peer is None:
            self.channel.close()

    def fork(self, imports: Sequence[str] = ()) -> "Process":
        """A copy of a process that is in `forking.serve_forks`. Raises OSError if that one has ended."""
        (ours, theirs), (control, their_control) = socket.socketpair(), socket.socketpair()
        reading, writing = os.pipe()
        channel, output = Channel(os.dup(ours.fileno()), ours.detach()), Output(reading)
        try:
            with self._lock, socket.socket(fileno=os.dup(self.channel.writer.fileno())) as requests:
                line = f"{' '.join(imports)}\n".encode()
                socket.send_fds(requests, [line], [theirs.fileno(), writing, their_control.fileno()])
        finally:
            for descriptor in (theirs.detach(), writing, their_control.detach()):
                os.close(descriptor)

        def kill(childless: bool) -> int | None:
            with control, contextlib.suppress(OSError, ValueError):
                if childless:
                    control.sendall(b"!")
                control.shutdown(socket.SHUT_WR)
                return int(control.recv(16))
            return None

        return Process(channel, output, kill)


def spawn(python: str, *, forking: bool) -> Process:
    """Starts a new interpreter. Raises OSError if it cannot be run."""
    if forking:
        ours, theirs = (each.detach() for each in socket.socketpair())
        (their_reading, writing), (reading, their_writing) = (theirs, ours), (os.dup(ours), os.dup(theirs))
    else:
        (their_reading, writing), (reading, their_writing) = os.pipe(), os.pipe()
    printed, printing = os.pipe()
    channel, output = Channel(reading, writing), Output(printed)
    libraries = [entry for entry in library_path() if Path(entry).name in ("site-packages", "dist-packages")]
    arguments = [
        str(sys.modules["bakeoff"].__file__),
        json.dumps(libraries),
        "fork" if forking else "serve",
        str(os.getpid()),
    ]
    try:
        child = subprocess.Popen(
            [python, "-P", "-u", "-c", _START, *arguments],
            stdin=their_reading,
            stdout=their_writing,
            stderr=printing,
            start_new_session=True,  # Ctrl-C is for bakeoff, which then ends the trials in order
            creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
        )
    finally:
        for descriptor in (their_reading, their_writing, printing):
            os.close(descriptor)

    def kill(childless: bool) -> int:
        kill_tree(child.pid)
        return child.wait()

    return Process(channel, output, kill)


def kill_tree(pid: int) -> None:
    """Kills a process that leads its own session, and all that it started."""
    tree = []
    with contextlib.suppress(psutil.Error):
        tree = [*(root := psutil.Process(pid)).children(recursive=True), root]
    # Last of all ourselves, if we are the one to go. Its group also holds the children that have lost their parent.
    for process in tree[:-1] if pid == os.getpid() and sys.platform != "win32" else tree:
        with contextlib.suppress(psutil.Error):
            process.kill()
    if sys.platform != "win32":
        with contextlib.suppress(OSError):
            os.killpg(pid, signal.SIGKILL)
