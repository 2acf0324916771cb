"""Scores, and the base class of scorers."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Literal, Self

from pydantic import Field, JsonValue

from bakeoff.core.case import Case
from bakeoff.core.record import Record
from bakeoff.core.trial import Trial

_IN_WORDS = {
    "trajectory_exact_match": "exactly the expected calls",
    "trajectory_in_order_match": "expected calls, in order",
    "trajectory_any_order_match": "expected calls, in any order",
    "trajectory_precision": "calls that were expected",
    "trajectory_recall": "expected calls that were made",
    "trajectory_single_tool_use": "used the named tool",
    "trajectory_call_success": "expected calls that worked",
    "tool_call_count": "tool calls",
    "response_match": "agrees with the reference",
    "loop_detection": "repeated actions",
    "combined_vs_best": "share of the best choice",
    "combined_vs_found": "share of the best found",
    "cost_usd": "cost",
}


def score_words(name: str) -> str:
    """A score's name as screens and reports show it. Flags, files and JSON use the name itself."""
    return _IN_WORDS.get(name, name.replace("_", " "))


class Measure(Record):
    """What a named score means."""

    name: str
    unit: Literal["share", "count", "tokens", "seconds", "usd", "number", "category"] = "share"
    """A share runs from 0 to 1. A category has a label instead of a value."""
    better: Literal["higher", "lower"] | None = "higher"
    """None for plain counts, which have no winner."""
    summary: str = ""


class Score(Record):
    name: str
    state: Literal["scored", "not_applicable", "unscored"] = "scored"
    value: float | None = Field(default=None, allow_inf_nan=False)
    label: str | None = None
    reason: str = ""
    events: tuple[int, ...] = ()
    """The `seq` of each event that the reason is about."""
    details: dict[str, JsonValue] = Field(default_factory=dict)
    # The engine fills in the rest.
    scorer: str = ""
    version: str = ""
    settings: dict[str, JsonValue] = Field(default_factory=dict)
    judge: str | None = None

    @classmethod
    def not_applicable(cls, name: str, reason: str) -> Self:
        return cls(name=name, state="not_applicable", reason=reason)

    @classmethod
    def unscored(cls, name: str, reason: str) -> Self:
        return cls(name=name, state="unscored", reason=reason)


class Scorer(ABC):
    """Reads a case and a finished trial. It never sees a live environment.

    It is given every trial that counts, also those without an answer (`truncated`, `limit`, `failed`),
    and returns one score for each of its measures.
    """

    version: str = "1"
    measures: Sequence[Measure] = ()

    def settings(self) -> dict[str, JsonValue]:
        """The settings that affect its scores. They are stored with each score."""
        return {}

    async def prepare(self, case: Case) -> JsonValue:
        """Runs once per case before any trial. The result is stored in `case.prepared`, by scorer name."""
        return None

    @abstractmethod
    async def score(self, case: Case, trial: Trial) -> list[Score]: ...
