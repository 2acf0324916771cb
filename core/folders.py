"""Where bakeoff keeps its files. `BAKEOFF_HOME` puts them all in one folder."""

import os
from pathlib import Path

import platformdirs


def data_folder() -> Path:
    """The folder of the default database and of the console's saved preferences."""
    home = os.environ.get("BAKEOFF_HOME")
    return Path(home).expanduser() if home else platformdirs.user_data_path("bakeoff", appauthor=False)


def cache_folder() -> Path:
    """The folder of downloads, which can be fetched again if it is deleted."""
    if home := os.environ.get("BAKEOFF_HOME"):
        return Path(home).expanduser() / "cache"
    return platformdirs.user_cache_path("bakeoff", appauthor=False)


def default_database() -> Path:
    named = os.environ.get("BAKEOFF_DB", "").strip()
    return Path(named).expanduser() if named else data_folder() / "bakeoff.db"
