"""Every HTTP client follows the same proxy rules."""

import contextlib
import hashlib

import pytest

from bakeoff.core.errors import ProviderError, UserError
from bakeoff.datasets.download import Download
from bakeoff.engine.remote.link import Link
from bakeoff.tools.web_cache import WebCache
from tests.web import WebService


async def by_web_tool(url):
    async with WebCache("test", "Test") as web:
        await web.request(url)


async def by_remote_agent(url):
    async with Link(url) as link:
        await link.fetch(url)


async def by_download(url):
    Download("test", url, 2, hashlib.sha256(b"{}").hexdigest(), "").fetch()


@pytest.mark.parametrize("get", [by_web_tool, by_remote_agent, by_download])
@pytest.mark.parametrize(
    ("loopback", "no_proxy", "scheme", "requests"),
    [
        (True, "", "http", (1, 0)),
        (True, "", "socks5", (1, 0)),
        (False, "", "http", (0, 1)),
        (False, "127.0.0.1", "http", (1, 0)),
        (False, "", "socks5", (0, 0)),
    ],
)
async def test_only_another_machine_is_reached_through_the_proxy(
    monkeypatch, get, loopback, no_proxy, scheme, requests
):
    if not loopback:  # the test's own server stands in for another machine
        monkeypatch.setattr("bakeoff.core.network.is_loopback", lambda url: False)
    refused = pytest.raises((UserError, ProviderError), match="HTTP_PROXY names a SOCKS proxy")
    with WebService(lambda _: {}) as service, WebService(lambda _: {}) as proxy:
        monkeypatch.setenv("http_proxy", proxy.url.replace("http", scheme))
        monkeypatch.setenv("no_proxy", no_proxy)
        with contextlib.nullcontext() if any(requests) else refused:
            await get(service.url)
    assert (len(service.requests), len(proxy.requests)) == requests
