import contextlib

import pytest

from bakeoff.core.model import Sampling
from bakeoff.providers.pool import Providers
from tests.providers.asking import Caller


@pytest.fixture
def server(server, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_BASE_URL", server.url)
    return server


@pytest.fixture(params=["ollama", "openai", "anthropic"])
def protocol(request):
    return request.param


@pytest.fixture
async def connect():
    """Connects a model through a pool of its own, whose pauses are noted instead of taken."""
    async with contextlib.AsyncExitStack() as stack:

        async def connect(ref, sampling=None, **options):
            pauses = []

            async def note(seconds):
                pauses.append(seconds)

            pool = await stack.enter_async_context(Providers(**{"sleep": note, **options}))
            return Caller(await pool.connect(ref, sampling or Sampling()), pool, pauses)

        yield connect


@pytest.fixture
async def caller(server, connect, protocol):
    return await connect(f"{protocol}:scripted:1b")
