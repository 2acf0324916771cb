"""Printing. Text is always literal: no markup, no emoji codes, no control characters."""

import json
import os
import re
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, TextIO

from bakeoff.core.errors import UserError
from bakeoff.core.report import Block
from bakeoff.core.text import literal

if TYPE_CHECKING:
    from rich.console import Console

    from bakeoff.core.experiment import Experiment

_PIPED_WIDTH = 160


def terminal(stream: TextIO | None = None) -> "Console":
    from rich.console import Console

    stream = stream or sys.stdout
    width = None if stream.isatty() or "COLUMNS" in os.environ else _PIPED_WIDTH
    return Console(file=stream, width=width, markup=False, emoji=False, highlight=False)


def say(text: str) -> None:
    print(literal(text))


def remark(text: str) -> None:
    """Prints on standard error, so that standard output holds only results."""
    print(literal(text), file=sys.stderr)


def agreed(warning: str) -> bool:
    """Asks whether to go on. Without a terminal, the answer is yes."""
    if not (sys.stdin.isatty() and sys.stderr.isatty()):
        return True
    print(f"{literal(warning)} Go on? [Y/n] ", end="", file=sys.stderr, flush=True)
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        answer = sys.stdin.readline()
    finally:
        signal.signal(signal.SIGINT, handler)
    return bool(answer) and answer.strip().lower() in ("", "y", "yes")


def print_json(value: object, stream: TextIO | None = None) -> None:
    print(json.dumps(value, indent=2), file=stream)


def print_blocks(*blocks: Block) -> None:
    from bakeoff.console.cli.render import render

    render(terminal(), blocks)


def check_not_input(
    path: Path | None, experiment: "Experiment", folder: Path, config: Path | None = None
) -> None:
    refs = (*experiment.datasets, *experiment.agents, *experiment.tools, *experiment.scorers, str(config))
    inputs = {(folder / name).resolve() for ref in refs for name in (ref, re.sub(r"[#:][^#:/]*$", "", ref))}
    if path and path.is_file() and path.resolve() in inputs:
        raise UserError(f"{path} is one of the run's own files, and would be lost. Give --output another.")


def check_writable(path: Path, database: Path, flag: str = "--output") -> None:
    folder = next(parent for parent in path.absolute().parents if parent.exists())
    if path.is_dir() or not folder.is_dir() or not os.access(path if path.exists() else folder, os.W_OK):
        raise UserError(f"{path} cannot be written. Give {flag} a file in a folder that you can write to.")
    if str(path.resolve()).removesuffix("-wal") == str(database.resolve()):
        raise UserError(f"{path} is the database itself. Give {flag} another file.")


@contextmanager
def writing(path: Path | None, database: Path, flag: str = "--output") -> Iterator[TextIO]:
    """Standard output, or a file that replaces an existing one only once it is complete."""
    if path is None or str(path) == "-":
        yield sys.stdout
        return
    check_writable(path, database, flag)
    path = path.resolve()
    temporary = path.with_name(f".{path.name}.{os.getpid()}") if path.is_file() or not path.exists() else path
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with temporary.open("w", encoding="utf-8", errors="replace", newline="") as stream:
            yield stream
        if temporary != path:
            temporary.replace(path)
    except OSError as error:
        raise UserError(
            f"{path} could not be written: {error.strerror}. Give {flag} another place."
        ) from error
    finally:
        if temporary != path:
            temporary.unlink(missing_ok=True)
