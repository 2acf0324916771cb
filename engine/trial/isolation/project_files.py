"""Finding the files of a user's project that its code reads, and what may be stored of them."""

import contextlib
import hashlib
import os
import re
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from bakeoff.core.errors import ProviderError
from bakeoff.core.secrets import HIDDEN, is_secret_name, redact
from bakeoff.engine.trial.user_code.loading import split

MAX_FILE_BYTES = 200_000
MAX_TOTAL_BYTES = 2_000_000
"""Files past either limit still count toward a contender's identity, but their text is not stored."""

_PROJECT_MARKS = ("pyproject.toml", "langgraph.json", "setup.py", "requirements.txt", ".venv", ".git")
_INSTALLED = {"site-packages", "dist-packages", "node_modules", "__pycache__"}
_KEY_FILES = (".pem", ".key", ".p12", ".pfx")
# A value that is given to a name like `api_key`: in quotes, or bare as in YAML and INI files.
_ASSIGNED = re.compile(
    r"""\b([\w-]{1,60})["']?(?:: ?\w{1,20})?[ \t]{0,9}[:=][ \t]{0,9}(["']?)([^\s"'()\[\]{},]{8,})"""
)
_ENDS_IN_SECRET = re.compile(r"(?:key|token|secret|password|passwd|credential)s?(?<!tokens)$", re.IGNORECASE)
_KEY_LIKE = re.compile(
    r"\b(?:(?:sk|pk|tvly|gsk|xai|hf|ghp|lsv2|xox[bp])[-_]|AIza|AKIA)(?=[\w-]{0,80}[0-9A-Z])[\w-]{16,}"
    r"|(?<=Bearer )[\w.~+/=-]{16,}"
    r"|(?<=PRIVATE KEY-----)[^-]+(?=-----END)"
)


class FileChanged(ProviderError):
    def __init__(self, name: str) -> None:
        super().__init__(f"{name} has changed since the run began. Restore it, or start a new run.")


class ProjectFile(NamedTuple):
    hash: str
    text: str | None


def project_folders(ref: str, folder: Path) -> list[Path]:
    """The folder of the file that a reference names, and those above it up to the project's top."""
    place = split(ref)[0]
    is_file = place.endswith((".py", "langgraph.json"))
    start = (folder / Path(place).expanduser()).resolve().parent if is_file else folder.resolve()
    chain = [each for each in (start, *start.parents) if each == start or each not in _too_wide()]
    for depth, each in enumerate(chain, 1):
        if each == folder.resolve() or any((each / mark).exists() for mark in _PROJECT_MARKS):
            return chain[:depth]
    return [start]


def _too_wide() -> tuple[Path, ...]:
    return Path.home(), *Path.home().parents


class ReadFiles:
    """Notes every file that this process opens, from now until `take`, and again after `listen`."""

    def __init__(self) -> None:
        self._read: set[str] = set()
        self._written: set[str] = set()
        self._modules_before = set(sys.modules)
        self._listening = True
        sys.addaudithook(self._audit)

    def listen(self) -> None:
        self._listening = True

    def _audit(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open" and self._listening and not isinstance(arguments[0], int):
            writing = arguments[2] & (os.O_WRONLY | os.O_RDWR)
            (self._written if writing else self._read).add(os.path.abspath(os.fsdecode(arguments[0])))

    def modules(self) -> set[Path]:
        """The files of the modules that were imported, and are not libraries."""
        new = (sys.modules[name] for name in sys.modules.keys() - self._modules_before)
        files = (getattr(module, "__dict__", {}).get("__file__") for module in new)
        return _outside_libraries(file for file in files if isinstance(file, str))

    def take(self, roots: Sequence[Path]) -> set[Path]:
        """The files under `roots` that were read and never written."""
        read, self._read, self._listening = self._read, set(), False
        data = _outside_libraries(read - self._written) if read else ()
        return {path for path in data if any(_is_visible_in(root, path) for root in roots)}


def _outside_libraries(files: Iterable[str]) -> set[Path]:
    libraries = [Path(os.__file__).resolve().parent, Path(__file__).parents[3]]  # Python's own, and bakeoff
    paths = (Path(file) for file in files if _INSTALLED.isdisjoint(file.split(os.sep)))
    return {
        path.resolve()
        for path in paths
        if not any(map(path.is_relative_to, libraries)) and not _is_dotenv(path) and os.path.isfile(path)
    }


def _is_dotenv(path: Path) -> bool:
    return path.name.startswith(".env") or path.suffix == ".env"


def _is_visible_in(root: Path, path: Path) -> bool:
    """Hidden files and folders hold keys and caches, which do not make an agent another."""
    return path.is_relative_to(root) and not any(part[0] == "." for part in path.relative_to(root).parts)


def described(paths: Iterable[Path], folder: Path) -> dict[str, ProjectFile]:
    files, room = {}, MAX_TOTAL_BYTES
    for path in sorted(paths):
        with path.open("rb") as file:
            content = file.read(MAX_FILE_BYTES + 1)
        text = _storable(path, content) if len(content) <= min(MAX_FILE_BYTES, room) else None
        room -= 0 if text is None else len(content)
        files[name_of(path, folder)] = ProjectFile(file_hash(path) or "", text)
    return files


def name_of(path: Path, folder: Path) -> str:
    """A file's path from `folder`, or its whole path if it lies elsewhere."""
    folder = folder.resolve()
    return (path.relative_to(folder) if path.is_relative_to(folder) else path).as_posix()


def file_hash(path: Path) -> str | None:
    """None if the file is gone or cannot be read."""
    with contextlib.suppress(OSError), path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:16]
    return None


def _storable(path: Path, content: bytes) -> str | None:
    holds_keys = path.suffix in _KEY_FILES or (path.suffix != ".py" and is_secret_name(path.stem))
    with contextlib.suppress(UnicodeDecodeError):
        if not holds_keys and b"\0" not in content:
            return masked(content.decode("utf-8-sig").replace("\r\n", "\n"), is_code=path.suffix == ".py")
    return None


def masked(text: str, *, is_code: bool) -> str:
    """Hides the environment's secrets, and those that are written into the text itself."""

    def hide(found: re.Match[str]) -> str:
        name, quote, value = found.groups()
        # Without quotes, it is a variable in code, and may be a word in a prompt.
        is_secret = _ENDS_IN_SECRET.search(name) and (quote or (not is_code and not value.isalpha()))
        return found[0].removesuffix(value) + HIDDEN if is_secret else found[0]

    return _KEY_LIKE.sub(HIDDEN, _ASSIGNED.sub(hide, redact(text)))
