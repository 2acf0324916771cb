"""Groups of cases that are alike, and how much a dataset holds beyond the cases that were taken from it."""

from collections.abc import Iterable, Mapping, Sequence

from pydantic import Field

from bakeoff.core.record import Record

NO_GROUPS = "none"
"""As the value of `cluster_by`, it makes cases the sample even where the dataset names groups."""


class Extent(Record):
    """The size of a dataset after its filters, but before `sample` or `max_cases` cut it."""

    cases: int
    values: dict[str, int] = Field(default_factory=dict)
    """How many different values each label has."""


def extent_of(labels: Sequence[Mapping[str, str]]) -> Extent:
    """`labels` holds each case's."""
    names = {name for own in labels for name in own}
    values = {name: len({own.get(name) for own in labels} - {None}) for name in sorted(names)}
    return Extent(cases=len(labels), values=values)


def group_numbers(labels: Iterable[Mapping[str, str]], cluster_by: str) -> list[int]:
    """Each case's group, numbered in order of first appearance. A case without the label is a group of its own."""
    numbers: dict[str | int, int] = {}
    return [numbers.setdefault(own.get(cluster_by, place), len(numbers)) for place, own in enumerate(labels)]
