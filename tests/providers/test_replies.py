"""What a sound stream becomes, on every wire protocol."""

import asyncio
import json
import threading

import pytest

from bakeoff.core.model import Message, Request, Sampling
from tests.providers.asking import QUESTION, TOOLS
from tests.scripted.server import Say


async def test_thinking_text_and_usage_arrive(server, caller):
    server.script(Say("It is 42.", thinking="Six sevens.", usage=(12, 7)))
    reply = await caller.ask()
    assert (reply.thinking, reply.text, reply.finish) == ("Six sevens.", "It is 42.", "stop")
    assert (caller.shown("thinking"), caller.shown("text")) == ("Six sevens.", "It is 42.")
    assert (reply.usage.tokens_in, reply.usage.tokens_out) == (12, 7)
    assert 0 <= reply.first_token <= reply.seconds


async def test_text_is_emitted_before_the_reply_ends(server, caller):
    gate, early = threading.Event(), []

    def emit(fragment):
        if not gate.is_set():
            early.append(fragment.text)
        gate.set()

    server.script(Say("one two three four", gate=gate))
    reply = await caller.model.stream(Request(messages=(QUESTION,)), emit)
    assert early[0] in ("one", "one two")
    assert reply.text == "one two three four"


async def test_a_think_tag_is_thinking_and_not_answer(server, caller):
    server.script(Say(chunks=["<th", "ink>the sample had ANSWER: 4</", "think>", "ANSWER: 9"]))
    reply = await caller.ask()
    assert (reply.thinking, reply.text) == ("the sample had ANSWER: 4", "ANSWER: 9")
    assert caller.shown("text") == "ANSWER: 9"


async def test_thinking_whose_opening_tag_was_in_the_prompt_is_thinking(server, caller):
    server.script("maybe 4</think>\nANSWER: 9")
    reply = await caller.ask()
    assert (reply.thinking, reply.text) == ("maybe 4", "ANSWER: 9")


async def test_running_out_while_thinking_leaves_no_text_and_counts_tokens(server, caller):
    server.script(Say(thinking="so far 12", finish="length", usage=(10, 64)))
    reply = await caller.ask()
    assert (reply.text, reply.thinking, reply.finish, reply.usage.tokens_out) == (
        "",
        "so far 12",
        "length",
        64,
    )


@pytest.mark.parametrize("usage", [None, (0, 0), (10**30, -1)])
async def test_usage_that_is_missing_or_absurd_is_unknown(server, caller, usage):
    server.script(Say("42", usage=usage))
    reply = await caller.ask()
    assert (reply.text, reply.usage.tokens_in, reply.usage.tokens_out) == ("42", None, None)


async def test_usage_repeated_in_every_frame_is_not_summed(server, connect):
    server.script(Say("a b c d", usage=(10, 4), fault="running_usage"))
    reply = await (await connect("openai:scripted:1b")).ask()
    assert (reply.usage.tokens_in, reply.usage.tokens_out) == (10, 4)


async def test_a_second_finish_reason_does_not_make_a_cut_reply_whole(server, connect):
    choices = [{"delta": {"reasoning": "so far 12"}, "finish_reason": "length"}, {"finish_reason": "stop"}]
    frames = [
        f": busy\r\n\r\ndata:{json.dumps({'choices': [choice]})}\r\n\r\n".encode() for choice in choices
    ]
    server.script(Say(raw=frames))
    reply = await (await connect("openai:scripted:1b")).ask()
    assert (reply.thinking, reply.finish) == ("so far 12", "length")


async def test_a_frame_may_be_split_anywhere_and_hold_line_separators(server, connect):
    frame = json.dumps({"message": {"content": "é\u2028😀\x85"}, "done": True}, ensure_ascii=False).encode()
    server.tokens_per_second = 100_000
    server.script(Say(raw=[bytes([byte]) for byte in frame]))
    assert (await (await connect("ollama:scripted:1b")).ask()).text == "é\u2028😀\x85"


async def test_nul_bytes_stay_and_lone_surrogates_are_mended(server, caller):
    call = ("calculator", '{"expression": "\ud800"}')
    server.script(Say(chunks=["a\x00b \ud800 ", "\ud83d", "\ude00"], thinking="\udfff", calls=[call]))
    reply = await caller.ask(Message(role="user", text="x\x00\ud800"), tools=TOOLS)
    assert (reply.text, reply.thinking) == ("a\x00b \ufffd 😀", "\ufffd")
    assert reply.calls[0].malformed == '{"expression": "\ufffd"}'
    assert "\ud800" not in caller.shown("text") + caller.shown("tool")
    assert server.requests[0].last == "x\x00\ufffd"


async def test_a_ten_megabyte_reply_arrives_whole(server, caller):
    text = "0123456789" * 1_000_000 + "\nANSWER: 42"
    server.script(
        Say(chunks=[text[:5_000_000], *(text[at : at + 5000] for at in range(5_000_000, len(text), 5000))])
    )
    assert (await caller.ask(tools=TOOLS)).text == text


async def test_load_time_is_not_latency(server, connect):
    server.script(Say("42", load_seconds=3600))
    reply = await (await connect("ollama:scripted:1b")).ask()
    assert (reply.seconds, reply.first_token) == (0, 0)
    assert reply.server_wait > 0


async def test_calls_beyond_the_slots_wait_and_say_so(server, connect, protocol):
    caller = await connect(f"{protocol}:scripted:1b", concurrency=2)
    # Two replies can only end together, so both slots must be in use.
    together = threading.Barrier(2, timeout=20)
    server.respond = lambda _: str(together.wait())
    replies = await asyncio.gather(*(caller.ask() for _ in range(4)))
    assert sorted(reply.text for reply in replies) == ["0", "0", "1", "1"]
    assert caller.notices == ["waiting", "waiting", "resumed", "resumed"]


async def test_cancelling_a_call_frees_its_slot(server, connect, protocol):
    caller = await connect(f"{protocol}:scripted:1b", concurrency=1)
    server.script(Say("never ends", fault="stall"), "42")
    stalled = asyncio.ensure_future(
        caller.model.stream(Request(messages=(QUESTION,)), lambda _: stalled.cancel())
    )
    with pytest.raises(asyncio.CancelledError):
        await stalled
    assert (await caller.ask()).text == "42"
    assert caller.notices == []


async def test_models_of_one_server_share_its_slots(server, connect):
    first = await connect("ollama:scripted:1b")
    second = await first.pool.connect("ollama:plain:1b", Sampling())
    server.respond = lambda _: "42"
    await asyncio.gather(first.ask(), second.stream(Request(messages=(QUESTION,)), first.emitted.append))
    assert first.notices == ["waiting", "resumed"]
