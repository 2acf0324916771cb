"""What a command sees inside bubblewrap: the system's programs, Python with pytest, and its workspace."""

import functools
import importlib.util
import os
import site
import sys
from collections.abc import Iterator
from pathlib import Path

WORKSPACE = "/workspace"
PROGRAMS = "/opt/bin"
LIBRARIES = "/opt/lib"

_PARTS = ("bin", "sbin", "lib", "lib32", "lib64", "libexec", "include", "share")
_SETTINGS = ("/etc/alternatives", "/etc/ld.so.cache")
_PYTEST = ("pytest", "_pytest", "py", "pluggy", "iniconfig", "packaging", "pygments")


def python() -> str:
    """The interpreter without its virtual environment, which holds bakeoff and so the bundled checks."""
    return os.path.realpath(getattr(sys, "_base_executable", sys.executable))


def arguments(home: Path) -> list[str]:
    """`home` holds the folders `work`, `tmp` and `bin`."""
    return [
        # As process 1, the command takes all that it started with it when it ends.
        *("--unshare-all", "--as-pid-1", "--die-with-parent", "--new-session", "--cap-drop", "ALL"),
        *("--hostname", "sandbox", "--proc", "/proc", "--dev", "/dev"),
        *("--bind", str(home / "tmp"), "/tmp", "--bind", str(home / "tmp"), "/dev/shm"),
        *_system(),
        *("--ro-bind", str(home / "bin"), PROGRAMS, "--bind", str(home / "work"), WORKSPACE),
        *("--remount-ro", "/proc", "--remount-ro", "/dev", "--remount-ro", "/", "--chdir", WORKSPACE),
    ]


@functools.cache
def _system() -> tuple[str, ...]:
    # Not all of /usr: containers keep the user's own project in /usr/src.
    prefixes = dict.fromkeys(["/", "/usr", "/usr/local", os.path.realpath(sys.base_prefix)])
    folders = [path for prefix in prefixes for part in _PARTS if (path := Path(prefix, part)).is_dir()]
    own = [folder for folder in folders if folder.name != "share" or folder.is_relative_to("/usr")]
    words: list[str] = []
    for folder in own:
        link = folder.is_symlink() and folder.parent == Path("/")
        words += (
            ["--symlink", os.readlink(folder), str(folder)] if link else ["--ro-bind", *[str(folder)] * 2]
        )
    for setting in _SETTINGS:
        words += ["--ro-bind-try", setting, setting]
    for private in _hidden(own):
        words += ["--tmpfs", private, "--remount-ro", private]
    for found in filter(None, map(importlib.util.find_spec, _PYTEST)):
        source = Path(next(iter(found.submodule_search_locations or [found.origin or ""])))
        words += ["--ro-bind", str(source), f"{LIBRARIES}/{source.name}"]
    return tuple(words)


def _hidden(shown: list[Path]) -> Iterator[str]:
    """What would be in view, but is the user's or holds checks."""
    package = str(Path(__file__).resolve().parents[2])
    places = [*site.getsitepackages([sys.base_prefix]), package, os.getcwd()]
    covered: list[Path] = []
    for path in sorted({Path(place).resolve() for place in places}):
        in_view = path.is_dir() and any(folder in path.parents for folder in shown)
        if in_view and not any(map(path.is_relative_to, covered)):
            covered.append(path)
            yield str(path)
