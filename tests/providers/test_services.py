"""The habits of real services: their errors, the settings they refuse, and the thinking they want back."""

import json

import pytest

from bakeoff.core.errors import ProviderError
from bakeoff.core.model import Endpoint, Message, Notice, Reply, Sampling, ToolCall
from tests.providers.asking import QUESTION, SIX_SEVENS, TOOLS, answered, calls_of
from tests.scripted import services
from tests.scripted.server import Say

CALL = Say(thinking="Six sevens.", calls=[SIX_SEVENS])
FROM_ELSEWHERE = answered(Reply(calls=(ToolCall(id="call00001", name="calculator"),)), "42")
OLLAMA_PARSER_ERRORS = [
    "XML syntax error on line 3: element <parameter> closed by </function>",
    "expected element type <function> but have <parameter>",
    "EOF",
    "failed to parse JSON: unexpected end of JSON input",
    "invalid character ']' after object key:value pair",
    "unexpected end of JSON input",
    "json: cannot unmarshal string into Go struct field .arguments of type map[string]interface {}",
    "tool 'x' not found",
    "empty function name",
    "failed to parse XML: XML syntax error on line 1: unexpected EOF",
    'incomplete GLM tool call: tool "x" is not declared',
    "mismatched arg_key and arg_value counts: 2 keys, 1 values",
    "failed to parse Laguna JSON tool call arguments: unexpected end of JSON input",
    "empty Laguna tool call name",
    'undeclared Glimmer function "x"',
    "parse Glimmer call to calculator: malformed ATEM parameter",
    'Glimmer recipient "a" does not match ATEM invoke "b"',
    'llama-server returned invalid tool call arguments for "calculator": unexpected end of JSON input',
    "error parsing tool call: raw='{\"query\": context length', err=invalid character 'c'",
]


def dropped(caller):
    return [each.text for each in caller.emitted if isinstance(each, Notice) and each.kind == "dropped"]


def sse(*deltas, finish="stop", usage=None):
    frames = [{"choices": [{"delta": delta}]} for delta in deltas]
    frames.append({"choices": [{"delta": {}, "finish_reason": finish}], "usage": usage})
    return Say(raw=[f"data: {json.dumps(frame)}\n\n".encode() for frame in frames])


@pytest.mark.parametrize("where", [{"status": 500}, {"fault": "error"}])
async def test_every_parser_error_of_ollama_counts_against_the_model(server, connect, where):
    caller = await connect("ollama:scripted:1b")
    for error in OLLAMA_PARSER_ERRORS:
        server.script(Say(error=error, **where))
        (call,) = (await caller.ask(tools=TOOLS)).calls
        assert error in call.malformed
    assert len(server.requests) == len(OLLAMA_PARSER_ERRORS)


async def test_ollamas_own_faults_with_a_parsers_words_are_still_outages(server, connect):
    caller = await connect("ollama:scripted:1b")
    server.script(
        Say(status=500, error="error unmarshalling llama-server response: invalid character 'x'"),
        Say(fault="error", error="an error was encountered while running the model: unexpected EOF"),
        Say(status=500, error='Post "http://127.0.0.1:1/completion": EOF'),
        "42",
    )
    assert (await caller.ask(tools=TOOLS)).text == "42"


@pytest.mark.parametrize(
    "refusal",
    [
        Say(status=500, error="The model produced output that does not match the expected peg-native format"),
        Say(fault="error", error="Failed to parse input at pos 12: <tool_call>"),
        Say(
            status=400, body={"error": {"message": "tool call validation failed", "code": "tool_use_failed"}}
        ),
        sse(finish="function_call_filter: MALFORMED_FUNCTION_CALL"),
    ],
    ids=["llama.cpp", "llama.cpp in a stream", "Groq", "Gemini"],
)
async def test_a_call_that_another_server_cannot_parse_counts_against_the_model(server, connect, refusal):
    server.script(refusal)
    (call,) = (await (await connect("openai:scripted:1b")).ask(tools=TOOLS)).calls
    assert (bool(call.malformed), len(server.requests)) == (True, 1)


async def test_no_call_is_run_after_anthropic_fails_to_enforce_a_schema(server, connect):
    caller = await connect("anthropic:scripted:1b")
    server.respond = lambda _: Say("ANSWER: 42", calls=[SIX_SEVENS], finish="schema_enforcement_failed")
    with_tools, without = await caller.ask(tools=TOOLS), await caller.ask()
    assert [(bool(call.malformed), call.arguments) for call in with_tools.calls] == [(True, {})]
    assert (with_tools.text, without.text, without.calls, without.usage.tokens_out) == ("", "", (), 5)


@pytest.mark.parametrize(
    ("protocol", "service", "field"),
    [("ollama", None, "thinking"), ("openai", services.deepseek, "reasoning_content")],
)
async def test_thinking_goes_back_with_its_call_even_to_a_replica(server, connect, protocol, service, field):
    urls = [f"{server.url}{'/v1' * (protocol == 'openai')}?copy={number}" for number in (1, 2)]
    caller = await connect("two:scripted:1b", endpoints={"two": Endpoint(protocol=protocol, url=urls)})
    server.service = service
    server.script(CALL, "42")
    await caller.ask(*answered(await caller.ask(tools=TOOLS), "42"), tools=TOOLS)
    assert [path[-1] for path, _ in server.visits if "chat" in path][-2:] == ["1", "2"]
    assert server.requests[1].body["messages"][1][field] == "Six sevens."


async def test_geminis_signature_goes_back_with_its_call(server, connect):
    server.service, signed = services.gemini, {"google": {"thought_signature": "abc"}}
    call = {"function": {"name": "calculator", "arguments": "{}"}, "extra_content": signed}
    server.script(sse({"tool_calls": [call]}), "42")
    caller = await connect("openai:scripted:1b")
    await caller.ask(*answered(await caller.ask(tools=TOOLS), "42"), tools=TOOLS)
    assert server.requests[1].body["messages"][1]["tool_calls"][0]["extra_content"] == signed


@pytest.mark.parametrize(
    ("name", "service"), [("deepseek-v4", services.deepseek), ("gemini-3", services.gemini)]
)
async def test_a_call_whose_thinking_is_unknown_is_still_accepted(server, connect, name, service):
    server.models[name], server.service = ["tools"], service
    server.script("42")
    assert (await (await connect(f"openai:{name}")).ask(*FROM_ELSEWHERE, tools=TOOLS)).text == "42"


async def test_thinking_is_not_sent_to_a_server_that_refuses_it(server, connect):
    server.service = services.mistral
    server.script(CALL, "42")
    caller = await connect("openai:scripted:1b")
    assert (await caller.ask(*answered(await caller.ask(tools=TOOLS), "42"), tools=TOOLS)).text == "42"
    assert caller.notices == []


@pytest.mark.parametrize(("resent", "kept"), [("It is 41.", 3), ("Edited by the agent.", 0)])
async def test_anthropic_gets_no_history_with_thinking_missing_in_between(server, connect, resent, kept):
    server.service = services.anthropic_always_thinking
    server.script(CALL, Say("It is 41.", thinking="Hm."), CALL, "42")
    caller = await connect("anthropic:scripted:1b", Sampling(thinking=True))
    history = answered(await caller.ask(tools=TOOLS), "42")
    await caller.ask(*history, tools=TOOLS)
    history += (Message(role="assistant", text=resent), Message(role="user", text="Use the tool."))
    history += answered(await caller.ask(*history, tools=TOOLS), "42")[1:]
    assert (await caller.ask(*history, tools=TOOLS)).text == "42"
    assert str(server.requests[-1].body).count("'signature'") == kept


async def test_refused_settings_are_found_and_dropped_before_the_run(server, connect):
    server.models["o3"], server.service = ["tools"], services.openai_reasoning_model
    server.script("Hello", "42")
    caller = await connect("openai:o3", Sampling(temperature=0, top_p=0.5, thinking=False, max_tokens=900))
    assert caller.model.spec.sampling == Sampling(max_tokens=900)
    assert [word in " ".join(caller.pool.remarks) for word in ("temperature", "top_p", "stop thinking")] == [
        True
    ] * 3
    assert (await caller.ask(stop=("END",))).text == "42"
    assert [request.body["max_completion_tokens"] for request in server.requests] == [16, 900]
    assert dropped(caller) == ["stop sequences"]


async def test_a_temperature_that_a_new_claude_refuses_is_dropped_before_the_run(server, connect):
    refusal = Say(status=400, error="`temperature` is deprecated for this model.")
    server.service = lambda request: refusal if "temperature" in request.body else None
    server.models["claude-unheard-of"], server.respond = ["tools"], lambda _: "Hello"
    caller = await connect("anthropic:claude-unheard-of", Sampling(temperature=0))
    assert (caller.model.spec.sampling.temperature, server.requests[0].body["max_tokens"]) == (None, 16)


async def test_a_setting_that_is_first_refused_during_the_run_is_dropped_and_noted(server, connect):
    caller = await connect("openai:scripted:1b", Sampling(temperature=0))
    server.service, server.respond = services.openai_reasoning_model, lambda _: "42"
    assert [(await caller.ask()).text for _ in range(2)] == ["42", "42"]
    assert dropped(caller) == ["the temperature setting"] * 2


async def test_a_value_out_of_range_is_not_dropped(server, connect):
    server.script(Say(status=400, error="Invalid 'temperature': decimal above maximum value."))
    with pytest.raises(ProviderError, match="above maximum"):
        await (await connect("openai:scripted:1b", Sampling(temperature=3))).ask()


@pytest.mark.parametrize("service", [services.openai_tools_need_responses, services.openai_responses_only])
async def test_a_model_that_needs_the_responses_api_gets_native_tools_through_it(server, connect, service):
    server.service = service
    server.script(CALL, Say("42", usage=(100, 30, 40, 10)))
    caller = await connect("openai:scripted:1b")
    first = await caller.ask(tools=TOOLS)
    last = await caller.ask(*answered(first, "42"), tools=TOOLS)
    assert (calls_of(first), first.thinking, last.text, caller.notices) == (
        [SIX_SEVENS],
        "Six sevens.",
        "42",
        [],
    )
    assert (last.usage.tokens_in, last.usage.tokens_cached, last.usage.tokens_stored) == (100, 40, 10)
    body = server.requests[1].body
    _, reasoning, call, result = body["input"]
    assert (body["store"], reasoning["encrypted_content"], result["call_id"]) == (
        False,
        "sealed",
        call["call_id"],
    )


@pytest.mark.parametrize(
    "cut",
    [Say(calls=[SIX_SEVENS], finish="length"), Say("ANSWER: 4", usage=(9, 50))],
    ids=["OpenAI", "Ollama"],
)
async def test_a_cut_reply_is_known_through_the_responses_api(server, connect, cut):
    endpoints = {"new": Endpoint(protocol="responses", url=f"{server.url}/v1")}
    caller = await connect("new:scripted:1b", Sampling(max_tokens=50), endpoints=endpoints)
    server.script(Say("4", fault="short"), Say("4", fault="error"), cut)
    reply = await caller.ask(tools=TOOLS)
    assert (reply.finish, reply.calls, caller.notices.count("retry")) == ("length", (), 2)
    assert {request.protocol for request in server.requests} == {"responses"}


@pytest.mark.parametrize(
    "usage",
    [
        {"completion_tokens": 10},
        {"completion_tokens": 10, "completion_tokens_details": {"reasoning_tokens": 500}},
        {"completion_tokens": 510, "completion_tokens_details": {"reasoning_tokens": 500}},
    ],
    ids=["Gemini", "xAI", "OpenAI"],
)
async def test_thinking_tokens_count_as_output_once_and_are_known_apart(server, connect, usage):
    cache = {"prompt_tokens_details": {"cached_tokens": 20, "cache_write_tokens": 30}}
    server.script(sse({"content": "42"}, usage={"prompt_tokens": 100, "total_tokens": 610, **cache, **usage}))
    counted = (await (await connect("openai:scripted:1b")).ask()).usage
    assert (counted.tokens_out, counted.tokens_thinking, counted.tokens_stored) == (510, 500, 30)


async def test_geminis_limit_per_minute_is_waited_out_and_that_per_day_is_not(server, connect):
    caller = await connect("openai:scripted:1b")
    server.script(services.gemini_quota("Minute"), "42", services.gemini_quota("Day"))
    assert ((await caller.ask()).text, caller.pauses) == ("42", [34])
    with pytest.raises(ProviderError, match="429: You exceeded"):
        await caller.ask()
    assert caller.pauses == [34]


async def test_mistrals_content_may_be_a_list(server, connect):
    thinking = {"type": "thinking", "thinking": [{"type": "text", "text": "Hm."}]}
    server.script(
        sse({"content": [thinking]}, {"content": [{"type": "text", "text": "4"}]}, {"content": "2"})
    )
    reply = await (await connect("openai:scripted:1b")).ask()
    assert (reply.thinking, reply.text) == ("Hm.", "42")


@pytest.mark.parametrize(
    ("owner", "thinking", "sent"),
    [
        ("system", True, {"reasoning_effort": "medium"}),
        ("library", False, {"reasoning_effort": "none"}),
        ("system", "low", {"reasoning_effort": "low"}),
        ("vllm", False, {"chat_template_kwargs": {"enable_thinking": False, "thinking": False}}),
        ("deepseek", False, {"thinking": {"type": "disabled"}}),
    ],
)
async def test_thinking_is_set_as_each_server_takes_it(server, connect, owner, thinking, sent):
    server.listed, server.respond = {"owned_by": owner}, lambda _: "42"
    await (await connect("openai:scripted:1b", Sampling(thinking=thinking))).ask()
    names = ("reasoning_effort", "chat_template_kwargs", "thinking")
    assert {name: value for name, value in server.requests[-1].body.items() if name in names} == sent


async def test_a_model_that_thinks_although_told_not_to_is_noted(server, connect, protocol):
    server.respond = lambda _: Say("42", thinking="Hm.")
    caller = await connect(f"{protocol}:scripted:1b", Sampling(thinking=False))
    await caller.ask()
    assert dropped(caller) == ["the thinking setting"]


async def test_thinking_changes_neither_the_output_limit_nor_the_context(server, connect, protocol):
    server.respond = lambda _: "42"
    models = [
        (await connect(f"{protocol}:scripted:1b", Sampling(thinking=each))).model
        for each in (True, False, "low")
    ]
    assert len({(model.spec.sampling.max_tokens, model.context) for model in models}) == 1


async def test_gpt_oss_takes_a_level_and_cannot_be_told_to_stop(server, connect):
    server.architecture, server.respond = "gptoss", lambda _: "42"
    low, off = [await connect("ollama:scripted:1b", Sampling(thinking=each)) for each in ("low", False)]
    await low.ask(QUESTION)
    assert (server.requests[0].body["think"], low.pool.remarks) == ("low", [])
    assert off.model.spec.sampling.thinking is True
    assert "cannot be told to stop thinking" in off.pool.remarks[0]


async def test_an_architecture_that_ollama_serves_singly_gets_one_call_at_a_time(server, connect):
    server.architecture = "qwen35moe"
    assert (await connect("ollama:scripted:1b", concurrency=4)).model.concurrency == 1


async def test_a_cloud_model_asks_for_a_sign_in_and_not_for_a_key(server, connect):
    server.script(
        Say(status=401, body={"error": "unauthorized", "signin_url": "https://example.invalid/connect"})
    )
    with pytest.raises(ProviderError, match="ollama signin"):
        await (await connect("ollama:scripted:1b")).ask()
