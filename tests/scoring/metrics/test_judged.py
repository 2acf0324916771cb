"""For each judged score: what the judge is shown, and how its replies are added up."""

import pytest

from bakeoff.core import registry
from bakeoff.core.case import Turn
from bakeoff.core.events import ROOT, USER, ModelCalled, ModelReplied, Noted, Prompted, Said, ToolCalled
from bakeoff.core.experiment import Criterion
from bakeoff.core.judge import NO_JUDGE, NoVerdict
from bakeoff.core.model import Message, Reply, ToolCall, ToolSpec
from bakeoff.scoring.judge.scorers import CriterionScorer
from bakeoff.scoring.metrics import SCORERS
from tests.judges import ScriptedJudge
from tests.scoring.trials import Script, answered, case_of

CASE = case_of(prompt="Fix the bug.")


async def judged(name, trial, judge, case=CASE, **settings):
    [score] = await registry.find("scorer", name).load()(**settings).score(case, trial, judge)
    assert score.name == name
    return score


def working(count, failed=False):
    """Step n is events 3n − 1 to 3n + 1."""
    script = Script().add(Said, actor=USER, recipient=ROOT, text=CASE.prompt)
    for number in range(1, count + 1):
        script.says(f"Thought {number}.").calls("shell", f"output {number}", failed, command=f"look {number}")
    return script


def team():
    script = (
        Script().add(Said, actor=USER, recipient="lead", text=CASE.prompt).says("Private thought.", "lead")
    )
    for taker in ("coder", "tester"):
        script.add(Said, actor="lead", recipient=taker, text="Look at parse().")
    script.says("Hm.", "coder").calls("shell", "private output", actor="coder")
    script.add(Said, actor="coder", recipient="lead", text="It is fixed.").says("Good.", "tester")
    return script.add(Said, actor="tester", recipient="lead", text="Thanks!").ends()


async def test_trajectory_efficiency_reads_every_step_but_not_the_outcome():
    judge = ScriptedJudge({"reasoning": "One repeat.", "steps": ["Step 2", 99, -1], "rating": 4})
    score = await judged("trajectory_efficiency", working(2).ends(evidence={"outcome": False}), judge)
    assert judge.questions[0].material == {
        "task": "Fix the bug.",
        "steps": 'Step 1, agent: Thought 1.\nCall: shell {"command": "look 1"}\nResult: output 1\n\n'
        'Step 2, agent: Thought 2.\nCall: shell {"command": "look 2"}\nResult: output 2',
    }
    assert (score.value, score.reason, score.events) == (0.75, "One repeat. See step 2.", (5,))


async def test_an_imported_trial_is_judged_by_the_prompt_that_it_was_given():
    judge = ScriptedJudge({"rating": 5})
    shared = case_of(prompt="Another system's wording.", task_id="bug-1")
    await judged("trajectory_efficiency", working(1).ends(), judge, shared)
    assert judge.questions[0].material["task"] == "Fix the bug."


async def test_strategy_consistency_needs_a_plan():
    trial = working(2).ends()
    judge = ScriptedJudge({"has_plan": True, "steps": [1], "rating": 2})
    score = await judged("strategy_consistency", trial, judge)
    assert (score.value, score.events) == (0.25, (2,))
    assert "Thought 1." in judge.questions[0].material["steps"]
    unplanned = await judged("strategy_consistency", trial, ScriptedJudge({"has_plan": False, "rating": 1}))
    assert (unplanned.state, unplanned.value) == ("not_applicable", None)
    with pytest.raises(NoVerdict, match="a plan needs a rating"):
        await judged("strategy_consistency", trial, ScriptedJudge({"has_plan": True, "rating": None}))


def thoughts(question, bad=()):
    def thought(name):
        return {"flaw": "A guess.", "follows": name not in bad, "grounded": name not in bad, "needed": True}

    return {name: thought(name) for name in question.schema["required"][1:]}


async def test_reasoning_quality_is_a_mean_over_steps_and_not_over_batches():
    judge = ScriptedJudge(lambda question: thoughts(question, bad=["step_7"]))
    score = await judged("reasoning_quality", working(7).ends(), judge)
    assert score.value == pytest.approx((6 + 1 / 3) / 7)
    assert "Step 7: does not follow, not grounded. A guess." in score.reason
    assert score.events == (20,)
    first, second = (question.material for question in judge.questions)
    assert list(first) == ["task", *(f"step {number}" for number in range(1, 7))]
    assert list(second) == ["task", "earlier steps", "step 7"]
    assert "output 6" in second["earlier steps"]


async def test_a_step_without_words_is_judged_on_its_call():
    judge = ScriptedJudge(lambda question: thoughts(question, bad=["step_2"]))
    score = await judged("reasoning_quality", working(1).says("").calls("shell", "quiet").ends(), judge)
    assert (score.value, score.reason.startswith("The mean of 2 steps")) == (pytest.approx(2 / 3), True)


async def test_the_judge_can_tell_thinking_from_the_reply_and_sees_what_was_refused():
    script = Script().add(ModelReplied, reply=Reply(thinking="Hm.", text="ls; pwd"))
    judge = ScriptedJudge({"rating": 3})
    await judged(
        "trajectory_efficiency", script.add(Noted, topic="violation", text="One only.").ends(), judge
    )
    shown = judge.questions[0].material["steps"]
    assert shown == "Step 1, agent: (thinking) Hm.\n(reply) ls; pwd\nRefused: One only."


async def test_grounding_sees_what_the_user_said_later():
    script = working(1).add(Said, actor=USER, recipient=ROOT, text="It is order 7.").says("Done.")
    judge = ScriptedJudge({"claims": []})
    await judged("grounding", script.ends(answer="Order 7 is done."), judge)
    assert judge.questions[0].material["user's later messages"] == "It is order 7."


async def test_steps_that_the_judge_skipped_are_left_out_unless_they_are_most():
    trial = working(7).ends()
    second = ScriptedJudge(lambda question: {} if "step 7" in question.material else thoughts(question))
    score = await judged("reasoning_quality", trial, second)
    assert (score.value, "1 more got no verdict" in score.reason) == (1, True)
    first = ScriptedJudge(lambda question: thoughts(question) if "step 7" in question.material else {})
    assert (await judged("reasoning_quality", trial, first)).state == "unscored"


async def test_role_adherence_shows_the_system_prompt_of_each_agent_and_of_nobody_else():
    script = Script()
    for actor, text in ((ROOT, "Never edit tests."), ("Ann", "You play a customer.")):
        script.add(Prompted, actor=actor, message=Message(role="system", text=text))
    judge = ScriptedJudge({"steps": [1], "rating": 2})
    score = await judged("role_adherence", script.says("I edit the test.").ends(), judge)
    assert judge.questions[0].material["system prompts"] == "For agent: Never edit tests."
    assert "Never edit" not in judge.questions[0].instructions
    assert (score.value, score.events) == (0.25, (3,))
    assert (await judged("role_adherence", working(1).ends(), judge)).state == "not_applicable"


async def test_tool_selection_shows_each_sampled_call_without_its_result():
    shell = ToolSpec(name="shell", description="Runs a command.", parameters={})
    trial = working(7).add(ModelCalled, tools=(shell,)).ends()
    choices = {"look 1": "Optimal", "look 4": "suboptimal", "look 7": "invented"}
    judge = ScriptedJudge(lambda question: {"choice": choices[question.material["call"][-8:-2]]})
    score = await judged("tool_selection", trial, judge, sample_rate=3)
    assert (score.value, score.events) == (0.5, (21, 12))
    assert "One call in 3" in score.reason
    shown = judge.questions[1]
    assert shown.material["tools"].startswith("shell: Runs a command.")
    assert shown.material["agent's reasoning"] == "Thought 4."
    assert "output 3" in shown.text and "output 4" not in shown.text


async def test_tool_execution_asks_only_where_the_record_does_not_settle_it():
    script = Script().calls("a", "fine").calls("b", "no such tool", True)
    for result in ("1 test failed", "command not found", "unreadable"):
        script.calls("shell", result, None)
    trial = script.add(ToolCalled, call=ToolCall(id="", name="unanswered")).ends()
    replies = {"1 test failed": {"ran": True}, "command not found": {"ran": False}, "unreadable": None}
    judge = ScriptedJudge(lambda question: replies[question.material["result"]])
    score = await judged("tool_execution", trial, judge)
    assert (len(judge.questions), score.value, score.events) == (3, 2 / 4, (3, 7))
    assert "1 more got no verdict, and is left out." in score.reason
    with pytest.raises(NoVerdict, match="--judge"):
        await judged("tool_execution", trial, NO_JUDGE)
    assert (await judged("tool_execution", trial, NO_JUDGE, sample_rate=5)).value == 1


@pytest.mark.parametrize(
    ("count", "windows"),
    [(2, [(1, 2)]), (8, [(1, 8)]), (9, [(1, 8), (5, 9)]), (16, [(1, 8), (5, 12), (9, 16)])],
)
async def test_context_utilization_reads_eight_steps_every_four(count, windows):
    judge = ScriptedJudge(lambda question: {"steps": [2], "rating": 1 if "Step 1," in question.text else 5})
    score = await judged("context_utilization", working(count).ends(), judge)
    shown = [[n for n in range(1, 20) if f"Step {n}," in question.text] for question in judge.questions]
    assert shown == [list(range(first, last + 1)) for first, last in windows]
    assert (score.value, score.events) == (pytest.approx(1 - 1 / len(windows)), (5,))


async def test_communication_efficiency_sees_only_what_agents_wrote_to_each_other():
    judge = ScriptedJudge({"steps": [7], "rating": 3})
    score = await judged("communication_efficiency", team(), judge)
    assert judge.questions[0].material["messages"].split("\n\n") == [
        "Step 2, lead to coder: Look at parse().",
        "Step 5, coder to lead: It is fixed.",
        "Step 7, tester to lead: Thanks!",
    ]
    assert (score.value, score.events) == (0.5, (10,))


async def test_information_diversity_is_one_minus_the_mean_cosine():
    vectors = {"Look at parse().": [2, 0], "It is fixed.": [3, 4], "Thanks!": [0, 5]}
    score = await judged("information_diversity", team(), ScriptedJudge(None, vectors))
    assert (score.value, score.events) == (pytest.approx(1 - (0.6 + 0 + 0.8) / 3), (8, 10))


@pytest.mark.parametrize("name", ["communication_efficiency", "information_diversity"])
async def test_team_metrics_do_not_apply_to_one_agent(name):
    assert (await judged(name, working(3).ends(), NO_JUDGE)).reason == "Only one agent acted."


@pytest.mark.parametrize("name", [*SCORERS[1:], "tool_use_quality", "grounding"])
async def test_nothing_is_asked_about_an_agent_that_shows_no_steps(name):
    assert (await judged(name, Script().ends(answer="Done."), NO_JUDGE)).state == "not_applicable"


async def test_response_match_is_a_mean_over_turns_and_asks_only_where_it_must():
    turns = (Turn(prompt="Why?", expected="It rains."), Turn(prompt="And then?", expected="Go home."))
    case = case_of("Stay in.", "What now?", followups=turns)
    trial = Script().answers("Stay  in.").answers("The weather is bad.", 1).ends("limit")
    judge = ScriptedJudge({"reasoning": "Vaguer.", "rating": 3})
    score = await judged("response_match", trial, judge, case)
    assert [question.material for question in judge.questions] == [
        {"question": "Why?", "reference answer": "It rains.", "agent's answer": "The weather is bad."}
    ]
    assert (score.value, "Turn 2: Vaguer." in score.reason) == ((1 + 0.5 + 0) / 3, True)


async def test_without_a_judge_failures_alone_do_not_make_a_score():
    with pytest.raises(NoVerdict, match="--judge"):
        await judged("response_match", Script().ends("limit"), NO_JUDGE, case_of("Stay in."))


async def test_tool_use_quality_shows_the_calls_with_their_errors():
    judge = ScriptedJudge({"steps": [1], "rating": 1})
    score = await judged("tool_use_quality", working(1, failed=True).ends(), judge)
    assert 'Call: shell {"command": "look 1"}\nError: output 1' in judge.questions[0].material["steps"]
    assert (score.value, score.events) == (0, (2,))


async def test_grounding_lists_the_claims_that_no_result_supports():
    claims = [{"claim": claim, "supported": claim != "C"} for claim in "ABCDA"]
    judge = ScriptedJudge({"claims": claims})
    score = await judged("grounding", working(1).answers("A, B, C and D.").ends(), judge)
    shown = judge.questions[0]
    assert ("output 1" in shown.material["tool results"], "Thought 1" in shown.text) == (True, False)
    assert (score.value, score.details) == (0.75, {"unsupported": ["C"]})
    assert "Unsupported: C" in score.reason
    assert (await judged("grounding", answered("A, B, C and D."), judge)).value == 0
    assert (
        await judged("grounding", answered("Sorry."), ScriptedJudge({"claims": []}))
    ).state == "not_applicable"


@pytest.mark.parametrize(
    ("sees", "titles"),
    [
        (["answer"], ["task", "answer"]),
        (["steps"], ["task", "steps"]),
        (["answer", "reference"], ["task", "reference answer", "answer"]),
    ],
)
async def test_criteria_choose_what_the_judge_sees(sees, titles):
    judge, scorer = (
        ScriptedJudge({"rating": 2}),
        CriterionScorer("tone", Criterion(text="Be {kind}.", sees=sees)),
    )
    [score] = await scorer.score(case_of("Yes."), answered("No."), judge)
    assert (score.value, list(judge.questions[0].material)) == (0.25, titles)
    assert "Be {kind}." in judge.questions[0].instructions
