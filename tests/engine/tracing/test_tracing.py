"""Trials as spans, received on loopback and decoded with OpenTelemetry's own message types."""

import asyncio
import base64
import json
import socket
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st
from opentelemetry.proto.collector.trace.v1 import trace_service_pb2 as service

from bakeoff.core.errors import UserError
from bakeoff.engine.config.command import command_for
from bakeoff.engine.config.settings import validated
from bakeoff.engine.export.otlp import send
from bakeoff.engine.serving.web import serving
from bakeoff.engine.tracing import exporter
from bakeoff.engine.tracing.ids import TraceParent
from bakeoff.engine.tracing.spans import LONGEST_TEXT, MOST_MESSAGES
from tests.bench import MODEL, calculate, events, until
from tests.judges import JUDGE, is_judged, rated
from tests.scripted.server import Say

SECRET = "sk-lf-not-a-real-key"


class Receiver(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["content-length"]))
        post = SimpleNamespace(path=self.path, headers=self.headers, body=body)
        status, reply = self.server.respond(post)
        if status < 300:
            self.server.posts.append(post)
        self.send_response(status)
        self.send_header("content-length", str(len(reply)))
        self.send_header("retry-after", "0")
        self.end_headers()
        self.wfile.write(reply)

    def log_message(self, *_):
        pass


class Collector(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Receiver)
        self.posts, self.respond = [], lambda post: (200, b"")

    def spans(self, path="/v1/traces"):
        requests = (
            service.ExportTraceServiceRequest.FromString(each.body)
            for each in self.posts
            if each.path == path
        )
        scopes = (
            scope for each in requests for resource in each.resource_spans for scope in resource.scope_spans
        )
        return [span for scope in scopes for span in scope.spans]

    def scores(self):
        bodies = [json.loads(each.body) for each in self.posts if each.path == "/api/public/scores"]
        return {
            score["name"]: score for body in bodies for score in (body if isinstance(body, list) else [body])
        }


@pytest.fixture
def collector(server, monkeypatch):
    """Every service's usual variables are set, and lead here."""
    server.respond = team_work
    with Collector() as found:
        threading.Thread(target=found.serve_forever, args=(0.005,), daemon=True).start()
        for name in ("OTEL_EXPORTER_OTLP_ENDPOINT", "LANGFUSE_HOST", "LANGSMITH_ENDPOINT"):
            monkeypatch.setenv(name, f"http://127.0.0.1:{found.server_address[1]}")
        for name in ("LANGFUSE_SECRET_KEY", "LANGSMITH_API_KEY"):
            monkeypatch.setenv(name, SECRET)
        monkeypatch.setenv("LANGFUSE_PUBLIC_KEY", "pk-lf-public")
        yield found
        found.shutdown()


def team_work(request):
    if is_judged(request):
        return rated(5)
    if "calculator" in request.tools and request.messages[-1]["role"] != "tool":
        return calculate("6*7")
    return "VERDICT: ACCEPT" if "verdict" in request.last else "ANSWER: 42"


def told(span):
    return {each.key: getattr(each.value, each.value.WhichOneof("value")) for each in span.attributes}


def tree(spans, parent=b""):
    return [(span.name, tree(spans, span.span_id)) for span in spans if span.parent_span_id == parent]


async def test_a_team_becomes_nested_spans_that_follow_the_conventions(bench, collector):
    await bench.run("multi_agent", trace=["otlp"], sampling={"temperature": 0.5})
    spans, chat = collector.spans(), ("chat scripted:1b", [])
    members = [
        ("invoke_agent planner", [chat]),
        ("invoke_agent executor", [chat, ("execute_tool calculator", []), chat]),
        ("invoke_agent verifier", [chat]),
    ]
    assert tree(spans) == [("invoke_agent multi_agent", members)]
    by_id = {span.span_id: span for span in spans}
    for span in spans[1:]:
        parent = by_id[span.parent_span_id]
        assert span.trace_id == parent.trace_id
        assert (
            parent.start_time_unix_nano
            <= span.start_time_unix_nano
            <= span.end_time_unix_nano
            <= parent.end_time_unix_nano
        )
    top, tool, last = (told(spans[place]) for place in (0, 5, 6))
    assert (top["bakeoff.score.correct"], top["bakeoff.status"]) == (1, "ok")
    assert (tool["gen_ai.tool.call.arguments"], tool["gen_ai.tool.call.result"]) == (
        '{"expression": "6*7"}',
        "42",
    )
    assert (last["gen_ai.provider.name"], last["gen_ai.request.temperature"]) == ("ollama", 0.5)
    assert [each["role"] for each in json.loads(last["gen_ai.input.messages"])] == [
        "system",
        "user",
        "assistant",
        "tool",
    ]
    assert (
        sum(told(span).get("gen_ai.usage.input_tokens", 0) for span in spans)
        == top["bakeoff.tokens_in"]
        == 40
    )


async def test_nothing_is_sent_unless_asked_and_never_for_a_dry_run(bench, collector, monkeypatch):
    monkeypatch.setenv("LANGSMITH_TRACING", "true")
    await bench.run("cot")
    dry = await bench.run("cot", trace=["otlp", "langfuse"], dry_run=True)
    with pytest.raises(UserError, match="dry run"):
        await send(bench.store, dry, ["otlp"])
    monkeypatch.setenv("OTEL_SDK_DISABLED", "true")
    await bench.run("cot", trace=["otlp"])
    assert collector.posts == []


def test_export_gives_the_very_spans_that_the_run_sent(cli, collector):
    cli("run", "--agent", "react", "--model", MODEL, "--max-cases", 2, "--trace", "otlp")
    live = collector.spans()
    collector.posts.clear()
    assert "Sent 2 trials" in cli("export", "last", "--format", "otlp").err
    assert collector.spans() == live and len(live) == 8
    [resource] = json.loads(cli("export", "last", "--format", "otlp", "--output", "-").out)["resourceSpans"]
    assert [span["spanId"] for span in resource["scopeSpans"][0]["spans"]] == [
        span.span_id.hex() for span in live
    ]
    assert len(collector.spans()) == 8
    collector.respond = lambda post: (503, b"")
    assert cli("export", "last", "--format", "otlp").code == 3


@pytest.mark.parametrize("switch", ["setting", "variable", None])
async def test_a_switch_leaves_out_all_that_was_said(bench, server, collector, monkeypatch, switch):
    if switch == "variable":
        monkeypatch.setenv("OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT", "false")
    server.script(
        Say(status=500, error="walrus"), Say("walrus", "walrus", [("calculator", {"expression": "walrus"})])
    )
    server.respond = lambda request: f"{SECRET} ANSWER: walrus"
    everywhere = {"trace": ["otlp", "langfuse", "langsmith"], "trace_content": switch != "setting"}
    run = await bench.run("react", question="Which walrus?", expected="narwhal", **everywhere)
    assert len(collector.posts) == 4
    assert [b"walrus" in post.body or b"narwhal" in post.body for post in collector.posts] == [not switch] * 4
    assert not any(SECRET.encode() in post.body for post in collector.posts)
    assert ("--no-trace-content" in command_for(run.experiment)) == (switch == "setting")


@pytest.mark.parametrize("takes_lists", [True, False])
async def test_langfuse_gets_every_score_and_the_agent_on_every_span(
    bench, collector, monkeypatch, takes_lists
):
    monkeypatch.setenv("OTEL_EXPORTER_OTLP_HEADERS", "x-other=for-another-collector")
    collector.respond = lambda post: (400 if post.body.startswith(b"[") and not takes_lists else 200, b"")
    judged = {"judge": JUDGE, "criteria": {"kind": "Is it kind?"}}
    trial = await bench.trial("react", trace=["langfuse"], expected="41", **judged)
    spans, scores = collector.spans("/api/public/otel/v1/traces"), collector.scores()
    assert [told(span)["langfuse.observation.type"] for span in spans] == [
        "agent",
        "generation",
        "tool",
        "generation",
    ]
    assert {told(span)["langfuse.trace.metadata.agent"] for span in spans} == {"react"}
    stored = {name: each for name, each in bench.store.scores.of(trial.id).items() if each.state == "scored"}
    assert {"kind", "correct", "cause"} <= stored.keys()
    assert {name: each["value"] for name, each in scores.items()} == {
        name: each.label if each.value is None else each.value for name, each in stored.items()
    } | {"latency": trial.seconds}
    assert {each["traceId"] for each in scores.values()} == {spans[0].trace_id.hex()}
    login = base64.b64encode(f"pk-lf-public:{SECRET}".encode()).decode()
    assert {(each.headers["authorization"], each.headers["x-other"]) for each in collector.posts} == {
        (f"Basic {login}", None)
    }


async def test_a_self_hosted_langsmith_keeps_its_api_path(bench, collector, monkeypatch):
    monkeypatch.setenv("LANGSMITH_ENDPOINT", f"http://127.0.0.1:{collector.server_address[1]}/api/v1")
    await bench.run("react", trace=["langsmith"])
    assert collector.spans("/api/v1/otel/v1/traces")


async def test_langsmith_gets_its_key_project_and_kinds(bench, collector, monkeypatch):
    monkeypatch.setenv("LANGSMITH_PROJECT", "mine")
    await bench.run("react", trace=["langsmith"])
    [post], spans = collector.posts, collector.spans("/otel/v1/traces")
    assert (post.headers["x-api-key"], post.headers["langsmith-project"]) == (SECRET, "mine")
    assert [told(span)["langsmith.span.kind"] for span in spans] == ["chain", "llm", "tool", "llm"]
    assert told(spans[0])["langsmith.metadata.score.correct"] == 1


async def test_the_sampler_takes_whole_trials_and_the_same_ones_later(bench, collector, monkeypatch):
    monkeypatch.setenv("OTEL_TRACES_SAMPLER", "parentbased_traceidratio")
    monkeypatch.setenv("OTEL_TRACES_SAMPLER_ARG", "0.5")
    run = await bench.run("cot", trace=["otlp"], repeats=24)
    traces = [TraceParent.of(trial).trace for trial in bench.trials(run)]
    lower_half = sorted(trace for trace in traces if int(trace[16:], 16) < 2**63)
    assert sorted(span.trace_id.hex() for span in collector.spans()) == sorted(lower_half * 2)
    assert (await send(bench.store, run, ["otlp"])).trials == len(lower_half)


@pytest.mark.parametrize("sampler", ["always_on", "always_off"])
async def test_a_served_member_continues_its_callers_trace(bench, collector, monkeypatch, sampler):
    async with serving(
        validated({"agents": ["react"], "models": [MODEL], "trace": ["otlp"]}), "127.0.0.1", 0
    ) as url:
        monkeypatch.setenv("OTEL_TRACES_SAMPLER", sampler)
        await bench.run(contenders=[{"agent": "multi_agent", "roles": {"executor": url}}], trace=["otlp"])
    spans = collector.spans()
    if sampler == "always_off":
        assert spans == []
        return
    named = {span.name: span for span in spans}
    assert named["invoke_agent react"].parent_span_id == named["invoke_agent executor"].span_id
    assert len({span.trace_id for span in spans}) == 1


async def test_a_served_trial_that_its_caller_gives_up_on_is_stopped_and_traced(bench, server, collector):
    server.script(calculate("6*7"), Say("ANSWER: 42", fault="stall"))
    experiment = validated({"agents": ["react"], "models": [MODEL], "trace": ["otlp"]})
    async with serving(experiment, "127.0.0.1", 0) as url, bench.start(url) as runner:
        going = asyncio.ensure_future(runner.go(flush=0.01))
        await until(lambda: any(events(trial, "tool_returned") for trial in bench.trials(runner.run)))
        runner.stop()
        await going
        await until(collector.spans)
    assert told(collector.spans()[0])["bakeoff.status"] == "cancelled"


@pytest.mark.parametrize("fault", ["closed", "silent", "key", "partial"])
def test_a_collector_in_trouble_costs_the_run_one_remark(cli, collector, monkeypatch, fault):
    monkeypatch.setattr(exporter, "GRACE", 0.01 if fault == "silent" else 60)
    partial = service.ExportTraceServiceResponse(partial_success={"rejected_spans": 1}).SerializeToString()
    collector.respond = lambda post: (401, SECRET.encode()) if fault == "key" else (200, partial)
    with socket.socket() as place:
        place.bind(("127.0.0.1", 0))
        if fault == "silent":
            place.listen()
        if fault in ("closed", "silent"):
            monkeypatch.setenv("OTEL_EXPORTER_OTLP_ENDPOINT", f"http://127.0.0.1:{place.getsockname()[1]}")
        ran = cli("run", "--agent", "cot", "--model", MODEL, "--max-cases", 2, "--trace", "otlp", "--json")
    assert (ran.code, ran.json["finished"]) == (0, 2)
    assert ran.err.count("2 trials did not reach") == 1 and "bakeoff export r1 --format otlp" in ran.err
    assert SECRET not in ran.err


async def test_trials_are_sent_while_the_run_goes_on_and_outlast_an_outage(
    bench, server, collector, monkeypatch
):
    monkeypatch.setattr(exporter, "_BATCHING_DELAY", 0)
    gate, statuses = threading.Event(), iter([503])
    collector.respond = lambda post: (next(statuses, 200), b"")
    server.script("ANSWER: 42", Say("ANSWER: 42", gate=gate))
    going = asyncio.ensure_future(bench.run("cot", trace=["otlp"], repeats=2))
    await until(lambda: collector.posts or going.done())
    assert not going.done()
    gate.set()
    await going
    assert len(collector.spans()) == 4


async def test_a_long_trial_is_cut_to_size_and_a_failure_is_marked(bench, server, collector):
    server.script(Say("x " * LONGEST_TEXT, calls=[("calculator", {"expression": "1/0"})], chunks=()))
    server.respond = lambda request: calculate(str(len(request.messages)))
    await bench.run("react", trace=["otlp"], limits={"steps": 22})
    spans = collector.spans()
    assert [(span.status.code, told(span).get("error.type")) for span in spans[:3]] == [
        (2, "limit"),
        (0, None),
        (2, "tool_error"),
    ]
    assert len(told(spans[1])["gen_ai.output.messages"]) < LONGEST_TEXT + 500
    last = [span for span in spans if span.name.startswith("chat")][-1]
    messages = json.loads(told(last)["gen_ai.input.messages"])
    assert (len(messages), messages[0]["role"], messages[-1]["role"]) == (MOST_MESSAGES, "system", "tool")


@pytest.mark.parametrize(
    ("to", "variable", "value", "message"),
    [
        ("langfus", "NOTHING", "", "Did you mean 'langfuse'"),
        ("langfuse", "LANGFUSE_SECRET_KEY", "", "needs LANGFUSE_SECRET_KEY"),
        ("langsmith", "LANGSMITH_API_KEY", "“key”", "cannot carry"),
        ("otlp", "OTEL_EXPORTER_OTLP_ENDPOINT", "collector:4318", "is not a URL"),
        ("otlp", "OTEL_EXPORTER_OTLP_PROTOCOL", "grpc", "over HTTP"),
        ("otlp", "OTEL_EXPORTER_OTLP_CERTIFICATE", "none.pem", "cannot be read"),
        ("otlp", "OTEL_TRACES_SAMPLER", "half", "is one of"),
    ],
)
async def test_a_mistake_in_the_set_up_is_found_before_the_run(
    bench, collector, monkeypatch, to, variable, value, message
):
    monkeypatch.setenv(variable, value)
    with pytest.raises(UserError, match=message):
        await bench.run("cot", trace=[to])
    assert bench.store.runs.all() == []


@given(st.integers(0, 2**128 - 1), st.integers(0, 2**64 - 1), st.booleans(), st.text("0af- ", max_size=60))
def test_a_traceparent_is_read_back_and_anything_else_is_passed_over(trace, span, sampled, noise):
    written = TraceParent(f"{trace:032x}", f"{span:016x}", sampled)
    assert TraceParent.parse(str(written)) == (written if trace and span else None)
    assert TraceParent.parse(f"{noise}x{written}") is None
