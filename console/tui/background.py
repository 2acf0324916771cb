"""Running slow work without blocking the screen."""

import asyncio
import gc
import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import TypeVar

from bakeoff.core.errors import UserError
from bakeoff.core.secrets import redact

T = TypeVar("T")


async def in_thread(work: Callable[[], T]) -> T:
    """Like asyncio.to_thread, but in a daemon thread, so that a hung download cannot block quitting."""
    result: Future[T] = Future()

    def run() -> None:
        if result.set_running_or_notify_cancel():
            try:
                result.set_result(work())
            except BaseException as error:  # noqa: BLE001 - raised again where it is awaited
                result.set_exception(error if isinstance(error, Exception) else RuntimeError(repr(error)))

    threading.Thread(target=run, daemon=True).start()
    return await asyncio.wrap_future(result)


def freeze_gc() -> None:
    """Call after large imports. Otherwise the garbage collector keeps rescanning them, which stalls painting."""
    gc.freeze()
    gc.set_threshold(20_000)


def explain(error: BaseException) -> str:
    """An exception as a message for the screen, with secrets removed."""
    if isinstance(error, UserError):
        return redact(str(error))
    return redact(f"Unexpected {type(error).__name__}: {error}")
