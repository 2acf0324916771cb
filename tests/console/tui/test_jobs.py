"""What the console does for goals and venues."""

from tests.bench import MODEL
from tests.console.tui.driver import LARGE, console


async def test_new_says_what_is_true_of_a_goal(bench):
    async with console(LARGE, agents=["single"], models=[MODEL], datasets=["goals"]) as user:
        await user.sees("5 trials", "No earlier run")
        assert "right or wrong" not in user.text
        await user.click("Limits")
        await user.sees("steps 120")
