"""Whole trials: what earns the top score, and what loses it."""

from itertools import product

import pytest

from bakeoff.datasets.venues.cases import GUIDANCE, INFORMATION
from bakeoff.engine.analysis.comparison import compare
from bakeoff.engine.config.command import command_for
from tests.bench import MODEL, events
from tests.conftest import ROOT
from tests.scoring.venues.player import Player
from tests.scripted.server import Say


def chosen(scenario="1", **labels):
    labels = {"scenario": scenario} | labels
    return {"datasets": ["venues"], "labels": {name: each.split() for name, each in labels.items()}}


def values(bench, trial):
    return {name: score.label or score.value for name, score in bench.store.scores.of(trial.id).items()}


def test_the_example_study_takes_each_agent_to_the_best_choice_in_all_nine_conditions(cli, server):
    server.respond = Player()
    study = ("--config", ROOT / "examples" / "venues.toml", "--model", MODEL, "--label", "scenario=1")
    assert cli("run", *study, "--max-cases", 4, "--quiet").code == 0
    assert cli("resume", "guidance", "--max-cases", 9, "--quiet").code == 0
    result = cli("compare", "guidance", "--by", "information", "--by", "guidance", "--json").json
    groups = result["breakdown"]["groups"]
    assert [tuple(group["values"]) for group in groups] == list(product(INFORMATION, GUIDANCE))
    for group in groups:
        scores = {name: mean["accuracy"] for name, mean in group["contenders"].items()}
        assert scores == {"react": 1, "multi_agent": 1, "planner_executor": 1}
    for each in result["contenders"]:
        assert (each["scores"]["completion"], each["scores"]["tool_compliance"], each["causes"]) == (1, 1, {})


async def test_an_agent_that_asks_nobody_loses_only_where_it_had_to_ask(bench, server):
    server.respond = Player("asks nobody")
    run = await bench.run("react", **chosen(guidance="goal"))
    told, *untold = (values(bench, trial) for trial in bench.trials(run))
    assert (told["combined_vs_best"], told["tool_compliance"]) == (1, 1)
    for scores in untold:
        assert scores["combined_vs_best"] < 0.95
        assert (scores["completion"], scores["tool_compliance"], scores["cause"]) == (1, 0, "did not ask")


async def test_an_agent_that_ignores_a_change_of_mind_loses_only_where_minds_change(bench, server):
    server.respond = Player("ignores changes")
    run = await bench.run("react", **chosen("1 2", guidance="goal", information="decentralized adaptive"))
    for trial in bench.trials(run):
        scores = values(bench, trial)
        if "adaptive" in trial.case:
            assert (scores["combined_vs_best"] < 0.95, scores["cause"]) == (True, "change ignored")
        else:
            assert (scores["combined_vs_best"], scores["cause"]) == (1, None)


async def test_a_poor_choice_after_following_a_change_is_not_blamed_on_the_change(bench, server):
    server.respond = Player("hasty")
    run = await bench.run("react", **chosen("1 2 3 4 5 6", guidance="goal", information="adaptive"))
    assert {values(bench, trial)["cause"] for trial in bench.trials(run)} == {"poor choice"}


async def test_venues_have_limits_of_their_own_unless_others_are_given(bench, server):
    server.respond = lambda _: "ANSWER: none"
    for given, steps, flag in (({}, 120, False), ({"steps": 20}, 20, True)):
        run = await bench.run("cot", datasets=["venues"], max_cases=1, limits=given)
        stored = bench.store.runs.get(run.id)
        assert (stored.contenders[0].limits.steps, stored.contenders[0].limits.seconds) == (steps, 1800)
        assert ("--max-steps 20" in command_for(stored.experiment)) == flag


async def test_an_invented_venue_earns_nothing(bench, server):
    server.respond = Player("invents")
    scores = values(bench, await bench.trial("react", **chosen(guidance="goal", information="centralized")))
    assert (scores["completion"], scores["cause"]) == (0, "invented venue")
    assert scores["restrictions"] == 2 / 3
    assert scores["combined_vs_best"] == pytest.approx(2 / 3, abs=0.05)


async def test_unfinished_trials_are_broken_down_by_cause(bench, server):
    search = Say(calls=[("search_nearby", {"location": "Port Figment"})])
    server.script(Say("ANSWER: v1", finish="length"), search, search, search, "Try the pizzeria.")
    run = await bench.run("react", limits={"steps": 3}, **chosen(information="centralized"))
    for score in ("combined_vs_best", "completion"):
        [standing] = compare(bench.store, [run.id], score=score).contenders
        assert (standing.accuracy, standing.causes) == (0, {"truncation": 1, "loop": 1, "format miss": 1})
    assert compare(bench.store, [run.id], score="tool_call_count").contenders[0].causes == {}


async def test_the_drop_from_steps_to_goal_is_paired_and_the_gap_splits_by_cause(bench, server):
    def respond(request):
        careless = request.system == "Hurry." and "\n1. " not in request.messages[1]["content"]
        return Player("invents" if careless else None)(request)

    server.respond = respond
    hasty = {"label": "hasty", "agent": "react", "options": {"prompt": "Hurry."}}
    cases = chosen("1 2", information="centralized", guidance="steps goal")
    run = await bench.run("react", contenders=[hasty], **cases)
    result = compare(bench.store, [run.id], by=["guidance"])
    steady, drop = result.breakdown.contrasts
    assert (drop.contender, drop.a, drop.b, drop.paired, drop.n_a) == ("hasty", "steps", "goal", True, 2)
    assert (steady.difference, drop.low < drop.difference < drop.high) == (0, True)
    assert drop.difference == pytest.approx(1 / 3, abs=0.05)
    [gap] = result.pairs[0].causes
    assert (gap.cause, gap.difference) == ("invented venue", pytest.approx(result.pairs[0].difference))


async def test_a_conversation_is_recorded_where_the_agent_held_it(bench, server):
    server.respond = Player()
    trial = await bench.trial("multi_agent", **chosen(guidance="goal", information="adaptive"))
    task, *letters = events(trial, "said")
    [executor] = [event.seq for event in events(trial, "span_started") if event.recipient == "executor"]
    assert (task.span, {letter.span for letter in letters}) == (0, {executor})
    assert [letter.recipient == "agent" for letter in letters] == [False, True, False, True, True]
    assert letters[-1].text.startswith("Change of plan")
