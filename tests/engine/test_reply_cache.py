from bakeoff.engine.comparison import compare
from tests.bench import calculate, events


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
