"""CPU time of the trajectory metrics, without any model. Run: python -m benchmarks.judging"""

import asyncio
import time

from bakeoff.core import registry
from bakeoff.core.events import ModelReplied, ToolCalled, ToolReturned
from bakeoff.core.judge import NoVerdict
from bakeoff.core.model import Reply, ToolCall
from bakeoff.core.text import duration
from bakeoff.core.trial import Trial
from bakeoff.scoring.judge.prompt import prompt_for
from bakeoff.scoring.metrics import SCORERS
from bakeoff.scoring.metrics.conduct import ConductScorer
from benchmarks.scoring import CASE, WORKING, trial_of


class CountingJudge:
    """Builds each prompt for a 32k context, as the count before a scoring does."""

    name, calls = "none", 0

    async def ask(self, instructions, material, form):
        prompt_for(instructions, material, form, 90_000)
        self.calls += 1
        raise NoVerdict


def long_trial(steps: int) -> Trial:
    """Each step has a result of 4 kB."""
    events = []
    for number in range(steps):
        call, seq = ToolCall(id="1", name="shell", arguments={"command": f"cat {number}.py"}), 3 * number
        events += [
            ModelReplied(seq=seq + 1, reply=Reply(text=f"I will read file {number}.", calls=(call,))),
            ToolCalled(seq=seq + 2, call=call),
            ToolReturned(seq=seq + 3, call=seq + 2, text=f"line {number}\n".ljust(40) * 100, failed=None),
        ]
    return Trial(case="1", contender="a", status="ok", answer="Done.", events=events)


async def conduct_seconds(trial: Trial, rounds: int) -> float:
    scorer = ConductScorer()
    await scorer.score(CASE, trial)
    start = time.process_time()
    for _ in range(rounds):
        await scorer.score(CASE, trial)
    return (time.process_time() - start) / rounds


async def main() -> None:
    print(
        f"conduct, an ordinary trial: {await conduct_seconds(trial_of(WORKING.format(1750)), 2000) * 1000:.3f} ms"
    )
    for steps in (100, 1000):
        trial, judge = long_trial(steps), CountingJudge()
        conduct, start = await conduct_seconds(trial, 3), time.process_time()
        for name in SCORERS[1:]:
            await asyncio.gather(
                registry.find("scorer", name).load()().score(CASE, trial, judge), return_exceptions=True
            )
        prompts = duration(time.process_time() - start)
        print(
            f"{steps:,} steps: conduct {duration(conduct)}; {judge.calls:,} prompts for the judge {prompts}"
        )


if __name__ == "__main__":
    asyncio.run(main())
