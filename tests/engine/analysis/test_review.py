"""Marks, totals of failures, themes, corrected references, and runs that travel as files."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

import bakeoff
from bakeoff.core.errors import UserError
from bakeoff.engine.analysis.comparison import compare
from bakeoff.engine.run.review import corrected, mark_trial
from bakeoff.engine.store import Store
from tests.bench import calculate
from tests.engine.analysis.comparison.staging import case, stage
from tests.judges import JUDGE, is_judged


@pytest.fixture
async def r1(bench):
    """cot answers 101 to both cases, so it has the first right. Its own scorer notes each import."""
    bench.server.respond = lambda _: "ANSWER: 101"
    bench.write("mine.py", "open('ran', 'w').close()\ndef short(answer): return len(answer) < 50")
    await bench.run("cot", datasets=[bench.cases(2)], scorers=["mine.py:short"], tag="base")
    return bench


def said(cli, *arguments, code=0):
    result = cli(*arguments)
    assert result.code == code, result
    return " ".join((result.out + result.err).split())


def lines(cli, *arguments):
    return [json.loads(line) for line in cli("export", *arguments).out.splitlines()]


def test_a_mark_outranks_the_scorer_survives_scoring_and_is_counted(r1, cli):
    said(cli, "mark", "r1", "--case", "2", "--right", "--note", "Close enough.")
    assert json.loads(cli("score", "r1", "--json").out)["scores"][0]["mean"] == 1
    counted = "A person marked 1 trial right or wrong (1 of cot), overruling the scorer on 1."
    assert counted in said(cli, "compare", "r1") and "different ways" not in said(cli, "compare", "r1")
    assert counted in said(cli, "gate", "r1", "--min", "correct=1")
    assert counted in said(cli, "export", "r1", "--format", "md")
    line = lines(cli, "r1")[1]
    assert (line["correct"], line["cause"], line["mark"], line["note"]) == (
        True,
        None,
        "right",
        "Close enough.",
    )
    assert "note Close enough." in said(cli, "show", "r1", "--case", "2", "--markdown")
    said(cli, "mark", "r1", "--case", "1", "--wrong")
    said(cli, "rerun", "r1", "--only", "wrong")
    assert "A person marked 2 trials" in said(cli, "diff", "r1", "r2")
    said(cli, "mark", "r1", "--case", "2", "--clear")
    assert [(each["correct"], each["cause"]) for each in lines(cli, "r1")] == [
        (False, "marked wrong"),
        (False, "unexplained"),
    ]


@pytest.mark.parametrize(
    ("arguments", "problem"),
    [
        ("--case c0 --right", "Choose one with --contender"),
        ("--case c0 --contender a --right", "They count from 0: 0, 1"),
        ("--case c0 --contender b --right", "left out of the figures"),
        ("--case c0 --contender b --right --wrong", "only one of"),
        ("--case c0 --contender b", "Say what to do"),
        ("--case c9 --contender b --right", "no case 'c9'"),
        ("--case c0 --calls []", "no reference calls"),
    ],
)
def test_an_unclear_mark_is_refused(store, cli, arguments, problem):
    stage(store, {"a": [(1, 0)], "b": ["error"]})
    assert problem in said(cli, "mark", "r1", "--db", str(store.path), *arguments.split(), code=2)


def test_a_cause_is_totalled_once_however_it_is_capitalised(store):
    stage(store, {"a": [0, 0, 1]}, score="quality")
    for trial, cause in ((1, "Too polite"), (2, " too  POLITE"), (3, "too polite")):
        mark_trial(store, trial, cause=cause)
    [failure] = compare(store, ["r1"], explain=True).failures
    assert (failure.title, failure.trials) == ("Too polite (marked)", {"a": [1, 2, 3]})


async def test_missed_wrong_and_failed_calls_and_checks_are_totalled(bench):
    call = {"tool_name": "calculator", "tool_input": {"expression": "6*7"}}
    rows = [
        {"prompt": f"Task {n}", "reference_trajectory": [call], "__expected": "contains: 42"}
        for n in range(4)
    ]
    bench.write("calls.jsonl", "\n".join(map(json.dumps, rows)))
    bench.server.script("41", calculate("6*8"), "48", calculate("1/0"), "42", calculate("6*7"), "42")
    await bench.run("react", datasets=["calls.jsonl"], primary="trajectory_in_order_match", concurrency=1)
    found = {each.what: each.trials["react"] for each in compare(bench.store, ["r1"], explain=True).failures}
    assert found == {
        "skipped calculator": [1],
        "wrong calculator.expression": [2, 3],
        "calculator raised": [3],
        "failed check: must contain '42'": [1, 2],
    }


async def test_a_mark_makes_no_score_of_correct_answers_where_only_calls_are_scored(bench):
    bench.write("calls.jsonl", json.dumps({"prompt": "Task", "reference_trajectory": ["calculator"]}))
    bench.server.script("41")
    await bench.run("react", datasets=["calls.jsonl"])
    assert bench.store.scores.of(1)["trajectory_in_order_match"].reason == "Calls: 1 missing (calculator)."
    mark_trial(bench.store, 1, right=True)
    scores = bench.store.scores.of(1)
    assert (scores["trajectory_in_order_match"].value, scores["correct"].value) == (1, None)


def test_the_judge_groups_what_is_left_and_changes_no_score(r1, cli):
    assert "Name one with --judge" in said(cli, "themes", "r1", code=2)
    reply = json.dumps({"reasoning": "So.", "themes": ["off by one"], "theme": "off by one"})
    r1.server.respond = lambda request: reply if is_judged(request) else "?"
    assert json.loads(cli("themes", "r1", "--judge", JUDGE, "--json").out) == {"off by one": 1}
    assert "off by one (the judge's theme) ×1" in said(cli, "compare", "r1")
    [trial] = json.loads(cli("show", "r1", "--cause", "off by", "--json").out)["trials"]
    assert (trial["case"], trial["scores"]["correct"]["value"]) == ("2", 0)
    assert json.loads(cli("show", "r1", "--cause", "other words", "--json").out)["trials"] == []


def test_a_corrected_reference_holds_for_the_whole_line_of_reruns(r1, cli):
    said(cli, "rerun", "r1")
    assert "in r1 and r2" in said(cli, "mark", "r2", "--case", "2", "--expected", "101")
    said(cli, "rerun", "r1")
    assert all(line["correct"] for run in ("r1", "r2", "r3") for line in lines(cli, run))
    assert json.loads(cli("diff", "r1", "r3", "--json").out)["cases"] == 2
    r1.cases(3)
    assert "corrected the reference of 1 case" in said(cli, "resume", "r1", "--max-cases", "3")


def test_a_corrected_reference_gets_the_type_that_fits_it():
    assert corrected(case(1), "3 km").answer_type == "quantity"
    assert corrected(case(1), "2").uncorrected_key is None
    with pytest.raises(UserError, match="from A to B"):
        corrected(case(1, answer_type="choice", choices=("x", "y"), expected="A"), "C")


@pytest.mark.parametrize("format", ["db", "json", "jsonl", "atif"])
def test_an_export_is_imported_whole_and_once(r1, cli, format):
    said(cli, "mark", "r1", "--case", "1", "--wrong", "--cause", "lucky", "--note", "See me.")
    said(cli, "export", "r1", "--output", file := f"out.{format}")
    assert "Nothing new. 2 trials had" in said(cli, "import", file)
    assert len(r1.store.runs.all()) == 1
    assert "Imported 2" in said(cli, "import", file, "--db", "theirs.db")
    assert "Nothing new" in said(cli, "import", file, "--db", "theirs.db")
    ours, theirs = lines(cli, "r1"), lines(cli, "last", "--db", "theirs.db")
    same = [
        "case",
        "correct",
        "cause",
        "answer",
        "tokens_in",
        "expected",
        *(["mark", "note"] * (format != "atif")),
    ]
    assert [[line[name] for name in same] for line in theirs] == [
        [line[name] for name in same] for line in ours
    ]
    assert "A person marked 1 trial" in said(cli, "compare", "last", "--db", "theirs.db")
    if format in ("db", "json"):
        with Store(Path("theirs.db")) as other:
            assert (other.trials.get(1), other.scores.of(1)) == (
                r1.store.trials.get(1),
                r1.store.scores.of(1),
            )
        said(cli, "mark", "base", "--case", "1", "--clear", "--db", "theirs.db")
        said(cli, "export", "base", "--output", file, "--db", "theirs.db")
        assert "Added 1 mark to run r1" in said(cli, "import", file)
        assert lines(cli, "r1")[0]["correct"] is True


def test_nothing_that_a_file_names_is_run(r1, cli):
    said(cli, "export", "r1", "--output", "out.db")
    r1.write("other.py", "open('ran', 'w').close()\ndef short(answer): return True")
    with closing(sqlite3.connect("out.db", isolation_level=None)) as file:
        file.execute("UPDATE runs SET plan = replace(plan, 'mine.py', 'other.py')")
        file.execute("UPDATE runs SET plan = json_set(plan, '$.experiment.judge', 'ollama:theirs')")
    Path("ran").unlink()
    asked, theirs = len(r1.server.requests), ("--db", "theirs.db")
    said(cli, "import", "out.db", *theirs)
    for command in ("resume", "rerun"):
        assert "nothing that such a file names is run" in said(cli, command, "r1", *theirs, code=2)
    assert "other.py:short is left out" in said(cli, "score", "r1", *theirs)
    said(cli, "mark", "r1", "--case", "2", "--expected", "101", *theirs)
    assert not Path("ran").exists() and len(r1.server.requests) == asked
    said(cli, "score", "r1", "--scorer", "other.py:short", *theirs)
    assert Path("ran").exists()


@pytest.mark.parametrize("format", ["db", "json", "jsonl"])
def test_an_export_that_is_cut_off_adds_nothing(store, cli, format):
    stage(store, {"a": [1, 0, 1]})
    said(cli, "export", "r1", "--db", str(store.path), "--output", str(file := Path(f"out.{format}")))
    file.write_bytes(file.read_bytes()[: file.stat().st_size // 2])
    assert "Export the run again" in said(cli, "import", str(file), code=2)
    assert json.loads(cli("list", "--json").out) == []


@pytest.mark.parametrize("repeat", [0, 2])
def test_an_export_that_lacks_its_cases_or_has_them_twice_adds_nothing(store, cli, repeat):
    stage(store, {"a": [1, 0]})
    archive = cli("export", "r1", "--json", "--db", store.path).json
    Path("out.json").write_text(json.dumps(archive | {"cases": archive["cases"] * repeat}))
    assert "Export the run again" in said(cli, "import", "out.json", code=2)
    assert cli("list", "--json").json == []


def test_a_later_file_adds_only_the_trials_that_were_run_since(r1, cli):
    said(cli, "export", "r1", "--output", "early.db")
    said(cli, "resume", "r1", "--repeats", "2")
    said(cli, "export", "r1", "--output", "late.db")
    files = ("early.db", "late.db", "early.db")
    assert [cli("import", file, "--db", "theirs.db", "--json").json["imported"] for file in files] == [
        2,
        2,
        0,
    ]
    assert cli("compare", "r1", "--db", "theirs.db").out == cli("compare", "r1").out


def test_python_marks_a_trial(store):
    stage(store, {"a": [0]})
    with bakeoff.open_store(store.path) as results:
        [trial] = results.trials()
        results.mark(trial, right=True)
        assert results.mark(trial, note="Fine.").right and results.compare().contenders[0].marked == 1


async def test_a_trial_without_an_answer_is_not_said_to_have_broken_each_check(bench):
    bench.write("one.jsonl", json.dumps({"prompt": "Be kind.", "__expected": "not-contains: idiot"}))
    bench.server.respond = lambda _: calculate("1+1")
    trial = await bench.trial("react", datasets=["one.jsonl"], tools=["calculator"], limits={"steps": 1})
    assert bench.score(trial).details["checks"][0]["passed"] is False
    assert compare(bench.store, ["r1"], explain=True).failures == ()
