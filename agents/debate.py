"""Debate: several debaters answer alone, answer again after reading each other, and a judge decides."""

from typing import TypedDict

from langgraph.types import Command

from bakeoff.agents.conversation import Graph, single_reply
from bakeoff.agents.react import react
from bakeoff.core.agent import Agent, Attempt
from bakeoff.core.errors import GaveUp
from bakeoff.core.orders import FINAL_CHECK, without

DEBATER = (
    "You are one of several who work on this task. Give your reasons briefly, and then your answer. Call a tool "
    "whenever it is more reliable than you are. Change your mind for a better argument, never for a majority."
)
JUDGE = (
    "Several debaters have answered a task. Weigh their reasons, not their number, and give the right answer."
)


class _State(TypedDict):
    answers: list[str]
    rounds: int


def _listed(answers: list[str], own: int | None = None) -> str:
    return "\n\n".join(
        f"{'You' if place == own else f'Debater {place + 1}'} said:\n{answer}"
        for place, answer in enumerate(answers)
    )


async def _argue(debater: Attempt) -> str:
    return await react(debater, debater.options["prompt"])


async def _round(state: _State, attempt: Attempt) -> Command[str]:
    """The debaters take turns, because they share the trial's tools. Each reads only the round before."""
    answers, before = [], state["answers"]
    if (debaters := attempt.options["debaters"]) < 1:
        raise GaveUp("A debate needs at least one debater.")
    steps = attempt.steps_left
    for place in range(debaters):
        if place and not before and attempt.steps_left <= (steps - attempt.steps_left) / place:
            attempt.note(f"The model calls ran short, so only {place} of {debaters} debaters answered.")
            break
        heard = f"{_listed(before, place)}\n\nWeigh these answers, and do the task again:\n" if before else ""
        answers.append(await attempt.delegate(f"debater {place + 1}", heard + attempt.prompt, _argue))
    # Another round is held only if one as long as this would leave a call for the judge.
    again = (
        state["rounds"] + 1 < attempt.options["rounds"] and attempt.steps_left > steps - attempt.steps_left
    )
    return Command(update={"answers": answers, "rounds": state["rounds"] + 1}, goto="round" if again else ())


_GRAPH = Graph(_State, {"round": _round})


async def _work(attempt: Attempt) -> str:
    answers = (await _GRAPH.run(attempt, answers=[], rounds=0))["answers"]
    # The task comes last, because it ends with the form that the answer must take.
    task = f"{_listed(answers)}\n\nThe task:\n{without(FINAL_CHECK, attempt.prompt)}"
    return await attempt.delegate("judge", task, single_reply("judge_prompt"))


AGENT = Agent(
    _work, {"prompt": DEBATER, "judge_prompt": JUDGE, "debaters": 3, "rounds": 2}, roles=("debater", "judge")
)
