"""LangGraph graphs as people write them, and finding the answer in what an agent returns."""

import asyncio
import json
from dataclasses import dataclass

import pytest
from langchain_core.messages import AIMessage, HumanMessage
from pydantic import BaseModel

from bakeoff.core.errors import GaveUp, ProviderError, UserError
from bakeoff.core.trial import Limits
from bakeoff.engine.trial.recording.attempt import RecordingAttempt
from bakeoff.engine.trial.recording.calls import Calls
from bakeoff.engine.trial.user_code.agents import resolve_agent
from bakeoff.engine.trial.user_code.results import Unclear, answer_in
from tests.scripted.server import Say

START = """
import contextlib, os
from dataclasses import dataclass
from typing import TypedDict
from langchain_core.messages import AIMessage
from langgraph.checkpoint.base import BaseCheckpointSaver
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import MessagesState, StateGraph
from langgraph.types import interrupt

def chain(state, *nodes, context=None, **settings):
    builder = StateGraph(state, context_schema=context)
    builder.add_sequence([(f"n{n}", node) for n, node in enumerate(nodes)])
    return builder.set_entry_point("n0").compile(**settings)

def says(text):
    return {"messages": [AIMessage(str(text))]}

def state(**fields):
    return TypedDict("State", fields)

@dataclass
class Context:
    reply: str = "42"

@dataclass
class Needy:
    user: str
    question: str

class Counting(MessagesState):
    visits: int

class Asking(MessagesState):
    question: str

class Synchronous(BaseCheckpointSaver):
    "Like SqliteSaver, it has no async methods."
"""
CONTEXT = "graph = chain(MessagesState, lambda s, runtime: says(runtime.context.reply), context=Context)"


async def answers(bench, source, *prompts, choice=""):
    agent = resolve_agent(f"{bench.write('g.py', START + source)}:graph{choice}", bench.folder, {})
    calls, history, prompts = Calls({}, Limits(), 0, asyncio.Event()), [], prompts or ["Q"]
    for turn, prompt in enumerate(prompts):
        attempt = RecordingAttempt(
            calls, prompt, tuple(history), agent.options, turn, last=turn == len(prompts) - 1
        )
        history += [HumanMessage(prompt), AIMessage(await agent.work(attempt))]
    return [message.text for message in history[1::2]]


@pytest.mark.parametrize(
    ("source", "choice", "answer"),
    [
        (CONTEXT, "", "42"),
        (CONTEXT.replace("graph =", "graph = lambda tools:"), "", "42"),
        ("graph = chain(MessagesState, lambda s: says(42), checkpointer=Synchronous())", "", "42"),
        ("graph = chain(MessagesState, lambda s, runtime: says(runtime.store.search(())))", "", "[]"),
        ("graph = chain(state(question=str, docs=list, answer=str), lambda s: {'answer': s['question']})", "", "Q"),
        ("graph = chain(state(topic=str, joke=str), lambda s: {'joke': s['topic'] + '!'})", "#input=topic", "Q!"),
        ("graph = chain(state(query=str, a=str, b=str), lambda s: {'a': '1', 'b': '2'})", "#answer=b", "2"),
        ("@contextlib.asynccontextmanager\nasync def graph(config, runtime):\n"
         "    yield chain(MessagesState, lambda s: says([*config['configurable'], runtime.user]))",
         "", "['thread_id', None]"),
        ("from langgraph.func import entrypoint\n@entrypoint()\ndef graph(text: str): return text * 2", "", "QQ"),
    ],
    ids=range(9),
)  # fmt: skip
async def test_graphs_of_many_shapes_run(bench, source, choice, answer):
    assert await answers(bench, source, choice=choice) == [answer]


@pytest.mark.parametrize(
    ("source", "error", "told"),
    [
        ("graph = chain(MessagesState, lambda s: says('It may be 42'), says, interrupt_before=['n1'])",
         GaveUp, "paused"),
        ("graph = chain(MessagesState, lambda s: says(42), lambda s: interrupt('Sure?'))", GaveUp, "paused.*Sure"),
        ("graph = chain(state(question=str, answer=str), lambda s: {})", GaveUp, "no answer"),
        ("def graph(prompt):\n    if not prompt: return 1", GaveUp, "no answer"),
        ("def graph(prompt): print(42)", UserError, "no `return`"),
        ("def graph(prompt): yield 42", UserError, "yields"),
        ("def graph(prompt): return object()", UserError, "must return text"),
        ("graph = chain(state(topic=str, joke=str), says)", Unclear, "topic and joke.*#input=topic"),
        ("graph = chain(state(count=int), says)", Unclear, "takes the prompt"),
        ("graph = chain(Needy, says)", UserError, "needs the input user"),
        ("graph = chain(Asking, lambda s: says(s['question']))", UserError, "#input=question"),
        ("graph = chain(MessagesState, says, context=Needy)", UserError, "--set user="),
        ("graph = chain(MessagesState, lambda s, runtime: runtime.context['id'], context=state(id=str))",
         UserError, "--set id="),
    ],
    ids=range(13),
)  # fmt: skip
async def test_what_is_no_answer_is_told_from_what_can_never_run(bench, source, error, told):
    with pytest.raises(error, match=told):
        await answers(bench, source)


async def test_a_thread_lasts_through_the_turns_and_a_later_turn_answers_an_interrupt(bench):
    source = """
def node(s):
    visits = s.get("visits", 0) + 1
    return {"visits": visits} | says((visits, len(s["messages"]), visits == 2 and interrupt("Sure?")))
graph = chain(Counting, node, checkpointer=InMemorySaver())
"""
    for _ in range(2):
        assert await answers(bench, source, "a", "b", "yes") == ["(1, 1, False)", "Sure?", "(2, 3, 'yes')"]


@pytest.mark.parametrize("recovers", [False, True])
async def test_a_failure_of_its_own_model_is_an_error_although_it_is_returned_as_text(
    bench, server, recovers
):
    source = f"""
from langchain_ollama import ChatOllama
def node(s):
    for _ in range(2):
        with contextlib.suppress(Exception):
            return says(model.invoke("Hi").text)
    return says("The model call failed after 2 attempts")
model, graph = ChatOllama(model="scripted:1b", base_url="{server.url}"), chain(MessagesState, node)
"""
    server.script(Say(status=503), "42" if recovers else Say(status=503))
    if recovers:
        assert await answers(bench, source) == ["42"]
    else:
        with pytest.raises(ProviderError, match="503"):
            await answers(bench, source)


class Result(BaseModel):
    answer: int = 42
    confidence: float = 0.9


@dataclass
class Verdict:
    label: str = "spam"
    why: str = "It sells."


TALK = [HumanMessage("Q"), AIMessage("Returning answer=42 confidence=0.9")]


@pytest.mark.parametrize(
    ("result", "path", "answer"),
    [
        ({"messages": TALK, "structured_response": Result()}, None, "42"),
        ({"messages": TALK, "structured_response": Verdict()}, "structured_response.label", "spam"),
        ({"messages": TALK, "notes": "scratch"}, None, TALK[1].text),
        ({"messages": TALK[:1], "result": "42"}, None, "42"),
        ({"input": "Q", "output": "42"}, None, "42"),
        ({"role": "assistant", "content": "42"}, None, "42"),
        (Result(), None, "42"),
        (Result(), ".", '{"answer": 42, "confidence": 0.9}'),
        (["red", "blue"], None, '["red", "blue"]'),
        ({"answer": 0}, None, "0"),
    ],
)
def test_the_answer_is_the_result_that_the_agent_declares(result, path, answer):
    assert answer_in(result, "Q", path) == answer


@pytest.mark.parametrize(
    ("result", "path", "told"),
    [
        ({"messages": TALK, "structured_response": Verdict()}, None, "#answer=structured_response.label"),
        ({"messages": TALK, "result": "41"}, None, "result and messages"),
        ({"answer": 1, "output": 2}, None, "answer, output"),
        (Result(), "anwser", "no field 'anwser'"),
    ],
)
def test_an_unclear_answer_is_never_guessed(result, path, told):
    with pytest.raises(Unclear, match=told):
        answer_in(result, "Q", path)


def test_a_state_that_ends_in_a_pending_tool_call_is_no_answer():
    paused = AIMessage("It may be 42", tool_calls=[{"id": "1", "name": "check", "args": {}}])
    with pytest.raises(GaveUp):
        answer_in({"messages": [paused]}, "Q")


async def test_an_unclear_answer_stops_the_run_at_the_first_trial_and_a_choice_settles_it(bench):
    ref = bench.write("a.py", "def f(prompt): return {'total': 101, 'confidence': 0.9}") + ":f"
    run = await bench.run(ref, datasets=[bench.cases(3)])
    assert [(row.status, row.score) for row in bench.rows(run)] == [("error", None)]
    assert run.state == "stopped" and "#answer=total" in run.reason
    trial = await bench.trial(f"{ref}#answer=total")
    assert (trial.contender, trial.answer) == ("f", "101")


async def test_a_project_folder_runs_with_its_variables_and_its_context_as_options(bench):
    graphs = {"agent": "./src/shop/graph.py:graph", "other": {"path": "shop.graph:graph"}}
    bench.write(
        "support/langgraph.json", json.dumps({"graphs": graphs, "dependencies": ["."], "env": ".env"})
    )
    bench.write("support/.env", "SHOP_REPLY=reply.txt")
    bench.write("support/reply.txt", "forty-two")
    bench.write(
        "support/src/shop/graph.py", START.replace('"42"', 'open(os.environ["SHOP_REPLY"]).read()') + CONTEXT
    )
    with pytest.raises(UserError, match=r"support/langgraph\.json:agent or .*:other"):
        await bench.run("support")
    run = await bench.run(
        "support:agent", contenders=[{"agent": "./support:other", "options": {"reply": "41"}}]
    )
    assert {trial.contender: trial.answer for trial in bench.trials(run)} == {
        "support": "forty-two",
        "other": "41",
    }
    assert run.contenders[0].options == {"reply": "forty-two"}


@pytest.mark.parametrize(
    ("text", "ref", "told"),
    [
        ("{", "p", "not valid JSON"),
        ("[]", "p", "no valid 'graphs'"),
        ('{"graphs": {"a": 3}}', "p/langgraph.json", "no valid 'graphs'"),
        ('{"graphs": {"agent": "a.py:g"}}', "p:agnet", "Did you mean 'agent'"),
        ('{"graphs": {"agent": "./a.ts:g"}}', "p", "cmd:node"),
        ("", "./q", r"There is no .*langgraph\.json"),
    ],
)
async def test_a_project_that_cannot_be_read_is_refused(bench, text, ref, told):
    bench.write("p/langgraph.json", text)
    bench.write("q/notes.txt", "")
    with pytest.raises(UserError, match=told):
        await bench.run(ref)


async def test_a_function_names_its_roles_by_its_arguments(bench, server):
    source = """
    def debate(prompt, pro_model, judge_model):
        return judge_model.invoke(pro_model.invoke(prompt).text)
    """
    server.script("It is 42.", "ANSWER: 42")
    variant = {"agent": bench.write("d.py", source) + ":debate", "roles": {"judge": "ollama:plain:1b"}}
    trial = await bench.trial(contenders=[variant])
    assert {name: spend.calls for name, spend in trial.actors.items()} == {"pro": 1, "judge": 1}
    assert [request.model for request in server.requests] == ["scripted:1b", "plain:1b"]
