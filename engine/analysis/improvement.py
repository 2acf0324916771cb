"""The result of a search for better prompts, which is also `improve --json`, and how it reads."""

import shlex
from collections.abc import Iterator, Sequence
from statistics import fmean
from typing import Literal

from pydantic import JsonValue

from bakeoff.core.experiment import Run
from bakeoff.core.record import Record
from bakeoff.core.report import Block, Caveat, Line, Section, Table, fact
from bakeoff.core.search import Proposal, Search, WriterUsage
from bakeoff.core.text import percent
from bakeoff.core.trial import COUNTED
from bakeoff.engine.analysis.comparison.caveats import search_caveat
from bakeoff.engine.analysis.diff import Diff, diff
from bakeoff.engine.analysis.diff.changes import change_blocks
from bakeoff.engine.analysis.diff.report import figures, tally
from bakeoff.engine.run.versions import Version
from bakeoff.engine.store import Store
from bakeoff.engine.store.filters import Filter

HEADER = ("version", "learn", "choose", "test", "")
BIASED = "Only the test is evidence. The winner's other scores chose it, so they flatter it."


class Candidate(Record):
    """The original, or one proposal of the writer."""

    label: str | None
    """None if it was rejected."""
    parent: str | None = None
    branch: str = ""
    """The lines that lead to it in the tree."""
    option: str | None = None
    text: str = ""
    learn: tuple[float, float] | None = None
    """Its parent's mean score and its own, on the few cases that it was written from."""
    choose: float | None = None
    test: float | None = None
    outcome: str = ""

    @property
    def cells(self) -> list[str]:
        means = ("" if mean is None else percent(mean) for mean in (self.choose, self.test))
        learn = " → ".join(map(percent, self.learn or ()))
        return [self.branch + (self.label or "rejected"), learn, *means, self.outcome]


class Improvement(Record):
    run: str
    verdict: Literal["better", "worse", "too close to call"] | None = None
    """For the winner against the original, on the test cases. None until the search has ended."""
    reason: str
    difference: float | None = None
    low: float | None = None
    high: float | None = None
    """The difference and its interval are None if there was no test."""
    original: str
    winner: str | None
    options: dict[str, JsonValue]
    """The winner's; the original's until there is one."""
    diff: Diff | None = None
    """None if there was no test."""
    candidates: tuple[Candidate, ...]
    """Each is followed by its descendants."""
    cases: dict[str, int]
    trials: int
    budget: int
    ended: str
    writer: WriterUsage

    @property
    def spent(self) -> str:
        split = "{learn:,} cases to learn from, {choose:,} to choose on, {test:,} to test on".format(
            **self.cases
        )
        return f"{self.trials:,} of {self.budget:,}; {split}"


def improvement(store: Store, run: Run) -> Improvement:
    search, original = run.search, run.contenders[0]
    assert search
    winner = run.contender(search.winner or original.label)
    stopped = "" if run.going else run.reason
    found = Improvement(
        run=run.id,
        reason=f"{stopped} There is no verdict until the search and its test have ended.".strip(),
        original=original.label,
        winner=search.winner,
        options=winner.options,
        candidates=tuple(_tree(store, run, search)),
        cases=search.split.model_dump(exclude={"budget"}),
        trials=store.trials.begun(run.id),
        budget=search.split.budget,
        ended=search.ended,
        writer=WriterUsage.of(search.writer.ref, [each.usage for each in search.proposals]),
    )
    if run.state != "done":
        return found
    if winner.label == original.label:
        reason = f"No gain: no candidate beat {original.label} on the cases to choose on, so none was tested."
        return found.model_copy(update={"verdict": "too close to call", "reason": reason})
    tested = diff(store, Version(run, original), Version(run, winner))
    warnings = tuple(each for each in tested.warnings if each != search_caveat(run))
    if tested.cases < search.split.test:
        warnings += (f"Only {tested.cases:,} of the {search.split.test:,} test cases have both scores.",)
    tested = tested.model_copy(update={"warnings": warnings})
    copied = tested.model_dump(include={"verdict", "reason", "difference", "low", "high"})
    return found.model_copy(update={**copied, "diff": tested})


def _tree(store: Store, run: Run, search: Search) -> Iterator[Candidate]:
    rows = store.trials.rows(Filter(runs=(run.id,), statuses=COUNTED))
    scores = {(row.contender, row.case): row.score for row in rows if row.score is not None}
    choose, _, test = search.split.parts([case.id for case in store.figures.case_keys(run.id)])

    def mean(label: str, cases: Sequence[str]) -> float | None:
        known = [scores[label, case] for case in cases if (label, case) in scores]
        return fmean(known) if known else None

    def scored(label: str) -> Candidate:
        words = ["original"] * (label == run.contenders[0].label) + ["winner"] * (label == search.winner)
        return Candidate(
            label=label, choose=mean(label, choose), test=mean(label, test), outcome=", ".join(words)
        )

    def proposed(proposal: Proposal, branch: str) -> Candidate:
        known = {**proposal.model_dump(include={"parent", "option", "text"}), "branch": branch}
        if proposal.label is None:
            return Candidate(label=None, outcome=proposal.rejected or "", **known)
        found = scored(proposal.label)
        before, after = mean(proposal.parent, proposal.cases), mean(proposal.label, proposal.cases)
        if before is not None and after is not None:
            known["learn"] = before, after
            if (
                found.choose is None
                and after <= before
                and not (run.going and proposal is search.proposals[-1])
            ):
                known["outcome"] = "no better than its parent"
        return found.model_copy(update=known)

    def below(parent: str, indent: str) -> Iterator[Candidate]:
        children = [each for each in search.proposals if each.parent == parent]
        for each in children:
            last = each is children[-1]
            yield proposed(each, indent + ("└ " if last else "├ "))
            yield from below(each.label, indent + ("  " if last else "│ ")) if each.label else ()

    yield scored(run.contenders[0].label)
    yield from below(run.contenders[0].label, "")


def improvement_blocks(found: Improvement) -> list[Block]:
    blocks: list[Block] = [
        Table(
            "", HEADER, [each.cells for each in found.candidates], [BIASED] * bool(found.diff), last_words=1
        ),
        fact("trials", f"{found.spent}. {found.ended}".strip()),
        fact("writer", found.writer.line),
    ]
    verdict = Line([(found.reason, "strong")])
    if found.diff is None:
        return [*blocks, verdict]
    keep = f"bakeoff versions {found.run} --contender {shlex.quote(found.winner or '')} --save bakeoff.toml"
    results: list[Block] = [Line([tally(found.diff)]), fact("per trial", *figures(found.diff)), verdict]
    return [
        *blocks,
        Section(f"What changed in {found.winner}", change_blocks(found.diff.changes)),
        Section("On the test cases", [*results, *map(Caveat, found.diff.warnings)]),
        Line([f"To keep it: {keep}"]),
    ]
