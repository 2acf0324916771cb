"""What each role of a team really receives."""

import pytest

from bakeoff.agents import multi_agent, orchestrator, planner_executor, research_team
from tests.scoring.goals.working import GOAL, plan
from tests.scripted.server import Say

ANSWERING = (multi_agent.EXECUTOR, orchestrator.VERIFIER, planner_executor.ANSWER, research_team.WRITER)
TEAMS = ["multi_agent", "orchestrator", "planner_executor", "research_team"]


def competent(request):
    if request.system == orchestrator.PLANNER:
        return plan(("Look it up", []))
    if "search" in request.tools and request.messages[-1]["role"] != "tool":
        return Say(calls=[("search", {"query": "Skerrow Light"})])
    return "VERDICT: ACCEPT" if "VERDICT: " in request.system + request.last else "Found it."


def told(request):
    return request.messages[1]["content"]


@pytest.mark.parametrize("team", TEAMS)
async def test_only_the_role_that_answers_is_told_how_to_answer(bench, server, team):
    server.respond = competent
    await bench.trial(team, datasets=["research"], max_cases=1)
    for request in server.requests:
        assert ("ANSWER:" in told(request)) == (request.system in ANSWERING)
        assert "you can search" not in told(request)


@pytest.mark.parametrize("team", ["multi_agent", "reflect", "research_team"])
async def test_a_reviewer_sees_what_the_tools_gave(bench, server, team):
    server.respond = competent
    await bench.trial(team, datasets=["research"], max_cases=1)
    [review] = (each for each in server.requests if "VERDICT: " in each.system + each.last)
    assert 'search {"query": "Skerrow Light"} gave:' in review.last
    assert "1863" in review.last


async def test_only_the_orchestrators_verifier_is_told_to_verify_a_goal(sandbox, bench, server):
    server.respond = competent
    await bench.trial("orchestrator", datasets=[bench.write("goal.md", GOAL)])
    assert ["verify your work" in told(each) for each in server.requests] == [False, False, True]


@pytest.mark.parametrize("team", ["multi_agent", "reflect", "debate", "research_team"])
async def test_no_role_without_tools_is_told_to_verify_a_goal(sandbox, bench, server, team):
    server.respond = competent
    await bench.trial(team, datasets=[bench.write("goal.md", GOAL)])
    told_to_verify = {(bool(each.tools), "verify your work" in told(each)) for each in server.requests}
    assert told_to_verify == {(True, True), (False, False)}


@pytest.mark.parametrize("team", ["multi_agent", "orchestrator", "planner_executor"])
async def test_every_planner_knows_the_tools(bench, server, team):
    server.respond = competent
    await bench.trial(team, datasets=["research"], max_cases=1)
    assert "- search(query): Searches the documents" in told(server.requests[0])


@pytest.mark.parametrize(("team", "planning"), [("multi_agent", ["Refund it."]), ("reflect", [])])
async def test_a_second_try_knows_what_the_first_has_done(bench, server, team, planning):
    refund = Say(calls=[("refund", {"order": "A1", "amount": 18})])
    server.script(*planning, refund, "Done.", "Be polite. VERDICT: REDO", "Done, with pleasure.")
    await bench.trial(team, datasets=["support"], max_cases=1, set={"max_revisions": 1})
    assert 'taken effect:\nrefund {"order": "A1", "amount": 18} gave:' in server.requests[-1].last
