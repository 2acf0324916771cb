"""From what the user names to the cases of a run."""

import json
from collections.abc import Callable
from pathlib import Path

from bakeoff.core import registry
from bakeoff.core.case import Case, Dataset
from bakeoff.core.decoding import read_text
from bakeoff.core.errors import UserError
from bakeoff.core.experiment import Selection
from bakeoff.datasets.selecting import join, select
from bakeoff.datasets.wording import INSTRUCTIONS, dataset_of

Progress = Callable[[str, int, int | None], None]
"""Told what is being fetched, the bytes so far, and the total if it is known."""


def load(selection: Selection, progress: Progress | None = None) -> Dataset:
    """The selected cases. Those for a smaller `max_cases` are a prefix of those for a larger one."""
    if selection.question is not None:
        return dataset_of("question", [_case("1", selection.question, selection.expected)])
    return select(join([_named(name, selection) for name in selection.datasets]), selection)


def _named(name: str, selection: Selection) -> Dataset:
    if name in registry.entries("dataset") or not Path(name).suffix:
        dataset: Dataset = registry.find("dataset", name).load()(selection)
        return dataset
    cases = []
    for number, line in enumerate(read_text(Path(name)).split("\n"), 1):
        if line.strip():
            try:
                row = json.loads(line)
                cases.append(_case(str(number), row["question"], str(row["answer"])))
            except (ValueError, KeyError, TypeError):
                raise UserError(f"{name}, line {number}: not JSON with a question and an answer.") from None
    return dataset_of(Path(name).stem, cases)


def _case(id: str, prompt: str, answer: str | None) -> Case:
    working, _, result = (answer or "").rpartition("####")
    return Case(
        id=id,
        prompt=prompt,
        expected=result.strip() or None,
        steps=len(working.splitlines()) or None,
        instructions=INSTRUCTIONS["number"],
        environment={"calculator": {}},
    )
