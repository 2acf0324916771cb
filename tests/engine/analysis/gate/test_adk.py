import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bakeoff.core.case import ReferenceCall, Turn
from bakeoff.core.errors import UserError
from bakeoff.core.events import Answered, ToolCalled
from bakeoff.core.model import ToolCall
from bakeoff.engine.analysis.gate import gate
from bakeoff.engine.analysis.gate.config import RESPONSE, TRAJECTORY, GateConfig, read_adk_config
from bakeoff.scoring.rouge import rouge_1
from tests.engine.analysis.comparison.staging import case, stage


def config(criteria, **more):
    Path("test_config.json").write_text(json.dumps({"criteria": criteria, **more}), "utf-8-sig")
    return read_adk_config(Path("test_config.json"))


def decided(store, criteria, **more):
    return gate(store, "last", GateConfig(adk=config(criteria, **more)))


def calling(names, **arguments):
    calls = [ToolCall(id=str(at), name=name, arguments=arguments) for at, name in enumerate(names)]
    events = [ToolCalled(seq=at, call=call) for at, call in enumerate(calls, 1)]
    return {"value": 1, "answer": "Done.", "events": events, "tool_calls": len(calls)}


@pytest.mark.parametrize(
    ("answer", "reference", "expected"),
    [
        ("The lights were turned off.", "I turned the light off", 0.8),
        ("no no no", "no", 0.5),
        ("dying skies", "die sky", 1),
        ("its", "it", 0),
        ("Cafés", "café", 0),
        ("東京です", "東京", 2 / 3),
        ("", "", 0),
    ],
)
def test_response_match_is_rouge_1_with_stemming(answer, reference, expected):
    assert rouge_1(answer, reference) == pytest.approx(expected)


@given(st.text(max_size=30), st.text(max_size=30))
def test_rouge_is_a_symmetric_share(one, other):
    assert 0 <= rouge_1(one, other) == rouge_1(other, one) <= rouge_1(one, one) <= 1


def test_each_case_must_reach_the_threshold_on_average_over_its_turns(store, cli):
    talk = case(0, expected="red", followups=(Turn(prompt="And?", expected="green"),))
    twice = {"value": 1, "answer": "blue", "events": [Answered(seq=1, text="red")]}
    stage(store, {"a": [twice, {"value": 1, "answer": "2"}]}, cases=[talk, case(1)])
    assert decided(store, {RESPONSE: 0.5}).outcome == "pass"
    [check] = decided(store, {RESPONSE: {"threshold": 0.7}}).checks  # the mean over cases is 0.75
    assert (check.outcome, [(each.case, each.value) for each in check.cases]) == ("fail", [("c0", 0.5)])
    assert cli("gate", "last", "--adk-config", "test_config.json").code == 1
    assert decided(store, {RESPONSE: 0.5}, multiRunConfig={"numRuns": 2}).outcome == "undecided"


@pytest.mark.parametrize(
    ("attempt", "passes"),
    [
        (calling("ab"), [1, 1, 1, 1]),
        (calling("axb"), [0, 1, 1, 0]),
        (calling("ba"), [0, 0, 1, 0]),
        (calling("a"), [0, 0, 0, 0]),
        (calling("ab", room=1), [0, 0, 0, 1]),
        (calling("ab") | {"status": "failed"}, [0, 0, 0, 0]),
    ],
)
def test_trajectories_match_as_in_adk(store, attempt, passes):
    stage(store, {"a": [attempt]}, cases=[case(0, calls=[ReferenceCall(name=name) for name in "ab"])])
    ways = [{}, {"match_type": "IN_ORDER"}, {"matchType": 2}, {"ignore_args": True}]
    found = [decided(store, {TRAJECTORY: {"threshold": 1, **way}}).outcome for way in ways]
    assert found == [["fail", "pass"][each] for each in passes]


@pytest.mark.parametrize(("calls", "attempt"), [(None, calling("")), ((), {"value": 1, "answer": "Done."})])
def test_without_references_or_reported_calls_a_trajectory_is_undecided(store, calls, attempt):
    stage(store, {"a": [attempt]}, cases=[case(0, calls=calls)])
    assert decided(store, {TRAJECTORY: 1}).outcome == "undecided"


@pytest.mark.parametrize(
    ("criteria", "more", "told"),
    [
        ({}, {}, "no criteria"),
        ({RESPONSE: 0.8, "safety_v1": 0.8}, {}, "'safety_v1' cannot be computed"),
        ({RESPONSE: 80}, {}, "from 0 to 1"),
        ({RESPONSE: None}, {}, "from 0 to 1"),
        ({TRAJECTORY: {"threshold": 1, "match_type": "FUZZY"}}, {}, "EXACT"),
        ({RESPONSE: 0.8}, {"custom_metrics": {RESPONSE: {}}}, "custom_metrics"),
        ({RESPONSE: 0.8}, {"multi_run_config": {"cross_run_scoring": "min_over_runs"}}, "cross_run_scoring"),
    ],
)
def test_what_the_gate_cannot_honour_is_refused(criteria, more, told):
    with pytest.raises(UserError, match=told):
        config(criteria, **more)
