"""Sweeps and knockouts in the console, on the smallest screen."""

import re
from pathlib import Path

from bakeoff.console.tui.preferences import initial_experiment, save_choices
from bakeoff.engine.config.settings import experiment_from, validated
from tests.bench import MODEL, solve
from tests.console.tui.driver import SMALL, console

BEST = "temp=0,be-careful,topk=1"


def careful_and_cold(request):
    """Only the careful prompt at temperature 0 is ever right."""
    right = "careful" in request.system and request.body["options"]["temperature"] == 0
    return solve(request) if right else "ANSWER: 0"


async def test_two_dozen_contenders_can_be_told_apart_on_the_smallest_screen(bench):
    bench.server.respond = careful_and_cold
    vary = {"temperature": [0, 0.5, 1], "prompt": ["Be brief.", "Be careful."], "top_k": [1, 2, 3, 4]}
    async with console(SMALL, agents=["cot"], models=[MODEL], datasets=[bench.cases(1)], vary=vary) as user:
        await user.press("r")
        await user.sees("✓ done", f"1 {BEST} 100% ✓", "13 more: b shows all")
        await user.press("b")
        assert len(set(re.findall(r"temp=[\d.]+,be-\w+,topk=\d", user.text))) == 24
        await user.press("o", "space", "enter")
        await user.sees(f"━ {BEST}", f"1▌{BEST}", without=["╭─"])
        await user.press("4")
        await user.sees(f"01. {BEST}", "02= temp=0,be-careful,topk=2")
        await user.click("Factors")
        await user.sees("prompt be-careful vs be-brief")
        await user.click("Cases")
        await user.sees("✓" * 4 + "✗" * 20)
        await user.click("Scores")
        await user.sees(f"{BEST} ▴ 100%")


async def test_a_knockout_is_set_up_saved_and_watched_to_its_end(bench):
    bench.server.respond = careful_and_cold
    bench.write("short.md", "Be brief.")
    bench.write("careful.md", "Be careful.")
    async with console(SMALL, agents=["cot"], models=[MODEL], datasets=[bench.cases(20)]) as user:
        user.app.screen.settings.focus()
        await user.settled()
        await user.choose("vary")
        await user.type("prompt=@short.md,@careful.md", "enter")
        await user.choose("Sampling")
        await user.choose("temperature")
        await user.type("0, 0.5, 1", "enter")
        await user.choose("Verdict")
        await user.choose("knockout")
        await user.choose("against")
        await user.type("short,0", "enter")
        await user.choose("budget")
        await user.type("100", "enter", "S", "enter")
        await user.sees("Saved bakeoff.toml", "6 contenders × 20 cases = at most 100 trials")
        saved = experiment_from({}, Path("bakeoff.toml"))
        assert saved == user.app.screen.experiment
        assert saved.vary["prompt"] == {"short": "Be brief.", "careful": "Be careful."}
        assert (saved.knockout, saved.budget, saved.against) == (True, 100, "short,0")

        await user.choose("budget")
        await user.type("", "enter", "r")
        await user.sees("✓ done", "1 of 6 left", "of the trials saved", "wins the knockout")
        run = bench.store.runs.get("r1")
        assert user.text.count(f"out {run.knockout.dropped[0].after}") == 5
        assert run.experiment.against == "cot,prompt=short,temperature=0"
        await user.press("c", "left")
        await user.sees("trials of a full run")


def test_a_sweep_is_remembered_unless_flags_say_otherwise(bench):
    save_choices(swept := validated({"vary": {"temperature": [0, 1]}}))
    assert initial_experiment(validated({})).vary == swept.vary
    assert not initial_experiment(validated({"sampling": {"temperature": 0}})).vary
