import pytest

from bakeoff.engine.config.settings import validated
from bakeoff.engine.serving.web import serving
from tests.bench import MODEL, events
from tests.scripted.server import Say


def search(query):
    return Say(calls=[("search", {"query": query})])


def turns(trial):
    return [event.recipient for event in events(trial, "span_started")]


TWO_SEARCHES = {"datasets": ["research"], "labels": {"kind": ["two_searches"]}, "max_cases": 1}


async def test_the_critic_sends_the_researcher_back_and_the_writer_gets_all_findings(bench, server):
    server.script(
        *(search("Skerrow Light designer"), "Crowhurn designed it.", "Where did she grow up? VERDICT: REDO"),
        *(
            search("Ilsabet Crowhurn"),
            "She grew up in Nethercoombe.",
            "VERDICT: ACCEPT",
            "ANSWER: Nethercoombe",
        ),
    )
    trial = await bench.trial("research_team", **TWO_SEARCHES)
    assert turns(trial) == ["researcher", "critic", "researcher", "critic", "writer"]
    assert "Where did she grow up?" in server.requests[3].last
    assert "village of Nethercoombe" in server.requests[4].last
    assert "Crowhurn designed it.\n\nShe grew up" in server.requests[6].last
    assert [bool(request.tools) for request in server.requests] == [True, True, False] * 2 + [False]
    assert [bench.score(trial, name).value for name in ("correct", "trajectory_exact_match")] == [1, 1]


async def test_the_team_is_told_when_findings_come_from_no_tool(bench, server):
    server.script(
        "I searched.", "VERDICT: REDO", search("Skerrow"), "Crowhurn.", "VERDICT: ACCEPT", "ANSWER: x"
    )
    await bench.trial("research_team", **TWO_SEARCHES)
    assert "I searched.\n(The researcher called no tool" in server.requests[1].last
    assert server.requests[-1].last.count("called no tool") == 1


async def test_the_writer_answers_when_the_rounds_run_out(bench, server):
    server.script("Nothing yet.", "VERDICT: REDO", "", "ANSWER: 42")
    trial = await bench.trial(contenders=[{"agent": "research_team", "options": {"max_rounds": 2}}])
    assert (turns(trial), trial.answer) == (["researcher", "critic", "researcher", "writer"], "ANSWER: 42")


async def test_a_review_without_a_verdict_lets_the_findings_stand(bench, server):
    server.script("It is 42.", "Hard to say.", "Hm.", "ANSWER: 42")
    trial = await bench.trial("research_team")
    assert turns(trial) == ["researcher", "critic", "critic", "writer"]
    assert "no verdict" in events(trial, "noted")[-1].text


@pytest.mark.parametrize(
    ("member", "tools"), [("researcher", ["calculator"]), ("critic", []), ("writer", [])]
)
async def test_a_member_alone_has_the_prompt_that_it_has_in_the_team(bench, server, member, tools):
    server.respond = lambda _: "VERDICT: ACCEPT\nANSWER: 42"
    await bench.trial("research_team")
    trial = await bench.trial(member)
    in_team, alone = server.requests[["researcher", "critic", "writer"].index(member)], server.requests[-1]
    assert (alone.system, alone.tools, bench.score(trial).value) == (in_team.system, tools, 1)


async def test_the_researcher_can_be_a_remote_agent(bench, server):
    server.script(search("Skerrow Light"), "Crowhurn.", "VERDICT: ACCEPT", "ANSWER: unknown")
    served = validated({"agents": ["researcher"], "models": [MODEL], "datasets": ["research"]})
    async with serving(served, "127.0.0.1", 0) as url:
        team = {"agent": "research_team", "roles": {"researcher": url}}
        trial = await bench.trial(contenders=[team], **TWO_SEARCHES)
    assert [(each.actor, each.call.self_reported) for each in events(trial, "tool_called")] == [
        ("researcher", True)
    ]
    assert [bench.score(trial, name).value for name in ("correct", "trajectory_recall")] == [0, 0.5]
