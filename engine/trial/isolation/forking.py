"""A process that forks copies of itself on request, and ends each with all that it started. Linux only.

Each request brings three file descriptors: the copy's channel, its output, and a control socket. When bakeoff
closes that socket, or dies, the copy is killed and its exit code is sent back. A byte on that socket says that
the copy has no children.
"""

import contextlib
import ctypes
import gc
import importlib
import os
import selectors
import signal
import socket
import sys

import psutil

from bakeoff.engine.trial.isolation.channel import Channel

_PR_SET_CHILD_SUBREAPER = 36
_POLL_SECONDS = 0.25


def serve_forks(channel: Channel) -> Channel:
    """Returns only in each copy, with the channel of that copy."""
    assert sys.platform == "linux"
    prctl = ctypes.CDLL(None).prctl
    # Orphans then become our children instead of init's, so that not even a daemon gets away.
    prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    requests = socket.socket(fileno=os.dup(channel.reader.fileno()))
    channel.close()
    copies = _Copies()
    copies.selector.register(requests, selectors.EVENT_READ)
    while True:
        ready = [key.fileobj for key, _ in copies.selector.select(_POLL_SECONDS if copies.controls else None)]
        for pid, control in list(copies.controls.items()):
            if control in ready or os.waitid(os.P_PID, pid, os.WEXITED | os.WNOHANG | os.WNOWAIT):
                copies.end(pid)
        if requests not in ready:
            continue
        modules, descriptors = _request(requests)
        if not descriptors:
            _kill_children(spared=set())
            os._exit(0)
        for name in modules:
            with contextlib.suppress(ImportError):  # the user's own import will say so
                importlib.import_module(name)
        own, output, control = descriptors[0], descriptors[1], socket.socket(fileno=descriptors[2])
        gc.freeze()  # a collection in the copy would touch, and so duplicate, every page
        if pid := os.fork():
            copies.controls[pid] = control
            copies.selector.register(control, selectors.EVENT_READ)
            os.close(own)
            os.close(output)
            continue
        os.setsid()
        prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
        for each in (requests, control, *copies.controls.values()):
            each.close()
        os.dup2(output, 1)
        os.dup2(output, 2)
        os.close(output)
        os.set_inheritable(own, False)
        return Channel(own, os.dup(own))


def _request(requests: socket.socket) -> tuple[list[str], list[int]]:
    """A line that names the modules to import first, and the descriptors. Nothing once bakeoff has gone."""
    try:
        line, descriptors, _, _ = socket.recv_fds(requests, 4096, 3)
    except OSError:
        return [], []
    return line.decode().split(), descriptors


class _Copies:
    def __init__(self) -> None:
        self.controls: dict[int, socket.socket] = {}
        self.selector = selectors.PollSelector()
        self._started_at_import = {child.pid for child in psutil.Process().children()}

    def end(self, pid: int) -> None:
        with self.controls.pop(pid) as control:
            self.selector.unregister(control)
            code = _kill(pid)
            if not _is_childless(control):  # finding the children means reading all of /proc
                _kill_children(spared={*self.controls, *self._started_at_import})
            with contextlib.suppress(OSError):
                control.sendall(str(code).encode())


def _is_childless(control: socket.socket) -> bool:
    with contextlib.suppress(OSError):
        return bool(control.recv(1, socket.MSG_DONTWAIT))
    return False


def _kill(child: int) -> int:
    os.kill(child, signal.SIGKILL)
    return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])


def _kill_children(spared: set[int]) -> None:
    """Goes generation by generation: the children of a killed child become ours."""
    while children := {child.pid for child in psutil.Process().children()} - spared:
        for child in children:
            try:
                _kill(child)
            except OSError:  # such as one that runs as another user
                spared.add(child)
