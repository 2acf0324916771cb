"""Finding the files that make up a program, in any language, by reading what they name."""

import glob
import os
import re
from collections.abc import Iterator, Sequence
from itertools import pairwise, product
from pathlib import Path

CODE = (".py", ".js", ".mjs", ".cjs", ".ts", ".mts", ".rb", ".go", ".java", ".jar", ".php", ".sh", ".ps1")
# JSON, text and log files are left out, because programs commonly write to them.
_PROMPTS = (".md", ".j2", ".jinja", ".prompt", ".toml", ".yaml", ".yml")
_PROMPT_WORDS = {"prompt", "systemprompt", "system", "instruction", "persona", "template", "j2", "jinja"}
_OUTPUT_WORDS = {"log", "last", "debug", "dump", "out", "output", "cache", "history", "sent", "tmp"}
_MOST_FILES = 500
_MOST_BYTES_SEARCHED = 1_000_000
_QUOTED = re.compile(r"""["'`]([\w./-]{1,200})["'`]""")
# A file's name in quotes, of which parts may be filled in: "{role}.md", `${role}.md`, "%s.md" or role + ".md".
# The second group shows that the file is opened for writing.
_FILLED_IN = r"\$?\{[^{}\n]{0,80}\}|%s"
_TEXT_FILE = re.compile(
    rf"""["'`]((?:[\w ./-]|{_FILLED_IN}){{0,100}}(?:{"|".join(map(re.escape, (*_PROMPTS, ".txt")))}))["'`]"""
    r"""(, *(?:mode=)?["'][wax]|\)\.write)?"""
)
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
            if file.suffix in CODE:
                waiting += [*filter(_is_source, _named_in(file, folder)), *prompt_files(file, [folder])]
    return list(found)


def prompt_files(code: Path, folders: Sequence[Path]) -> list[Path]:
    """The files that `code` names in quotes, beside it or in `folders`, and that their names show to be prompts.

    Any other file may be one that the code writes, such as a report.
    """
    starts = list(dict.fromkeys([code.parent, *folders]))
    text = _text_of(code)
    inner = {name.strip("/") for name in _QUOTED.findall(text) if _is_prompt(name) and "." not in name}
    found, written = set[Path](), set[Path]()
    for name, writes in set(_TEXT_FILE.findall(text)):
        pattern = re.sub(rf"(?:{_FILLED_IN})+|^(?=\.\w+$)", "*", name).removeprefix("*/").lstrip("/")
        for start, within in product(starts, {"", "prompts", *inner}):
            for each in glob.glob(os.path.join(within, pattern), root_dir=start):
                if (start.name == "prompts" or _is_prompt(each)) and _is_readable(start / each):
                    (written if writes else found).add((start / each).resolve())
    return sorted(found - written)[:_MOST_FILES]


def _is_prompt(name: str) -> bool:
    words = {word.removesuffix("s") for word in re.findall(r"[a-z]+2?", name.lower())}
    return bool(words & _PROMPT_WORDS) and not words & _OUTPUT_WORDS


def _is_source(path: Path) -> bool:
    return path.suffix in (*CODE, *_PROMPTS) and _is_readable(path)


def _is_readable(path: Path) -> bool:
    return os.path.isfile(path) and os.access(path, os.R_OK)


def _text_of(file: Path) -> str:
    with file.open("rb") as opened:
        return opened.read(_MOST_BYTES_SEARCHED).decode(errors="replace")


def _named_in(file: Path, folder: Path) -> Iterator[Path]:
    text = _text_of(file)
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
