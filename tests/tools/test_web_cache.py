import asyncio
import os

import pytest

from bakeoff.core.errors import ProviderError, UserError
from bakeoff.core.folders import cache_folder
from bakeoff.tools.web_cache import TRIES, WebCache, base_url
from tests.web import WebService


def kept():
    return list(cache_folder().rglob("*.json"))


async def test_a_question_is_asked_once_however_many_ask_it_at_once():
    with WebService(lambda asked: asked.params) as service:
        async with WebCache("test", "Test") as web:
            pages = await asyncio.gather(*(web.fetch(service.url, params={"q": q}) for q in "aaab"))
    assert ([page.json()["q"] for page in pages], len(service.requests)) == ([*"aaab"], 2)
    assert (await WebCache("test", "Test").fetch(service.url, params={"q": "b"})).json() == {"q": "b"}


async def test_a_refusal_is_not_kept_and_does_not_show_the_key(monkeypatch):
    monkeypatch.setenv("TEST_API_KEY", "sesame-sesame")
    with WebService(lambda asked: (403, f"bad key {asked.headers['x-key']}")) as service:
        async with WebCache("test", "Test") as web:
            page = await web.fetch(service.url, headers={"x-key": "sesame-sesame"})
    assert (page.status, page.text, kept()) == (403, "bad key [hidden]", [])


async def test_a_busy_service_is_tried_again_and_then_given_up():
    statuses = [503, 200, *[429] * TRIES]
    with WebService(lambda _: (statuses.pop(0), "text")) as service:
        async with WebCache("test", "Test") as web:
            assert (await web.fetch(service.url, body={"q": 1})).status == 200
            with pytest.raises(ProviderError, match="Test is over its quota"):
                await web.fetch(service.url, body={"q": 2})
    assert statuses == []


async def test_an_answer_that_is_old_or_damaged_is_fetched_again():
    with WebService(lambda _: len(service.requests)) as service:
        async with WebCache("test", "Test", days=1) as web:
            await web.fetch(service.url)
            os.utime(kept()[0], (0, 0))
            assert (await web.fetch(service.url)).json() == 2
            kept()[0].write_text("[2")
            assert (await web.fetch(service.url)).json() == 3


@pytest.mark.parametrize("url", ["localhost:8080", "http://host:port", "http://host/?key=sesame"])
def test_a_bad_address_is_refused_without_being_shown(monkeypatch, url):
    monkeypatch.setenv("TEST_URL", url)
    with pytest.raises(UserError, match="TEST_URL is not a base address") as refusal:
        base_url("TEST_URL")
    assert url not in str(refusal.value)
