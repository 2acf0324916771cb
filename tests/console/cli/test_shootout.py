"""`shootout`, and the figures on speed and memory that it ranks models with."""

from itertools import pairwise

import pytest

from bakeoff.core.experiment import Experiment, Selection
from bakeoff.datasets.load import load
from bakeoff.engine.analysis.comparison import compare
from bakeoff.engine.analysis.comparison.models import recommendation
from bakeoff.engine.analysis.comparison.records import Comparison, Pair, Standing
from bakeoff.engine.analysis.comparison.tables import summary
from bakeoff.engine.run.shootout import plan_shootout
from bakeoff.tools.declared import tools_in
from tests.bench import MODEL
from tests.providers.test_services import sse
from tests.scripted.server import Say

CASES = load(Selection(datasets=("shootout",))).cases
REPLIES = {
    "no-tool": ["A thermometer.", "The yen.", "120", "Portugal."],
    "arithmetic": ["ANSWER: 31", "ANSWER: 1081", "ANSWER: 204", "ANSWER: 39"],
    "format": ["GARDEN", '{"name": "Mira", "age": 34}', "apple;mango;pear", "- red\n- green\n- blue"],
}


def ideal(request):
    """A right reply to any case of the mix. For two steps, it repeats what the last tool returned."""
    case = next(case for case in CASES if request.messages[1]["content"].startswith(case.prompt))
    skill, _, number = case.id.rpartition("-")
    if skill in REPLIES:
        return Say(REPLIES[skill][int(number) - 1])
    if skill != "two-steps":
        [call] = case.prepared["bfcl"]
        return Say(calls=[(call["name"], {name: values[0] for name, values in call["arguments"].items()})])
    steps = [(tool.name, each.arguments) for tool in tools_in(case.environment) for each in tool.results]
    steps.sort(key=lambda step: step[0] != "find_order")
    done = sum(message["role"] == "tool" for message in request.messages)
    return Say(calls=[steps[done]]) if done < 2 else Say(request.last)


def timed(say, write=0.25):
    say.usage, say.load_seconds, say.work_seconds = (100, 5), 2.0, (0.5, write)
    return say


def test_it_ranks_every_chat_model_and_names_the_best(cli, server):
    server.models = {name: ["completion", "tools"] for name in ("poor:1b", "good:8b")} | {
        "e:1b": ["embedding"]
    }
    server.in_memory = {
        "good:8b": {"size": 6 * 10**9, "size_vram": 3 * 10**9, "details": {"quantization_level": "Q4_K_M"}},
        "poor:1b": {"size": 10**9, "size_vram": 10**9},
    }
    server.respond = lambda request: timed(ideal(request) if request.model == "good:8b" else Say("Hm."))
    outcome = cli("shootout")
    assert (outcome.code, "24 cases on poor:1b and good:8b" in outcome.err) == (0, True)
    assert "on a GPU" in outcome.err
    assert "stop thinking" not in outcome.out + outcome.err
    good, poor = (line.split() for line in outcome.out.splitlines() if "% (" in line and "2.0s" in line)
    assert good[:2] + good[3:] == ["good:8b", "100%", "20", "200", "2.0s", "6.0", "GB", "50%", "Q4_K_M"]
    assert poor[:2] == ["poor:1b", "0%"]
    assert "good:8b is the best, and every other model is clearly worse." in outcome.out
    assert "Only 50% of ollama:good:8b (6.0 GB) is on the GPU" in outcome.out
    comparison = cli("compare", "last", "--json").json
    assert len(comparison["warnings"]) == 1, comparison["warnings"]
    figures = comparison["contenders"][1]
    assert [figures[name] for name in ("tokens_per_second", "load_seconds", "memory_bytes")] == [20, 2, 6e9]
    used = [request.model for request in server.requests]
    switches = [(before, place) for place, (before, after) in enumerate(pairwise(used), 1) if before != after]
    assert (server.unloaded, len(switches)) == (switches, 3)
    # The list is read before each block of cases and after a model loads, not for every call.
    assert sum(path == "/api/ps" for path, _ in server.visits) <= 12


def test_a_sample_of_the_mix_runs_on_a_named_model(cli, server):
    server.respond = ideal
    result = cli("shootout", "scripted:1b", "--sample", 2, "--json").json
    assert [(each["n"], each["accuracy"]) for each in result["contenders"]] == [(2, 1)]


async def test_an_ordinary_run_leaves_it_to_ollama_which_models_stay_loaded(bench, server):
    server.respond = lambda _: "ANSWER: 42"
    await bench.run("cot", models=[MODEL, "ollama:plain:1b"])
    assert (len(server.requests), server.unloaded) == (2, [])


def test_without_a_local_model_it_says_how_to_get_one(cli, server):
    server.listed = {"remote_host": "https://ollama.com:443"}
    outcome = cli("shootout")
    assert (outcome.code, "ollama pull" in outcome.err, server.requests) == (2, True, [])


async def test_names_need_no_provider_and_thinking_lifts_the_short_limits(server):
    plan = await plan_shootout(
        ["plain:1b", "ollama:plain:1b", "openai:x"], Experiment(sampling={"thinking": True})
    )
    assert plan.experiment.models == ("ollama:plain:1b", "openai:x")
    assert (plan.experiment.sampling.max_tokens, plan.experiment.sampling.thinking) == (None, True)


async def test_what_the_server_did_not_measure_is_unknown(bench, server):
    server.loaded = [MODEL.removeprefix("ollama:")]
    server.respond = lambda _: timed(Say("ANSWER: 42"))
    run = await bench.run("cot", models=[MODEL, "openai:scripted:1b"], cache=True, concurrency=1)
    comparison = compare(bench.store, [run.id])
    warm, other = comparison.contenders
    assert (warm.tokens_per_second, warm.gpu_share) == (20, 0)
    assert (other.tokens_per_second, other.memory_bytes) == (None, None)
    assert not any("GPU" in warning for warning in comparison.warnings)
    cached = compare(bench.store, [(await bench.run("cot", cache=True)).id]).contenders[0]
    assert cached.tokens_per_second is None


async def test_thinking_tokens_are_compared_where_the_server_counts_them(bench, server):
    usage = {
        "prompt_tokens": 9,
        "completion_tokens": 50,
        "completion_tokens_details": {"reasoning_tokens": 40},
    }
    server.script(sse({"content": "ANSWER: 42"}, usage=usage))
    server.respond = lambda _: "ANSWER: 42"
    runs = [await bench.run("cot", models=[model], repeats=2) for model in ("openai:scripted:1b", MODEL)]
    comparison = compare(bench.store, [run.id for run in runs])
    assert [each.tokens_thinking for each in comparison.contenders] == [20, None]
    assert f"thinking took 20 for {comparison.contenders[0].contender}." in " ".join(
        summary(comparison).notes
    )


async def test_a_model_that_was_in_memory_has_no_load_time_and_no_reading_speed(bench, server):
    server.loaded = [MODEL.removeprefix("ollama:")]
    server.script(timed(Say("ANSWER: 42")))
    [warm] = compare(bench.store, [(await bench.run("cot")).id]).contenders
    assert (warm.load_seconds, warm.prompt_tokens_per_second, warm.memory_bytes) == (None, None, 10**9)


@pytest.mark.parametrize(
    ("scores", "small_against_large", "sentence"),
    [
        ((0.7, 0.8), "too close to call", "large scored best; small (1.0 GB) is the smallest that is not clearly "
         "worse, though it may be up to 30 points behind."),
        ((0.8, 0.7), "too close to call", "small scored best, though not clearly above large;"),
        ((0.7, 0.8), "not compared", "large scored best, though not clearly above small;"),
        ((0, 0.2), "too close to call", "large scored best, though not clearly above small;"),
        ((0.2, 0.8), "worse", "large is the best"),
        ((0, 0), "too close to call", "No model scored above 0"),
    ],
)  # fmt: skip
def test_only_the_paired_test_rules_a_model_out(scores, small_against_large, sentence):
    standings = [
        Standing.model_construct(contender=name, agent="react", model=name, accuracy=score, memory_bytes=size)
        for name, score, size in zip(("small", "large"), scores, (10**9, 5 * 10**9), strict=True)
    ]
    pair = Pair(a="small", b="large", n=24, low=-0.3, high=0.1, verdict=small_against_large)
    comparison = Comparison.model_construct(contenders=standings, pairs=[pair], unit="share", better="higher")
    assert recommendation(comparison).startswith(sentence)
