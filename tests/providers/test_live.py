"""Real models. They are too small to be right, so these check everything but the answer.

Each takes LIVE_OLLAMA_MODEL at LIVE_OLLAMA_HOST if that suits it, and else the smallest model that does.
"""

import os

import pytest

from bakeoff.core.errors import ContextOverflow, UserError
from bakeoff.core.model import Endpoint, Message, Reply, Sampling, ToolCall
from bakeoff.providers.ollama import full_url
from bakeoff.providers.pool import Providers
from tests.providers.asking import TOOLS, answered

pytestmark = pytest.mark.live

EMBEDDED = "embedded:HuggingFaceTB/SmolLM2-135M-Instruct"
BRIEF = Sampling(temperature=0, max_tokens=80)
TASK = Message(role="user", text="What is 437 * 48?")


@pytest.fixture
async def model(isolated, monkeypatch):
    if not (host := os.environ.get("LIVE_OLLAMA_HOST")):
        pytest.skip("LIVE_OLLAMA_HOST is not set")
    monkeypatch.setenv("OLLAMA_HOST", host)
    monkeypatch.setenv("OPENAI_BASE_URL", f"{full_url(host)}/v1")
    monkeypatch.setenv("ANTHROPIC_BASE_URL", full_url(host))
    async with Providers() as providers:
        reports = {report.provider: report for report in await providers.survey()}
    assert reports["ollama"].healthy, reports["ollama"].problem
    named = f"ollama:{os.environ.get('LIVE_OLLAMA_MODEL')}"
    ranked = sorted(reports["ollama"].models, key=lambda model: (model.ref != named, model.size))

    def choose(tools=None):
        for model in ranked:
            if tools in (None, model.tools) and not model.note:
                return model.ref.removeprefix("ollama:")
        pytest.skip(f"{host} has no model {'with' if tools else 'without'} tool calling")

    return choose


async def check_streaming(caller):
    reply = await caller.ask(Message(role="user", text="Tell a long story."), seed=1)
    assert reply.text == caller.shown("text") != ""
    assert (reply.finish, reply.usage.tokens_out, reply.usage.cost_usd) == ("length", 8, 0)
    assert reply.usage.tokens_in > 5


async def check_text_protocol(caller):
    reply = await caller.ask(TASK, tools=TOOLS, require_tool=True, seed=1)
    assert "text_tools" in caller.notices
    assert [(call.name, list(call.arguments)) for call in reply.calls] == [("calculator", ["expression"])]
    after = await caller.ask(*answered(reply, "20976", TASK), tools=TOOLS, seed=1)
    assert after.usage.tokens_in > reply.usage.tokens_in


async def test_ollama_streams_and_stops_at_the_limit(model, connect, protocol):
    await check_streaming(await connect(f"{protocol}:{model()}", Sampling(temperature=0, max_tokens=8)))


async def test_native_tools_and_their_results_reach_the_prompt(model, connect, protocol):
    caller = await connect(f"{protocol}:{model(tools=True)}", Sampling(temperature=0, max_tokens=2))
    call = ToolCall(id="call00001", name="calculator", arguments={"expression": "437 * 48"})
    history = answered(Reply(calls=(call,)), "20976", TASK)
    replies = [
        await caller.ask(TASK),
        await caller.ask(TASK, tools=TOOLS),
        await caller.ask(*history, tools=TOOLS),
    ]
    bare, offered, used = (reply.usage.tokens_in for reply in replies)
    assert bare < offered < used
    assert "text_tools" not in caller.notices


@pytest.mark.parametrize("protocol", ["ollama", "openai"])
async def test_a_model_without_tools_calls_one_through_the_text_protocol(model, connect, protocol):
    await check_text_protocol(await connect(f"{protocol}:{model(tools=False)}", BRIEF))


async def test_the_responses_api_streams_and_takes_tools_and_their_results(model, connect):
    endpoints = {"new": Endpoint(protocol="responses", url=os.environ["OPENAI_BASE_URL"])}
    caller = await connect(
        f"new:{model(tools=True)}", Sampling(temperature=0, max_tokens=8), endpoints=endpoints
    )
    await check_streaming(caller)
    call = ToolCall(id="call00001", name="calculator", arguments={"expression": "437 * 48"})
    offered = await caller.ask(TASK, tools=TOOLS)
    used = await caller.ask(*answered(Reply(calls=(call,)), "20976", TASK), tools=TOOLS)
    assert offered.usage.tokens_in < used.usage.tokens_in


async def test_the_seed_decides_the_reply(model, connect):
    caller = await connect(f"ollama:{model()}", Sampling(temperature=1.5, max_tokens=8))
    story = Message(role="user", text="Name a boat.")
    # The first call fills the prompt cache, which can change the arithmetic of those after it.
    _, one, same, other = [(await caller.ask(story, seed=seed)).text for seed in (1, 1, 1, 2)]
    assert one == same != other


async def test_a_long_prompt_is_refused_and_not_cut(model, connect):
    caller = await connect(f"ollama:{model()}", Sampling(context=256, max_tokens=4))
    with pytest.raises(ContextOverflow, match="--context"):
        await caller.ask(Message(role="user", text="word " * 600))


async def test_a_name_without_its_tag_is_refused_with_the_near_match(model, connect, protocol):
    with pytest.raises(UserError, match=f"Did you mean.*{model()}"):
        await connect(f"{protocol}:{model().partition(':')[0]}")


async def test_the_embedded_model_is_downloaded_once_streams_and_calls_a_tool(connect, monkeypatch, tmp_path):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    steps = []
    options = {"progress": lambda *step: steps.append(step)}
    await check_streaming(await connect(EMBEDDED, Sampling(temperature=0, max_tokens=8), **options))
    done = [step[1] for step in steps]
    assert done == sorted(done)
    assert steps[-1] == (EMBEDDED, done[-1], done[-1])
    assert done[-1] > 200_000_000
    await check_text_protocol(await connect(EMBEDDED, BRIEF, **options))
    assert len(steps) == len(done)
