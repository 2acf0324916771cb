"""`bakeoff serve`, called by bakeoff itself and by the official SDK's client."""

import signal
import socket
import subprocess
import sys

import httpx
import pytest
from a2a.client import create_client
from a2a.types import a2a_pb2 as wire

from bakeoff.core.errors import UserError
from bakeoff.engine.config.settings import validated
from bakeoff.engine.serving.web import LONGEST_REQUEST, serving
from tests.bench import MODEL, calculate, events
from tests.scripted.server import Say

TOKEN = "a-token-of-this-test"


def served(agent, **settings):
    return serving(validated({"agents": [agent], "models": [MODEL]} | settings), "127.0.0.1", 0)


def team_work(request):
    if "calculator" in request.tools and request.messages[-1]["role"] != "tool":
        return calculate("6*7")
    return "VERDICT: ACCEPT" if "verdict" in request.last else "ANSWER: 42"


async def test_a_served_team_gives_the_trial_that_it_gives_here(bench, server):
    def story(trial):
        told = ("span_started", "span_ended", "model_replied", "tool_called", "tool_returned", "answered")
        return [(each.kind, each.actor, each.recipient) for each in trial.events if each.kind in told]

    server.respond = team_work
    async with served("multi_agent") as url:
        remote, local = bench.trials(await bench.run(url, "multi_agent"))
    assert story(remote) == story(local)
    for name in ("answer", "model_calls", "tool_calls", "tokens_in", "tokens_out", "cost_usd"):
        assert getattr(remote, name) == getattr(local, name) is not None
    assert remote.actors.keys() == local.actors.keys() == {"planner", "executor", "verifier"}
    [called] = events(remote, "tool_called")
    assert (called.call.arguments, called.call.self_reported) == ({"expression": "6*7"}, True)
    assert "You plan" not in remote.model_dump_json()


async def test_no_call_is_zero_calls_unless_the_agent_works_unseen(bench, server):
    server.respond = lambda request: "ANSWER: 42"
    bench.write("own.py", "def agent(prompt):\n    return 'ANSWER: 42'")
    async with served("cot") as seen, served("own.py:agent") as unseen:
        trials = bench.trials(await bench.run(seen, unseen))
    assert [(trial.status, trial.tool_calls) for trial in trials] == [("ok", 0), ("ok", None)]


async def test_outcomes_keep_their_meaning(bench, server):
    server.script(Say("ANSWER: 4", finish="length"), Say(status=500), calculate("1"), calculate("2"), "")
    async with served("react", retries=0, limits={"steps": 2}) as url:
        trials = bench.trials(await bench.run(url, repeats=4))
    assert [trial.status for trial in trials] == ["truncated", "error", "limit", "failed"]


async def test_turns_are_remembered_and_repeats_get_their_own_seeds(bench, server):
    server.respond = lambda request: "ANSWER: 1"
    turns = '{"turns": [{"prompt": "First?", "answer": 1}, {"prompt": "Second?", "answer": 1}]}'
    async with served("cot") as url:
        trials = bench.trials(await bench.run(url, datasets=[bench.write("two.jsonl", turns)], repeats=2))
    assert [len(request.messages) for request in server.requests] == [2, 4, 2, 4]
    assert [request.seed for request in server.requests[::2]] == [trial.seed for trial in trials]


async def test_tools_are_offered_and_their_numbers_arrive_exact(bench, server):
    bench.write("mine.py", "def double(n: int):\n    return 2 * n")
    server.script(Say(calls=[("double", {"n": 2**60 + 1})]), "ANSWER: 42")
    async with served("react", tools=["mine.py"]) as url:
        trial = await bench.trial(url)
    assert events(trial, "tool_called")[0].call.arguments == {"n": 2**60 + 1}
    assert events(trial, "tool_returned")[0].text == str(2**61 + 2)


async def test_a_served_member_is_credited_within_its_team(bench, server):
    server.respond = team_work
    async with served("react") as url:
        trial = await bench.trial(contenders=[{"agent": "multi_agent", "roles": {"executor": url}}])
    assert (trial.status, trial.model_calls, trial.tokens_in) == ("ok", 4, 40)
    assert [each.actor for each in events(trial, "tool_called")] == ["executor"]


async def test_the_official_client_and_a_client_of_0_3_are_served(server):
    server.respond = lambda request: "ANSWER: 42"
    message = wire.Message(message_id="1", role=wire.ROLE_USER, parts=[wire.Part(text="6 times 7?")])
    old = {"kind": "message", "messageId": "2", "role": "user", "parts": [{"kind": "text", "text": "6*7?"}]}
    async with served("cot") as url, await create_client(url) as client, httpx.AsyncClient() as http:
        news = [each async for each in client.send_message(wire.SendMessageRequest(message=message))]
        body = {"jsonrpc": "2.0", "id": 1, "method": "message/send", "params": {"message": old}}
        task = (await http.post(url, json=body)).json()["result"]
    assert news[-2].artifact_update.artifact.parts[0].text == "ANSWER: 42"
    assert news[-1].status_update.status.state == wire.TASK_STATE_COMPLETED
    assert (task["status"]["state"], task["artifacts"][0]["parts"][0]["text"]) == ("completed", "ANSWER: 42")


async def test_a_token_guards_the_work_but_not_the_health_check(bench, server, monkeypatch):
    server.respond = lambda request: "ANSWER: 42"
    monkeypatch.setenv("BAKEOFF_SERVE_TOKEN", TOKEN)
    async with served("cot") as url, httpx.AsyncClient() as http:
        assert (await http.get(f"{url}/health")).json()["status"] == "ok"
        with pytest.raises(UserError, match="wants credentials"):
            await bench.run(url)
        monkeypatch.setenv("BAKEOFF_REMOTE_URL", url)
        monkeypatch.setenv("BAKEOFF_REMOTE_TOKEN", "another-token")
        with pytest.raises(UserError, match="refused the credentials in BAKEOFF_REMOTE_TOKEN"):
            await bench.run(url)
        monkeypatch.setenv("BAKEOFF_REMOTE_TOKEN", TOKEN)
        assert (await bench.trial(url)).status == "ok"
    assert len(server.requests) == 1
    assert not any(
        TOKEN.encode() in path.read_bytes() for path in bench.folder.glob("bakeoff.db*") if path.is_file()
    )


async def test_web_pages_and_outsize_requests_are_turned_away(server):
    async with served("cot") as url, httpx.AsyncClient() as http:
        for headers in ({"origin": "http://page.invalid"}, {"host": "page.invalid"}):
            assert (await http.post(url, json={}, headers=headers)).status_code == 403
        assert (await http.post(url, content=b" " * (LONGEST_REQUEST + 1))).status_code == 413


async def test_another_model_or_setting_is_another_revision(server):
    revisions = []
    for settings in ({}, {}, {"models": ["ollama:plain:1b"]}, {"sampling": {"temperature": 1}}):
        async with served("cot", **settings) as url, httpx.AsyncClient() as http:
            revisions.append((await http.get(f"{url}/.well-known/agent-card.json")).json()["version"])
    assert revisions[0] == revisions[1] and len(set(revisions)) == 3


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--agent", "cot", "--host", "0.0.0.0"], "Set BAKEOFF_SERVE_TOKEN"),
        (["--agent", "cot", "--host", "::"], "Set BAKEOFF_SERVE_TOKEN"),
        (["--agent", "cot", "--host", ""], "Set BAKEOFF_SERVE_TOKEN"),
        (["--agent", "cot", "--agent", "react"], "Serve one agent"),
        (["--agent", "cot"], "needs a model"),
        (["--agent", "react", "--model", MODEL, "--dataset", "venues"], "differs from case to case"),
    ],
)
def test_a_bad_set_up_is_refused(cli, flags, message):
    outcome = cli("serve", "--port", 0, *flags)
    assert (outcome.code, outcome.out) == (2, "") and message in outcome.err


def test_a_port_in_use_is_named(cli):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        outcome = cli("serve", "--agent", "cot", "--port", taken.getsockname()[1])
    assert outcome.code == 2 and "Give another --port" in outcome.err


def test_the_command_prints_its_url_and_ends_cleanly(cli, server):
    server.respond = team_work
    command = [sys.executable, "-m", "bakeoff", "serve", "--agent", "react", "--model", MODEL, "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        try:
            url = process.stdout.readline().strip()
            ran = cli("run", "--agent", url, "--question", "6*7?", "--expected", "42", "--json")
        finally:
            process.send_signal(signal.SIGTERM)
        out, err = process.communicate()
    assert ran.json["contenders"][0]["accuracy"] == 1
    assert (process.returncode, out, len(err.splitlines())) == (0, "", 1)
