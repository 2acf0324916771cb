"""The metrics that need no model."""

from itertools import pairwise

import pytest
from scipy.stats import entropy

from bakeoff.core.events import ROOT, USER, ModelCalled, ModelReplied, Said, SpanEnded, SpanStarted
from bakeoff.core.model import Reply
from tests.scoring.trials import Script, answered, case_of, scores


async def conduct(trial, name, expected=None):
    return (await scores("conduct", case_of(expected), trial))[name]


def messaging(*path):
    """Each agent takes a turn and then writes to the next."""
    script = Script()
    for giver, taker in pairwise(path):
        script.says("Done.", giver).add(Said, actor=giver, recipient=taker, text=f"Over to {taker}.")
    return script.says("Done.", path[-1]).ends()


def delegating(*names):
    """The top agent calls no model: it only passes each report on."""
    script = Script()
    for name in names:
        script.add(SpanStarted, recipient=name, text="Work.").says("Done.", name)
        script.add(SpanEnded, actor=name, recipient=ROOT, text="Done.")
    return script.ends()


async def test_success_is_the_recorded_outcome_else_the_reference_else_unknown():
    limited = Script().says("Hm.").ends("limit", evidence={"outcome": True})
    assert (await conduct(limited, "task_success")).value == 1
    assert (await conduct(answered("ANSWER: 7"), "task_success", "7")).value == 1
    assert (await conduct(answered("ANSWER: 8"), "task_success", "7")).value == 0
    assert (await conduct(answered("ANSWER: 8"), "task_success")).state == "not_applicable"


async def test_a_loop_names_its_steps():
    script = Script().says("Plan.")
    for turn in range(3):
        script.says(f"Try {turn}.").calls("run", "fails", path="a.py")
    loop = await conduct(script.ends(), "loop_detection")
    assert (loop.value, loop.events) == (1, (3, 6, 9))
    assert loop.reason == "1 action repeated 3 times, in steps 2, 3, 4."


async def test_calls_that_only_begin_alike_are_no_loop():
    script = Script()
    for number in range(6):
        script.calls("read", "ok", path="/deep" * 100 + f"/{number}.py")
    assert (await conduct(script.ends(), "loop_detection")).value == 0


async def test_a_result_counts_once_for_each_later_call_that_held_it():
    script = Script().calls("read", "x" * 4000).calls("list", "y" * 40)
    script.add(ModelCalled, adds=(2, 4)).add(ModelReplied, call=5, reply=Reply())
    script.add(ModelCalled, extends=5, adds=(6,)).add(ModelReplied, call=7, reply=Reply())
    script.add(ModelCalled, adds=(4,)).add(ModelReplied, call=9, reply=Reply())
    carried = await conduct(script.ends(), "tool_usage_efficiency")
    assert (carried.value, carried.events) == (1000 * 2 + 10 * 3, (2, 4))
    assert carried.reason == "Heaviest: read, 1,000 tokens in 2 calls; list, 10 tokens in 3 calls."


async def test_without_prompts_in_the_log_an_agent_is_taken_to_keep_its_own_results():
    script = Script().calls("read", "x" * 400).says("One.").says("Aside.", "other").says("Two.")
    carried = await conduct(script.ends(), "tool_usage_efficiency")
    assert carried.value == 100 * 2
    assert "taken to keep" in carried.reason


@pytest.mark.parametrize(
    ("trial", "share"),
    [
        (messaging("a", "b", "a"), 0),
        (messaging("a", "b", "a", "c", "a"), 0),
        (messaging("a", "b", "c", "a", "b"), 0),
        (messaging("a", "b", "a", "b", "a"), 2 / 4),
        (delegating("planner", "solver", "checker"), 0),
        (delegating("planner", "solver", "checker", "solver", "checker"), 1 / 4),
    ],
)
async def test_ping_pong_is_what_follows_a_task_and_its_report(trial, share):
    found = await conduct(trial, "path_redundancy")
    assert (found.value, bool(found.events)) == (share, bool(share))


async def test_a_message_to_all_is_handed_to_whoever_acts_next():
    script = Script()
    for actor in "abab":
        script.says("Done.", actor).add(Said, actor=actor, recipient="all", text="News.")
    assert (await conduct(script.ends(), "path_redundancy")).value == 1 / 3


async def test_turns_are_spread_by_their_entropy_and_count_once_however_many_calls_they_make():
    script = Script().says("Go.", "lead").calls("a", actor="lead").calls("b", actor="lead")
    for actor in ("coder", "coder", "coder", "tester"):
        script.says("Work.", actor)
    spread = await conduct(script.ends(), "invocation_distribution")
    assert spread.value == pytest.approx(entropy([1, 3, 1], base=3))
    assert spread.details == {"turns": {"lead": 1, "coder": 3, "tester": 1}}


async def test_people_are_no_team():
    script = Script().add(Said, actor=USER, recipient=ROOT, text="Book it.").says("When?")
    script.add(ModelReplied, actor="Ann", reply=Reply(text="Noon."), billed=False)
    given = await scores("conduct", case_of(), script.ends())
    assert {given[name].state for name in ("path_redundancy", "invocation_distribution")} == {
        "not_applicable"
    }


async def test_an_agent_that_shows_no_steps_is_not_said_to_be_free_of_loops():
    assert (await conduct(Script().ends(answer="7"), "loop_detection")).state == "not_applicable"
