"""Lining up the cases of several runs by their content."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from bakeoff.core.errors import UserError, suggest
from bakeoff.core.experiment import Run
from bakeoff.engine.store import Store
from bakeoff.engine.store.figures import CaseKey

UNLABELLED = "(none)"


class Cases(NamedTuple):
    rows: list[CaseKey]
    """Each distinct case, as the first run that has it knows it, in order."""
    places: dict[str, dict[str, int]]
    """By run and case id: its index in `rows`. Cases that the filter leaves out have none."""
    labels: list[str]
    """The name of every label, before the filter."""
    copies: int
    """How many cases have the content and the labels of an earlier one in their run."""


def line_up(store: Store, runs: Sequence[Run], wanted: Mapping[str, Sequence[str]]) -> Cases:
    rows: list[CaseKey] = []
    index: dict[tuple[str, int], int] = {}
    places: dict[str, dict[str, int]] = {}
    for run in runs:
        seen: dict[str, int] = {}
        places[run.id] = own = {}
        for case in store.figures.case_keys(run.id):
            # Several logs of one task are repeats of it. A dataset that asks one thing twice may vary
            # the environment, so its second asking meets the second in another run.
            seen[case.key] = 0 if run.origin == "import" else seen.get(case.key, -1) + 1
            own[case.id] = index.setdefault((case.key, seen[case.key]), len(rows))
            if own[case.id] == len(rows):
                rows.append(case)
    labels = sorted({name for case in rows for name in case.labels})
    if wanted:
        kept = {old: new for new, old in enumerate(_matching(rows, wanted, labels))}
        rows = [rows[old] for old in kept]
        places = {
            run: {case: kept[old] for case, old in own.items() if old in kept} for run, own in places.items()
        }
    return Cases(rows, places, labels, _copies(rows))


def check_label(name: str, labels: Sequence[str]) -> None:
    if name not in labels:
        raise UserError(
            f"These cases have no label '{name}'.{suggest(name, labels)} Known: {', '.join(labels) or 'none'}."
        )


def _matching(rows: Sequence[CaseKey], wanted: Mapping[str, Sequence[str]], labels: list[str]) -> list[int]:
    for name, values in wanted.items():
        check_label(name, labels)
        present = list(dict.fromkeys(case.labels.get(name, UNLABELLED) for case in rows))
        for value in values:
            if value not in present:
                listed = ", ".join(present[:12]) + (", …" if len(present) > 12 else "")
                raise UserError(f"No case has {name}={value}.{suggest(value, present)} Known: {listed}.")
    matching = [
        place
        for place, case in enumerate(rows)
        if all(case.labels.get(name, UNLABELLED) in values for name, values in wanted.items())
    ]
    if not matching:
        asked = " and ".join(f"{name}={','.join(values)}" for name, values in wanted.items())
        raise UserError(f"No case has {asked}. Loosen the filter.")
    return matching


def _copies(rows: Sequence[CaseKey]) -> int:
    uses = Counter(case.key for case in rows)
    alike = [(case.key, *sorted(case.labels.items())) for case in rows if uses[case.key] > 1]
    return len(alike) - len(set(alike))
