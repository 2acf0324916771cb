"""Turning the bytes of a file, as people really save it, into text."""

import codecs
import io
import re
import unicodedata
import zlib
from collections.abc import Callable
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from bakeoff.core.errors import UserError, suggest

MEGABYTE = 1024 * 1024
SIZE_LIMIT = 256 * MEGABYTE

# UTF-32 comes first because its little-endian mark begins with UTF-16's.
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32", "UTF-32"),
    (codecs.BOM_UTF32_BE, "utf-32", "UTF-32"),
    (codecs.BOM_UTF16_LE, "utf-16", "UTF-16"),
    (codecs.BOM_UTF16_BE, "utf-16", "UTF-16"),
    (codecs.BOM_UTF8, "utf-8-sig", "UTF-8"),
)
_OTHER_PAGES = ["cp1250", "cp1251", "cp1253", "cp1254", "cp1255", "cp1256", "cp932", "gbk", "cp949", "cp950"]
_SAVE_AS_UTF8 = "Save it as UTF-8."


class Decoded(NamedTuple):
    text: str
    encoding: str
    guessed: bool = False
    """A code page does not name itself, so letters outside ASCII may have come out wrong."""


def read_text(path: Path, limit: int = SIZE_LIMIT) -> str:
    """The text of a file, without its byte-order mark and with `\\n` for every line end."""
    return decode(read_bytes(path, limit), str(path)).text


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


def decode(data: bytes, name: str) -> Decoded:
    """Reads UTF-8, -16 and -32 and the common code pages. `name` is for messages."""
    codec, encoding = _unicode_form(data)
    guessed = False
    if encoding == "UTF-8":
        data = data.replace(b"\r\r\n", b"\n").replace(b"\r\n", b"\n")  # several times quicker than on text
    try:
        text = data.decode(codec)
    except UnicodeDecodeError as error:
        if codec != "utf-8" or (b"\x00" not in data and _is_partly_utf8(data)):
            line = data[: error.start].decode(codec, "replace").count("\n") + 1
            raise UserError(
                f"{name}, line {line}: the file is {encoding}, but this line is damaged or in another "
                f"encoding. Retype the line. {_SAVE_AS_UTF8}"
            ) from None
        text, encoding = _from_code_page(data, name)
        guessed = True
    if "\x00" in text:
        line = text.count("\n", 0, text.index("\x00")) + 1
        raise UserError(f"{name}, line {line}: there is a zero byte, which no text file holds. Remove it.")
    if "\r" in text:
        # The doubled return is what Python's csv module writes on Windows without newline="".
        text = text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n")
    # Files that were joined keep a mark at the start of each part, and old DOS tools end with Ctrl-Z.
    return Decoded(text.lstrip("\ufeff").replace("\n\ufeff", "\n").rstrip("\x1a"), encoding, guessed)


def _unicode_form(data: bytes) -> tuple[str, str]:
    for mark, codec, encoding in _MARKS:
        if data.startswith(mark):
            return codec, encoding
    # Without a mark, UTF-16 shows in the zero byte beside each ASCII character.
    even, odd = data[:4096:2].count(0), data[1:4096:2].count(0)
    if len(data) % 2 == 0 and max(even, odd) > 8 * min(even, odd) + min(len(data), 4096) // 50:
        return ("utf-16-le" if odd > even else "utf-16-be"), "UTF-16"
    return "utf-8", "UTF-8"


def _is_partly_utf8(data: bytes) -> bool:
    """Whether some line is sound UTF-8 beyond ASCII, which a code page hardly ever yields by chance."""
    lines = [line.decode("utf-8", "replace") for line in data.splitlines() if not line.isascii()]
    sound = sum("\ufffd" not in line for line in lines)
    return sound * 10 >= len(lines)


def _from_code_page(data: bytes, name: str) -> tuple[str, str]:
    if b"\x00" in data:
        raise UserError(f"{name} is not a text file. Name a file of text, or save this one as text.")
    # Detectors misjudge text with a few accents, so the Western pages go first when they read well.
    western = [
        (data.decode(codec, "replace"), encoding)
        for codec, encoding in (("cp1252", "Windows-1252"), ("mac_roman", "Mac Roman"))
    ]
    if _reads_as_western(western[0][0]):
        return western[0]
    from charset_normalizer import from_bytes

    best = from_bytes(data, cp_isolation=["cp1252", "mac_roman", *_OTHER_PAGES]).best()
    if _reads_as_western(western[1][0]) and (best is None or best.encoding in ("cp1252", "mac_roman")):
        return western[1]
    if best is None:
        raise UserError(f"{name} is not UTF-8, and its encoding cannot be told. {_SAVE_AS_UTF8}")
    return str(best), best.encoding


def _reads_as_western(text: str) -> bool:
    """Another script read as Western shows as runs of accented letters, or as signs inside words."""
    if "\ufffd" in text or re.search(r"[À-ÖØ-öø-ÿ]{4}|[a-z][ŠŽŒŸÀ-ÖØ-Þ][a-z]", text):
        return False
    inside_words = set(re.findall(r"(?<=[A-Za-z])[^\x00-\x7f]+(?=[A-Za-z])|[^\x00-\x7f]{4,}", text))
    return all(
        unicodedata.category(sign) in ("Ll", "Lu", "Zs", "Pd", "Pi", "Pf") or sign in "´·…×÷°\xad"
        for sign in "".join(inside_words)
    )
