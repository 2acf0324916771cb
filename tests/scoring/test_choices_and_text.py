import pytest

from tests.scoring.trials import answered, case_of, scores

OPTIONS = ("Venus", "Mars", "A gas giant", "12")


async def correct(reference, reply, kind):
    case = case_of(reference, answer_type=kind, choices=OPTIONS if kind == "choice" else ())
    return (await scores("answer", case, answered(reply)))["correct"]


@pytest.mark.parametrize(
    "reply",
    [
        "ANSWER: B",
        "ANSWER: b",
        "ANSWER: (B)",
        "ANSWER: **B**",
        "ANSWER: B) Mars",
        "ANSWER: B. Mars",
        "ANSWER: Option B",
        "ANSWER: Mars",
        "ANSWER: Mars (B)",
        "B",
        "B.",
        "The answer is B.",
        "The correct option is (B).",
        "\\boxed{B}",
        "\\boxed{\\text{(B)}}",
        "A is too hot.\nC is too big.\nANSWER: B",
        "I think it is B",
        "ANSWER: B, not A",
        "ANSWER: B because A and C are wrong",
        "ANSWER: I choose B",
        "ANSWER: B\nA is wrong",
        "B. Mars\n\nIt is red, and A is not.",
        "Answer:\n\nB",
        "Answer: Let's see.\nVenus is hot.\nThe answer is B.",
        "ANSWER: A\nWait, no.\nANSWER: B",
        "ANSWER: It is not A, it is B",
        "ANSWER: The answer is Mars.",
        "ANSWER: B - Mars",
        "The answer is a planet that is red.\nB",
    ],
)
async def test_a_choice_is_read_from_its_letter_or_its_wording(reply):
    assert (await correct("B", reply, "choice")).value == 1


@pytest.mark.parametrize(
    "reply",
    [
        "ANSWER: A",
        "ANSWER: A or B",
        "ANSWER: B or C",
        "ANSWER: B, C",
        "ANSWER: B and D",
        "ANSWER: B/C",
        "ANSWER: BC",
        "ANSWER: Both",
        "ANSWER: not B",
        "ANSWER: not (B)",
        "ANSWER: E",
        "A. Venus\nB. Mars",
        "B is wrong.\nANSWER: C",
        "ANSWER: Mars or Venus",
        "Because of its size.",
        "ANSWER: B (or C)",
        "ANSWER: B C",
        "ANSWER: (B) or (C)",
        "ANSWER: B) Mars or C) A gas giant",
        "Option B is wrong.",
        "ANSWER: B. Wait, no, it's C.",
    ],
)
async def test_another_letter_a_denial_or_two_letters_are_wrong(reply):
    assert (await correct("B", reply, "choice")).value == 0


@pytest.mark.parametrize(
    ("reference", "reply", "right"),
    [
        ("A", "ANSWER: A gas giant", False),
        ("C", "ANSWER: A gas giant", True),
        ("D", "ANSWER: 12", True),
        ("A", "ANSWER: A", True),
        ("A", "ANSWER: A because it is hot", True),
        ("A", "ANSWER: A Venus", True),
        ("A", "A planet cannot be named.", False),
    ],
)
async def test_the_article_a_is_not_option_a(reference, reply, right):
    assert (await correct(reference, reply, "choice")).value == right


@pytest.mark.parametrize(
    ("reference", "reply"),
    [
        ("Paris", "ANSWER: Paris"),
        ("Paris", "ANSWER: paris."),
        ("Paris", "ANSWER: **Paris**"),
        ("Paris", "Paris"),
        ("Paris", "The answer is Paris."),
        ("Paris", "ANSWER: Paris (the capital)"),
        ("Paris", 'ANSWER: "Paris"'),
        ("Paris", "\\boxed{\\text{Paris}}"),
        ("Paris", '{"answer": "Paris"}'),
        ("Paris", '{"answer": "Paris", "why": "x"}'),
        ("Paris", "ANSWER:\nParis"),
        ("Paris", "<answer>Paris</answer>"),
        ("Paris", "ANSWER: Paris\nI hope this answer is helpful."),
        ("Paris", "It is the capital.\n\nParis"),
        ("São Paulo", "ANSWER: Sao Paulo"),
        ("The Nile", "ANSWER: Nile"),
        ("U.S.A.", "ANSWER: USA"),
        ("yes", "ANSWER: Yes."),
        ("yes", "ANSWER: Yes, it is."),
        ("東京", "ANSWER: 東京。"),
        ("A", "ANSWER: a"),
        ("2024-03-01", "ANSWER: 2024-03-01"),
    ],
)
async def test_text_is_compared_after_normalising(reference, reply):
    assert (await correct(reference, reply, "text")).value == 1


@pytest.mark.parametrize(
    ("reference", "reply"),
    [
        ("Paris", "ANSWER: Lyon"),
        ("Paris", "ANSWER: Paris or Lyon"),
        ("Paris", "ANSWER: not Paris"),
        ("Paris", "ANSWER: Paris (or Lyon)"),
        ("C++", "ANSWER: C"),
        ("C#", "ANSWER: C++"),
        ("-5", "ANSWER: 5"),
        ("3.5", "ANSWER: 35"),
        ("yes", "ANSWER: no"),
        ("yes", "ANSWER: Yes and no"),
        ("が", "ANSWER: か"),
        ("f(x)", "ANSWER: f (y)"),
        ("<", "ANSWER: >"),
        ("x < 3", "ANSWER: x > 3"),
        ("A-", "ANSWER: A+"),
        ("A-", "ANSWER: A"),
        ("$5", "ANSWER: €5"),
        ("Paris (Texas)", "ANSWER: Paris (France)"),
    ],
)
async def test_normalising_keeps_what_changes_the_meaning(reference, reply):
    assert (await correct(reference, reply, "text")).value == 0


async def test_free_text_is_left_to_a_judge_even_when_it_happens_to_match():
    reference = "The lamp in the hall has been switched off."
    for reply in (reference, "I turned the hall lamp off."):
        score = await correct(reference, reply, "text")
        assert score.state == "not_applicable"
        assert "judge" in score.reason
