"""The recording proxy, against each maker's own client."""

import asyncio
import json

import anthropic
import httpx
import ollama
import openai
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bakeoff.core.errors import LimitReached, ProviderError
from bakeoff.core.model import Reply, Sampling, ToolCall
from bakeoff.core.trial import Limits
from bakeoff.engine.trial.programs import proxy as proxy_module
from bakeoff.engine.trial.programs.anthropic_api import Messages
from bakeoff.engine.trial.programs.ollama_api import OllamaChat
from bakeoff.engine.trial.programs.openai_api import ChatCompletions, Responses
from bakeoff.engine.trial.programs.proxy import Proxy
from bakeoff.engine.trial.recording.attempt import RecordingAttempt
from bakeoff.engine.trial.recording.calls import Calls
from bakeoff.providers.pool import Providers
from tests.bench import MODEL, events
from tests.scripted.server import Say

SCHEMA = {"type": "object", "properties": {"a": {"type": "number"}}}
FUNCTION = {"name": "double", "description": "Doubles.", "parameters": SCHEMA}
ASKED = {"role": "user", "content": "Twice 21?"}
SYSTEM = {"role": "system", "content": "Be brief."}


@pytest.fixture
async def calls(server):
    async with Providers() as providers:
        models = {"main": MODEL, "small": "ollama:plain:1b"}
        connected = {role: await providers.connect(ref, Sampling()) for role, ref in models.items()}
        (unpaused := asyncio.Event()).set()
        yield Calls(connected, Limits(steps=3), 0, unpaused)


@pytest.fixture
async def proxy(calls):
    proxy = Proxy(RecordingAttempt(calls, "", (), {}, 0))
    async with proxy.listening():
        yield proxy


async def post(proxy, route, body):
    async with httpx.AsyncClient(trust_env=False, verify=False) as client:
        return await client.post(
            f"{proxy.url}/{route}", content=body if isinstance(body, str) else json.dumps(body)
        )


async def by_chat(url, streams):
    async with openai.AsyncOpenAI(
        base_url=f"{url}/v1", api_key="x", _strict_response_validation=True
    ) as client:
        messages, tools = [SYSTEM, ASKED], [{"type": "function", "function": FUNCTION}]
        while True:
            body = {"model": "gpt", "messages": messages, "tools": tools}
            if streams:
                async with client.chat.completions.stream(
                    **body, stream_options={"include_usage": True}
                ) as stream:
                    reply = await stream.get_final_completion()
            else:
                reply = await client.chat.completions.create(**body)
            if not (message := reply.choices[0].message).tool_calls:
                return message.content, reply.usage.completion_tokens
            messages.append(message.model_dump(exclude_none=True))
            for call in message.tool_calls:
                result = json.loads(call.function.arguments)["a"] * 2
                messages.append({"role": "tool", "tool_call_id": call.id, "content": str(result)})


async def by_responses(url, streams, stored=False):
    async with openai.AsyncOpenAI(
        base_url=f"{url}/v1", api_key="x", _strict_response_validation=True
    ) as client:
        body = {"model": "gpt", "instructions": "Be brief.", "input": [ASKED]}
        body["tools"] = [{"type": "function", **FUNCTION}]
        while True:
            if streams:
                async with client.responses.stream(**body) as stream:
                    reply = await stream.get_final_response()
            else:
                reply = await client.responses.create(**body)
            if not (asked := [item for item in reply.output if item.type == "function_call"]):
                return reply.output_text, reply.usage.output_tokens
            if stored:
                body |= {"previous_response_id": reply.id, "input": []}
            else:
                body["input"] += [item.model_dump(exclude_none=True) for item in reply.output]
            for call in asked:
                result = json.loads(call.arguments)["a"] * 2
                body["input"].append(
                    {"type": "function_call_output", "call_id": call.call_id, "output": str(result)}
                )


async def by_stored_responses(url, streams):
    return await by_responses(url, streams, stored=True)


async def by_anthropic(url, streams):
    async with anthropic.AsyncAnthropic(
        base_url=url, api_key="x", _strict_response_validation=True
    ) as client:
        body = {"model": "claude", "max_tokens": 99, "system": "Be brief.", "messages": [ASKED]}
        body["tools"] = [{"name": "double", "input_schema": SCHEMA}]
        while True:
            if streams:
                async with client.messages.stream(**body) as stream:
                    reply = await stream.get_final_message()
            else:
                reply = await client.messages.create(**body)
            if reply.stop_reason != "tool_use":
                return reply.content[0].text, reply.usage.output_tokens
            asked = [block for block in reply.content if block.type == "tool_use"]
            results = [
                {"type": "tool_result", "tool_use_id": b.id, "content": str(b.input["a"] * 2)} for b in asked
            ]
            body["messages"] += [
                {"role": "assistant", "content": reply.content},
                {"role": "user", "content": results},
            ]


async def by_ollama(url, streams):
    messages, tools = [SYSTEM, ASKED], [{"type": "function", "function": FUNCTION}]
    async with ollama.AsyncClient(url, verify=False) as client:
        while True:
            reply = await client.chat("llama", messages, tools=tools, stream=streams)
            parts = [part async for part in reply] if streams else [reply]
            text = "".join(part.message.content for part in parts)
            if not (asked := [call for part in parts for call in part.message.tool_calls or ()]):
                return text, parts[-1].eval_count
            messages.append({"role": "assistant", "content": text, "tool_calls": asked})
            messages += [{"role": "tool", "content": str(call.function.arguments["a"] * 2)} for call in asked]


@pytest.mark.parametrize("streams", [False, True])
@pytest.mark.parametrize("loop", [by_chat, by_responses, by_stored_responses, by_anthropic, by_ollama])
async def test_a_tool_loop_is_answered_and_recorded(proxy, calls, server, monkeypatch, loop, streams):
    monkeypatch.setattr(
        proxy_module, "_KEEP_ALIVE_SECONDS", 0
    )  # clients must pass over the frames that say nothing
    server.script(Say("Let me see.", calls=[("double", {"a": 21}), ("double", {"a": 2})]), "It is 42 ✓")
    assert await loop(proxy.url, streams) == ("It is 42 ✓", 5)
    assert server.requests[1].tools == ["double"]
    assert [(each["role"], each["content"], len(each["calls"])) for each in server.requests[1].messages] == [
        ("system", "Be brief.", 0),
        ("user", "Twice 21?", 0),
        ("assistant", "Let me see.", 2),
        ("tool", "42", 0),
        ("tool", "4", 0),
    ]
    assert [event.call.arguments for event in events(calls.recorder, "tool_called")] == [{"a": 21}, {"a": 2}]
    assert [event.text for event in events(calls.recorder, "tool_returned")] == ["42", "4"]
    assert events(calls.recorder, "streamed")


@pytest.mark.parametrize(
    ("route", "body", "cut"),
    [
        (
            "v1/chat/completions",
            {"response_format": {"type": "json_schema", "json_schema": {"schema": SCHEMA}}},
            "length",
        ),
        (
            "v1/responses",
            {"input": "Hi", "text": {"format": {"type": "json_schema", "schema": SCHEMA}}},
            "incomplete",
        ),
        (
            "v1/messages",
            {"output_config": {"format": {"type": "json_schema", "schema": SCHEMA}}},
            "max_tokens",
        ),
        ("api/chat", {"format": SCHEMA}, "length"),
    ],
)
async def test_a_schema_is_passed_on_and_a_cut_reply_says_so(proxy, server, route, body, cut):
    server.script(Say('{"a"', finish="length"))
    assert f'"{cut}"' in (await post(proxy, route, {"messages": [ASKED]} | body)).text
    assert server.requests[0].schema == SCHEMA


async def test_the_model_name_is_a_role_and_the_programs_sampling_is_not_sent(proxy, calls, server):
    server.script("Hello")
    await post(proxy, "v1/chat/completions", {"model": "small", "messages": [ASKED], "temperature": 1.7})
    assert (server.requests[0].model, server.requests[0].settings.get("temperature")) == ("plain:1b", None)
    assert "temperature is not sent" in events(calls.recorder, "noted")[0].text


@pytest.mark.parametrize(
    ("route", "body", "told"),
    [
        ("v1/chat/completions", "{", "cannot read"),
        ("v1/chat/completions", "[" * 100_000, "cannot read"),
        ("v1/chat/completions", {"messages": [{"role": "wizard"}]}, "cannot read"),
        (
            "v1/chat/completions",
            {"messages": [{"role": "user", "content": [{"type": "image_url"}]}]},
            "image_url",
        ),
        ("v1/responses", {"input": "Hi", "tools": [{"type": "web_search"}]}, "own tool 'web_search'"),
        ("v1/messages", [], "cannot read"),
        ("api/chat", {"messages": [{"role": "user", "images": ["x"]}]}, "an image"),
    ],
    ids=range(7),
)
async def test_what_cannot_be_passed_on_ends_the_trial_as_an_error(proxy, server, route, body, told):
    assert (await post(proxy, route, body)).status_code == 400
    assert isinstance(failure := proxy.failure.result(), ProviderError)
    assert told in str(failure) and not server.requests


async def test_the_step_limit_holds(proxy, server):
    server.respond = lambda _: "Again"
    for _ in range(4):
        await post(proxy, "api/chat", {"messages": [ASKED]})
    assert (len(server.requests), type(proxy.failure.result())) == (3, LimitReached)


async def test_only_its_own_path_answers_and_only_while_it_lasts(calls, server):
    proxy = Proxy(RecordingAttempt(calls, "", (), {}, 0))
    server.script(Say(calls=[("double", {"a": 1}), ("final_result", {})]))
    async with proxy.listening():
        assert proxy.url.startswith("http://127.0.0.1:")
        assert (await post(proxy, "../api/chat", {"messages": [ASKED]})).status_code == 404
        await post(
            proxy, "api/chat", {"messages": [ASKED], "tools": [{"type": "function", "function": FUNCTION}]}
        )
    assert len(server.requests) == 1
    assert [event.call.name for event in events(calls.recorder, "tool_called")] == ["double"]
    with pytest.raises(httpx.ConnectError):
        await post(proxy, "api/chat", {})


@settings(max_examples=30, derandomize=True, deadline=None)
@given(st.text(min_size=1), st.dictionaries(st.text(), st.text() | st.integers(-99, 99), max_size=3))
def test_a_reply_that_is_sent_back_reads_as_it_was_written(text, arguments):
    reply = Reply(text=text, calls=(ToolCall(id="a1", name="f", arguments=arguments),))
    histories = {
        ChatCompletions(): lambda sent: {"messages": [sent["choices"][0]["message"]]},
        Responses(): lambda sent: {"input": sent["output"]},
        Messages(): lambda sent: {"messages": [sent]},
        OllamaChat(): lambda sent: {"messages": [sent["message"]]},
    }
    for api, history in histories.items():
        [message] = api.request(history(json.loads(json.dumps(api.response(reply, {"input": ""}))))).messages
        assert (message.text, message.calls) == (text, reply.calls)
