import pytest
from hypothesis import given
from hypothesis import strategies as st

from bakeoff.agents.verdicts import read_verdict
from tests.bench import events


@pytest.mark.parametrize(
    ("review", "accepted"),
    [
        ("VERDICT: NOT ACCEPTED", False),
        ("VERDICT: REDO. Fix the sum, then I can ACCEPT it", False),
        ("VERDICT: INCORRECT", False),
        ("VERDICT: UNACCEPTABLE", False),
        ("Verdict: can’t accept", False),
        ("## Verdict\n\n**Rejected**", False),
        ('{"verdict": "redo"}', False),
        ("The sum is off.\nREDO", False),
        ("Verdict: Accept. No need to REDO", True),
        ("**Verdict:** ✅ Correct", True),
        ("My verdict is ACCEPT, as the sum holds.", True),
        ("All good. Accepted.", True),
        ("I cannot ACCEPT this", None),
        ("VERDICT: ACCEPT or REDO", None),
        ("VERDICT: ACCEPT/REDO", None),
        ("VERDICT: ACCEPT if the sum is fixed", None),
        ("Verdict: correct the sum", None),
        ("VERDICT: not wrong", None),
        ("VERDICT: REDO. After that, VERDICT: ACCEPT", None),
        ("Step 1: correct. Step 2 drops a zero.", None),
        ("", None),
    ],
)
def test_a_verdict_is_read_as_it_is_meant_or_not_at_all(review, accepted):
    assert read_verdict(review) is accepted


@given(st.lists(st.sampled_from(["ACCEPT", "REDO", "not", "the sum", ".", "\n", "correct"])).map(" ".join))
def test_words_around_a_labelled_verdict_do_not_change_it(prose):
    assert read_verdict(f"{prose}\nVERDICT: REDO.\n{prose}") is False
    assert read_verdict(f"{prose}\nVERDICT: ACCEPT.\n{prose}") is True


async def test_a_verifier_is_asked_again_and_its_first_review_reaches_the_executor(bench, server):
    server.script(
        "Plan.", "ANSWER: 41", "It is off by one.", "VERDICT: REDO", "ANSWER: 42", "VERDICT: ACCEPT"
    )
    assert (await bench.trial("multi_agent")).answer == "ANSWER: 42"
    assert "no clear verdict" in server.requests[3].last
    assert "It is off by one." in server.requests[4].last


@pytest.mark.parametrize("agent", ["multi_agent", "research_team"])
@pytest.mark.parametrize("review", ["Hm.", "VERDICT: REDO"])
async def test_reviews_never_use_up_the_calls_that_the_answer_needs(bench, server, agent, review):
    server.respond = lambda request: (
        review if "VERDICT: ACCEPT" in request.system + request.last else "ANSWER: 42"
    )
    for steps in (4, 5):
        trial = await bench.trial(agent, limits={"steps": steps})
        assert (trial.status, events(trial, "answered")[-1].text) == ("ok", "ANSWER: 42")
