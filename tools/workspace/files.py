"""The file tools. Every path goes through `Files.resolve`, which refuses any outside the workspace."""

import fnmatch
import os
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path

from bakeoff.core.errors import ToolError
from bakeoff.core.text import encodable, one_line, plural
from bakeoff.tools.sandbox.scratch import DEEPEST, FolderEntry, walk
from bakeoff.tools.sandbox.shell import WORKSPACE

LARGEST = 4 << 20
"""Bytes of a file that the tools read or write."""
SHOWN = 16_000
"""Characters that one call returns."""
MOST_LINES = 200
IGNORED_FOLDERS = frozenset({"__pycache__", ".pytest_cache", ".git", ".venv", "venv", "node_modules"})
"""Caches and installed packages. They are left out of trees, searches and evidence."""


class Files:
    def __init__(self, root: Path) -> None:
        self._root = root

    def resolve(self, path: str) -> Path:
        """The real path, with links followed. The workspace must not change between this call and its use."""
        # Commands see the workspace under this name, and models repeat what they see.
        inner = f".{path.removeprefix(WORKSPACE)}" if f"{path}/".startswith(f"{WORKSPACE}/") else path
        if "\0" in path or len(path) > 1000 or path != encodable(path):
            raise ToolError("That is not a usable path.")
        place = Path(os.path.realpath(self._root / inner))
        # After a loop of links, realpath leaves the rest unresolved.
        if not place.is_relative_to(self._root) or any(map(os.path.islink, (place, *place.parents))):
            raise ToolError(f"{path} is outside the workspace. Give a path within it, such as: notes.txt")
        if len(place.relative_to(self._root).parts) > DEEPEST:
            raise ToolError(f"A path may be at most {DEEPEST} folders deep.")
        return place

    def list_directory(self, path: str = ".") -> str:
        return _listing(map(_entry, walk(self._folder(path), depth=1)), "The folder is empty.")

    def directory_tree(self, path: str = ".") -> str:
        return _listing(map(_entry, walk(self._folder(path), IGNORED_FOLDERS)), "The folder is empty.")

    def read_file(self, path: str, line: int = 1) -> str:
        return self._page(path, line, SHOWN)

    def read_files(self, paths: list[str]) -> str:
        if not 0 < len(paths) <= 20:
            raise ToolError("Give from 1 to 20 paths.")
        parts, failures = [], 0
        for path in paths:
            try:
                parts.append(f"--- {path}\n{self._page(path, 1, 2 * SHOWN // max(2, len(paths)))}")
            except ToolError as error:
                parts.append(f"--- {path}\nError: {error}")
                failures += 1
        if failures == len(paths):
            raise ToolError("None could be read.\n" + "\n".join(parts))
        return "\n".join(parts)

    def write_file(self, path: str, content: str) -> str:
        place, data = self.resolve(path), encodable(content).encode()
        if place.exists() and not place.is_file():
            raise ToolError(f"{path} is not a file. Name a file to write.")
        if len(data) > LARGEST:
            raise ToolError(f"A file may have at most {LARGEST >> 20} MB.")
        place.parent.mkdir(parents=True, exist_ok=True)
        place.write_bytes(data)
        return f"Wrote {path}: {plural(len(content.splitlines()), 'line')}."

    def edit_file(self, path: str, old: str, new: str) -> str:
        text = self._text(path)
        if not old or old not in text:
            raise ToolError(f"{path} does not hold the old text. Read the file, and copy the text exactly.")
        if (times := text.count(old)) > 1:
            raise ToolError(
                f"{path} holds the old text {times} times. Give more of it, so that it is unique."
            )
        self.write_file(path, text.replace(old, new))
        return f"Edited {path}."

    def make_directory(self, path: str) -> str:
        self.resolve(path).mkdir(parents=True, exist_ok=True)
        return f"Made {path}."

    def search_files(self, text: str) -> str:
        if not text:
            raise ToolError("Give the text to search for.")
        return _listing(self._matches(text.casefold()), "Nothing matches.")

    def _matches(self, wanted: str) -> Iterator[str]:
        for found in walk(self._root, IGNORED_FOLDERS):
            if fnmatch.fnmatchcase(found.path.casefold(), f"*{wanted[:200]}*"):
                yield _entry(found)
            try:
                lines = self._text(found.path).split("\n") if found.kind == "file" else []
            except (ToolError, OSError):
                continue
            for number, line in enumerate(lines, 1):
                if wanted in line.casefold():
                    yield f"{found.path}:{number}: {one_line(line, 160)}"

    def _folder(self, path: str) -> Path:
        if not (place := self.resolve(path)).is_dir():
            raise ToolError(f"There is no folder {path}.")
        return place

    def _text(self, path: str) -> str:
        # Opening a named pipe would wait for ever.
        if not (place := self.resolve(path)).is_file():
            raise ToolError(f"{path} is not a file." if place.exists() else f"There is no file {path}.")
        if place.stat().st_size > LARGEST:
            raise ToolError(f"{path} is larger than {LARGEST >> 20} MB. Read parts of it with a command.")
        if (text := as_text(place.read_bytes())) is None:
            raise ToolError(f"{path} is not UTF-8 text.")
        return text

    def _page(self, path: str, line: int, room: int) -> str:
        line = max(line, 1)
        rest = "\n".join(self._text(path).split("\n")[line - 1 :])
        if len(rest) <= room:
            return rest or ("The file is empty." if line == 1 else f"The file ends before line {line}.")
        shown = rest[:room].rpartition("\n")[0] or rest[:room]
        following = line + shown.count("\n") + 1
        return f"{shown}\n[Cut here. Read on from line {following}.]"


def as_text(data: bytes) -> str | None:
    try:
        return None if b"\0" in data else data.decode()
    except UnicodeDecodeError:
        return None


def _entry(found: FolderEntry) -> str:
    marks = {"file": f" ({plural(found.size, 'byte')})", "folder": "/", "link": " (link)"}
    return found.path + marks.get(found.kind, "")


def _listing(lines: Iterable[str], nothing: str) -> str:
    shown = list(islice(lines, MOST_LINES + 1))
    shown[MOST_LINES:] = ["[There is more.]"] * (len(shown) > MOST_LINES)
    return encodable("\n".join(shown)) or nothing
