"""Where bakeoff keeps its files. `BAKEOFF_HOME` puts them all in one folder."""

import os
from pathlib import Path

import platformdirs


def data_folder() -> Path:
    """The default database, and the console's remembered choices."""
    home = os.environ.get("BAKEOFF_HOME")
    return Path(home).expanduser() if home else platformdirs.user_data_path("bakeoff", appauthor=False)


def cache_folder() -> Path:
    """Downloads that can be fetched again."""
    home = os.environ.get("BAKEOFF_HOME")
    return (
        Path(home).expanduser() / "cache"
        if home
        else platformdirs.user_cache_path("bakeoff", appauthor=False)
    )


def default_database() -> Path:
    named = os.environ.get("BAKEOFF_DB", "").strip()
    return Path(named).expanduser() if named else data_folder() / "bakeoff.db"
