"""The first start, help, the palette, and how the main screens look."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

from bakeoff.console.tui.app import Console
from bakeoff.core.experiment import Experiment
from bakeoff.core.registry import entries
from tests.console.tui.driver import LARGE, SMALL, console


async def test_the_first_start_has_a_recording_to_replay_which_stays_deleted(bench):
    async with console(SMALL) as user:
        await user.press("2", "r")
        await user.sees("▶ replay", "a recording of smollm3:3b")
        await user.press("3", "D")
        await user.sees("What changed", "react v2", "Fixed 0 of the 2")
        await user.press("escape", "d", "y")
        await user.sees("Trials of sample", without=["sample-v2"])
        await user.press("d", "y")
        await user.sees("No runs yet. Press 1")
        await user.press("4")
        await user.sees("nothing to compare yet")
    async with console(SMALL):
        assert bench.store.runs.is_empty()


async def test_runs_and_compare_move_on_from_the_sample_to_the_users_first_run(bench):
    bench.server.script("ANSWER: 42")
    async with console(SMALL) as user:
        await user.press("3", "4")
        await user.sees("a recording of")
        await bench.run("cot")
        await user.press("3")
        await user.sees("Trials of r1")
        await user.press("4")
        await user.sees("r1 · question")


async def test_help_and_the_palette_offer_the_keys_that_work_here(stored):
    async with console() as user:
        await user.press("3", "question_mark")
        await user.sees("d delete Delete this run", "w Show only the wrong trials", without=["Start the run"])
        await user.press("escape", "ctrl+p")
        user.app.focused.value = "only the wrong"
        await user.sees("Show only the wrong trials", without=["Delete this run"])
        await user.press("enter")
        await user.sees("2 matching trials")
        await user.click("4 Compare")
        await user.click("m score")
        await user.sees("─ Score ─")


async def test_without_colour_outcomes_are_told_by_symbols(stored, monkeypatch):
    monkeypatch.setenv("NO_COLOR", "1")
    async with console() as user:
        await user.press("3")
        await user.sees("✓ right", "✗ arithmetic slip")
        painted = [each.style for strip in user.app.screen._compositor.render_strips() for each in strip]
        inks = {style.color.get_truecolor() for style in painted if style and style.color}
        assert inks and all(len(set(ink)) == 1 for ink in inks)


async def test_every_theme_draws_the_race_and_a_chart(bench):
    async with console(SMALL) as user:
        await user.press("3", "down", "v")
        for theme in ("ansi-dark", "solarized-light"):
            user.app.theme = theme
            await user.press("2")
            await user.sees("━ react")
            await user.press("4")
            await user.sees("=on┤")


async def test_a_file_that_is_no_database_ends_the_console_with_the_reason(server):
    Path("notes.db").write_text("not a database, but long enough to have a header")
    app = Console(Path("notes.db"), Experiment())
    assert "is not a SQLite file" in str(await app.run_async(headless=True))


def test_the_first_paint_needs_neither_langchain_nor_the_store():
    code = "import sys, bakeoff.console.tui.app, bakeoff.console.tui.new.page; print(*sys.modules)"
    loaded = set(
        subprocess.run(
            [sys.executable, "-c", code], capture_output=True, text=True, check=True
        ).stdout.split()
    )
    assert "textual" in loaded
    assert not loaded & {"langchain_core", "sqlite_utils", "httpx", "plotext", "numpy", "sympy"}


@pytest.mark.parametrize("size", [SMALL, LARGE], ids=["80x24", "160x45"])
async def test_main_screens(size, server, snapshot, monkeypatch):
    """Of the sample recording. After a change that is meant: pytest --snapshot-update."""
    kept = {"agent": ("cot", "react", "constrained", "multi_agent", "vote"), "dataset": ("math30", "gsm8k")}
    for panel in ("agents", "cases"):  # so that a new agent or dataset changes no snapshot
        monkeypatch.setattr(
            f"bakeoff.console.tui.new.{panel}.entries",
            lambda kind: {name: entries(kind)[name] for name in kept[kind]},
        )
    screens = {
        "new": [],
        "runs": ["3", "down"],
        "trial": ["w", "enter", "enter"],
        "live": ["escape", "escape", "v", "right"],
        "compare": ["c"],
        "cases": ["right"] * 4,
    }
    async with console(size) as user:
        for name, keys in screens.items():
            await user.press(*keys)
            await user.until(lambda: getattr(user.app.screen, "verdict", True))
            await user.settled()
            if name == "live":
                user.app.screen.paint()
                await user.settled()
            assert re.sub(r"(?<=127\.0\.0\.1:)\d+", lambda port: "0" * len(port[0]), user.text) == snapshot(
                name=name
            )
