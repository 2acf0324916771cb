"""The judge in the console: choosing one, watching it, following its reasons, rating blind, and agreement."""

import json
import threading

import pytest

from bakeoff.console.tui.trial.page import TrialPage
from bakeoff.engine.importing import import_ratings
from tests.bench import MODEL
from tests.console.tui.conftest import contest
from tests.console.tui.driver import QUESTION, SMALL, console
from tests.judges import JUDGE, is_judged, rated
from tests.scripted.server import Say


def respond(request):
    if not is_judged(request):
        return contest(request)
    rating = 5 if "calculator" in request.last else 2
    return json.dumps({"reasoning": "It [/b] wandered.", "steps": [1], "rating": rating})


@pytest.fixture
async def judged(bench):
    """Trial 1 is cot's, and the judge gives it 2 of 5."""
    bench.server.respond = respond
    await bench.run("cot", "react", datasets=[bench.cases(3)], scorers=["trajectory_efficiency"], judge=JUDGE)
    return bench


async def test_a_reason_leads_to_its_step(judged):
    async with console() as user:
        await user.app.push_screen(TrialPage([1]))
        await user.settled()
        await user.click("▸ Scores")
        await user.sees("judged by", without=["▲"])
        await user.press("s", "G", "enter")
        await user.sees("▲ trajectory efficiency, step 1: It [/b] wandered.")
        await user.press("n")
        await user.sees("▲ correct", without=["▲ trajectory efficiency"])


async def test_one_key_rates_a_trial_with_no_score_in_sight(judged):
    async with console(SMALL) as user:
        await user.app.push_screen(TrialPage([1, 3]))
        await user.settled()
        await user.press("a", "4")
        await user.sees("trajectory efficiency 4 of 5", without=["wandered", "25%", "judged by", "✓"])
        await user.press("right", "2", "0", "m", "down", "enter", "1")
        await user.sees("strategy consistency 1 of 5", without=["▲", "✗"])
    assert [rating[:4] for rating in judged.store.ratings.of([1, 3])] == [
        (1, "trajectory_efficiency", "console", 4),
        (3, "strategy_consistency", "console", 1),
    ]


async def test_the_judge_tab_has_the_figures_and_opens_the_largest_disagreement(judged):
    cases = [row.id for row in judged.store.runs.case_rows("r1")]
    rows = (f"{case},cot,{5 if case == cases[1] else 2}\n{case},react,5\n" for case in cases)
    import_ratings(
        judged.store, judged.folder / judged.write("ann.csv", "case,agent,M2.2\n" + "".join(rows)), ["r1"]
    )
    async with console(SMALL) as user:
        await user.press("4", "left")
        await user.sees("trajectory efficiency ratings 6 ρ 0.71", "Trials by level")
        await user.press("down")
        await user.sees("Successes (up)")
        await user.press("d")
        await user.sees("2 vs 5")
        await user.press("enter")
        await user.sees("disagreements", f"case {cases[1]}")
        await user.press("escape", "a")
        await user.sees("rating blind · 1 of 6")


async def test_a_judge_is_chosen_on_new_and_live_follows_its_work(bench):
    gate = threading.Event()
    bench.server.respond = lambda request: Say(rated(4), gate=gate) if is_judged(request) else "ANSWER: 42"
    async with console(agents=["cot"], criteria={"kind": "It is kind."}, primary="kind", **QUESTION) as user:
        page = user.app.screen
        page.settings.focus()
        await user.settled()
        await user.choose("judge")
        await user.sees(f"{MODEL} also used by a contender")
        await user.click(JUDGE)
        await user.sees(f"judge {JUDGE}")
        await user.press("r")
        await user.sees("▸ judging", f"Judging with {JUDGE}: about 1 call.")
        gate.set()
        await user.sees("✓ done")
        assert user.app.app_state.watched.standings["cot"].record == "75%"
