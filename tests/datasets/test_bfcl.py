"""BFCL's format and rules, on cases of our own. The real files are not ours to commit."""

import hashlib
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bakeoff.core.errors import UserError
from bakeoff.core.experiment import Selection
from bakeoff.core.model import ToolCall
from bakeoff.datasets.bfcl import download
from bakeoff.datasets.load import load
from bakeoff.scoring.bfcl.matching import Expected, mismatch
from bakeoff.tools.declared import tools_in
from tests.scripted.server import Say
from tests.web import WebService

PROPERTIES = {"city": {"type": "string"}, "km": {"type": "float"}, "stops": {"type": "integer"}}
FUNCTION = {
    "name": "trip.plan",
    "parameters": {"type": "dict", "properties": PROPERTIES, "required": ["city"]},
}
TRIP = {"trip.plan": {"city": ["New York", "NYC"], "km": [5.0], "stops": ["", 0]}}
RIGHT = ("trip_plan", {"city": "new-york", "km": 5})
SIMPLE = "BFCL_v4_simple_python.json"


def question(id):
    messages = [{"role": "system", "content": "Be brief."}, {"role": "user", "content": "Plan a trip."}]
    return json.dumps({"id": id, "question": [messages], "function": [FUNCTION]}) + "\n"


FILES = {
    SIMPLE: question("s0") + question("s1"),
    f"possible_answer/{SIMPLE}": "".join(
        json.dumps({"id": id, "ground_truth": [TRIP]}) + "\n" for id in ("s1", "s0")
    ),
    "BFCL_v4_irrelevance.json": question("i0"),
    "BFCL_v4_live_relevance.json": question("r0"),
}


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "data/possible_answer").mkdir(parents=True)
    for name, text in (FILES | {"README.md": "# About"}).items():
        (tmp_path / "data" / name).write_text(text)
    return tmp_path / "data"


def test_a_folders_categories_take_turns_and_equal_questions_stay_apart(folder):
    cases = load(Selection(datasets=(str(folder),))).cases
    assert [case.id for case in cases] == ["s0", "i0", "r0", "s1"]
    assert (cases[0].prompt, cases[0].labels) == ("Be brief.\n\nPlan a trip.", {"category": "simple_python"})
    assert len({case.key for case in cases}) == 4
    [tool] = tools_in(cases[0].environment)
    assert (tool.name, tool.parameters["type"]) == ("trip_plan", "object")
    assert tool.parameters["properties"]["km"] == {"type": "number"}


@pytest.mark.parametrize(
    ("name", "text", "complaint"),
    [
        ("BFCL_v4_multi_turn_base.json", question("m0"), "none of BFCL's single-turn"),
        ("BFCL_v4_parallel.json", question("p0"), "answers to .* are missing"),
        (f"possible_answer/{SIMPLE}", "{}", "holds BFCL's answers"),
        (SIMPLE, question("s9"), "no answer for s9"),
        (SIMPLE, question("s0") * 2, "line 2: the id 's0' is already used"),
        (SIMPLE, question("s0") + '{"id": "s1"}', "line 2 is not in BFCL's format"),
        (SIMPLE, question("s0").replace("trip.plan", "other"), "not among its functions"),
    ],
)
def test_files_that_cannot_be_scored_are_refused(folder, name, text, complaint):
    (folder / name).write_text(text)
    with pytest.raises(UserError, match=complaint):
        load(Selection(datasets=(str(folder / name),)))


def test_the_download_is_checked_credited_and_kept(monkeypatch):
    def pinned(name):
        return len(FILES[name]), hashlib.sha256(FILES[name].encode()).hexdigest()

    monkeypatch.setattr(download, "_QUESTIONS", {"simple_python": pinned(SIMPLE)})
    monkeypatch.setattr(download, "_ANSWERS", {"simple_python": pinned(f"possible_answer/{SIMPLE}")})
    with WebService(lambda asked: FILES[SIMPLE]) as mirror:
        monkeypatch.setenv("BAKEOFF_BFCL_URL", f"{mirror.url}/data/?token=hush")
        with pytest.raises(UserError, match=r"possible_answer/.* checksum differs") as refusal:
            load(Selection(datasets=("bfcl",)))
        mirror.respond = lambda asked: FILES[asked.path.removeprefix("/data/")]
        dataset = load(Selection(datasets=("bfcl",)))
        assert load(Selection(datasets=("bfcl",))) == dataset
    assert [asked.params for asked in mirror.requests] == [{"token": "hush"}] * 3
    assert "hush" not in str(refusal.value)
    assert (len(dataset.cases), "Apache-2.0" in dataset.remarks[0]) == (2, True)


@pytest.mark.parametrize(
    ("category", "reply", "cause"),
    [
        ("simple_python", Say(calls=[RIGHT]), None),
        ("simple_python", Say(calls=[("trip", RIGHT[1])]), "wrong function"),
        ("simple_python", Say(calls=[("trip_plan", {"city": "NYC"})]), "missing argument"),
        # The tool would be given the number 5, but the score is about what the model wrote.
        ("simple_python", Say(calls=[("trip_plan", {"city": "NYC", "km": "5"})]), "wrong type"),
        ("simple_python", Say("Walk."), "no call"),
        ("simple_python", Say("Well", finish="length"), "truncation"),
        ("irrelevance", Say("I cannot."), None),
        ("irrelevance", Say(calls=[RIGHT]), "needless call"),
        ("irrelevance", Say(fault="overflow"), "truncation"),
        ("live_relevance", Say(calls=[("trip_plan", {})]), None),
        ("live_relevance", Say("Walk."), "no call"),
    ],
)
async def test_one_reply_decides_a_trial(bench, server, folder, category, reply, cause):
    server.script(reply)
    trial = await bench.trial("react", datasets=[str(folder / f"BFCL_v4_{category}.json")], max_cases=1)
    assert (bench.score(trial).value, bench.score(trial, "cause").label) == (cause is None, cause)
    assert len(server.requests) == 1


def test_a_call_with_wrong_arguments_is_not_shown_as_matched(cli, server, folder):
    path = str(folder / "BFCL_v4_simple_python.json")
    server.respond = lambda request: Say(calls=[(request.tools[0], {})])
    cli("run", "--dataset", path, "--max-cases", 1, "--agent", "react", "--model", "ollama:scripted:1b")
    shown = cli("show", "last", "--case", load(Selection(datasets=(path,))).cases[0].id).out
    assert ("✓ same tool" in shown, "missing argument" in shown, "✓ matched" in shown) == (True, True, False)


def cause_of(calls, *expected):
    found = mismatch([ToolCall(id="", name="f", arguments=each) for each in calls], expected)
    return found and found.cause


def of(kind, items=None):
    return {"properties": {"x": {"type": kind, "items": {"type": items}}}}


@pytest.mark.parametrize(
    ("schema", "accepted", "value", "cause"),
    [
        (of("string"), ["April 1, 2024"], "april 1 2024", None),
        (of("string"), ["1:30"], "130", "wrong value"),
        (of("integer"), [1], 1.0, "wrong type"),
        (of("integer"), [1], True, "wrong type"),
        (of("array", "number"), [[1.0, 2.0]], [1, 2], "wrong type"),
        (of("array", "string"), [["a b", "c"]], ["AB", "c"], None),
        (of("array", "string"), [["a", "c"]], ["c", "a"], "wrong value"),
        (of("array", "string"), ["", ["a"]], [], None),
        (of("array", "number"), ["my_data"], "my_data", None),
        (of("array", "number"), ["my_data"], "mydata", "wrong value"),
        (of("object"), [{"a": ["X"], "b": ["", 2]}], {"a": "x"}, None),
        (of("object"), [{"a": ["X"], "b": [2]}], {"a": "x"}, "wrong value"),
        (of("object"), [{"a": ["X"]}], {"a": "x", "c": 1}, "wrong value"),
        (of("array", "object"), [[{"a": [1]}, {"a": [2, 3]}]], [{"a": 1}, {"a": 3}], None),
        ({"properties": {}}, [1], 1, "unexpected argument"),
    ],
)
def test_values_are_compared_by_the_leaderboards_rules(schema, accepted, value, cause):
    assert cause_of([{"x": value}], Expected("f", {"x": accepted}, schema)) == cause


@given(st.permutations([1, 2, 3]))
def test_parallel_calls_may_come_in_any_order_but_each_counts_once(order):
    expected = [Expected("f", {"x": [number]}, of("integer")) for number in (1, 2, 3)]
    calls = [{"x": number} for number in order]
    assert cause_of(calls, *expected) is None
    assert cause_of(calls[1:], *expected) == "missing call"
    assert cause_of([calls[1], *calls[1:]], *expected) == "wrong value"


VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.sampled_from(["", "a", 1.5]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from("ab"), inner),
    max_leaves=4,
)
KINDS = st.sampled_from(["string", "number", "array", "object", None])


@given(KINDS, KINDS, st.lists(VALUES, max_size=2), VALUES)
def test_any_value_gets_a_verdict(kind, items, accepted, value):
    cause = cause_of([{"x": value}], Expected("f", {"x": accepted}, of(kind, items)))
    assert cause in (None, "wrong type", "wrong value")
