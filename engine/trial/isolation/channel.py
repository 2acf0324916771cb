"""Messages between bakeoff and a process that runs a user's code. Either side can call the other."""

import asyncio
import contextlib
import io
import itertools
import os
import pickle
import queue
import threading
from collections.abc import Callable, Coroutine
from concurrent.futures import Future, InvalidStateError
from functools import partial
from typing import Any

from bakeoff.engine.trial.recording.tracebacks import ForwardedError, describe, trace

Handler = Callable[..., Coroutine[Any, Any, Any]]

_LENGTH_BYTES = 8
_PLAIN: tuple[type, ...] = (int, float, dict, list)


class Disconnected(Exception):
    """The other process has ended."""


class _Pickler(pickle.Pickler):
    """Leaves out the user's own classes, because reading one back would import the user's code."""

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, BaseException):
            ours = next(
                (kind for kind in type(value).__mro__ if kind.__module__.startswith("bakeoff.")), None
            )
            if ours is None:
                return _exception, (ForwardedError, describe(value)), {"trace": trace(value)}
            return _exception, (ours, str(value)), vars(value) if ours is type(value) else {}
        if isinstance(value, str):  # only subclasses come here, such as an enum's members
            return str, (str.__str__(value),)
        for plain in _PLAIN:
            if isinstance(value, plain):
                return plain, (plain(value),)
        return NotImplemented


def _exception(kind: type[BaseException], message: str) -> BaseException:
    return kind.__new__(kind, message)


def _encoded(message: object) -> bytes:
    _Pickler(buffer := io.BytesIO(), protocol=5).dump(message)
    return buffer.tell().to_bytes(_LENGTH_BYTES) + buffer.getvalue()


class Channel:
    """Whole messages over a pair of file descriptors, which it then owns."""

    def __init__(self, reading: int, writing: int) -> None:
        self.reader, self.writer = os.fdopen(reading, "rb"), os.fdopen(writing, "wb")

    def send(self, message: object) -> None:
        self.write(_encoded(message))

    def write(self, data: bytes) -> None:
        with contextlib.suppress(OSError):  # the reading side finds out that the process has ended
            self.writer.write(data)
            self.writer.flush()

    def receive(self) -> Any:
        with contextlib.suppress(OSError):
            length = int.from_bytes(self.reader.read(_LENGTH_BYTES))
            if length and len(data := self.reader.read(length)) == length:
                return pickle.loads(data)
        raise Disconnected

    def close(self) -> None:
        for file in (self.reader, self.writer):
            with contextlib.suppress(OSError):
                file.close()


class Peer:
    """Calls the other side from any thread, and answers its calls with `handler` on the loop that made it.

    Threads do the reading and writing, so that a process that has stopped reading blocks nobody.
    """

    def __init__(self, channel: Channel, handler: Handler) -> None:
        self.handler = handler
        self.disconnected = Future[None]()
        self._channel, self._loop = channel, asyncio.get_running_loop()
        self._numbers = itertools.count(1)
        self._asked: dict[int, Future[Any]] = {}
        self._answering: dict[int, Future[Any]] = {}
        self._outgoing = queue.SimpleQueue[bytes]()
        for work in (self._read, self._write):
            threading.Thread(target=work, daemon=True).start()

    async def call(self, *arguments: object) -> Any:
        return await asyncio.wrap_future(self.ask(*arguments))

    def ask(self, *arguments: object) -> Future[Any]:
        """Cancelling the future cancels the work on the other side."""
        number = next(self._numbers)
        message = _encoded(("call", number, arguments))
        future = self._asked[number] = Future[Any]()
        future.add_done_callback(lambda _: self._send("cancel", number, None) if future.cancelled() else None)
        self._outgoing.put(message)
        if self.disconnected.done():
            self._settle(number, "raise", Disconnected())
        return future

    def _send(self, *message: object) -> None:
        self._outgoing.put(_encoded(message))

    def _write(self) -> None:
        while data := self._outgoing.get():
            self._channel.write(data)
        self._channel.close()

    def _read(self) -> None:
        try:
            with contextlib.suppress(Disconnected):
                while True:
                    self._dispatch(*self._channel.receive())
        finally:
            self.disconnected.set_result(None)
            self._outgoing.put(b"")
            for number in list(self._asked):
                self._settle(number, "raise", Disconnected())

    def _dispatch(self, kind: str, number: int, content: Any) -> None:
        if kind == "call":
            work = asyncio.run_coroutine_threadsafe(self.handler(*content), self._loop)
            self._answering[number] = work
            work.add_done_callback(partial(self._answer, number))
        elif kind != "cancel":
            self._settle(number, kind, content)
        elif running := self._answering.get(number):
            running.cancel()

    def _answer(self, number: int, work: Future[Any]) -> None:
        del self._answering[number]
        if work.cancelled():
            self._send("cancelled", number, None)
            return
        try:
            self._send("return", number, work.result())
        except BaseException as error:  # noqa: BLE001 - raised again on the other side
            self._send("raise", number, error)

    def _settle(self, number: int, kind: str, content: Any) -> None:
        if (future := self._asked.pop(number, None)) is None:
            return
        with contextlib.suppress(InvalidStateError):  # the caller has stopped waiting
            if kind == "return":
                future.set_result(content)
            elif kind == "raise":
                future.set_exception(content)
            else:
                future.cancel()
