"""The `db` export: a run as a database of its own, which `import` reads whole."""

import shutil
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TextIO

from bakeoff.core.errors import UserError
from bakeoff.core.experiment import Run
from bakeoff.engine.store import Store
from bakeoff.engine.store.transfer import write_database


def write(store: Store, run: Run, out: TextIO) -> None:
    if out.isatty() or not hasattr(out, "buffer"):
        raise UserError("A database is not text. Name a file with --output FILE.db.")
    with TemporaryDirectory() as folder:
        write_database(store, run, path := Path(folder) / "run.db")
        with path.open("rb") as written:
            shutil.copyfileobj(written, out.buffer)
