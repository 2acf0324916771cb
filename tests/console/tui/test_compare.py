"""The verdict, and what explains it."""

import sys

from bakeoff.engine.analysis.comparison import compare
from tests.console.tui.driver import SMALL, console
from tests.scripted.server import Say


async def test_the_verdict_leads_to_its_causes_and_they_to_their_trials(stored):
    async with console() as user:
        await user.press("4")
        await user.sees(compare(stored.store, ["r1"]).verdict, "cot 2/4 50%", "4/4 100%")
        assert "●" in user.line("cot┤")
        await user.press("right")
        await user.sees("arithmetic slip 0 2 +50")
        await user.press("enter")
        await user.sees("arithmetic slip · 1 of 2", "cot · case 2")


async def test_without_plotext_the_verdict_is_shown_and_the_chart_says_what_it_needs(stored, monkeypatch):
    monkeypatch.setitem(sys.modules, "plotext", None)
    async with console() as user:
        await user.press("4")
        await user.sees("cot 2/4 50%", "Charts need plotext")


async def test_the_grid_narrows_to_where_they_disagree_and_opens_the_transcripts(stored):
    async with console() as user:
        await user.press("4")
        await user.click("Cases")
        await user.sees("1 ✓ ✓", "2 ✗ ✓", "They disagree on 2 of 4 cases")
        await user.press("d")
        await user.sees("4 ✗ ✓", without=["1 ✓ ✓"])
        await user.press("enter", "right")
        await user.sees("Case 4 (2 of 2)", "4 + 100 = 114", "⚙ calculator 4 + 100")


async def test_any_score_can_be_compared_and_broken_down_by_one_label_or_two(stored):
    async with console() as user:
        await user.press("4")
        await user.click("Labels")
        await user.sees("By parity", "even (2) 0%", "█")
        await user.press("right", "left")
        await user.sees("By parity", "█", without=["cannot be drawn"])
        await user.press("b", "j", "space", "enter")
        await user.sees("cot by parity and size")
        await user.click("Scores")
        await user.sees("tool calls 0 1", "tokens ▴ 15 30")
        await user.press("m")
        await user.click("Tokens in and out")
        await user.sees(compare(stored.store, ["r1"], score="tokens").verdict)


async def test_one_key_settles_it_with_more_cases_and_then_with_repeats(stored):
    async with console() as user:
        await user.press("4", "s")
        await user.sees("Add 2 cases to r1, which is 4 trials?")
        await user.press("y")
        await user.sees("12/12", "✓ done")
        assert len(stored.server.requests) == 6 * 3
        await user.press("c", "s")
        await user.sees("sums has no more cases")
        await user.press("y")
        await user.sees("24/24", "✓ done")


async def test_contenders_of_several_runs_meet_with_roles_baseline_costs_and_trend(stored):
    await stored.run("cot", "multi_agent", datasets=["sums.csv"], max_cases=4)
    async with console() as user:
        await user.press("3", "space", "j", "space", "c")
        await user.sees("r2 + r1", "multi_agent", "react")
        await user.press("o")
        await user.click("r1 cot")
        await user.press("space", "enter")
        assert [each.contender for each in user.app.screen.compared.comparison.contenders] == [
            "cot",
            "multi_agent",
            "react",
        ]
        await user.click("Roles")
        await user.sees("Roles of multi_agent", "2 30 50%", "━━━━━━━━·······", "The fair baseline")
        await user.click(" Cost ")
        await user.sees("against tokens", "★ cot", "multi_agent")
        await user.press("x")
        await user.sees("against working time")
        await user.click("Latency")
        await user.sees("multi_agent┤", "react: median")
        await user.click("Trend")
        await user.sees("r1 r2", "● cot")
        await user.press("s")
        await user.sees("Only one run of your own can be extended")


async def test_the_fair_baseline_gets_its_repeats_from_one_key(stored):
    await stored.run("cot", "multi_agent", datasets=["sums.csv"], max_cases=2)
    async with console() as user:
        await user.press("4")
        await user.click("Roles")
        await user.press("v")
        await user.sees("Raise r2 to 4 repeats, which is 12 trials more?")
        await user.press("y")
        await user.sees("16/16", "✓ done")
        assert compare(stored.store, ["r2"]).baseline.votes == 4


async def test_every_tab_copes_with_one_contender_whose_only_trial_is_an_error(bench):
    bench.server.respond = lambda _: Say(status=500)
    await bench.run("cot", retries=0)
    async with console(SMALL) as user:
        await user.press("4")
        for tab in user.app.screen.tabs:
            assert user.app.screen.tab is tab
            assert not any(word in user.text for word in ("nan", "None", "Unexpected"))
            await user.press("right")


async def test_the_groups_and_the_contender_to_test_against_can_be_chosen(stored):
    async with console() as user:
        await user.press("4")
        await user.sees("cot 2/4 50%")
        await user.press("C", "j", "enter")
        await user.sees("after 4 cases in 2 groups")
        await user.press("A", "j", "enter")
        await user.click("Details")
        await user.sees("react vs cot")
