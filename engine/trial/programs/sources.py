"""Finding the files that make up a program, in any language, by reading what they name."""

import os
import re
from collections.abc import Iterator, Sequence
from itertools import pairwise
from pathlib import Path

CODE = (".py", ".js", ".mjs", ".cjs", ".ts", ".mts", ".rb", ".go", ".java", ".jar", ".php", ".sh", ".ps1")
# JSON, text and log files are left out, because programs commonly write to them.
_PROMPTS = (".md", ".j2", ".jinja", ".prompt", ".toml", ".yaml", ".yml")
_MOST_FILES = 500
_MOST_BYTES_SEARCHED = 1_000_000
_QUOTED = re.compile(r"""["'`]([\w./-]{1,200})["'`]""")
_IMPORTED = re.compile(
    r"^[ \t]*(?:from +(\.{0,5})([\w.]{0,200}) +)?import +([\w., ]{1,200}|\()", re.MULTILINE
)


def source_files(words: Sequence[str], folder: Path) -> list[Path]:
    """The files in a command, and the code and prompt files that those import or name in quotes."""
    waiting = [folder / word for word in words if _is_source(folder / word)]
    # `python -m pack.agent` names a module. `./agent` is the program itself, unless it only interprets the rest.
    modules = (name for flag, name in pairwise(words) if flag == "-m")
    waiting += [file for name in modules for file in _module_files(folder, name.split("."), "__main__")]
    if not waiting and os.path.dirname(words[0]) and os.path.isfile(folder / words[0]):
        waiting = [folder / words[0]]
    found: dict[Path, None] = {}
    while waiting and len(found) < _MOST_FILES:
        if (file := waiting.pop(0).resolve()) not in found:
            found[file] = None
            waiting += filter(_is_source, _named_in(file, folder) if file.suffix in CODE else ())
    return list(found)


def _is_source(path: Path) -> bool:
    is_prompt = path.suffix in _PROMPTS or (
        path.suffix == ".txt" and "prompt" in f"{path.parent.name}{path.stem}"
    )
    return (path.suffix in CODE or is_prompt) and os.path.isfile(path) and os.access(path, os.R_OK)


def _named_in(file: Path, folder: Path) -> Iterator[Path]:
    with file.open("rb") as opened:
        text = opened.read(_MOST_BYTES_SEARCHED).decode(errors="replace")
    for name in _QUOTED.findall(text):
        yield from (place / name for place in (file.parent, file.parent / "prompts", folder))
        if name.startswith("."):  # JavaScript and TypeScript may leave out the suffix
            yield from (file.parent / f"{name.removesuffix('.js')}{suffix}" for suffix in (".js", ".ts"))
    for dots, package, names in _IMPORTED.findall(text) if file.suffix == ".py" else ():
        starts = file.parents[len(dots) - 1 : len(dots)] if dots else (file.parent, folder)
        for start in starts:
            for name in names.split(","):
                yield from _module_files(start, re.findall(r"\w+", f"{package}.{name.split(' as ')[0]}"))


def _module_files(start: Path, parts: Sequence[str], *inner: str) -> Iterator[Path]:
    for depth in range(1, len(parts) + 1):
        place = start.joinpath(*parts[:depth])
        yield from filter(
            _is_source, [Path(f"{place}.py"), *(place / f"{name}.py" for name in ("__init__", *inner))]
        )
