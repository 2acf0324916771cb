import pytest

from bakeoff.engine.store import Store


@pytest.fixture
def store(tmp_path):
    """The one that commands open."""
    with Store(tmp_path / "bakeoff.db") as opened:
        yield opened
