import json

import pytest

from bakeoff.engine.store import Store


@pytest.fixture
def rows(cli):
    """A run's trials, as `export --format jsonl` gives them."""

    def exported(run="last"):
        return [json.loads(line) for line in cli("export", run, "--format", "jsonl").out.splitlines()]

    return exported


@pytest.fixture
def store(tmp_path):
    with Store(tmp_path / "bakeoff.db") as opened:
        yield opened
