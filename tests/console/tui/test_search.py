"""Improving a contender from the console, and asking for one proposal while editing."""

from pathlib import Path

from tests.console.tui.driver import SMALL, console
from tests.engine.run.test_improve import script


async def test_a_proposal_is_suggested_and_a_search_runs_to_its_verdict(bench, server):
    script(server, "Be [b]bold.", "", "Be careful.")
    await bench.run("cot", datasets=[bench.cases(20)])
    async with console(SMALL) as user:
        await user.press("3", "E", "ctrl+g", "enter")
        await user.sees("Be [b]bold.", "undo it with ctrl+z", "1 call")
        await user.press("ctrl+z", "escape", "B")
        await user.sees("Improve cot", "too few for a useful test", "80 trials")
        await user.press("enter")
        await user.sees("cot v2 beats cot", "├ rejected", "it is empty", "winner", "[+Be careful.+]")
        await user.press("s", "enter")
        assert 'prompt = "Be careful."' in Path("bakeoff.toml").read_text()
        await user.press("D")
        await user.sees("Fixed 10 of the 10")
        await user.press("2")
        await user.sees("cot v2", "different cases")
