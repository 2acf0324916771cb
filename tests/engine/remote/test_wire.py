"""Detection, credentials, faults and ADK's events, against servers that say exactly what a test tells them to."""

import asyncio
import json
import socket

import pytest
from aiohttp import web
from hypothesis import given
from hypothesis import strategies as st

from bakeoff.core.errors import ProviderError, UserError
from bakeoff.core.trial import Limits
from bakeoff.engine.remote import link
from bakeoff.engine.remote.a2a import Task
from bakeoff.engine.remote.conversation import StepRecorder
from bakeoff.engine.trial.recording.calls import Calls
from bakeoff.engine.trial.recording.recorder import Scope
from bakeoff.providers.streams import read_events
from tests.bench import events

TOKEN = "a-token-of-this-test"
DROP, HANG = object(), object()


def task(state, text=None, history=()):
    artifacts = [{"artifactId": "a", "parts": [{"kind": "text", "text": text}]}] if text else None
    fields = {"id": "t", "contextId": "c", "status": {"state": state}, "history": list(history)}
    return {"result": {"kind": "task", "artifacts": artifacts, **fields}}


def step(message, **fields):
    return {"messageId": message, "role": "agent", "parts": [{"data": {"bakeoff_step": fields}}]}


class Peer:
    """`pages` are by path. Work gets the next of `replies`: JSON, a response, or a list to stream."""

    def __init__(self):
        self.replies, self.visits, self.work = [], [], []

    async def __aenter__(self):
        self._runner = web.ServerRunner(web.Server(self._handle, handler_cancellation=True))
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", 0).start()
        self.url = f"http://127.0.0.1:{self._runner.addresses[0][1]}"
        self.card = {"name": "peer", "url": self.url, "capabilities": {"streaming": True}}
        self.pages = {"/.well-known/agent-card.json": self.card}
        return self

    async def __aexit__(self, *_):
        await self._runner.cleanup()

    def become_adk(self, *apps):
        self.pages = {"/list-apps": apps} | {
            f"/apps/{app}/users/bakeoff/sessions": {"id": "s"} for app in apps
        }

    async def _handle(self, request):
        self.visits.append(request.headers)
        body = await request.json() if request.can_read_body else None
        if (page := self.pages.get(request.path)) is not None:
            return page() if callable(page) else web.json_response(page)
        if body is None or request.path not in ("/", "/run_sse"):
            return web.Response(status=404)
        if body.get("params", {}).get("id", "t") != "t":
            return web.json_response({"error": {"code": -32001}}, status=200 if "name" in self.card else 404)
        self.work.append(body)
        reply = self.replies.pop(0)
        if not isinstance(reply, list):
            return reply if isinstance(reply, web.Response) else web.json_response(reply)
        await (response := web.StreamResponse(headers={"content-type": "text/event-stream"})).prepare(request)
        for frame in reply:
            if frame is DROP:
                request.transport.close()
            elif frame is HANG:
                await asyncio.Event().wait()
            else:
                await response.write(f"data: {json.dumps(frame)}\r\n\r\n".encode())
        return response


@pytest.fixture
async def peer(monkeypatch):
    monkeypatch.setattr("bakeoff.core.retry.LONGEST_BACKOFF", 0)
    async with Peer() as found:
        yield found


@pytest.fixture
async def other():
    async with Peer() as found:
        yield found


def busy():
    return web.Response(status=503, headers={"retry-after": "0"})


async def test_a_busy_agent_is_asked_again_and_then_left_out(bench, peer):
    peer.replies = [busy(), task("completed", "ANSWER: 42"), busy(), busy()]
    first, second = bench.trials(await bench.run(peer.url, retries=1, repeats=2, concurrency=1))
    assert (first.status, first.retries, second.status) == ("ok", 1, "error")
    assert "after 2 tries" in second.problem and bench.store.scores.of(second.id) == {}


async def test_after_a_stream_that_held_nothing_the_agent_is_asked_plainly(bench, peer):
    peer.replies = [busy(), [DROP], {"error": {"code": -32603, "message": "it broke"}}]
    assert (await bench.trial(peer.url)).status == "failed"
    assert [each["method"] for each in peer.work] == ["message/stream", "message/stream", "message/send"]


async def test_a_silent_agent_is_an_error_and_a_slow_one_reaches_the_limit(bench, peer):
    peer.replies = [[HANG]] * 2
    silent = await bench.trial(peer.url, timeout=0.05, retries=0)
    assert silent.status == "error" and "was silent" in silent.problem
    assert (await bench.trial(peer.url, limits={"seconds": 0.05})).status == "limit"


@pytest.mark.parametrize("ending", [[DROP], []])
async def test_a_stream_that_breaks_off_is_rejoined_and_no_step_counts_twice(bench, peer, ending):
    calls = [step(name, type="tool_call", name="look", arguments={"q": 1}) for name in ("m1", "m2")]
    peer.replies = [
        [task("working", "ANSWER: 4", calls[:1]), *ending],
        task("working"),
        task("completed", "ANSWER: 42", calls),
    ]
    trial = await bench.trial(peer.url)
    assert (trial.answer, trial.tool_calls) == ("ANSWER: 42", 2)
    assert [each["method"] for each in peer.work] == ["message/stream", "tasks/get", "tasks/get"]


@pytest.mark.parametrize(
    ("reply", "problem"),
    [
        ({"error": {"code": -32005, "message": "Wrong type"}}, "Wrong type"),
        ({"result": {"status": "done"}}, "does not follow its protocol"),
        ("<html>", "not JSON"),
        ("[" * 100_000, "nested too deeply"),
        (" " * 200_001, "more than"),
        (task("canceled"), "cancelled on the agent's side"),
    ],
    ids=range(6),
)
async def test_a_reply_that_is_no_attempt_is_an_error(bench, peer, monkeypatch, reply, problem):
    monkeypatch.setattr(link, "LONGEST_REPLY", 200_000)
    peer.replies = [web.Response(text=reply) if isinstance(reply, str) else reply]
    trial = await bench.trial(peer.url)
    assert trial.status == "error" and problem in trial.problem


async def test_an_answer_stays_text_and_an_echoed_token_is_not_kept(bench, peer, monkeypatch):
    monkeypatch.setenv("BAKEOFF_REMOTE_URL", peer.url)
    monkeypatch.setenv("BAKEOFF_REMOTE_HEADERS", f"X-Api-Key={TOKEN},X-Tenant=production")
    peer.replies = [task("completed", f"[/red] \ud800 {TOKEN} production")]
    assert (await bench.trial(peer.url)).answer == "[/red] \ufffd [hidden] production"
    assert {(each["x-api-key"], each["x-tenant"]) for each in peer.visits} == {(TOKEN, "production")}
    assert not any("traceparent" in each for each in peer.visits)


async def test_each_agent_gets_only_its_own_credentials(bench, peer, other, monkeypatch):
    monkeypatch.setenv("BAKEOFF_REMOTE_TOKEN_LIVE", TOKEN)
    with pytest.raises(UserError, match=f"export BAKEOFF_REMOTE_URL_LIVE={peer.url}"):
        await bench.run(peer.url)
    monkeypatch.setenv("BAKEOFF_REMOTE_URL_LIVE", f"{peer.url},{other.url}/elsewhere,{other.url[:-1]}")
    peer.replies, other.replies = [task("completed", "42")], [task("completed", "42")]
    await bench.run(peer.url, other.url)
    assert {each.get("authorization") for each in peer.visits} == {f"Bearer {TOKEN}"}
    assert {each.get("authorization") for each in other.visits} == {None}


async def test_neither_a_card_nor_a_redirect_leads_to_another_server(bench, peer, other):
    def moved():
        return web.Response(status=307, headers={"location": other.url})

    peer.card["url"] = other.url
    peer.replies = [task("completed", "ANSWER: 42"), moved()]
    answered, redirected = bench.trials(await bench.run(peer.url, repeats=2, concurrency=1))
    assert (answered.status, redirected.status) == ("ok", "error")
    peer.pages["/"] = lambda: web.Response(status=404)
    with pytest.raises(UserError, match=f"The card names {other.url}"):
        await bench.run(peer.url)
    peer.pages = {"/.well-known/agent-card.json": moved, "/": moved}
    with pytest.raises(UserError, match="redirects are not followed"):
        await bench.run(peer.url)
    assert other.visits == []


async def test_what_is_no_agent_is_refused_before_the_run(bench, peer):
    peer.card["preferredTransport"] = "GRPC"
    with pytest.raises(UserError, match="offers nothing that bakeoff speaks"):
        await bench.run(peer.url)
    with pytest.raises(UserError, match="neither an A2A agent card nor"):
        await bench.run(f"{peer.url}/wrong")
    peer.become_adk("maths", "poems")
    with pytest.raises(UserError, match="It has: maths, poems"):
        await bench.run(peer.url)
    with pytest.raises(UserError, match="Did you mean 'maths'"):
        await bench.run(f"{peer.url}/apps/math")
    assert bench.store.runs.all() == []


@pytest.mark.parametrize(
    ("url", "message"),
    [
        ("http://{}", "connection refused"),
        ("{}", "Write it as http://HOST:PORT"),
        ("ftp://{}", "is not a URL"),
        (f"http://me:{TOKEN}@{{}}", "can hold no login"),
        (f"http://{{}}/?key={TOKEN}", "can hold no login"),
    ],
)
def test_a_bad_url_gets_one_message(cli, url, message):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        outcome = cli("run", "--agent", url.format(f"127.0.0.1:{closed.getsockname()[1]}"))
    assert (outcome.code, len(outcome.err.splitlines())) == (2, 1)
    assert message in outcome.err and TOKEN not in outcome.err


def event(*parts, author="root", **fields):
    usage = {"promptTokenCount": 10, "candidatesTokenCount": 3, "thoughtsTokenCount": 2}
    written = {} if any("functionResponse" in part for part in parts) else {"usageMetadata": usage}
    return {"author": author, "content": {"parts": parts}, **written, **fields}


CALL = event({"text": "I guess 7"}, {"functionCall": {"id": "1", "name": "multiply", "args": {"a": 6}}})
RESULT = event({"functionResponse": {"id": "1", "name": "multiply", "response": {"result": 42}}})
ANSWER = event({"text": "Or 9?", "thought": True}, {"text": "ANSWER: 42"})


@pytest.mark.parametrize(
    ("frames", "status", "answer", "tool_calls"),
    [
        ([CALL, RESULT, ANSWER], "ok", "ANSWER: 42", 1),
        ([event({"text": "ANS"}, partial=True), ANSWER, {"author": "root"}], "ok", "ANSWER: 42", 0),
        ([CALL, RESULT | {"actions": {"skipSummarization": True}}], "ok", "42", 1),
        ([CALL, RESULT], "failed", None, 1),
        ([CALL | {"longRunningToolIds": ["1"]}], "failed", None, 1),
        ([ANSWER, {"error": "ValueError: no"}], "failed", None, 0),
        ([{"author": "root", "errorCode": "SAFETY"}], "failed", None, None),
        ([ANSWER | {"finishReason": "MAX_TOKENS"}], "truncated", None, 0),
        ([CALL], "error", None, 1),
        ([event({"text": "ANSWER: 4"}, partial=True)], "error", None, None),
        ([CALL, RESULT, ANSWER, DROP], "error", None, 1),
    ],
)
async def test_adks_events_give_the_trial(bench, peer, frames, status, answer, tool_calls):
    peer.become_adk("maths")
    peer.replies = [frames]
    trial = await bench.trial(peer.url)
    assert (trial.status, trial.answer, trial.tool_calls, len(peer.work)) == (status, answer, tool_calls, 1)


async def test_over_a2a_an_adk_agent_that_reports_no_call_made_none(bench, peer):
    said = [{"artifactId": text, "parts": [{"text": text}]} for text in ("About 40.", "42")]
    peer.replies = [
        {"result": task("completed")["result"] | {"artifacts": said, "metadata": {"adk_author": "root"}}}
    ]
    trial = await bench.trial(peer.url)
    assert (trial.answer, trial.tool_calls, trial.model_calls) == ("42", 0, None)


async def test_adks_usage_is_added_up_and_credited_to_its_authors(bench, peer):
    peer.become_adk("maths", "poems")
    peer.replies = [busy(), [CALL, RESULT, ANSWER | {"author": "writer"}]]
    trial = await bench.trial(f"{peer.url}/apps/poems")
    assert (trial.model_calls, trial.tokens_in, trial.tokens_out, trial.cost_usd) == (2, 20, 10, None)
    assert (list(trial.actors), peer.work[1]["appName"]) == (["agent", "writer"], "poems")
    assert events(trial, "tool_returned")[0].text == "42"


VALUES = st.recursive(
    st.none()
    | st.booleans()
    | st.integers()
    | st.sampled_from(["", "completed", "tool_call", "report", "delegation"]),
    lambda inner: (
        st.lists(inner, max_size=2)
        | st.dictionaries(
            st.sampled_from(
                [
                    "task",
                    "status",
                    "state",
                    "message",
                    "parts",
                    "text",
                    "data",
                    "bakeoff_step",
                    "type",
                    "id",
                    "artifact",
                    "history",
                ]
            ),
            inner,
            max_size=3,
        )
    ),
    max_leaves=8,
)


@given(st.lists(VALUES, max_size=3))
async def test_any_json_is_read_or_refused_as_the_protocols_fault(results):
    reading, report = Task(), StepRecorder(Calls({}, Limits(), 0, asyncio.Event()), Scope(), complete=False)
    try:
        for result in results:
            reading.take(result, report)
        assert isinstance(reading.answer, str)
    except ProviderError as error:
        assert "does not follow its protocol" in str(error)


@given(
    st.lists(st.lists(st.text(max_size=5), max_size=2), max_size=4),
    st.sampled_from(["\n", "\r\n"]),
    st.integers(1, 9),
)
async def test_events_are_read_alike_however_they_are_split(values, newline, size):
    async def chunks(body):
        for start in range(0, len(body), size):
            yield body[start : start + size]

    written = (json.dumps(value, indent=1, ensure_ascii=False).split("\n") for value in values)
    lines = [
        line for each in written for line in (": ping", "", "event: e", *(f"data: {x}" for x in each), "")
    ]
    body = newline.join([*lines, "data: [1"]).encode()
    batches = read_events(chunks(body), multiline=True)
    assert [json.loads(data) async for batch in batches for data in batch] == values
