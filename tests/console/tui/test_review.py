import json

from bakeoff.console.tui.runs.query import parse
from bakeoff.engine.run.review import mark_trial
from bakeoff.engine.store.marks import Mark
from tests.console.tui.driver import SMALL, console
from tests.engine.analysis.comparison.staging import stage
from tests.judges import JUDGE


async def test_from_why_to_marks_a_correction_themes_and_back(bench):
    bench.server.respond = lambda _: "ANSWER: 101"
    await bench.run("cot", datasets=[bench.cases(5)], concurrency=1)
    async with console(SMALL) as user:
        await user.press("4", "right")
        await user.sees("unexplained 4")
        await user.press("enter", "plus", "t")
        await user.type("Ask Sam.", "enter", "C")
        await user.type("copied the example", "enter", "R")
        await user.type("101", "enter")
        await user.sees("Corrected case 4 in r1")
        await user.press("minus", "left")
        await user.sees("marked wrong")
        await user.press("u", "left", "Y")
        assert "note Ask Sam." in user.app.clipboard and user.app.clipboard.startswith("## cot on case 3")
        assert bench.store.marks.in_run("r1") == {
            2: Mark(right=True),
            3: Mark(cause="copied the example", note="Ask Sam."),
        }
        await user.press("escape")
        await user.sees("copied the example 1", "unexplained 1")
        bench.server.respond = lambda _: json.dumps({"themes": ["stale answer"], "theme": "stale answer"})
        await user.press("t")
        await user.sees("1 failure with no known cause, in 2 calls")
        await user.type(JUDGE, "enter")
        await user.sees("stale answer (the judge's theme) 1")


async def test_a_run_is_exported_and_imported_and_the_copy_is_never_run(bench):
    stage(bench.store, {"a": [1, 0]})
    mark_trial(bench.store, 2, right=True)
    async with console(SMALL) as user:
        await user.press("3", "e", "down", "down", "enter", "enter")
        await user.sees("Saved r1.db")
        bench.store.runs.delete("r1")
        await user.press("i")
        await user.type("r1.db", "enter", "enter")
        await user.sees("Imported 2 trials into run r2")
        for key in "aE":
            user.app.clear_notifications()
            await user.press("g", key)
            await user.sees("came from r1.db")
    assert bench.store.trials.count(parse("marked")) == 1 and bench.server.requests == []
