"""An exception from a user's code as text that is safe to store."""

import traceback

from bakeoff.core.secrets import redact


class ForwardedError(Exception):
    """An exception that was raised in the process of a user's code. Its message is that one's description."""

    trace = ""


def describe(error: BaseException) -> str:
    if isinstance(error, ForwardedError):
        return str(error)
    return redact(f"{type(error).__name__}: {error}".removesuffix(": "))


def trace(error: BaseException) -> str:
    """The traceback, from the first frame of the user's own code if it has one."""
    if isinstance(error, ForwardedError):
        return error.trace
    report = traceback.TracebackException.from_exception(error)
    for position, frame in enumerate(report.stack):
        if not _is_library(frame.filename):
            del report.stack[:position]
            break
    return redact("".join(report.format()))


def _is_library(filename: str) -> bool:
    path = filename.replace("\\", "/")
    places = ("/site-packages/", "/bakeoff/engine/", "/bakeoff/agents/", "/asyncio/", "/concurrent/futures/")
    return path.startswith("<frozen") or any(place in path for place in places)
