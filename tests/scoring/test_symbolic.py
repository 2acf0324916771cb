import asyncio

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bakeoff.scoring.answers.algebra import parts_of
from bakeoff.scoring.answers.given import Undecided
from bakeoff.scoring.answers.latex import to_python
from bakeoff.scoring.answers.symbolic import same_formula
from tests.scoring.formula_forms import DIFFERENT, EQUAL, UNREADABLE
from tests.scoring.trials import answered, case_of, scores


async def correct(reference, answer):
    case = case_of(reference, answer_type="symbolic")
    return (await scores("answer", case, answered(f"ANSWER: {answer}")))["correct"]


@pytest.mark.parametrize(
    ("rows", "value"),
    [(EQUAL, 1), (DIFFERENT, 0), (UNREADABLE, None)],
    ids=["equal", "different", "unreadable"],
)
async def test_formulas_are_compared_by_their_meaning(rows, value):
    assert [row for row in rows if (await correct(*row)).value != value] == []


async def test_equal_answers_share_a_canonical_form_for_voting():
    async def forms(*answers):
        return {(await correct("2x+2", answer)).details["canonical"] for answer in answers}

    assert len(await forms("2x+2", "2(x+1)", "$2 + 2x$")) == 1
    assert len(await forms("3x+3", "3(x+1)")) == 1
    assert len(await forms("2x+2", "3x+3", "x")) == 3


async def test_an_answer_is_never_executed(tmp_path):
    target = tmp_path / "written"
    for code in (f"open('{target}', 'w')", f"__import__('pathlib').Path('{target}').touch()"):
        assert (await correct("2", code)).state == "unscored"
        assert (await correct(code, "2")).state == "unscored"
    assert not target.exists()


async def test_a_comparison_that_will_not_end_is_given_up_and_the_next_one_works():
    with pytest.raises(Undecided, match=r"within 0\.1 seconds"):
        await same_formula("(a+b+c+d+f+g)^90", "1", seconds=0.1)
    assert (await same_formula("x+x", "2x"))[0] is True


async def test_comparisons_at_the_same_time_get_their_own_results():
    verdicts = await asyncio.gather(*(same_formula(f"{n}y+y", "4y") for n in range(6)))
    assert [same for same, _ in verdicts] == [False, False, False, True, False, False]


async def test_a_reference_that_is_no_formula_is_unscored_unless_it_is_repeated():
    assert "reference cannot be read" in (await correct("1 +", "2")).reason
    assert (await correct("1 +", "1+")).value == 1


PIECES = [*"12x()[]{}+-^,=<|!&; ", r"\frac", r"\sqrt", r"\pi", r"\pm", r"\text{", "sin", "ln", "0", "."]


@given(st.lists(st.sampled_from(PIECES), max_size=12).map("".join))
def test_any_text_is_either_a_formula_or_refused_as_none(text):
    try:
        parts = parts_of(to_python(text))
    except ValueError as error:
        assert str(error) in ("not a formula", "undefined", "too large")
    else:
        assert all(part.values for part in parts)
