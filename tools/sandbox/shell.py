"""A shell with its own working folder, and the bubblewrap sandbox that confines its commands."""

import functools
import importlib.util
import os
import shlex
import shutil
import site
import subprocess
import sys
from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass
from pathlib import Path

from bakeoff.core.errors import UserError
from bakeoff.core.text import one_line
from bakeoff.tools.sandbox.process import CommandLimits, CommandResult, limited, run
from bakeoff.tools.sandbox.scratch import scratch

_PATH = "/usr/local/bin:/usr/bin:/bin"
_VARIABLES = {
    "LANG": "C.UTF-8",
    "PYTHONUTF8": "1",
    "PYTHONHASHSEED": "0",
    "PYTHONUNBUFFERED": "1",
    "PYTHONDONTWRITEBYTECODE": "1",
    "PYTEST_ADDOPTS": "-p no:cacheprovider",
    "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
}

WORKSPACE = "/workspace"
PROGRAMS = "/opt/bin"
LIBRARIES = "/opt/lib"

_PARTS = ("bin", "sbin", "lib", "lib32", "lib64", "libexec", "include", "share")
_SETTINGS = ("/etc/alternatives", "/etc/ld.so.cache")
_PYTEST = ("pytest", "_pytest", "py", "pluggy", "iniconfig", "packaging", "pygments")


@dataclass(frozen=True)
class Sandbox:
    program: str | None
    """The path of bwrap. With None, commands run without a sandbox."""
    name: str
    """The name and version that each trial records."""


NO_SANDBOX = Sandbox(None, "none")
_working: dict[str, Sandbox] = {}


class NoSandbox(Exception):
    """No sandbox works on this machine. The message says why."""


async def probe() -> Sandbox:
    """Find bubblewrap and check that Python runs in it. Raises NoSandbox."""
    if not (program := shutil.which("bwrap")):
        linux = sys.platform == "linux"
        raise NoSandbox("bubblewrap is not installed" if linux else "bubblewrap exists only on Linux")
    if program not in _working:
        try:
            async with open_shell(Sandbox(program, "")) as shell:
                ran = await shell.run(["python", "-S", "-c", "print('ready')"])
        except OSError as error:
            raise NoSandbox(f"bubblewrap does not start here ({one_line(str(error), 200)})") from None
        if ran.out != "ready\n":
            raise NoSandbox(f"Python does not run in bubblewrap ({one_line(ran.err or ran.stopped, 200)})")
        version = subprocess.run([program, "--version"], capture_output=True, text=True, check=False).stdout
        _working[program] = Sandbox(program, version.strip() or "bubblewrap")
    return _working[program]


async def choose(*, unsafe: bool) -> Sandbox:
    """A working sandbox is always used. `unsafe` allows running without one if there is none."""
    if os.name != "posix":
        raise UserError("A workspace needs a POSIX shell. On Windows, run bakeoff in WSL.")
    try:
        return await probe()
    except NoSandbox as reason:
        if unsafe:
            return NO_SANDBOX
        raise UserError(
            f"There is no sandbox for the agents' commands: {reason}. Install the package bubblewrap, on Linux "
            "with user namespaces allowed. Or pass --unsafe-shell, which lets whatever a model writes run "
            "with your rights, your files and your network."
        ) from None


class Shell:
    def __init__(self, sandbox: Sandbox, home: Path, limits: CommandLimits) -> None:
        self.sandbox, self.limits, self.folder = sandbox, limits, home / "work"
        self._home = home
        for name in ("work", "tmp", "bin"):
            (home / name).mkdir()
        python = shlex.quote(_base_python() if sandbox.program else sys.executable)
        for name, more in {"python": "", "python3": "", "pytest": "-m pytest"}.items():
            (home / "bin" / name).write_text(f'#!/bin/sh\nexec {python} {more} "$@"\n')
            (home / "bin" / name).chmod(0o755)

    async def run(self, command: Sequence[str]) -> CommandResult:
        """Raises OSError if the command could not be started."""
        words = limited(command, self.limits)
        if self.sandbox.program:
            words = [self.sandbox.program, *_bubblewrap_arguments(self._home), *words]
            programs, temporary, more = PROGRAMS, "/tmp", {"PYTHONPATH": LIBRARIES}
        else:
            programs, temporary, more = str(self._home / "bin"), str(self._home / "tmp"), {}
        paths = {"PATH": f"{programs}:{_PATH}", "HOME": temporary, "TMPDIR": temporary}
        try:
            return await run(words, self.folder, _VARIABLES | more | paths, self.limits)
        except ValueError as error:  # a zero byte, or half of a surrogate pair
            raise OSError(str(error)) from None

    async def script(self, text: str) -> CommandResult:
        """Run shell code, with bash if it is installed, because models write for bash."""
        return await self.run([shutil.which("bash", path=_PATH) or "/bin/sh", "-c", text])


@asynccontextmanager
async def open_shell(sandbox: Sandbox, limits: CommandLimits | None = None) -> AsyncIterator[Shell]:
    async with scratch() as home:
        yield Shell(sandbox, home, limits or CommandLimits())


def _base_python() -> str:
    """The base interpreter. The virtual environment is left out, because it holds the bundled goals' checks."""
    return os.path.realpath(getattr(sys, "_base_executable", sys.executable))


def _bubblewrap_arguments(home: Path) -> list[str]:
    """bwrap's arguments. A command sees system programs, Python, pytest, and `work`, `tmp` and `bin` of `home`."""
    return [
        # The command is process 1, so every process that it started is killed when it ends.
        *("--unshare-all", "--as-pid-1", "--die-with-parent", "--new-session", "--cap-drop", "ALL"),
        *("--hostname", "sandbox", "--proc", "/proc", "--dev", "/dev"),
        *("--bind", str(home / "tmp"), "/tmp", "--bind", str(home / "tmp"), "/dev/shm"),
        *_system_mounts(),
        *("--ro-bind", str(home / "bin"), PROGRAMS, "--bind", str(home / "work"), WORKSPACE),
        *("--remount-ro", "/proc", "--remount-ro", "/dev", "--remount-ro", "/", "--chdir", WORKSPACE),
    ]


@functools.cache
def _system_mounts() -> tuple[str, ...]:
    # Not all of /usr: containers keep the user's own project in /usr/src.
    prefixes = dict.fromkeys(["/", "/usr", "/usr/local", os.path.realpath(sys.base_prefix)])
    folders = [path for prefix in prefixes for part in _PARTS if (path := Path(prefix, part)).is_dir()]
    own = [folder for folder in folders if folder.name != "share" or folder.is_relative_to("/usr")]
    words: list[str] = []
    for folder in own:
        if folder.is_symlink() and folder.parent == Path("/"):
            words += ["--symlink", os.readlink(folder), str(folder)]
        else:
            words += ["--ro-bind", str(folder), str(folder)]
    for setting in _SETTINGS:
        words += ["--ro-bind-try", setting, setting]
    for private in _masked_folders(own):
        words += ["--tmpfs", private, "--remount-ro", private]
    for found in filter(None, map(importlib.util.find_spec, _PYTEST)):
        source = Path(next(iter(found.submodule_search_locations or [found.origin or ""])))
        words += ["--ro-bind", str(source), f"{LIBRARIES}/{source.name}"]
        # pytest's header looks up versions in the packages' metadata.
        for metadata in source.parent.glob(f"{source.stem}-*.*-info"):
            words += ["--ro-bind", str(metadata), f"{LIBRARIES}/{metadata.name}"]
    return tuple(words)


def _masked_folders(shown: list[Path]) -> Iterator[str]:
    """Folders inside the mounted ones that must be masked, because they are the user's or hold hidden checks."""
    package = str(Path(__file__).resolve().parents[2])
    places = [*site.getsitepackages([sys.base_prefix]), package, os.getcwd()]
    covered: list[Path] = []
    for path in sorted({Path(place).resolve() for place in places}):
        in_view = path.is_dir() and any(folder in path.parents for folder in shown)
        if in_view and not any(map(path.is_relative_to, covered)):
            covered.append(path)
            yield str(path)
