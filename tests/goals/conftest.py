import asyncio

import pytest

from bakeoff.tools.sandbox.shell import NoSandbox, probe


@pytest.fixture(scope="session")
def sandbox():
    try:
        return asyncio.run(probe())
    except NoSandbox as lack:
        pytest.skip(f"There is no sandbox: {lack}")
