"""Properties of the readers of text tool calls, streamed calls and thinking tags."""

import json
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bakeoff.providers.dialects import recover
from bakeoff.providers.reply_builder import ThinkSplitter
from bakeoff.providers.text_protocol import StepReader, read_step
from bakeoff.providers.tool_calls import CallAssembler

TOOLS = {"calculator": {}, "write": {}}
SCRAPS = [
    *("<think>", "</think>", "<", "</", "think>", " ", "\n", "a", "{", "}", "[", "]", '"', ":", ",", "\\"),
    *('{"name": "calculator", "arguments":', '{"answer":', "{}", "NaN", "1e999", "```", "<tool_call>"),
    *("\x00", "\\ud800", "\ufdd0", "9" * 5000),
]
LETTERS = 'ab1 {}[]":,`\\\n\x00é\u2028😀'
junk = st.lists(st.sampled_from(SCRAPS), max_size=20).map("".join)
prose = st.text("abc 7.,\n", max_size=20)
values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(LETTERS, max_size=8) | st.sampled_from(SCRAPS[:-1]),
    lambda inner: (
        st.lists(inner, max_size=2) | st.dictionaries(st.text(LETTERS, max_size=4), inner, max_size=2)
    ),
    max_leaves=4,
)
calls = st.tuples(
    st.sampled_from(sorted(TOOLS)), st.dictionaries(st.text(LETTERS, max_size=4), values, max_size=2)
)
cuts = st.lists(st.integers(0, 80), max_size=12)
WRAPPINGS = ["{}", "```json\n{}\n```", "<tool_call>\n{}\n</tool_call>", "<tool_call>[{}]", "[TOOL_CALLS][{}]"]


def chunked(text, places):
    return [text[start:end] for start, end in pairwise([0, *sorted(places), None]) if text[start:end]]


def split(chunks):
    splitter = ThinkSplitter()
    pieces = [piece for chunk in chunks for piece in splitter.feed(chunk)] + splitter.flush()
    return ["".join(text for channel, text in pieces if channel == wanted) for wanted in ("thinking", "text")]


@given(st.sampled_from(["", "<think>", " <think>"]), junk, cuts)
def test_where_chunks_break_does_not_change_what_is_thinking(opening, rest, places):
    text = opening + rest
    assert split(chunked(text, places)) == split([text]) == split(text)


@given(junk.filter(lambda text: "</think>" not in text), junk, cuts)
def test_thinking_and_answer_come_back_as_they_were_written(thought, rest, places):
    assert split(chunked(f"<think>{thought}</think>\nA{rest}", places)) == [thought, f"A{rest}"]


@given(junk, cuts)
def test_a_tag_later_in_a_reply_is_text(rest, places):
    assert split(chunked(f"Use {rest}", places)) == ["", f"Use {rest}"]


@given(prose, st.lists(calls, min_size=1, max_size=3), st.sampled_from(WRAPPINGS), st.sampled_from([None, 2]))
def test_written_calls_are_recovered_and_leave_only_the_prose(before, written, wrapping, indent):
    objects = [
        json.dumps({"name": name, "arguments": arguments}, indent=indent) for name, arguments in written
    ]
    text, found = recover(before + wrapping.format(", ".join(objects)), TOOLS)
    assert [(call.name, call.arguments) for call in found] == written
    assert text == before.strip()


@given(junk, st.booleans())
def test_any_text_gives_calls_that_can_be_stored_or_is_left_alone(text, whole):
    rest, found = recover(text, TOOLS)
    assert found or rest == text
    for call in [*found, *read_step(text, TOOLS, whole)[1]]:
        assert type(call).model_validate_json(call.model_dump_json()) == call


@pytest.mark.parametrize(
    "text",
    [
        '{"name": "Ada", "age": 36}',
        '{"name": "search", "parameters": {"query": "x"}}',
        '{"name": "calculator", "description": "Adds.", "parameters": {"type": "object"}}',
        '{"a":' * 100_000,
        '{"' * 500_000,
    ],
    ids=lambda text: text[:20],
)
def test_json_that_is_no_call_stays_an_answer(text):
    assert recover(text, TOOLS) == (text, [])


@pytest.mark.parametrize(
    ("text", "arguments"),
    [
        ('{"name": "calculator", "parameters": {"expression": "6*7"}}', {"expression": "6*7"}),
        (
            '{"function": {"name": "calculator", "arguments": "{\\"expression\\": \\"6*7\\"}"}}',
            {"expression": "6*7"},
        ),
        (
            '<tool_call>{"name": "calculator", "arguments": {"expression": "6*7"}</tool_call>',
            {"expression": "6*7"},
        ),
        ('{"name": "calculator", "arguments": {"expression": 6*7}}', None),
    ],
)
def test_other_and_broken_forms_of_a_call_are_never_an_answer(text, arguments):
    rest, (call,) = recover(text, TOOLS)
    assert (rest, None if call.malformed else call.arguments) == ("", arguments)


@given(st.text(LETTERS, max_size=30), st.booleans(), cuts)
def test_a_streamed_answer_is_shown_exactly_once(answer, escaped, places):
    raw, reader = json.dumps({"answer": answer}, ensure_ascii=escaped), StepReader()
    shown = "".join(map(reader.feed, chunked(raw, places)))
    text, _ = read_step(raw, TOOLS, whole=True)
    assert shown + reader.rest(text) == text == answer


@given(
    st.lists(calls, min_size=1, max_size=3),
    st.sampled_from(["own", "zero", "none"]),
    st.sampled_from(["own", "same", "none"]),
    st.booleans(),
    cuts,
)
def test_streamed_calls_survive_missing_and_repeated_marks(sent, indexes, ids, repeat_id, places):
    assembler = CallAssembler()
    for number, (name, arguments) in enumerate(sent):
        index = {"own": number, "zero": 0, "none": None}[indexes]
        call_id = {"own": f"id{number}", "same": "id", "none": None}[ids]
        first, *rest = chunked(json.dumps(arguments), places)
        assembler.add(index, call_id, name, first)
        for piece in rest:
            assembler.add(index, call_id if repeat_id else None, "", piece)
    assert [(call.name, call.arguments) for call in assembler.calls()] == sent


def test_interleaved_calls_are_told_apart_by_index():
    assembler = CallAssembler()
    for piece in [
        (0, "a", "write", '{"n":'),
        (1, "b", "write", '{"n":'),
        (0, None, "", "1}"),
        (1, None, "", "2}"),
    ]:
        assembler.add(*piece)
    assert [call.arguments for call in assembler.calls()] == [{"n": 1}, {"n": 2}]
