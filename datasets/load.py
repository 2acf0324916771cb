"""Loads the cases of a run from what the user names: a registered dataset, a file, a folder or a question."""

import gc
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from bakeoff.core import registry
from bakeoff.core.case import Dataset
from bakeoff.core.errors import UserError
from bakeoff.core.experiment import Selection
from bakeoff.core.family import families
from bakeoff.datasets.download import Download, DownloadFolder, Progress
from bakeoff.datasets.selecting import join, select

if TYPE_CHECKING:
    from bakeoff.datasets.files.table import Document, Grid, Table

__all__ = ["Progress", "column_samples", "load", "table_of_cases"]

_ENDINGS = re.compile(
    r"(?<=.)(?:\.(?:gz|jsonl?|ndjson|[ct]sv|txt|ya?ml|xls[xm]|test|evalset))+$", re.IGNORECASE
)
_OWN_FIELD = re.compile("#(prompt|answer|id)=")
"""`FILE#prompt=Ask#answer=Result` gives one file its own fields."""


def load(selection: Selection, progress: Progress | None = None) -> Dataset:
    """The selected cases. Those for a smaller `max_cases` are a prefix of those for a larger one."""
    if selection.question is not None:
        from bakeoff.datasets.tabular import question

        return question(selection.question, selection.expected)
    if not selection.datasets:
        raise UserError("No dataset is named. Give one with --dataset.")
    return select(
        join([_one_of_several(name, selection, progress) for name in selection.datasets]), selection
    )


def _one_of_several(name: str, selection: Selection, progress: Progress | None) -> Dataset:
    try:
        return _named(name, selection, progress)
    except UserError as error:
        if len(selection.datasets) == 1 or not (flag := re.search(r"--(prompt|answer|id)-field", str(error))):
            raise
        raise UserError(f"{error} For this file alone: --dataset '{name}#{flag[1]}=COLUMN'.") from None


def _named(name: str, selection: Selection, progress: Progress | None) -> Dataset:
    if not os.path.exists(name):
        name, *own = _OWN_FIELD.split(name)
        fields = {f"{use}_field": field or None for use, field in zip(own[::2], own[1::2], strict=True)}
        selection = selection.model_copy(update=fields)
    if name in registry.entries("dataset"):
        return _registered(name, selection, progress)
    if name.startswith("hf:"):
        from bakeoff.datasets.huggingface import from_hub

        return from_hub(name.removeprefix("hf:"), selection)
    if re.match(r"https?://", name):
        raise UserError(f"{name} is an address. Download the file, and name that.")
    path, sheet = _path_and_sheet(name)
    if os.path.isdir(path) and (files := _case_files(Path(path))):
        return join([_from_file(file, None, selection) for file in files])
    for family in families():
        if family.read and family.recognises(path):
            return family.read(path, selection)
    if os.path.isdir(path):
        kinds = " or ".join(
            filter(None, ["ADK eval sets (*.test.json)", *(f.folder_files for f in families())])
        )
        raise UserError(f"{Path(path)} is a folder without {kinds}. Name a file in it.")
    if not os.path.exists(path) and not re.search(r"[./\\]", path):
        return _registered(name, selection, progress)
    return _from_file(Path(path), sheet, selection)


def _path_and_sheet(name: str) -> tuple[str, str | None]:
    path = os.path.expanduser(name)
    file, mark, sheet = path.rpartition("#")
    return (file, sheet) if mark and not os.path.exists(path) and os.path.exists(file) else (path, None)


def column_samples(selection: Selection) -> dict[str, list[str]]:
    """The first few different values in each column of the first dataset file. Empty if there is no such file."""
    from bakeoff.datasets.fields import known_names
    from bakeoff.datasets.files.read import read_file
    from bakeoff.datasets.json_cells import with_objects_unpacked

    names = (name for name in selection.datasets if name not in registry.entries("dataset"))
    for path, sheet in map(_path_and_sheet, names):
        if os.path.isfile(path):
            content = read_file(Path(path), known_names(selection), sheet, selection.encoding)
            table = with_objects_unpacked(table_of_cases(content, selection), selection)
            del table.rows[100:]
            return {name: list(dict.fromkeys(filter(None, table.texts(name))))[:3] for name in table.columns}
    return {}


def _registered(name: str, selection: Selection, progress: Progress | None) -> Dataset:
    source = registry.find("dataset", name).load()
    if isinstance(source, Download):
        return _from_file(source.fetch(progress), None, Selection()).model_copy(
            update={"name": name, "remarks": (source.credit,)}
        )
    if isinstance(source, DownloadFolder):
        return source.read(lambda file: file.fetch(progress))
    dataset = source(selection) if callable(source) else source
    if not isinstance(dataset, Dataset) or not dataset.cases:
        raise UserError(
            f"The dataset '{name}' gave no Dataset with cases. Repair the package that provides it."
        )
    return dataset


def _case_files(folder: Path) -> list[Path]:
    from bakeoff.datasets.research import squad_in

    return sorted([*folder.glob("*.test.json"), *folder.glob("*.evalset.json")]) or squad_in(folder)


def _from_file(path: Path, sheet: str | None, selection: Selection) -> Dataset:
    # The readers compile many patterns, which a run of a bundled dataset need not wait for.
    from bakeoff.datasets.fields import known_names
    from bakeoff.datasets.files.read import read_file
    from bakeoff.datasets.files.table import Document
    from bakeoff.datasets.research import from_squad
    from bakeoff.datasets.tabular import to_dataset
    from bakeoff.datasets.tools import share_tools
    from bakeoff.tools.search.squad import is_squad

    known = known_names(selection)
    name = _ENDINGS.sub("", path.name) + (f"#{sheet}" if sheet else "")
    with _collector_paused():
        content = read_file(path, known, sheet, selection.encoding)
        if isinstance(content, Document) and is_squad(content.value):
            return from_squad(name, path)
        share_tools(content)
        table = table_of_cases(content, selection)
        del content  # or `to_dataset` could not free the rows
        return to_dataset(name, table, selection)


def table_of_cases(content: "Grid | Document", selection: Selection) -> "Table":
    from bakeoff.datasets.fields import by_position, known_names
    from bakeoff.datasets.files.read import as_table
    from bakeoff.datasets.files.table import Document
    from bakeoff.datasets.promptfoo import from_promptfoo, is_promptfoo

    if isinstance(content, Document) and is_promptfoo(content):
        return from_promptfoo(content, selection)
    table = as_table(content, known_names(selection), by_position(selection))
    return from_promptfoo(table, selection) if is_promptfoo(table) else table


@contextmanager
def _collector_paused() -> Iterator[None]:
    """Pauses garbage collection, which takes a quarter of the time on a large file and finds nothing."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        # Counting the frozen objects visits them all, which only a large file repays.
        if gc.get_count()[0] > 100_000 and not gc.get_freeze_count():
            # This moves the new objects to the oldest generation, so that the next collection skips them.
            gc.freeze()
            gc.unfreeze()
        if was_on:
            gc.enable()
