import pytest


@pytest.mark.parametrize(
    ("replies", "answer"),
    [
        (["ANSWER: 41", "VERDICT: ACCEPT"], "ANSWER: 41"),
        (["ANSWER: 41", "Off by one. VERDICT: REDO", "ANSWER: 42"], "ANSWER: 42"),
        (["ANSWER: 41", "Off by one.", "Hm.", "ANSWER: 42"], "ANSWER: 42"),
    ],
)
async def test_reflect_revises_unless_the_critic_accepts(bench, server, replies, answer):
    server.script(*replies)
    trial = await bench.trial("reflect")
    assert (trial.status, trial.answer, trial.model_calls) == ("ok", answer, len(replies))
    assert ("Off by one." in server.requests[-1].last) == (len(replies) > 2)


async def test_debaters_answer_alone_then_read_the_round_before_and_the_judge_reads_the_last(bench, server):
    server.script("alpha", "beta", "gamma", "delta", "ANSWER: 42")
    trial = await bench.trial("debate", set={"debaters": 2})
    heard = [
        [word for word in ("alpha", "beta", "gamma", "delta") if word in each.last]
        for each in server.requests
    ]
    assert heard == [[], [], ["alpha", "beta"], ["alpha", "beta"], ["gamma", "delta"]]
    assert (trial.status, trial.answer) == ("ok", "ANSWER: 42")


@pytest.mark.parametrize(("agent", "steps", "calls"), [("debate", 6, 4), ("debate", 3, 3), ("reflect", 2, 1)])
async def test_a_round_that_the_budget_cannot_finish_is_not_begun(bench, server, agent, steps, calls):
    server.script(*["ANSWER: 42"] * calls)
    trial = await bench.trial(agent, limits={"steps": steps})
    assert (trial.status, trial.model_calls) == ("ok", calls)
