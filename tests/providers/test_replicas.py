"""One model on several servers."""

import asyncio
import threading
from types import SimpleNamespace

import pytest

from bakeoff.core.errors import ProviderError, UserError
from bakeoff.core.model import Endpoint
from bakeoff.providers.pool import Providers
from bakeoff.providers.replicas import COOLDOWN_SECONDS, DEAD_AFTER
from tests.scripted.server import Say, ScriptedServer


@pytest.fixture
def other(server, monkeypatch):
    with ScriptedServer() as second:
        server.respond, second.respond = (lambda _: "first"), (lambda _: "second")
        monkeypatch.setenv("OLLAMA_HOST", f"127.0.0.1:{server.port}, 127.0.0.1:{second.port}")
        monkeypatch.setenv("OPENAI_BASE_URL", f"{server.url}/v1,{second.url}/v1")
        monkeypatch.setenv("ANTHROPIC_BASE_URL", f"{server.url},{second.url},")
        yield second


@pytest.fixture
def time():
    return SimpleNamespace(now=0.0)


@pytest.fixture
def both(other, connect, time):
    async def both(protocol="ollama", **options):
        options = {"concurrency": 1, "retries": 0, "clock": lambda: time.now, **options}
        return await connect(f"{protocol}:scripted:1b", **options)

    return both


async def answers(caller, count):
    return [(await caller.ask()).text for _ in range(count)]


async def test_idle_servers_take_turns(both, protocol):
    assert await answers(await both(protocol), 4) == ["first", "second", "first", "second"]


async def test_an_endpoint_with_a_list_of_urls_has_the_slots_of_all(server, other, connect):
    together = threading.Barrier(4, timeout=20)
    server.respond = other.respond = lambda _: str(together.wait())
    farm = Endpoint.model_validate({"url": [f"{server.url}/v1", f"{other.url}/v1"], "concurrency": 2})
    caller = await connect("farm:scripted:1b", endpoints={"farm": farm})
    await asyncio.gather(*(caller.ask() for _ in range(4)))
    assert (caller.model.concurrency, len(server.requests), len(other.requests)) == (4, 2, 2)


async def test_a_busy_server_is_passed_over(server, both):
    caller, gate = await both(), threading.Event()
    server.script(Say("slow reply", gate=gate))
    slow = asyncio.ensure_future(caller.ask())
    assert await asyncio.ensure_future(answers(caller, 3)) == ["second"] * 3
    gate.set()
    assert (await slow).text == "slow reply"


async def test_a_dead_server_costs_no_retry_is_left_out_and_is_tried_again(server, both, protocol, time):
    caller = await both(protocol)
    server.stop()
    assert await answers(caller, 6) == ["second"] * 6
    assert (caller.notices.count("retry"), caller.pauses) == (DEAD_AFTER, [])
    server.start()
    assert await answers(caller, 2) == ["second"] * 2
    time.now += COOLDOWN_SECONDS
    assert await answers(caller, 4) == ["first", "second"] * 2


async def test_calls_queued_for_a_server_that_dies_move_without_failing_on_it(server, both):
    caller = await both()
    server.respond = lambda _: Say(status=500)
    replies = await asyncio.gather(*(caller.ask() for _ in range(12)))
    assert ({reply.text for reply in replies}, len(server.requests)) == ({"second"}, DEAD_AFTER)


async def test_a_server_that_asks_for_a_pause_gets_it_while_the_other_works(server, both, time):
    caller = await both()
    server.script(Say(status=429, retry_after="60"))
    assert (await answers(caller, 3), caller.pauses) == (["second"] * 3, [])
    time.now += 60
    assert await answers(caller, 1) == ["first"]


async def test_a_server_that_lost_the_model_is_passed_over(server, both):
    caller = await both()
    server.models.clear()
    assert await answers(caller, 3) == ["second"] * 3


async def test_a_server_that_is_down_at_the_start_joins_when_it_is_back(server, both, protocol, time):
    server.stop()
    caller = await both(protocol)
    assert f"left out until it is ready. Cannot reach {server.url}" in caller.pool.remarks[0]
    assert (await answers(caller, 2), caller.notices) == (["second"] * 2, [])
    server.start()
    time.now += COOLDOWN_SECONDS
    assert await answers(caller, 2) == ["first", "second"]


async def test_a_server_without_the_model_is_named_in_the_pull_command(other, both):
    other.models.clear()
    assert (await both()).pool.remarks[0].endswith(f"OLLAMA_HOST={other.url} ollama pull scripted:1b")


async def test_other_weights_under_the_same_name_are_never_used(other, both, time):
    other.listed = {"digest": "different"}
    with pytest.raises(UserError, match="different weights"):
        await both()
    other.stop()
    caller = await both()
    other.start()
    time.now += COOLDOWN_SECONDS
    assert (await answers(caller, 3), other.requests) == (["first"] * 3, [])


async def test_when_all_are_dead_each_is_named(server, other, both):
    caller = await both(retries=2)
    server.stop()
    other.stop()
    with pytest.raises(ProviderError, match="failed after 3 tries") as during:
        await caller.ask()
    with pytest.raises(UserError) as before:
        await both()
    assert all(each.url in str(caught.value) for each in (server, other) for caught in (during, before))


async def test_a_survey_lists_each_model_once_and_names_a_dead_server(server, other):
    async with Providers() as providers:
        assert len((await providers.survey())[0].models) == 2
        other.stop()
        report = (await providers.survey())[0]
    assert (report.healthy, report.address) == (True, f"{server.url}, {other.url}")
    assert other.url in report.problem
