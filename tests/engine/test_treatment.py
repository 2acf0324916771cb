"""What a server refuses is dropped before the run, and a verdict says who was treated differently."""

import pytest

from bakeoff.engine.analysis.comparison import compare
from tests.scripted import services


def unequal(bench, run):
    return [each for each in compare(bench.store, [run.id]).warnings if "not treated alike" in each]


@pytest.fixture(autouse=True)
def answers(server):
    server.models["o3"], server.respond = ["completion", "tools"], lambda _: "ANSWER: 42"
    server.service = lambda request: (
        services.openai_reasoning_model(request) if request.model == "o3" else None
    )


async def test_the_verdict_names_who_got_text_tools_and_who_lost_a_setting(bench):
    models = ["ollama:scripted:1b", "ollama:plain:1b", "openai:o3"]
    run = await bench.run("react", models=models, tools=["calculator"], sampling={"temperature": 0})
    assert unequal(bench, run) == [
        "The contenders were not treated alike: react@plain:1b got tools as text in the prompt; "
        "react@o3 ran without the temperature setting. That may explain a difference."
    ]


async def test_agents_on_one_model_are_treated_alike(bench):
    run = await bench.run(
        "cot", "react", models=["ollama:plain:1b"], tools=["calculator"], sampling={"thinking": "on"}
    )
    assert unequal(bench, run) == []


async def test_contenders_that_differ_in_thinking_are_named_by_it(bench):
    run = await bench.run(
        contenders=[{"agent": "cot", "sampling": {"thinking": each}} for each in ("on", "off")]
    )
    assert [each.label for each in run.contenders] == ["cot,thinking=on", "cot,thinking=off"]
    assert unequal(bench, run) == []


async def test_what_the_judge_and_the_simulator_refuse_is_found_before_the_first_trial(bench, server):
    async with bench.start("cot", judge="openai:o3", simulator="openai:o3") as runner:
        assert "openai:o3 cannot be sent a temperature setting, so it runs without one." in runner.remarks
        assert [spec.sampling.temperature for spec in runner.run.stage_models.values()] == [None]
        assert [request.last for request in server.requests] == ["Hi", "Hi"]
