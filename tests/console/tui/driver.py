"""Using the console as a person does: by keys, and by reading the screen."""

import asyncio
import re
from contextlib import asynccontextmanager
from pathlib import Path

from bakeoff.console.tui.app import Console
from bakeoff.engine.config.settings import experiment_from, validated
from tests.bench import MODEL

SMALL, LARGE = (80, 24), (160, 45)
QUESTION = {"question": "What is 6 times 7?", "expected": "42", "models": [MODEL]}


class Driver:
    def __init__(self, pilot):
        self.pilot, self.app = pilot, pilot.app

    @property
    def lines(self):
        return [strip.text.rstrip() for strip in self.app.screen._compositor.render_strips()]

    @property
    def text(self):
        return "\n".join(self.lines)

    def line(self, piece):
        return next(line for line in self.lines if piece in line)

    async def until(self, condition, what="the condition"):
        try:
            async with asyncio.timeout(90):
                while not condition():
                    await self.pilot.pause()
        except TimeoutError:
            raise AssertionError(f"Waited in vain for {what}:\n{self.text}") from None

    async def sees(self, *pieces, without=()):
        def shown():
            text = " ".join(self.text.replace("│\n│", " ").split())
            return all(piece in text for piece in pieces) and not any(piece in text for piece in without)

        await self.until(shown, f"{pieces} without {without}")

    async def settled(self):
        """Until the screen has no work under way. The app's own watch on the store never ends."""
        await self.until(lambda: all(worker.group == "watch" for worker in self.app.workers))
        await self.pilot.pause()

    async def press(self, *keys):
        for key in keys:
            await self.pilot.press(key)
            await self.settled()

    async def type(self, text, *then):
        """As one paste, in place of whatever the field holds."""
        self.app.focused.value = text
        await self.press(*then)

    async def choose(self, name):
        """Enter on the row that has this name, in the list that has the focus, wherever that is scrolled to."""
        table = self.app.focused
        rows = table.text.split("\n")
        table.move_to(
            next(place for place, row in enumerate(rows) if re.match(rf"\W*{re.escape(name)}", row))
        )
        await self.press("enter")

    async def click(self, piece):
        row = next(number for number, line in enumerate(self.lines) if piece in line)
        await self.pilot.click(offset=(self.lines[row].index(piece) + 1, row))
        await self.settled()


@asynccontextmanager
async def console(size=(124, 32), config=None, **defaults):
    app = Console(
        Path("bakeoff.db").resolve(), experiment_from({}, config) if config else validated(defaults), config
    )
    try:
        async with app.run_test(size=size, notifications=True) as pilot:
            driver = Driver(pilot)
            await driver.until(app.opened.is_set)
            await driver.settled()
            yield driver
    finally:
        app.app_state.close()
