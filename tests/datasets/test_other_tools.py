"""Files as other evaluation tools and public benchmarks lay them out."""

import json
from pathlib import Path

import pytest

from bakeoff.core.errors import UserError
from bakeoff.core.experiment import Selection
from bakeoff.datasets.load import load
from tests.datasets.files import as_csv, loaded, pairs, refusal, remarks


def test_cells_that_wrap_the_prompt_and_answer_in_json_are_unpacked():
    rows = [["input", "output", "metadata"], ['{"question": "6 x 7?"}', '{"output": "42"}', "{'level': 1}"]]
    assert pairs(as_csv(rows)) == [("6 x 7?", "42")]
    assert loaded(as_csv(rows)).cases[0].labels == {"level": "1"}
    assert pairs(as_csv(rows), prompt_field="input")[0][0] == rows[1][0]
    assert "row 3: 'input' is no JSON object" in refusal(as_csv([*rows, ['{"question": ', rows[1][1], ""]]))


def test_json_that_is_the_answer_stays():
    assert pairs(as_csv([["input", "output"], ["Who?", '{"name": "Ada"}']])) == [("Who?", '{"name": "Ada"}')]


@pytest.mark.parametrize(
    "wrong",
    [{"Incorrect Answer 1": "2", "Incorrect Answer 2 (Optional)": "A"}, {"incorrect_answers": ["2", "A"]}],
)
def test_wrong_answers_become_shuffled_options(wrong):
    rows = [{"Question": f"Q{n}?", "Correct Answer": "B", **wrong} for n in range(20)]
    cases = loaded(rows).cases
    assert {case.expected for case in cases} == set("ABC")
    assert all(f"{case.expected}. B" in case.prompt and len(case.choices) == 3 for case in cases)
    assert loaded(rows[::-1]).cases[0].prompt == cases[-1].prompt
    assert "both the right answer and a wrong one" in refusal([rows[0] | {"Correct Answer": "2"}])


@pytest.mark.parametrize("options", ["A) 40 B) 42", "(A) 40, (B) 42", "a ) 40 , b ) 42", "A. 40|B. 42"])
def test_lettered_options_in_one_text(options):
    (case,) = loaded([{"question": "6 x 7?", "options": options, "answer": "B"}]).cases
    assert (case.choices, case.expected) == (("40", "42"), "B")


def test_deepeval_tools_are_reference_calls():
    tools = [
        {"name": "a", "description": "Looks.", "input_parameters": None},
        {"name": "b", "input_parameters": {"n": 1}},
    ]
    (case,) = loaded([{"input": "Go", "expected_output": None, "expected_tools": tools}]).cases
    assert [(call.name, call.arguments) for call in case.calls] == [("a", None), ("b", {"n": 1})]


@pytest.mark.parametrize(
    ("row", "prompt"),
    [
        ({"question": [[{"role": "user", "content": "Who?"}]]}, "Who?"),
        ({"question": '[{"role": "user", "content": [{"type": "text", "text": "Who?"}]}]'}, "Who?"),
        (
            {"context": [["Ada", ["She wrote.", " A lot."]]], "question": "Who"},
            "Ada: She wrote. A lot.\n\nWho",
        ),
        ({"Body": "Ada has 2 .", "Question": "Ada has 2 . How many ?"}, "Ada has 2 . How many ?"),
    ],
)
def test_nested_and_repeated_parts_of_a_prompt(row, prompt):
    assert pairs([row | {"answer": 2}]) == [(prompt, "2")]


@pytest.mark.parametrize(
    "message",
    [
        lambda role, text: {"type": role, "content": text},
        lambda role, text: {"type": role, "data": {"content": text}},
        lambda role, text: {
            "type": "constructor",
            "id": [f"{role.title()}Message"],
            "kwargs": {"content": text},
        },
        lambda role, text: [role, text],
    ],
)
def test_langsmith_messages(message):
    asked, answered = [message("human", "Capital of Peru?")], [message("ai", "Lima")]
    row = {"inputs": {"messages": asked}, "outputs": {"messages": asked + answered}}
    assert pairs([row]) == [("Capital of Peru?", "Lima")]
    assert pairs(as_csv([row, map(json.dumps, row.values())])) == [("Capital of Peru?", "Lima")]
    assert "do not end in the assistant's" in refusal([row | {"outputs": {"messages": asked}}])


@pytest.mark.parametrize(
    ("more", "warning"),
    [
        ({"file_name": "sales.xlsx"}, "'file_name' names a file in item 1"),
        ({"Numbers": "4 5"}, "does not see the text in 'Numbers'"),
        ({"inputs": {"city": "Hull"}}, "does not see the text in 'inputs.city'"),
        ({"source": "example.org/wiki/sums/first/problem"}, None),
        ({"file_name": "", "actual_output": "It comes to nine apples in all."}, None),
        ({"outputs": {"text_of_reply": "It comes to nine apples in all."}}, None),
    ],
)
def test_a_part_of_the_task_that_is_not_sent_is_named_but_never_an_answer(more, warning):
    said = remarks([{"question": "Add number0 and number1.", "answer": 9, **more}])
    assert warning in said if warning else "Warning" not in said


def test_the_column_of_ids():
    content = "Ticket ID,Customer ID,question,answer,ref\nT-1,7,A?,1,x\nT-2,8,B?,2,y"
    for field, ids in ((None, ["T-1", "T-2"]), ("ref", ["x", "y"]), ("none", ["1", "2"])):
        assert [case.id for case in loaded(content, id_field=field).cases] == ids
    assert loaded(content.replace("T-2", "T-1")).cases[0].id == "1"
    assert "no column 'rf', which --id-field names" in refusal(content, id_field="rf")


def test_each_file_may_have_its_own_fields():
    Path("a.csv").write_text("ask,answer\nA?,1")
    Path("b.csv").write_text("nr,story,wish,total\n9,Once.,B?,2")
    names = ("a.csv", "b.csv#prompt={story} {wish}#answer=total#id=nr")
    cases = load(Selection(datasets=names, prompt_field="ask")).cases
    assert [(case.id, case.prompt, case.expected) for case in cases] == [
        ("a/1", "A?", "1"),
        ("b/9", "Once. B?", "2"),
    ]
    with pytest.raises(UserError, match=r"--dataset 'b\.csv#prompt=COLUMN'"):
        load(Selection(datasets=("a.csv", "b.csv"), prompt_field="ask"))


def test_a_code_page_after_a_utf8_mark():
    content = b"\xef\xbb\xbf" + "question,answer\nZoë?,1".encode("cp1252")
    assert "line 2: the file is marked as UTF-8" in refusal(content)
    assert pairs(content, encoding="windows-1252") == [("Zoë?", "1")]


def test_the_word_to_check_an_encoding_by_is_a_word():
    content = 'question,answer\n"Er sagte “ja”, oder?",1\n"Käse, Müsli für die Bären?",2'
    assert "if 'Käse' looks wrong" in remarks(content.encode("mac-roman"))
