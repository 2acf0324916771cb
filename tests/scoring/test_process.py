import pytest

from bakeoff.core.trial import Trial
from tests.scoring.trials import Script, answered, case_of, scores


async def values(trial, steps=None):
    given = await scores("process", case_of("18", steps=steps), trial)
    return {name: score.value for name, score in given.items()}


@pytest.mark.parametrize(
    ("reply", "steps"),
    [
        ("ANSWER: 18", 0),
        ("She has 16 eggs. The price is $2.\nANSWER: 18", 0),
        ("16 - 7 = 9\n9 * 2 = 18\nANSWER: 18", 2),
        ("First 16 - 7 = 9. Then 9 times 2 is 18.", 2),
        ("\\[ 9 \\times 2 = 18 \\]", 1),
        ("9 * 2 = 18\nSo, again, 2 × 9 = 18.", 1),
    ],
)
async def test_a_step_is_a_stated_result_counted_once(reply, steps):
    assert (await values(answered(reply)))["reasoning_steps"] == steps


async def test_a_very_long_working_is_counted_to_its_end():
    reply = "".join(f"{n} + 1 = {n + 1}\n" for n in range(5100))
    assert (await values(answered(reply)))["reasoning_steps"] == 5100


async def test_steps_in_thinking_count():
    trial = Script().says("", thinking="16 - 7 = 9").answers("9 * 2 = 18").ends()
    assert (await values(trial))["reasoning_steps"] == 2


async def test_reporting_what_a_tool_returned_is_not_a_second_step():
    trial = Script().calculates("9 * 2", "18").answers("16 - 7 = 9, and\n9 * 2 = 18\nANSWER: 18").ends()
    assert await values(trial, steps=2) == {"tool_call_count": 1, "reasoning_steps": 2, "efficiency": 1}


async def test_efficiency_falls_with_extra_steps_and_with_failed_or_repeated_calls():
    script = Script().calculates("16 -", "cannot be read", failed=True)
    script.calculates("16 - 7", "9").calculates("16 - 7", "9").calculates("9 * 2", "18")
    trial = script.answers("ANSWER: 18").ends()
    assert (await values(trial, steps=2))["efficiency"] == 2 / 4 * 2 / 4
    assert (await values(trial))["efficiency"] == 2 / 4
    assert (await scores("process", case_of(), trial))["efficiency"].events == (1, 5)


async def test_fewer_steps_than_the_reference_earn_no_bonus():
    assert (await values(answered("9 * 2 = 18"), steps=3))["efficiency"] == 1


async def test_efficiency_without_any_data_is_not_applicable():
    assert (await scores("process", case_of(), answered("9 * 2 = 18")))[
        "efficiency"
    ].state == "not_applicable"


async def test_an_agent_that_returns_only_an_answer_has_unknown_counts_not_zero():
    trial = Trial(case="1", contender="a", status="ok", answer="9 * 2 = 18")
    assert set((await values(trial, steps=2)).values()) == {None}
    assert (await values(trial.model_copy(update={"tool_calls": 3})))["tool_call_count"] == 3
