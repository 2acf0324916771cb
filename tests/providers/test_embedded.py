"""The embedded provider, on the real engine with a model of random weights."""

import asyncio

import pytest

from bakeoff.core.errors import ContextOverflow, UserError
from bakeoff.core.model import Message, Request, Sampling
from bakeoff.providers.pool import Providers
from tests.providers.asking import QUESTION
from tests.providers.tiny_model import CONTEXT, write_model

SHORT = Sampling(max_tokens=12, temperature=1)
LONG = Request(messages=(QUESTION,), json_schema={"const": "x" * 150})


@pytest.fixture
def folder(tmp_path):
    return write_model(tmp_path)


async def test_a_model_in_a_folder_streams_counts_and_keeps_to_a_schema(folder, connect, capfd):
    caller = await connect("embedded:.", SHORT)
    assert (caller.model.spec.name, caller.model.context) == (str(folder.resolve()), CONTEXT)
    assert "a weak model for trying things out" in caller.pool.remarks[0]
    reply = await caller.ask(
        Message(role="user", text="a\x00\ud800"), json_schema={"const": "forty-two, or so"}
    )
    assert reply.text == caller.shown("text") == '"forty-two, '
    assert (reply.finish, reply.usage.tokens_out, reply.usage.cost_usd) == ("length", 12, 0)

    with pytest.raises(ContextOverflow, match=f"{CONTEXT}-token context"):
        await caller.ask(Message(role="user", text="x" * 2 * CONTEXT))
    unsupported = {"type": "array", "uniqueItems": True}
    assert (await caller.ask(json_schema=unsupported)).usage.tokens_out > 0
    assert capfd.readouterr() == ("", ""), "the engine's log must not reach the terminal"


async def test_q8_is_another_model_in_a_process_that_quantises(folder, connect, monkeypatch):
    commands, start = [], asyncio.create_subprocess_exec
    monkeypatch.setattr(
        asyncio,
        "create_subprocess_exec",
        lambda *words, **more: commands.append(words) or start(*words, **more),
    )
    caller = await connect("embedded:.:q8", SHORT)
    assert (await caller.ask(json_schema={"const": 42})).text == "42"
    assert (caller.model.spec.name, [words[-1] for words in commands]) == (f"{folder.resolve()}:q8", ["Q8_0"])


async def test_a_cancelled_call_leaves_nothing_of_its_reply_to_the_next(folder, connect):
    caller = await connect(f"embedded:{folder}", Sampling(max_tokens=200))
    cancelled = asyncio.ensure_future(caller.model.stream(LONG, lambda _: cancelled.cancel()))
    with pytest.raises(asyncio.CancelledError):
        await cancelled
    assert (await caller.ask(json_schema={"const": 42})).text == "42"


async def test_closing_reaps_the_process_of_a_call_that_was_cancelled_again_and_again(folder):
    before = asyncio.all_tasks()
    async with Providers() as providers:
        model = await providers.connect(f"embedded:{folder}", Sampling(max_tokens=200))
        process = model._routes._routes[0].client._worker._process

        def cancel_until_done(_=None):
            if call.cancel():
                asyncio.get_running_loop().call_soon(cancel_until_done)

        call = asyncio.ensure_future(model.stream(LONG, cancel_until_done))
        await asyncio.wait([call])
    assert process.returncode is not None
    assert asyncio.all_tasks() == before


async def test_new_processes_with_other_seeds_do_not_repeat_each_other(folder, connect):
    replies = [await (await connect(f"embedded:{folder}", SHORT)).ask(seed=seed) for seed in (1, 2)]
    assert replies[0].text != replies[1].text


@pytest.mark.parametrize(
    ("file", "content", "words"),
    [
        ("model.safetensors", "damaged", "cannot be loaded.*Choose another"),
        ("tokenizer_config.json", "{}", "no chat template"),
        ("model.safetensors.index.json", '{"weight_map": {"a": "absent.safetensors"}}', "holds no model"),
    ],
)
async def test_a_folder_that_cannot_chat_is_refused_before_the_run(folder, connect, file, content, words):
    (folder / file).write_text(content)
    with pytest.raises(UserError, match=words):
        await connect(f"embedded:{folder}")


@pytest.mark.parametrize(
    ("name", "words"),
    [("no/such/folder", "neither a folder nor"), ("nobody/nothing", r"\(404\). Check the id")],
)
async def test_a_name_that_leads_nowhere_is_refused(server, connect, monkeypatch, tmp_path, name, words):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr("huggingface_hub.constants.ENDPOINT", server.url)
    with pytest.raises(UserError, match=words):
        await connect(f"embedded:{name}")
