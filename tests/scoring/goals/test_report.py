import asyncio
import json

import pytest

from bakeoff.console.tui.transcript.builder import Transcript
from bakeoff.console.tui.widgets.blocks import plain_text
from bakeoff.engine.analysis.family_reports import family_reports
from tests.bench import MODEL
from tests.console.tui.driver import console
from tests.judges import JUDGE
from tests.scoring.goals.working import GOAL, RIGHT, WRONG, contest
from tests.scripted.server import Say

ODD = {"<b>[red]\x1b.txt": "odd", "a/.git": "gitdir: x", "NUL.txt": "device", "Twice.py": "# capital"}


@pytest.fixture
def contested(sandbox, bench, server):
    def run(more=None, **settings):
        server.respond = lambda request: contest(request, more)
        settings = {"datasets": [bench.write("goal.md", GOAL)], "judge": JUDGE} | settings
        return bench.run(
            "single", "orchestrator", prices={MODEL: {"input": 1000, "output": 2000}}, **settings
        )

    return run


def tables(bench, run):
    return {table.title: table for table in family_reports(bench.store, [run])}


async def test_the_report_says_who_did_better_work_and_at_what_price(bench, contested):
    found = tables(bench, await contested())
    assert found["The work"].header == ["", "single", "orchestrator"]
    assert found["The work"].rows[:6] == [
        ["Output validated", "100%", "0%"],
        ["Checks passed", "100%", "50%"],
        ["Rubric points", "87.5", "12.5"],
        ["Verified its work", "100%", "0%"],
        ["Tokens", "45", "90"],
        ["Cost", "$0.0600", "$0.12"],
    ]
    assert found["The work"].notes[0] == "Only the output of single validated throughout."
    verdict, quality, price, blind = found["Conclusions"].notes
    assert verdict.startswith("Too close to call")
    assert quality == "single had 87.5 rubric points, and orchestrator 12.5."
    assert price.startswith("single took 0.5× the tokens, 0.5× the cost")
    assert "orchestrator handed in failing work" in blind
    assert [row[1:4] for row in found["Tokens and cost by role"].rows] == [
        ["agent", "3", "30"],
        ["planner", "1", "10"],
        ["worker", "4", "40"],
        ["verifier", "1", "10"],
    ]
    assert ["It doubles", "✓", "✗"] in found["goal: checks"].rows
    assert found["goal: rubric"].rows[-1] == ["Total", "", "100", "87.5 (B)", "12.5 (F)"]
    assert "orchestrator, weakness: It works. A check fails." in found["goal: rubric"].notes
    assert [(row[1], row[2], row[5]) for row in found["goal: the plan of orchestrator"].rows] == [
        ("–", "done", "30"),
        ("1", "done", "30"),
    ]
    assert found["goal: workspaces"].rows[:2] == [
        ["note.md", "–", "1 line", "–"],
        ["twice.py", "2 lines", "2 lines", "50%"],
    ]


async def test_a_contender_whose_trials_ended_in_error_is_not_counted_as_a_loser(bench, server, contested):
    server.script(Say(status=400))
    found = tables(bench, await contested(judge=None, concurrency=1))
    assert found["The work"].header == ["", "orchestrator"]
    assert [row[:2] for row in found["Errors and retries"].rows] == [["single", "1"], ["orchestrator", "0"]]
    assert "goal: rubric" not in found


def test_every_report_has_the_goal_and_a_folder_has_everything_under_safe_names(bench, contested, cli):
    asyncio.run(contested(ODD))
    assert "goal: workspaces" in cli("compare", "last").out
    assert cli("export", "last", "--format", "folder", "--output", "out").code == 0
    out, goal = bench.folder / "out", bench.folder / "out/cases/goal"
    page, markdown = (out / "report.html").read_text(), (out / "report.md").read_text()
    assert ("&lt;b&gt;[red]␛.txt" in page, r"\<b\>\[red\]␛.txt" in markdown) == (True, True)
    assert json.loads((out / "report.json").read_text())["goal_report"][0]["title"] == "The work"
    assert {path.name for path in goal.iterdir()} == {
        "goal.md",
        "case.json",
        "rubric.json",
        "validation.json",
        "trials",
    }
    team, left = goal / "trials/orchestrator", goal / "trials/single/workspace"
    assert (team / "workspace/twice.py").read_text() == WRONG
    read = {path.stem: json.loads(path.read_text()) for path in team.glob("*.json")}
    assert [each["actor"] for each in read["prompts"]] == ["planner", "worker 1", "worker 2", "verifier"]
    assert [each["arguments"]["path"] for each in read["tool_calls"]] == ["twice.py", "note.md"]
    assert (read["messages"][-1]["text"], read["metrics"]["scores"]["correct"]["value"]) == (
        "All is well.",
        0,
    )
    written = {path.name: path.read_text() for path in left.rglob("*") if path.is_file()}
    assert sorted(written.values()) == sorted([RIGHT, *ODD.values()])
    assert {"_b__red__.txt", "_.git", "_NUL.txt"} < written.keys()
    assert len({name.lower() for name in written}) == 5
    again = cli("export", "last", "--output", "out")
    assert (again.code, "not an empty folder" in again.err) == (2, True)


async def test_the_console_shows_the_plans_progress_the_report_and_the_files(bench, contested):
    team = bench.trials(await contested())[1]
    transcript = Transcript("")
    for event in team.events:
        transcript.add(event)
        if event.kind == "span_started" and event.recipient == "worker 2":
            break
    assert [" ".join(line.split()) for line in plain_text(transcript.blocks).splitlines()[-3:]] == [
        "plan 1 of 2 done",
        "✓ 1. Write the function worker 1 · 30 tok",
        "▸ 2. Write a note worker 2",
    ]
    async with console() as user:
        await user.press("4")
        await user.click("Goals")
        await user.sees("Rubric points 87.5 12.5")
        await user.click("Why")
        await user.press("enter")
        await user.click("Workspace")
        await user.click("Rubric")
        await user.sees("✗ It doubles", "Got: 4323", "0/75 It works", "twice.py 2 lines")
