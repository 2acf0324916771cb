"""Reads the JSON values or the text in a file. JSON Lines and Inspect's zip archives are read a log at a time."""

import gzip
import io
import os
import re
import struct
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

from bakeoff.core.decoding import MEGABYTE, SIZE_LIMIT, decode, read_bytes, read_text
from bakeoff.core.errors import UserError
from bakeoff.datasets.files.json_text import looks_like_json, parse_json, read_json
from bakeoff.datasets.files.table import check_size
from bakeoff.datasets.logs.log import Place

Contents = Iterator[tuple[Any, Place] | UserError]
"""An error stands for a part that cannot be read, while the rest of the file can."""

_ZIP, _GZIP = b"PK\x03\x04", b"\x1f\x8b"
_SURROGATES = re.compile(r"\\(?:\\|u[dD][89abAB]\w\w\\u[dD][c-fC-F]\w\w|(u[dD][89a-fA-F]\w\w))")

TOTAL_LIMIT = 8192 * MEGABYTE
"""The limit on a whole archive or JSON Lines file, unpacked. SIZE_LIMIT applies to each log in it."""

_HEADERS = ("header.json", "_journal/start.json")
"""The first is written when an evaluation ends, the second when it starts."""
_ZSTD = 93
_BAD_DATA = (zipfile.BadZipFile, zlib.error, struct.error)
_DAMAGE = (*_BAD_DATA, OSError, EOFError, RuntimeError, ValueError, OverflowError)


class NotALog(UserError):
    """The file is readable but is not a log. Folders of logs hold many such files, and they are skipped."""


def contents(path: Path) -> Contents:
    if os.path.isdir(path):  # the only folders that `candidates` gives
        raise NotALog(
            f"{path} is where OpenHands keeps a conversation in pieces. "
            "Export the conversation's trajectory from OpenHands, and import that."
        )
    try:
        if path.is_file():
            with path.open("rb") as file:
                start = file.peek(4)[:4]
                if start == _ZIP:
                    yield from _samples(file, path)
                    return
                stream: Any = gzip.GzipFile(fileobj=file) if start.startswith(_GZIP) else file
                first = _line(stream, path, 1) if stream.peek(2)[:2] == b'{"' else b""
                if first.rstrip().endswith(b"}") and b"}\r{" not in first:
                    yield from _lines(first, stream, path)
                    return
    except OSError as error:
        if not isinstance(error, gzip.BadGzipFile):
            raise UserError(f"{path} cannot be read: {error.strerror}.") from None
    except (EOFError, zlib.error):
        pass  # `_whole` reports what is wrong
    yield from _whole(path)


def read_value(path: Path) -> Any:
    """Read one of the small JSON files that accompany a log."""
    return parse_json(_replace_surrogates(read_text(path)), str(path))


def _whole(path: Path) -> Contents:
    data = read_bytes(path)
    if data.startswith(_ZIP):
        yield from _samples(io.BytesIO(data), path)
        return
    if data[257:262] == b"ustar":
        raise NotALog(f"{path} is a tar archive. Unpack it, and import the folder.")
    if data.startswith(b"version https://git-lfs"):
        raise UserError(f"{path} is only a Git LFS pointer. Fetch the file with: git lfs pull")
    text = decode(data, str(path), zeros=True).text
    del data
    if not text or text.isspace():
        raise UserError(f"{path} is empty.")
    if not looks_like_json(text) and text.strip() not in ("[", "{"):
        yield text, Place(path)
        return
    document = read_json(_replace_surrogates(text), str(path))
    del text
    if document.lines is None:
        yield document.value, Place(path)
    else:
        yield from zip(document.value, (Place(path, f"line {line}") for line in document.lines), strict=True)


def _line(stream: IO[bytes], path: Path, number: int) -> bytes:
    line = stream.readline(SIZE_LIMIT + 1)
    if len(line) > SIZE_LIMIT:
        raise UserError(
            f"{path}, line {number} is larger than the limit of {SIZE_LIMIT // MEGABYTE} MB for one log."
        )
    return line


def _lines(first: bytes, stream: IO[bytes], path: Path) -> Contents:
    line, number, size, several = first, 1, 0, False
    while line:
        check_size(str(path), number)
        if (size := size + len(line)) > TOTAL_LIMIT:
            raise UserError(f"{path} is larger than the limit of {TOTAL_LIMIT // MEGABYTE:,} MB. Split it.")
        try:
            following = _line(stream, path, number + 1)
        except (gzip.BadGzipFile, EOFError, zlib.error):
            raise UserError(
                f"{path} is a damaged gzip file from line {number} on. Fetch or pack it again."
            ) from None
        several |= bool(following.strip())
        if line.strip():
            yield _parsed(line, Place(path, f"line {number}" if several else ""), str(path), number)
        line, number = following, number + 1


def _samples(file: IO[bytes], path: Path) -> Contents:
    """Each sample of an Inspect archive, joined with the archive's header as a log of its own."""
    try:
        archive = zipfile.ZipFile(file)
    except _DAMAGE:
        raise UserError(f"{path} is a damaged or cut-off zip archive. Copy it again.") from None

    def read(name: str) -> tuple[Any, Place] | UserError:
        place = Place(path, name)
        data = _content(archive, file, archive.getinfo(name), str(place))
        return data if isinstance(data, UserError) else _parsed(data, place, str(place), 1)

    first, *samples = _names(archive, path) or [""]
    header = read(first) if first else (None, Place(path))
    if isinstance(header, UserError):
        raise header
    if not isinstance(header[0], dict):
        raise NotALog(f"{path} is a zip archive, but no Inspect AI log. Unpack it, and import the folder.")
    for found in map(read, samples):
        yield found if isinstance(found, UserError) else (header[0] | {"samples": [found[0]]}, found[1])
    if not samples:
        yield header[0], Place(path)


def _parsed(data: bytes, place: Place, source: str, line: int) -> tuple[Any, Place] | UserError:
    try:
        return parse_json(_replace_surrogates(decode(data, str(place)).text.rstrip()), source, line), place
    except UserError as error:
        return error


def _replace_surrogates(text: str) -> str:
    """Output that was cut inside an emoji ends in half a surrogate pair, which the JSON parser would refuse."""
    if "\\ud" not in text and "\\uD" not in text:
        return text
    return _SURROGATES.sub(lambda found: "\\ufffd" if found[1] else found[0], text)


def _names(archive: zipfile.ZipFile, path: Path) -> list[str]:
    """The name of an Inspect archive's header, then of each sample. Other archives have none."""
    # A sample that was run again is added again under its name, and `getinfo` finds the last one.
    present = set(archive.namelist())
    header = [name for name in _HEADERS if name in present][:1]
    samples = [name for name in present if header and name.startswith("samples/") and name.endswith(".json")]
    names = header + sorted(samples, key=lambda name: (len(name), name))
    if sum(archive.getinfo(name).file_size for name in names) > TOTAL_LIMIT:
        raise UserError(f"{path} unpacks to more than the limit of {TOTAL_LIMIT // MEGABYTE:,} MB. Split it.")
    return names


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
    """Unpack a Zstandard member. Inspect writes these, and `zipfile` reads them only from Python 3.14."""
    import zstandard

    file.seek(member.header_offset)
    file.seek(sum(struct.unpack("<26xHH", file.read(30))), io.SEEK_CUR)
    packed = file.read(min(member.compress_size, SIZE_LIMIT))
    try:
        reader = zstandard.ZstdDecompressor().stream_reader(packed, read_across_frames=True)
        content = reader.read(member.file_size + 1)
    except zstandard.ZstdError as error:
        raise zipfile.BadZipFile from error
    if zlib.crc32(content) != member.CRC:
        raise zipfile.BadZipFile
    return content
