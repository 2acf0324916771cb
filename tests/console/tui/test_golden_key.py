from pathlib import Path

from bakeoff.console.tui.trial.page import TrialPage
from tests.bench import calculate
from tests.console.tui.driver import console


async def test_one_key_saves_a_right_trial_once_and_refuses_a_wrong_one(bench, server):
    server.script(calculate("6*7"), "ANSWER: 42", "ANSWER: 41")
    trials = [(await bench.trial(agent)).id for agent in ("react", "cot")]
    async with console() as user:
        await user.app.push_screen(TrialPage(trials))
        await user.settled()
        await user.press("w")
        await user.sees("Saved 1 golden case")
        await user.press("w")
        await user.sees("already has")
        await user.press("right", "w")
        await user.sees("cot's trial")
    [line] = Path("golden.jsonl").read_text("utf-8").splitlines()
    assert '"tool_input": {"expression": "6*7"}' in line


async def test_the_same_key_saves_the_chosen_pane_of_the_live_screen(stored):
    async with console() as user:
        await user.press("3", "v", "tab", "w")
        await user.sees("Saved 1 golden case")
    assert '"tool_input": {"expression": "1 + 100"}' in Path("golden.jsonl").read_text("utf-8")
