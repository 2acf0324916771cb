"""A user's own project in the console: its set-up, its file, and the work on its stored runs."""

import threading
from pathlib import Path

from bakeoff.console.tui.new.editors import FLAG, as_text
from bakeoff.engine.config.settings import experiment_from
from tests.bench import MODEL, solve
from tests.console.tui.driver import QUESTION, SMALL, console
from tests.judges import JUDGE, is_judged, rated
from tests.scripted.server import Say

SCORERS = 'def brief(answer):\n    """Short."""\n    return len(answer) < 20\n\n\ndef loud(answer):\n    return True\n'
TOOLS = 'def stock(item: str) -> int:\n    """How many are left."""\n    return 3\n'


async def settings(user):
    user.app.screen.settings.focus()
    await user.settled()


async def test_a_project_is_set_up_run_and_saved_without_writing_toml(bench):
    bench.server.respond = solve
    bench.write("sums.csv", "Zork,Blip,Blap\nWhat is 1 + 100?,one,101\n")
    bench.write("checks.py", SCORERS)
    bench.write("shop.py", TOOLS)
    bench.write("servers.json", '{"mcpServers": {}}')
    async with console(SMALL, agents=["react"], models=[MODEL], datasets=["sums.csv"]) as user:
        await user.sees("Press c to choose the columns")
        await user.press("c")
        await user.sees("Zork What is 1 + 100?", "Blap 101")
        await user.choose("Zork")
        await user.choose("Blap")
        await user.sees("1 contender × 1 case")
        await settings(user)
        await user.choose("tools")
        await user.choose("Your own")
        await user.type("shop.py", "enter", "escape")
        await user.choose("scorers")
        await user.choose("Your own")
        await user.type("checks.py", "enter")
        await user.choose("brief")
        await user.press("escape")
        await user.choose("primary score")
        await user.choose("brief")
        await user.press("r")
        await user.sees("✓ done")
        await user.press("1")
        await user.choose("MCP servers")
        await user.type("servers", "enter")
        await user.choose("Tracing")
        await user.choose("tracing")
        await user.choose("otlp")
        await user.press("escape", "S", "enter")
        await user.sees("Saved bakeoff.toml")
        chosen = user.app.screen.experiment
    assert experiment_from({}, Path("bakeoff.toml")) == chosen
    assert (chosen.mcp_config, chosen.trace) == ("servers.json", ("otlp",))
    assert "stock" in str(bench.server.requests[0].tools)
    assert bench.store.runs.get("r1").primary == "brief"


async def test_the_folders_file_is_offered_and_a_question_leaves_it_alone(bench):
    bench.server.respond = solve
    text = f'# Ours.\nagents = ["cot"]\nmodels = ["{MODEL}"]\ndatasets = ["{bench.cases(2)}"]\nretries = 1\n'
    bench.write("bakeoff.toml", text)
    bench.write("broken.toml", "agents = cot")
    async with console(SMALL) as user:
        await user.sees("This folder has a bakeoff.toml")
        await user.press("y", "a")
        await user.type("What is 5 + 100?", "enter")
        await user.type("105", "enter")
        await user.sees("✓ 105")
        await user.press("1")
        await user.sees("1 contender × 2 cases", "bakeoff.toml", without=["changed"])
        await user.press("O")
        await user.type("broken", "enter")
        await user.sees("broken.toml is not valid TOML", "1 contender × 2 cases")
        await settings(user)
        rows = user.app.focused.text
        assert "\nretries 1\t" in rows and "\ntimeout" not in rows
        await user.choose("repeats")
        await user.type("2", "enter")
        await user.sees("changed, S saves")
        await user.press("S", "enter")
    assert Path("bakeoff.toml").read_text() == f"{text}repeats = 2\n"


def test_every_flag_can_be_shown_as_a_row():
    shown = {name: as_text(experiment_from({}), flag) for name, flag in FLAG.items()}
    assert (shown["timeout"], shown["trace-content"], shown["tool"]) == ("300", "yes", "")


async def test_a_judge_is_not_called_for_unasked_metrics_until_the_user_agrees(bench):
    async with console(SMALL, agents=["cot"], judge=JUDGE, **QUESTION) as user:
        await user.press("r")
        await user.sees("No judged scorer is named")
        await user.press("n")
    assert not bench.server.requests


async def test_a_stored_run_is_judged_rated_and_gated_and_the_doctor_is_at_hand(stored):
    stored.server.respond = lambda request: rated(4)
    stored.write("tool.csv", "case,agent,M2.2\n1,cot,0.5\n")
    stored.write("ann.csv", "case,agent,M2.2\n1,cot,4\n")
    async with console(SMALL) as user:
        await user.press("3", "S")
        await user.choose("scorers")
        await user.choose("trajectory efficiency")
        await user.press("escape")
        await user.choose("judge")
        await user.press("escape", "enter")
        await user.choose(JUDGE)
        await user.choose("Score")
        await user.sees(f"Judging with {JUDGE}: about 8 calls. Continue?")
        assert not any(map(is_judged, stored.server.requests))
        await user.press("y")
        await user.sees("Scored 8 trials of r1", "trajectory efficiency cot 75%")
        await user.press("escape", "I", "enter")
        await user.type("ann.csv", "enter", "enter")
        await user.sees("Added 1 rating to 1 trial of r1")
        await user.press("escape", "I")
        await user.choose("Scores of r1")
        await user.type("tool.csv", "enter", "enter")
        await user.sees("Added 1 score to 1 trial of r1")
        await user.press("escape", "P")
        await user.choose("min")
        await user.type("correct=0.8", "enter")
        await user.choose("Check")
        await user.sees("Gate r1", "✗ cot", "✓ react")
        await user.press("escape", "exclamation_mark")
        await user.sees("─ Doctor ─", "✓ database", "✓ ollama")


async def test_a_math_run_shows_only_what_applies_and_a_trial_folds_the_rest(stored):
    async with console() as user:
        await user.press("4")
        assert (
            " ".join(user.line("Verdict").split()) == "Verdict Why Cases Scores Labels Cost Latency Details"
        )
        await user.press("enter")
        await user.sees("✓ right", "▸ Scores", "▸ Set-up", without=["answer clarity"])
        await user.click("▸ Scores")
        await user.press("right")
        await user.sees("case 2", "answer clarity", without=["answer_clarity", "not applicable"])


async def test_a_contender_is_not_dropped_from_the_file_unasked(bench):
    bench.write("ours.toml", text := 'agents = ["cot"]\n[[contenders]]\nlabel = "terse"\nagent = "react"\n')
    async with console(SMALL, config=Path("ours.toml")) as user:
        await user.sees("bakeoff run --config ours.toml", without=["changed"])
        await user.press("right")
        await user.choose("terse")
        await user.press("S", "enter")
        await user.sees("would lose what is not marked: terse")
        await user.press("n")
    assert Path("ours.toml").read_text() == text


def test_the_help_of_run_lists_every_flag_under_a_purpose(cli):
    shown = cli("run", "--help").out
    assert all(f"  --{name} " in shown for name in FLAG)
    assert shown.index("\nScores:") < shown.index("  --judge ") < shown.index("\nVerdict:")


async def test_judging_a_stored_run_can_be_stopped(stored):
    gate = threading.Event()
    stored.server.respond = lambda _: Say(rated(4), gate=gate)
    run = stored.store.runs.get("r1")
    stored.store.runs.extend(
        run.model_copy(update={"experiment": run.experiment.model_copy(update={"judge": JUDGE})})
    )
    async with console(SMALL) as user:
        await user.press("3", "S", "enter")
        await user.sees("No judged scorer is named", "Continue?")
        await user.pilot.press("y")
        await user.sees("─ Scoring r1 ─", "Judging with")
        await user.press("escape")
        await user.sees("Stopped.", without=["─ Scoring r1 ─"])
    gate.set()


async def test_cases_are_chosen_from_a_list(bench):
    async with console(
        SMALL, agents=["cot"], models=[MODEL], datasets=[bench.cases(4)], case_ids=["4"]
    ) as user:
        await settings(user)
        await user.choose("case ")
        await user.sees("2 What is 2 + 100?")
        await user.choose("2")
        await user.press("escape")
        await user.sees("1 contender × 2 cases")
        assert set(user.app.screen.experiment.case_ids) == {"2", "4"}
