from tests.bench import calculate, events


async def test_each_step_is_planned_from_the_memory_and_the_answer_comes_from_it(bench, server):
    first, second = (
        ("Double 21.", calculate("2*21"), "Unchecked. CONTINUE"),
        ("Halve it.", calculate("42/2"), "**Stop**"),
    )
    server.script("It is a product.", *first, *second, "ANSWER: 42")
    trial = await bench.trial("planner_executor")
    assert {actor: spend.calls for actor, spend in trial.actors.items()} == {
        "planner": 4,
        "executor": 2,
        "verifier": 2,
    }
    assert [bool(request.tools) for request in server.requests] == [0, 0, 1, 0, 0, 1, 0, 0]
    for words in (
        "It is a product.",
        'Double 21.\ncalculator {"expression": "2*21"} gave:\n42',
        "Unchecked.",
    ):
        assert words in server.requests[4].last
    assert "Step 2: Halve it." in server.requests[-1].last
    assert bench.score(trial).value == 1


async def test_a_verifier_that_is_never_satisfied_still_leaves_an_answer_within_the_default_budget(
    bench, server
):
    server.respond = lambda request: "Do not STOP yet: CONTINUE" if "enough" in request.last else "ANSWER: 42"
    trial = await bench.trial("planner_executor")
    assert (trial.status, trial.model_calls) == ("ok", 19)


async def test_the_rounds_follow_the_budget_up_to_their_own_limit(bench, server):
    server.respond = lambda request: "CONTINUE" if "enough" in request.last else "ANSWER: 42"
    limited = {"agent": "planner_executor", "options": {"max_rounds": 7}}
    assert (await bench.trial("planner_executor", limits={"steps": 7})).model_calls == 7
    assert (await bench.trial(contenders=[limited], limits={"steps": 99})).model_calls == 22


async def test_without_a_decision_it_goes_on_until_a_step_uses_no_tool(bench, server):
    server.script(
        "Analysis.",
        "Multiply.",
        calculate("6*7"),
        "Hm.",
        "Hm.",
        "Think.",
        "It is 42.",
        "Hm.",
        "Hm.",
        "ANSWER: 42",
    )
    trial = await bench.trial("planner_executor")
    assert (trial.answer, len(events(trial, "noted"))) == ("ANSWER: 42", 2)
