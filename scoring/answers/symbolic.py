"""Comparing formulas in a process of their own: a thread that is stuck in sympy cannot be stopped."""

import asyncio
import functools
import json
import subprocess
import sys

from bakeoff.scoring.answers.latex import to_python

SECONDS = 20.0
_MAX_LENGTH = 1000


class Undecided(Exception):
    """The comparison could not be made. The message says why."""


async def same_formula(given: str, reference: str, seconds: float = SECONDS) -> tuple[bool, str]:
    """Whether they are equal, and the normal form of `given`. Raises Undecided."""
    if max(len(given), len(reference)) > _MAX_LENGTH:
        return given == reference, given
    return await asyncio.to_thread(_compared, to_python(given), to_python(reference), seconds)


# Repeats, drafts and other scorers ask about the same pair again.
@functools.lru_cache(maxsize=4096)
def _compared(given: str, reference: str, seconds: float) -> tuple[bool, str]:
    # -P keeps a sympy.py in the user's folder from being imported.
    command = [sys.executable, "-P", "-m", "bakeoff.scoring.answers.algebra"]
    try:
        done = subprocess.run(
            command,
            input=json.dumps([given, reference]),
            capture_output=True,
            text=True,
            timeout=seconds,
            check=True,
        )
        same, canonical = json.loads(done.stdout)
        problem = "the reference cannot be read as a formula"
    except subprocess.TimeoutExpired:
        same, problem = None, f"sympy did not finish in {seconds:g} seconds"
    except subprocess.CalledProcessError as error:
        same, problem = None, "sympy failed: " + error.stderr.strip().rpartition("\n")[2]
    if same is not None:
        return same, canonical
    if given == reference:
        return True, given
    raise Undecided(problem)
