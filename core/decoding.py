"""Reads a user's file as bytes or as text, within a size limit."""

import codecs
import contextlib
import io
import re
import zlib
from collections.abc import Callable
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from bakeoff.core.errors import UserError, suggest

MEGABYTE = 1024 * 1024
SIZE_LIMIT = 256 * MEGABYTE

# The encodings that chardet may choose from, and their names on screen. Allowing rarer ones causes more misreads.
_UNICODE = {"ascii": "UTF-8", "utf-8": "UTF-8", "utf-8-sig": "UTF-8"} | {
    f"utf-{bits}{order}": f"UTF-{bits}" for bits in (16, 32) for order in ("", "-le", "-be")
}
_ENCODINGS = {
    **_UNICODE,
    **{f"cp{number}": f"Windows-{number}" for number in range(1250, 1257)},
    "mac-roman": "Mac Roman",
    "cp932": "Shift JIS",
    "gb18030": "GB18030",
    "cp949": "CP949",
    "big5hkscs": "Big5",
}
GUESSED = ", by guess"
_IN_WORD = r"[^\x00-/:-@\[-`{-\x7f‘’“”„]{0,12}"
_FOREIGN_WORD = re.compile(rf"{_IN_WORD}[^\W\x00-\x7f]{_IN_WORD}")
_FOREIGN_SIGN = re.compile(r"\w{0,12}[^\x00-\x7f](?:\w|[^\x00-\x7f]){0,24}")


class Decoded(NamedTuple):
    text: str
    encoding: str
    guessed: bool = False
    """The file is not Unicode and no encoding was given, so letters outside ASCII may be wrong."""

    def remark(self, fix: str = "save the file as UTF-8 or, for a dataset, pass --encoding") -> str:
        """Names the encoding for a preview. A guess comes with a word by which the user can check it."""
        word = self.guessed and (_FOREIGN_WORD.search(self.text) or _FOREIGN_SIGN.search(self.text))
        check = f"{GUESSED}: if '{word[0]}' looks wrong, {fix}" if word else ""
        return f"Encoding: {self.encoding}{check}."


def read_text(path: Path, limit: int = SIZE_LIMIT) -> str:
    """The text of a file, without its byte-order mark and with `\\n` for every line end."""
    return decode(read_bytes(path, limit), str(path)).text


def guess_remarks(path: Path) -> list[str]:
    """A remark if the encoding is guessed, for a file that tools read again and that `--encoding` so cannot cover."""
    decoded = decode(read_bytes(path), str(path))
    return [decoded.remark("save the file as UTF-8")] if decoded.guessed else []


def read_bytes(path: Path, limit: int = SIZE_LIMIT) -> bytes:
    """The content of a file, unpacked if it is gzipped. The limit holds before and after unpacking."""
    try:
        with path.open("rb") as file:
            data = _read_up_to(limit, file.read, str(path))
    except FileNotFoundError:
        beside = [other.name for other in islice(path.parent.glob("*"), 2000)]
        raise UserError(f"There is no file {path}.{suggest(path.name, beside)}") from None
    except IsADirectoryError:
        raise UserError(f"{path} is a folder. Name a file in it.") from None
    except OSError as error:
        raise UserError(f"{path} cannot be read: {error.strerror}.") from None
    return _unpack(data, limit, str(path)) if data.startswith(b"\x1f\x8b") else data


def _unpack(data: bytes, limit: int, name: str) -> bytes:
    import gzip

    try:
        return _read_up_to(limit, gzip.GzipFile(fileobj=io.BytesIO(data)).read, f"{name}, once unpacked,")
    except (OSError, EOFError, zlib.error) as error:
        raise UserError(f"{name} is a damaged gzip file ({error}). Fetch or pack it again.") from None


def _read_up_to(limit: int, read: Callable[[int], bytes], name: str) -> bytes:
    content = io.BytesIO()
    while chunk := read(MEGABYTE):
        content.write(chunk)
        if content.tell() > limit:
            raise UserError(f"{name} is larger than the limit of {limit / MEGABYTE:.3g} MB. Split it.")
    return content.getvalue()


def decode(data: bytes, name: str, encoding: str | None = None, *, zeros: bool = False) -> Decoded:
    """Decodes a file's content in the given encoding, or in the one that chardet detects. `name` is for messages.

    With `zeros`, zero bytes are replaced and not refused: a log holds whatever a program printed.
    """
    marked = data.startswith(codecs.BOM_UTF8)
    if marked and encoding:
        data = data.removeprefix(codecs.BOM_UTF8)  # in a code page it would become three letters
    detected = None if encoding else "utf-8" if marked else _detect(data)
    # chardet names no encoding for what it takes to be binary, such as UTF-8 with a stray zero byte.
    codec = encoding or detected or "utf-8"
    shown = _ENCODINGS.get(codec.lower(), codec)
    try:
        text = data.decode(codec)
    except UnicodeDecodeError as error:
        if not (encoding or detected):
            raise UserError(
                f"{name} is not a text file. Name a file of text, or save this one as UTF-8."
            ) from None
        line = data[: error.start].decode(codec, "replace").count("\n") + 1
        if marked and not encoding:
            raise UserError(
                f"{name}, line {line}: the file is marked as UTF-8, but this line is in another encoding. Retype it. "
                "If a dataset has many such lines, name their encoding, as in --encoding windows-1252."
            ) from None
        raise UserError(
            f"{name}, line {line}: the file is read as {shown}, but this line is damaged or in another encoding. "
            + (
                "Retype the line, or change --encoding."
                if encoding
                else "Retype the line, and save the file as UTF-8."
            )
        ) from None
    if zeros:
        text = text.replace("\x00", "\ufffd")
    elif "\x00" in text:
        line = text.count("\n", 0, text.index("\x00")) + 1
        raise UserError(f"{name}, line {line}: there is a zero byte, which no text file holds. Remove it.")
    if "\r" in text:
        # The doubled return is what Python's csv module writes on Windows without newline="".
        text = text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n")
    if "\ufeff" in text:  # files that were joined keep a byte-order mark at the start of each part
        text = text.lstrip("\ufeff").replace("\n\ufeff", "\n")
    guessed = not (encoding or codec in _UNICODE or text.isascii())
    return Decoded(text.rstrip("\x1a"), shown, guessed)  # old DOS tools end a file with Ctrl-Z


def _detect(data: bytes) -> str | None:
    """Plain UTF-8 is not put to chardet, whose models would add 30 MB and 0.15 s to nearly every run."""
    with contextlib.suppress(UnicodeDecodeError):
        if "\x00" not in data.decode():
            return "utf-8"
    from chardet import detect

    return detect(data, max_bytes=len(data) + 1, include_encodings=_ENCODINGS, compat_names=False)["encoding"]
