"""Collects a workspace's evidence: its files, and the results of its tests and of the hidden checks.

Whatever the agent did to the workspace is recorded as evidence, and is never an error. A check runs in the
sandbox, but its expected output stays outside, so the only way to pass is to produce that output.
"""

import asyncio
import hashlib
import json
import os
import re
import shutil
from collections.abc import AsyncIterator, Iterator, Mapping, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import replace
from importlib import resources
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter, ValidationError

from bakeoff.core.errors import ToolError
from bakeoff.core.record import Record
from bakeoff.core.text import encodable
from bakeoff.tools.sandbox.process import CommandResult
from bakeoff.tools.sandbox.scratch import FolderEntry, exceeded_disk_limit, walk
from bakeoff.tools.sandbox.shell import Shell, open_shell
from bakeoff.tools.workspace.files import IGNORED_FOLDERS, LARGEST, Files, as_text
from bakeoff.tools.workspace.records import Check, Evidence, File, Goal, Outcome, Step, Tests, is_python_test

MOST_FILES = 500
STORED_FILE = 256 << 10
STORED_IN_ALL = 4 << 20
_KEPT = 1 << 20
_PARSED = (".py", ".json", ".toml", ".xml", ".svg")
_SHOWN = 600
_MOST_ARGUMENTS = 100_000
"""In characters. Linux limits one command-line argument to 128 kB."""


async def collect(goal: Goal, shell: Shell) -> Evidence:
    entries = await asyncio.to_thread(list, walk(shell.folder, IGNORED_FOLDERS))
    found = [each for each in entries if each.kind != "folder"]
    # Expected files come first, so that they are listed however many other files there are.
    wanted = {name.rpartition("/")[2] for name in goal.files}
    found.sort(key=lambda each: each.path.rpartition("/")[2] not in wanted)
    files = await asyncio.to_thread(lambda: list(_files(shell.folder, found[:MOST_FILES], goal)))
    given_tests = {path: text for path, text in goal.starting.items() if is_python_test(path)}
    readable = [file.path for file in files if file.digest]
    tests = sorted({*given_tests, *filter(is_python_test, readable)})
    problems: Mapping[str, str] = {}
    if too_much := await asyncio.to_thread(exceeded_disk_limit, shell.folder, shell.limits.disk):
        reason = f"Not run: the workspace holds {too_much}."
        checks = [Outcome(name=check.name, passed=False, detail=reason) for check in goal.checks]
        tested = Tests(problem=reason) if tests else None
    else:
        checks, tested = [], None
        async with _copy_of(shell, {}) as copy:
            problems = await _parse_problems(readable, copy)
        for check in goal.checks:
            async with _copy_of(shell, {}) as copy:
                checks.append(await _run_check(check, copy))
        if tests:
            async with _copy_of(shell, given_tests) as copy:
                tested = await _run_tests(tests, copy)
    files = [file.model_copy(update={"problem": problems.get(file.path)}) for file in files]
    return Evidence(
        sandbox=shell.sandbox.name,
        files=tuple(sorted(files, key=lambda file: file.path)),
        unlisted=len(found) - len(files),
        tests=tested,
        checks=tuple(checks),
        keywords={word: _files_containing(word, files) for word in goal.keywords},
    )


def _files(root: Path, found: list[FolderEntry], goal: Goal) -> Iterator[File]:
    room = STORED_IN_ALL
    for each in found:
        facts: dict[str, Any] = {}
        if each.kind == "file":
            with suppress(OSError), (root / each.path).open("rb") as stream:
                data = stream.read(LARGEST)
                facts["digest"] = hashlib.sha256(b"%d %b" % (each.size, data)).hexdigest()[:16]
                if each.size <= LARGEST and (text := as_text(data)) is not None:
                    facts |= {"lines": len(text.splitlines()), "given": text == goal.starting.get(each.path)}
                    if each.size <= min(STORED_FILE, room):
                        facts["text"], room = text, room - each.size
        yield File(path=encodable(each.path), size=each.size, **facts)


def _files_containing(word: str, files: list[File]) -> tuple[str, ...]:
    pattern = re.compile(rf"(?<!\w){re.escape(word)}(?!\w)")
    return tuple(file.path for file in files if word in (file.text or "") and pattern.search(file.text or ""))


@asynccontextmanager
async def _copy_of(shell: Shell, restored: Mapping[str, str]) -> AsyncIterator[Shell]:
    """A shell in a fresh copy, so that no check affects another. `restored` files get their original text back."""
    async with open_shell(shell.sandbox, replace(shell.limits, kept=_KEPT)) as copy:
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


class _Result(Record):
    output: str
    raised: tuple[str, ...] = ()
    """The names of the exception's class and of its base classes."""
    message: str = ""


async def _run_check(check: Check, shell: Shell) -> Outcome:
    failure = await (_python_failure if check.language == "python" else _shell_failure)(check.steps, shell)
    return Outcome(name=check.name, passed=failure is None, detail=failure or "")


async def _python_failure(steps: Sequence[Step], shell: Shell) -> str | None:
    ran = await _run_inside(shell, "session", [step.source for step in steps])
    lines = ran.out.split("\n")
    for step, line in zip(steps, lines + [""] * len(steps), strict=False):
        try:
            result = _Result.model_validate_json(line)
        except ValidationError:
            return _mismatch(f">>> {step.source}", step.raises or step.output, _ending(ran))
        name, _, message = (step.raises or "").partition(":")
        if step.raises is None:
            right = not result.raised and _matches(step.output, result.output, step.flags)
        else:
            kind = name.strip().rpartition(".")[2]
            right = kind in result.raised and _matches(message.strip() or "...", result.message, step.flags)
        if not right:
            got = f"{result.raised[0]}: {result.message}" if result.raised else result.output
            return _mismatch(f">>> {step.source}", step.raises or step.output, got)
    return None


async def _shell_failure(steps: Sequence[Step], shell: Shell) -> str | None:
    for step in steps:
        ran = await shell.script(step.source)
        if ran.status != step.status or not _matches(step.output, ran.out, step.flags):
            expected = f"{step.output}\n[exit {step.status}]" if step.status else step.output
            same_status = ran.status == step.status
            return _mismatch(f"$ {step.source}", expected, ran.out if same_status else ran.out + _ending(ran))
    return None


def _matches(expected: str, got: str, flags: int) -> bool:
    import doctest

    def tidy(text: str) -> str:
        return "\n".join(line.expandtabs().rstrip() for line in text.rstrip().split("\n")) + "\n"

    flags |= doctest.ELLIPSIS | doctest.DONT_ACCEPT_TRUE_FOR_1
    return doctest.OutputChecker().check_output(tidy(expected), tidy(got), flags)


def _mismatch(source: str, expected: str, got: str) -> str:
    def short(text: str) -> str:
        text = text.strip() or "nothing"
        return text if len(text) <= _SHOWN else f"{text[: _SHOWN // 2]} … {text[-_SHOWN // 2 :]}"

    return f"{short(source)}\nExpected: {short(expected)}\nGot: {short(got)}"


def _ending(ran: CommandResult) -> str:
    return f"{ran.err[-_SHOWN:]}[{f'stopped: {ran.stopped}' if ran.stopped else f'exit {ran.status}'}]"


async def _run_tests(paths: Sequence[str], shell: Shell) -> Tests:
    """Run pytest. Only the counts reported after the last test are trusted, because code can exit with any status."""
    ran = await _run_inside(shell, "tests", _within_argument_limit(paths))
    output = re.sub(r" in \d+\.\d+s\b", "", ran.err[-4000:]).strip()  # durations differ between runs
    try:
        return Tests.model_validate_json(ran.out).model_copy(update={"output": output})
    except ValidationError:
        why = f"stopped: {ran.stopped}" if ran.stopped else f"ended early, with exit status {ran.status}"
        return Tests(problem=f"pytest {why}.", output=output)


async def _parse_problems(paths: Sequence[str], shell: Shell) -> dict[str, str]:
    """The syntax error of each file that has one. A file can crash a parser, so parsing is sandboxed too."""
    if not (paths := _within_argument_limit([path for path in paths if path.lower().endswith(_PARSED)])):
        return {}
    ran = await _run_inside(shell, "parse", paths)
    try:
        return TypeAdapter(dict[str, str]).validate_json(ran.out)
    except ValidationError:
        return dict.fromkeys(paths, f"The parser did not finish. {_ending(ran)}")


def _within_argument_limit(paths: Sequence[str]) -> list[str]:
    room = _MOST_ARGUMENTS
    return [path for path in paths if (room := room - len(json.dumps(path)) - 2) > 0]


async def _run_inside(shell: Shell, job: str, items: Sequence[str]) -> CommandResult:
    # -P keeps the workspace off the import path until the script has what it needs.
    script = (resources.files(__package__) / "inside.py").read_text(encoding="utf-8")
    return await shell.run(["python", "-P", "-s", "-c", script, job, json.dumps(items)])
