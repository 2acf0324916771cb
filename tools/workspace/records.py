"""The records of a workspace: the goal that a case sets, and the evidence collected after a trial."""

import re
from typing import Literal, Self

from pydantic import Field

from bakeoff.core.case import Case
from bakeoff.core.record import Record
from bakeoff.core.text import plural
from bakeoff.core.trial import Trial

WORKSPACE = "workspace"
"""The name of the environment, and of its evidence."""


def is_python_test(path: str) -> bool:
    return bool(re.fullmatch(r"test_.*\.py|.*_test\.py|tests\.py", path.rpartition("/")[2]))


class Step(Record):
    source: str
    """The code or command. It is the only part of a check that enters the sandbox."""
    output: str = ""
    raises: str | None = None
    """In Python: the exception's name, and after a colon its message if that matters."""
    status: int = 0
    """In a shell: the exit status."""
    flags: int = 0
    """doctest's options for comparing the output."""


class Check(Record):
    name: str
    language: Literal["python", "shell"]
    steps: tuple[Step, ...]


class Goal(Record):
    """The settings of the environment. An agent sees none of it but the starting files."""

    starting: dict[str, str] = Field(default_factory=dict)
    files: tuple[str, ...] = ()
    """The files that must exist when the agent has finished."""
    inferred: bool = False
    """`files` were found in the goal's prose, so a name without a folder matches in any folder."""
    unsure: tuple[str, ...] = ()
    """Files that the prose names, perhaps without asking for them. They are not expected."""
    wants_tests: bool = False
    wants_program: bool = False
    """The goal asks for a program without naming its file, so tests alone do not meet it."""
    checks: tuple[Check, ...] = ()
    keywords: tuple[str, ...] = ()

    @property
    def summary(self) -> str:
        files = f"expects {', '.join(self.files)}" if self.files else "expects no file by name"
        tests = "; its own tests must pass" if self.wants_tests else ""
        return f"{files}{tests}; {plural(len(self.checks), 'hidden check')}."

    @classmethod
    def of(cls, case: Case) -> Self | None:
        return cls.model_validate(case.environment[WORKSPACE]) if WORKSPACE in case.environment else None


class File(Record):
    path: str
    size: int
    digest: str | None = None
    """None for a link, and for whatever else could not be read."""
    text: str | None = None
    """None if the file is unreadable, binary or too large to store."""
    lines: int | None = None
    given: bool = False
    """It is a starting file, unchanged."""
    problem: str | None = None
    """Why it does not parse."""


class Outcome(Record):
    name: str
    passed: bool
    detail: str = ""


class Tests(Record):
    """The workspace's own tests, under pytest."""

    passed: int = 0
    failed: tuple[str, ...] = ()
    skipped: int = 0
    problem: str | None = None
    """Why they did not run to their end."""
    output: str = ""


class Evidence(Record):
    sandbox: str
    files: tuple[File, ...] = ()
    unlisted: int = 0
    """How many more files there are than `files` lists."""
    tests: Tests | None = None
    """None if there is no Python test file."""
    checks: tuple[Outcome, ...] = ()
    keywords: dict[str, tuple[str, ...]] = Field(default_factory=dict)
    """For each of the goal's keywords, the files that contain it."""

    @classmethod
    def of(cls, trial: Trial) -> Self | None:
        return cls.model_validate(trial.evidence[WORKSPACE]) if WORKSPACE in trial.evidence else None

    def find(self, name: str, *, anywhere: bool) -> File | None:
        near = (file for file in self.files if anywhere and file.path.endswith(f"/{name}"))
        return next((file for file in self.files if file.path == name), next(near, None))
