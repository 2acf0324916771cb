"""Taking stock of a workspace. Whatever the agent did to it is a finding, never an error."""

import asyncio
import hashlib
import os
import re
import shutil
from collections.abc import AsyncIterator, Iterator, Mapping
from contextlib import asynccontextmanager, suppress
from dataclasses import replace
from pathlib import Path

from bakeoff.core.errors import ToolError
from bakeoff.core.text import encodable
from bakeoff.tools.sandbox.scratch import Found, excess, walk
from bakeoff.tools.sandbox.shell import Shell, open_shell
from bakeoff.tools.workspace.checks import parse_problems, run_check, run_tests
from bakeoff.tools.workspace.files import CLUTTER, LARGEST, Files, as_text
from bakeoff.tools.workspace.records import Evidence, File, Goal, Outcome, Tests, is_python_test

MOST_FILES = 500
STORED_FILE = 256 << 10
STORED_IN_ALL = 4 << 20
_KEPT = 1 << 20


async def collect(goal: Goal, shell: Shell) -> Evidence:
    found = [
        each for each in await asyncio.to_thread(list, walk(shell.folder, CLUTTER)) if each.kind != "folder"
    ]
    # What is expected comes first, so that no heap of other files can crowd it out.
    wanted = {name.rpartition("/")[2] for name in goal.files}
    found.sort(key=lambda each: each.path.rpartition("/")[2] not in wanted)
    files = await asyncio.to_thread(lambda: list(_files(shell.folder, found[:MOST_FILES], goal)))
    given_tests = {path: text for path, text in goal.starting.items() if is_python_test(path)}
    tests = sorted(
        {*given_tests, *(file.path for file in files if file.digest and is_python_test(file.path))}
    )
    problems: Mapping[str, str] = {}
    if too_much := await asyncio.to_thread(excess, shell.folder, shell.caps.disk):
        reason = f"Not run: the workspace holds {too_much}."
        checks = [Outcome(name=check.name, passed=False, detail=reason) for check in goal.checks]
        tested = Tests(problem=reason) if tests else None
    else:
        checks, tested = [], None
        async with _copy_of(shell, {}) as copy:
            problems = await parse_problems([file.path for file in files if file.digest], copy)
        for check in goal.checks:
            async with _copy_of(shell, {}) as copy:
                checks.append(await run_check(check, copy))
        if tests:
            async with _copy_of(shell, given_tests) as copy:
                tested = await run_tests(tests, copy)
    files = [file.model_copy(update={"problem": problems.get(file.path)}) for file in files]
    return Evidence(
        sandbox=shell.sandbox.name,
        files=tuple(sorted(files, key=lambda file: file.path)),
        unlisted=len(found) - len(files),
        tests=tested,
        checks=tuple(checks),
        keywords={word: _holding(word, files) for word in goal.keywords},
    )


def _files(root: Path, found: list[Found], goal: Goal) -> Iterator[File]:
    room = STORED_IN_ALL
    for each in found:
        file = File(path=encodable(each.path), size=each.size)
        with suppress(OSError):
            if each.kind == "file":
                with (root / each.path).open("rb") as stream:
                    data = stream.read(LARGEST)
                text = as_text(data) if each.size <= LARGEST else None
                stored = text is not None and each.size <= min(STORED_FILE, room)
                room -= each.size * stored
                facts = {
                    "digest": hashlib.sha256(b"%d %b" % (each.size, data)).hexdigest()[:16],
                    "text": text if stored else None,
                    "lines": None if text is None else len(text.splitlines()),
                    "given": text is not None and text == goal.starting.get(each.path),
                }
                file = file.model_copy(update=facts)
        yield file


def _holding(word: str, files: list[File]) -> tuple[str, ...]:
    pattern = re.compile(rf"(?<!\w){re.escape(word)}(?!\w)")
    return tuple(file.path for file in files if word in (file.text or "") and pattern.search(file.text or ""))


@asynccontextmanager
async def _copy_of(shell: Shell, restored: Mapping[str, str]) -> AsyncIterator[Shell]:
    """No check sees what another left behind, and tests that were given run as they were given."""
    async with open_shell(shell.sandbox, replace(shell.caps, kept=_KEPT)) as copy:
        await asyncio.to_thread(_copy, shell.folder, copy.folder, restored)
        yield copy


def _copy(source: Path, target: Path, restored: Mapping[str, str]) -> None:
    for found in walk(source, {"__pycache__"}):
        old, new = source / found.path, target / found.path
        replaced = any(f"{found.path}/".startswith(f"{path}/") for path in restored)
        if replaced or (found.kind == "file" and not os.access(old, os.R_OK)):
            continue
        if found.kind == "folder":
            new.mkdir()
        elif found.kind != "other":
            shutil.copy(old, new, follow_symlinks=False)
    for path, text in restored.items():
        with suppress(ToolError, OSError):  # something is in its way, so pytest will miss it and fail
            Files(target).write_file(path, text)
