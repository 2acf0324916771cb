"""`information_diversity` with embeddings from a provider."""

import json
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from bakeoff.core.errors import UserError
from bakeoff.engine.grading.judge_usage import left_undone

TEAM = """
    from bakeoff.core.agent import Agent

    async def think(attempt):
        return (await attempt.model.ainvoke(attempt.prompt)).text

    async def work(attempt):
        await attempt.delegate("first", "north", think)
        return await attempt.delegate("second", "east", think)

    team = Agent(work)
"""
VECTORS = {"north": [0, 1], "east": [1, 0], "ANSWER: 42": [0, 2]}


class Embedder(BaseHTTPRequestHandler):
    def do_POST(self):
        asked = json.loads(self.rfile.read(int(self.headers["content-length"])))
        vectors = [VECTORS[text] for text in asked["input"]]
        replies = {
            ("/api/embed", "good"): {"embeddings": vectors},
            ("/v1/embeddings", "good"): {
                "data": [{"index": n, "embedding": v} for n, v in enumerate(vectors)][::-1]
            },
            ("/api/embed", "short"): {"embeddings": vectors[1:]},
            ("/api/embed", "odd"): {"embeddings": "many"},
        }
        reply = replies.get((self.path, asked["model"]))
        self.send_response(200 if reply else 404)
        self.end_headers()
        self.wfile.write(json.dumps(reply or {"error": "no such model"}).encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def diversity(bench, server):
    server.respond = lambda _: "ANSWER: 42"
    with ThreadingHTTPServer(("127.0.0.1", 0), Embedder) as embedder:
        threading.Thread(target=embedder.serve_forever, args=(0.005,), daemon=True).start()
        url = f"http://127.0.0.1:{embedder.server_port}"
        endpoints = {"own": {"protocol": "ollama", "url": url}, "v1": {"url": f"{url}/v1"}}

        async def score(**settings):
            agent = bench.write("team.py", TEAM) + ":team"
            trial = await bench.trial(
                agent, scorers=["information_diversity"], endpoints=endpoints, **settings
            )
            return bench.score(trial, "information_diversity")

        yield score
        embedder.shutdown()


@pytest.mark.parametrize("embedder", ["own:good", "v1:good"])
async def test_embeddings_come_from_either_protocol_and_need_no_judge(diversity, embedder):
    score = await diversity(embedder=embedder)
    assert (score.value, score.judge, score.settings) == (0.5, None, {"embedder": embedder})


@pytest.mark.parametrize(
    ("name", "why"), [("short", "one vector"), ("odd", "other than"), ("gone", "no such model")]
)
async def test_a_failure_leaves_it_unscored_and_still_to_do(bench, diversity, name, why):
    score = await diversity(embedder=f"own:{name}")
    assert (score.state, why in score.reason) == ("unscored", True)
    assert "1 trial still to judge" in left_undone(bench.store, bench.store.runs.get("last"))


async def test_without_the_extra_the_reason_names_it(diversity, monkeypatch):
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    assert '".[embeddings]"' in (await diversity()).reason


async def test_a_provider_without_embeddings_is_refused_before_the_run(diversity, server):
    with pytest.raises(UserError, match="cannot give embeddings"):
        await diversity(embedder="anthropic:any")
    assert server.requests == []
