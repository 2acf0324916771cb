from pathlib import Path
from xml.etree import ElementTree

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from bakeoff.core.errors import UserError
from bakeoff.core.score import Score
from bakeoff.engine.analysis.gate import gate
from bakeoff.engine.analysis.gate.config import GateConfig, amount, threshold
from tests.engine.analysis.comparison.staging import case, stage

NOT_APPLICABLE = {"value": 1, "scores": [Score.not_applicable("quality", "It showed no calls.")]}


def quality(value, **fields):
    return {"value": 1, "scores": [Score(name="quality", value=value, **fields)]}


def outcome(store, run, *, least=(), most=(), margin=None, **more):
    limits = [*(threshold("min", each) for each in least), *(threshold("max", each) for each in most)]
    return gate(store, run.id, GateConfig(limits, margin=margin and amount(margin, ""), **more)).outcome


def test_the_exit_code_tells_pass_fail_and_missing_data_apart(store, cli):
    stage(store, {"a": [1] * 8 + [0] * 2})
    asked = ["correct=0.8", "correct=80%", "correct=0.801", "grounding=0.1", "quality=0"]
    assert [cli("gate", "last", "--min", each).code for each in asked] == [0, 0, 1, 3, 3]
    assert cli("gate", "last", "--min", "correct=0.9", "--min", "quality=0").code == 1
    assert "Did you mean 'correct'?" in cli("gate", "last", "--min", "corect=0.1").out


@pytest.mark.parametrize(
    ("flags", "told"),
    [
        ("", "nothing to check"),
        ("--min correct", "SCORE=VALUE"),
        ("--min correct>=0.8", "SCORE=VALUE"),
        ("--min correct=nan", "needs a number"),
        ("--max seconds=1e999", "needs a number"),
        ("--max correct=20", "from 0 to 1"),
        ("--max seconds=5%", "seconds is not a score from 0 to 1"),
        ("--min cause=1", "category"),
        ("--min correct=1 --margin 0.1", "--baseline"),
        ("--min correct=1 --baseline=", "cannot be empty"),
        ("--min correct=1 --max-missing 1", "below 1"),
        ("--min correct=1 --contender b", "no contender 'b'"),
        ("--min correct=1 --junit bakeoff.db", "Give --junit another"),
        ("--baseline r1 --margin 5", "from 0 to 1"),
        ("--baseline r1 --margin 1", "0.01"),
        ("--baseline r1 --score steps", "no better or worse direction"),
        ("--baseline r2", "itself"),
        ("--baseline 2", "itself"),
        ("--baseline main", "itself"),
        ("--baseline-contender a", "its own baseline"),
    ],
)
def test_a_gate_that_makes_no_sense_is_refused(store, cli, flags, told):
    stage(store, {"a": [1]})
    stage(store, {"a": [1]}, tag="main")
    result = cli("gate", "last", *flags.split())
    assert (result.code, told in result.err) == (2, True), result


@pytest.mark.parametrize(
    "absent",
    ["error", "cancelled", "running", None, 1, NOT_APPLICABLE, quality(1, details={"unfinished": True})],
)
def test_a_missing_value_is_accepted_only_up_to_the_stated_share(store, absent):
    run = stage(store, {"a": [quality(1)] * 4 + [absent]})
    found = [outcome(store, run, least=["quality=1"], max_missing=share) for share in (0, 0.19, 0.2)]
    assert found == ["undecided", "undecided", "pass"]


@pytest.mark.parametrize("fields", [{"state": "running"}, {"experiment": {"dry_run": True}}])
def test_a_run_that_is_going_or_only_a_trial_of_the_set_up_decides_nothing(store, fields):
    partial, whole = stage(store, {"a": [1]}, **fields), stage(store, {"a": [1]})
    assert outcome(store, partial, least=["correct=1"]) == "undecided"
    assert outcome(store, whole, baseline=partial.id) == "undecided"


@pytest.mark.parametrize(("origin", "expected"), [("run", "pass"), ("import", "undecided")])
def test_a_case_without_a_reference_is_not_missing_unless_it_was_imported(store, origin, expected):
    run = stage(store, {"a": [1, 1]}, cases=[case(0), case(1, expected=None)], origin=origin)
    store.scores.add(2, [Score.not_applicable("correct", "No reference.")])
    assert outcome(store, run, least=["correct=1"]) == expected
    store.scores.add(1, [Score.not_applicable("correct", "No reason that the case gives.")])
    assert outcome(store, run, least=["correct=0"], max_missing=0.99) == "undecided"


def test_every_contender_must_pass_and_trials_without_an_answer_count_as_wrong(store):
    run = stage(store, {"a": [1, 1], "b": [1, "limit"]})
    assert outcome(store, run, least=["correct=0.6"]) == "fail"
    assert outcome(store, run, least=["correct=0.6"], contenders=["a"]) == "pass"
    assert [outcome(store, run, baseline_contender=label) for label in "ab"] == ["fail", "pass"]


def test_latency_and_cost_have_maxima_and_unknown_cost_is_not_free(store):
    run = stage(
        store, {"a": [{"value": 1, "seconds": n, "cost_usd": 0.1 if n > 1 else None} for n in range(1, 21)]}
    )
    for name, figure in {"seconds": 10.5, "seconds.p95": 19, "seconds.max": 20, "seconds.total": 210}.items():
        assert [outcome(store, run, most=[f"{name}={figure - less}"]) for less in (0, 0.01)] == [
            "pass",
            "fail",
        ]
    assert outcome(store, run, most=["cost_usd=0.1"]) == "undecided"
    assert outcome(store, run, most=["cost_usd=0.1"], max_missing=0.05) == "pass"
    assert outcome(store, run, most=["cost_usd.total=100"], max_missing=0.5) == "undecided"


@pytest.mark.parametrize("name", ["main", "last"])
def test_a_baseline_that_also_names_the_gated_run_is_the_one_before(store, name):
    *_, before, run = (stage(store, {"a": values}, tag="main") for values in ([0, 0], [1, 1], [1, 0]))
    decision = gate(store, "main", GateConfig(baseline=name))
    assert (decision.run, decision.baseline, decision.outcome) == (run.id, before.id, "fail")


def test_a_regression_fails_beyond_the_margin_in_the_direction_of_its_score(store):
    stage(store, {"live": [1] * 10}, spend={"live": {"seconds": 2}})
    run = stage(store, {"new": [1] * 9 + [0]})
    assert [outcome(store, run, baseline="r1", margin=each) for each in (None, "9%", "0.1")] == [
        "fail",
        "fail",
        "pass",
    ]
    assert outcome(store, run, baseline="r1", score="seconds") == "pass"
    assert outcome(store, store.runs.get("r1"), baseline="r2", score="seconds", margin="0.5") == "fail"


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ([1, 1, 1], [1, 1]),
        ([1], [1, 1]),
        ([1, "error"], [1, 0]),
        ([1, 1], [1, "error"]),
        ([1, 1], [(1, 1), (1, None)]),
    ],
)
def test_cases_that_cannot_be_paired_leave_a_regression_undecided(store, before, after):
    stage(store, {"a": before})
    assert outcome(store, stage(store, {"a": after}), baseline="r1") == "undecided"


def test_a_baseline_with_another_judge_or_an_unclear_contender_decides_nothing(store):
    stage(store, {"a": [quality(0.5, judge="strict")], "b": [1]})
    assert (
        outcome(store, stage(store, {"a": [quality(1, judge="mild")]}), baseline="r1", score="quality")
        == "undecided"
    )
    with pytest.raises(UserError, match="--baseline-contender: a, b"):
        outcome(store, stage(store, {"c": [1]}), baseline="r1")


attempts = st.sampled_from([0, 1, 1, 1, 1, "error", "limit", None, {"value": None}])


@settings(max_examples=25)
@given(st.lists(st.tuples(attempts, attempts), min_size=1, max_size=3), st.integers(0, 6))
def test_the_gate_passes_exactly_when_all_is_there_and_enough_is_right(store, results, sixths):
    flat, run = [each for pair in results for each in pair], stage(store, {"a": results})
    enough = "pass" if flat.count(1) * 6 >= sixths * len(flat) else "fail"
    expected = enough if all(each in (0, 1, "limit") for each in flat) else "undecided"
    assert outcome(store, run, least=[f"correct={sixths / 6}"]) == expected


def test_the_reports_name_the_cases_that_got_worse_as_plain_text(store, cli):
    odd = case(0, id="x|<b>", prompt="[a](http://b) | </failure> \x1b[31m \uffff")
    stage(store, {"a": [1, 0, 1]}, cases=[odd.model_copy(update={"id": "old"}), case(1), case(2)])
    stage(store, {"a": [0, 1, 0]}, cases=[case(2), case(1), odd], git_commit="abc123", git_dirty=True)
    files = ("--junit", "out/j.xml", "--markdown", "out/s.md")
    asked = ("gate", "last", "--baseline", "r1", "--min", "quality=1", "--max", "seconds=1")
    result = cli(*asked, *files, "--json")
    worse = result.json["checks"][-1]
    assert (result.code, worse["value"], worse["n"]) == (1, pytest.approx(-1 / 3), 3)
    assert [(each["case"], each["baseline"], each["value"]) for each in worse["cases"]] == [
        ("c2", 1, 0),
        ("x|<b>", 1, 0),
    ]
    suite = ElementTree.parse("out/j.xml").find("testsuite")
    assert [suite.get(name) for name in ("tests", "failures", "errors")] == ["3", "1", "1"]
    assert [test[0].tag for test in suite.findall("testcase")] == ["error", "system-out", "failure"]
    assert "case x|<b>: 1 → 0" in suite.find("testcase/failure").text
    page = MarkdownIt().enable("table").render(Path("out/s.md").read_text("utf-8"))
    assert "<td>x|&lt;b&gt;</td>" in page and "abc123 with changes" in page
    assert "<a " not in page and "<td>c1</td>" not in page
    assert "\x1b" not in cli(*asked).out


@pytest.mark.parametrize(("details", "expected"), [({}, "pass"), ({"unfinished": True}, "undecided")])
def test_a_named_judge_is_gated_on_its_own_scores_whatever_a_later_one_did(store, details, expected):
    run = stage(store, {"a": [quality(1, judge="first", details=details)]})
    store.scores.add(1, [Score(name="quality", state="unscored", judge="next", details={"unfinished": True})])
    assert outcome(store, run, least=["quality@first=0.8"]) == expected
    store.scores.add(1, [Score(name="quality", value=1, judge="next")])
    assert outcome(store, run, least=["quality@first=0.8"]) == expected


def test_an_imported_system_does_not_miss_the_tasks_of_others(store):
    run = stage(store, {"a": [1, None], "b": [None, 1]}, origin="import")
    assert outcome(store, run, least=["correct=0.5"], contenders=["a"]) == "pass"
    [check] = gate(store, run.id, GateConfig(baseline_contender="b")).checks
    assert (check.outcome, "Only one of the two has logs of 2 cases." in check.reason) == ("undecided", True)


def test_one_missing_trial_is_told_in_the_singular(store):
    run = stage(store, {"a": [{"value": None}]})
    [check] = gate(store, run.id, GateConfig([threshold("min", "correct=1")])).checks
    assert "Of 1 trial of a, 1 is unscored." in check.reason
