"""Tool calls that arrive as text, in each family's own form."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bakeoff.providers.dialects import DIALECTS, recover

TYPES = {"code": {"type": "string"}, "nights": {"type": "integer"}, "extras": {"type": "array"}}
TOOLS = {"book": {"properties": TYPES}, "now": {}}
ARGUMENTS = {"code": "42", "nights": 2}
JSON = json.dumps(ARGUMENTS)
M3 = "]<]minimax[>["


def invoke(space, more=""):
    arguments = (f'<{space}parameter name="{k}"{more}>{v}</{space}parameter>' for k, v in ARGUMENTS.items())
    return f'<{space}invoke name="book">\n{"".join(arguments)}\n</{space}invoke>'


QWEN = "<function=book>\n<parameter=code>\n42\n</parameter>\n<parameter=nights>\n2\n</parameter>\n</function>"
KEYS = "<arg_key>code</arg_key>\n<arg_value>42</arg_value><arg_key>nights</arg_key><arg_value>2</arg_value>"
NAMED = f'{{"name": "book", "arguments": {JSON}}}'
WRITTEN = {
    "qwen3-coder": f"<tool_call>\n{QWEN}\n</tool_call>",
    "qwen3-coder, unclosed": "<tool_call><function=book><parameter=code>42<parameter=nights>2</tool_call>",
    "seed": f"<seed:tool_call>{QWEN}</seed:tool_call>",
    "mistral": f"[TOOL_CALLS]book[ARGS]{JSON}",
    "mistral v11": f"[TOOL_CALLS]book{JSON}",
    "mistral with an id": f"[TOOL_CALLS]book[CALL_ID]a1b2c3d4e[ARGS]{JSON}",
    "mistral v3": f"[TOOL_CALLS] [{NAMED}]",
    "gpt-oss": f"<|start|>assistant<|channel|>commentary to=functions.book <|constrain|>json<|message|>{JSON}<|call|>",
    "gpt-oss, name first": f"<|start|>assistant to=functions.book<|channel|>commentary json<|message|>{JSON}",
    "deepseek v3": "<｜tool▁calls▁begin｜><｜tool▁call▁begin｜>function<｜tool▁sep｜>book\n"
    f"```json\n{JSON}\n```<｜tool▁call▁end｜><｜tool▁calls▁end｜>",
    "deepseek v3.1": f"<｜tool▁calls▁begin｜><｜tool▁call▁begin｜>book<｜tool▁sep｜>{JSON}<｜tool▁call▁end｜>",
    "deepseek v3.2": "<｜DSML｜function_calls>"
    + invoke("｜DSML｜", ' string="true"')
    + "</｜DSML｜function_calls>",
    "minimax m2": f"<minimax:tool_call>{invoke('')}</minimax:tool_call>",
    "minimax m3": f'{M3}<tool_call>\n{M3}<invoke name="book">{M3}<code>42{M3}</code>{M3}<nights>2{M3}</nights>'
    f"{M3}</invoke>\n{M3}</tool_call>",
    "step3": f"<｜tool_calls_begin｜><｜tool_call_begin｜>function<｜tool_sep｜>{invoke('steptml:')}",
    "glimmer": f"<atem:function_calls>{invoke('atem:')}</atem:function_calls>",
    "minicpm": '<function name="book"><param name="code"><![CDATA[42]]></param>'
    '<param name="nights">2</param></function>',
    "kimi k2": "<|tool_calls_section_begin|><|tool_call_begin|>functions.book:0"
    f"<|tool_call_argument_begin|>{JSON}<|tool_call_end|><|tool_calls_section_end|>",
    "kimi k3": '<|open|>tools<|sep|><|open|>call tool="book" index="1"<|sep|>'
    '<|open|>argument key="code" type="string"<|sep|>42<|close|>argument<|sep|>'
    '<|open|>argument key="nights" type="number"<|sep|>2<|close|>argument<|sep|><|close|>call<|sep|>',
    "kimi k3, json": f'<|open|>call tool="book" index="1"<|sep|><|open|>json type="object"<|sep|>{JSON}'
    "<|close|>json<|sep|><|close|>call<|sep|>",
    "glm": f"<tool_call>book\n{KEYS}\n</tool_call>",
    "hunyuan": f"<tool_calls><tool_call>book<tool_sep>{KEYS}</tool_call></tool_calls>",
    "laguna": f"<tool_call>book{JSON}</tool_call>",
    "solar": "<|tool_call:start|>book\n<|tool_arg:start|>code<|tool_arg:value|>42<|tool_arg:end|>\n"
    "<|tool_arg:start|>nights<|tool_arg:value|>2<|tool_arg:end|>\n<|tool_call:end|>",
    "gemma4": '<|tool_call>call:book{code:<|"|>42<|"|>,nights:2}<tool_call|>',
    "functiongemma": "<start_function_call>call:book{code:<escape>42<escape>,nights:2}<end_function_call>",
    "llama3.1": f"<function=book>{JSON}</function>",
    "llama3.2": '[book(code="42", nights=2)]',
    "llama4": "<|python_start|>[book(code='42', nights=2)]<|python_end|>",
    "lfm2": '<|tool_call_start|>[book(code="42", nights=2)]<|tool_call_end|>',
    "olmo3": '<function_calls>book(code="42", nights=2)</function_calls>',
    "apertus": f'<|tools_prefix|>[{{"book": {JSON}}}]<|tools_suffix|>',
    "cohere": f'<|START_ACTION|>[{{"tool_call_id": "0", "tool_name": "book", "parameters": {JSON}}}]<|END_ACTION|>',
    "granite": f"<|tool_call|>[{NAMED}]",
    "granite 20b": f"<function_call> {NAMED}",
    "internlm": f"<|action_start|><|plugin|>{NAMED}<|action_end|>",
    "jamba": f"<tool_calls>[{NAMED}]</tool_calls>",
    "longcat": f"<longcat_tool_call>{NAMED}</longcat_tool_call>",
    "phi4-mini": f"functools[{NAMED}]",
    "gigachat": f"<|message_sep|>function call<|role_sep|>\n{NAMED}",
    "inkling": f'<|message_model|><|content_invoke_tool_json|>{{"name":"book","args":{JSON}}}<|end_message|>',
}


def found(text):
    rest, calls = recover(text, TOOLS)
    return rest, [(call.name, None if call.malformed else call.arguments) for call in calls]


@pytest.mark.parametrize("text", WRITTEN.values(), ids=WRITTEN)
def test_each_dialect_gives_typed_calls_and_leaves_only_the_prose(text):
    assert found(f"I will book it.\n{text}") == ("I will book it.", [("book", ARGUMENTS)])
    assert found(f"{text}\n{text}") == ("", [("book", ARGUMENTS)] * 2)


def test_each_opening_has_the_one_group_that_tells_its_row():
    assert {
        (each.opening.count("NAME"), each.opening.replace("(?", "").replace(r"\(", "").count("("))
        for each in DIALECTS
    } == {(1, 0)}


@pytest.mark.parametrize(
    "text",
    [
        "[now(), book(extras=['a)', true])]",
        '<function_calls>now()\nbook(extras=["a)", True])</function_calls>',
        '<|tools_prefix|>[{"now": {}}, {"book": {"extras": ["a)", true]}}]<|tools_suffix|>',
        "<tool_call>now</tool_call><function=book><parameter=extras>['a)', True]</parameter></function>",
        '<|tool_call>call:now{}<tool_call|><|tool_call>call:book{extras:[<|"|>a)<|"|>,true]}<tool_call|>',
    ],
)
def test_several_calls_with_no_arguments_and_with_lists(text):
    assert found(text) == ("", [("now", {}), ("book", {"extras": ["a)", True]})])


@pytest.mark.parametrize(
    "text",
    [
        "[book(nights=6*7)]",
        "[book(code=str(42))]",
        "[book('42')]",
        '[book(code="42"',
        '[TOOL_CALLS]book[ARGS]{"code": 6*7}',
        "<function=book>code is 42</function>",
        "<function=book><parameter=code>4",
        '<|tool_call>call:book{code:<|"|>42}<tool_call|>',
    ],
)
def test_arguments_are_never_evaluated_or_guessed_and_a_broken_call_is_no_answer(text):
    assert found(text) == ("", [("book", None)])


@pytest.mark.parametrize(
    "text",
    [
        "Call book(code='42') to book it.",
        "[sqrt(x=2), 3]",
        "[now](https://example.invalid)",
        '<function name="main"><param name="x">1</param></function>',
        "<tool_call>" * 50_000,
        "\n[" * 50_000,
    ],
    ids=lambda text: text[:20],
)
def test_text_that_only_looks_like_a_call_stays_an_answer(text):
    assert found(text) == (text, [])


@given(st.text("ab \"'\\\n{}():,=&é", max_size=12))
def test_any_string_survives_each_way_of_quoting_it(code):
    for text in (
        f"[book(code={code!r})]",
        f'<|tool_call>call:book{{code:<|"|>{code}<|"|>}}',
        f"<function=book><parameter=code>\n{code}\n</parameter></function>",
    ):
        assert found(text) == ("", [("book", {"code": code})])


@given(
    st.lists(
        st.tuples(st.sampled_from([*WRITTEN.values()]), st.integers(0, 150), st.integers(0, 250)), max_size=3
    )
)
def test_damaged_calls_can_be_stored_or_are_left_alone(pieces):
    text = "".join(whole[:cut] + whole[resume:] for whole, cut, resume in pieces)
    rest, calls = recover(text, TOOLS)
    assert calls or rest == text
    assert [type(call).model_validate_json(call.model_dump_json()) for call in calls] == calls
