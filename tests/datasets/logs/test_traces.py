"""OTLP spans and message lists, in the shapes that instrumentations and clients write."""

import json
from datetime import UTC, datetime

import pytest

from bakeoff.core.transcript import replies, tool_uses
from bakeoff.datasets.logs.otlp.spans import spans_in
from tests.datasets.logs.samples import (
    SYSTEM,
    TASK,
    chat,
    figures,
    genai_call,
    otlp,
    read,
    results,
    span,
)

USED = [("find", {"order": 7}, "shipped")]


def used(trial):
    return [
        (use.called.call.name, use.called.call.arguments, use.returned and use.returned.text)
        for use in tool_uses(trial.events)
    ]


def lines(values, name="log.jsonl"):
    return results("\n".join(map(json.dumps, values)), name)


def openinference_call(number):
    asked = {"role": "assistant", "tool_calls.0.tool_call.id": "c1"} | {
        "tool_calls.0.tool_call.function.name": "find",
        "tool_calls.0.tool_call.function.arguments": '{"order": 7}',
    }
    part = {"contents.0.message_content.type": "text", "contents.0.message_content.text": "Done."}
    messages = [
        {"role": "system", "content": SYSTEM},
        {"role": "user", "content": TASK},
        asked,
        {"role": "tool", "tool_call_id": "c1", "content": "shipped"},
        {"role": "assistant", **part},
    ]
    sides = {"input": messages[: 2 * number], "output": [messages[2 * number]]}
    return {
        "openinference.span.kind": "LLM",
        "llm.token_count.prompt": 100 * number,
        "llm.token_count.completion": 10,
        **{
            f"llm.{side}_messages.{place}.message.{name}": value
            for side, own in sides.items()
            for place, message in enumerate(own)
            for name, value in message.items()
        },
    }


def client_calls(call=openinference_call, parents=("", ""), traces=("t2", "t3")):
    return [
        span(f"c{place}", parents[place], 2 * place, 2 * place + 1, call(place + 1), traces[place], "other")
        for place in (0, 1)
    ]


WRAPPED = json.dumps({"type": "tool", "data": {"type": "tool", "content": "shipped", "tool_call_id": "c1"}})
CALLBACK = {
    "gen_ai.operation.name": "execute_tool",
    "gen_ai.tool.name": "find",
    "gen_ai.tool.call.arguments": json.dumps({"input_str": "", "inputs": {"order": 7}, "kwargs": {}}),
    "gen_ai.tool.call.result": json.dumps({"output": {"lc": 1, "kwargs": json.loads(WRAPPED)["data"]}}),
}


def with_item_ids(number):
    """The call has the id of its item in the Responses API, and the result has the id of the call."""
    attributes = json.dumps(genai_call(number))
    return json.loads(attributes.replace(r'"c1\", \"name', r'"fc1\", \"name'))


TRACES = {
    "a call and its result under different ids": client_calls(with_item_ids),
    "a tool as LangChain's callback saw it": [otlp()[0], span("x", "a", 1, 2, CALLBACK), *otlp()[2:]],
    "a hand-off, which is the model's call": [
        *client_calls(parents=("g", "g"), traces=("t1", "t1")),
        span("x", "g", 1, 2, {"openinference.span.kind": "TOOL"}, name="handoff to clerk"),
        span("g", "", 0, 3, {"openinference.span.kind": "AGENT"}),
    ],
    "each span on a line, the top one last": otlp(),
    "sent twice": otlp() * 2,
    "each call a trace": client_calls(genai_call),
    "each call a trace, in OpenInference": client_calls(),
    "the client's spans inside the framework's": otlp()
    + client_calls(parents=("m1", "m2"), traces=("t1", "t1")),
    "the client's spans beside the framework's": otlp() + client_calls(),
    "beside a trace of something else": [*otlp(), span("h", "", 0, 1, {"http.route": "/"}, "t9")],
    "a graph": [
        *client_calls(parents=("g", "g"), traces=("t1", "t1")),
        span(
            "x", "g", 1, 2, {"openinference.span.kind": "TOOL", "tool.name": "find", "output.value": WRAPPED}
        ),
        span("g", "", 0, 3, {"openinference.span.kind": "CHAIN"}),
    ],
}


@pytest.mark.parametrize("name", TRACES)
def test_the_same_work_gives_the_same_trial_however_it_was_traced(name):
    [log] = lines(TRACES[name])
    assert (figures(log.trial), log.trial.model_calls, used(log.trial)) == ((1, 300, 20, None), 2, USED)
    assert (log.trial.status, log.trial.answer, log.remarks) == ("ok", "Done.", ())
    assert (log.case.id, log.case.prompt) == (read(otlp()).case.id, TASK)


def printed(request):
    """The span as Python's ConsoleSpanExporter writes it."""
    [one] = spans_in(request)
    fields = {
        "name": one.name,
        "context": {"trace_id": f"0x{one.trace}", "span_id": f"0x{one.id}"},
        "parent_id": f"0x{one.parent}" if one.parent else None,
        "start_time": datetime.fromtimestamp(one.start / 1e9, UTC).isoformat(),
        "end_time": datetime.fromtimestamp(one.end / 1e9, UTC).isoformat(),
        "status": {"status_code": "UNSET"},
        "attributes": one.attributes,
    }
    return json.dumps(fields, indent=4) + "\n"


@pytest.mark.parametrize("name", TRACES)
def test_printed_spans_are_the_same_log(name):
    [log], [same] = results("".join(map(printed, TRACES[name])), "log.json"), lines(TRACES[name])
    assert (log.fingerprint, log.trial) == (same.fingerprint, same.trial)


def test_parallel_calls_that_a_callback_wrapped_keep_their_own_results():
    calls = [{"type": "tool_call", "name": "find", "arguments": {"order": order}} for order in (8, 7)]
    asks = genai_call(1) | {"gen_ai.output.messages": json.dumps([{"role": "assistant", "parts": calls}])}
    [log] = lines([span("m1", "a", 0, 1, asks), span("x", "a", 1, 2, CALLBACK), otlp()[3]])
    assert used(log.trial) == [("find", {"order": 8}, None), *USED]


@pytest.mark.parametrize("end", ["\r", "\r\n"])
def test_any_line_end_separates_spans(end):
    assert results(end.join(map(json.dumps, otlp())), "log.jsonl") == lines(otlp())


def test_separate_conversations_stay_apart_and_one_that_ends_on_a_call_is_unfinished():
    other = span("o", "", 1, 2, genai_call(1, "Another task."), "t4")
    whole, broken_off = lines([*client_calls(genai_call), other])
    assert (whole.trial.model_calls, broken_off.trial.status) == (2, "failed")
    assert whole.case.id != broken_off.case.id


def test_a_failed_call_is_no_reply_and_the_providers_fault_is_an_error():
    failure = {"code": 2, "message": "RateLimitError: slow down"}
    [log] = lines([span("m", "", 0, 1, {"gen_ai.operation.name": "chat"}, status=failure)])
    assert (log.trial.status, log.trial.model_calls) == ("error", 0)


@pytest.mark.parametrize("wrong", ["many", -3])
def test_a_count_of_tokens_that_is_none_is_refused(wrong):
    [found] = lines([span("m", "", 0, 1, genai_call(1) | {"gen_ai.usage.input_tokens": wrong})])
    assert "tokens_in is wrong" in found


def test_what_spans_lack_is_said():
    silent = {name: value for name, value in genai_call(1).items() if "messages" not in name}
    [log] = lines([span("m", "elsewhere", 0, 1, silent, droppedAttributesCount=3)])
    assert all(words in " ".join(log.remarks) for words in ("lack the messages", "lost attr", "incomplete"))
    assert "has no span of an agent" in lines([span("h", "", 0, 1, {"http.route": "/"})])[0]


ASKED, DONE = {"role": "user", "content": TASK}, {"role": "assistant", "content": "Done."}
FIND = {"name": "find", "arguments": '{"order": 7}'}
LANGCHAIN = [
    {"type": "human", "content": TASK},
    {"type": "ai", "content": "", "tool_calls": [{"name": "find", "args": {"order": 7}, "id": "c1"}]},
    {"type": "tool", "content": "shipped", "tool_call_id": "c1"},
    {"type": "ai", "content": "Done."},
]
CHATS = {
    "LangChain's model_dump": LANGCHAIN,
    "LangChain's messages_to_dict": [{"type": each["type"], "data": each} for each in LANGCHAIN],
    "LangChain's dumpd": [{"lc": 1, "type": "constructor", "kwargs": each} for each in LANGCHAIN],
    "chat completions": {"messages": chat()},
    "functions": [
        ASKED,
        {"role": "assistant", "function_call": FIND},
        {"role": "function", "content": "shipped"},
        DONE,
    ],
    "responses": [
        ASKED,
        {"type": "reasoning", "summary": [{"type": "summary_text", "text": "Hm."}]},
        {"type": "function_call", "id": "item", "call_id": "c1", **FIND},
        {"type": "function_call_output", "call_id": "c1", "output": "shipped"},
        {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "Done."}]},
    ],
    "blocks": [
        ASKED,
        {
            "role": "assistant",
            "content": [{"type": "tool_use", "id": "c1", "name": "find", "input": {"order": 7}}],
        },
        {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "c1", "content": "shipped"}]},
        DONE,
    ],
}


@pytest.mark.parametrize("name", CHATS)
def test_each_form_of_message_list_gives_the_same_trial(name):
    log = read(CHATS[name])
    assert (used(log.trial), len(replies(log.trial.events))) == (USED, 2)
    assert (log.case.prompt, log.trial.answer) == (TASK, "Done.")


def test_langchains_messages_keep_their_tokens_and_their_failed_calls():
    more = {"usage_metadata": {"input_tokens": 50, "output_tokens": 4}, "status": "error"}
    trial = read([each | more for each in LANGCHAIN]).trial
    assert (figures(trial), tool_uses(trial.events)[0].returned.failed) == ((1, 100, 8, None), True)


def test_files_of_chats_are_contenders_that_pair_by_prompt_and_equal_chats_all_count():
    chats = [{"messages": chat(task)} for task in ("One.", "Two.", "One.")]
    old, new = lines(chats, "old.jsonl"), results(chats, "new.json")
    assert [log.case.id for log in old] == [log.case.id for log in new]
    assert (old[0].contender.label, new[0].contender.label) == ("old", "new")
    assert len({log.fingerprint for log in old + new}) == 6


@pytest.mark.parametrize("value", [[ASKED], {"messages": chat(), "response": {"choices": []}}])
def test_a_prompt_or_the_record_of_one_call_is_no_log(value):
    assert "none of the known log formats" in results(value)[0]
