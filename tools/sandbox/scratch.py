"""Creates, lists and removes temporary folders, which an agent may leave deep, huge, locked or full of links."""

import asyncio
import os
import shutil
import stat
import subprocess
import tempfile
from collections.abc import AsyncIterator, Collection, Iterator
from contextlib import asynccontextmanager
from itertools import islice
from pathlib import Path
from typing import Literal, NamedTuple

MOST_ENTRIES = 20_000
DEEPEST = 40


class FolderEntry(NamedTuple):
    path: str
    """Relative to the folder that is walked, with forward slashes."""
    kind: Literal["file", "folder", "link", "other"]
    size: int


@asynccontextmanager
async def scratch() -> AsyncIterator[Path]:
    folder = Path(tempfile.mkdtemp(prefix="bakeoff-")).resolve()
    try:
        yield folder
    finally:
        await asyncio.to_thread(_remove, folder)


def _remove(folder: Path) -> None:
    try:
        shutil.rmtree(folder)
    except (OSError, RecursionError):
        # These cope with any depth, and neither follows a link.
        for command in (["chmod", "-R", "u+rwX"], ["rm", "-rf"]):
            subprocess.run([*command, folder], capture_output=True, check=False, env={"PATH": os.defpath})


def walk(folder: Path, skip: Collection[str] = (), depth: int = DEEPEST) -> Iterator[FolderEntry]:
    """List entries by name, each folder before its contents. Links and folders in `skip` are not entered."""
    return islice(_walk(folder, "", skip, depth), MOST_ENTRIES + 1)


def _walk(folder: Path, prefix: str, skip: Collection[str], depth: int) -> Iterator[FolderEntry]:
    try:
        with os.scandir(folder) as listing:
            entries = sorted(islice(listing, MOST_ENTRIES + 1), key=lambda entry: entry.name)
    except OSError:
        return
    for entry in entries:
        try:
            facts = entry.stat(follow_symlinks=False)
        except OSError:
            continue
        path = prefix + entry.name
        if stat.S_ISREG(facts.st_mode):
            yield FolderEntry(path, "file", facts.st_size)
        elif not stat.S_ISDIR(facts.st_mode):
            yield FolderEntry(path, "link" if stat.S_ISLNK(facts.st_mode) else "other", 0)
        elif entry.name not in skip:
            yield FolderEntry(path, "folder", 0)
            if depth > 1:
                yield from _walk(folder / entry.name, f"{path}/", skip, depth - 1)


def exceeded_disk_limit(folder: Path, room: int) -> str | None:
    """Describe the limit that the folder exceeds, on the number of files or on their `room` in bytes, if any."""
    sizes = [found.size for found in walk(folder)]
    if len(sizes) > MOST_ENTRIES:
        return f"more than {MOST_ENTRIES:,} files"
    return f"more than {room >> 20:,} MB of files" if sum(sizes) > room else None
