"""Running checks in the sandbox, and judging their results outside it.

The code under test is given a check's steps but never what they should give. So there is no verdict in
the sandbox to tamper with: the only way to pass is to produce the expected output.
"""

import json
import re
from collections.abc import Sequence
from importlib.resources import files

from pydantic import TypeAdapter, ValidationError

from bakeoff.core.record import Record
from bakeoff.tools.sandbox.process import Ran
from bakeoff.tools.sandbox.shell import Shell
from bakeoff.tools.workspace.records import Check, Outcome, Step, Tests

_PARSED = (".py", ".json", ".toml", ".xml", ".svg")
_SHOWN = 600
_MOST_ARGUMENTS = 100_000
"""Characters. Linux takes no longer argument than 128 kB."""


class _Result(Record):
    output: str
    raised: tuple[str, ...] = ()
    """The exception's class, then those that it derives from."""
    message: str = ""


async def run_check(check: Check, shell: Shell) -> Outcome:
    fault = await (_python_fault if check.language == "python" else _shell_fault)(check.steps, shell)
    return Outcome(name=check.name, passed=fault is None, detail=fault or "")


async def _python_fault(steps: Sequence[Step], shell: Shell) -> str | None:
    ran = await _inside(shell, "session", [step.source for step in steps])
    lines = ran.out.split("\n")
    for step, line in zip(steps, lines + [""] * len(steps), strict=False):
        try:
            result = _Result.model_validate_json(line)
        except ValidationError:
            return _fault(f">>> {step.source}", step.raises or step.output, _ending(ran))
        name, _, message = (step.raises or "").partition(":")
        if step.raises is None:
            right = not result.raised and _matches(step.output, result.output, step.flags)
        else:
            kind = name.strip().rpartition(".")[2]
            right = kind in result.raised and _matches(message.strip() or "...", result.message, step.flags)
        if not right:
            got = f"{result.raised[0]}: {result.message}" if result.raised else result.output
            return _fault(f">>> {step.source}", step.raises or step.output, got)
    return None


async def _shell_fault(steps: Sequence[Step], shell: Shell) -> str | None:
    for step in steps:
        ran = await shell.script(step.source)
        if ran.status != step.status or not _matches(step.output, ran.out, step.flags):
            expected = f"{step.output}\n[exit {step.status}]" if step.status else step.output
            same_status = ran.status == step.status
            return _fault(f"$ {step.source}", expected, ran.out if same_status else ran.out + _ending(ran))
    return None


def _matches(expected: str, got: str, flags: int) -> bool:
    import doctest

    def tidy(text: str) -> str:
        return "\n".join(line.expandtabs().rstrip() for line in text.rstrip().split("\n")) + "\n"

    flags |= doctest.ELLIPSIS | doctest.DONT_ACCEPT_TRUE_FOR_1
    return doctest.OutputChecker().check_output(tidy(expected), tidy(got), flags)


def _fault(source: str, expected: str, got: str) -> str:
    def short(text: str) -> str:
        text = text.strip() or "nothing"
        return text if len(text) <= _SHOWN else f"{text[: _SHOWN // 2]} … {text[-_SHOWN // 2 :]}"

    return f"{short(source)}\nExpected: {short(expected)}\nGot: {short(got)}"


def _ending(ran: Ran) -> str:
    return f"{ran.err[-_SHOWN:]}[{f'stopped: {ran.stopped}' if ran.stopped else f'exit {ran.status}'}]"


async def run_tests(paths: Sequence[str], shell: Shell) -> Tests:
    """An exit status proves nothing, so they pass only by the count that is reported after the last one."""
    ran = await _inside(shell, "tests", _fitting(paths))
    output = re.sub(r" in \d+\.\d+s\b", "", ran.err[-4000:]).strip()  # the same work, the same evidence
    try:
        return Tests.model_validate_json(ran.out).model_copy(update={"output": output})
    except ValidationError:
        why = f"stopped: {ran.stopped}" if ran.stopped else f"ended early, with exit status {ran.status}"
        return Tests(problem=f"pytest {why}.", output=output)


async def parse_problems(paths: Sequence[str], shell: Shell) -> dict[str, str]:
    """Why each of these that does not parse does not. A parser can be made to crash, so it runs inside."""
    if not (paths := _fitting([path for path in paths if path.lower().endswith(_PARSED)])):
        return {}
    ran = await _inside(shell, "parse", paths)
    try:
        return TypeAdapter(dict[str, str]).validate_json(ran.out)
    except ValidationError:
        return dict.fromkeys(paths, f"The parser did not finish. {_ending(ran)}")


def _fitting(paths: Sequence[str]) -> list[str]:
    room = _MOST_ARGUMENTS
    return [path for path in paths if (room := room - len(json.dumps(path)) - 2) > 0]


async def _inside(shell: Shell, job: str, items: Sequence[str]) -> Ran:
    # -P keeps the workspace off the import path until the script has what it needs.
    script = (files(__package__) / "inside.py").read_text(encoding="utf-8")
    return await shell.run(["python", "-P", "-s", "-c", script, job, json.dumps(items)])
