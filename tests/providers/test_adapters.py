"""What each adapter needs from the private parts of its LangChain client. An upgrade that breaks one fails here."""

import json
import re
from operator import attrgetter
from pathlib import Path

import httpx
import pytest
from langchain_core.messages import HumanMessage

import bakeoff.providers
from bakeoff.core.model import ModelSpec, Request, Sampling
from bakeoff.providers.anthropic_client import AnthropicClient
from bakeoff.providers.ollama_client import OllamaClient
from bakeoff.providers.openai_client import OpenAIClient
from bakeoff.providers.reply_builder import ReplyBuilder
from bakeoff.providers.server import Server, ServerConfig
from tests.providers.asking import QUESTION

NEEDS = {
    "ollama": ("_chat_params", "_async_client._client.stream"),
    "openai": ("_get_request_payload", "root_async_client.post"),
    "anthropic": ("_get_request_payload", "_async_client.post"),
}
"""For each adapter: the method that builds a request body, and the one that sends it."""


class Reached(Exception):
    pass


class FakeServer(Server):
    async def open(self, url, content, headers):
        raise Reached(httpx.URL(url).path, json.loads(content))


@pytest.fixture
def adapter(server, protocol):
    fake, sampling = (
        FakeServer(ServerConfig(protocol, server.url, "", None, None), server.url, ""),
        Sampling(max_tokens=9),
    )
    if protocol == "ollama":
        return OllamaClient(fake, ModelSpec(provider="ollama", name="m", sampling=sampling))
    return (
        OpenAIClient(fake, "m", sampling, False)
        if protocol == "openai"
        else AnthropicClient(fake, "m", sampling, None)
    )


def broken(protocol, what):
    return f"langchain-{protocol} has changed: {what}. Update providers/{protocol}_client.py, or pin the older version."


def test_the_client_has_the_methods_that_its_adapter_calls(adapter, protocol):
    for name in NEEDS[protocol]:
        try:
            method = attrgetter(name)(adapter._chat)
        except AttributeError:
            method = None
        assert callable(method), broken(protocol, f"{name} is gone")


def test_the_client_builds_a_plain_request_body_that_keeps_our_fields(adapter, protocol):
    name = NEEDS[protocol][0]
    body = getattr(adapter._chat, name)([HumanMessage("Hi")], stop=None, ours=1)
    found = (
        body.get("model"),
        [(each["role"], each["content"]) for each in body.get("messages", ())],
        body.get("ours"),
    )
    assert found == ("m", [("user", "Hi")], 1), broken(protocol, f"{name} returns something else")


async def test_the_client_sends_through_our_transport_and_lets_its_errors_through(adapter, protocol):
    with pytest.raises(Exception) as caught:
        await adapter.send(Request(messages=(QUESTION,)), ReplyBuilder(lambda _: None, (), False, None))
    assert caught.type is Reached, broken(protocol, f"sending raised {caught.value!r}")
    path, body = caught.value.args
    paths = {"ollama": "/api/chat", "openai": "/chat/completions", "anthropic": "/v1/messages"}
    assert (path, body["stream"]) == (paths[protocol], True), broken(protocol, "the request differs")


def test_only_the_adapters_use_those_attributes():
    private = re.compile(r"\._(chat_params|get_request_payload|async_client)\b")
    files = Path(bakeoff.providers.__file__).parent.glob("*.py")
    assert {file.name for file in files if private.search(file.read_text("utf-8"))} == {
        f"{name}_client.py" for name in NEEDS
    }
