"""The `support` dataset. `project/` holds only files that a user could write, and `bakeoff init` copies it."""

import shutil
from pathlib import Path

from bakeoff.core.case import Dataset
from bakeoff.core.errors import UserError
from bakeoff.core.experiment import Selection

PROJECT = Path(__file__).parent / "project"
TOOLS = PROJECT / "shop.py"


def support(selection: Selection) -> Dataset:
    from bakeoff.datasets.load import load

    dataset = load(Selection(datasets=(str(PROJECT / "tickets.yaml"),)))
    cases = [case.model_copy(update={"environment": {"shop": {}}}) for case in dataset.cases]
    return dataset.model_copy(update={"name": "support", "cases": cases, "remarks": ()})


def copy_project(folder: Path) -> list[str]:
    """Returns the names of the files. Writes nothing if one of them is there already."""
    names = sorted(path.name for path in PROJECT.iterdir() if path.is_file())
    if taken := [name for name in names if (folder / name).exists()]:
        raise UserError(f"{folder / taken[0]} exists already. Name another folder.")
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for name in names:
            shutil.copyfile(PROJECT / name, folder / name)
    except OSError as error:
        raise UserError(f"{folder} cannot be written: {error.strerror}. Name another folder.") from None
    return names
