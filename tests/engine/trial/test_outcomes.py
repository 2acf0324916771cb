import json
import threading

import pytest

from bakeoff.core.transcript import prompt_of
from tests.bench import calculate, events
from tests.scripted.server import Say


async def test_thinking_that_runs_out_is_truncated_and_its_tokens_count(bench, server):
    server.script(Say(thinking="so far 42", finish="length"))
    trial = await bench.trial("cot")
    assert (trial.status, bench.score(trial).value, trial.tokens_out) == ("truncated", 0, 5)


async def test_an_answer_inside_thinking_is_not_the_answer(bench, server):
    server.script("<think>the sample had ANSWER: 4</think>ANSWER: 42")
    trial = await bench.trial("cot")
    assert bench.score(trial).details["extracted"] == "42"
    assert "the sample" in events(trial, "model_replied")[0].reply.thinking


async def test_a_stream_that_closes_early_is_tried_again(bench, server):
    server.script(Say(status=503), Say("ANSWER: 4 and then some", fault="short"), "ANSWER: 42")
    trial = await bench.trial("cot")
    assert (trial.answer, trial.retries) == ("ANSWER: 42", 2)
    assert trial.waited >= trial.retry_seconds * 0.9 > 0


async def test_a_model_that_repeats_itself_is_truncated_and_not_tried_again(bench, server):
    server.script(Say("ANSWER: 42", fault="repeat"))
    assert ((await bench.trial("cot")).status, len(server.requests)) == ("truncated", 1)


async def test_a_prompt_that_outgrows_the_context_names_the_setting(bench, server):
    server.script(Say(fault="overflow"))
    trial = await bench.trial("cot")
    assert trial.status == "truncated"
    assert "--context" in trial.problem


async def test_a_provider_that_fails_is_an_error_without_a_score(bench, server):
    server.respond = lambda _: Say(status=500)
    trial = await bench.trial("multi_agent")
    assert (trial.status, trial.tokens_in, bench.store.scores.of(trial.id)) == ("error", None, {})


@pytest.mark.parametrize(
    ("limits", "flag"), [({"steps": 3}, "--max-steps"), ({"tokens": 40}, "--token-limit")]
)
async def test_one_budget_holds_across_a_team(bench, server, limits, flag):
    server.script("Plan.")
    server.respond = lambda _: calculate("1+1")
    trial = await bench.trial("multi_agent", limits=limits)
    assert (trial.status, len(server.requests), bench.score(trial).value) == ("limit", 3, 0)
    assert flag in trial.problem


async def test_time_spent_on_a_silent_server_is_not_held_against_the_agent(bench, server):
    server.script(Say("ANSWER: 42", gate=(gate := threading.Event())))
    trial = await bench.trial("cot", limits={"seconds": 1.0})
    gate.set()
    assert trial.status in ("error", "limit")
    assert "--time-limit" in trial.problem


async def test_an_empty_reply_is_no_answer(bench, server):
    server.script(" ")
    assert (await bench.trial("cot")).status == "failed"


async def test_load_time_is_not_latency(bench, server):
    server.script(Say("ANSWER: 42", load_seconds=1000))
    [replied] = events(await bench.trial("cot"), "model_replied")
    assert replied.reply.server_wait > 0


async def test_the_exact_prompt_of_every_call_can_be_rebuilt(bench, server):
    server.script("Plan.", calculate("6*7"), calculate("42-0"), "ANSWER: 42", "VERDICT: ACCEPT")
    trial = await bench.trial("multi_agent")
    by_seq = {event.seq: event for event in trial.events}
    for call, request in zip(events(trial, "model_called"), server.requests, strict=True):
        messages, tools = prompt_of(call, by_seq)
        assert [(m.role, m.text) for m in messages] == [(m["role"], m["content"]) for m in request.messages]
        assert [tool.name for tool in tools] == request.tools


async def test_storage_grows_linearly_with_steps(bench, server):
    async def stored(steps):
        server.script(*(calculate(f"{n}+1") for n in range(steps)), "ANSWER: 42")
        trial = await bench.trial("react", limits={"steps": 100})
        return sum(len(event.model_dump_json()) for event in trial.events if event.kind != "streamed")

    assert await stored(40) < 4.1 * await stored(10)


async def test_nul_bytes_and_lone_surrogates_are_stored(bench, server):
    server.script(Say("a\0b \ud800\nANSWER: 42", thinking="\udfff"))
    trial = await bench.trial("cot")
    assert (trial.answer[:3], bench.score(trial).value) == ("a\0b", 1)


async def test_later_turns_see_the_earlier_ones_and_each_is_scored(bench, server):
    turns = [
        {"user_content": {"parts": [{"text": question}]}, "final_response": {"parts": [{"text": answer}]}}
        for question, answer in [("What is 6 times 7?", "42"), ("And half of that?", "21")]
    ]
    eval_set = {"eval_set_id": "set", "eval_cases": [{"eval_id": "one", "conversation": turns}]}
    server.script("ANSWER: 42", "ANSWER: 20")
    trial = await bench.trial("cot", datasets=[bench.write("set.json", json.dumps(eval_set))])
    assert [message["role"] for message in server.requests[1].messages] == [
        "system",
        "user",
        "assistant",
        "user",
    ]
    assert (bench.score(trial).value, bench.score(trial).reason[:11]) == (0, "Turn 2 of 2")
