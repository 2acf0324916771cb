"""What every format's reader is given, and what it returns."""

import json
import re
from dataclasses import dataclass
from pathlib import Path

from pydantic import Field

from bakeoff.core.case import Case
from bakeoff.core.record import Record, fingerprint
from bakeoff.core.score import Measure, Score
from bakeoff.core.text import encodable
from bakeoff.core.trial import Contender, Trial

_SUFFIXES = re.compile(r"(?:\.(?:gz|jsonl?|ndjson|traj|txt|log|eval|atif|trajectory))+$", re.IGNORECASE)
_SWE_BENCH_ID = re.compile(r"[A-Za-z0-9][A-Za-z0-9.-]*__[\w.-]+-\d+")
_GENERIC = re.compile(
    r"traj(?:ectory|ectories|s)?|logs?|outputs?|events|history|results?|agent|", re.IGNORECASE
)


class Log(Record):
    """One attempt at one task. The trial has no run, case id or contender yet."""

    fingerprint: str
    """A hash that is equal for the same attempt, however its file is named, compressed or indented."""
    case: Case
    firm_task: bool = False
    """Whether the task id is reliable: stated in the log or a benchmark's id, not guessed from a file's name."""
    contender: Contender
    trial: Trial
    scores: tuple[Score, ...] = ()
    """The scores that the log itself holds."""
    measures: tuple[Measure, ...] = ()
    primary: str = "correct"
    remarks: tuple[str, ...] = ()
    """Notes for the user on how the log was read. Each is shown after the file's name."""
    config: object = Field(default=None, exclude=True, repr=False)
    """The agent's settings. Searched for secrets, and never stored."""


@dataclass(frozen=True)
class Place:
    """Where a log was found."""

    path: Path
    part: str = ""
    """Where in a file of several logs, such as `line 4`. Empty if the file holds one."""
    takes_name: bool = False
    """Whether this, of the file's several logs, is the one that the file is named after."""

    def __str__(self) -> str:
        return f"{self.path}, {self.part}" if self.part else str(self.path)

    def within(self, part: str) -> "Place":
        return Place(self.path, f"{self.part}, {part}" if self.part else part)

    @property
    def stem(self) -> str:
        return encodable(_SUFFIXES.sub("", self.path.name))

    @property
    def name(self) -> str:
        """The file's name. A generic one like `trajectory.json` gives way to its folder's."""
        names = [self.stem, *(encodable(folder.name) for folder in self.path.absolute().parents)]
        return next((name for name in names if not _GENERIC.fullmatch(name)), "log")

    @property
    def benchmark_id(self) -> str | None:
        """The SWE-bench id in the name of the file or of its folder."""
        folder = encodable(self.path.absolute().parent.name)
        # The folder of a whole experiment joins its settings with `__` too: `model__tasks__t-0.00__install-1`.
        names = (self.name, folder) if folder.count("__") <= 2 else (self.name,)
        return next((found[0] for each in names if (found := _SWE_BENCH_ID.search(each[:200]))), None)

    def task(self, prompt: str, stated: str | None = None) -> tuple[Case, bool]:
        """The case, and whether its id is reliable."""
        if (
            self.part and not self.takes_name
        ):  # the file's name cannot tell its logs apart, so their prompts do
            name = hashed_id(self.name, prompt)
        else:
            name, stated = self.name, stated or self.benchmark_id
        return Case(id=stated or name, task_id=stated or name, prompt=prompt), bool(stated)


def case_of_prompt(prompt: str, *otherwise: object) -> Case:
    """A case whose id follows from the prompt alone, so that the same task pairs across files and systems."""
    name = hashed_id("task", prompt.split() or otherwise)
    return Case(id=name, task_id=name, prompt=prompt)


def is_swe_bench_id(name: str) -> bool:
    return _SWE_BENCH_ID.fullmatch(name[:200]) is not None


def hashed_id(name: object, *content: object) -> str:
    """A task id with a hash of the task, so that different tasks with the same number are never paired."""
    return f"{name}#{fingerprint(*content)[:8]}"


def contender(system: str, model: str | None, *setup: object) -> Contender:
    """The contender of a log. `setup` is any other setting that tells designs apart. Only its hash is stored."""
    options = {"setup": fingerprint(*setup)} if any(each is not None for each in setup) else {}
    return Contender(label=system, agent=system, options=dict(options), logged_model=model or None)


def as_text(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
