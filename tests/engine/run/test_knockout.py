"""Knockouts, run against the scripted server. Each contender's temperature says how good it is."""

import json
from itertools import groupby

import pytest

from bakeoff.core.case import Case
from bakeoff.core.errors import UserError
from bakeoff.core.experiment import Experiment
from bakeoff.core.score import Score
from bakeoff.engine.analysis.comparison import compare
from bakeoff.engine.analysis.comparison.tables import details
from bakeoff.engine.run.knockout import plan_knockout
from tests.bench import MODEL, solve
from tests.scripted.server import Say

SKILLS = {"poor": 0.0, "fair": 0.3, "good": 1.0}


@pytest.fixture
def field(bench, server):
    """The settings of a run of `SKILLS`, where a contender is right on that share of the cases."""

    def respond(request):
        right = solve(request)
        return (
            right if int(right.split()[1]) % 10 < 10 * request.body["options"]["temperature"] else "ANSWER: 0"
        )

    server.respond = respond
    contenders = [
        {"agent": "cot", "label": label, "sampling": {"temperature": skill}}
        for label, skill in SKILLS.items()
    ]
    return {"datasets": [bench.cases(48)], "contenders": contenders}


def cases_of(bench, run, label):
    return [row.case for row in bench.rows(run) if row.contender == label]


async def test_a_knockout_stops_spending_on_those_behind_and_goes_on_after_a_stop(bench, field):
    async with bench.start(**field, knockout=True) as runner:
        run = await runner.go(lambda *_: runner.run.knockout.dropped and runner.stop())
    [first] = run.knockout.dropped
    assert (run.state, first.contender, first.behind) == ("stopped", "poor", "good")
    assert "Still in the knockout: fair and good, of 3." in compare(bench.store, [run.id]).verdict

    run = await bench.resume(run)
    found = compare(bench.store, [run.id])
    assert (run.state, found.leader, found.pair("good", "fair").verdict) == ("done", "good", "worse")
    assert len(cases_of(bench, run, "poor")) == first.ran < len(cases_of(bench, run, "fair")) < 30
    assert len(bench.rows(run)) == run.planned == found.knockout.trials
    assert (
        found.verdict.startswith("good wins the knockout")
        and f"{run.planned} of the 144 trials" in found.verdict
    )
    assert "too close" not in [row[1] for row in details(found)[1].rows if "good" in row[0]]
    assert [row[0] for row in details(found)[0].rows] == ["fair", "poor"]

    with pytest.raises(UserError, match="its decisions are made"):
        await bench.resume(run, repeats=2)
    for row in bench.rows(run):
        bench.store.scores.add(row.id, [Score(name="correct", value=1)])
    found = compare(bench.store, [run.id])
    assert found.leader is None and "scores have changed" in found.verdict


async def test_a_knockout_can_be_finished_as_a_full_run(bench, field):
    run = await bench.run(**field, knockout=True, sample=14)
    assert len(bench.rows(run)) < 42
    run = await bench.resume(run, knockout=False)
    assert (len(bench.rows(run)), run.knockout, compare(bench.store, [run.id]).sequential) == (42, None, True)


@pytest.mark.parametrize(("against", "rival"), [(None, "fair"), ("poor", "poor")])
async def test_a_budget_is_kept_across_a_stop_and_the_pick_is_tested_on_other_cases(
    bench, field, against, rival
):
    async with bench.start(**field, budget=90, against=against) as runner:
        run = await runner.go(lambda *_: runner.run.knockout.dropped and runner.stop())
    assert "choosing among 2 of 3" in compare(bench.store, [run.id]).verdict
    run = await bench.resume(run)
    assert run.knockout.finalists == ("good", rival) and 85 < len(bench.rows(run)) == run.planned <= 90
    found = compare(bench.store, [run.id])
    [pair], held_out = found.pairs, cases_of(bench, run, "good")[run.knockout.rounds[-2] :]
    assert (pair.a, pair.b, pair.n, found.knockout.winner) == ("good", rival, len(held_out), "good")
    assert f"on {pair.n} cases that took no part in the choice" in found.verdict
    assert not set(held_out) & set(cases_of(bench, run, ({"poor", "fair"} - {rival}).pop()))
    assert found.leader == ("good" if pair.a_higher >= 6 else None)


async def test_a_knockout_keeps_the_blocks_that_spare_ollama_reloads(bench, server, field):
    contenders = [
        each | {"sampling": each["sampling"] | {"context": 2048 * n}}
        for n, each in enumerate(field["contenders"], 1)
    ]
    run = await bench.run(**field | {"contenders": contenders}, knockout=True)
    turns = [len(list(rows)) for _, rows in groupby(bench.rows(run), lambda row: row.contender)]
    assert min(turns) >= 10 and len(bench.rows(run)) == run.planned < 100
    assert compare(bench.store, [run.id]).leader == "good"


async def test_a_contender_is_not_dropped_for_its_providers_errors(bench, server, field):
    def respond(request):
        right = solve(request)
        return (
            Say(status=503) if request.body["options"]["temperature"] == 0.3 and int(right[-1]) % 2 else right
        )

    server.respond = respond
    run = await bench.run(**field, knockout=True, sample=24, retries=0)
    assert sum(row.status == "error" for row in bench.rows(run)) >= 8 and not run.knockout.dropped


def grouped(groups, size):
    return [Case(id=str(n), prompt=str(n), labels={"kind": str(n % groups)}) for n in range(groups * size)]


@pytest.mark.parametrize("cluster_by", [None, "kind"])
@pytest.mark.parametrize(
    ("contenders", "budget", "repeats"), [(2, 72, 1), (12, 900, 1), (5, 700, 3), (24, 10**6, 1)]
)
def test_a_plan_keeps_its_budget_and_holds_out_whole_groups(contenders, budget, repeats, cluster_by):
    given = grouped(30, 10)
    state, cases = plan_knockout(Experiment(budget=budget, repeats=repeats), contenders, given, cluster_by)
    assert state.planned(contenders, 300) * repeats <= budget and len(state.held_out) >= 6
    assert sorted(each.id for each in cases) == sorted(each.id for each in given)
    chose, held_out = cases[: state.held_out.start], cases[state.held_out.start : state.held_out.stop]
    assert not cluster_by or not {each.labels["kind"] for each in chose} & {
        each.labels["kind"] for each in held_out
    }


@pytest.mark.parametrize(("budget", "first_cut"), [(125, 2), (200, 7), (10**6, 27)])
def test_with_few_cases_a_larger_budget_makes_the_first_cut_later(budget, first_cut):
    state, _ = plan_knockout(Experiment(budget=budget), 12, grouped(4, 10), None)
    assert state.rounds[0] >= first_cut and state.planned(12, 40) <= budget
    assert sorted(set(state.rounds)) == list(state.rounds) and len(state.held_out) >= 10


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"budget": 20}, "Give at least 72"),
        ({"budget": 100, "sample": 10}, "needs at least 24 cases"),
        ({"budget": 100, "cluster_by": "parity"}, "only 2 groups by parity"),
        ({"knockout": True, "until_decided": True}, "Leave out --until-decided"),
        (
            {"knockout": True, "contenders": [{"agent": "cot", "model": MODEL}]},
            "--knockout needs two contenders",
        ),
        ({"against": "goood"}, "Did you mean 'good'"),
        ({"cluster_by": "party"}, "no label 'party' to cluster by"),
    ],
)
async def test_a_run_that_cannot_work_is_refused_before_anything_is_spent(bench, field, settings, message):
    rows = ({"question": f"What is {n} + 100?", "answer": n + 100, "parity": f"p{n % 2}"} for n in range(40))
    name = bench.write("parity.jsonl", "\n".join(map(json.dumps, rows)))
    with pytest.raises(UserError, match=message):
        await bench.run(**field | {"datasets": [name]} | settings)
    assert bench.store.runs.is_empty()


async def test_a_sample_can_be_extended_as_a_sample_and_the_top_of_a_file_cannot(bench, field):
    run = await bench.resume(await bench.run(**field, sample=2), sample=3)
    assert run.cases == 3 and cases_of(bench, run, "good") != ["1", "2", "3"]
    assert not compare(bench.store, [run.id]).warnings
    run = await bench.run(**field, max_cases=2)
    assert "first 2 of the 48 cases" in compare(bench.store, [run.id]).warnings[0]
    with pytest.raises(UserError, match="no random sample"):
        await bench.resume(run, sample=3)
