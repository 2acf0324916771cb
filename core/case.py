"""Cases and datasets: what is to be done, and what counts as right."""

import re
from typing import Literal

from pydantic import Field, JsonValue

from bakeoff.core.record import Record, fingerprint

AnswerType = Literal["number", "symbolic", "choice", "text"]


def is_free_text(reference: str) -> bool:
    """Whether a right answer could hardly be expected to use the same words."""
    words = reference.split()
    # The full stop of `Jr.` or `D.C.` ends no sentence.
    sentence = (
        len(words) > 3 and reference.endswith((".", "!")) and not re.search(r"\b[A-Z]\w?\w?\.$", reference)
    )
    return len(reference) > 60 or len(words) > 5 or sentence


class ReferenceCall(Record):
    name: str
    arguments: dict[str, JsonValue] | None = None
    """None matches any arguments."""


class Turn(Record):
    prompt: str
    expected: str | None = None
    answer_type: AnswerType = "number"
    calls: tuple[ReferenceCall, ...] | None = None
    """None is no reference; an empty tuple says that no tool should be called."""


class Case(Turn):
    """One task. Its own prompt and references are the first turn."""

    id: str
    followups: tuple[Turn, ...] = ()
    instructions: str = ""
    """The answer format and other demands. Every agent gets them after each turn's prompt."""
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
    """What scorers made once for all contenders, by scorer name."""
    task_id: str | None = None
    """Pairs imported cases whose prompts differ from one system to the next."""

    @property
    def turns(self) -> tuple[Turn, ...]:
        return (self, *self.followups)

    @property
    def key(self) -> str:
        """Equal for the same task in any run, whatever its id or position there."""
        if self.task_id is not None:
            return fingerprint(self.task_id)
        return fingerprint(*((turn.prompt, turn.expected) for turn in self.turns))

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
    """How a file was understood: encoding, fields used, rows passed over. Shown before a run."""
