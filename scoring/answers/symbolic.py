"""Comparing formulas in a separate process, because a thread that is stuck in sympy cannot be stopped."""

import asyncio
import atexit
import contextlib
import functools
import json
import re
import subprocess
import sys
import threading

from bakeoff.scoring.answers.latex import to_python
from bakeoff.scoring.answers.text import normalised

SECONDS = 10.0
MAX_LENGTH = 1000
_WORDS = re.compile(r"\$?\\(?:text\w*|mbox)\{[^{}\d]*\}\$?")


class Undecided(Exception):
    """The comparison could not be made. The message says why."""


async def same_formula(given: str, reference: str, seconds: float = SECONDS) -> tuple[bool, str]:
    """Whether they are equal, and a form that equal answers share. Raises Undecided."""
    if _WORDS.fullmatch(reference.strip()):
        return normalised(given) == normalised(reference), normalised(given)
    if max(len(given), len(reference)) > MAX_LENGTH:
        return given == reference, given
    given, reference = to_python(given), to_python(reference)
    if given == reference:
        return True, reference
    same, normal = await asyncio.to_thread(_compared, given, reference, seconds)
    if isinstance(same, str):
        raise Undecided(same)
    return same, reference if same else normal


# Repeats, drafts and other scorers ask about the same pair again.
@functools.lru_cache(maxsize=4096)
def _compared(given: str, reference: str, seconds: float) -> tuple[bool | str, str]:
    """Whether the formulas are equal, or else why that is unknown; and the answer's normal form."""
    reply = _WORKER.ask(json.dumps([given, reference, seconds]))
    if not reply:
        return f"sympy failed or did not finish within {seconds:g} seconds", given
    same, normal = json.loads(reply)
    return "the reference cannot be read as a formula" if same is None else same, normal


class _Worker:
    """The `algebra` process. It starts when first needed, and again after it has exited on a time-out."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._process: subprocess.Popen[str] | None = None

    def ask(self, line: str) -> str:
        """The process's reply to one line, or an empty string if it exited instead."""
        with self._lock:
            if self._process is None or self._process.poll() is not None:
                self._stop()
                self._process = self._start()
            assert self._process.stdin and self._process.stdout
            reply = ""
            with contextlib.suppress(BrokenPipeError):
                print(line, file=self._process.stdin, flush=True)
                reply = self._process.stdout.readline()
            if not reply:
                self._stop()
            return reply

    def _start(self) -> subprocess.Popen[str]:
        atexit.register(self._stop)
        return subprocess.Popen(
            # -P keeps a sympy.py in the user's folder from being imported.
            [sys.executable, "-P", "-m", "bakeoff.scoring.answers.algebra"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            text=True,
            # Ctrl-C would otherwise end it in the middle of scoring a finished trial.
            start_new_session=True,
        )

    def _stop(self) -> None:
        atexit.unregister(self._stop)
        if process := self._process:
            self._process = None
            with contextlib.suppress(BrokenPipeError), process:
                process.kill()


_WORKER = _Worker()
