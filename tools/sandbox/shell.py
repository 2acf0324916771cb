"""A folder to work in, and the way to run commands there."""

import os
import shlex
import shutil
import subprocess
import sys
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass
from pathlib import Path

from bakeoff.core.errors import UserError
from bakeoff.core.text import one_line
from bakeoff.tools.sandbox import bubblewrap
from bakeoff.tools.sandbox.process import Caps, NotStarted, Ran, limited, run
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


@dataclass(frozen=True)
class Sandbox:
    program: str | None
    """The path of bwrap. None runs commands as they are."""
    name: str
    """As it is recorded with each trial."""


NO_SANDBOX = Sandbox(None, "none")
_working: dict[str, Sandbox] = {}


class NoSandbox(Exception):
    """The message says why."""


async def probe() -> Sandbox:
    """bubblewrap, once Python has been seen to run in it. Raises NoSandbox."""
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
    """`unsafe` only allows doing without: a sandbox that works is always used."""
    if os.name != "posix":
        raise UserError("A workspace needs a POSIX shell. On Windows, run bakeoff in WSL.")
    try:
        return await probe()
    except NoSandbox as lack:
        if unsafe:
            return NO_SANDBOX
        raise UserError(
            f"There is no sandbox for the agents' commands: {lack}. Install the package bubblewrap, on Linux "
            "with user namespaces allowed. Or pass --unsafe-shell, which lets whatever a model writes run "
            "with your rights, your files and your network."
        ) from None


class Shell:
    def __init__(self, sandbox: Sandbox, home: Path, caps: Caps) -> None:
        self.sandbox, self.caps, self.folder = sandbox, caps, home / "work"
        self._home = home
        for name in ("work", "tmp", "bin"):
            (home / name).mkdir()
        python = shlex.quote(bubblewrap.python() if sandbox.program else sys.executable)
        for name, more in {"python": "", "python3": "", "pytest": "-m pytest"}.items():
            (home / "bin" / name).write_text(f'#!/bin/sh\nexec {python} {more} "$@"\n')
            (home / "bin" / name).chmod(0o755)

    async def run(self, command: Sequence[str]) -> Ran:
        """Raises OSError if the command could not be started."""
        words = limited(command, self.caps)
        if self.sandbox.program:
            words = [self.sandbox.program, *bubblewrap.arguments(self._home), *words]
            programs, temporary, more = bubblewrap.PROGRAMS, "/tmp", {"PYTHONPATH": bubblewrap.LIBRARIES}
        else:
            programs, temporary, more = str(self._home / "bin"), str(self._home / "tmp"), {}
        variables = (
            _VARIABLES | more | {"PATH": f"{programs}:{_PATH}", "HOME": temporary, "TMPDIR": temporary}
        )
        try:
            return await run(words, self.folder, variables, self.caps)
        except ValueError as error:  # a zero byte, or half of a surrogate pair
            raise NotStarted(str(error)) from None

    async def script(self, text: str) -> Ran:
        """Models write for bash, so that is used where there is one."""
        return await self.run([shutil.which("bash", path=_PATH) or "/bin/sh", "-c", text])


@asynccontextmanager
async def open_shell(sandbox: Sandbox, caps: Caps | None = None) -> AsyncIterator[Shell]:
    async with scratch() as home:
        yield Shell(sandbox, home, caps or Caps())
