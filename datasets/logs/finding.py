"""Expands the user's paths and patterns to the files that may be logs."""

import glob
import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from bakeoff.core.errors import UserError, suggest
from bakeoff.datasets.logs.atif import MAIN_FILE, SIDE_FILE
from bakeoff.datasets.logs.swe_agent import CONFIG_SUFFIXES

FILE_LIMIT = 200_000
_LOG_SUFFIXES = {".json", ".jsonl", ".traj", ".eval"}


class Candidate(NamedTuple):
    path: Path
    named: bool
    """Whether the user named this file itself, and not a folder that holds it."""

    @property
    def likely_log(self) -> bool:
        """Whether failing to read the file is an error. It is not for an image or an empty patch in a folder."""
        return self.named or self.path.suffix == ".gz" or self.path.suffix.lower() in _LOG_SUFFIXES


def candidates(paths: Iterable[Path]) -> tuple[list[Candidate], list[tuple[Path, UserError]]]:
    """The files to try, in a fixed order and without logs' companion files; and the paths that cannot be read."""
    found: dict[str, Candidate] = {}
    problems: list[tuple[Path, UserError]] = []
    for path in (match for given in paths for match in _matches(given.expanduser())):
        if not os.path.exists(path):
            listable = os.access(path.parent, os.R_OK | os.X_OK)
            hint = suggest(path.name, os.listdir(path.parent)) if listable else ""
            problems.append((path, UserError(f"There is no file or folder {path}.{hint}")))
            continue
        is_folder = path.is_dir()
        for file in _walk(path, problems) if is_folder else [path]:
            whole = _conversation_of(file) or file
            found.setdefault(os.path.realpath(whole), Candidate(whole, not is_folder))
            if len(found) > FILE_LIMIT:
                raise UserError(
                    f"{path} holds more than {FILE_LIMIT:,} files. Name the folders that hold the logs."
                )
    present = {each.path for each in found.values()}
    return [each for each in found.values() if not present & _companion_of(each.path)], problems


def _matches(path: Path) -> list[Path]:
    """Expand a glob pattern, which neither Windows' shell nor the console does."""
    matches = [] if os.path.exists(path) else sorted(glob.glob(str(path), recursive=True))
    return [Path(match) for match in matches] or [path]


def _walk(folder: Path, problems: list[tuple[Path, UserError]]) -> Iterator[Path]:
    def unreadable(error: OSError) -> None:
        problem = UserError(f"{error.filename} cannot be read: {error.strerror}.")
        problems.append((Path(error.filename), problem))

    for root, folders, files in os.walk(folder, onerror=unreadable):
        folders[:] = sorted(name for name in folders if not name.startswith(".") and name != "__MACOSX")
        paths = (Path(root, name) for name in sorted(files) if not name.startswith("."))
        # Skip pipes, which would block. Keep broken links, so that they are reported as missing logs.
        yield from (path for path in paths if os.path.isfile(path) or not os.path.exists(path))


def _conversation_of(path: Path) -> Path | None:
    """OpenHands' folder of a conversation, if the file is one of its events or a cached page of them."""
    if path.parent.name not in ("events", "event_cache") or not re.fullmatch(r"\d+(-\d+)?\.json", path.name):
        return None
    return path.parent.parent if os.path.isdir(path.parent.with_name("event_cache")) else None


def _companion_of(path: Path) -> set[Path]:
    """The logs that this file would be a companion of."""
    if suffix := next((suffix for suffix in CONFIG_SUFFIXES if path.name.endswith(suffix)), None):
        stem = path.name.removesuffix(suffix)
        return {path.with_name(stem + ending) for ending in (".traj", ".traj.gz", ".json")}
    if SIDE_FILE.fullmatch(path.name):
        return {path.with_name(MAIN_FILE)}
    return {path.parent / "agent" / MAIN_FILE} if path.name == "result.json" else set()
