import asyncio
import gc
import os
import signal
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings
from hypothesis.internal.conjecture import providers

from bakeoff.engine.store import Store
from tests.scripted.server import ScriptedServer

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=60,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")
# Hypothesis also draws constants from whichever of our modules are loaded. The examples would then depend
# on which tests ran before, and each worker would spend ten seconds parsing the source.
providers.is_local_module_file = lambda path: False

ROOT = Path(__file__).parent.parent

# With this many libraries loaded, searching them for cycles would take a fifth of the suite's time.
gc.set_threshold(50_000, 20, 100)
# A shell starts a background job with Ctrl-C ignored, and the tests that send it would wait for ever.
signal.signal(signal.SIGINT, signal.default_int_handler)


def pytest_collection_finish():
    gc.freeze()


@pytest.fixture(autouse=True)
def isolated(monkeypatch, tmp_path):
    """No test sees the developer's keys, servers, settings, `.env` or database."""
    for name in list(os.environ):
        if name.startswith(
            ("BAKEOFF_", "OPENAI_", "OLLAMA_", "ANTHROPIC_", "LANGSMITH_", "LANGCHAIN_", "LANGFUSE_", "OTEL_")
        ):
            monkeypatch.delenv(name)
    for name in ("GOOGLE_MAPS_API_KEY", "SEARXNG_URL", "WIKIPEDIA_CONTACT"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("GOOGLE_MAPS_BASE_URL", "http://127.0.0.1:0")
    monkeypatch.setenv("WIKIPEDIA_URL", "http://127.0.0.1:0")
    monkeypatch.setenv("BAKEOFF_DB", str(tmp_path / "bakeoff.db"))
    monkeypatch.setenv("BAKEOFF_HOME", str(tmp_path / "home"))
    # Nothing can listen on port 0, so a test that forgets to start a server reaches none.
    monkeypatch.setenv("OLLAMA_HOST", "http://127.0.0.1:0")
    monkeypatch.setenv("OPENAI_BASE_URL", "http://127.0.0.1:0/v1")
    monkeypatch.setenv("ANTHROPIC_BASE_URL", "http://127.0.0.1:0")
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def public_data():
    """A folder of public datasets and agent logs that are not ours to commit: see CONTRIBUTING.md."""
    beside = (path.parent.parent for path in ROOT.parent.glob("*/data/math/gsm8k_test.jsonl"))
    folder = os.environ.get("PUBLIC_TEST_DATA") or next(beside, None)
    if not folder or not Path(folder).is_dir():
        pytest.skip("PUBLIC_TEST_DATA does not name a folder of public datasets")
    return Path(folder)


@pytest.fixture
def server(isolated, monkeypatch):
    """A scripted model server that both `ollama:` and `openai:` models reach."""
    with ScriptedServer() as scripted:
        monkeypatch.setenv("OLLAMA_HOST", scripted.url)
        monkeypatch.setenv("OPENAI_BASE_URL", f"{scripted.url}/v1")
        yield scripted


@pytest.fixture
def bench(server, tmp_path):
    """Runs experiments against the scripted server, into a store of its own."""
    from tests.bench import Bench

    with Bench(server, tmp_path) as ready:
        yield ready


@pytest.fixture
def cli(capsys):
    """Runs a `bakeoff` command in this process."""
    from tests.bench import run_command

    environment = dict(os.environ)
    yield lambda *arguments: run_command(arguments, capsys)
    for name in os.environ.keys() - environment.keys() - {"OLLAMA_HOST", "OPENAI_BASE_URL"}:
        del os.environ[name]  # set by a `.env` file


@pytest.fixture(scope="session")
def sandbox():
    from bakeoff.tools.sandbox.shell import NoSandbox, probe

    try:
        return asyncio.run(probe())
    except NoSandbox as lack:
        pytest.skip(f"There is no sandbox: {lack}")


@pytest.fixture
def store(tmp_path):
    with Store(tmp_path / "runs.db") as opened:
        yield opened
