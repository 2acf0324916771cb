import json

import pytest

from bakeoff.engine.analysis.comparison import compare
from tests.bench import MODEL, calculate, events
from tests.scripted.server import Say


def team(request):
    if "You plan" in request.system:
        return "Multiply."
    if request.tools and request.messages[-1]["role"] != "tool":
        return calculate("6*7")
    return "ANSWER: 42" if request.tools else "VERDICT: ACCEPT"


async def test_changing_one_roles_prompt_pays_only_for_what_follows_it(bench, server):
    server.respond = team
    first = await bench.trial("multi_agent", cache=True)
    variant = {"agent": "multi_agent", "options": {"verifier_prompt": "Be strict."}}
    second = await bench.trial(contenders=[variant], cache=True)
    assert [request.system for request in server.requests[4:]] == ["Be strict."]
    assert [event.reply.cached for event in events(second, "model_replied")] == [True, True, True, False]
    assert (second.answer, second.tokens_out, second.tool_calls) == (first.answer, first.tokens_out, 1)


@pytest.mark.parametrize(("model", "sent"), [(MODEL, "Let me see."), ("anthropic:scripted:1b", "signed")])
async def test_a_cached_replys_thinking_goes_back_with_its_calls(bench, server, monkeypatch, model, sent):
    monkeypatch.setenv("ANTHROPIC_BASE_URL", server.url)
    asks = Say(thinking="Let me see.", calls=[("calculator", {"expression": "6*7"})])
    server.script(asks, Say(status=400), "ANSWER: 42")
    await bench.run("react", models=[model], cache=True)
    trial = await bench.trial("react", models=[model], cache=True)
    assert [event.reply.cached for event in events(trial, "model_replied")] == [True, False]
    assert sent in json.dumps(server.requests[-1].body)
    assert server.requests[-1].body == server.requests[1].body


async def test_a_trial_with_a_cached_call_stays_out_of_latency_figures(bench, server):
    server.respond = lambda _: "ANSWER: 42"
    first = await bench.trial("cot", cache=True)
    run = await bench.run("cot", cache=True, repeats=2)
    cached, fresh = bench.trials(run)
    assert (first.seconds > 0, cached.seconds, cached.first_token) == (True, None, None)
    assert compare(bench.store, [run.id]).contenders[0].seconds == fresh.seconds


async def test_only_the_same_call_is_answered_from_the_cache_and_only_when_asked(bench, server):
    server.respond = lambda _: "ANSWER: 42"
    await bench.run("cot", cache=True)
    others = [
        {"seed": 1},
        {"sampling": {"top_k": 3}},
        {"models": ["ollama:plain:1b"]},
        {"question": "7 times 6?"},
    ]
    for settings in others:
        await bench.run("cot", cache=True, **settings)
    await bench.run("cot")
    assert len(server.requests) == 6
    await bench.run("cot", cache=True)
    assert len(server.requests) == 6


async def test_a_cached_reply_uses_up_the_time_that_it_first_took(bench, server):
    async def status(agent, seconds):
        return (await bench.trial(agent, cache=True, limits={"seconds": seconds})).status

    server.respond = team
    await status("multi_agent", 600)
    server.respond = lambda _: "ANSWER: 42"
    await status("vote", 600)
    bench.store.connection.write("UPDATE replies SET reply = json_set(reply, '$.seconds', 100)")
    server.requests.clear()
    assert [await status("multi_agent", seconds) for seconds in (390, 490)] == ["limit", "ok"]
    assert [await status("vote", seconds) for seconds in (90, 190)] == ["limit", "ok"]
    assert server.requests == []
