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
_PAGES = {f"cp{number}": f"Windows-{number}" for number in (1252, 1250, 1251, 1253, 1254, 1255, 1256)} | {
    "mac_roman": "Mac Roman",
    "cp932": "Shift JIS",
    "gbk": "GBK",
    "cp949": "Korean (949)",
    "cp950": "Big5",
}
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
    if encoding == "UTF-8" and b"\r" in data:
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
    if "\ufeff" in text:  # files that were joined keep a mark at the start of each part
        text = text.lstrip("\ufeff").replace("\n\ufeff", "\n")
    return Decoded(text.rstrip("\x1a"), encoding, guessed)  # old DOS tools end with Ctrl-Z


def _unicode_form(data: bytes) -> tuple[str, str]:
    for mark, codec, encoding in _MARKS:
        if data.startswith(mark):
            return codec, encoding
    # Without a mark, UTF-16 shows in the zero byte beside each ASCII character.
    even, odd = data[:4096:2].count(0), data[1:4096:2].count(0)
    if len(data) % 2 == 0 and max(even, odd) > 8 * min(even, odd) + 2 + min(len(data), 4096) // 50:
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
    # A detector is misled by ASCII around the words that matter, and by text with only a few accents.
    words = b" ".join(match[0] for match in islice(re.finditer(rb"(?<!\S)[!-~]*+[\x80-\xff]\S*", data), 2000))
    pages = ["cp1252"] if _reads_well(words, "cp1252") else _likely_pages(words)
    for page in pages:
        try:
            return data.decode(page), _PAGES[page]
        except UnicodeDecodeError:
            continue
    raise UserError(f"{name} is not UTF-8, and its encoding cannot be told. {_SAVE_AS_UTF8}")


def _likely_pages(words: bytes) -> list[str]:
    from charset_normalizer import from_bytes

    plausible = [page for page in _PAGES if _reads_well(words, page)]
    if len(plausible) < 2:
        return plausible
    # The detector wants more text than a few words, and is content to see them again.
    sample = (words + b" ") * (1 + 500 // len(words))
    return [
        match.encoding for match in from_bytes(sample, cp_isolation=plausible) if match.encoding in plausible
    ]


def _reads_well(words: bytes, page: str) -> bool:
    """The wrong page shows as runs of accents, as signs or capitals inside words, or as mixed scripts."""
    text = words.decode(page, "replace")
    if re.search(r"[\ufffd\ue000-\uf8ff]|[À-ÖØ-öø-ɏ]{5}|[a-z][À-ÖØ-ÞŠŽŒŸ]|[а-яα-ω][А-ЯΑ-Ω]", text):
        return False
    if re.search(r"[A-Za-z][Ͱ-ۿ]|[Ͱ-ۿ][A-Za-z]|[a-z][\u3040-\uffef][a-z]", text):
        return False
    if page == "cp1252" and re.search("[ðþý]", text) and not re.search("[áíóúæ]", text):
        return False  # Turkish, whose own letters have the codes of Icelandic's
    inside = re.findall(r"(?<=[A-Za-z])[^\x00-\x7f]+(?=[A-Za-z])|[^\x00-\x7f]{4,}", text)
    return all(
        unicodedata.category(sign)[0] in "LMZ" or sign in "–—’‘“”«»´·…×÷°\xad،؟" or sign >= "\u3000"
        for sign in set("".join(inside))
    )
