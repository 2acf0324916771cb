"""Joining datasets, and taking from them the cases that a selection asks for."""

from collections.abc import Mapping, Sequence

from bakeoff.core.case import Case, Dataset
from bakeoff.core.errors import UserError, suggest
from bakeoff.core.experiment import Selection
from bakeoff.core.grouping import extent_of
from bakeoff.core.record import fingerprint

_JOINED_GROUP = "dataset_group"
"""Each dataset may name its groups by another label, so joined datasets get one for them all."""


def join(datasets: Sequence[Dataset]) -> Dataset:
    """Interleaves the datasets, so that a run of the first few cases covers them all."""
    if len(datasets) == 1:
        return datasets[0]
    given = [dataset.name for dataset in datasets]
    names = [f"{name}#{n + 1}" if (n := given[:at].count(name)) else name for at, name in enumerate(given)]
    placed = [
        (
            place,
            case.model_copy(
                update={"id": f"{name}/{case.id}", "labels": _joined_labels(name, dataset, case)}
            ),
        )
        for name, dataset in zip(names, datasets, strict=True)
        for place, case in enumerate(dataset.cases)
    ]
    remarks = [
        f"{name}: {remark}" for name, one in zip(names, datasets, strict=True) for remark in one.remarks
    ]
    primary = datasets[0].primary
    if any(dataset.primary != primary for dataset in datasets):
        remarks.append(f"The datasets have different primary scores. That of the first, {primary}, is used.")
    return Dataset(
        name="+".join(names),
        cases=[case for _, case in sorted(placed, key=lambda pair: pair[0])],
        scorers=tuple(dict.fromkeys(scorer for dataset in datasets for scorer in dataset.scorers)),
        primary=primary,
        remarks=tuple(remarks),
        cluster_by=_JOINED_GROUP if any(dataset.cluster_by for dataset in datasets) else None,
    )


def _joined_labels(name: str, dataset: Dataset, case: Case) -> dict[str, str]:
    group = case.labels.get(dataset.cluster_by or "")
    return case.labels | {"dataset": name} | ({} if group is None else {_JOINED_GROUP: f"{name}/{group}"})


def select(dataset: Dataset, selection: Selection) -> Dataset:
    """Filters, shuffles and then applies `max_cases`, so that asking for more cases only appends."""
    cases = _filtered(dataset, selection.labels) if selection.labels else dataset.cases
    if selection.case_ids:
        cases = by_id(dataset.model_copy(update={"cases": cases}), selection.case_ids).cases
    if selection.shuffle or selection.sample:
        # Unlike random.shuffle, this order survives a new Python and rows added to the file.
        cases = sorted(cases, key=lambda case: fingerprint(selection.seed, case.id))
    extent = extent_of([case.labels for case in cases])
    return dataset.model_copy(update={"cases": cases[: selection.most_cases], "extent": extent})


def by_id(dataset: Dataset, ids: Sequence[str]) -> Dataset:
    """Only these cases, in the dataset's order. With no ids, all of them."""
    known = {case.id: None for case in dataset.cases}
    wanted = {
        id if id in known else _known(id, list(known), f"The chosen cases of {dataset.name} have no '{id}'.")
        for id in ids
    }
    return dataset.model_copy(
        update={"cases": [case for case in dataset.cases if case.id in (wanted or known)]}
    )


def _filtered(dataset: Dataset, wanted: Mapping[str, Sequence[str]]) -> list[Case]:
    cases = dataset.cases
    labels = sorted({label for case in cases for label in case.labels})
    for asked, values in wanted.items():
        label = _known(asked, labels, f"{dataset.name} has no label '{asked}'.")
        present = sorted({case.labels[label] for case in dataset.cases if label in case.labels})
        keep = {_known(value, present, f"No case of {dataset.name} has {label}={value}.") for value in values}
        cases = [case for case in cases if case.labels.get(label) in keep]
    if not cases:
        asked = " and ".join(f"{label}={','.join(values)}" for label, values in wanted.items())
        raise UserError(f"No case of {dataset.name} has {asked}. Loosen the filter.")
    return cases


def _known(word: str, known: list[str], complaint: str) -> str:
    if word in known:
        return word
    same = [other for other in known if other.casefold() == word.casefold()]
    if len(same) == 1:
        return same[0]
    listed = ", ".join(known[:12]) + (", …" if len(known) > 12 else "")
    raise UserError(f"{complaint}{suggest(word, known)} Known: {listed or 'none'}.")
