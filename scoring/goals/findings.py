"""Holding the evidence of a workspace against its goal."""

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

from bakeoff.core.text import one_line, plural
from bakeoff.tools.workspace.records import Evidence, Goal, is_python_test

Cause = Literal["missing file", "does not parse", "failed check", "own tests"]

_OTHER_TEST = re.compile(
    r"(?:\b|_)(?:tests?|spec)(?:\b|_).*\.(?:m?js|tsx?|jsx|go|rs|rb|java|c|cpp|sh)$", re.I
)
_NO_PROGRAM = re.compile(r"(?:^|/)(?:\.|conftest\.py$)|\.(?:md|rst|txt|ini|cfg|toml|pyc)$")


class Finding(NamedTuple):
    name: str
    passed: bool | None
    """None where it cannot be told."""
    detail: str
    cause: Cause
    """What it is called if it failed."""

    @property
    def line(self) -> str:
        verdict = {True: "passed", False: "FAILED", None: "not checked"}[self.passed]
        return f"{self.name}: {verdict}. {self.detail}".strip()


def findings(goal: Goal, evidence: Evidence) -> list[Finding]:
    checks = (Finding(each.name, each.passed, each.detail, "failed check") for each in evidence.checks)
    return [*(_file(name, goal, evidence) for name in goal.files), *checks, *_tests(goal, evidence)]


def _file(name: str, goal: Goal, evidence: Evidence) -> Finding:
    file = evidence.find(name, anywhere=goal.inferred)
    if file is None or file.digest is None:
        return Finding(
            name, False, "It is not a readable file." if file else "It is missing.", "missing file"
        )
    blank = file.size == 0 or (file.text is not None and not file.text.strip())
    if blank and name.rpartition("/")[2] not in ("__init__.py", "py.typed", ".gitkeep", "requirements.txt"):
        return Finding(name, False, "It is empty.", "missing file")
    if file.problem:
        return Finding(name, False, f"It does not parse. {file.problem}", "does not parse")
    return Finding(name, True, "", "missing file")


def _has_program(evidence: Evidence) -> bool:
    return evidence.unlisted > 0 or any(
        file.size
        and (file.text is None or file.text.strip())
        and not is_python_test(file.path)
        and not _NO_PROGRAM.search(file.path)
        for file in evidence.files
    )


def _tests(goal: Goal, evidence: Evidence) -> Iterator[Finding]:
    def found(passed: bool | None, detail: str) -> Finding:
        return Finding("Its own tests", passed, detail, "own tests")

    tests = evidence.tests
    if tests and tests.problem:
        yield found(False, tests.problem)
    elif tests and tests.failed:
        names = one_line(", ".join(tests.failed), 200)
        yield found(False, f"{tests.passed:,} passed, and {len(tests.failed):,} failed: {names}")
    elif tests and tests.passed and goal.wants_program and not _has_program(evidence):
        yield Finding("Its own tests", False, "There is no code for them to test.", "missing file")
    elif tests and tests.passed:
        skipped = f", {tests.skipped:,} skipped" if tests.skipped else ""
        yield found(True, f"{plural(tests.passed, 'test')} passed{skipped}.")
    elif goal.wants_tests and not tests and any(_OTHER_TEST.search(file.path) for file in evidence.files):
        yield found(None, "Only Python tests are run. A hidden check can run others.")
    elif goal.wants_tests:
        yield found(False, "pytest ran no test." if tests else "There is no test file.")
