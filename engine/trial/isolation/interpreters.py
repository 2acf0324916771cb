"""Choosing the Python that runs a user's code, and getting fresh processes of it quickly."""

import os
import shutil
import sys
import threading
from pathlib import Path

from bakeoff.core.errors import UserError
from bakeoff.core.text import one_line
from bakeoff.engine.trial.isolation import processes
from bakeoff.engine.trial.isolation.channel import Disconnected
from bakeoff.engine.trial.isolation.processes import Process

SLOW_IMPORTS = ("langchain_openai", "langchain_ollama", "langchain_anthropic")
_VERSION = f"{sys.version_info.major}.{sys.version_info.minor}"

WAYS_OUT = (
    f"Name a virtualenv that has your code's packages, made with Python {_VERSION}, with --python PATH; or install "
    "bakeoff in that virtualenv and run it from there; or run the agent as a program: --agent 'cmd:python FILE'"
)


class CannotStart(UserError):
    """An interpreter cannot run bakeoff's side of the process."""


class Interpreter:
    """On Linux, it keeps one process with the libraries imported, and forks that. It never holds a user's code."""

    def __init__(self, python: str) -> None:
        self.python = python
        self.needed: set[str] = set()
        """Those of SLOW_IMPORTS that a user's code has imported. From then on they are imported ahead."""
        self._warm: Process | None = None
        self._lock = threading.Lock()

    def new_process(self) -> Process:
        if not processes.CAN_FORK:
            return self._spawn(forking=False)
        imports = sorted(self.needed)
        with self._lock:
            if self._warm:
                try:
                    return self._warm.fork(imports)
                except OSError:  # something killed it
                    self.close()
            self._warm = self._spawn(forking=True)
            return self._warm.fork(imports)

    def close(self) -> None:
        if warm := self._warm:
            self._warm = None
            warm.close()

    def _spawn(self, *, forking: bool) -> Process:
        try:
            process = processes.spawn(self.python, forking=forking)
        except OSError as error:
            raise CannotStart(f"{self.python} cannot be run: {error.strerror}.") from None
        try:
            process.channel.receive()  # it says when it is ready
        except Disconnected:
            process.close()
            lines = process.output.take().splitlines() or ["it ended at once"]
            raise CannotStart(f"{self.python} cannot load bakeoff ({one_line(lines[-1], 200)}).") from None
        return process


OWN = Interpreter(sys.executable)
"""It lasts as long as bakeoff's process, so that later runs start quickly."""


def named_python(given: str, folder: Path) -> str:
    """What `--python` names: an interpreter, a virtualenv's folder, or a command."""
    # Links are not followed, because a virtualenv's interpreter is a link to one that lacks its packages.
    path = Path(os.path.abspath(folder / Path(given).expanduser()))
    python = _python_in(path) if path.is_dir() else path
    if found := str(python) if python.is_file() else shutil.which(given):
        return found
    raise UserError(f"--python {given}: there is no {python}. Name an interpreter, or a virtualenv's folder.")


def project_python(project: list[Path]) -> str | None:
    """The interpreter of the first `.venv` in these folders."""
    pythons = (_python_in(folder / ".venv") for folder in project)
    return next((str(python) for python in pythons if python.is_file()), None)


def is_own(python: str) -> bool:
    return python == sys.executable or Path(python) == _python_in(Path(sys.prefix))


def _python_in(venv: Path) -> Path:
    return venv / "Scripts" / "python.exe" if sys.platform == "win32" else venv / "bin" / "python"
