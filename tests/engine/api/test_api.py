import asyncio
import functools
import json
import re
import signal
import sqlite3
import subprocess
import sys
import threading
import types

import pytest
from langgraph.graph import START, MessagesState, StateGraph

import bakeoff
from bakeoff.core.experiment import Experiment
from bakeoff.engine.api.arguments import ResumeSettings, RunSettings, ScoreSettings
from bakeoff.engine.config.flags import CHANGEABLE, RESCORING
from bakeoff.engine.trial.user_code.in_memory import content_hash
from tests.bench import MODEL, events, solve
from tests.conftest import ROOT
from tests.scripted.server import Say

CASES = [{"question": f"What is {n} + 100?", "answer": n + 100} for n in (1, 2, 3)]


def saying(number):
    def answer(prompt):
        return f"ANSWER: {number}"

    return answer


def say(prompt, number):
    return f"ANSWER: {number}"


class Sayer:
    def __init__(self, number):
        self.number = number

    async def __call__(self, prompt):
        return f"ANSWER: {self.number}"


def graph_saying(number):
    builder = StateGraph(MessagesState)
    builder.add_node("say", lambda state: {"messages": [("assistant", f"ANSWER: {number}")]})
    return builder.add_edge(START, "say").compile()


FORMS = {
    "answer,number=101": saying,
    "agent,number=101": lambda number: lambda prompt: f"ANSWER: {number}",
    "say,number=101": lambda number: functools.partial(say, number=number),
    "Sayer,number=101": Sayer,
    "graph": graph_saying,
}
forms = pytest.mark.parametrize(("label", "make"), FORMS.items(), ids=list(FORMS))


def rows(run, *names):
    with bakeoff.open_store() as results:
        return [tuple(row[name] for name in names) for row in results.rows(run)]


@forms
async def test_two_callables_of_one_kind_are_two_contenders(label, make):
    run = await bakeoff.run(agents=[make(101), make(102)], cases=CASES[:1])
    first, second = run.contenders
    assert (first.label, first.id != second.id) == (label, True)
    assert rows(run, "contender", "correct") == [(first.label, True), (second.label, False)]


@forms
async def test_resume_takes_the_same_code_made_anew_and_refuses_other_code(label, make):
    run = await bakeoff.run(agents=[make(101)], cases=CASES[:1])
    with pytest.raises(bakeoff.UserError, match="has changed since that run began"):
        await bakeoff.resume(run, agents=[make(102)], repeats=2)
    await bakeoff.resume(run, agents=[make(101)], repeats=2)
    assert rows(run, "repeat", "correct") == [(0, True), (1, True)]


async def test_a_mapping_names_the_contenders(server):
    server.respond = solve
    run = await bakeoff.run(agents={"mine": saying(101), "baseline": "cot"}, cases=CASES[:1], models=MODEL)
    assert [each.label for each in run.contenders] == ["mine", "baseline"]
    assert dict(rows(run, "contender", "correct")) == {"mine": True, "baseline": True}


async def test_an_agent_that_changes_itself_while_running_resumes_until_the_user_changes_it():
    seen = []

    def counting(prompt):
        seen.append(prompt)
        return "ANSWER: 101"

    run = await bakeoff.run(agents=counting, cases=CASES[:1])
    await bakeoff.resume(run, agents=counting, repeats=2)
    assert len(seen) == 2
    seen.append("by hand")
    with pytest.raises(bakeoff.UserError, match="has changed"):
        await bakeoff.resume(run, agents=counting, repeats=3)


def test_the_hash_covers_globals_helpers_and_unreadable_values():
    def defined(prompt, helper="PROMPT"):
        known = {"__name__": "__main__"}
        exec(f"PROMPT = {prompt!r}\ndef helper(): return {helper}\ndef agent(prompt): return helper()", known)
        return content_hash(known["agent"])

    assert defined("a") == defined("a")
    assert len({defined("a"), defined("b"), defined("a", "PROMPT * 2")}) == 3
    one, other = sqlite3.connect(":memory:"), sqlite3.connect(":memory:")
    assert content_hash(saying(one)) == content_hash(saying(one)) != content_hash(saying(other))
    one.close()
    other.close()


SCRIPT = """
import sys
from langchain_openai import ChatOpenAI
from langgraph.graph import START, MessagesState, StateGraph
import bakeoff

llm, words = ChatOpenAI(model="scripted:1b", api_key="x"), {"a", "b", "c", "d"}
builder = StateGraph(MessagesState).add_node("ask", lambda state: {"messages": [llm.invoke(sorted(words))]})
mine = builder.add_edge(START, "ask").compile()
if sys.argv[1] == "run":
    bakeoff.run_sync(agents=mine, cases=[{"question": "What is 6 times 7?", "answer": 42}])
else:
    bakeoff.resume_sync(agents=mine, repeats=2)
"""


def test_a_scripts_graph_with_its_own_model_resumes_in_another_process(server):
    server.respond = lambda _: "ANSWER: 42"
    for step in ("run", "resume"):
        done = subprocess.run(
            [sys.executable, "-c", SCRIPT, step], capture_output=True, text=True, check=False
        )
        assert done.returncode == 0, done.stderr
    assert rows("last", "contender", "correct") == [("mine", True)] * 2


async def test_a_partial_keeps_the_model_that_it_was_given():
    def ask(prompt, model):
        return model.text

    run = await bakeoff.run(
        agents=functools.partial(ask, model=types.SimpleNamespace(text="101")), cases=CASES[:1]
    )
    assert rows(run, "model", "correct") == [(None, True)]


async def test_a_secret_that_a_callable_holds_is_not_stored(tmp_path):
    def ask(prompt, api_key):
        return "ANSWER: 101"

    await bakeoff.run(agents=[functools.partial(ask, api_key=f"sk-private-{n}") for n in (1, 2)], cases=CASES)
    assert {label for (label,) in rows("last", "contender")} == {"ask", "ask#2"}
    assert not any(
        b"sk-private" in file.read_bytes() for file in tmp_path.glob("bakeoff.db*") if file.is_file()
    )


async def test_any_callable_is_a_tool(server):
    def scale(value: int, by: int):
        """Multiplies a value."""
        return value * by

    class Negate:
        async def __call__(self, value: int):
            return -value

    names = ["scale", "scale_2", "Negate", "tool"]
    server.script(Say(calls=[(name, {"value": 5}) for name in names]), "ANSWER: 101")
    tools = [
        functools.partial(scale, by=2),
        functools.partial(scale, by=3),
        Negate(),
        lambda value: value + 1,
    ]
    run = await bakeoff.run(agents="react", models=MODEL, tools=tools, cases=CASES[:1])
    with bakeoff.open_store() as results:
        [trial] = results.trials(run)
    assert [event.text for event in events(trial, "tool_returned")] == ["10", "15", "-5", "6"]
    offered = {tool.name: tool for tool in events(trial, "model_called")[0].tools}
    assert offered["scale"].description == "Multiplies a value."
    assert offered["scale"].parameters["properties"] == {"value": {"type": "integer"}}


async def test_any_callable_is_a_scorer_and_a_later_one_replaces_its_namesake():
    def equals(extracted, expected):
        return extracted == expected

    agent, seen = saying(101), []
    scorers = {"is_7": functools.partial(equals, expected="7"), "long": lambda answer: len(answer) > 99}
    run = await bakeoff.run(agents=agent, cases=CASES[:1], scorers=scorers)
    assert [(scores["is_7"], scores["long"]) for (scores,) in rows(run, "scores")] == [(0, 0)]
    scorers["long"] = lambda answer: len(answer) > 3
    result = await bakeoff.score(run, scorers={"long": scorers["long"]}, progress=seen.append)
    assert [(each.measure.name, each.mean) for each in result.scores] == [("long", 1)]
    assert [(each.step, each.done, each.total) for each in seen] == [("scoring", 1, 1)]
    await bakeoff.resume(run, agents=agent, scorers=scorers, repeats=2)
    assert [scores["long"] for (scores,) in rows(run, "scores")] == [1, 1]


async def test_dicts_are_read_as_a_file_is(bench):
    given = [{"Question": "Which is red?", "choices": ("sky", "rose"), "answer": "rose", "topic": "colour"}]
    from_file = await bakeoff.run(agents=saying("B"), datasets=bench.write("f.json", json.dumps(given)))
    in_memory = await bakeoff.run(agents=saying("B"), cases=given)
    assert bench.store.runs.cases(in_memory.id) == bench.store.runs.cases(from_file.id)
    assert rows(in_memory, "correct") == [(True,)]


@pytest.mark.parametrize(
    ("prompt", "expected", "answer"),
    [("Reverse cat.", "tac", "tac"), ("Which is red?\nA. sky\nB. rose", "B", "B) rose")],
)
async def test_the_reference_decides_the_type_of_a_case(prompt, expected, answer):
    cases = [bakeoff.Case(id="a", prompt=prompt, expected=expected)]
    assert rows(await bakeoff.run(agents=saying(answer), cases=cases), "correct") == [(True,)]


async def test_cases_and_datasets_are_used_as_given():
    cases = [bakeoff.Case(id=name, prompt=f"Say {name}.", expected="101") for name in "ab"]
    assert rows(await bakeoff.run(agents=saying(101), cases=cases), "case") == [("a",), ("b",)]
    run = await bakeoff.run(agents=saying(1), cases=bakeoff.Dataset(name="mine", cases=cases), max_cases=1)
    assert (run.dataset, run.cases) == ("mine", 1)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"cases": []}, "cases= is empty"),
        ({"cases": "cases.csv"}, "A file goes in datasets="),
        ({"cases": ["What?"]}, "cases= holds str"),
        ({"cases": [CASES[0], {"question": "And?"}]}, "cases, item 2: the answer"),
        ({"cases": [bakeoff.Case(id="a", prompt="?")] * 2}, "Two cases have the id 'a'"),
        ({"cases": CASES, "datasets": "math30"}, "Leave one out"),
        ({"datasets": CASES}, "as cases="),
        ({"agents": [{"a"}]}, "is a set. An agent is"),
        ({"tools": {"two words": saying(1)}}, "cannot name a tool"),
        ({"scheduler": "tcp://127.0.0.1:0"}, "Workers cannot load 'answer'"),
    ],
)
async def test_bad_input_is_explained(settings, message):
    with pytest.raises(bakeoff.UserError, match=message):
        await bakeoff.run(**{"agents": saying(1)} | settings)


async def test_more_cases_must_be_passed_again():
    run = await bakeoff.run(agents=saying(101), cases=CASES, max_cases=1)
    with pytest.raises(bakeoff.UserError, match="pass them all again"):
        await bakeoff.resume(run, agents=saying(101), max_cases=3)
    with pytest.raises(bakeoff.UserError, match="takes no 'models'"):
        await bakeoff.resume(run, models=MODEL)
    assert (await bakeoff.resume(run, agents=saying(101), cases=CASES, max_cases=3)).cases == 3


def test_the_command_line_resumes_stored_cases_and_importable_code_but_no_closure(cli):
    bakeoff.run_sync(contenders=[{"agent": constant}], cases=CASES)
    assert cli("resume", "r1", "--repeats", 2).code == 0
    assert len(rows("r1", "case")) == 6
    bakeoff.run_sync(agents=saying(1), scorers={"any": lambda answer: True}, cases=CASES)
    refused = cli("resume", "r2")
    assert refused.code == 2
    assert "passed from Python and is not stored: answer, any" in " ".join(refused.err.split())
    assert "objects that were passed from Python" in cli("export", "r2", "--format", "md").out
    scored = cli("score", "r2")
    assert (scored.code, "The scorer any is left out" in scored.err) == (0, True)


def constant(prompt):
    return "ANSWER: 101"


async def test_progress_is_told_of_each_trial_also_by_a_blocking_call_inside_a_running_loop():
    seen = []
    run = bakeoff.run_sync(agents=saying(102), cases=CASES, progress=seen.append)
    told = [(at.run, at.done, at.total, at.trial.case, at.scores["correct"].value) for at in seen]
    assert told == [(run.id, 1, 3, "1", 0), (run.id, 2, 3, "2", 1), (run.id, 3, 3, "3", 0)]


def test_an_exception_in_the_progress_callback_stops_the_run_which_then_resumes():
    with pytest.raises(ZeroDivisionError):
        bakeoff.run_sync(agents=saying(101), cases=CASES, progress=lambda _: 1 / 0)
    assert bakeoff.resume_sync(agents=saying(101)).state == "done"
    assert rows("last", "status").count(("ok",)) == 3


def test_ctrl_c_keeps_the_finished_trials_and_says_how_to_resume():
    asked = []

    async def agent(prompt):
        asked.append(prompt)
        if len(asked) == 2:
            signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
            await asyncio.Event().wait()
        return "ANSWER: 101"

    with pytest.raises(KeyboardInterrupt) as interrupt:
        bakeoff.run_sync(agents=agent, cases=CASES)
    assert 'resume_sync("r1"' in interrupt.value.__notes__[0]
    assert rows("r1", "status") == [("ok",), ("cancelled",)]
    assert (bakeoff.resume_sync(agents=agent).state, len(asked)) == ("done", 4)


async def test_results_show_as_tables_with_the_users_text_escaped(tmp_path):
    db = tmp_path / "own.db"
    run = await bakeoff.run(agents={"<b>one</b>": saying(101)}, cases=CASES, db=db)
    with bakeoff.open_store(db) as results:
        shown = [run, bakeoff.compare(run), await bakeoff.score(run), results.runs(), results.rows()]
    for result in shown:
        assert "<table>" in result._repr_html_()
        assert "&lt;b&gt;one" in result._repr_html_() and "<b>" not in result._repr_html_()
        assert r" \<b\>one\</b\> |" in result._repr_markdown_()


def test_the_typed_keywords_are_the_settings_that_each_call_takes():
    assert RunSettings.__annotations__.keys() == {*Experiment.model_fields, "cases"}
    assert ResumeSettings.__annotations__.keys() == {
        *CHANGEABLE,
        "agents",
        "contenders",
        "tools",
        "scorers",
        "cases",
    }
    assert ScoreSettings.__annotations__.keys() >= set(RESCORING)


def test_the_exported_types_load_without_the_engine():
    names = "Agent, Attempt, Case, Dataset, Measure, Score, Scorer"
    code = f"import sys; from bakeoff import {names}; sys.exit('bakeoff.engine' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
    assert all(getattr(bakeoff, name).__name__ == name for name in bakeoff.__all__)


def test_the_example_of_the_python_page_runs(server, capsys):
    server.respond = lambda _: "ANSWER: 42"
    code = re.search(r"```python\n(.*?)```", (ROOT / "docs/reference/python.md").read_text(), re.S)[1]
    exec(code.replace("ollama:qwen3:8b", MODEL), {"__name__": "__main__"})
    assert "12 of 12" in capsys.readouterr().out
