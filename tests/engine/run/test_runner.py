import asyncio
import itertools
import threading

import pytest

from bakeoff.core.errors import UserError
from bakeoff.engine.analysis.comparison import compare
from tests.bench import MODEL, solve, until
from tests.scripted.server import Say


def places(bench, run):
    return [(row.case, row.contender, row.repeat) for row in bench.rows(run)]


async def test_contenders_go_case_by_case(bench, server):
    server.respond = solve
    run = await bench.run("cot", "react", datasets=[bench.cases(2)])
    assert places(bench, run) == [("1", "cot", 0), ("1", "react", 0), ("2", "cot", 0), ("2", "react", 0)]
    assert (run.state, [row.score for row in bench.rows(run)]) == ("done", [1, 1, 1, 1])


async def test_two_ollama_models_are_not_reloaded_case_by_case(bench, server):
    server.respond = solve
    await bench.run("cot", models=[MODEL, "ollama:plain:1b"], datasets=[bench.cases(20)], concurrency=3)
    assert [len(list(calls)) for _, calls in itertools.groupby(r.model for r in server.requests)] == [
        10,
        20,
        10,
    ]


async def test_settings_reach_the_server_and_are_stored(bench, server):
    server.respond = lambda _: "ANSWER: 42"
    sampling = {
        "temperature": 0.3,
        "top_p": 0.8,
        "top_k": 7,
        "max_tokens": 99,
        "context": 2048,
        "thinking": True,
    }
    run = await bench.run("cot", sampling=sampling, seed=5)
    sent = {"temperature": 0.3, "top_p": 0.8, "top_k": 7, "num_predict": 99, "num_ctx": 2048, "seed": 5}
    assert sent.items() <= server.requests[0].settings.items()
    spec = run.contenders[0].models["main"]
    assert (spec.sampling.model_dump(), run.experiment.seed, bool(spec.digest)) == (sampling, 5, True)


async def test_repeats_are_separate_calls_with_different_seeds(bench, server):
    server.script("ANSWER: 42", "ANSWER: 41", "ANSWER: 42")
    run = await bench.run("cot", repeats=3)
    [standing] = compare(bench.store, [run.id]).contenders
    assert len({request.seed for request in server.requests}) == 3
    assert (standing.accuracy, standing.pass_all_k[2]) == pytest.approx((2 / 3, 1 / 3))


async def test_extending_a_run_repeats_nothing_and_calls_for_the_sequential_test(bench, server):
    server.respond = solve
    run = await bench.run("cot", datasets=[bench.cases(5)], max_cases=2)
    assert not run.sequential
    run = await bench.resume(run, max_cases=5)
    assert (len(server.requests), run.cases, run.sequential) == (5, 5, True)
    run = await bench.resume(run, repeats=2)
    assert (len(server.requests), len(set(places(bench, run))), len(run.extensions)) == (10, 10, 2)


@pytest.mark.parametrize(
    ("changes", "told"),
    [
        ({"max_cases": 1}, "new total"),
        ({"seed": 3}, "cannot change"),
        ({"max_cases": 9}, "already has every case"),
    ],
)
async def test_a_run_only_grows(bench, server, changes, told):
    server.respond = solve
    run = await bench.run("cot", datasets=[bench.cases(2)])
    with pytest.raises(UserError, match=told):
        await bench.resume(run, **changes)


async def test_a_dataset_that_changed_is_not_mixed_into_the_run(bench, server):
    server.respond = solve
    run = await bench.run("cot", datasets=[bench.cases(3)], max_cases=2)
    bench.write("cases.jsonl", '{"question": "Another?", "answer": 1}\n')
    with pytest.raises(UserError, match="has changed"):
        await bench.resume(run, max_cases=3)


async def test_resume_runs_errors_again_and_leaves_wrong_answers_alone(bench, server):
    server.script("ANSWER: 0", Say(status=500), Say("cut", finish="length"))
    run = await bench.run("cot", datasets=[bench.cases(3)], retries=0)
    server.respond = solve
    run = await bench.resume(run)
    assert {row.case: (row.status, row.score) for row in bench.rows(run)} == {
        "1": ("ok", 0),
        "2": ("ok", 1),
        "3": ("truncated", 0),
    }
    assert (len(server.requests), run.sequential) == (4, False)


async def test_a_provider_that_stays_down_stops_the_run_early(bench, server):
    server.respond = lambda _: Say(status=500)
    run = await bench.run("cot", datasets=[bench.cases(30)], retries=0)
    assert (run.state, len(bench.rows(run))) == ("stopped", 5)
    server.respond = solve
    assert [row.score for row in bench.rows(await bench.resume(run))] == [1] * 30


@pytest.mark.parametrize("cap", [{"max_tokens_total": 40}, {"max_cost": 0.04}])
async def test_a_cap_stops_the_run_cleanly_until_it_is_raised(bench, server, cap):
    server.respond = solve
    prices = {MODEL: {"input": 1000, "output": 1000}}
    run = await bench.run("cot", datasets=[bench.cases(6)], prices=prices, **cap)
    assert (run.state, [row.status for row in bench.rows(run)]) == ("stopped", ["ok"] * 3)
    assert len(bench.rows(await bench.resume(run))) == 3
    assert (await bench.resume(run, **{name: value * 10 for name, value in cap.items()})).state == "done"


async def test_a_cost_cap_on_an_unknown_price_is_not_pretended_to_hold(bench, server):
    server.respond = lambda _: Say("ANSWER: 1", usage=None)
    prices = {MODEL: {"input": 1, "output": 1}}
    run = await bench.run("cot", datasets=[bench.cases(3)], max_cost=1, prices=prices)
    assert (len(bench.rows(run)), "cannot be kept" in run.reason) == (1, True)


async def test_until_decided_stops_at_a_leader_that_compare_confirms(bench, server):
    server.respond = lambda request: solve(request) if request.tools else "ANSWER: 0"
    run = await bench.run("cot", "react", datasets=[bench.cases(60)], until_decided=True)
    assert run.state == "done"
    assert 12 <= len(bench.rows(run)) < 40
    assert [row.case for row in bench.rows(run)][::2][:5] != ["1", "2", "3", "4", "5"]
    assert compare(bench.store, [run.id]).leader == "react"


async def test_another_connection_watches_stops_and_keeps_the_partial_events(bench, server):
    server.script("ANSWER: 101", Say("one two three four five six", gate=(gate := threading.Event())))
    async with bench.start("cot", datasets=[bench.cases(3)]) as runner:
        going, run = asyncio.ensure_future(runner.go(flush=0.01)), runner.run
        await until(lambda: any(e.kind == "streamed" for t in bench.trials(run)[1:] for e in t.events))
        bench.store.runs.send(run.id, "stop")
        run = await going
    gate.set()
    first, second = bench.trials(run)
    assert (run.state, first.status, second.status) == ("stopped", "ok", "cancelled")
    assert "one" in "".join(event.text for event in second.events if event.kind == "streamed")
    server.respond = solve
    assert [row.score for row in bench.rows(await bench.resume(run))] == [1, 1, 1]


async def test_pause_holds_new_trials_and_skip_ends_one(bench, server):
    server.script(Say("one two three", gate=(gate := threading.Event())))
    server.respond = solve
    async with bench.start("cot", datasets=[bench.cases(2)]) as runner:
        going, run, runs = asyncio.ensure_future(runner.go(flush=0.01)), runner.run, bench.store.runs
        await until(lambda: server.requests)
        runs.send(run.id, "pause")
        runs.send(run.id, "skip", bench.rows(run)[0].id)
        await until(lambda: bench.rows(run)[0].status == "cancelled")
        assert (runs.get(run.id).state, len(bench.rows(run))) == ("paused", 1)
        runs.send(run.id, "continue")
        await going
    gate.set()
    assert [row.status for row in bench.rows(run)] == ["cancelled", "ok"]


async def test_cancelling_the_task_stores_what_was_under_way(bench, server):
    server.script(Say("one two three", gate=(gate := threading.Event())))
    async with bench.start("cot") as runner:
        going = asyncio.ensure_future(runner.go())
        await until(lambda: server.requests)
        going.cancel()
        await asyncio.wait([going])
    gate.set()
    assert (bench.store.runs.get("last").state, bench.rows(runner.run)[0].status) == ("stopped", "cancelled")


async def test_a_trial_that_was_stored_but_not_scored_is_scored_on_resume(bench, server):
    server.script("ANSWER: 42")
    run = await bench.run("cot")
    bench.store.connection.write("DELETE FROM scores")
    [trial] = bench.trials(await bench.resume(run))
    assert (bench.score(trial).value, len(server.requests)) == (1, 1)


async def test_a_run_that_is_going_cannot_be_resumed_or_deleted(bench, server):
    async with bench.start("cot") as runner:
        with pytest.raises(UserError, match="in use"):
            await bench.resume(runner.run)
