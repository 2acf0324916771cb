"""Hugging Face datasets: `hf:NAME`, `hf:NAME#SPLIT` or `hf:NAME#CONFIG/SPLIT`.

NAME may also be a local folder or Parquet file.
"""

import importlib
import os
from pathlib import Path
from typing import Any

from bakeoff.core.case import Dataset
from bakeoff.core.errors import UserError, missing_extra
from bakeoff.core.experiment import Selection
from bakeoff.core.text import one_line
from bakeoff.datasets.files.records import table_of
from bakeoff.datasets.files.table import check_size, quoted
from bakeoff.datasets.tabular import to_dataset

_HELD_OUT = ("test", "validation", "dev")
_MEDIA = ("Image", "Audio", "Video", "Pdf")


def from_hub(reference: str, selection: Selection) -> Dataset:
    name, _, part = reference.partition("#")
    config, _, split = part.rpartition("/")
    source = f"hf:{reference}"
    splits = _splits(os.path.expanduser(name), config or None, source)
    split = split or next((one for one in _HELD_OUT if one in splits), "")
    if not split and len(splits) == 1:
        (split,) = splits
    if split not in splits:
        raise UserError(f"{source} has the splits {quoted([*splits])}. Name one: hf:{name}#[CONFIG/]SPLIT.")
    rows = splits[split]
    check_size(source, len(rows))
    if media := [column for column, kind in rows.features.items() if _is_media(kind)]:
        raise UserError(f"{source} has pictures or sound in {quoted(media)}, and agents are given only text.")
    records = enumerate((_with_names(row, rows.features) for row in rows), 1)
    table = table_of(source, records, "row", [f"Format: Hugging Face dataset, split '{split}'."])
    return to_dataset("/".join(filter(None, (Path(name).name, config))), table, selection)


def _splits(name: str, config: str | None, source: str) -> Any:
    library = _library()
    try:
        if Path(name).is_file():
            return library.load_dataset("parquet", data_files=name)
        if not any(Path(name, mark).is_file() for mark in ("dataset_dict.json", "state.json")):
            return library.load_dataset(name, config)
        saved = library.load_from_disk(name)
    except Exception as error:  # the hub, Arrow and each format raise errors that share no base
        cause = one_line(str(error.__cause__ or error), 300).rstrip(".")
        raise UserError(
            f"{source} could not be loaded: {cause}. Check the name, which is hf:NAME#CONFIG/SPLIT in full."
        ) from error
    return saved if isinstance(saved, dict) else {str(saved.split or "train"): saved}


def _library() -> Any:
    try:
        library = importlib.import_module("datasets")
    except ImportError:
        library = None
    # Without the package, any folder of that name is imported in its place.
    if library is None or not hasattr(library, "load_dataset"):
        raise missing_extra("A Hugging Face dataset", "huggingface")
    library.disable_progress_bars()
    library.logging.set_verbosity_error()
    # It would report each load to a download counter, even that of a local folder.
    library.config.HF_UPDATE_DOWNLOAD_COUNTS = False
    return library


def _is_media(kind: Any) -> bool:
    return type(getattr(kind, "feature", kind)).__name__ in _MEDIA


def _with_names(row: dict[str, Any], features: Any) -> dict[str, Any]:
    """Replaces the numbers of class labels with their names. A withheld label is stored as -1."""
    for column, value in row.items():
        if isinstance(value, int) and (names := getattr(features[column], "names", None)):
            row[column] = names[value] if value >= 0 else None
    return row
