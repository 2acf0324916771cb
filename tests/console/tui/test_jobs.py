"""What the console does for goals and venues."""

from tests.bench import MODEL
from tests.console.tui.driver import LARGE, SMALL, console


async def test_new_says_what_is_true_of_a_goal(bench):
    async with console(LARGE, agents=["single"], models=[MODEL], datasets=["goals"]) as user:
        await user.sees("5 trials")
        assert "right or wrong" not in user.text
        user.app.screen.settings.focus()
        await user.settled()
        await user.choose("Limits")
        await user.sees("steps 120")


async def test_venues_open_on_the_grid_of_information_by_guidance(bench, server):
    server.respond = lambda _: "ANSWER: none"
    await bench.run("cot", datasets=["venues"], max_cases=4)
    async with console(SMALL) as user:
        await user.press("4")
        await user.sees("cot by information and guidance", "decentralized")
