"""Native tool calls, calls written as text, and the text protocol."""

import json

import pytest

from bakeoff.core.model import Message, ToolSpec
from tests.providers.asking import QUESTION, SIX_SEVENS, TOOLS, answered, calls_of
from tests.scripted.server import Say

AS_TEXT = json.dumps({"name": "calculator", "arguments": {"expression": "6*7"}})


async def test_a_call_and_its_result_go_round(server, caller):
    server.script(Say("I will work it out.", calls=[SIX_SEVENS]), "ANSWER: 42")
    reply = await caller.ask(tools=TOOLS)
    assert (calls_of(reply), reply.calls[0].recovered) == ([SIX_SEVENS], False)
    assert json.loads(caller.shown("tool")) == SIX_SEVENS[1]
    await caller.ask(*answered(reply, "42"), tools=TOOLS)
    assert server.requests[1].tools == ["calculator"]
    assert server.requests[1].messages[1:] == [
        {"role": "assistant", "content": "I will work it out.", "calls": [SIX_SEVENS]},
        {"role": "tool", "content": "42", "calls": []},
    ]


async def test_ollama_is_told_which_tool_a_result_is_from(server, connect):
    caller = await connect("ollama:scripted:1b")
    server.script(Say(calls=[SIX_SEVENS]), "42")
    await caller.ask(*answered(await caller.ask(tools=TOOLS), "42"), tools=TOOLS)
    assert server.requests[1].body["messages"][-1]["tool_name"] == "calculator"


@pytest.mark.parametrize("fault", [None, "same_index", "no_index"])
async def test_two_calls_stay_two_however_they_are_numbered(server, caller, fault):
    server.script(Say(calls=[SIX_SEVENS, SIX_SEVENS], fault=fault))
    reply = await caller.ask(tools=TOOLS)
    assert calls_of(reply) == [SIX_SEVENS, SIX_SEVENS]
    assert reply.calls[0].id != reply.calls[1].id


async def test_arguments_keep_their_types(server, caller):
    call = ("calculator", {"expression": 12000, "note": '{"a": 1}'})
    server.script(Say(calls=[call]))
    assert calls_of(await caller.ask(tools=TOOLS)) == [call]


async def test_a_call_in_a_cut_reply_is_not_run(server, caller):
    server.script(
        Say(calls=[("calculator", '{"expression":"12')], finish="length"), Say(AS_TEXT, finish="length")
    )
    assert [(await caller.ask(tools=TOOLS)).calls for _ in range(2)] == [(), ()]


@pytest.mark.parametrize("raw", ['{"expression":"12', "[1, 2]", '{"expression": NaN}'])
async def test_arguments_that_are_no_object_are_malformed_and_can_be_answered(server, caller, raw):
    server.script(Say(calls=[("calculator", raw)]), "Sorry.")
    reply = await caller.ask(tools=TOOLS)
    assert (reply.calls[0].malformed, reply.calls[0].arguments) == (raw, {})
    await caller.ask(*answered(reply, "Error"), tools=TOOLS)
    assert server.requests[1].messages[1]["calls"] == [("calculator", {})]


@pytest.mark.parametrize("where", [{"status": 500}, {"fault": "error"}])
async def test_a_call_that_the_server_cannot_parse_is_the_models_failure(server, caller, where):
    server.script(Say(error="error parsing tool call: raw='{expression: 6*7}'", **where))
    (call,) = (await caller.ask(tools=TOOLS)).calls
    assert call.name == "calculator"
    assert "{expression: 6*7}" in call.malformed


@pytest.mark.parametrize("wrapping", ["{}", "```json\n{}\n```", "<tool_call>{}</tool_call>"])
async def test_a_call_written_as_text_is_recovered(server, caller, wrapping):
    server.script(wrapping.format(AS_TEXT))
    reply = await caller.ask(tools=TOOLS)
    assert (reply.text, calls_of(reply), reply.calls[0].recovered) == ("", [SIX_SEVENS], True)


async def test_text_stays_text_when_no_tool_is_offered(server, caller):
    server.script(AS_TEXT)
    reply = await caller.ask()
    assert (reply.text, reply.calls) == (AS_TEXT, ())


@pytest.fixture(params=["ollama", "openai"])
async def plain(request, server, connect):
    """Ollama says beforehand that the model has no tools; the other finds out from a refusal."""
    return await connect(f"{request.param}:plain:1b")


async def test_a_model_without_tools_gets_them_as_text(server, plain):
    server.script(AS_TEXT, "ANSWER: 42")
    system = Message(role="system", text="Be brief.")
    reply = await plain.ask(system, QUESTION, tools=TOOLS)
    assert (calls_of(reply), plain.notices, plain.shown("text")) == ([SIX_SEVENS], ["text_tools"], "")
    assert (await plain.ask(*answered(reply, "42"), tools=TOOLS)).text == "ANSWER: 42"
    first, second = server.requests
    assert first.system.startswith("Be brief.")
    assert '{"name": "calculator", "arguments": {"expression": ...}}' in first.system
    assert [step["required"] for step in first.schema["anyOf"]] == [["name", "arguments"], ["answer"]]
    assert first.schema["anyOf"][0]["properties"]["arguments"]["additionalProperties"] is False
    assert second.schema is None
    assert [message["content"] for message in second.messages[2:]] == [AS_TEXT, "Result of calculator: 42"]


async def test_a_required_tool_leaves_the_schema_no_way_to_answer(server, plain):
    server.script(AS_TEXT, AS_TEXT)
    await plain.ask(*answered(await plain.ask(tools=TOOLS), "Error"), tools=TOOLS, require_tool=True)
    assert [step["required"] for step in server.requests[1].schema["anyOf"]] == [["name", "arguments"]]


@pytest.mark.parametrize(
    ("said", "text"),
    [
        (Say('{"answer": "It is \\"42\\".\\nANSWER: 42"}'), 'It is "42".\nANSWER: 42'),
        (Say('{"answer": 42}'), "42"),
        (Say('{"answer": "so far 12', finish="length"), "so far 12"),
        (Say('{"city": "Oslo"}'), '{"city": "Oslo"}'),
        (Say("It is 42."), "It is 42."),
    ],
)
async def test_an_answer_in_the_text_protocol_is_shown_and_kept_as_prose(server, plain, said, text):
    server.script(said)
    reply = await plain.ask(tools=TOOLS)
    assert (reply.text, plain.shown("text"), reply.calls) == (text, text, ())


async def test_a_refused_schema_is_dropped_without_costing_other_requests_theirs(server, plain):
    odd = ToolSpec(name="odd", description="", parameters={"type": "object", "uniqueItems": True})
    refusal = Say(status=400, error="invalid grammar")
    server.respond = lambda request: refusal if "uniqueItems" in str(request.schema) else "42"
    for tools in ((odd,), (odd,), TOOLS):
        assert (await plain.ask(tools=tools)).text == "42"
    assert [request.schema is not None for request in server.requests] == [True, False, False, True]


@pytest.mark.parametrize("protocol", ["openai", "anthropic"])
async def test_a_refused_forced_choice_is_dropped_and_the_tools_stay_native(server, caller):
    server.script(Say(status=400, error="tool choice required is not supported"), "42")
    await caller.ask(tools=TOOLS, require_tool=True)
    forced, free = server.requests
    assert forced.body["tool_choice"] in ("required", {"type": "any"})
    assert ("tool_choice" in free.body, free.tools) == (False, ["calculator"])
