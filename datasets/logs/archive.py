"""Inspect AI's `.eval` files: zip archives of JSON. They are read in memory, a member at a time."""

import io
import struct
import zipfile
import zlib
from collections.abc import Iterator
from typing import IO

from bakeoff.core.decoding import MEGABYTE, SIZE_LIMIT
from bakeoff.core.errors import UserError

TOTAL_LIMIT = 8192 * MEGABYTE
"""For all of an archive or a JSON Lines file, unpacked. Each log in it is held to SIZE_LIMIT."""

_HEADERS = ("header.json", "_journal/start.json")
"""The first is written when an evaluation ends, the second when it starts."""
_ZSTD = 93
_DAMAGE = (
    zipfile.BadZipFile,
    zlib.error,
    struct.error,
    OSError,
    EOFError,
    RuntimeError,
    ValueError,
    OverflowError,
)


def members(file: IO[bytes], source: str) -> Iterator[tuple[str, bytes | UserError]]:
    """The header and then each sample, by name. Nothing if it is some other zip archive."""
    try:
        archive = zipfile.ZipFile(file)
    except _DAMAGE:
        raise UserError(f"{source} is a damaged or cut-off zip archive. Copy it again.") from None
    # A sample that was run again is added again under its name, and the last one stands.
    latest = {member.filename: member for member in archive.infolist()}
    if (header := next((name for name in _HEADERS if name in latest), None)) is None:
        return
    samples = [name for name in latest if name.startswith("samples/") and name.endswith(".json")]
    names = [header, *sorted(samples, key=lambda name: (len(name), name))]
    if sum(latest[name].file_size for name in names) > TOTAL_LIMIT:
        raise UserError(
            f"{source} unpacks to more than the limit of {TOTAL_LIMIT // MEGABYTE:,} MB. Split it."
        )
    for name in names:
        yield name, _content(archive, file, latest[name], f"{source}, {name}")


def _content(
    archive: zipfile.ZipFile, file: IO[bytes], member: zipfile.ZipInfo, source: str
) -> bytes | UserError:
    if member.file_size > SIZE_LIMIT:
        return UserError(
            f"{source} unpacks to more than the limit of {SIZE_LIMIT // MEGABYTE} MB for one log."
        )
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED, _ZSTD):
        return UserError(
            f"{source} is packed in a way that Inspect does not use. Convert it with: inspect log convert"
        )
    try:
        if member.compress_type == _ZSTD:
            return _from_zstd(file, member)
        with archive.open(member) as opened:
            return opened.read(member.file_size + 1)  # with a size, it unpacks no more than that
    except _DAMAGE:
        return UserError(f"{source} is damaged. Copy the archive again.")


def _from_zstd(file: IO[bytes], member: zipfile.ZipInfo) -> bytes:
    """What Inspect writes now, and `zipfile` reads only from Python 3.14."""
    import zstandard

    file.seek(member.header_offset)
    file.seek(sum(struct.unpack("<26xHH", file.read(30))), io.SEEK_CUR)
    packed = file.read(min(member.compress_size, SIZE_LIMIT))
    try:
        content = (
            zstandard.ZstdDecompressor()
            .stream_reader(packed, read_across_frames=True)
            .read(member.file_size + 1)
        )
    except zstandard.ZstdError as error:
        raise zipfile.BadZipFile from error
    if zlib.crc32(content) != member.CRC:
        raise zipfile.BadZipFile
    return content
