"""What went wrong in trials: missed, wrong and failed tool calls, failed checks, and the causes people gave."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from bakeoff.core.checks import CaseCheck
from bakeoff.core.experiment import Run
from bakeoff.core.text import one_line
from bakeoff.engine.store import Store
from bakeoff.engine.store.filters import Filter
from bakeoff.scoring.trajectory import Row, aligned_turns, same_json

Source = Literal["person", "calls", "checks", "judge"]
THEME = "failure_theme"
"""The category score that holds a trial's theme."""
_EXPECTED_CALLS = str(CaseCheck(kind="reference_calls"))
_FORBID_EXTRA_CALLS = ("trajectory_exact_match", "trajectory_precision")


class Finding(NamedTuple):
    source: Source
    text: str
    """The same for every trial in which the same thing went wrong."""


def findings_of(store: Store, run: Run, wrong: Sequence[int], score: str = "") -> dict[int, list[Finding]]:
    """By trial, what is known to have gone wrong in these trials of a run. Those with nothing are left out."""
    found: defaultdict[int, list[Finding]] = defaultdict(list)
    for trial, mark in store.marks.of_trials(wrong).items():
        found[trial] += [Finding("person", mark.cause)] * bool(mark.cause)
    names_only = bool(run.experiment.scorer_settings.get("trajectory", {}).get("names_only"))
    for whole in map(store.trials.get, store.figures.with_reference_calls(wrong)):
        for rows in aligned_turns(store.runs.case(run.id, whole.case), whole, names_only):
            strict = (score or run.primary) in _FORBID_EXTRA_CALLS or not any(r.reference for r in rows or ())
            found[whole.id] += [Finding("calls", text) for row in rows or () for text in _faults(row, strict)]
    for trial, tool in store.figures.failed_calls(wrong):
        found[trial].append(Finding("calls", f"{one_line(tool)} raised"))
    for trial, check in store.figures.failed_checks(wrong):
        demand = re.sub(r"^turn \d+: ", "", check)
        # The trial's cause says more about its answer, and the findings above about its calls.
        said = demand == _EXPECTED_CALLS and any(each.source == "calls" for each in found[trial])
        if demand != "the reference answer" and not said:
            found[trial].append(Finding("checks", f"failed check: {one_line(demand, 120)}"))
    for trial, theme in store.figures.categories(wrong, THEME).items():
        found[trial] = found[trial] or [Finding("judge", theme)]
    return {trial: list(dict.fromkeys(own)) for trial, own in found.items() if own}


def trials_with(store: Store, run: Run, text: str) -> list[int]:
    """The trials whose cause, or one of whose findings, holds this text."""
    found = findings_of(store, run, list(store.trials.ids(Filter(runs=(run.id,), wrong=True))))
    having = {
        trial for trial, own in found.items() if any(text.casefold() in each.text.casefold() for each in own)
    }
    return sorted(having | set(store.trials.ids(Filter(runs=(run.id,), cause=text))))


def _faults(row: Row, strict: bool) -> Iterator[str]:
    """Calls beyond the reference are faults only if `strict`."""
    if row.reference and row.kind == "missing":
        yield f"skipped {one_line(row.reference.name)}"
    if row.made is None:
        return
    tool = one_line(row.made.name)
    if row.kind == "out_of_order":
        yield f"{tool} out of order"
    elif row.kind == "extra" and strict:
        yield f"extra call of {tool}"
    elif row.kind == "other_arguments" and row.made.malformed is not None:
        yield f"unreadable arguments for {tool}"
    elif row.kind == "other_arguments" and row.reference:
        wanted, given = row.reference.arguments or {}, row.made.arguments
        for name in wanted | given:
            if name not in wanted or name not in given:
                yield f"{'extra' if name in given else 'missing'} {tool}.{one_line(name)}"
            elif not same_json(wanted[name], given[name]):
                yield f"wrong {tool}.{one_line(name)}"
