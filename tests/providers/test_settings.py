"""What reaches the server, what the spec says of it, and how much a model holds."""

import subprocess
import sys

import pytest

from bakeoff.core.model import Request, Sampling
from bakeoff.providers.ollama import full_url
from bakeoff.providers.reply_builder import ReplyBuilder
from bakeoff.providers.server import Server, ServerConfig
from tests.providers.asking import QUESTION
from tests.scripted.server import Say

EVERYTHING = Sampling(temperature=0, top_p=0.5, top_k=7, max_tokens=99, context=2048)
SCHEMA = {"type": "object", "properties": {"n": {"type": "integer"}}, "additionalProperties": False}


@pytest.mark.parametrize(
    ("protocol", "sent"),
    [
        ("ollama", {"top_p": 0.5, "num_predict": 99, "num_ctx": 2048, "seed": 0, "stop": ["END"]}),
        ("openai", {"top_p": 0.5, "max_tokens": 99, "seed": 0, "stop": ["END"]}),
        ("anthropic", {"max_tokens": 99, "stop_sequences": ["END"]}),
    ],
)
async def test_settings_reach_the_server(server, connect, protocol, sent):
    caller = await connect(f"{protocol}:scripted:1b", EVERYTHING)
    server.script("{}")
    await caller.ask(seed=0, stop=("END",), json_schema=SCHEMA)
    (request,) = server.requests
    assert request.settings.items() >= {"temperature": 0, "top_k": 7, **sent}.items()
    assert request.schema == SCHEMA
    assert caller.model.context == 2048


@pytest.mark.parametrize("sampling", [Sampling(), EVERYTHING, Sampling(thinking=True)])
async def test_a_stored_spec_connects_to_the_same_spec(server, connect, protocol, sampling):
    spec = (await connect(f"{protocol}:scripted:1b", sampling)).model.spec
    assert (await connect(spec.ref, spec.sampling)).model.spec == spec


async def test_a_setting_that_cannot_be_sent_is_not_stored_and_the_user_is_told(server, connect):
    server.models["gpt-5-mini"] = ["completion"]
    caller = await connect("openai:gpt-5-mini", Sampling(temperature=0))
    assert caller.model.spec.sampling.temperature is None
    assert "cannot be sent a temperature setting" in caller.pool.remarks[0]


async def test_openai_itself_is_sent_the_newer_name_of_the_output_limit(server):
    from bakeoff.providers.openai_client import OpenAIClient

    url = f"{server.url}/v1"
    server.script("42")
    host = Server(ServerConfig("openai", url, "OPENAI_BASE_URL", None, None), url, "")
    client = OpenAIClient(host, "scripted:1b", Sampling(max_tokens=9), official=True)
    await client.send(Request(messages=(QUESTION,)), ReplyBuilder(lambda _: None, (), False, None))
    await host.close()
    assert {key: value for key, value in server.requests[0].body.items() if "max" in key} == {
        "max_completion_tokens": 9
    }


async def test_a_codex_name_is_still_sent_to_chat_completions(server, connect):
    server.models["my-codex"] = ["completion"]
    server.script("42")
    assert (await (await connect("openai:my-codex")).ask()).text == "42"


async def test_a_server_that_refuses_a_seed_is_asked_without_one(server, connect):
    caller = await connect("openai:scripted:1b")
    server.respond = lambda request: Say(status=400, error='Unknown name "seed"') if request.seed else "42"
    assert [(await caller.ask(seed=5)).text for _ in range(2)] == ["42", "42"]
    assert [request.seed for request in server.requests] == [5, None, None]


@pytest.mark.parametrize(
    ("name", "asked", "think"),
    [
        ("scripted:1b", None, True),
        ("scripted:1b", False, False),
        ("plain:1b", None, None),
        ("plain:1b", True, None),
    ],
)
async def test_ollama_is_asked_to_think_only_where_the_model_can(server, connect, name, asked, think):
    caller = await connect(f"ollama:{name}", Sampling(thinking=asked))
    server.script("42")
    await caller.ask()
    assert server.requests[0].body.get("think") is caller.model.spec.sampling.thinking is think


async def test_ollama_gets_a_context_and_a_limit_that_the_model_can_hold(server, connect):
    model = (await connect("ollama:plain:1b")).model
    assert (model.context, model.spec.sampling.max_tokens, len(model.spec.digest)) == (8192, 2048, 64)
    caller = await connect("ollama:plain:1b", Sampling(context=10**6))
    assert caller.model.context == caller.model.spec.sampling.context == 32768
    assert "32,768 tokens at most" in caller.pool.remarks[0]


@pytest.mark.parametrize(
    ("ref", "listed", "context"),
    [
        ("openai:gpt-4o-mini", {"max_model_len": 4000}, 4000),
        ("openai:gpt-4o-mini", {}, 128_000),
        ("openai:deepseek-r1", {"max_model_len": "many"}, None),
        ("anthropic:claude-haiku-4-5", {"max_input_tokens": 5000}, 5000),
        ("anthropic:claude-haiku-4-5", {}, 200_000),
    ],
)
async def test_context_comes_from_the_provider_and_else_from_the_table(server, connect, ref, listed, context):
    server.models[ref.partition(":")[2]], server.listed = ["completion"], listed
    assert (await connect(ref)).model.context == context


async def test_concurrency_suits_the_provider(server, connect, monkeypatch):
    async def usual(ref):
        model = (await connect(ref)).model
        return model.concurrency, model.evicts

    assert [await usual("ollama:plain:1b"), await usual("openai:plain:1b")] == [(1, True), (4, False)]
    server.listed = {"owned_by": "library"}
    assert await usual("openai:plain:1b") == (1, True), "this is Ollama's /v1"
    monkeypatch.setenv("OLLAMA_NUM_PARALLEL", "3")
    assert await usual("ollama:plain:1b") == (3, True)


@pytest.mark.parametrize(
    ("host", "url"),
    [
        ("", "http://127.0.0.1:11434"),
        ("box", "http://box:11434"),
        ("http://box", "http://box"),
        (":1234", "http://127.0.0.1:1234"),
        ("[::1]", "http://[::1]:11434"),
        ("box:80/llm", "http://box:80/llm"),
        ("0.0.0.0", "http://127.0.0.1:11434"),
        ("http://0.0.0.0:81", "http://127.0.0.1:81"),
        ("::", "http://[::1]:11434"),
        ("[::]:81", "http://[::1]:81"),
        ("::1", "http://[::1]:11434"),
        ("ollama.com", "https://ollama.com"),
    ],
)
def test_ollama_host_is_read_as_ollama_reads_it(host, url):
    assert full_url(host) == url


def test_only_the_client_that_is_needed_is_imported(server):
    program = """
import asyncio, sys
from bakeoff.core.model import Sampling
from bakeoff.providers.pool import Providers

def loaded():
    heavy = "langchain_ollama langchain_openai langchain_anthropic genai_prices huggingface_hub mistralrs"
    print([name for name in heavy.split() if name in sys.modules])

async def main():
    async with Providers() as providers:
        await providers.default()
        loaded()
        await providers.connect("ollama:plain:1b", Sampling())
        loaded()

asyncio.run(main())
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True)
    assert (done.stdout, done.stderr) == ("[]\n['langchain_ollama']\n", "")


def test_a_new_process_connects_although_ollama_host_is_a_list(server, monkeypatch):
    monkeypatch.setenv("OLLAMA_HOST", hosts := f"{server.url},{server.url}")
    program = """
import asyncio, os
from bakeoff.core.model import Sampling
from bakeoff.providers.pool import Providers

async def main():
    async with Providers() as providers:
        await providers.connect("ollama:plain:1b", Sampling())
    print(os.environ["OLLAMA_HOST"])

asyncio.run(main())
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=False)
    assert (done.stdout.strip(), done.stderr) == (hosts, "")
