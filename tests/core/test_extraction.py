import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bakeoff.core.answers.extraction import extract

KINDS = ("number", "symbolic", "choice", "text")
PIECES = [
    *"0179.,/-−^$%*_{}()[]=<>:\\\n ½²万e",
    *("ANSWER:", "answer is", "####", r"\boxed{", r"\frac", r"\text{", "<think>", "</think>", "**", " or "),
    *("wait, ", "not ", "if ", "one", " half", " million", " and ", "A", "x", "10", "000", '"answer": "'),
]
NOISE = st.lists(st.sampled_from(PIECES) | st.characters(), max_size=30).map("".join)


@pytest.mark.parametrize(
    ("reply", "text", "rule"),
    [
        ("ANSWER: 1\nANSWER: $2.50\n\\boxed{3}\n#### 4\n5", "$2.50", "answer line"),
        ("#### 2\n\\boxed{3}\nThe answer is 4.\n5", "3", "boxed"),
        ("\\boxed{3}\n#### 4\n5", "4", "####"),
        ("The answer is 4.\n5", "4", "answer phrase"),
        ("There are 18 eggs, all told.", "18", "last number"),
        ("ANSWER: 4\nSorry, 5.", "5", "correction"),
    ],
)
def test_the_strongest_mark_wins_and_is_named(reply, text, rule):
    found = extract(reply)
    assert (found.text, found.rule) == (text, rule)


def test_a_hedge_keeps_both_numbers_and_gives_neither():
    found = extract("ANSWER: either 18 or 20")
    assert (found.text, found.hedged, found.number) == ("18 or 20", True, None)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("reply", ["", " \n", "<think>ANSWER: 4</think>", "<think>so far 12"])
def test_thinking_alone_is_no_answer(reply, kind):
    assert extract(reply, kind) is None


@settings(max_examples=300)
@given(NOISE)
def test_any_reply_gives_one_number_a_hedge_or_none(reply):
    for found in filter(None, (extract(reply, kind) for kind in KINDS)):
        assert found.number is None or (found.text == found.number.text and not found.hedged)


@settings(max_examples=150)
@given(NOISE, st.integers(-(10**6), 10**6))
def test_nothing_before_a_last_answer_line_changes_it(noise, value):
    found = extract(f"{noise}</think>{noise.replace('<think>', '')}.\nANSWER: {value}")
    assert (found.number.value, found.rule) == (value, "answer line")


@pytest.mark.parametrize(
    "filler", ["1", "1,", " ", "(", "\\boxed{", "answer: ", "one hundred ", "$", "wait, "]
)
def test_a_long_and_repetitive_reply_is_still_read(filler):
    body = filler * (200_000 // len(filler))
    assert extract(f"{body}\nANSWER: 42").number.value == 42
    assert extract(f"{body}\nANSWER: B", "choice").text == "B"
