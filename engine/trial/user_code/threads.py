"""Running users' code away from the engine's event loop, so that it cannot block the run.

Every thread here is a daemon: Python cannot end a thread, and one that hangs must not prevent exit.
"""

import asyncio
import contextlib
import contextvars
import inspect
import itertools
import queue
import threading
from collections.abc import Awaitable, Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, TypeVar

from bakeoff.engine.trial.user_code import in_memory

T = TypeVar("T")


class _DaemonExecutor(ThreadPoolExecutor):
    def submit(self, function: Callable[..., T], /, *args: Any, **kwargs: Any) -> Future[T]:
        future: Future[T] = Future()

        def work() -> None:
            if future.set_running_or_notify_cancel():
                try:
                    future.set_result(function(*args, **kwargs))
                except BaseException as error:  # noqa: BLE001 - handed to whoever waits
                    future.set_exception(as_exception(error))

        self._start(work)
        return future

    def _start(self, work: Callable[[], None]) -> None:
        threading.Thread(target=work, daemon=True).start()


class _MainThread(_DaemonExecutor):
    """Some code works only there, such as a signal handler, or a SQLite connection from import time."""

    waiting: queue.SimpleQueue[Callable[[], None] | None] | None = None
    """None unless `lend_main_thread` is running."""

    def _start(self, work: Callable[[], None]) -> None:
        (self.waiting.put if self.waiting else super()._start)(work)


def lend_main_thread(serve: Callable[[], object]) -> None:
    """Runs `serve` in another thread. Until it ends, this one does the work of `call_on_main_thread`."""
    waiting = _MainThread.waiting = queue.SimpleQueue()
    served = _DaemonExecutor().submit(serve)
    served.add_done_callback(lambda _: waiting.put(None))
    while work := waiting.get():
        work()
    served.result()


def as_exception(error: BaseException) -> BaseException:
    """`sys.exit()` in a user's code ends its trial, not the run."""
    if isinstance(error, SystemExit | KeyboardInterrupt | StopIteration):
        return RuntimeError(f"The code raised {error!r}").with_traceback(error.__traceback__)
    return error


async def call(function: Callable[..., Any], /, **arguments: Any) -> Any:
    """Calls a sync or async function without blocking this loop."""
    return await _call(_DaemonExecutor(), function, arguments)


async def call_on_main_thread(function: Callable[..., Any], /, **arguments: Any) -> Any:
    """As `call`, but a sync function gets the main thread if that is lent."""
    return await _call(_MainThread(), function, arguments)


async def _call(executor: _DaemonExecutor, function: Callable[..., Any], arguments: dict[str, Any]) -> Any:
    if inspect.iscoroutinefunction(function):
        return await function(**arguments)
    running = executor.submit(contextvars.copy_context().run, function, **arguments)
    result = await asyncio.wrap_future(running)
    return await result if inspect.isawaitable(result) else result


class _Loop:
    def __init__(self) -> None:
        self.loop = asyncio.new_event_loop()
        self.loop.set_default_executor(_DaemonExecutor())
        self.working: set[object] = set()
        self.abandoned: set[object] = set()
        threading.Thread(target=self._serve, daemon=True).start()

    def _serve(self) -> None:
        while True:
            with contextlib.suppress(SystemExit, KeyboardInterrupt):
                self.loop.run_forever()


class Loops:
    """Event loops in threads of their own. They are never closed, as a user's clients may be bound to them."""

    def __init__(self, *, shared: bool) -> None:
        self._shared = shared
        self._loops: list[_Loop] = []

    async def run(self, work: Callable[[], Awaitable[T]]) -> T:
        free = (each for each in self._loops if not (each.abandoned if self._shared else each.working))
        chosen = next(free, None)
        if chosen is None:
            self._loops.append(chosen := _Loop())
        job = object()

        async def guarded() -> T:
            try:
                return await work()
            except (SystemExit, KeyboardInterrupt) as error:
                raise as_exception(error) from None
            finally:
                chosen.working.discard(job)
                chosen.abandoned.discard(job)

        chosen.working.add(job)
        try:
            return await asyncio.wrap_future(asyncio.run_coroutine_threadsafe(guarded(), chosen.loop))
        except asyncio.CancelledError:
            await _wait_or_abandon(chosen, job)
            raise


async def _wait_or_abandon(chosen: _Loop, job: object) -> None:
    """Cancelled work gets a moment to end before its loop is given up."""
    for _ in range(50):
        if job not in chosen.working:
            return
        await asyncio.sleep(0.01)
    chosen.abandoned.add(job)


PRIVATE = Loops(shared=False)
"""A separate loop for each piece of work, so that one trial's blocking adds nothing to another's time."""

_BOUND_TO_A_LOOP = {"AsyncClient", "ClientSession", "_LoopBoundMixin"}
"""The classes of httpx's and aiohttp's clients, and of asyncio's locks and queues."""
_loops: dict[object, tuple[object, Loops]] = {}
"""By the id of a callable's code or of a client. The object is kept so that its id stays unique."""
_in_turn = itertools.cycle([Loops(shared=True) for _ in range(32)])
"""Their number is limited, because each keeps a thread and three file descriptors for good once it is used."""
_ONLY = Loops(shared=True)
_only_one = False


def share_one_loop() -> None:
    """For a process that holds one agent and its tools, which may share clients and have no rival to hold up."""
    global _only_one
    _only_one = True


def loops_for(code: object) -> Loops:
    """A loop for one callable, so that it holds up no other when it blocks. It is replaced if work hangs.

    Callables that share an async client share a loop too, because the client works on only one.
    """
    if _only_one:
        return _ONLY
    clients = [
        each
        for each in in_memory.reachable(code)
        if any(kind.__name__ in _BOUND_TO_A_LOOP for kind in type(each).__mro__)
    ]
    known = (_loops[id(each)][1] for each in (*clients, code) if id(each) in _loops)
    loops = next(known, None) or next(_in_turn)
    _loops.update({id(each): (each, loops) for each in (*clients, code)})
    return loops
