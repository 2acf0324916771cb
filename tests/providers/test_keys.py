"""A key goes only to the server it was set for, and is never shown."""

import base64

import pytest
from yarl import URL

from bakeoff.core.errors import ProviderError, UserError
from bakeoff.core.model import Endpoint
from bakeoff.core.network import proxy_for
from bakeoff.core.secrets import redact
from tests.scripted.server import Say, ScriptedServer

AMBIENT = [
    *("OPENAI_API_KEY", "OLLAMA_API_KEY", "ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"),
    *("OPENAI_ORG_ID", "OPENAI_PROJECT_ID", "LANGSMITH_API_KEY", "BOX_AUTH"),
]


@pytest.fixture(autouse=True)
def keys(isolated, monkeypatch):
    for name in AMBIENT:
        monkeypatch.setenv(name, f"secret-{name}")


def seen(server):
    return {name for name in AMBIENT if f"secret-{name}" in str(server.visits)}


def box(server, protocol, key_env=None):
    url = server.url + "/v1" * (protocol == "openai")
    return {"box": Endpoint(protocol=protocol, url=url, key_env=key_env)}


async def test_a_provider_is_sent_only_what_is_its_own(server, caller, protocol):
    server.script("42")
    await caller.ask()
    own = {"OPENAI_ORG_ID", "OPENAI_PROJECT_ID"} if protocol == "openai" else set()
    assert seen(server) == {f"{protocol.upper()}_API_KEY", *own}


@pytest.mark.parametrize("key_env", [None, "BOX_AUTH"])
async def test_a_named_endpoint_is_sent_only_the_key_that_it_names(server, connect, protocol, key_env):
    server.script("42")
    await (await connect("box:scripted:1b", endpoints=box(server, protocol, key_env))).ask()
    assert seen(server) == {key_env} - {None}
    assert bool(server.requests[0].headers.keys() & {"authorization", "x-api-key"}) == bool(key_env)


async def test_a_redirect_is_not_followed(server, caller):
    with ScriptedServer() as elsewhere:
        server.moved_to = elsewhere.url
        with pytest.raises(ProviderError, match="answered 307"):
            await caller.ask()
        assert elsewhere.visits == []


@pytest.mark.parametrize("where", [{"status": 401}, {"status": 400}, {"status": 500}, {"fault": "error"}])
async def test_a_key_that_the_server_echoes_is_hidden(server, connect, protocol, where):
    caller = await connect("box:scripted:1b", endpoints=box(server, protocol, "BOX_AUTH"))
    # The key straddles the point at which a long message is shortened.
    server.respond = lambda _: Say(error=f"{'x' * 390} secret-BOX_AUTH", **where)
    with pytest.raises(ProviderError) as caught:
        await caller.ask()
    assert "secret" not in f"{caught.value} {caller.emitted}"


async def test_credentials_in_a_url_are_sent_but_not_shown(server, connect, monkeypatch):
    url = URL(f"{server.url}/v1?code=query-secret").with_user("ada").with_password("pass@word1")
    monkeypatch.setenv("OPENAI_BASE_URL", str(url))
    caller = await connect("openai:scripted:1b")
    server.script(Say(status=400, error="no pass@word1 or query-secret here"))
    with pytest.raises(ProviderError) as caught:
        await caller.ask()
    path, headers = server.visits[-1]
    assert path == "/v1/chat/completions?code=query-secret"
    assert base64.b64decode(headers["authorization"].removeprefix("Basic ")) == b"ada:pass@word1"
    assert str(caught.value).endswith(f" {server.url}/v1 answered 400: no [hidden] or [hidden] here.")


def test_a_key_in_a_urls_query_is_a_secret_and_other_parameters_are_not():
    url = "https://box.invalid/v1?api-version=2025-01-01&api-key="
    assert redact(f"{url}abcd1234efgh") == f"{url}[hidden]"


async def test_a_key_that_cannot_be_a_header_is_refused_unshown(server, connect, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "secret\nkey")
    with pytest.raises(UserError, match="OPENAI_API_KEY holds characters") as caught:
        await connect("openai:scripted:1b")
    assert "secret" not in str(caught.value)


async def test_langsmith_settings_and_proxies_divert_no_local_call(server, connect, protocol, monkeypatch):
    with ScriptedServer() as elsewhere:
        monkeypatch.setenv("LANGSMITH_TRACING", "true")
        for name in (
            "LANGSMITH_ENDPOINT",
            "LANGSMITH_GATEWAY",
            "http_proxy",
            "OPENAI_PROXY",
            "ANTHROPIC_PROXY",
        ):
            monkeypatch.setenv(name, elsewhere.url)
        server.script("42")
        assert (await (await connect(f"{protocol}:scripted:1b")).ask()).text == "42"
        assert elsewhere.visits == []


def test_the_proxy_for_another_machine_comes_from_the_environment(monkeypatch):
    monkeypatch.setenv("https_proxy", "127.0.0.1:3128")
    monkeypatch.setenv("no_proxy", "near.invalid")
    assert proxy_for("https://far.invalid") == "http://127.0.0.1:3128"
    assert proxy_for("https://near.invalid") is None
    monkeypatch.setenv("https_proxy", "socks5://127.0.0.1:1080")
    with pytest.raises(UserError, match="HTTPS_PROXY names a SOCKS proxy"):
        proxy_for("https://far.invalid")
