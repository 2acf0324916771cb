import pytest

from bakeoff.core.errors import UserError
from tests.bench import calculate, events, solve
from tests.scripted.server import Say

GRAPHS = """
import os
from langchain_core.tools import tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition

def loop(think, tools):
    graph = StateGraph(MessagesState)
    graph.add_node("think", think)
    graph.add_node("tools", ToolNode(tools))
    graph.add_edge(START, "think")
    graph.add_conditional_edges("think", tools_condition)
    graph.add_edge("tools", "think")
    return graph

def sync_nodes(model, tools):
    return loop(lambda state: {"messages": [model.bind_tools(tools).invoke(state["messages"])]}, tools).compile()

def async_nodes(llm, tools):
    async def think(state):
        return {"messages": [await llm.bind_tools(tools).ainvoke(state["messages"])]}
    return loop(think, tools)

def remembering(m, t):
    return async_nodes(m, t).compile(checkpointer=InMemorySaver())

def prebuilt(model, tools):
    from langgraph.prebuilt import create_react_agent
    return create_react_agent(model, tools, prompt="Be brief.")

def by_hand(model, tools):
    def plain(prompt):
        messages = [("user", prompt)]
        reply = model.bind_tools(tools).invoke(messages)
        results = [tools[0].invoke(call) for call in reply.tool_calls]
        return model.invoke([*messages, reply, *results])
    from langchain_core.runnables import RunnableLambda
    return RunnableLambda(lambda state: plain(state["messages"][-1].content))

def nested(model, tools):
    graph = StateGraph(MessagesState)
    graph.add_node("worker", sync_nodes(model, tools))
    graph.add_edge(START, "worker")
    return graph.compile()

@tool
def calculator(expression: str) -> str:
    "Multiplies."
    a, b = expression.split("*")
    return str(int(a) * int(b))
"""
OWN = {
    "ollama": """
from langchain_ollama import ChatOllama
graph = sync_nodes(ChatOllama(model="scripted:1b", base_url="URL"), [calculator])
""",
    "openai": """
from langchain_openai import ChatOpenAI
model = ChatOpenAI(model="scripted:1b", base_url="URL/v1", api_key="none", max_retries=0)
graph = async_nodes(model, [calculator]).compile()
""",
}


def story(trial):
    kinds = ("model_replied", "tool_called", "tool_returned")
    return [(event.actor, event.kind) for event in trial.events if event.kind in kinds]


def expected_story(actor):
    return [(actor, kind) for kind in ("model_replied", "tool_called", "tool_returned", "model_replied")]


@pytest.mark.filterwarnings("ignore:create_react_agent")
@pytest.mark.parametrize("name", ["sync_nodes", "async_nodes", "remembering", "prebuilt", "by_hand"])
async def test_a_graph_that_is_handed_model_and_tools_is_recorded_like_a_built_in(bench, server, name):
    server.script(calculate("6*7"), "ANSWER: 42")
    trial = await bench.trial(f"{bench.write('mine.py', GRAPHS)}:{name}")
    assert (trial.status, trial.contender, trial.tokens_out) == ("ok", name, 10), trial.problem
    assert story(trial) == expected_story("agent")
    assert (bench.score(trial).value, server.requests[1].last) == (1, "42")


async def test_a_sub_graph_is_credited_with_its_calls(bench, server):
    server.script(calculate("6*7"), "ANSWER: 42")
    trial = await bench.trial(f"{bench.write('mine.py', GRAPHS)}:nested")
    assert story(trial) == expected_story("worker")
    assert len(events(trial, "span_started")) == len(events(trial, "span_ended")) == 1


@pytest.mark.parametrize("provider", OWN)
async def test_a_compiled_graph_brings_its_model_and_tools_and_still_streams(bench, server, provider):
    file = bench.write("own.py", GRAPHS + OWN[provider].replace("URL", server.url))
    server.script(calculate("6*7"), "So the ANSWER: 42")
    run = await bench.run(f"{file}:graph", models=[])
    [trial] = bench.trials(run)
    assert story(trial) == expected_story("agent"), trial.problem
    assert (trial.tokens_in, trial.tokens_out, run.contenders[0].model) == (20, 10, None)
    assert "".join(e.text for e in events(trial, "streamed") if e.channel == "text") == "So the ANSWER: 42"


@pytest.mark.parametrize("provider", OWN)
@pytest.mark.parametrize(
    ("reply", "status"),
    [
        (Say(status=500), "error"),
        (Say("ANSWER: 42", finish="length"), "truncated"),
        (calculate("6*7"), "limit"),
    ],
)
async def test_outcomes_hold_for_an_agents_own_model(bench, server, provider, reply, status):
    file = bench.write("own.py", GRAPHS + OWN[provider].replace("URL", server.url))
    server.respond = lambda _: reply
    assert (await bench.trial(f"{file}:graph", limits={"steps": 2})).status == status


async def test_what_a_plain_function_spends_out_of_sight_is_unknown(bench):
    file = bench.write("plain.py", "async def guess(question):\n    return 42\n")
    trial = await bench.trial(f"{file}:guess")
    assert (bench.score(trial).value, trial.tokens_in, trial.cost_usd, trial.tool_calls) == (
        1,
        None,
        None,
        None,
    )


async def test_a_module_can_be_named_and_its_defaults_are_options(bench, server):
    source = """
    async def ask(prompt, model, style="plainly", api_key="a-long-secret-value"):
        return await model.ainvoke(f"{prompt} Answer {style}.")
    """
    bench.write("pack_for_options/asker.py", source)
    server.script("ANSWER: 42")
    run = await bench.run(
        contenders=[{"agent": "pack_for_options.asker:ask", "options": {"style": "in verse"}}]
    )
    assert server.requests[0].last.endswith("Answer in verse.")
    assert run.contenders[0].options == {"style": "in verse"}


@pytest.mark.parametrize("fault", ["1 / 0", "__import__('sys').exit(3)"])
async def test_an_exception_fails_its_trial_with_the_traceback_and_the_run_goes_on(bench, fault):
    source = f"async def shaky(prompt):\n    if 'is 1 ' in prompt:\n        {fault}\n    return '102'\n"
    run = await bench.run(f"{bench.write('shaky.py', source)}:shaky", datasets=[bench.cases(2)])
    first, second = bench.trials(run)
    assert (first.status, bench.score(first).value, bench.score(second).value) == ("failed", 0, 1)
    assert 'shaky.py", line 3' in events(first, "noted")[0].text


async def test_a_secret_in_an_exception_is_not_stored(bench, monkeypatch):
    monkeypatch.setenv("MY_API_KEY", "sk-very-secret-value")
    source = "import os\nasync def leaky(prompt):\n    raise ValueError(os.environ['MY_API_KEY'])\n"
    trial = await bench.trial(f"{bench.write('leaky.py', source)}:leaky")
    assert "very-secret" not in trial.model_dump_json()


async def test_code_that_hangs_loses_its_own_trial_and_no_other(bench):
    source = """
    import threading
    async def stuck(prompt):
        if "is 1 " in prompt:
            threading.Event().wait()
        return "102"
    """
    run = await bench.run(
        f"{bench.write('stuck.py', source)}:stuck", datasets=[bench.cases(2)], limits={"seconds": 1}
    )
    assert [(row.status, row.score) for row in bench.rows(run)] == [("limit", 0), ("ok", 1)]


async def test_an_agent_cannot_swallow_a_providers_failure(bench, server):
    source = """
    async def stoic(prompt, model):
        try:
            return await model.ainvoke(prompt)
        except Exception:
            return "ANSWER: 0"
    """
    server.respond = lambda _: Say(status=500)
    assert (await bench.trial(f"{bench.write('stoic.py', source)}:stoic")).status == "error"


async def test_a_changed_file_is_another_contender_and_cannot_continue_the_run(bench):
    first = await bench.run(bench.write("a.py", "async def f(prompt): return '1'") + ":f")
    second = await bench.run(bench.write("a.py", "async def f(prompt): return '2'") + ":f")
    assert first.contenders[0].id != second.contenders[0].id
    assert bench.trials(second)[0].answer == "2"
    with pytest.raises(UserError, match="has changed"):
        await bench.resume(first)


async def test_a_run_resumes_from_another_folder(bench, monkeypatch, tmp_path_factory):
    agent = bench.write("a.py", "async def f(prompt): return '102'") + ":f"
    run = await bench.run(agent, datasets=[bench.cases(2)], max_cases=1)
    monkeypatch.chdir(tmp_path_factory.mktemp("elsewhere"))
    assert [row.score for row in bench.rows(await bench.resume(run, max_cases=2))] == [0, 1]


@pytest.mark.parametrize(
    ("source", "ref", "told"),
    [
        ("", "absent.py:f", "There is no file"),
        ("def build(model, tools): ...", "a.py:biuld", "Did you mean 'build'"),
        ("def build(model, tools): ...", "a.py", "a.py:build"),
        ("\nimport no_such_package", "a.py:f", r"\(line 2\): ModuleNotFoundError"),
        ("def f(:", "a.py:f", "SyntaxError"),
        ("f = 3", "a.py:f", "is a int"),
        ("def f(prompt, database): ...", "a.py:f", "takes 'database'"),
    ],
)
async def test_code_that_cannot_be_an_agent_is_refused_with_the_reason(bench, source, ref, told):
    bench.write("a.py", source)
    with pytest.raises(UserError, match=told):
        await bench.run(ref)


TOOLS = '''
from math import sqrt

def stock(item: str, shelf: int = 1) -> dict:
    """How many there are."""
    return {"item": item, "count": 40 + shelf}

async def broken():
    raise OSError("no shelf")
'''


async def test_functions_are_tools(bench, server):
    calls = [
        ("stock", {"item": "pen", "shelf": "2"}),
        ("stock", {"item": "pen", "shelf": "top"}),
        ("broken", {}),
    ]
    server.script(Say(calls=calls), "ANSWER: 42")
    trial = await bench.trial("react", tools=[bench.write("shop.py", TOOLS)])
    assert server.requests[0].tools == ["calculator", "stock", "broken"]
    good, bad, broken = events(trial, "tool_returned")
    assert (good.text, good.failed, bad.failed, trial.status) == (
        '{"item": "pen", "count": 42}',
        False,
        True,
        "ok",
    )
    assert broken.text == "Error: OSError: no shelf"


async def test_a_users_tool_in_a_users_graph_is_recorded_once(bench, server):
    server.script(Say(calls=[("stock", {"item": "pen"})]), "ANSWER: 41")
    tools = [bench.write("shop.py", TOOLS) + ":stock"]
    assert story(
        await bench.trial(bench.write("mine.py", GRAPHS) + ":sync_nodes", tools=tools)
    ) == expected_story("agent")


SCORERS = """
def polite(answer):
    return "rude" not in answer

async def length(answer, unit=1):
    return len(answer) / unit, "characters"

def several(extracted, expected):
    return {"same": extracted == expected, "skipped": None}

def fragile(answer):
    return int(answer) > 0
"""


async def test_functions_are_scorers(bench, server):
    server.respond = solve
    refs = [
        f"{bench.write('marks.py', SCORERS)}:{name}" for name in ("polite", "length", "several", "fragile")
    ]
    settings = {"scorer_settings": {"length": {"unit": 2}}, "primary": "polite"}
    run = await bench.run("cot", datasets=[bench.cases(1)], scorers=refs, **settings)
    [row], measures = bench.rows(run), bench.store.scores.measures(run.id)
    scores = bench.store.scores.of(row.id)
    assert (row.score, scores["length"].value, scores["length"].reason, scores["same"].value) == (
        1,
        5.5,
        "characters",
        1,
    )
    assert (scores["skipped"].state, scores["fragile"].state) == ("not_applicable", "unscored")
    assert "ValueError" in scores["fragile"].reason
    assert (measures["polite"].unit, measures["length"].unit) == ("share", "number")


async def test_a_trial_without_an_answer_passes_no_function(bench, server):
    server.script(Say("so far", finish="length"))
    refs = [f"{bench.write('marks.py', SCORERS)}:{name}" for name in ("polite", "fragile")]
    trial = await bench.trial("cot", scorers=refs)
    assert (bench.score(trial, "polite").value, bench.score(trial, "fragile").value) == (0, 0)


async def test_structured_output_works_on_the_model_that_an_agent_is_handed(bench, server):
    source = """
    from pydantic import BaseModel

    class Result(BaseModel):
        value: int

    async def typed(prompt, model):
        return (await model.with_structured_output(Result).ainvoke(prompt)).value
    """
    server.script(Say(calls=[("Result", {"value": 42})]))
    trial = await bench.trial(bench.write("typed.py", source) + ":typed")
    assert (trial.answer, server.requests[0].tools) == ("42", ["Result"]), trial.problem


async def test_two_revisions_each_get_their_own_neighbours(bench):
    for folder, answer in (("v1", 41), ("v2", 42)):
        bench.write(f"{folder}/wording.py", f"ANSWER = '{answer}'")
        bench.write(f"{folder}/a.py", "from wording import ANSWER\nasync def f(prompt): return ANSWER")
    run = await bench.run("v1/a.py:f", "v2/a.py:f")
    assert {trial.contender: trial.answer for trial in bench.trials(run)} == {
        "f(v1/a)": "41",
        "f(v2/a)": "42",
    }
    bench.write("v2/wording.py", "ANSWER = 'forty-three'")
    assert (await bench.trial("v2/a.py:f")).answer == "forty-three"
    with pytest.raises(UserError, match="has changed"):
        await bench.resume(run)


async def test_neighbours_of_one_name_that_are_imported_late_are_kept_apart(bench):
    for folder in ("v1", "v2"):
        bench.write(f"{folder}/late_wording.py", f"ANSWER = '{folder}'")
        bench.write(
            f"{folder}/a.py", "def f(prompt):\n    import late_wording\n    return late_wording.ANSWER"
        )
    run = await bench.run("v1/a.py:f", "v2/a.py:f")
    assert [trial.answer for trial in bench.trials(run)] == ["v1", "v2"]
    with pytest.raises(UserError, match="inside a function"):  # scorers share bakeoff's process
        await bench.run("cot", scorers=["v1/a.py:f", "v2/a.py:f"])


async def test_a_file_in_a_package_may_import_relatively(bench):
    bench.write("src/own_pack/__init__.py", "")
    bench.write("src/own_pack/state.py", "ANSWER = '42'")
    file = bench.write("src/own_pack/graph.py", "from .state import ANSWER\ndef f(prompt): return ANSWER")
    assert (await bench.trial(f"{file}:f")).answer == "42"


async def test_a_servers_failure_outside_langchain_is_an_error_too(bench, server):
    source = f"import httpx\ndef f(prompt): httpx.get('{server.url}/absent').raise_for_status()"
    assert (await bench.trial(bench.write("raw.py", source) + ":f")).status == "error"


async def test_a_workers_report_in_a_user_message_is_the_answer(bench):
    source = "def f(messages): return {'messages': [*messages, ('user', 'ANSWER: 42')]}"
    assert bench.score(await bench.trial(bench.write("boss.py", source) + ":f")).value == 1


async def test_a_node_can_be_given_a_model_and_unsent_sampling_is_noted(bench, server):
    source = GRAPHS + "\ndef warm(model, tools):\n    return async_nodes(model.bind(temperature=1), [])\n"
    source = source.replace("llm.bind_tools(tools)", "llm")
    server.script("ANSWER: 42")
    variant = {"agent": bench.write("warm.py", source) + ":warm", "roles": {"think": "ollama:plain:1b"}}
    trial = await bench.trial(contenders=[variant])
    assert server.requests[0].model == "plain:1b"
    assert "temperature is not sent" in events(trial, "noted")[0].text
