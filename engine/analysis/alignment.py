"""Two trials aligned step by step, and the first point where they differ."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, field
from difflib import SequenceMatcher
from itertools import zip_longest
from typing import Literal, NamedTuple

from bakeoff.core import events as ev
from bakeoff.core.trial import Trial

Kind = Literal["message", "handover", "thinking", "text", "call", "result", "note", "answer", "ending"]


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
    """What the agent said and did, one line per step, leaving out timing, ids and spacing."""
    said = ""
    for event in trial.events:
        match event:
            case ev.Said():
                yield Step("message", " ".join(event.text.split()), event.seq)
            case ev.SpanStarted():
                yield Step("handover", event.recipient or "", event.seq)
            case ev.ModelReplied():
                said = event.reply.text
                yield from _lines("thinking", event.reply.thinking, event.seq)
                yield from _lines("text", said, event.seq)
            case ev.ToolCalled(call=call):
                given = call.malformed or json.dumps(call.arguments, sort_keys=True, ensure_ascii=False)
                yield Step("call", f"{call.name} {given}", event.seq)
            case ev.ToolReturned():
                yield Step("result", event.text.strip(), event.seq)
            case ev.Noted(topic="violation"):
                yield Step("note", event.text, event.seq)
            case ev.Answered(final=True) if event.text.strip() != said.strip():
                yield from _lines("answer", event.text, event.seq)
    if not trial.events:
        yield from _lines("answer", trial.answer or "", 0)
    if trial.status != "ok":
        yield Step("ending", trial.status)


def _lines(kind: Kind, text: str, seq: int) -> Iterator[Step]:
    return (Step(kind, " ".join(line.split()), seq) for line in text.splitlines() if line.strip())
