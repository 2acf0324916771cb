"""What is Anthropic's alone. The tests that take `protocol` cover the rest."""

import sys

import pytest

from bakeoff.core.errors import UserError
from bakeoff.core.model import Message, Sampling
from tests.providers.asking import QUESTION, SIX_SEVENS, TOOLS, answered
from tests.scripted.server import Say

REF = "anthropic:scripted:1b"
ADAPTIVE = {"capabilities": {"thinking": {"supported": True, "types": {"adaptive": {"supported": True}}}}}


@pytest.mark.parametrize(
    ("listed", "thinking", "sent"),
    [
        ({}, None, None),
        ({}, False, {"type": "disabled"}),
        ({}, True, {"type": "enabled", "budget_tokens": 2000}),
        ({}, "low", {"type": "enabled", "budget_tokens": 1024}),
        ({}, "high", {"type": "enabled", "budget_tokens": 3000}),
        (ADAPTIVE, True, {"type": "adaptive", "display": "summarized"}),
        ({"capabilities": {"thinking": {"supported": False}}}, True, None),
    ],
)
async def test_thinking_is_asked_for_in_the_form_that_the_model_takes(
    server, connect, listed, thinking, sent
):
    server.listed = listed
    server.script("42")
    await (await connect(REF, Sampling(thinking=thinking, max_tokens=4000))).ask()
    assert server.requests[0].body.get("thinking") == sent


async def test_a_level_of_thinking_is_the_effort_of_a_model_that_adapts(server, connect):
    server.listed = ADAPTIVE
    server.script("42")
    await (await connect(REF, Sampling(thinking="low"))).ask()
    assert server.requests[0].body["output_config"] == {"effort": "low"}


async def test_a_model_that_always_thinks_is_not_told_to_stop(server, connect):
    server.models["claude-fable-5"] = ["completion"]
    caller = await connect("anthropic:claude-fable-5", Sampling(thinking=False))
    assert caller.model.spec.sampling.thinking is None
    assert "cannot be told to stop thinking" in caller.pool.remarks[0]


async def test_signed_thinking_goes_back_with_the_call_that_it_led_to(server, connect):
    caller = await connect(REF, Sampling(thinking=True))
    server.script(Say("Working.", thinking="Six sevens.", calls=[SIX_SEVENS]), "42")
    reply = await caller.ask(tools=TOOLS)
    await caller.ask(*answered(reply, "42"), tools=TOOLS)
    _, turn, results = server.requests[1].body["messages"]
    assert turn["content"] == [
        {"type": "thinking", "thinking": "Six sevens.", "signature": "signed"},
        {"type": "text", "text": "Working."},
        {"type": "tool_use", "id": reply.calls[0].id, "name": "calculator", "input": SIX_SEVENS[1]},
    ]
    assert results["content"][0]["tool_use_id"] == reply.calls[0].id


async def test_the_cache_is_used_for_tool_loops_and_its_tokens_count_as_input(server, connect):
    caller = await connect(REF)
    server.respond = lambda _: Say("42", usage=(1000, 50, 600, 300))
    await caller.ask()
    usage = (await caller.ask(tools=TOOLS)).usage
    assert (usage.tokens_in, usage.tokens_cached, usage.tokens_stored) == (1000, 600, 300)
    assert ["cache_control" in request.body for request in server.requests] == [False, True]


async def test_a_later_system_message_is_sent_as_the_users(server, connect):
    server.script("42")
    early, late = (Message(role="system", text=text) for text in ("Be brief.", "Check it."))
    await (await connect(REF)).ask(early, QUESTION, Message(role="assistant", text="41"), late)
    assert (server.requests[0].system, server.requests[0].last) == ("Be brief.", "Check it.")


async def test_a_schema_that_the_client_cannot_convert_is_dropped(server, connect):
    server.script("42")
    assert (await (await connect(REF)).ask(json_schema={"description": "anything"})).text == "42"
    assert server.requests[0].schema is None


@pytest.mark.parametrize(("name", "thinking"), [("claude-opus-4-7", None), ("claude-haiku-4-5", True)])
async def test_a_temperature_that_the_model_would_refuse_is_left_out(server, connect, name, thinking):
    server.models[name] = ["completion"]
    caller = await connect(f"anthropic:{name}", Sampling(temperature=0, thinking=thinking))
    server.script("42")
    await caller.ask()
    assert "temperature" not in server.requests[0].body
    assert "cannot be sent a temperature setting" in caller.pool.remarks[0]


@pytest.mark.parametrize(
    ("sampling", "fix"),
    [
        (Sampling(max_tokens=9000), "Lower --max-tokens"),
        (Sampling(temperature=1.5), "Lower --temperature"),
        (Sampling(thinking=True, max_tokens=500), "Raise --max-tokens"),
    ],
)
async def test_settings_that_would_fail_every_call_are_refused_first(server, connect, sampling, fix):
    server.models["claude-fable-5"], server.listed = ["completion"], {"max_tokens": 8000}
    with pytest.raises(UserError, match=fix):
        await connect("anthropic:claude-fable-5", sampling)


async def test_an_alias_is_found_although_it_is_not_listed(server, connect):
    server.aliases, server.listed = {"newest": "scripted:1b"}, {"max_input_tokens": 5000}
    assert (await connect("anthropic:newest")).model.context == 5000


async def test_without_the_extra_the_install_command_is_named(server, connect, monkeypatch):
    monkeypatch.setitem(sys.modules, "langchain_anthropic", None)
    with pytest.raises(UserError, match=r"pip install .*\[anthropic\]"):
        await connect(REF)
