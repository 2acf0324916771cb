"""`--simulator`: a model plays the people, apart from every contender."""

import pytest

from bakeoff.core.errors import UserError
from tests.bench import MODEL, events
from tests.scripted.server import Say

SIMULATOR = "ollama:plain:1b"
LABELS = {"scenario": ["1"], "information": ["decentralized"]}
CASES = {"datasets": ["venues"], "labels": LABELS, "max_cases": 1}


def cast(person):
    """The agent writes to everyone and then answers; the people say `person`."""

    def respond(request):
        if request.model == "plain:1b":
            return person
        asks = Say(calls=[("send_message", {"to": "everyone", "text": "Where are you?"})])
        return asks if len(request.messages) == 2 else "ANSWER: v101"

    return respond


async def test_the_simulator_is_no_part_of_a_contenders_identity_cost_or_budget(bench, server, cli):
    server.respond = cast(Say("Hello!", usage=(1000, 100)))
    settings = CASES | {"limits": {"steps": 2, "tokens": 50}, "sampling": {"temperature": 0.9}}
    prices = {SIMULATOR: {"input": 1000, "output": 0}}
    ruled = await bench.run("react", **settings)
    played = await bench.run("react", simulator=SIMULATOR, prices=prices, **settings)
    [trial] = bench.trials(played)
    assert played.contenders[0].id == ruled.contenders[0].id
    assert (trial.status, trial.model_calls, trial.tokens_in, trial.cost_usd) == ("ok", 2, 20, 0)
    assert {each.settings["temperature"] for each in server.requests if each.model == "plain:1b"} == {0}
    assert f"Simulator {SIMULATOR}: 2 calls, 2.0k tokens in, 200 out, $2.00." in cli("show", "last").out


async def test_each_person_sees_only_their_own_facts_and_what_they_leave_out_is_added(bench, server):
    server.respond = cast("Oh, near the harbour.")
    run = await bench.run("react", simulator=SIMULATOR, **CASES)
    [trial] = bench.trials(run)
    people = bench.store.runs.case(run.id, trial.case).environment["venues"]["people"]
    prompts = [each.system for each in server.requests if each.model == "plain:1b"]
    assert [[each["address"] in prompt for each in people] for prompt in prompts] == [[1, 0], [0, 1]]
    replies = [event.text for event in events(trial, "said") if event.recipient == "agent"][1:]
    assert replies == [f"Oh, near the harbour. I'm at {each['address']}." for each in people]


@pytest.mark.parametrize("fault", [Say(status=500), Say(fault="overflow")])
async def test_a_simulator_that_fails_is_an_error_and_resume_brings_it_back(bench, server, fault):
    server.respond = cast(fault)
    run = await bench.run("react", simulator=SIMULATOR, retries=0, **CASES)
    [trial] = bench.trials(run)
    assert (trial.status, trial.problem.startswith("The simulator failed.")) == ("error", True)
    server.respond = cast("Hello!")
    [trial] = bench.trials(await bench.resume(run))
    assert (trial.status, "Hello!" in events(trial, "tool_returned")[0].text) == ("ok", True)


async def test_a_missing_simulator_is_refused_before_the_run(bench, server):
    with pytest.raises(UserError, match="The simulator cannot be used"):
        await bench.run("react", simulator="ollama:absent:1b", **CASES)
    assert (bench.store.runs.all(), server.requests) == ([], [])


async def test_the_cap_on_a_runs_cost_counts_the_simulator(bench, server):
    server.respond = cast(Say("Hello!", usage=(1000, 100)))
    prices = {SIMULATOR: {"input": 1000, "output": 0}, MODEL: {"input": 0, "output": 0}}
    run = await bench.run("react", simulator=SIMULATOR, prices=prices, max_cost=1, **CASES | {"max_cases": 3})
    assert (len(bench.rows(run)), run.reason) == (1, "It cost $2.00, which reaches --max-cost 1.")
    assert len(bench.rows(await bench.resume(run))) == 1
