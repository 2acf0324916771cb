"""Task families: kinds of task, such as goals or venues, that add to bakeoff through hooks.

The engine and the console know no family by name. A package registers a `Family`, or a list of them,
as an entry point in the group `bakeoff.families`. Every hook is optional.
"""

import functools
import os
from collections.abc import Awaitable, Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

from pydantic import JsonValue

from bakeoff.core import registry
from bakeoff.core.case import Case, Dataset
from bakeoff.core.errors import UserError
from bakeoff.core.experiment import Experiment, Run, Selection
from bakeoff.core.judge import Judge
from bakeoff.core.report import Block, Section
from bakeoff.core.score import Score, Scorer
from bakeoff.core.trial import Limits, Trial


class CheckContext(Protocol):
    """What a family's check can use before the first trial."""

    run: Run
    scorers: Mapping[str, Scorer]

    def judge(self) -> Judge:
        """The run's judge. Its `name` is None if the run has none."""

    def tell(self, text: str) -> None:
        """Show the user a remark."""

    def warn(self, warnings: Sequence[str]) -> None:
        """Show these warnings and, where someone can answer, ask whether to go on. Raises UserError if not."""

    def keep(self, case: Case, name: str, value: JsonValue) -> None:
        """Store a value with the case. Scorers and reports find it in `case.prepared[name]`."""


class StoredRun(Protocol):
    """What a family's report can read."""

    run: Run

    def cases(self) -> list[Case]:
        """The run's cases that belong to the family."""

    def trials(self) -> Iterator[Trial]:
        """The trials on those cases that have ended, with their events, read one at a time."""

    def trial(self, trial_id: int) -> Trial: ...

    def scores(self, trial: Trial) -> dict[str, Score]: ...

    def verdict(self) -> str:
        """The paired test's verdict. A report must not name a winner in any other way."""

    def judge_usage(self) -> list[str]:
        """One sentence for each judge, on its calls, tokens and cost."""


@dataclass(frozen=True)
class Family:
    name: str
    """Its report is in the JSON export as `NAME_report`."""
    title: str
    """The name of its report's tab in the console."""
    owns: Callable[[Case], bool]
    """Whether a case belongs to the family. The hooks below are called only for such cases."""
    marks: Callable[[Case], bool] = lambda _: False
    """Whether the family's scorer can say how well a case was done, although it has no reference answer."""
    recognises: Callable[[str], bool] = lambda _: False
    """Whether `read` should be given this `--dataset` value. It is asked of every path, so keep it quick."""
    read: Callable[[str, Selection], Dataset] | None = None
    folder_files: str = ""
    """The files that it reads from a folder, for the message about a folder without any: `goals (*.md)`."""
    check: Callable[[Sequence[Case], CheckContext], Awaitable[None]] | None = None
    """Runs before the first trial, and on cases that are added later. Raise UserError to refuse the run."""
    report: Callable[[StoredRun], Iterable[Block]] | None = None
    """Shown by `compare`, in the console and in exported reports."""
    in_run: Callable[[Run], bool] | None = None
    """A quick test for whether a run has such cases. Without it, the run's cases are searched."""
    trial_sections: Callable[[Case, Trial, Mapping[str, Score]], Iterable[Section]] | None = None
    """Shown on a trial's page, and by `show --case`."""
    label_order: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """The order in which tables list the values of these labels."""
    grid: tuple[str, ...] = ()
    """Two labels. The console's comparison opens on the score by those of them in which the cases differ."""
    limits: Mapping[str, float] = field(default_factory=dict)
    """Higher defaults for fields of `Limits`, on the datasets that it recognises."""
    prompt_file: str = "prompt.md"
    """What a case's prompt is called in an export to a folder."""
    export_files: Callable[[Case, Trial], Iterable[tuple[str, str]]] = lambda _case, _trial: ()
    """Further files for a trial's folder in that export, as pairs of a relative path and its text."""


def lazy(target: str) -> Callable[..., Any]:
    """A hook that imports `module:function` when it is first called, so that start-up stays quick."""
    return lambda *arguments: registry.Entry(target, "", target).load()(*arguments)


@functools.cache
def families() -> list[Family]:
    """Built-in ones first. A broken package is an error, since a run would skip its checks unnoticed."""
    found: list[Family] = []
    for point in registry.entry_points("bakeoff.families"):
        target = point.load()
        found += target if isinstance(target, list | tuple) else [target]
        if not all(isinstance(each, Family) for each in found):
            raise UserError(f"{point.target} is no Family. Repair or uninstall the package that provides it.")
    return found


def with_default_limits(experiment: Experiment) -> Experiment:
    """Fills the limits that were not set with the highest defaults of its datasets. They still count as not set."""
    given, registered = experiment.limits.model_fields_set, registry.entries("dataset")
    values = dict(experiment.limits)
    for dataset in () if experiment.question else experiment.datasets:
        readers = (
            each for each in families() if each.limits and each.recognises(os.path.expanduser(dataset))
        )
        if source := registered.get(dataset) or next(readers, None):
            for name in source.limits.keys() - given:
                values[name] = max(values[name] or 0, source.limits[name])
    return experiment.model_copy(update={"limits": Limits.model_construct(set(given), **values)})


def family_of(case: Case) -> Family | None:
    return next((family for family in families() if family.owns(case)), None)


def trial_sections(case: Case, trial: Trial, scores: Mapping[str, Score]) -> Iterator[Section]:
    for family in families():
        if family.trial_sections and family.owns(case):
            yield from (each for each in family.trial_sections(case, trial, scores) if each.blocks)
