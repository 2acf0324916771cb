"""Watching and steering a run."""

import asyncio
import threading

from tests.bench import MODEL, calculate, solve
from tests.console.tui.conftest import contest
from tests.console.tui.driver import QUESTION, SMALL, console
from tests.scripted.server import Say


def held(bench):
    """Every reply stops half-way until the returned gate is set."""
    gate = threading.Event()
    bench.server.respond = lambda request: Say(f"one two three four five six\n{solve(request)}", gate=gate)
    return gate


async def test_thinking_text_and_tool_calls_show_as_they_arrive(bench):
    thinking, calling = threading.Event(), threading.Event()
    long_sum = {"expression": "6 * 7" + " + 0" * 12}
    bench.server.script(
        Say(
            "Multiplying.",
            "first I ponder and then some more",
            calls=[("calculator", {"expression": "1/0"})],
            gate=thinking,
        ),
        Say(calls=[("calculator", long_sum)], gate=calling),
        "ANSWER: 42",
    )
    async with console(**QUESTION | {"agents": ["react"], "models": ["openai:scripted:1b"]}) as user:
        await user.press("r")
        await user.sees("▾ thinking", "first I ponder", without=["Multiplying"])
        thinking.set()
        await user.sees(
            "▸ thinking", "⚙ calculator 1/0", "✗ Error", '⚙ calculator {"', without=["ponder", "→ 42"]
        )
        calling.set()
        await user.sees("⚙ calculator 6 * 7 + 0", "→ 42", "✓ 42", "45 tok")
        await user.press("t")
        await user.sees("first I ponder and then some more")


async def test_text_from_a_model_stays_text_live_and_in_review(bench):
    bench.server.script("x[0] [/red] and [b \x1b]0;title\x07 \x1b[2J\nANSWER: 42")
    shown = "x[0] [/red] and [b ␛]0;title␇ ␛[2J"
    async with console(
        **QUESTION | {"agents": ["cot"], "question": "[/bold] \x1b[31m?", "tag": "[/]"}
    ) as user:
        await user.press("r")
        await user.sees(shown, "[/bold] ␛[31m?")
        await user.press("3")
        await user.sees("r1 [/]")
        await user.press("enter", "enter")
        await user.sees(shown)
        assert "\x1b" not in user.text


async def test_a_run_is_paused_stopped_and_resumed_without_repeating_a_trial(bench):
    gate = held(bench)
    async with console(agents=["cot", "react"], models=[MODEL], datasets=[bench.cases(2)]) as user:
        await user.press("r")
        await user.sees("one two three", "Waiting for its turn")
        await user.press("p")
        await user.sees("‖ paused", "p continue")
        gate.set()
        await user.sees("✓ 101", "1/4")
        gate.clear()
        await user.press("p")
        await user.until(lambda: len(bench.server.requests) == 2)
        await user.press("escape", "3")
        await user.sees("▸ r1", "1/4")
        await user.press("2", "x")
        await user.sees("■ stopped", "– cancelled", "p resume")
        gate.set()
        await user.press("p")
        await user.sees("✓ done", "4/4", "Too close to call")
    assert len(bench.server.requests) == 5


async def test_a_run_from_elsewhere_is_taken_up_and_a_trial_of_it_skipped(bench):
    held(bench)
    async with console() as user:
        await user.press("2")
        await user.sees("Nothing is running")
        running = asyncio.ensure_future(bench.run("cot", datasets=[bench.cases(1)]))
        await user.sees("one two three")
        await user.press("s")
        await user.sees("It was skipped")
        assert [row.status for row in bench.rows(await running)] == ["cancelled"]


async def test_quitting_asks_only_while_a_run_is_going_and_leaves_it_resumable(bench):
    held(bench)
    async with console(agents=["cot"], models=[MODEL], datasets=[bench.cases(2)]) as user:
        await user.press("r")
        await user.sees("one two three")
        await user.press("q")
        await user.sees("Stop it and quit?")
        await user.press("n", "q")
        await user.pilot.press("y")
    run = bench.store.runs.get("r1")
    assert (run.state, run.reason) == ("stopped", "It was stopped.")
    assert [row.status for row in bench.rows(run)] == ["cancelled"]
    async with console() as user:
        await user.pilot.press("q")
        assert user.app.return_code == 0


async def test_a_failing_provider_is_explained_in_its_pane(bench):
    bench.server.script(calculate("6*7"))
    bench.server.respond = lambda _: Say(status=500, error="out of memory")
    async with console(**QUESTION, agents=["react"], retries=1) as user:
        await user.press("r")
        await user.sees("↻", "! error", "out of memory", "! 1 error", "p resume")


async def test_panes_that_do_not_fit_are_tabs_and_the_strip_jumps_to_a_case(bench):
    bench.server.respond = contest
    await bench.run("cot", "react", "multi_agent", datasets=[bench.cases(2)])
    async with console(SMALL) as user:
        await user.press("3", "v")
        await user.sees("━ cot", "─ react", "tab for more", without=["planner"])
        await user.press("tab", "tab")
        await user.sees("planner", "│ 1. Add the numbers.", "│ ⚙ calculator 1 + 100", without=["━ cot"])
        await user.click("◐")
        await user.sees("Case 2 of 2")
        await user.press("tab", "f")
        await user.sees("✗ 112", "arithmetic slip", without=["─ react"])


async def test_the_view_moves_on_to_the_case_and_the_pane_that_are_running(bench):
    held(bench)
    slowly = bench.server.respond

    def respond(request):
        return (
            slowly(request) if "You plan" in request.system and "102" in solve(request) else contest(request)
        )

    bench.server.respond = respond
    async with console(
        SMALL, agents=["cot", "react", "multi_agent"], models=[MODEL], datasets=[bench.cases(2)]
    ) as user:
        await user.press("r")
        await user.sees("Case 2 of 2", "planner", "one two three")
        await user.press("left")
        await user.sees("Case 1 of 2")
        await user.press("a")
        await user.sees("Case 2 of 2")


async def test_a_pane_follows_the_stream_until_the_user_scrolls(bench):
    gate = threading.Event()
    bench.server.script(Say("".join(f"line{n}\n" for n in range(200)) + "ANSWER: 42", gate=gate))
    async with console(SMALL, **QUESTION, agents=["cot"]) as user:
        await user.press("r")
        await user.sees("line99", without=["line0"])
        await user.press("g")
        await user.until(lambda: not user.app.screen.following)
        gate.set()
        await user.sees("✓ 42", "line0", without=["line199"])
        await user.press("G")
        await user.sees("line199")
