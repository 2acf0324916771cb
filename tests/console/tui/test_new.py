"""Setting up a run."""

import shlex
import sys

from bakeoff.console.tui.preferences import initial_experiment, save_choices
from bakeoff.core.folders import data_folder
from bakeoff.engine.config.settings import validated
from tests.bench import MODEL, solve
from tests.console.tui.driver import QUESTION, SMALL, console
from tests.scripted.server import Say


async def test_one_key_starts_a_comparison_of_the_default_agents_on_a_model_that_was_found(bench):
    bench.server.respond = solve
    async with console(datasets=[bench.cases(1)]) as user:
        await user.sees(
            "Reasons step by step", "scripted:1b tools · thinks", "4 contenders × 1 case = 4 trials"
        )
        await user.sees("because Ollama is running", "No earlier run")
        await user.press("enter")
        await user.sees("4/4", "✓ done", "Case 1 of 1")
        await user.press("1")
        await user.sees("About 1s", "based on 4 earlier trials")
    assert [each.agent for each in bench.store.runs.get("r1").contenders] == [
        "cot",
        "react",
        "constrained",
        "multi_agent",
    ]


async def test_with_no_model_to_choose_the_screen_says_how_to_get_one(bench, monkeypatch):
    monkeypatch.setitem(sys.modules, "mistralrs", None)
    bench.server.stop()
    async with console(datasets=[bench.cases(1)]) as user:
        await user.sees("There is no default model")


async def test_a_model_that_may_cost_money_is_not_used_unasked(bench, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "a-made-up-key")
    bench.server.respond = solve
    async with console(SMALL, agents=["cot"], datasets=[bench.cases(1)]) as user:
        await user.press("enter")
        await user.sees("Its calls may cost")
        await user.press("n")
        assert not bench.store.runs.all()
        await user.press("r", "y")
        await user.sees("✓ 101")


async def test_choices_change_the_plan_and_the_command_and_are_there_at_the_next_start(bench):
    bench.server.respond = lambda _: "ANSWER: 1"
    async with console(SMALL, agents=["cot", "react"]) as user:
        await user.press("down", "down", "space")
        await user.click("sample")
        await user.type("0", "enter")
        await user.sees("Sample cannot be '0'")
        await user.type("2", "enter")
        await user.sees("1 contender × 2 cases = 2 trials")
        await user.press("y")
        assert shlex.split(user.app.clipboard) == [
            "bakeoff",
            "run",
            "--agent",
            "cot",
            "--model",
            MODEL,
            "--sample",
            "2",
        ]
        await user.press("T", "r")
        await user.sees("✓ done")
    async with console(SMALL, repeats=3) as user:
        await user.sees("1 contender × 2 cases × 3 repeats = 6 trials")
        assert user.app.theme == "bakeoff-light"


def test_what_was_asked_for_beats_what_was_remembered():
    save_choices(
        validated(QUESTION | {"agents": ["cot"], "sampling": {"temperature": 0.5, "top_k": 4}, "tag": "once"})
    )
    start = initial_experiment(validated({"datasets": ["wordproblems"], "sampling": {"top_k": 9}}))
    assert (start.agents, start.datasets, start.question, start.tag) == (
        ("cot",),
        ("wordproblems",),
        None,
        None,
    )
    assert (start.sampling.temperature, start.sampling.top_k) == (0.5, 9)


def test_a_remembered_file_that_is_gone_and_a_damaged_memory_are_passed_over():
    save_choices(
        validated({"datasets": ["gone.csv"], "answer_field": "x", "agents": ["gone.py:agent", "cot"]})
    )
    start = initial_experiment(validated({}))
    assert (start.datasets, start.answer_field, start.agents) == (("math30",), None, ("cot",))
    (data_folder() / "console.json").write_text('{"experiment": {"repeats": -')
    assert initial_experiment(validated({})) == validated({})


async def test_a_picked_file_is_previewed_as_it_was_understood_and_a_bad_one_is_explained(bench):
    bench.write("data/sums.csv", "Question;Answer;Level\nWhat is [b]1,5 + 1?;2,5;easy\n")
    bench.write("broken.jsonl", '{"question": "a", "answer": 1}\n{"question": ')
    async with console(SMALL) as user:
        await user.press("o")
        await user.type("dat", "enter", "enter")
        await user.sees("sums · 1 case", "4 contenders × 1 case")
        await user.press("v")
        await user.sees("What is [b]1,5 + 1? → 2.5", "easy 1")
        await user.press("escape", "o")
        await user.type("broken.jsonl", "enter")
        await user.sees("! broken.jsonl", "line 2")
    assert not bench.server.requests


async def test_an_agent_without_tools_is_warned_of_where_cases_need_them(bench):
    bench.write(
        "calls.jsonl",
        '{"question": "Add", "answer": 2, "reference_trajectory": [{"tool_name": "calculator", "tool_input": {}}]}',
    )
    async with console(datasets=["calls.jsonl"]) as user:
        await user.sees("cot uses no tools, and 1 of 1 cases need them")


async def test_a_model_is_pulled_into_ollama_and_a_wrong_name_is_explained(bench):
    async with console(models=[MODEL]) as user:
        await user.press("p")
        await user.type("nothing:1b", "enter")
        await user.sees("! ", "nothing:1b", without=["Pulling"])
        await user.press("p")
        await user.type("fresh:1b", "enter")
        await user.sees("■ fresh:1b", "8 contenders")


async def test_a_server_that_is_down_is_a_message_in_place(bench):
    bench.server.stop()
    async with console(**QUESTION) as user:
        await user.sees("○ ollama")
        await user.press("r")
        await user.sees("ollama serve")
        assert user.app.current_mode == "new"
    assert not bench.store.runs.all()


async def test_an_agent_of_the_users_own_races_on_a_typed_question(bench):
    bench.write("mine.py", "async def parrot(prompt):\n    return 'ANSWER: 42'\n")
    bench.write("faulty.py", "import nothing_of_the_kind\n")
    bench.server.respond = lambda _: "ANSWER: 41"
    async with console(agents=["cot"]) as user:
        await user.press("A")
        await user.type("faulty.py", "enter")
        await user.sees("faulty.py could not be imported")
        await user.press("A")
        await user.type("mine.py", "enter", "enter")
        await user.sees("■ mine.py:parrot")
        await user.press("a")
        await user.type("What is 6 times 7?", "enter")
        await user.type("42", "enter")
        await user.sees("parrot", "✓ 42", "✗ 41", "What is 6 times 7?")
        await user.press("1")
        await user.sees("● math30", "2 contenders × 30 cases")
    assert initial_experiment(validated({})).question is None


async def test_one_key_runs_a_shootout_of_all_models_which_ends_ranked(bench, monkeypatch):
    monkeypatch.setattr(
        "bakeoff.engine.run.shootout.validated", lambda given: validated(given | {"max_cases": 1})
    )
    call = Say(calls=[("get_weather", {"city": "Lisbon"})], work_seconds=(0.1, 0.1))
    bench.server.respond = lambda request: call if request.tools else "Perhaps."
    async with console(models=[MODEL]) as user:
        await user.sees("s shootout", "plain:1b")
        await user.press("s")
        await user.sees("1 case on scripted:1b and plain:1b")
        await user.press("y")
        await user.sees("done")
        await user.press("4")
        await user.sees("Writes", "scripted:1b scored best")
