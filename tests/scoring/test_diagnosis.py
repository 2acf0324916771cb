import json

import pytest

from bakeoff.core.events import Answered, Noted
from bakeoff.scoring.equations import slips_in
from bakeoff.scoring.loops import find_loops
from tests.scoring.trials import Script, answered, case_of, scores

PENS = case_of("1776", "A shop sells 37 boxes of 48 pens. How many pens is that?")


def repeating(times):
    script = Script()
    for _ in range(times):
        script.calculates("37 + 48", "85")
    return script


TRIALS = [
    ("no fault found", answered("37 + 48 = 85\nANSWER: 85")),
    ("no fault found", answered("The side is x, so x^2 = 2.\nANSWER: \\sqrt{2}")),
    ("arithmetic slip", answered("(3+4) = (2*4)\nANSWER: 8")),
    ("no fault found", Script().calculates("37 + 48", "85").answers("ANSWER: 85").ends()),
    (
        "no fault found",
        Script().calculates("37 * 48", "1776").calculates("1776 / 2", "888").answers("ANSWER: 888").ends(),
    ),
    (
        "no fault found",
        Script().calculates("37 +", "no", failed=True).calculates("37 + 48", "85").answers("85").ends(),
    ),
    ("no fault found", Script().says("37 + 48 = 95", "planner").answers("37 + 48 = 85\nANSWER: 85").ends()),
    ("arithmetic slip", answered("37 × 48 = 1796\nANSWER: 1796")),
    ("arithmetic slip", Script().says("37 * 48 = 1796", "planner").answers("ANSWER: 1796").ends()),
    ("tool result ignored", Script().calculates("37 * 48", "1776").answers("ANSWER: 1796").ends()),
    (
        "tool result ignored",
        Script().calculates("37 * 40", "1480").answers("37 * 40 = 1400\n1400 + 296 = 1696").ends(),
    ),
    ("tool misuse", Script().calculates("boxes * pens", "no", failed=True).answers("ANSWER: 1700").ends()),
    ("tool misuse", Script().calls("abacus", "There is no such tool.", failed=True).ends("failed")),
    ("gave up", answered("The documents do not say.\nANSWER: UNKNOWN")),
    ("format miss", answered("That is a great many pens.")),
    ("format miss", answered("ANSWER: 1776 or 1796")),
    ("format miss", answered("There are 1776 pens, which makes 2 piles.")),
    ("loop", repeating(4).ends("limit")),
    ("loop", repeating(3).answers("ANSWER: 85").ends()),
    ("loop", Script().says("37 37 37 37", finish="repetition").ends("truncated")),
    ("loop", Script().says("Then we count the boxes again. " * 9, finish="length").ends("truncated")),
    ("truncation", Script().says("First we take the 37", finish="length").ends("truncated")),
    ("limit", repeating(2).ends("limit")),
    ("gave up", Script().says("I cannot.").ends("failed")),
    ("gave up", Script().add(Noted, topic="traceback", text="KeyError").ends("failed")),
    ("unexplained", answered("ANSWER: 1700")),
]


@pytest.mark.parametrize(("label", "trial"), TRIALS, ids=[label for label, _ in TRIALS])
async def test_a_wrong_trial_gets_its_cause(label, trial):
    assert (await scores("diagnosis", PENS, trial))["cause"].label == label


async def test_a_cause_says_what_happened_and_where():
    trial = Script().says("Let me see.").answers("37 × 48 = 1796\nANSWER: 1796").ends()
    cause = (await scores("diagnosis", PENS, trial))["cause"]
    assert (cause.reason, cause.events) == ("It says 37 * 48 = 1796, but that is 1776.", (2,))


async def test_a_right_trial_or_one_without_a_reference_has_no_cause():
    trial = answered("2 + 2 = 5\nANSWER: 1776")
    for case in (PENS, case_of()):
        assert (await scores("diagnosis", case, trial))["cause"].state == "not_applicable"


@pytest.mark.parametrize(
    ("line", "actual"),
    [
        ("So she has 16 - 7 = 8 eggs.", "9"),
        ("**37 x 48 = 1,796**", "1776"),
        (r"\[ 37 \times 48 = 1796 \]", "1776"),
        (r"$\frac{84}{4} = 22$", "21"),
        ("- $4.75 * 3 = $14.75", "14.25"),
        ("9 * 2 = <<9*2=18>>19", "18"),
        ("75 roses * 8 thorns/rose = 603 thorns", "600"),
        ("a total of 8 + 6 = 17 litres", "14"),
        ("(16 - 7) * 2 = 9 * 2 = 19", "18"),
        ("10 / 3 = 3.5", "10/3 ≈ 3.333333333"),
    ],
)
def test_a_false_equation_is_a_slip(line, actual):
    assert [slip.actual for slip in slips_in(line)] == [actual]


@pytest.mark.parametrize(
    "line",
    [
        "37 * 48 = 1,776",
        "10 / 3 = 3.33",
        "343 / 48 = 8 buses",
        "17 / 5 = 3 remainder 2",
        "2 + 3 = 5 * 2 = 10",
        "x + 2 * 3 = 10",
        "2 * 3 = 2x",
        "half of 10 + 2 = 7",
        "3 / 4 = 75%",
        "3 * 25 = 0.75 dollars",
        "1 hour + 30 minutes = 90 minutes",
        "6 / 1/2 = 12",
        "90 * 0.33 = 30",
        "his 25 friends + his 1 teacher + 1 himself = 27",
        "1 / 0 = 0",
        "9 ^ 9 ^ 9 = 1",
    ],
)
def test_an_equation_with_a_reasonable_true_reading_is_no_slip(line):
    assert list(slips_in(line)) == []


def test_the_only_slips_in_the_gsm8k_reference_solutions_are_its_two_false_equations(public_data):
    lines = (public_data / "math/gsm8k_test.jsonl").read_bytes().splitlines()
    assert [slip.actual for line in lines for slip in slips_in(json.loads(line)["answer"])] == ["91", "12"]


def test_a_loop_is_a_run_of_actions_with_the_same_results():
    same, changing = Script(), Script()
    for attempt in range(3):
        same.calls("edit", "done").calls("test", "1 failed")
        changing.calls("edit", "done", line=attempt).calls("test", f"{attempt} failed")
    assert [(loop.length, loop.repeats) for loop in find_loops(same.events)] == [(2, 3)]
    assert find_loops(changing.events) == []


async def revisions(script, final):
    trial = script.add(Answered, text=final).ends()
    return (await scores("diagnosis", PENS, trial))["revisions"]


@pytest.mark.parametrize(
    ("first", "second", "label", "details"),
    [
        ("1796", "1776", "fixed", {"verifier": {"fixed": 1, "broke": 0}}),
        ("1776", "1796", "broke", {"verifier": {"fixed": 0, "broke": 1}}),
        ("1796", "1786", "unchanged", {}),
        ("1776", "1,776", "unchanged", {}),
    ],
)
async def test_a_redo_is_credited_to_the_role_that_sent_the_draft_back(first, second, label, details):
    script = Script().drafts(first, "executor").says("Redo it.", "verifier").drafts(second, "executor")
    score = await revisions(script, second)
    assert (score.label, score.details) == (label, details)


async def test_a_new_draft_is_credited_to_its_author():
    script = Script().drafts("1796", "solver").drafts("1776", "critic").drafts("1700", "editor")
    assert (await revisions(script, "1700")).details == {
        "critic": {"fixed": 1, "broke": 0},
        "editor": {"fixed": 0, "broke": 1},
    }


async def test_a_final_answer_that_differs_from_the_last_draft_is_a_revision():
    script = Script().drafts("1796", "executor").says("It is 1776.", "verifier")
    assert (await revisions(script, "1776")).details == {"verifier": {"fixed": 1, "broke": 0}}


async def test_without_drafts_there_are_no_revisions():
    assert (await revisions(Script(), "1776")).state == "not_applicable"
