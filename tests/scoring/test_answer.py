import csv
import gzip
import json
import subprocess
import sys

import pytest

from bakeoff.core.case import Turn
from bakeoff.core.trial import Trial
from tests.scoring.answer_forms import RIGHT, WRONG
from tests.scoring.trials import Script, answered, case_of, scores

ASKED = "End with a line that starts with ANSWER:"


async def correct(reference, reply, **case):
    return (await scores("answer", case_of(reference, **case), answered(reply)))["correct"]


async def misread(rows, value):
    given = [(reference, reply, await correct(reference, reply)) for reference, reply in rows]
    return [(reference, reply, score.reason) for reference, reply, score in given if score.value != value]


async def test_right_answers_are_read_however_they_are_written():
    assert await misread(RIGHT, 1) == []


async def test_wrong_answers_and_hedges_do_not_pass():
    assert await misread(WRONG, 0) == []


async def test_it_agrees_with_every_label_of_the_gsm8k_model_solutions(public_data):
    rows = {True: [], False: []}
    with gzip.open(public_data / "math/gsm8k_model_solutions_0001-0300.jsonl.gz", "rt") as lines:
        for problem in map(json.loads, lines):
            reference = problem["ground_truth"].rpartition("A: ")[2]
            for solution in (value for value in problem.values() if isinstance(value, dict)):
                rows[solution["is_correct"]].append((reference, solution["solution"]))
    assert len(rows[True]) + len(rows[False]) == 1200
    assert await misread(rows[True], 1) == []
    assert await misread(rows[False], 0) == []


async def test_the_references_of_other_public_sets_are_read(public_data):
    folder = public_data / "math"
    references = [str(row["Answer"]) for row in json.loads((folder / "svamp.json").read_bytes())]
    references += [
        str(json.loads(row)["target"]) for row in (folder / "multiarith.jsonl").read_bytes().splitlines()
    ]
    for language in ("en", "de", "ja"):
        lines = (folder / f"mgsm_{language}.tsv").read_text("utf-8").splitlines()
        references += [row[1] for row in csv.reader(lines, delimiter="\t", quoting=csv.QUOTE_NONE)]
    assert len(references) == 250
    values = [(reference, int(float(reference.replace(",", "")))) for reference in references]
    assert await misread([(reference, f"ANSWER: {value:,}") for reference, value in values], 1) == []
    assert await misread([(reference, f"ANSWER: {value + 1}") for reference, value in values], 0) == []


async def test_the_score_keeps_the_text_taken_and_the_rule_used():
    score = await correct("1250", "She pays $1,250.00.")
    assert score.details == {
        "extracted": "$1,250.00",
        "rule": "last number",
        "expected": "1250",
        "canonical": "1250",
    }
    assert score.reason == "Took '$1,250.00' (last number); expected 1250."


async def test_a_case_may_set_its_own_tolerance():
    assert (await correct("100", "ANSWER: 100.3", tolerance=0.3)).value == 1
    assert (await correct("100", "ANSWER: 100.31", tolerance=0.3)).value == 0
    assert (await correct("0.333", "ANSWER: 0.33", tolerance=0)).value == 0


@pytest.mark.parametrize(
    ("prompt", "reply", "value"),
    [
        ("How many dozens of eggs does she eat?", "ANSWER: 7 dozen", 1),
        ("How many dozens of eggs does she eat?", "ANSWER: seven dozen", 1),
        ("A town of 3 million grows by 4 million. How large is it?", "ANSWER: 7 million", 1),
        ("How many eggs does she eat?", "ANSWER: 7 dozen", 0),
        ("Of a hundred eggs, how many break?", "ANSWER: 7 hundred", 0),
    ],
)
async def test_a_scale_word_that_the_question_counts_in_is_a_unit(prompt, reply, value):
    assert (await correct("7", reply, prompt=prompt)).value == value


async def test_the_numbers_of_the_question_are_not_taken_from_a_sentence():
    reply = "ANSWER: Selling 9 eggs brings her $18."
    assert (await correct("18", reply, prompt="She sells 9 eggs at $2. What does she earn?")).value == 1


async def test_a_reference_may_carry_a_unit():
    assert (await correct("18 dollars", "ANSWER: $18")).value == 1


@pytest.mark.parametrize(("reference", "reason"), [(None, "no reference"), ("Paris", "answer_type")])
async def test_without_a_usable_reference_no_trial_is_right_or_wrong(reference, reason):
    for trial in (answered("ANSWER: 3"), answered("No idea."), Script().ends("limit")):
        score = (await scores("answer", case_of(reference), trial))["correct"]
        assert (score.state, score.value) == ("not_applicable", None)
        assert reason in score.reason


@pytest.mark.parametrize("status", ["truncated", "limit", "failed"])
async def test_a_trial_that_did_not_finish_is_wrong_whatever_it_had_written(status):
    trial = Script().says("", thinking="so far 12", finish="length").ends(status, answer="ANSWER: 12")
    given = await scores("answer", case_of("12"), trial)
    assert (given["correct"].value, given["answer_clarity"].value) == (0, 0)
    assert given["correct"].details["extracted"] is None


async def test_a_log_that_holds_no_answer_is_unscored():
    given = await scores("answer", case_of("12"), Trial(case="1", contender="a", status="ok"))
    assert {score.state for score in given.values()} == {"unscored"}


@pytest.mark.parametrize(
    ("instructions", "reply", "clarity"),
    [
        (ASKED, "ANSWER: 18", 1),
        (ASKED, "ANSWER: 20", 1),
        (ASKED, r"\boxed{18}", 0.5),
        (ASKED, "It is 18.", 0.5),
        (ASKED, "ANSWER: 18 or 20", 0),
        (ASKED, "ANSWER: unknown", 0),
        (ASKED, "No idea.", 0),
        (r"Put it in \boxed{}.", r"\boxed{18}", 1),
        (r"Put it in \boxed{}.", "ANSWER: 18", 0.5),
    ],
)
async def test_clarity_is_whether_the_answer_was_marked_as_asked(instructions, reply, clarity):
    given = await scores("answer", case_of("18", instructions=instructions), answered(reply))
    assert given["answer_clarity"].value == clarity


async def test_every_turn_with_a_reference_must_be_right():
    case = case_of("4", followups=(Turn(prompt="Thanks."), Turn(prompt="Double it.", expected="8")))

    async def play(*replies, status="ok"):
        script = Script()
        for turn, reply in enumerate(replies):
            script.answers(reply, turn)
        return (await scores("answer", case, script.ends(status)))["correct"]

    assert (await play("4", "Welcome.", "8")).value == 1
    first_wrong = await play("5", "Welcome.", "8")
    assert (first_wrong.value, first_wrong.reason[:11]) == (0, "Turn 1 of 3")
    unfinished = await play("4", status="limit")
    assert (unfinished.value, unfinished.reason[:11]) == (0, "Turn 3 of 3")


def test_the_default_scorers_do_not_import_sympy_for_a_right_answer(pytestconfig):
    program = """
import asyncio, sys
from tests.scoring.trials import answered, case_of, scores
for scorer in ("answer", "process", "diagnosis"):
    asyncio.run(scores(scorer, case_of("18"), answered("9 * 2 = 18. ANSWER: 18")))
print("sympy" in sys.modules)
"""
    done = subprocess.run([sys.executable, "-c", program], cwd=pytestconfig.rootpath, capture_output=True)
    assert done.stdout.strip() == b"False", done.stderr
