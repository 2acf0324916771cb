"""What a run will take, and the sample's place outside the user's figures."""

import gzip

import pytest

from bakeoff.core.case import Case, Dataset
from bakeoff.core.experiment import Experiment, Run
from bakeoff.core.model import ModelSpec
from bakeoff.core.trial import Contender, Trial
from bakeoff.datasets.load import load
from bakeoff.engine.run.estimate import Estimate, estimate, mismatches
from bakeoff.engine.store import Store, sample
from tests.bench import MODEL, solve

TEN = Dataset(name="ten", cases=[Case(id=str(n), prompt="?", expected="1") for n in range(10)])


def add(store, agent, starts, seconds, cost):
    contender = Contender(label=agent, agent=agent, models={"main": ModelSpec(provider="p", name="m")})
    run = Run(created="2030-01-01", dataset="ten", contenders=(contender,), experiment=Experiment())
    run = store.runs.add(run, TEN.cases)
    for case, start in enumerate(starts):
        figures = {"started": f"2030-01-01T00:00:{start:02}+00:00", "seconds": seconds, "cost_usd": cost}
        store.trials.add(Trial(run=run.id, case=str(case), contender=agent, status="ok", **figures))


def test_each_agent_goes_by_its_own_trials_and_those_side_by_side_share_their_time(bench):
    add(bench.store, "cot", [0, 2], 2, 0.01)
    add(bench.store, "react", [0, 0, 0], 6, 0.03)
    found = estimate(bench.store, Experiment(agents=("cot", "react"), models=("p:m",), repeats=2), TEN)
    assert (found.seconds, found.cost_usd, found.basis) == (pytest.approx(80), pytest.approx(0.8), 5)


def test_an_unknown_price_or_model_is_unknown_and_not_zero(bench):
    add(bench.store, "cot", [0], 2, None)
    assert estimate(bench.store, Experiment(agents=("vote",), models=("p:m",)), TEN) == Estimate(20, None, 1)
    assert estimate(bench.store, Experiment(agents=("cot",), models=("p:m", "p:new")), TEN) == Estimate()


def test_a_calculator_is_no_need_but_a_missing_reference_is_worth_a_word():
    asked = Dataset(name="q", cases=[Case(id="1", prompt="?", environment={"calculator": {}})])
    [warning] = mismatches(Experiment(agents=("cot",)), asked)
    assert "no reference answer" in warning


@pytest.mark.parametrize(
    ("goal", "warned"),
    [("Write the file `notes.py`, with tests.", False), ("Think about the weather.", True)],
)
def test_a_goal_is_said_to_go_unmarked_only_if_nothing_in_it_can_be_checked(bench, goal, warned):
    experiment = Experiment(agents=("react",), datasets=(bench.write("goal.md", f"# Goal\n\n{goal}\n"),))
    assert bool(mismatches(experiment, load(experiment))) == warned


async def test_the_sample_is_installed_once_and_counts_for_nothing_of_the_users(bench):
    run = sample.install(bench.store)
    assert sample.install(bench.store) == run
    assert len(bench.rows(run)) == run.planned
    assert bench.store.runs.all() == []
    assert estimate(bench.store, run.experiment, TEN) == Estimate()
    bench.server.script("ANSWER: 42")
    assert (await bench.run("cot")).id == "r1"


async def test_a_recording_keeps_a_runs_trials_and_scores_but_not_where_it_ran(bench):
    bench.server.script("ANSWER: 41")
    trial, file = await bench.trial("cot"), bench.folder / "recording.gz"
    sample.record(bench.store, trial.run, file)
    assert bench.folder.name not in gzip.decompress(file.read_bytes()).decode()
    with Store(bench.folder / "other.db") as other:
        sample.install(other, file)
        assert other.trials.get(1) == trial.model_copy(update={"run": "sample"})
        assert other.scores.of(1) == bench.store.scores.of(trial.id)


def test_a_recorded_rerun_brings_its_parent_and_their_diff(cli, bench, server):
    server.respond = lambda request: solve(request) if "careful" in request.system else "ANSWER: 0"
    cli("run", "--agent", "cot", "--model", MODEL, "--dataset", bench.cases(2))
    cli("rerun", "last", "--set", "prompt=Be careful.")
    sample.record(bench.store, "last", file := bench.folder / "recording.gz")
    for run in ("r2", "r1"):
        bench.store.runs.delete(run)
    assert sample.install(bench.store, file).id == "sample"
    assert cli("diff", "sample", "sample-v2", "--json").json["fixed"] == ["1", "2"]
    bench.store.runs.delete("sample")
    sample.install(bench.store, file)
    assert [run.id for run in bench.store.runs.all(sample=True)] == ["sample-v2", "sample"]
