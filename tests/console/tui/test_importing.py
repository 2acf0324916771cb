"""Importing logs from the Runs screen, and reading them."""

from tests.console.tui.driver import LARGE, SMALL, console
from tests.datasets.logs import samples
from tests.datasets.logs.samples import save


async def test_a_folder_is_imported_with_outcomes_and_a_team_reads_as_a_conversation():
    save("logs/sums.txt", samples.metagpt())
    save("logs/cut.json", '{"history": [')
    save("solved.csv", "task_id,resolved\nsums,yes\n")
    async with console(LARGE) as ui:
        await ui.press("3", "i")
        await ui.type("logs/", "enter", "down", "enter")
        await ui.type("solved.csv", "enter", "enter")
        await ui.sees("Imported 1 log into run r1. 1 could not be read.", "cut.json")
        await ui.press("escape", "g", "enter", "enter")
        await ui.sees(
            "Solved, according to solved.csv.", "Lead → Dev Mend add().", "I'll look.", "✗ Traceback"
        )


async def test_a_folder_without_logs_is_said_to_be_so():
    save("notes/today.md", "Some notes.")
    async with console(SMALL) as ui:
        await ui.press("3", "i")
        await ui.type("notes/", "enter", "enter")
        await ui.sees("There are no logs in notes/.")


async def test_the_patch_is_shown_as_a_diff_and_as_text():
    log = samples.mini_swe_agent()
    log["info"]["submission"] += "--- an SQL comment\n+[/bold]\x1b[2J\n"
    save("one.json", log)
    async with console((160, 70)) as ui:
        await ui.press("3", "i")
        await ui.type("one.json", "enter", "enter")
        await ui.press("g")
        await ui.sees("▸ Patch")
        await ui.click("▸ Patch")
        await ui.sees("small-1", "Patch", "+a + b", "+[/bold]␛[2J")
        strips = ui.app.screen._compositor.render_strips()
        colours = {segment.text.strip(): segment.style.color for strip in strips for segment in strip}
        colour = {
            text: next(colours[each] for each in colours if text in each)
            for text in ("a - b", "a + b", "SQL")
        }
        assert colour["a - b"] == colour["SQL"] != colour["a + b"]
