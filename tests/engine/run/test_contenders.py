import pytest

from bakeoff.core.errors import UserError
from tests.bench import MODEL

PLAIN = "ollama:plain:1b"


async def contenders(bench, *agents, **settings):
    async with bench.start(*agents, **settings) as runner:
        return runner.run.contenders


@pytest.mark.parametrize(
    ("settings", "labels"),
    [
        ({}, ["cot", "react", "constrained", "multi_agent"]),
        ({"agents": ["cot", "cot"]}, ["cot"]),
        ({"agents": ["cot"], "models": [MODEL, PLAIN]}, ["cot@scripted:1b", "cot@plain:1b"]),
        (
            {"agents": ["cot"], "models": [MODEL, "openai:scripted:1b"]},
            [f"cot@{MODEL}", "cot@openai:scripted:1b"],
        ),
        (
            {"contenders": [{"agent": "cot", "sampling": {"temperature": t}} for t in (0, 0.7)]},
            ["cot,temperature=0.0", "cot,temperature=0.7"],
        ),
        (
            {"agents": ["cot"], "contenders": [{"agent": "cot", "options": {"prompt": "Be brief."}}]},
            ["cot", "cot,prompt=be-brief"],
        ),
        ({"agents": ["cot"], "contenders": [{"agent": "cot", "label": "twin"}]}, ["cot", "twin"]),
    ],
)
async def test_labels_say_only_what_differs(bench, settings, labels):
    assert [each.label for each in await contenders(bench, **settings)] == labels


async def test_a_variant_changes_prompt_limits_and_the_model_of_a_role(bench, server):
    variant = {
        "agent": "multi_agent",
        "options": {"planner_prompt": "Plan in verse."},
        "roles": {"verifier": PLAIN},
        "limits": {"steps": 7},
        "sampling": {"top_k": 3},
    }
    server.script("Plan.", "ANSWER: 42", "VERDICT: ACCEPT")
    run = await bench.run(contenders=[variant], limits={"seconds": 50}, sampling={"temperature": 0.1})
    assert [request.model for request in server.requests] == ["scripted:1b", "scripted:1b", "plain:1b"]
    assert server.requests[0].system == "Plan in verse."
    assert {"top_k": 3, "temperature": 0.1}.items() <= server.requests[0].settings.items()
    assert (run.contenders[0].limits.steps, run.contenders[0].limits.seconds) == (7, 50)


@pytest.mark.parametrize(
    ("settings", "told"),
    [
        ({"agents": ["raect"]}, "Did you mean 'react'"),
        ({"models": ["ollama:scripted"]}, "scripted:1b"),
        ({"scorers": ["answr"]}, "Did you mean 'answer'"),
        ({"primary": "corect"}, "Did you mean 'correct'"),
        (
            {"max_cost": 1, "prices": {"ollama:scripted-1b": {"input": 1, "output": 1}}},
            f"Did you mean '{MODEL}'",
        ),
        ({"tag": "last"}, "cannot be a tag"),
        ({"agents": ["cot"], "until_decided": True}, "two contenders"),
        ({"contenders": [{"agent": "cot", "options": {"promt": "x"}}]}, "Did you mean 'prompt'"),
        ({"contenders": [{"agent": "vote", "options": {"voters": "three"}}]}, "cannot be"),
        ({"contenders": [{"agent": "multi_agent", "roles": {"verifer": MODEL}}]}, "Did you mean 'verifier'"),
        (
            {"contenders": [{"agent": "cot", "label": "a"}, {"agent": "react", "label": "a"}]},
            "Two contenders",
        ),
        ({"endpoints": {"box": {"url": "http://me:hunter2@127.0.0.1:0/v1"}}}, "holds a secret"),
    ],
)
async def test_a_mistake_is_refused_before_anything_is_stored(bench, server, settings, told):
    with pytest.raises(UserError, match=told):
        await contenders(bench, **settings)
    assert (bench.store.runs.all(), server.requests) == ([], [])


async def test_a_case_that_needs_a_tool_which_the_run_lacks_is_refused(bench):
    case = '{"prompt": "Weather?", "reference_trajectory": [{"tool_name": "forecast", "tool_input": {}}]}'
    with pytest.raises(UserError, match="lacks: forecast"):
        await contenders(bench, "react", datasets=[bench.write("calls.jsonl", case)])
