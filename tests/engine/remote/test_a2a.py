"""Evaluating an agent that the official SDK serves."""

import asyncio
import json

import pytest

from bakeoff.core.errors import UserError
from bakeoff.engine.run.estimate import pairings
from tests.bench import MODEL, events, until
from tests.engine.remote.sdk_agent import DIALECTS, SdkAgent


@pytest.fixture(scope="module")
def sdk():
    with SdkAgent() as agent:
        yield agent


@pytest.fixture
def url(sdk):
    sdk.executor.heard.clear()
    sdk.version = "1"
    return f"{sdk.url}/1.0"


def dataset(bench, *rows):
    return [bench.write("cases.jsonl", "".join(json.dumps(row) + "\n" for row in rows))]


def with_reference(prompt):
    call = {"tool_name": "multiply", "tool_input": {"a": 6, "b": 7}}
    return {"prompt": prompt, "answer": 42, "reference_trajectory": [call]}


@pytest.mark.parametrize("dialect", DIALECTS)
async def test_every_way_that_a_task_ends_gives_its_status(bench, sdk, dialect):
    wanted = {
        **dict.fromkeys(("plain", "message", "tools"), "ok"),
        **dict.fromkeys(("fail", "reject", "ask"), "failed"),
        "login": "error",
    }
    run = await bench.run(f"{sdk.url}/{dialect}", datasets=dataset(bench, *map(with_reference, wanted)))
    trials = dict(zip(wanted, bench.trials(run), strict=True))
    assert {name: trial.status for name, trial in trials.items()} == wanted
    assert [trial.answer for trial in trials.values()] == ["ANSWER: 42"] * 3 + [None] * 4
    assert "Out of ideas" in trials["fail"].problem and "Which 42?" in trials["ask"].problem
    assert [bench.score(trials[name]).value for name in ("plain", "fail")] == [1, 0]

    [called], [returned] = events(trials["tools"], "tool_called"), events(trials["tools"], "tool_returned")
    assert json.dumps(called.call.arguments, sort_keys=True) == '{"a": 6, "b": 7}'
    assert (called.call.self_reported, returned.text, trials["tools"].tool_calls) == (True, "42", 1)
    assert bench.score(trials["tools"], "trajectory_exact_match").value == 1
    for silent in (trials["plain"], trials["message"]):
        assert (silent.tool_calls, silent.model_calls, silent.tokens_in, silent.cost_usd) == (None,) * 4
        for name in ("trajectory_exact_match", "reasoning_steps"):
            assert bench.score(silent, name).state == "not_applicable"


@pytest.mark.parametrize("dialect", ["1.0", "1.0-blocking", "0.3"])
async def test_an_agent_whose_code_raises_has_failed_and_is_not_asked_again(bench, sdk, url, dialect):
    trial = await bench.trial(f"{sdk.url}/{dialect}", question="crash")
    assert (trial.status, len(sdk.executor.heard)) == ("failed", 1)


@pytest.mark.parametrize("dialect", ["1.0", "1.0-blocking", "0.3"])
async def test_turns_share_a_context_and_a_question_is_answered_in_its_task(bench, sdk, url, dialect):
    turns = [{"prompt": prompt, "answer": 42} for prompt in ("tools", "ask", "plain")]
    trial = await bench.trial(f"{sdk.url}/{dialect}", datasets=dataset(bench, {"turns": turns}))
    first, second, third = sdk.executor.heard
    assert first.context_id == second.context_id == third.context_id
    assert first.task_id != second.task_id == third.task_id
    assert [event.text for event in events(trial, "answered")] == ["ANSWER: 42", "Which 42?", "ANSWER: 42"]
    assert trial.tool_calls == 1


async def test_trials_run_in_parallel_in_contexts_of_their_own_and_on_no_model(bench, sdk, url, server):
    run = await bench.run(url, question="gather", repeats=4, models=[MODEL, "ollama:plain:1b"])
    assert [(each.label, each.model) for each in run.contenders] == [(url.removeprefix("http://"), None)]
    assert [trial.status for trial in bench.trials(run)] == ["ok"] * 4
    assert len({each.context_id for each in sdk.executor.heard}) == 4
    assert server.visits == []
    assert pairings(run.experiment) == [(url, None)]


async def test_stopping_a_run_cancels_the_task(bench, sdk, url):
    async with bench.start(url, question="hang") as runner:
        going = asyncio.ensure_future(runner.go(flush=0.01))
        await until(lambda: any(events(trial, "noted") for trial in bench.trials(runner.run)))
        runner.stop()
        [trial] = bench.trials(await going)
    assert (trial.status, trial.tool_calls) == ("cancelled", None)
    await until(lambda: sdk.executor.heard[0].task_id in sdk.executor.cancelled)


async def test_two_revisions_at_one_url_never_merge(bench, sdk, url):
    old = await bench.run(url)
    async with bench.start(url) as runner:
        sdk.version = "2"
        [overtaken] = bench.trials(await runner.go())
    assert (overtaken.status, overtaken.answer) == ("error", None)
    assert "has changed" in overtaken.problem
    with pytest.raises(UserError, match="Restore that revision"):
        await bench.resume(old, repeats=2)
    assert (await bench.run(url)).contenders[0].id != old.contenders[0].id


async def test_the_url_may_name_the_card_or_the_endpoint(bench, url):
    run = await bench.run(f"{url}/.well-known/agent-card.json", f"{url}/rpc/")
    assert [trial.answer for trial in bench.trials(run)] == ["ANSWER: 42"] * 2


async def test_a_member_of_a_team_can_be_remote(bench, server, sdk, url):
    server.respond = lambda request: "VERDICT: ACCEPT"
    teams = [{"agent": "multi_agent", "roles": {"executor": url}}, {"agent": "multi_agent"}]
    run = await bench.run(contenders=teams)
    mixed, local = bench.trials(run)
    assert (mixed.answer, local.answer) == ("ANSWER: 42", "VERDICT: ACCEPT")
    assert "What is 6 times 7?" in sdk.executor.heard[0].get_user_input()
    assert mixed.contender == f"multi_agent,executor={url.removeprefix('http://')}"
    # The local members' share alone would make the team look cheap.
    assert (mixed.tokens_in, mixed.tool_calls, local.tool_calls) == (None, None, 0)
    await bench.resume(run, repeats=2)
    assert len(sdk.executor.heard) == 2


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        (lambda url: {"contenders": [{"agent": url, "model": MODEL}]}, "takes no model"),
        (lambda url: {"contenders": [{"agent": "react", "roles": {"critic": url}}]}, "no role 'critic'"),
        (lambda url: {"agents": [url], "tools": ["calculator"]}, "--tool cannot reach"),
        (lambda url: {"agents": [url], "datasets": ["venues"], "max_cases": 1}, "needs the environment"),
    ],
)
async def test_what_a_remote_agent_cannot_use_is_refused(bench, url, settings, message):
    with pytest.raises(UserError, match=message):
        await bench.run(**settings(url))
    assert bench.store.runs.all() == []


def test_transcripts_say_that_calls_are_self_reported(cli, url):
    assert cli("run", "--agent", url, "--question", "tools", "--expected", "42").code == 0
    case = cli("show", "last", "--json").json["trials"][0]["case"]
    assert "calls multiply (self-reported)" in cli("show", "last", "--case", case).out
    assert "calls multiply (self-reported)" in cli("export", "last", "--format", "html").out
