"""Answers that the rules hand to the judge, and the scores that follow from its decision."""

import json

import pytest

from tests.judges import JUDGE, Question, is_judged


@pytest.mark.parametrize(
    ("answer", "judged_same", "correct"),
    [
        ("the Netherlands", None, 1),
        ("Netherlands or Belgium", None, 0),
        ("Holland", True, 1),
        ("Belgium", False, 0),
        ("Netherland", True, 1),
        ("Netherlands Antilles", False, 0),
    ],
)
async def test_success_and_cause_follow_the_judge(bench, server, answer, judged_same, correct):
    verdict = json.dumps({"reasoning": "So.", "same": judged_same})
    server.respond = lambda request: verdict if is_judged(request) else f"ANSWER: {answer}"
    trial = await bench.trial(
        "cot", question="Where is Delft?", expected="Netherlands", judge=JUDGE, scorers=["answer_judged"]
    )
    asked = [Question.of(each).material["agent's answer"] for each in server.requests if is_judged(each)]
    assert asked == ([] if judged_same is None else [answer])
    assert [bench.score(trial, name).value for name in ("correct", "task_success")] == [correct, correct]
    assert bench.score(trial, "cause").label == (None if correct else "unexplained")


async def test_another_label_of_the_column_is_wrong_without_asking(bench, server):
    rows = "".join(f"Review {n}?,{('good', 'bad')[n % 2]}\n" for n in range(4))
    server.respond = lambda _: "ANSWER: good"
    cases = bench.write("labels.csv", f"question,answer\n{rows}")
    run = await bench.run("cot", datasets=[cases], judge=JUDGE, scorers=["answer_judged"])
    assert [bench.score(trial, "correct").value for trial in bench.trials(run)] == [1, 0, 1, 0]
    assert not any(map(is_judged, server.requests))
