import pytest

from bakeoff.core.registry import entries
from tests.bench import calculate, events
from tests.scripted.server import Say


def calls_made(trial):
    return [(event.actor, event.call.arguments["expression"]) for event in events(trial, "tool_called")]


def violations(trial):
    return [event.text for event in events(trial, "noted") if event.topic == "violation"]


async def test_cot_makes_one_call_and_is_offered_no_tools(bench, server):
    server.script(Say("ANSWER: 42", thinking="six sevens"))
    trial = await bench.trial("cot")
    assert (trial.status, trial.model_calls, bench.score(trial).value) == ("ok", 1, 1)
    assert server.requests[0].tools == []
    assert events(trial, "model_replied")[0].reply.thinking == "six sevens"


@pytest.mark.parametrize("model", ["ollama:scripted:1b", "openai:scripted:1b", "ollama:plain:1b"])
async def test_react_reads_what_its_tool_returns(bench, server, model):
    server.script(calculate("6*7"), "ANSWER: 42")
    trial = await bench.trial("react", models=[model])
    assert calls_made(trial) == [("agent", "6*7")]
    assert "42" in server.requests[1].last
    assert (trial.tokens_in, trial.tokens_out, bench.score(trial).value) == (20, 10, 1)


async def test_react_may_answer_without_a_tool(bench, server):
    server.script("ANSWER: 42")
    trial = await bench.trial("react")
    assert (trial.status, trial.tool_calls) == ("ok", 0)


@pytest.mark.parametrize(
    ("reply", "told"),
    [
        (calculate("1/0"), "zero"),
        (Say(calls=[("calculater", {"expression": "6*7"})]), "Did you mean 'calculator'?"),
        (Say(calls=[("calculator", {"sum": "6*7"})]), "'expression' is missing"),
    ],
)
async def test_a_call_that_fails_is_explained_to_the_model(bench, server, reply, told):
    server.script(reply, "ANSWER: 42")
    trial = await bench.trial("react")
    assert told in server.requests[1].last
    assert (trial.status, events(trial, "tool_returned")[0].failed) == ("ok", True)


async def test_a_number_is_accepted_where_a_tool_declares_text(bench, server):
    server.script(calculate(12000), "ANSWER: 12000")
    [returned] = events(await bench.trial("react"), "tool_returned")
    assert (returned.text, returned.failed) == ("12000", False)


async def test_constrained_accepts_an_answer_that_a_tool_gave(bench, server):
    server.script(calculate("6*7"), "ANSWER: 42")
    trial = await bench.trial("constrained", models=["openai:scripted:1b"])
    assert (trial.status, violations(trial)) == ("ok", [])
    assert [request.body.get("tool_choice") for request in server.requests] == ["required", None]


async def test_constrained_asks_again_when_the_forced_call_is_ignored(bench, server):
    server.script("ANSWER: 42", calculate("6*7"), "ANSWER: 42")
    trial = await bench.trial("constrained")
    assert (trial.status, len(violations(trial)), bench.score(trial).value) == ("ok", 1, 1)


async def test_constrained_sends_back_a_number_that_no_tool_gave(bench, server):
    server.script(calculate("6*6"), "ANSWER: 42", calculate("36+6"), "ANSWER: 42")
    trial = await bench.trial("constrained")
    assert (trial.status, violations(trial)) == ("ok", ["No tool result gives 42."])


@pytest.mark.parametrize("expression", ["42", "(42)", "42*1", "42 + 0", "42.0", "round(42)", 42, "1/0"])
async def test_a_bare_number_through_the_calculator_supports_nothing(bench, server, expression):
    server.script(calculate(expression), *["ANSWER: 42"] * 3)
    trial = await bench.trial("constrained")
    assert (trial.status, len(violations(trial)), bench.score(trial).value) == ("failed", 3, 0)


@pytest.mark.parametrize(("expression", "answer"), [("84/2", "42"), ("1+1", "2"), ("10/3", "3.33")])
async def test_real_working_supports_an_answer_also_when_rounded(bench, server, expression, answer):
    server.script(calculate(expression), f"ANSWER: {answer}")
    assert (await bench.trial("constrained")).status == "ok"


async def test_the_team_credits_each_call_to_its_member(bench, server):
    server.script("1. Multiply.", calculate("6*7"), "ANSWER: 42", "VERDICT: ACCEPT")
    trial = await bench.trial("multi_agent")
    assert calls_made(trial) == [("executor", "6*7")]
    assert {actor: spend.calls for actor, spend in trial.actors.items()} == {
        "planner": 1,
        "executor": 2,
        "verifier": 1,
    }
    assert "1. Multiply." in server.requests[1].last
    assert trial.answer == "ANSWER: 42"


async def test_the_verifier_sends_work_back_and_is_credited_with_the_fix(bench, server):
    server.script("Plan.", "ANSWER: 41", "Off by one.\n**Verdict:** redo", "ANSWER: 42", "VERDICT: ACCEPT")
    trial = await bench.trial("multi_agent")
    assert "Off by one." in server.requests[3].last
    assert bench.score(trial, "revisions").details == {"verifier": {"fixed": 1, "broke": 0}}


async def test_a_verifier_that_is_never_satisfied_cannot_hold_the_answer_back(bench, server):
    server.script("Plan.", "ANSWER: 1", "VERDICT: REDO", "ANSWER: 2", "VERDICT: REDO", "ANSWER: 3")
    assert (await bench.trial("multi_agent")).answer == "ANSWER: 3"


async def test_work_stands_when_the_verifier_gives_no_verdict(bench, server):
    server.script("Plan.", "ANSWER: 42", "Six sevens, I suppose.", "Hm.")
    assert (await bench.trial("multi_agent")).answer == "ANSWER: 42"


async def test_vote_gives_the_commonest_answer_however_it_is_written(bench, server):
    server.script("ANSWER: 41", "ANSWER: $42.00", "ANSWER: 41", "It is 42.", "\\boxed{42}")
    trial = await bench.trial("vote")
    assert bench.score(trial).value == 1
    assert len({request.seed for request in server.requests}) == 5


async def test_a_reply_that_was_cut_off_has_no_vote(bench, server):
    server.script(*[Say("ANSWER: 4", finish="length")] * 4, "ANSWER: 42")
    assert (await bench.trial("vote")).answer == "ANSWER: 42"


@pytest.mark.parametrize("agent", entries("agent"))
async def test_no_agent_is_scored_on_a_reply_that_was_cut_off(bench, server, agent):
    server.respond = lambda _: Say("ANSWER: 42", finish="length")
    trial = await bench.trial(agent)
    assert (trial.status, trial.answer, bench.score(trial).value) == ("truncated", None, 0)


@pytest.mark.parametrize("dataset", sorted(entries("dataset").keys() - {"gsm8k", "bfcl"}))  # downloads
async def test_every_agent_runs_on_every_bundled_dataset(bench, server, dataset):
    server.respond = lambda _: "ANSWER: 1"
    run = await bench.run(*entries("agent"), datasets=[dataset], max_cases=1)
    trials = bench.trials(run)
    assert len(trials) == len(entries("agent"))
    for trial in trials:
        assert trial.status in ("ok", "failed"), trial.problem
        assert not [event for event in events(trial, "noted") if event.topic == "traceback"]
        assert run.primary in bench.store.scores.of(trial.id)
    assert len({events(trial, "said")[0].text for trial in trials}) == 1
