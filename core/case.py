"""Cases and datasets: what is to be done, and what counts as right."""

import re
from typing import Literal

from pydantic import Field, JsonValue

from bakeoff.core.checks import CaseCheck
from bakeoff.core.decoding import GUESSED
from bakeoff.core.grouping import Extent
from bakeoff.core.record import Record, fingerprint

AnswerType = Literal[
    "number", "quantity", "symbolic", "date", "time", "boolean", "code", "choice", "list", "set", "text"
]
"""A `list` has an order, and a `set` has none."""
NUMERIC: tuple[AnswerType, ...] = ("number", "quantity")
DateOrder = Literal["dmy", "mdy"]


def is_free_text(reference: str) -> bool:
    """Whether a reference is so long that a right answer is unlikely to use the same words."""
    words = reference.split()
    # The full stop of `Jr.` or `D.C.` does not end a sentence.
    sentence = (
        len(words) > 3 and reference.endswith((".", "!")) and not re.search(r"\b[A-Z]\w?\w?\.$", reference)
    )
    return len(reference) > 60 or len(words) > 5 or sentence


def is_warning(remark: str) -> bool:
    """Whether a remark says that scores may be wrong, rather than only how a file was read."""
    return "Warning: " in remark or remark.startswith("Warning about") or GUESSED in remark


class ReferenceCall(Record):
    name: str
    arguments: dict[str, JsonValue] | None = None
    """None matches any arguments."""


class Turn(Record):
    prompt: str
    expected: str | None = None
    answer_type: AnswerType = "number"
    calls: tuple[ReferenceCall, ...] | None = None
    """The tool calls expected. None means that there is no reference; empty, that no tool should be called."""
    checks: tuple[CaseCheck, ...] = ()
    """Further conditions on the reply. It is correct only if all of them hold."""
    alternatives: tuple[str, ...] = ()
    """Other answers that are as right as `expected`."""
    wrong_answers: tuple[str, ...] = ()
    """Texts that resemble `expected` but are known to be wrong, such as the other labels of its column."""
    date_order: DateOrder | None = None
    """How a date such as 3/5/2024 is read. None if that is not known."""

    @property
    def references(self) -> tuple[str, ...]:
        """Every right answer."""
        return () if self.expected is None else (self.expected, *self.alternatives)


class Case(Turn):
    """One task. Its own prompt and references are the first turn."""

    id: str
    followups: tuple[Turn, ...] = ()
    instructions: str = ""
    """The answer format and other requirements. They are appended to each turn's prompt, for every agent."""
    labels: dict[str, str] = Field(default_factory=dict)
    environment: dict[str, dict[str, JsonValue]] = Field(default_factory=dict)
    """Registered environments to open for each trial, with their settings."""
    choices: tuple[str, ...] = ()
    """The options A, B, ... of a multiple-choice case. The prompt lists them; `expected` is a letter."""
    tolerance: float | None = None
    """The largest absolute difference at which a number is still right."""
    steps: int | None = None
    """How many steps the reference solution takes."""
    prepared: dict[str, JsonValue] = Field(default_factory=dict)
    """The result of each scorer's `prepare`, by scorer name. All contenders share it."""
    task_id: str | None = None
    """The task's id in an imported log. It matches cases whose prompts differ from one system to the next."""
    uncorrected_key: str | None = None
    """If a person corrected a reference, the key that the case has in its dataset."""

    @property
    def turns(self) -> tuple[Turn, ...]:
        return (self, *self.followups)

    @property
    def key(self) -> str:
        """A hash that is equal for the same task in any run, whatever the case's id or position there."""
        if self.task_id is not None:
            return fingerprint(self.task_id)
        checks = [one.model_dump(exclude_defaults=True) for turn in self.turns for one in turn.checks]
        return fingerprint(*((turn.prompt, turn.expected) for turn in self.turns), *checks)

    def text(self, turn: Turn) -> str:
        """What an agent is told in that turn."""
        return f"{turn.prompt}\n\n{self.instructions}" if self.instructions else turn.prompt


class Dataset(Record):
    name: str
    cases: list[Case]
    scorers: tuple[str, ...] = ("answer", "process", "diagnosis", "conduct")
    primary: str = "correct"
    """The score that verdicts are about unless another is asked for."""
    remarks: tuple[str, ...] = ()
    """How the file was read: its encoding, the fields used and the rows skipped. Shown before a run."""
    cluster_by: str | None = None
    """A label whose cases are variants of one task. Verdicts then take its groups as the sample."""
    extent: Extent | None = None
    """bakeoff sets this when it selects the cases."""
