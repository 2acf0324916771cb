"""A stream that goes wrong is tried again, counted against the model, or reported: never scored as it is."""

import pytest

from bakeoff.core.errors import ContextOverflow, ProviderError
from bakeoff.core.model import Request, Sampling
from tests.providers.asking import QUESTION
from tests.scripted.server import Say

HALF = "The answer is 4"


@pytest.mark.parametrize(
    "fault",
    [
        *(Say(HALF, fault=kind) for kind in ("short", "drop", "garbled", "error")),
        *(Say(status=status) for status in (408, 429, 500, 503, 529)),
        Say(chunks=[HALF, 2]),
        Say(chunks=[HALF, "\n", "-" * 60], fault="short"),
        Say(raw=[b"data: [1]\n"]),
        Say(raw=[b"<html>Sign in</html>"]),
    ],
    ids=lambda say: str(say.fault or say.status),
)
async def test_a_broken_try_is_void_and_tried_again(server, caller, fault):
    server.script(fault, "The answer is 42")
    reply = await caller.ask(seed=7)
    assert reply.text == caller.shown("text") == "The answer is 42"
    assert caller.notices == ["retry", "resumed"]
    assert server.requests[0].body == server.requests[1].body


@pytest.mark.parametrize("fault", ["stall", "silent", "idle"])
async def test_a_model_that_writes_nothing_more_is_timed_out(server, connect, protocol, fault):
    caller = await connect(f"{protocol}:scripted:1b", timeout=0.05, retries=1)
    server.respond = lambda _: Say(HALF, fault=fault)
    with pytest.raises(ProviderError, match=r"failed after 2 tries. The model was silent for 0.05s"):
        await caller.ask()


async def test_a_whole_reply_stands_when_its_connection_stays_open(server, caller):
    server.script(Say("42", fault="unclosed"))
    assert (await caller.ask()).text == "42"


@pytest.mark.parametrize(
    "looping",
    [
        Say(HALF, fault="repeat"),
        Say(chunks=[HALF, *["\n", "\n\n", " "] * 11], fault="short"),
        Say(chunks=[HALF, " again" * 31], fault="short"),
        Say(HALF, fault="error", error="prediction aborted, token repeat limit reached"),
    ],
)
async def test_a_model_cut_off_for_repeating_itself_is_not_tried_again(server, caller, looping):
    server.script(looping)
    reply = await caller.ask()
    assert (reply.finish, len(server.requests)) == ("repetition", 1)
    assert reply.text.startswith(HALF)


async def test_an_endless_stream_is_cut(server, connect, protocol):
    caller = await connect(f"{protocol}:scripted:1b", Sampling(max_tokens=50))
    server.script(Say(fault="endless"))
    assert ((await caller.ask()).finish, len(server.requests)) == ("length", 1)


async def test_pauses_double_and_the_last_cause_is_reported(server, caller):
    server.respond = lambda _: Say(status=500, error="out of memory", retry_after=None)
    with pytest.raises(ProviderError, match=r"failed after 4 tries.* answered 500: out of memory"):
        await caller.ask()
    assert len(server.requests) == 4, "the clients must add no retries of their own"
    assert caller.pauses == pytest.approx([0.5, 1, 2], rel=0.25)


@pytest.mark.parametrize(
    ("header", "pause"), [("300", 300), ("1.5", 1.5), ("Mon, 01 Jan 2001 00:00:00 GMT", 0)]
)
async def test_retry_after_is_honoured(server, caller, header, pause):
    server.script(Say(status=429, retry_after=header), "42")
    assert ((await caller.ask()).text, caller.pauses) == ("42", [pause])


@pytest.mark.parametrize(
    ("refusal", "words"),
    [
        (Say(status=400, error="bad request"), "answered 400: bad request"),
        (Say(status=404, error="model is gone"), "answered 404: model is gone"),
        (Say(status=429, error="You exceeded your current quota"), "quota"),
        (Say(status=429, retry_after="86400"), "asks for a pause of 86400s"),
        (Say(status=400, error="invalid grammar"), "invalid grammar"),
    ],
)
async def test_what_another_try_cannot_mend_is_reported_at_once(server, caller, refusal, words):
    server.script(refusal)
    with pytest.raises(ProviderError, match=words):
        await caller.ask()
    assert (len(server.requests), caller.pauses) == (1, [])


@pytest.mark.parametrize(("protocol", "reason"), [("openai", "content_filter"), ("anthropic", "refusal")])
async def test_a_filtered_reply_is_no_answer(server, caller, reason):
    server.script(Say(HALF, finish=reason))
    with pytest.raises(ProviderError, match="content filter"):
        await caller.ask()


async def test_a_prompt_that_does_not_fit_is_an_overflow(server, caller):
    server.script(Say(fault="overflow"))
    with pytest.raises(ContextOverflow, match=r"outgrew the .*context of .*scripted:1b\. Raise"):
        await caller.ask()


async def test_ollama_is_told_not_to_cut_a_prompt_and_the_overflow_names_the_setting(server, connect):
    caller = await connect("ollama:scripted:1b", Sampling(context=512))
    server.script(Say(fault="overflow"))
    with pytest.raises(ContextOverflow, match=r"512-token context.*--context"):
        await caller.ask()
    assert (server.requests[0].body["truncate"], server.requests[0].body["shift"]) == (False, False)


async def test_a_call_outlives_a_restart_of_the_server(server, connect, protocol):
    pauses = []

    async def come_back_on_the_second_pause(seconds):
        pauses.append(seconds)
        if len(pauses) == 2:
            server.start()

    def crash_once(_):
        if not pauses:
            server.stop()

    caller = await connect(f"{protocol}:scripted:1b", sleep=come_back_on_the_second_pause)
    server.script(Say(HALF, fault="stall"), "42")
    assert (await caller.model.stream(Request(messages=(QUESTION,)), crash_once)).text == "42"
    assert len(pauses) == 2


async def test_a_server_that_stays_down_is_an_error(server, caller):
    server.stop()
    with pytest.raises(ProviderError, match="connection refused"):
        await caller.ask()
