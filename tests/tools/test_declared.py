import json

import pytest

from bakeoff.core.errors import ToolError, UserError
from bakeoff.core.experiment import Selection
from bakeoff.datasets.load import load
from bakeoff.tools.declared import DeclaredTool, tools_in
from tests.bench import events
from tests.scripted.server import Say

SCHEMA = {"type": "object", "properties": {"order": {"type": "string"}}, "required": ["order"]}
LOOKUP = {
    "name": "lookup",
    "parameters": SCHEMA,
    "results": [{"arguments": {"order": 7}, "result": {"kg": 3}}],
}
SHARED = """
title: Orders
tools:
  - name: lookup
    parameters: {type: object, properties: {order: {type: string}}}
    results:
      - {arguments: {order: A7}, result: {kg: 3}}
  - name: refund
cases:
  - {question: How heavy is A7, answer: 3}
"""


def read(tmp_path, name, text):
    (tmp_path / name).write_text(text)
    return load(Selection(datasets=(name,)))


def row(tools):
    return json.dumps({"question": "How heavy?", "answer": 3, "tools": tools})


@pytest.mark.parametrize("order", [7, 7.0, "7", " 7"])
async def test_a_result_is_found_however_its_argument_is_written(order):
    assert await DeclaredTool(**LOOKUP).call({"order": order, "other": 1}) == '{"kg": 3}'


async def test_other_arguments_get_the_general_result_or_else_an_error():
    assert await DeclaredTool(**LOOKUP, result="Unknown.").call({"order": 8}) == "Unknown."
    with pytest.raises(ToolError, match="Nothing was found"):
        await DeclaredTool(**LOOKUP).call({"order": 8})


@pytest.mark.parametrize(
    "tool",
    [
        {"name": "lookup", "parameters": SCHEMA},
        {"type": "function", "function": {"name": "lookup", "parameters": SCHEMA, "strict": True}},
        {"name": "lookup", "input_schema": SCHEMA},
        {"name": "lookup", "inputSchema": SCHEMA},
    ],
)
@pytest.mark.parametrize("cell", [list, json.dumps, repr])
def test_tools_are_read_as_each_provider_writes_them(tmp_path, tool, cell):
    [case] = read(tmp_path, "cases.jsonl", row(cell([tool]))).cases
    assert tools_in(case.environment) == [DeclaredTool(name="lookup", parameters=SCHEMA)]
    assert (list(case.environment), case.labels) == (["declared"], {})


def test_a_column_that_only_names_tools_stays_a_label(tmp_path):
    [case] = read(tmp_path, "cases.csv", "question,answer,tools\nHow heavy?,3,web browser\n").cases
    assert case.labels == {"tools": "web browser"}


@pytest.mark.parametrize(
    ("tools", "complaint"),
    [
        ([LOOKUP, LOOKUP], "two tools are named 'lookup'"),
        ([LOOKUP | {"reslut": 1}], "item 1, reslut"),
        ([LOOKUP | {"name": "look up"}], "item 1, name"),
        ([LOOKUP | {"parameters": {"order": "string"}}], "not a JSON Schema"),
        ([LOOKUP | {"results": [{"arguments": {"ordre": 7}, "result": 1}]}], "the argument 'ordre'"),
        (json.dumps([LOOKUP])[:-3], "not valid"),
        (LOOKUP, "must be a list"),
    ],
)
def test_a_faulty_declaration_is_refused(tmp_path, tools, complaint):
    with pytest.raises(UserError, match=complaint):
        read(tmp_path, "cases.jsonl", row(tools))


async def test_an_agent_uses_the_tools_at_the_top_of_a_file(bench, server):
    server.script(Say(calls=[("lookup", {"order": "a7"})]), "ANSWER: 3")
    trial = await bench.trial("react", datasets=[bench.write("orders.yaml", SHARED)])
    assert (server.requests[0].tools, server.requests[1].last) == (["lookup", "refund"], '{"kg": 3}')
    assert bench.score(trial).value == 1


async def test_a_tool_without_a_result_ends_the_turn_after_all_calls_of_that_reply(bench, server):
    server.script(Say(calls=[("refund", {}), ("lookup", {"order": "A7"})]))
    trial = await bench.trial("react", datasets=[bench.write("orders.yaml", SHARED)])
    assert (trial.status, trial.answer, len(server.requests)) == ("ok", "refund({})", 1)
    assert len(events(trial, "tool_returned")) == 2


async def test_each_case_must_declare_the_tools_that_its_own_reference_calls(bench):
    rows = [
        {"question": name, "tools": [{"name": name, "result": 1}], "expected_tool_calls": ["a"]}
        for name in "ab"
    ]
    with pytest.raises(UserError, match="Case 2 needs tools that this run lacks: a"):
        await bench.run("react", datasets=[bench.write("cases.json", json.dumps(rows))])
