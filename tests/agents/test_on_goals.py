import json
import threading

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bakeoff.agents.orchestrator import PLANNER, VERIFIER, BadPlan, read_plan
from bakeoff.agents.single import SUMMARISER
from tests.bench import calculate, events
from tests.scoring.goals.working import GOAL, RIGHT, call, plan, verify, write
from tests.scripted.server import Say


def spans(trial):
    return [event.recipient for event in events(trial, "span_started")]


async def test_single_goes_on_from_a_summary_and_reaches_the_goal(sandbox, bench, server):
    long = write({"twice.py": RIGHT + "# padding\n" * 40})
    long.usage = (1500, 200)
    server.script(long, Say("I wrote twice.py.", usage=(400, 9)), verify(), "Done.")
    trial = await bench.trial("single", datasets=[bench.write("goal.md", GOAL)], sampling={"context": 2000})
    _, summarising, after, _ = server.requests
    assert (summarising.system, summarising.tools) == (SUMMARISER, [])
    assert "padding" in summarising.last
    assert "I wrote twice.py." in after.last
    assert "double(n)" in after.last
    assert "padding" not in json.dumps(after.messages)
    assert (spans(trial), trial.actors["summariser"].tokens_in, trial.tokens_in) == (
        ["summariser"],
        400,
        1920,
    )
    assert (bench.score(trial).value, bench.score(trial, "verified").value) == (1, 1)


@pytest.mark.parametrize(
    ("tokens", "options", "summaries"),
    [(790, {}, 0), (800, {}, 1), (800, {"context": 2000}, 0), (500, {"summarise_at": 0.5}, 1)],
)
async def test_single_summarises_at_four_fifths_of_the_context(bench, server, tokens, options, summaries):
    server.script(Say("Thinking. " * 40, calls=calculate("6*7").calls, usage=(tokens - 5, 5)))
    server.respond = lambda _: "ANSWER: 42"
    trial = await bench.trial(
        contenders=[{"agent": "single", "options": options}], sampling={"context": 1000}
    )
    assert (len(spans(trial)), bench.score(trial).value) == (summaries, 1)


async def test_single_estimates_its_history_where_the_server_counts_no_tokens(bench, server):
    server.script(Say("Thinking. " * 900, calls=calculate("6*7").calls, usage=None), "", "ANSWER: 42")
    await bench.trial("single", sampling={"context": 1000})
    assert len(server.requests[1].last) < 2100
    assert "Result: 42" in server.requests[2].last  # the summary was empty, so the log's end stands in


async def test_the_orchestrator_runs_independent_parts_together_and_hands_results_on(sandbox, bench, server):
    both = threading.Barrier(2, timeout=30)
    files = {"Write base": {"base.py": "TWO = 2\n"}, "Write notes": {"notes.md": "Hi"}}
    files["Write twice"] = {"twice.py": "from base import TWO\ndef double(n):\n    return TWO * n\n"}

    def respond(request):
        task, began = request.messages[1]["content"], request.messages[-1]["role"] == "tool"
        if request.system == PLANNER:
            return plan(("Write twice", [2]), ("Write base", []), ("Write notes", []))
        if request.system == VERIFIER:
            return "All there." if began else verify()
        part = task.rpartition("\n")[2]
        if not began and part != "Write twice":
            both.wait()
        return f"Finished: {part}." if began else write(files[part])

    server.respond = respond
    trial = await bench.trial("orchestrator", datasets=[bench.write("goal.md", GOAL)], concurrency=4)
    assert spans(trial) == ["planner", "worker 2", "worker 3", "worker 1", "verifier"]
    dependent, verifier = (event.text for event in events(trial, "span_started")[3:])
    assert ("Finished: Write base." in dependent, "Finished: Write notes." in dependent) == (True, False)
    assert verifier.count("Finished:") == 3
    assert (trial.answer, bench.score(trial).value, trial.actors["worker 1"].calls) == ("All there.", 1, 2)


@pytest.mark.parametrize(
    ("bad", "told"),
    [
        (plan(("A", [2]), ("B", [1])), "cycle"),
        (plan(("A", [7])), "needs 7"),
        ("First I would multiply.", "not a JSON object"),
        (Say(plan(("A", [])), finish="length"), "cut off"),
        (plan(*[("A", [])] * 9), "at most 8"),
        ('[{"task": "A", "tools": ["calculater"]}]', "Did you mean 'calculator'?"),
    ],
)
async def test_a_bad_plan_is_asked_for_again(bench, server, bad, told):
    server.script(bad, f"Here:\n```json\n{plan(('Multiply', []))}\n```", calculate("6*7"), "42", "ANSWER: 42")
    trial = await bench.trial("orchestrator")
    assert told in server.requests[1].last
    assert (spans(trial), bench.score(trial).value) == (["planner", "planner", "worker 1", "verifier"], 1)


async def test_the_orchestrator_gives_up_after_three_bad_plans(bench, server):
    server.respond = lambda _: plan(("A", [1]))
    trial = await bench.trial("orchestrator")
    assert (trial.status, trial.model_calls) == ("failed", 3)


async def test_a_worker_has_only_the_tools_of_its_sub_task(sandbox, bench, server):
    steps = '[{"task": "Look", "tools": ["read_file"]}]'
    server.script(steps, call("write_file", path="twice.py", content=RIGHT), "Tried.", "Done.")
    trial = await bench.trial("orchestrator", datasets=[bench.write("goal.md", GOAL)])
    assert server.requests[1].tools == ["read_file"]
    assert "not yours" in server.requests[2].last
    assert [(each.actor, each.failed) for each in events(trial, "tool_returned")] == [("worker 1", True)]
    assert bench.score(trial, "cause").label == "missing file"


async def test_workers_share_one_budget(bench, server):
    server.script(plan(("A", []), ("B", [])))
    server.respond = lambda _: calculate("6*7")
    trial = await bench.trial("orchestrator", limits={"steps": 4})
    assert (trial.status, len(events(trial, "model_called"))) == ("limit", 4)
    assert len(events(trial, "span_ended")) == len(spans(trial))


_VALUES = (
    st.integers(0, 3) | st.sampled_from(["a", "", None, True, {}]) | st.lists(st.integers(0, 3), max_size=2)
)


@given(
    st.lists(
        st.fixed_dictionaries(
            {"task": st.just("Do")}, optional=dict.fromkeys(["id", "needs", "tools", "why"], _VALUES)
        ),
        max_size=3,
    )
)
def test_a_plan_that_is_accepted_can_be_carried_out(steps):
    try:
        left = read_plan(json.dumps(steps), [], 8)
    except BadPlan:
        return
    done = set()
    for _ in left:
        done |= {step.id for step in left if set(step.needs) <= done}
    assert len(done) == len(steps)
