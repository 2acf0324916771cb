"""CPU time of the default scorers and the calculator. Run: python -P benchmarks/scoring.py"""

import asyncio
import time

from bakeoff.core import registry
from bakeoff.core.answers.extraction import extract
from bakeoff.core.case import Case, Dataset
from bakeoff.core.events import Answered, ModelReplied, ToolCalled, ToolReturned
from bakeoff.core.model import Reply, ToolCall
from bakeoff.core.text import duration
from bakeoff.core.trial import Trial
from bakeoff.tools.calculator import calculate

CASE = Case(
    id="1", prompt="37 boxes hold 48 pens each, and 26 pens are lost. How many are left?", expected="1750"
)
WORKING = "The boxes hold 37 * 48 = 1776 pens.\nThen 26 are lost, so 1776 - 26 = {0} are left.\nANSWER: {0}"
FILLERS = (
    "Plain words go on. ",
    "1",
    "12, ",
    " ",
    "(",
    "\\boxed{",
    "answer: ",
    "<think>",
    "one hundred ",
    "{} + 1 = 7\n",
)


def trial_of(reply: str) -> Trial:
    call = ToolCall(id="1", name="calculator", arguments={"expression": "37 * 48"})
    events = [
        ModelReplied(seq=1, reply=Reply(calls=(call,))),
        ToolCalled(seq=2, call=call),
        ToolReturned(seq=3, call=2, text="1776"),
        ModelReplied(seq=4, reply=Reply(text=reply)),
        Answered(seq=5, text=reply),
    ]
    return Trial(case="1", contender="react", status="ok", answer=reply, tool_calls=1, events=events)


async def scoring_seconds(trial: Trial, rounds: int) -> float:
    scorers = [registry.find("scorer", name).load()() for name in Dataset(name="", cases=[]).scorers]
    start = time.process_time()
    for _ in range(rounds):
        for scorer in scorers:
            await scorer.score(CASE, trial)
    return (time.process_time() - start) / rounds


def seconds(function, argument, rounds=1) -> float:
    start = time.process_time()
    for _ in range(rounds):
        function(argument)
    return (time.process_time() - start) / rounds


async def main() -> None:
    for name, answer in (("right", 1750), ("wrong", 1760)):
        trial = trial_of(WORKING.format(answer))
        await scoring_seconds(trial, 1)
        print(f"default scorers, {name} answer: {await scoring_seconds(trial, 1000) * 1000:.2f} ms")
    print(f"calculator, (37 * 48 - 26) / 4: {seconds(calculate, '(37 * 48 - 26) / 4', 1000) * 1000:.2f} ms")
    print("\nreply made of            extract 1 MB    10 MB   scorers 1 MB    10 MB")
    for filler in FILLERS:
        pieces = 10**7 // len(filler)
        text = (
            "".join(filler.replace("{}", str(n)) for n in range(pieces))
            if "{}" in filler
            else filler * pieces
        )
        replies = [text[: 10**6], text[: 10**7]]
        times = [seconds(extract, reply) for reply in replies]
        times += [await scoring_seconds(trial_of(reply), 1) for reply in replies]
        print("{!r:24} {:>12} {:>8} {:>14} {:>8}".format(filler, *map(duration, times)))


if __name__ == "__main__":
    asyncio.run(main())
