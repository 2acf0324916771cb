import subprocess
import sys

import pytest

import bakeoff
from tests.bench import MODEL, calculate, events
from tests.conftest import ROOT
from tests.scripted.server import Say

EXAMPLES = ROOT / "examples"


async def test_the_example_agent_calls_a_tool(bench, server):
    server.script(calculate("6*7"), "ANSWER: 42")
    trial = await bench.trial(f"{EXAMPLES}/agent.py:build")
    assert (trial.tool_calls, bench.score(trial).value) == (1, 1)


async def test_the_example_tool_counts_days(bench, server):
    server.script(Say(calls=[("days_between", {"start": "2031-02-10", "end": "2031-05-04"})]), "ANSWER: 83")
    trial = await bench.trial("react", tools=[f"{EXAMPLES}/tools.py"])
    assert events(trial, "tool_returned")[0].text == "83"


def test_the_example_experiment_runs_the_agent_and_the_scorer_on_the_spreadsheet(cli, server):
    server.respond = lambda request: "ANSWER: 1" if request.tools else "word " * 81
    result = cli(
        "run", "--config", EXAMPLES / "experiment.toml", "--model", MODEL, "--max-cases", 2, "--json"
    )
    concise = {each["contender"]: each["scores"]["concise"] for each in result.json["contenders"]}
    assert (result.json["dataset"], concise) == ("cases", {"cot": 0, "build": 1, "terse": 1})


def test_the_example_script_compares_an_agent_of_its_own(server):
    server.respond = lambda _: "ANSWER: 84"
    done = subprocess.run(
        [sys.executable, EXAMPLES / "script.py"], capture_output=True, text=True, check=False
    )
    assert "1 double_check True 10" in done.stdout, done.stderr


async def test_the_api_reads_back_what_it_ran(server, tmp_path):
    server.respond = lambda _: "ANSWER: 84"
    db = tmp_path / "own.db"
    run = await bakeoff.run(agents="cot", models=MODEL, max_cases=2, tag="first", db=db)
    with bakeoff.open_store(db) as results:
        assert results.runs() == [run]
        assert [results.scores(trial)["correct"].value for trial in results.trials("first")] == [1, 0]
    assert bakeoff.compare(run, db=db, labels={"difficulty": "easy"}).contenders[0].accuracy == 1
    with pytest.raises(bakeoff.UserError, match="Did you mean 'max_cases'"):
        await bakeoff.run(max_case=2)
