"""What the benchmarks share: a scripted server in its own process, and whole commands timed."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).parent.parent
BAKEOFF = str(Path(sys.executable).with_name("bakeoff"))

# A child's peak memory starts at its parent's, so a small process of its own starts each command.
_METER = """
import resource, subprocess, sys, time
began = time.monotonic()
code = subprocess.call(sys.argv[1:], stdout=subprocess.DEVNULL)
usage = resource.getrusage(resource.RUSAGE_CHILDREN)
print(time.monotonic() - began, usage.ru_utime + usage.ru_stime, usage.ru_maxrss)
sys.exit(code)
"""


class Cost(NamedTuple):
    seconds: float
    cpu: float
    megabytes: float

    def __str__(self) -> str:
        return f"{self.seconds:.2f} s, {self.cpu:.2f} s of CPU, {self.megabytes:.0f} MB"


@contextmanager
def serving(*flags: str) -> Iterator[None]:
    """Points both providers at a scripted server."""
    command = [sys.executable, "-m", "tests.scripted.server", *flags]
    with subprocess.Popen(command, cwd=ROOT, stdout=subprocess.PIPE, text=True) as server:
        try:
            url = server.stdout.readline().strip()
            os.environ |= {"OLLAMA_HOST": url, "OPENAI_BASE_URL": f"{url}/v1", "OPENAI_API_KEY": "none"}
            yield
        finally:
            server.terminate()


@contextmanager
def workplace() -> Iterator[Path]:
    """A fresh folder for the database."""
    with tempfile.TemporaryDirectory() as folder:
        os.environ.pop("BAKEOFF_DB", None)
        os.environ["BAKEOFF_HOME"] = folder
        yield Path(folder)


def measure(command: Sequence[object], folder: Path) -> Cost:
    words = list(map(str, command))
    done = subprocess.run([sys.executable, "-I", "-c", _METER, *words], cwd=folder, stdout=subprocess.PIPE)
    if done.returncode:
        raise SystemExit(f"{' '.join(words)} failed.")
    seconds, cpu, peak = map(float, done.stdout.split())
    return Cost(seconds, cpu, peak / (1e6 if sys.platform == "darwin" else 1e3))


def report(what: str, found: object, target: str = "", reached: bool | None = None) -> None:
    mark = {True: "reached", False: "MISSED", None: ""}[reached]
    print(f"{mark:<8}{what}: {found}" + (f"  [{target}]" if target else ""), flush=True)
