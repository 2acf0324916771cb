"""An experiment's cases: those of its datasets, or those that the Python API was given."""

from collections import Counter
from collections.abc import Iterable, Mapping
from string import ascii_uppercase
from typing import Any, TypeVar

from pydantic_core import to_jsonable_python

from bakeoff.core.case import Case, Dataset, Turn
from bakeoff.core.errors import UserError, suggest
from bakeoff.core.experiment import Experiment, Selection
from bakeoff.core.grouping import NO_GROUPS
from bakeoff.datasets.load import Progress, load, table_of_cases
from bakeoff.datasets.selecting import select
from bakeoff.datasets.wording import dataset_of
from bakeoff.engine.trial.user_code import in_memory

_FORMS = 'Pass a list of dicts such as {"question": …, "answer": …}, a list of Case, or a Dataset.'
_T = TypeVar("_T", bound=Turn)


def dataset_for(selection: Selection, progress: Progress | None = None) -> Dataset:
    if selection.datasets != (in_memory.CASES,):
        return load(selection, progress)
    if in_memory.is_missing(in_memory.CASES):
        raise UserError(
            "The cases were passed from Python, and only those that the run took are stored. "
            "To add more, pass them all again: bakeoff.resume_sync(RUN, cases=…, max_cases=…)"
        )
    dataset = _as_dataset(in_memory.get(in_memory.CASES), selection)
    if not dataset.cases:
        raise UserError(f"cases= is empty. {_FORMS}")
    if twice := [id for id, count in Counter(case.id for case in dataset.cases).items() if count > 1]:
        raise UserError(f"Two cases have the id '{twice[0]}'. Give each its own.")
    return select(dataset, selection)


def cluster_label(experiment: Experiment, dataset: Dataset) -> str | None:
    """The label whose groups are the sample. None if there is none, or if the filter keeps just one group."""
    asked, labels = experiment.cluster_by, sorted({name for case in dataset.cases for name in case.labels})
    if asked not in (None, NO_GROUPS, *labels):
        raise UserError(
            f"{dataset.name} has no label '{asked}' to cluster by.{suggest(asked or '', labels)} "
            f"Known: {', '.join(labels) or 'none'}."
        )
    label = asked or dataset.cluster_by
    return None if label in (None, NO_GROUPS) or len(experiment.labels.get(label or "", ())) == 1 else label


def _as_dataset(given: Any, selection: Selection) -> Dataset:
    from bakeoff.datasets.files.table import Document
    from bakeoff.datasets.tabular import to_dataset

    if isinstance(given, Dataset):
        return given.model_copy(update={"cases": [*map(_typed, given.cases)]})
    if isinstance(given, str | Mapping | Case) or not isinstance(given, Iterable):
        raise UserError(f"cases= cannot be a {type(given).__name__}. {_FORMS} A file goes in datasets=.")
    items = list(given)
    if all(isinstance(each, Case) for each in items):
        return dataset_of("cases", [*map(_typed, items)])
    if not all(isinstance(each, Mapping) for each in items):
        raise UserError(
            f"cases= holds {' and '.join(sorted({type(each).__name__ for each in items}))}. {_FORMS}"
        )
    # As JSON values, so that the rows are read just as a file's are, and the user's dicts are left alone.
    rows = to_jsonable_python([dict(each) for each in items], fallback=_plain)
    return to_dataset("cases", table_of_cases(Document("cases", rows, []), selection), selection)


def _typed(turn: _T) -> _T:
    """Where Python code gave no `answer_type`, the reference decides it, as it does in a file."""
    from bakeoff.core.answers.kinds import kind_of
    from bakeoff.datasets.choices import Options, listed_in, place_named

    changes: dict[str, Any] = {}
    if turn.expected and "answer_type" not in turn.model_fields_set:
        offered = turn.choices if isinstance(turn, Case) else ()
        listed = offered or listed_in(turn.prompt)
        place = place_named(turn.expected, Options(listed))
        if place is not None:
            changes["expected"] = ascii_uppercase[place]
            changes |= {"choices": listed} if isinstance(turn, Case) else {}
        changes["answer_type"] = "choice" if offered or changes else kind_of(turn.expected, turn.prompt)
    if isinstance(turn, Case) and turn.followups:
        changes["followups"] = tuple(map(_typed, turn.followups))
    return turn.model_copy(update=changes) if changes else turn


def _plain(value: Any) -> object:
    """NumPy's arrays and numbers have `tolist`."""
    return value.tolist() if hasattr(value, "tolist") else str(value)
