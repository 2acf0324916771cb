"""Work that must not hold up painting."""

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
    """Unlike asyncio.to_thread, a download that hangs here does not keep the console from closing."""
    result: Future[T] = Future()

    def run() -> None:
        if result.set_running_or_notify_cancel():
            try:
                result.set_result(work())
            except BaseException as error:  # noqa: BLE001 - raised again where it is awaited
                result.set_exception(error if isinstance(error, Exception) else RuntimeError(repr(error)))

    threading.Thread(target=run, daemon=True).start()
    return await asyncio.wrap_future(result)


def calm_collector() -> None:
    """Call it after large imports. Searching them for cycles again and again would stall painting."""
    gc.freeze()
    gc.set_threshold(20_000)


def explain(error: BaseException) -> str:
    """A failure as a sentence to show in place."""
    if isinstance(error, UserError):
        return redact(str(error))
    return redact(f"Unexpected {type(error).__name__}: {error}")
