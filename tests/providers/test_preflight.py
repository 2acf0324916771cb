"""What is wrong with a set-up is found before the run, with the fix."""

import socket
import sys

import pytest

from bakeoff.core.errors import UserError
from bakeoff.core.model import Endpoint, Sampling
from bakeoff.providers.pool import Providers


@pytest.mark.parametrize(
    ("protocol", "fix"),
    [
        ("ollama", "`ollama serve`.*OLLAMA_HOST"),
        ("openai", "OPENAI_BASE_URL"),
        ("anthropic", "ANTHROPIC_BASE_URL"),
    ],
)
async def test_a_server_that_is_down(server, connect, protocol, fix):
    server.stop()
    with pytest.raises(UserError, match=rf"Cannot reach {server.url}.*\(connection refused\).*{fix}"):
        await connect(f"{protocol}:scripted:1b")


async def test_a_server_that_never_answers(connect, protocol, monkeypatch):
    monkeypatch.setattr("bakeoff.providers.server.CHECK_SECONDS", 0.02)
    with socket.create_server(("127.0.0.1", 0)) as mute:
        endpoint = Endpoint(protocol=protocol, url=f"http://127.0.0.1:{mute.getsockname()[1]}")
        with pytest.raises(UserError, match=r"no answer in 0.02s.*the url of endpoint 'mute'"):
            await connect("mute:any", endpoints={"mute": endpoint})


async def test_a_missing_model_is_refused_with_its_near_match(server, connect, protocol):
    with pytest.raises(
        UserError, match=rf"no model 'scripted'. Did you mean {protocol}:scripted:1b\?"
    ) as caught:
        await connect(f"{protocol}:scripted")
    assert str(caught.value).endswith(
        "run: ollama pull scripted" if protocol == "ollama" else "bakeoff models"
    )


async def test_ollamas_latest_tag_may_be_left_out(server, connect):
    server.models["tiny:latest"] = ["completion"]
    assert (await connect("ollama:Tiny")).model.spec.ref == "ollama:tiny:latest"


@pytest.mark.parametrize("model_list", ["guarded", "open", "missing"])
async def test_a_bad_key_is_found_whether_or_not_the_list_needs_one(
    server, connect, protocol, monkeypatch, model_list
):
    variable = f"{protocol.upper()}_API_KEY"
    server.key, server.model_list = "right-key-1234", model_list
    monkeypatch.setenv(variable, "wrong")
    with pytest.raises(UserError, match=f"refused the key in {variable}. Run: export {variable}=") as caught:
        await connect(f"{protocol}:scripted:1b")
    assert "wrong" not in str(caught.value)
    monkeypatch.setenv(variable, " right-key-1234\n")
    assert (await connect(f"{protocol}:scripted:1b")).model.spec.name == "scripted:1b"
    assert server.requests == [], "the check must cost nothing"


async def test_a_missing_key(server, connect, protocol):
    server.key = "right-key-1234"
    with pytest.raises(UserError, match=f"{protocol.upper()}_API_KEY is not set"):
        await connect(f"{protocol}:scripted:1b")


async def test_a_url_with_the_wrong_path(server, connect, protocol):
    endpoints = {"box": Endpoint(protocol=protocol, url=f"{server.url}/wrong")}
    with pytest.raises(UserError, match="404"):
        await connect("box:scripted:1b", endpoints=endpoints)


@pytest.mark.parametrize(
    "url", ["localhost:0/v1", "ftp://127.0.0.1:0", "http://", "http://127.0.0.1:99999", "http://["]
)
async def test_what_is_no_url(connect, monkeypatch, url):
    monkeypatch.setenv("OPENAI_BASE_URL", url)
    with pytest.raises(UserError, match="OPENAI_BASE_URL is not a URL"):
        await connect("openai:any")


@pytest.mark.parametrize(
    ("ref", "words"),
    [
        ("qwen3:8b", "write ollama:qwen3:8b"),
        ("olama:x", "Did you mean 'ollama'"),
        ("ollama:", "names no model"),
        ("ollama:embed:1b", "makes embeddings"),
        ("openai:embed:1b", "not a chat model"),
    ],
)
async def test_a_name_that_is_no_chat_model(server, connect, ref, words):
    server.models["embed:1b"] = ["embedding"]
    with pytest.raises(UserError, match=words):
        await connect(ref)


async def test_the_default_is_openai_then_ollama_then_embedded(server, monkeypatch):
    async def default():
        async with Providers() as providers:
            return await providers.default()

    server.models = dict(reversed(server.models.items()))
    monkeypatch.setenv("OPENAI_API_KEY", "any")
    assert await default() == ("openai:plain:1b", "Using openai:plain:1b because OPENAI_API_KEY is set.")
    monkeypatch.setenv("OPENAI_MODEL", "mine")
    assert (await default())[0] == "openai:mine"
    monkeypatch.delenv("OPENAI_API_KEY")
    assert (await default())[0] == "ollama:scripted:1b", "tool calling is preferred"
    server.models = {"embed:1b": ["embedding"]}
    assert "Ollama has no chat model" in (await default())[1]
    server.stop()
    ref, why = await default()
    assert (ref, "Ollama is not running" in why) == ("embedded:HuggingFaceTB/SmolLM2-360M-Instruct", True)


async def test_without_mistralrs_there_is_no_embedded_model_and_no_default(server, monkeypatch):
    monkeypatch.setitem(sys.modules, "mistralrs", None)
    async with Providers() as providers:
        assert (await providers.default())[0].startswith("ollama:")
        with pytest.raises(UserError, match="does not exist for Intel Macs"):
            await providers.connect("embedded:", Sampling())
        with pytest.raises(UserError, match="does not exist for Intel Macs"):
            await providers.pull("embedded:")
    server.stop()
    async with Providers() as providers:
        with pytest.raises(UserError, match=r"no default model: .*Ollama is not running.*pass --model"):
            await providers.default()


async def test_a_survey_reports_each_provider_whatever_the_others_do(server, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", "nonsense")
    async with Providers() as providers:
        reports = {report.provider: report for report in await providers.survey()}
    assert {name for name, report in reports.items() if report.healthy} == {"ollama", "anthropic", "embedded"}
    assert "not a URL" in reports["openai"].problem
    found = [(model.ref, model.tools, model.thinking, model.context) for model in reports["ollama"].models]
    assert found == [("ollama:scripted:1b", True, True, 32768), ("ollama:plain:1b", False, False, 32768)]


async def test_pulling_reports_progress_or_the_cause(server):
    steps = []
    async with Providers(progress=lambda *step: steps.append(step)) as providers:
        await providers.pull("ollama:fresh:1b")
        with pytest.raises(UserError, match=r"could not pull nothing: .*file does not exist"):
            await providers.pull("ollama:nothing")
    assert steps == [("ollama:fresh:1b", 40, 100), ("ollama:fresh:1b", 100, 100)]
