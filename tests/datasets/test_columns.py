import pytest

from tests.datasets.files import loaded, pairs, refusal, remarks


@pytest.mark.parametrize(
    "header",
    [
        "Prompt,Expected",
        "INPUT,target",
        "problem,Reference",
        "query,Ground Truth",
        "q,a",
        "user_input,expectedOutput",
    ],
)
def test_usual_names_are_known_in_any_spelling(header):
    assert pairs(f"{header}\nAdd 1 and 2,3\n") == [("Add 1 and 2", "3")]


@pytest.mark.parametrize(
    ("record", "prompt"),
    [
        (
            {"Question": "How many now?", "Body": "Ann has 2 and gets 1."},
            "Ann has 2 and gets 1. How many now?",
        ),
        ({"instruction": "Add", "input": "1 2"}, "Add\n\n1 2"),
        ({"instruction": "Add 1 and 2", "input": ""}, "Add 1 and 2"),
        ({"instruction": "Add 1 and 2"}, "Add 1 and 2"),
        ({"context": "", "question": "1 + 2?"}, "1 + 2?"),
        ({"system": "billing", "question": "1 + 2?"}, "1 + 2?"),
        ({"question": "1 + 2?", "prompt": "1 + 2?", "input": None}, "1 + 2?"),
        (
            {"input": [{"role": "system", "content": "Add."}, {"role": "user", "content": "1 2"}]},
            "Add.\n\n1 2",
        ),
    ],
)
def test_a_prompt_is_taken_whole(record, prompt):
    assert pairs([record | {"answer": 3}]) == [(prompt, "3")]


def test_text_that_the_agent_will_not_see_is_pointed_out():
    record = {"setting": "Ann has two apples and gets one more.", "question": "How many?", "answer": 3}
    assert "--prompt-field '{setting} {question}'" in remarks([record])
    assert "does not see" not in remarks([record], prompt_field="{setting} {question}")


def test_fields_can_be_named_counted_or_joined_by_a_template():
    content = "Left,Right,Whole,Part\n1,2,3,5\n"
    assert pairs(content, prompt_field="left", answer_field="3") == [("1", "3")]
    assert pairs(content, prompt_field=r"Add {Left}\n{{to}} {Right}", answer_field="{Whole}.{Part}") == [
        ("Add 1\n{to} 2", "3.5")
    ]


def test_the_plain_answer_wins_over_a_solution_and_the_rest_are_labels():
    (case,) = loaded([{"problem": "1 + 2?", "solution": "Add.", "answer": 3, "Level": 2, "note": None}]).cases
    assert (case.id, case.expected, case.labels) == ("1", "3", {"solution": "Add.", "level": "2"})


def test_spellings_of_one_label_are_one_group():
    dataset = loaded("question,answer,level\nA?,1,hard\nB?,2,Hard.\nC?,3,hard\n")
    assert {case.labels["level"] for case in dataset.cases} == {"hard"}
    assert "In 'level', 'Hard.' is counted as 'hard'." in dataset.remarks


def test_a_case_can_set_its_answer_type_tolerance_and_steps():
    one, two = loaded(
        "question;answer;Answer type;tolerance;steps\nZip?;02134;text;;\nPi?;3,14;;0,01;2\n"
    ).cases
    assert (one.expected, one.answer_type, one.tolerance, one.labels) == ("02134", "text", None, {})
    assert (two.expected, two.answer_type, two.tolerance, two.steps) == ("3.14", "number", 0.01, 2)


def test_a_file_without_a_header_row_keeps_its_first_case():
    assert pairs("Add 1 and 2.\t3\nAdd 2 and 2.\t4\n") == [("Add 1 and 2.", "3"), ("Add 2 and 2.", "4")]
    assert len(pairs("What is a program's data called?\tinput\nAnd its result?\toutput\n")) == 2
    assert pairs("Peru,Lima\nChad,Ndjamena\n", prompt_field="1", answer_field="2")[0] == ("Peru", "Lima")


def test_prompts_alone_are_cases_without_references():
    assert "no reference answers" in remarks("id,prompt\n1,Write a poem.\n")
    (case,) = loaded("prompt,topic\nWrite a poem.,art\n", answer_field="none").cases
    assert (case.expected, case.instructions, case.labels) == (None, "", {"topic": "art"})


def test_an_id_is_made_up_only_where_it_is_missing_and_a_shared_task_id_is_a_label():
    assert [case.id for case in loaded("id,question,answer\n7,A?,1\n,B?,2\n").cases] == ["7", "row-3"]
    cases = loaded("task_id,question,answer\nt,A?,1\nt,B?,2\n").cases
    assert [(case.id, case.labels) for case in cases] == [("1", {"task_id": "t"}), ("2", {"task_id": "t"})]


def test_a_repeated_prompt_is_kept():
    dataset = loaded("question,answer\nA?,1\nB?,2\nA?,1\n")
    assert len(dataset.cases) == 3


UNCLEAR = {
    "row 4: the id 'x' is already used in row 2": "id,question,answer\nx,A?,1\ny,B?,2\nx,C?,3\n",
    "row 3: the answer ('answer') is missing. So is that of row 5": "question,answer\nA?,1\nB?,\nC?,0\nD?\n",
    "line 2: the answer ('answer') is missing": '{"question": "A?", "answer": 0}\n{"question": "B?"}\n',
    "row 2: the prompt ('question') is empty": "context,question,answer\nAnn has 2.,,2\n",
    "row 2: the prompt is the spreadsheet error #NAME?": "question,answer\n#NAME?,2\n",
    "each of 'question', 'input' could be the prompt": "question,input,answer\nAdd,1 2,3\n",
    "each of 'answer', 'expected' could be the answer": "question,answer,expected\nA?,1,2\n",
    "no column is named like a prompt": "Aufgabe,Ergebnis\nAddiere 1 und 2,3\n",
    "no column is named like an answer": "question,anwser\nA?,3\n",
    "has no header row": "1,What is 1 + 2?,3\n2,What is 2 + 2?,4\n",
    "has no header row, so it is not clear": "If I add 1 and 2, what do I get?\nIf I halve 4, what do I get?\n",
    "row 2: the tolerance '5%'": "question,answer,tolerance\nA?,1,5%\n",
    "could give the answer away": [
        {"messages": [{"role": "user", "content": "A?"}, {"role": "assistant", "content": "1"}]}
    ],
}


@pytest.mark.parametrize("message", UNCLEAR)
def test_what_is_unclear_or_missing_is_refused(message):
    said = refusal(UNCLEAR[message])
    assert said.startswith("cases") and message in said


def test_a_mistyped_field_is_refused_with_the_nearest_column():
    assert "Did you mean 'question'?" in refusal("question,answer\nA?,1\n", prompt_field="{questoin}!")
