from itertools import combinations, permutations

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bakeoff.core.case import ReferenceCall, Turn
from bakeoff.core.model import ToolCall
from bakeoff.scoring.trajectory import TrajectoryScorer, align, aligned_turns, satisfies
from tests.scoring.trials import Script, case_of, scores


def wanted(names):
    return tuple(ReferenceCall(name=name) for name in names)


def calling(names, script=None):
    script = script or Script()
    for name in names:
        script.calls(name)
    return script


def call(name, **arguments):
    return ToolCall(id="call", name=name, arguments=arguments)


async def values(case, trial, **settings):
    """Exact, in order, any order, precision, recall and single tool use."""
    return tuple(score.value for score in (await scores("trajectory", case, trial, **settings)).values())


@pytest.mark.parametrize(
    ("reference", "made", "row"),
    [
        ("AB", "AB", (1, 1, 1, 1, 1)),
        ("AB", "BA", (0, 0, 1, 1, 1)),
        ("AB", "AXB", (0, 1, 1, 2 / 3, 1)),
        ("AB", "AAB", (0, 1, 1, 2 / 3, 1)),
        ("AA", "A", (0, 0, 0, 1, 1 / 2)),
        ("AB", "", (0, 0, 0, 0, 0)),
        ("", "A", (0, 1, 1, 0, 1)),
        ("", "", (1, 1, 1, 1, 1)),
    ],
)
async def test_the_calls_made_against_the_reference(reference, made, row):
    assert (await values(case_of(calls=wanted(reference)), calling(made).answers("Done.").ends()))[:5] == row


@pytest.mark.parametrize(
    ("failures", "strict", "row"),
    [
        ([True], False, (1, 1, 1, 1, 1, 1, 0)),
        ([True], True, (0, 0, 0, 0, 0, 0, 0)),
        ([True, False], True, (0, 1, 1, 0.5, 1, 1, 1)),
    ],
)
async def test_a_call_that_failed_matches_unless_success_is_required(failures, strict, row):
    script = Script()
    for failed in failures:
        script.calls("A", failed=failed)
    assert await values(case_of(calls=wanted("A")), script.ends(), require_success=strict) == row


async def test_arguments_must_match_unless_only_names_are_compared():
    case = case_of(calls=(ReferenceCall(name="lamp", arguments={"room": "hall"}),))
    trial = Script().calls("lamp", room="attic").ends()
    assert (await values(case, trial))[:5] == (0, 0, 0, 0, 0)
    assert (await values(case, trial, names_only=True))[:5] == (1, 1, 1, 1, 1)


@pytest.mark.parametrize(
    ("made", "fits"),
    [
        ({"to": [1.0, {"b": 2, "a": None}]}, True),
        ({"to": [True, {"a": None, "b": 2}]}, False),
        ({"to": ["1", {"a": None, "b": 2}]}, False),
        ({"to": [1, {"b": 2}]}, False),
        ({"to": [1, {"a": None, "b": 2}], "more": 1}, False),
    ],
)
def test_arguments_are_compared_as_json(made, fits):
    reference = ReferenceCall(name="set", arguments={"to": [1, {"a": None, "b": 2}]})
    assert satisfies(call("set", **made), reference) is fits


async def test_a_reference_without_arguments_does_not_take_the_call_that_another_needs():
    case = case_of(calls=(ReferenceCall(name="A"), ReferenceCall(name="A", arguments={"n": 1})))
    assert (await values(case, Script().calls("A", n=1).calls("A", n=2).ends()))[:5] == (0, 0, 1, 1, 1)


async def test_a_sub_agents_calls_count():
    assert await values(case_of(calls=wanted("A")), Script().calls("A", actor="executor").ends()) == (1,) * 7


async def test_each_turn_is_held_to_its_own_reference_and_the_turns_are_averaged():
    case = case_of(calls=wanted("A"), followups=(Turn(prompt="Hm."), Turn(prompt="Next.", calls=wanted("B"))))

    def play(*turns):
        script = Script()
        for number, names in enumerate(turns):
            calling(names, script).answers("Done.", number)
        return script.ends()

    assert (await values(case, play("A", "X", "B")))[:5] == (1, 1, 1, 1, 1)
    assert (await values(case, play("AB", "", "")))[:5] == (0, 0.5, 0.5, 0.25, 0.5)
    kinds = [rows and [row.kind for row in rows] for rows in aligned_turns(case, play("AB", "", ""))]
    assert kinds == [["matched", "extra"], None, ["missing"]]


@pytest.mark.parametrize(
    ("reference", "tool", "value"),
    [("AB", "B", 1), ("AB", "C", 0), ("BB", None, 1), ("C", None, 0), ("AB", None, None)],
)
async def test_single_tool_use_is_about_the_named_tool_or_the_only_one_in_the_reference(
    reference, tool, value
):
    assert (await values(case_of(calls=wanted(reference)), calling("AB").ends(), tool=tool))[5] == value


@pytest.mark.parametrize("count", [None, 2], ids=["unknown", "counted but not recorded"])
async def test_calls_that_are_out_of_sight_are_not_scored_as_none(count):
    case, trial = case_of(calls=wanted("A")), Script().answers("Done.").ends(tool_calls=count)
    assert {score.state for score in (await scores("trajectory", case, trial)).values()} == {"not_applicable"}
    assert aligned_turns(case, trial) == [None]


async def test_a_case_without_reference_calls_is_not_applicable():
    assert set(await values(case_of(), calling("A").ends())) == {None}


def test_a_setting_of_the_wrong_kind_is_refused():
    with pytest.raises(ValueError, match="true or false"):
        TrajectoryScorer(names_only="no")


def test_the_alignment_shows_every_call_once_and_missing_ones_in_their_place():
    reference = [*wanted("AB"), ReferenceCall(name="C", arguments={"n": 1}), *wanted("DEF")]
    rows = align(reference, [call("A"), call("X"), call("C", n=2), call("F"), call("D"), call("E")])
    assert [(row.kind, (row.made or row.reference).name) for row in rows] == [
        ("matched", "A"),
        ("extra", "X"),
        ("missing", "B"),
        ("other_arguments", "C"),
        ("out_of_order", "F"),
        ("matched", "D"),
        ("matched", "E"),
    ]


NAMES, NUMBERS = st.sampled_from("AB"), st.sampled_from([{"n": 1}, {"n": 2}])


@given(
    st.lists(st.builds(ReferenceCall, name=NAMES, arguments=st.none() | NUMBERS), max_size=4),
    st.lists(st.builds(ToolCall, id=st.just("call"), name=NAMES, arguments=NUMBERS), max_size=4),
)
def test_the_alignment_pairs_as_many_as_trying_every_pairing_does(reference, made):
    rows = align(reference, made)
    size = min(len(reference), len(made))
    most = max(
        sum(map(satisfies, calls, some))
        for calls in permutations(made, size)
        for some in combinations(reference, size)
    )
    in_order = any(all(map(satisfies, calls, reference)) for calls in combinations(made, len(reference)))
    assert sum(row.kind in ("matched", "out_of_order") for row in rows) == most
    assert (sum(row.kind == "matched" for row in rows) == len(reference)) == in_order
    assert [row.made for row in rows if row.made] == made
    assert sum(row.reference is not None for row in rows) == len(reference)
