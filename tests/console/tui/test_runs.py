"""Finding and reading stored trials, with no server."""

import csv
import json
from pathlib import Path

import pytest

from bakeoff.console.tui.runs.query import parse
from bakeoff.core.errors import UserError
from bakeoff.engine.store.filters import Filter
from tests.bench import calculate
from tests.console.tui.driver import SMALL, console


async def test_four_keys_show_why_an_agent_failed_with_its_prompts_and_events(stored):
    stored.server.stop()
    async with console(SMALL) as user:
        await user.press("3", "w", "enter", "enter")
        await user.sees(
            "cot · case 2", "arithmetic slip", "but that is 102", "extracted 112", "Carrying the one"
        )
        await user.press("v")
        await user.sees("call 1", f"system {stored.server.requests[0].system[:40]}")
        await user.press("v", "enter")
        await user.sees('"kind": "said"')
        await user.press("right", "tab", "f")
        await user.click("▸ Scores")
        await user.sees("cot · case 4", "answer clarity 100%", "Marked as asked")


async def test_trials_are_filtered_searched_and_sorted(stored):
    await stored.run("react", datasets=["sums.csv"], max_cases=1)
    async with console() as user:
        await user.press("3", "slash")
        await user.type("carry")
        await user.sees("Trials of r1", "2 matching trials", without=["✓ r2"])
        await user.type("agent:react parity=odd size=big")
        await user.sees("1 matching trial ", "What is 3 + 100?", without=["What is 1 + 100?"])
        await user.type("status:broken")
        await user.sees("There is no status 'broken'")
        await user.type('nowhere "(')
        await user.sees("Nothing matches")
        await user.press("escape", "G", "enter")
        await user.sees("✓ r2", "8 trials")
        await user.click("Outcome")
        assert "arithmetic slip" in user.lines[user.lines.index(user.line("Outcome ↑")) + 1]
        await user.press("s", "enter")
        assert "✓ right" in user.lines[user.lines.index(user.line("Outcome ↓")) + 1]


def test_the_filter_line_reads_fields_labels_and_words():
    assert parse('model:qwen3:8b status:err "topic=long division" wrong 6*7=42 ANSWER:') == Filter(
        model="qwen3:8b",
        statuses=("error",),
        labels=(("topic", "long division"),),
        wrong=True,
        text="6*7=42 ANSWER:",
    )
    with pytest.raises(UserError, match="Did you mean 'limit'"):
        parse("status:limt")


async def test_a_run_is_tagged_noted_run_again_and_deleted_only_when_confirmed(stored):
    async with console() as user:
        await user.press("3", "t")
        await user.type("last", "enter")
        await user.sees("cannot be a tag")
        await user.type("first try", "enter", "n")
        await user.type("before lunch", "enter")
        await user.sees("r1 first try", "before lunch")
        assert stored.store.runs.get("first try").note == "before lunch"
        await user.press("a", "y")
        await user.sees("r2 · sums", "8/8", "✓ done")
        await user.press("3", "G", "d", "n")
        assert len(stored.store.runs.all()) == 2
        await user.press("d", "y")
        await user.sees("Trials of r2", without=["first try"])
    assert [run.id for run in stored.store.runs.all()] == ["r2"]


async def test_two_marked_trials_are_aligned_at_their_first_difference(stored):
    async with console() as user:
        await user.press("3", "enter", "j", "j", "space", "j", "space")
        await user.sees("cot · ✗ 112", "react · ✓ 102", "first difference, at step 2")
        assert user.line("What is 2 + 100?").count("What is 2 + 100?") == 2


async def test_a_stored_case_is_replayed_step_by_step_and_at_its_pace(stored):
    async with console() as user:
        await user.press("3", "r", "x", "full_stop")
        await user.sees("‖ paused", without=["ANSWER", "✓ 101"])
        while "⚙ calculator" not in user.text:
            assert "‖ paused" in user.text
            await user.press("full_stop")
        assert user.text.count("✓ 101") < 2
        await user.press("space")
        await user.sees("■ stored", "→ 101")
        assert user.text.count("✓ 101") == 2
        await user.press("comma")
        assert "‖ paused" in user.text and user.text.count("✓ 101") < 2


async def test_the_calls_made_stand_beside_the_reference_calls(bench):
    wanted = [
        {"tool_name": "calculator", "tool_input": {"expression": text}} for text in ("1+1", "2*3", "6/2")
    ]
    bench.write("calls.jsonl", json.dumps({"question": "Go", "answer": 3, "reference_trajectory": wanted}))
    bench.server.script(calculate("1+1"), calculate("2*4"), "ANSWER: 3")
    await bench.run("react", datasets=["calls.jsonl"])
    async with console() as user:
        await user.press("3", "enter", "enter", "tab", "f")
        await user.sees(
            "✓ matched calculator 1+1 calculator 1+1",
            "≠ other arguments calculator 2*3 calculator 2*4",
            "✗ missing calculator 6/2 –",
        )


async def test_what_is_on_screen_is_exported_and_no_file_is_replaced_unasked(stored):
    Path("bakeoff.svg").write_text("mine")
    async with console() as user:
        await user.press("3", "e")
        await user.click("r1 as csv")
        await user.press("enter")
        await user.sees("Saved r1.csv")
        await user.press("e", "G", "enter", "enter", "n")
        assert Path("bakeoff.svg").read_text() == "mine"
        await user.press("e", "G", "enter", "enter", "y")
        assert "sums" in Path("bakeoff.svg").read_text()
        await user.press("e", "enter")
        await user.type("bakeoff.db", "enter", "y")
        await user.sees("is the database itself")
    assert len(list(csv.DictReader(Path("r1.csv").read_text(encoding="utf-8-sig").splitlines()))) == 8
