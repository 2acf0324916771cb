"""Reading a streamed reply: one JSON frame a line, bare or as server-sent events."""

import asyncio
import contextlib
import json
from collections.abc import AsyncIterator, Callable
from typing import Any

from pydantic_core import from_json

from bakeoff.providers.failures import Transient

_LONGEST_LINE = 64_000_000
# What reading a frame of the wrong shape can raise.
_MISSHAPEN = (ValueError, TypeError, AttributeError, LookupError, RecursionError)
_CLOSING_SECONDS = 0.25


async def read_frames(
    chunks: AsyncIterator[bytes], read: Callable[[Any], bool], flush: Callable[[], None], events: bool = False
) -> None:
    """`read` gets each frame and says if it was the last. `flush` follows the frames that came together."""
    held = bytearray()
    async for chunk in chunks:
        # Only at newlines: `splitlines` would also split at separators inside JSON strings.
        *lines, rest = chunk.split(b"\n")
        if held and lines:
            lines[0] = bytes(held) + lines[0]
            held.clear()
        held += rest
        if len(held) > _LONGEST_LINE:
            raise Transient("The server sent a frame that never ends.")
        try:
            ended = _read_lines(lines, read, events)
        finally:
            flush()
        if ended:
            return await _let_close(chunks)
    _read_lines([bytes(held)], read, events)
    flush()


def _read_lines(lines: list[bytes], read: Callable[[Any], bool], events: bool) -> bool:
    try:
        for line in lines:
            if events and not line.startswith(b"data:"):
                continue
            data = (line[5:] if events else line).strip()
            if data == b"[DONE]" or (data and read(_parse(data))):
                return True
    except _MISSHAPEN:
        raise Transient("The server sent a frame that cannot be read.") from None
    return False


def _parse(data: bytes) -> Any:
    try:
        return from_json(data)
    except ValueError:
        # Three times slower, but it reads lone surrogates and raw control characters.
        return json.loads(data.decode(), strict=False)


async def _let_close(chunks: AsyncIterator[bytes]) -> None:
    """Reading to the end keeps the connection for the next call. The reply stands whatever happens."""
    with contextlib.suppress(TimeoutError, Transient):
        async with asyncio.timeout(_CLOSING_SECONDS):
            async for _ in chunks:
                pass
