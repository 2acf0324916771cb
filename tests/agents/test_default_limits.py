"""No design loses to a default limit."""

import pytest

from bakeoff.agents.orchestrator import PLANNER, WORKER
from bakeoff.core.experiment import Experiment
from bakeoff.core.family import with_default_limits
from tests.bench import calculate
from tests.scoring.goals.working import GOAL, RIGHT, call, plan, verify, write


def calculations(count):
    def respond(request):
        done = sum(message["role"] == "tool" for message in request.messages)
        return calculate("6*7") if request.tools and done < count else "ANSWER: 42"

    return respond


@pytest.mark.parametrize(
    ("datasets", "given", "steps", "seconds"),
    [
        (["cases.csv"], {}, 20, 600),
        (["math30", "cases.csv"], {}, 60, 600),
        (["support"], {}, 60, 600),
        (["research", "goals"], {}, 120, 1800),
        (["mine.md"], {"seconds": 60}, 120, 60),
        (["town.geojson"], {"steps": 20}, 20, 1800),
    ],
)
def test_the_datasets_set_the_limits_that_the_user_did_not(datasets, given, steps, seconds):
    limits = with_default_limits(Experiment(datasets=datasets, limits=given)).limits
    assert (limits.steps, limits.seconds) == (steps, seconds)


async def test_a_debate_on_the_longest_word_problems_is_held_in_full(bench, server):
    server.respond = calculations(8)
    trial = await bench.trial("debate", datasets=["wordproblems"], max_cases=1)
    assert (trial.status, trial.model_calls) == ("ok", 6 * 9 + 1)


@pytest.mark.parametrize(("agent", "count", "calls"), [("debate", 8, 19), ("reflect", 9, 10)])
async def test_with_twenty_calls_a_design_does_less_and_still_answers(bench, server, agent, count, calls):
    server.respond = calculations(count)
    trial = await bench.trial(agent)
    assert (trial.status, trial.model_calls) == ("ok", calls)


async def test_the_orchestrator_finishes_a_goal_of_many_parts(sandbox, bench, server):
    def respond(request):
        done = sum(message["role"] == "tool" for message in request.messages)
        if request.system == PLANNER:
            return plan(*((f"Part {n}", [n - 1] * (n > 1)) for n in range(1, 8)))
        if request.system == WORKER:
            return [write({"twice.py": RIGHT}), call("read_file", path="twice.py"), "Written."][done]
        return "Done." if done else verify()

    server.respond = respond
    trial = await bench.trial("orchestrator", datasets=[bench.write("goal.md", GOAL)])
    assert (trial.status, trial.model_calls, bench.score(trial).value) == ("ok", 24, 1)
