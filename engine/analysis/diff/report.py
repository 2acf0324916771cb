"""The record that `diff` returns, which is also `diff --json`, and how it reads."""

from collections.abc import Callable
from typing import Literal

from bakeoff.core.record import Record
from bakeoff.core.report import Block, Caveat, Line, Section, Span, dotted, fact
from bakeoff.core.score import score_words
from bakeoff.core.text import count, dollars, duration, one_line, plural, quantity
from bakeoff.engine.analysis.diff.changes import Change, change_blocks

_IDS_SHOWN = 30


class Side(Record):
    """One version. Its figures are means per trial, over the cases that both versions have a score for."""

    run: str
    label: str
    tag: str | None
    note: str
    mean: float | None
    tokens: float | None
    seconds: float | None
    cost_usd: float | None

    @property
    def name(self) -> str:
        return f"{self.label} ({self.run}{f', {self.tag}' if self.tag else ''})"


class Diff(Record):
    before: Side
    after: Side
    score: str
    unit: str
    changes: tuple[Change, ...]
    cases: int
    """How many cases both versions have a score for."""
    failed: int | None
    """How many of those were wrong before. None unless every case is simply right or wrong."""
    fixed: tuple[str, ...]
    """The ids of the cases whose score, averaged over repeats, got better."""
    broken: tuple[str, ...]
    not_run: int
    """If cases were picked, how many others there are."""
    versions_tried: int
    """How many new versions of this agent have been run on these cases. A gain must allow for that many tries."""
    verdict: Literal["better", "worse", "too close to call"] | None = None
    """For after against before."""
    reason: str = ""
    """The verdict as a sentence, or why there is none."""
    difference: float | None = None
    """The score after minus the score before."""
    low: float | None = None
    high: float | None = None
    warnings: tuple[str, ...] = ()


def tally(found: Diff) -> str:
    """What was fixed and broken, in a sentence. Empty while no case has both scores."""
    fixed, broken = len(found.fixed), len(found.broken)
    if not found.cases:
        return ""
    if found.failed is None:
        return f"Better on {fixed:,} and worse on {broken:,} of {plural(found.cases, 'case')}."
    passed = found.cases - found.failed
    parts = [f"fixed {fixed:,} of the {plural(found.failed, 'case')} that failed"] * bool(found.failed)
    parts += [f"broke {broken:,} of the {passed:,} that passed"] * bool(passed)
    return f"{', and '.join(parts).capitalize()}."


def figures(found: Diff) -> list[Span]:
    """The score, and the tokens, time and cost of a trial, each as `before → after`."""
    writers: dict[str, tuple[str, Callable[[float], str]]] = {
        "mean": (
            "right" if found.score == "correct" else score_words(found.score),
            lambda value: quantity(value, found.unit),
        ),
        "tokens": ("tokens", count),
        "seconds": ("time", duration),
        "cost_usd": ("cost", dollars),
    }
    parts = []
    for field, (name, write) in writers.items():
        before, after = getattr(found.before, field), getattr(found.after, field)
        # The mean of picked cases would read as a gain.
        shown = found.verdict is not None if field == "mean" else before or after
        if shown and before is not None and after is not None:
            change = f" ({after / before - 1:+.0%})" if before and field != "mean" else ""
            parts.append(f"{name} {write(before)} → {write(after)}{change}")
    return dotted(*parts)


def diff_blocks(found: Diff) -> list[Block]:
    sides = found.before, found.after
    results: list[Block] = [Line([(tally(found), "strong")])] * bool(found.cases)
    for name, ids in (("fixed", found.fixed), ("broken", found.broken)):
        more = f" and {len(ids) - _IDS_SHOWN:,} more" if len(ids) > _IDS_SHOWN else ""
        results += [fact(name, ", ".join(ids[:_IDS_SHOWN]) + more)] * bool(ids)
    if spans := figures(found):
        results.append(fact("per trial", *spans))
    return [
        Line([(f"{sides[0].name} → {sides[1].name}", "strong")]),
        *(fact(each.run, one_line(each.note, 300)) for each in sides if each.note),
        Section("What changed", change_blocks(found.changes)),
        Section("What it did", [*results, Line([found.reason]), *map(Caveat, found.warnings)]),
    ]
