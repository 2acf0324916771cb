"""From a file to the JSON values or the text in it. Large files are read a log at a time."""

import gzip
import io
import re
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

from bakeoff.core.decoding import MEGABYTE, SIZE_LIMIT, decode, read_bytes, read_text
from bakeoff.core.errors import UserError
from bakeoff.datasets.files.json_text import looks_like_json, parse_json, read_json
from bakeoff.datasets.files.table import check_size
from bakeoff.datasets.logs.archive import TOTAL_LIMIT, members
from bakeoff.datasets.logs.log import Place

Contents = Iterator[tuple[Any, Place] | UserError]
"""An error stands for a part that cannot be read, while the rest of the file can."""

_ZIP, _GZIP = b"PK\x03\x04", b"\x1f\x8b"
_SURROGATES = re.compile(r"\\(?:\\|u[dD][89abAB]\w\w\\u[dD][c-fC-F]\w\w|(u[dD][89a-fA-F]\w\w))")


class Unknown(UserError):
    """A sound file that is no log. Folders of logs are full of them."""


def contents(path: Path) -> Contents:
    try:
        if path.is_file():
            with path.open("rb") as file:
                start = file.peek(4)[:4]
                if start == _ZIP:
                    yield from _samples(file, path)
                    return
                stream: Any = gzip.GzipFile(fileobj=file) if start.startswith(_GZIP) else file
                if stream.peek(2)[:2] == b'{"' and (first := _line(stream, path, 1)).rstrip().endswith(b"}"):
                    yield from _lines(first, stream, path)
                    return
    except OSError as error:
        if not isinstance(error, gzip.BadGzipFile):
            raise UserError(f"{path} cannot be read: {error.strerror}.") from None
    except (EOFError, zlib.error):
        pass  # reading it whole says what is wrong
    yield from _whole(path)


def read_value(path: Path) -> Any:
    """For the small files that accompany a log."""
    return parse_json(_mended(read_text(path)), str(path))


def _whole(path: Path) -> Contents:
    data = read_bytes(path)
    if data.startswith(_ZIP):
        yield from _samples(io.BytesIO(data), path)
        return
    if data[257:262] == b"ustar":
        raise Unknown(f"{path} is a tar archive. Unpack it, and import the folder.")
    if data.startswith(b"version https://git-lfs"):
        raise UserError(f"{path} is only a Git LFS pointer. Fetch the file with: git lfs pull")
    text = decode(data, str(path)).text
    del data
    if not text or text.isspace():
        raise UserError(f"{path} is empty.")
    if not looks_like_json(text) and text.strip() not in ("[", "{"):
        yield text, Place(path)
        return
    document = read_json(_mended(text), str(path))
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
    """Each as a log of its own, with the header."""
    header, count = None, 0
    for count, (name, data) in enumerate(members(file, str(path)), 1):
        place = Place(path, name)
        found = data if isinstance(data, UserError) else _parsed(data, place, str(place), 1)
        if count > 1:
            yield (
                found if isinstance(found, UserError) else ({**(header or {}), "samples": [found[0]]}, place)
            )
        elif isinstance(found, UserError):
            raise found
        elif isinstance(found[0], dict):
            header = found[0]
    if header is None:
        raise Unknown(f"{path} is a zip archive, but no Inspect AI log. Unpack it, and import the folder.")
    if count == 1:
        yield header, Place(path)


def _parsed(data: bytes, place: Place, source: str, line: int) -> tuple[Any, Place] | UserError:
    try:
        return parse_json(_mended(decode(data, str(place)).text.rstrip()), source, line), place
    except UserError as error:
        return error


def _mended(text: str) -> str:
    """A tool's output that was cut inside an emoji leaves half of it, which the parser would refuse."""
    if "\\ud" not in text and "\\uD" not in text:
        return text
    return _SURROGATES.sub(lambda found: "\\ufffd" if found[1] else found[0], text)
