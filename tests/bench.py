"""Running experiments and commands from tests."""

import asyncio
import json
import os
import textwrap
from typing import NamedTuple

from bakeoff.engine.config.settings import validated
from bakeoff.engine.store import Store
from bakeoff.engine.store.filters import Filter
from tests.scripted.server import Say

MODEL = "ollama:scripted:1b"


def calculate(expression):
    return Say(calls=[("calculator", {"expression": expression})])


async def until(condition):
    """Lets the event loop turn until the condition holds."""
    async with asyncio.timeout(180):
        while not condition():
            await asyncio.to_thread(os.sched_yield)


class Bench:
    def __init__(self, server, folder):
        self.server, self.folder = server, folder
        self.store = Store(folder / "bakeoff.db")

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.store.close()

    def write(self, name, text):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(textwrap.dedent(text))
        return name

    def cases(self, count, name="cases.jsonl"):
        """Case n asks for n + 100."""
        rows = ({"question": f"What is {n} + 100?", "answer": n + 100} for n in range(1, count + 1))
        return self.write(name, "".join(json.dumps(row) + "\n" for row in rows))

    def start(self, *agents, **settings):
        from bakeoff.engine.run.launch import start

        if "datasets" not in settings:
            settings = {"question": "What is 6 times 7?", "expected": "42"} | settings
        return start(self.store, validated({"agents": agents, "models": [MODEL]} | settings))

    async def run(self, *agents, **settings):
        async with self.start(*agents, **settings) as runner:
            return await runner.go()

    async def resume(self, run, **changes):
        from bakeoff.engine.run.launch import resume

        async with resume(self.store, run.id, changes) as runner:
            return await runner.go()

    async def trial(self, *agents, **settings):
        [trial] = self.trials(await self.run(*agents, **settings))
        return trial

    def trials(self, run):
        return [self.store.trials.get(row.id) for row in self.rows(run)]

    def rows(self, run):
        return self.store.trials.rows(Filter(runs=(run.id,)))

    def score(self, trial, name="correct"):
        return self.store.scores.of(trial.id)[name]


def solve(request):
    """The right answer to a case of `Bench.cases`."""
    asked = next(message["content"] for message in request.messages if "What is" in message["content"])
    return f"ANSWER: {int(asked.partition('What is ')[2].split()[0]) + 100}"


def events(trial, kind):
    return [event for event in trial.events if event.kind == kind]


class Outcome(NamedTuple):
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


def run_command(arguments, capsys):
    from bakeoff.console.cli.main import main

    capsys.readouterr()
    code = 0
    try:
        main([str(argument) for argument in arguments])
    except SystemExit as exit:
        code = exit.code or 0
    return Outcome(code, *capsys.readouterr())
