"""Splits documents into passages short enough for a small model, and formats passages as search results."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from html.parser import HTMLParser
from pathlib import Path
from typing import NamedTuple

from pydantic import JsonValue

from bakeoff.core.decoding import MEGABYTE, read_text
from bakeoff.core.errors import ToolError, UserError
from bakeoff.core.text import encodable, plural
from bakeoff.tools.search.squad import is_json, read_articles
from bakeoff.tools.specs import TEXT

LONGEST = 1200
"""Characters in a passage."""
FILE_LIMIT = 50_000
SIZE_LIMIT = 200 * MEGABYTE

_MARKDOWN, _HTML = (".md", ".markdown"), (".html", ".htm")
_TEXT = (*_MARKDOWN, *_HTML, ".txt", ".rst")
_UNREADABLE = (".pdf", ".doc", ".docx", ".odt", ".rtf", ".epub", ".pptx")
_KINDS = "text, Markdown, reStructuredText, HTML or SQuAD-style JSON"
_HEADING = re.compile(r"^#{1,6} +(\S.*)$|^(```|~~~)(?s:.*?)(?:^\2|\Z)", re.MULTILINE)

RESULTS = 3
LONGEST_QUERY = 300
"""Wikipedia's own limit."""
QUERY = TEXT | {"description": "A few keywords."}


class Passage(NamedTuple):
    source: str
    text: str


def documents_at(path: Path) -> list[Path]:
    """The searchable files at a path, sorted. Hidden files and folders are skipped."""
    if not path.exists():
        raise UserError(f"There is no folder or file {path} to search. Check the path.")
    files = sorted(_walk(path)) if path.is_dir() else [path]
    readable = [file for file in files if file.suffix.lower() in _TEXT or is_json(file)]
    converted = {file.with_suffix("") for file in readable}
    # Skipping these silently would mark the agent down for missing what it could not search.
    unreadable = [f for f in files if f.suffix.lower() in _UNREADABLE and f.with_suffix("") not in converted]
    if unreadable:
        raise UserError(
            f"{plural(len(unreadable), 'document')} cannot be searched, such as {unreadable[0]}. "
            "Save each as text under the same name (.txt or .md), or move it out."
        )
    return readable


def _walk(folder: Path) -> Iterator[Path]:
    def refuse(error: OSError) -> None:
        raise UserError(
            f"{error.filename} cannot be read: {error.strerror}. Make it readable, or move it out."
        )

    seen = 0
    for parent, folders, names in os.walk(folder, onerror=refuse):
        folders[:] = [name for name in folders if not name.startswith(".")]
        if (seen := seen + len(names)) > FILE_LIMIT:
            raise UserError(f"{folder} has more than {FILE_LIMIT:,} files. Name a smaller folder.")
        files = (Path(parent, name) for name in names if not name.startswith((".", "~$")))
        yield from filter(Path.is_file, files)


def read_passages(root: Path, files: Sequence[Path]) -> list[Passage]:
    if sum(file.stat().st_size for file in files) > SIZE_LIMIT:
        raise UserError(
            f"{root} has more than {SIZE_LIMIT // MEGABYTE} MB of documents. Name a part of them."
        )
    found = [
        Passage(encodable(source), encodable(part))
        for file in files
        for source, text in _sections(file, file.name if file == root else file.relative_to(root).as_posix())
        for part in split(text)
    ]
    if not found:
        raise UserError(f"{root} holds nothing to search. Name a folder or a file of {_KINDS}.")
    return found


def _sections(file: Path, name: str) -> Iterator[Passage]:
    if is_json(file):
        for article in read_articles(file) or ():
            title = article.title.replace("_", " ") or name
            yield from (Passage(title, paragraph.context) for paragraph in article.paragraphs)
    elif file.suffix.lower() in _MARKDOWN:
        yield from under_headings(read_text(file), name)
    else:
        text = read_text(file)
        yield Passage(name, _Page(text).text if file.suffix.lower() in _HTML else text)


def under_headings(markdown: str, name: str = "") -> Iterator[Passage]:
    source, start, title = name, 0, ""
    for heading in (match for match in _HEADING.finditer(markdown) if match[1]):
        # A heading with no text under it becomes a passage itself, so that its words can be found.
        yield Passage(source, markdown[start : heading.start()].strip() or title)
        title, start = heading[1].strip(), heading.end()
        source = f"{name}: {title}" if name else title
    yield Passage(source, markdown[start:].strip() or title)


def split(text: str, longest: int = LONGEST) -> Iterator[str]:
    """Split text between paragraphs if possible, else between sentences, else anywhere."""
    # As many whole words as fit, or else the start of a word that is too long.
    held, pieces = "", re.compile(rf"\S.{{0,{longest - 1}}}(?!\S)|\S{{{longest}}}")
    for paragraph in re.split(r"\n\s*\n", text):
        flat = " ".join(paragraph.split())
        sentences = [flat] if len(flat) <= longest else re.split(r"(?<=[.!?]) ", flat)
        for piece in (piece for sentence in sentences for piece in pieces.findall(sentence)):
            if held and len(held) + 1 + len(piece) > longest:
                yield held
                held = ""
            held = f"{held} {piece}" if held else piece
    if held:
        yield held


class _Page(HTMLParser):
    def __init__(self, html: str) -> None:
        super().__init__()
        self._parts, self._hidden = list[str](), False
        self.feed(html)
        self.close()
        self.text = "".join(self._parts)

    def handle_starttag(self, tag: str, attrs: object) -> None:
        self._hidden = tag in ("script", "style")
        if tag not in ("a", "b", "i", "em", "strong", "span", "code", "sub", "sup"):
            self._parts.append("\n\n")

    def handle_endtag(self, tag: str) -> None:
        self._hidden = False

    def handle_data(self, data: str) -> None:
        if not self._hidden:
            self._parts.append(data)


def text_argument(arguments: Mapping[str, JsonValue], name: str) -> str:
    text = " ".join(str(arguments.get(name) or "").split())
    if not text or len(text) > LONGEST_QUERY:
        raise ToolError(f"Give a {name} of 1 to {LONGEST_QUERY} characters.")
    return text


def listed(found: Sequence[Passage]) -> str:
    entries = (f"[{each.source}] {each.text}" for each in found)
    return "\n\n".join(entries) or "Nothing matches. Try other words."
