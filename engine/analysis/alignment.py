"""Two trials aligned step by step, and the first point where they differ."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, field
from difflib import SequenceMatcher
from itertools import zip_longest
from typing import Literal, NamedTuple

from bakeoff.core.events import SpanStarted, ToolCalled
from bakeoff.core.report import PassageKind
from bakeoff.core.transcript import passages
from bakeoff.core.trial import Trial

Kind = PassageKind | Literal["ending"]


@dataclass(frozen=True)
class Step:
    """One thing that an agent said or did. Two steps are equal whoever took them and whenever."""

    kind: Kind
    text: str
    seq: int = field(default=0, compare=False)


class Row(NamedTuple):
    left: Step | None
    right: Step | None

    @property
    def same(self) -> bool:
        return self.left == self.right


class Alignment(NamedTuple):
    rows: list[Row]

    @property
    def first_difference(self) -> int | None:
        """The index of the first row that differs, or None if the trials did the same throughout."""
        return next((index for index, row in enumerate(self.rows) if not row.same), None)


def align(left: Trial, right: Trial) -> Alignment:
    """Pair up equal steps, then pair the steps between them by kind."""
    ours, theirs, rows = list(steps(left)), list(steps(right)), list[Row]()
    # Leave autojunk on, or long trials that repeat a step take quadratic time. It only acts from 200 steps.
    for _, start, end, other_start, other_end in SequenceMatcher(None, ours, theirs).get_opcodes():
        rows += _by_kind(ours[start:end], theirs[other_start:other_end])
    return Alignment(rows)


def _by_kind(ours: list[Step], theirs: list[Step]) -> Iterator[Row]:
    kinds = SequenceMatcher(None, [step.kind for step in ours], [step.kind for step in theirs])
    for _, start, end, other_start, other_end in kinds.get_opcodes():
        yield from map(Row._make, zip_longest(ours[start:end], theirs[other_start:other_end]))


def steps(trial: Trial) -> Iterator[Step]:
    """The transcript in a form to compare: a line at a time, and without timing, ids or spacing."""
    events = {event.seq: event for event in trial.events}
    for kind, _, text, seq, _ in passages(trial):
        match kind, events.get(seq):
            case "task" | "message", _:
                yield Step("message", " ".join(text.split()), seq)
            case "handover", SpanStarted(recipient=recipient):
                yield Step("handover", recipient or "", seq)
            case "call", ToolCalled(call=call):
                given = call.malformed or json.dumps(call.arguments, sort_keys=True, ensure_ascii=False)
                yield Step("call", f"{call.name} {given}", seq)
            case "result" | "violation", _:
                yield Step(kind, text.strip(), seq)
            case "thinking" | "reply" | "answer", _:
                yield from (
                    Step(kind, " ".join(line.split()), seq) for line in text.splitlines() if line.strip()
                )
    if trial.status != "ok":
        yield Step("ending", trial.status)
