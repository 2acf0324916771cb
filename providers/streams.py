"""Reads streamed replies, from models and remote agents alike: JSON lines and server-sent events.

httpx2 has a reader of server-sent events, but it takes three times the CPU, and does not tell which events
arrived together, which lets a reply be passed on in a few large fragments.
"""

import asyncio
import contextlib
import json
from collections.abc import AsyncIterator, Callable
from typing import Any

from pydantic_core import from_json

from bakeoff.core.retry import Transient

Reader = Callable[[Any], bool]
"""Gets each frame, and returns whether it was the last."""
DONE = b"[DONE]"
"""The data of the event with which OpenAI's protocol, and some others, end a stream."""
_LONGEST_LINE = 64_000_000
_WRONG_SHAPE_ERRORS = (ValueError, TypeError, AttributeError, LookupError, RecursionError)
_CLOSING_SECONDS = 0.25


async def read_lines(chunks: AsyncIterator[bytes]) -> AsyncIterator[list[bytes]]:
    """Yields the lines that each chunk completes, and at the end a last line that has no newline."""
    unfinished = bytearray()
    async for chunk in chunks:
        # Only at newlines: `splitlines` would also split at separators inside JSON strings.
        *lines, rest = chunk.split(b"\n")
        if unfinished and lines:
            lines[0] = bytes(unfinished) + lines[0]
            unfinished.clear()
        unfinished += rest
        if len(unfinished) > _LONGEST_LINE:
            raise Transient("The server sent a frame that never ends.")
        yield lines
    if unfinished:
        yield [bytes(unfinished)]


async def read_events(chunks: AsyncIterator[bytes], *, multiline: bool = False) -> AsyncIterator[list[bytes]]:
    """Yields the data of the server-sent events that each chunk completes.

    With `multiline` an event ends at a blank line, as the standard says, and an unfinished one is dropped.
    Without it every data line is an event, so a model server may leave the blank lines out.
    """
    data: list[bytes] = []
    async for lines in read_lines(chunks):
        events: list[bytes] = []
        for line in lines:
            if line.startswith(b"data:"):
                (data if multiline else events).append(line[5:].strip())
            elif data and not line.strip():
                events.append(b"\n".join(data).strip())
                data.clear()
        yield events


async def read_frames(batches: AsyncIterator[list[bytes]], read: Reader, flush: Callable[[], None]) -> None:
    """Parses what `read_lines` or `read_events` yields, as one JSON frame each. Flushes after each batch."""
    async for batch in batches:
        try:
            ended = _read_batch(batch, read)
        except _WRONG_SHAPE_ERRORS:
            raise Transient("The server sent a frame that cannot be read.") from None
        finally:
            flush()
        if ended:
            return await _drain(batches)


def _read_batch(batch: list[bytes], read: Reader) -> bool:
    """Returns whether the batch held the last frame."""
    for line in filter(None, map(bytes.strip, batch)):
        if line == DONE:
            return True
        try:
            frame = from_json(line)
        except ValueError:
            # Three times slower, but it reads lone surrogates and raw control characters.
            frame = json.loads(line.decode(), strict=False)
        if read(frame):
            return True
    return False


async def _drain(batches: AsyncIterator[list[bytes]]) -> None:
    """Reads to the end, so that the connection can be reused. The reply is complete, so failures are ignored."""
    with contextlib.suppress(TimeoutError, Transient):
        async with asyncio.timeout(_CLOSING_SECONDS):
            async for _ in batches:
                pass
