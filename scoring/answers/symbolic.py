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

from bakeoff.scoring.answers.given import Undecided
from bakeoff.scoring.answers.latex import to_python
from bakeoff.scoring.answers.text import normalised

SECONDS = 10.0
MAX_LENGTH = 1000
_LOCK = threading.Lock()
_WORD = re.compile(
    r"(?<![\\\w{])(?!sqrt|arc|inf|thousand|[a-z]{1,2}illion|(?:sin|cos|tan|log)\w?\b)[A-Za-z]{4,}"
)
_PROSE = re.compile(r"(?<![\\\w])[A-Za-z]{2,} [a-z]{2,}\b")
REWRITE = re.compile(
    r"(?i)\b(?:expand|factor(?:i[sz]e)?\b|simplif|rationali[sz]e|reduce|lowest terms|simplest"
    r"|convert\b|(?:write|express) [^?]{1,40} (?:as|in)\b)"
)
_WORDS = re.compile(r"\$?\\(?:text\w*|mbox)\{[^{}\d]*\}\$?")


def repeats_the_task(given: str, reference: str, prompt: str) -> bool:
    """Whether the task is to rewrite a formula, and the answer is that formula as the task gave it."""
    if not REWRITE.search(prompt) or max(len(given), len(reference), len(prompt)) > MAX_LENGTH:
        return False
    answer = to_python(given)
    pieces = re.split(
        r"(?<![\\\w{])(?!sqrt|sin|cos|tan|log)[A-Za-z]{3,}\b:?|\b(?:in|as|to|of)\b|\$|[.?,](?!\d)", prompt
    )
    return answer != to_python(reference) and any(
        to_python(piece) == answer for piece in pieces if piece.strip()
    )


async def same_formula(given: str, reference: str, seconds: float = SECONDS) -> tuple[bool, str]:
    """Whether they are equal, and a form that equal answers share. Raises Undecided."""
    if _WORDS.fullmatch(reference.strip()):
        return normalised(given) == normalised(reference), normalised(given)
    if max(len(given), len(reference)) > MAX_LENGTH:
        if given == reference:
            return True, given
        if len(reference) > MAX_LENGTH:
            raise Undecided("the reference is too long to be read as a formula")
        return False, given
    if re.fullmatch(r"\d+(?:, ?\d+)+", reference) and re.search(r"\d ?(?:[×*·]|\\times|\\cdot) ?\d", given):
        raise Undecided("it is a product, and the reference is a list")
    in_words = _PROSE.search(given)
    signs = [{*re.findall(r"\w+|[^\w\s,$\\]", text)} for text in (given, reference)]
    among_words = bool(_WORD.search(given)) and signs[1] <= signs[0]
    given, reference = to_python(given), to_python(reference)
    if given == reference:
        return True, reference
    if reference.startswith(f"numeral({given},"):
        raise Undecided("it does not say which base it is in")
    same, normal = await asyncio.to_thread(_compared, given, reference, seconds)
    if isinstance(same, str):
        if in_words and not re.search(r"[\d\\]", given):
            return False, given
        raise Undecided(same)
    if not same and (among_words or (in_words and reference in given)):
        raise Undecided("it holds the reference among other words")
    return same, reference if same else normal


# Repeats, drafts and other scorers ask about the same pair again.
@functools.lru_cache(maxsize=4096)
def _compared(given: str, reference: str, seconds: float) -> tuple[bool | str, str]:
    """Whether the formulas are equal, or else why that is unknown; and the answer's normal form."""
    reply = _ask(json.dumps([given, reference, seconds]))
    if not reply:
        return f"sympy failed or did not finish within {seconds:g} seconds", given
    same, normal = json.loads(reply)
    return same, normal


def _ask(line: str) -> str:
    """The process's reply to one line, or an empty string if it exited instead."""
    with _LOCK:
        if _process().poll() is not None:
            _stop(_process())
        process, reply = _process(), ""
        assert process.stdin and process.stdout
        with contextlib.suppress(BrokenPipeError):
            print(line, file=process.stdin, flush=True)
            reply = process.stdout.readline()
        if not reply:
            _stop(process)
        return reply


@functools.cache
def _process() -> subprocess.Popen[str]:
    """The `algebra` process. It starts when first needed, and again after it has exited on a time-out."""
    process = subprocess.Popen(
        # -P keeps a sympy.py in the user's folder from being imported.
        [sys.executable, "-P", "-m", "bakeoff.scoring.answers.algebra"],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        text=True,
        # Ctrl-C would otherwise end it in the middle of scoring a finished trial.
        start_new_session=True,
    )
    atexit.register(_stop, process)
    return process


def _stop(process: subprocess.Popen[str]) -> None:
    _process.cache_clear()
    with contextlib.suppress(BrokenPipeError), process:
        process.kill()
