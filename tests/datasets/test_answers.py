import pytest

from tests.datasets.files import as_csv, loaded, refusal


def column(*answers, delimiter=","):
    rows = [(f"How many eggs are in box {place}?", answer) for place, answer in enumerate(answers)]
    return as_csv([("question", "answer"), *rows], delimiter)


def expected(content, **selection):
    return [case.expected for case in loaded(content, **selection).cases]


KINDS = {
    "number": [
        "18",
        "-0.5",
        "3/4",
        r"\frac{3}{4}",
        "25%",
        "about 40",
        "seven",
        "2 million",
    ],
    "quantity": ["$12", "18 eggs", "12 km", "42 (mugs)", "9.8 m/s^2"],
    "date": ["4 July", "2024-01-05"],
    "time": ["3:45", "3 pm"],
    "code": ["555-1234", "H2O", "B12", "1.2.3", "X-1", "10.0.0.1", "02134"],
    "set": ["red, green, blue"],
    "symbolic": [
        *(
            r"2\sqrt{3}",
            r"\frac{\pi}{2}",
            "x^2 + 1",
            "2x + 3",
            "sqrt(2)",
            "(3, -4)",
            "y = 2x",
            "3+4i",
            "1, 2, 5",
        ),
        *(r"90^\circ", "2π", "x - 1", r"\left( 3, \frac{\pi}{2} \right)", "a + b"),
    ],
    "text": [
        *("Paris", "12 Angry Men", "C++", "I/O", "Paris, France", "Simon and Garfunkel", "1990s"),
        *("None", "B", r"C:\temp", "One Direction", "pizza", "log file", "7 Up", "A+"),
    ],
}


@pytest.mark.parametrize(("kind", "answer"), [(kind, one) for kind, many in KINDS.items() for one in many])
def test_each_answer_gets_the_type_that_fits(kind, answer):
    (case,) = loaded([{"question": "How many eggs?", "answer": answer}]).cases
    assert (case.expected, case.answer_type) == (answer, kind)


@pytest.mark.parametrize(
    ("answer", "asked", "calculator"),
    [
        (18, "in digits", True),
        ("x^2", "in exact form", True),
        ("Paris", "as few words", False),
        (True, "true or false", False),
        ("No", "yes or no", False),
    ],
)
def test_instructions_and_tools_fit_the_answer(answer, asked, calculator):
    (case,) = loaded([{"question": "Well?", "answer": answer}]).cases
    assert asked in case.instructions
    assert ("calculator" in case.environment) == calculator


@pytest.mark.parametrize(("answer", "free"), [("The lamp is off.", True), ("Martin Luther King Jr.", False)])
def test_a_short_sentence_is_free_text_and_a_name_is_not(answer, free):
    assert (loaded([{"question": "Well?", "answer": answer}]).cases[0].instructions == "") == free


def test_an_essay_gets_no_demand_for_a_last_line_and_keeps_its_headings():
    essay = "Tides follow the moon.\n\n#### Spring tides\nThey come twice in each lunar month."
    dataset = loaded([{"question": "Explain tides.", "answer": essay}])
    assert (dataset.cases[0].expected, dataset.cases[0].instructions) == (essay, "")
    assert "free text" in dataset.remarks[-1]


@pytest.mark.parametrize(
    ("solution", "result", "steps"),
    [
        ("2 * 500 = 1000\n1000 + 250 = 1250\n#### 1,250", "1250", 2),
        ("Twice 9 is 18.\nA: 18", "18", 1),
        ("Twice 9 is 18. The answer is 18.", "18", None),
        (r"First $\boxed{1}$ fails, so it is $\boxed{\frac{\sqrt{2}}{2}}$.", r"\frac{\sqrt{2}}{2}", None),
        (r"So $\boxed{\text{Evelyn}}$ wins.", "Evelyn", None),
    ],
)
def test_a_worked_solution_gives_its_result(solution, result, steps):
    (case,) = loaded([{"question": "Well?", "answer": solution}]).cases
    assert (case.expected, case.steps) == (result, steps)


@pytest.mark.parametrize(
    ("written", "delimiter", "read"),
    [
        (["1,250", "3.142", "18"], ",", ["1250", "3.142", "18"]),
        (["1,250", "2,5"], ",", ["1.250", "2.5"]),
        (["1.250", "0,125", "12,50 €"], ";", ["1250", "0.125", "12.50 €"]),
        (["1.250", "2.5"], ";", ["1.250", "2.5"]),
        (["1.234.567", "1 234,5"], ";", ["1234567", "1234.5"]),
        (["5,600", "2,125", "18"], ";", ["5600", "2125", "18"]),
        (
            ["51.0", "1.2E+03", "−7", "１２", "+4", "1'000", "007"],
            ",",
            ["51", "1200", "-7", "12", "4", "1000", "007"],
        ),
        (["2½", "1 1/2", "10²", "1½"], ",", ["2½", "1 1/2", "10²", "1½"]),
        (["1,2", "x^2", "0.5"], ",", ["1,2", "x^2", "0.5"]),
    ],
)
def test_the_whole_column_decides_how_its_numbers_are_written(written, delimiter, read):
    assert expected(column(*written, delimiter=delimiter)) == read


def test_numbers_from_json_keep_their_digits():
    values = [0, 51.0, 1e-7, 12345678901234567890123, 3.142]
    content = [
        {"question": f"Ist {place} mehr als 2,5 oder nicht?", "answer": one}
        for place, one in enumerate(values)
    ]
    assert expected(content) == ["0", "51", "0.0000001", "12345678901234567890123", "3.142"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (
            column("18", "1,234", delimiter=";"),
            "row 3: the answer '1,234' could be 1234 or 1 and 234 thousandths",
        ),
        ("question\tanswer\nWas ist 2,5 mal 500 ?\t1.250\n", "row 2: the answer '1.250' could be 1250"),
        (column("2.5", "3,5"), "row 3: the answer '3,5' has a decimal comma, but '2.5' in row 2"),
        (column("1", "N/A"), "row 3: the answer 'N/A' looks like a missing number"),
        (column("1", "(7)"), "row 3: the answer '(7)' may be a negative number"),
        (column("Paris", "#REF!"), "row 3: the answer is the spreadsheet error #REF!"),
        ("question,answer,answer_type\nA?,Paris,number\n", "row 2: 'Paris' is no number"),
    ],
)
def test_a_doubtful_answer_is_refused(content, message):
    assert message in refusal(content)


def test_a_case_may_have_several_right_answers():
    content = [{"question": "A?", "answers": {"text": ["Rome", "rome"]}}]
    content.append({"question": "B?", "answers": {"text": ["UK", "Britain"]}})
    dataset = loaded(content)
    assert [case.references for case in dataset.cases] == [("Rome",), ("UK", "Britain")]
    assert any("Several answers are right in item 2" in remark for remark in dataset.remarks)
    assert expected(content, answer_field="answers.text.0") == ["Rome", "UK"]


def test_the_odd_answer_in_a_column_is_pointed_out():
    assert "Answer types: 2 number; 1 code (row 3)." in loaded(column("1", "l2", "3")).remarks


ASKED, COLOURS = "Which colour is grass?", ["red", "green", "blue"]
LISTED = f"{ASKED}\n\nA. red\nB. green\nC. blue"
CHOICES = {
    "letter": [{"question": ASKED, "choices": COLOURS, "answer": "b"}],
    "text": [{"question": ASKED, "options": COLOURS, "answer": "Green"}],
    "letter and text": [{"question": ASKED, "options": COLOURS, "answer": "B) green"}],
    "marked options": [{"question": ASKED, "options": ["A)red", "B)green", "C)blue"], "correct": "B"}],
    "options by letter": [
        {"question": ASKED, "choices": dict(zip("ABC", COLOURS, strict=True)), "answer": "B"}
    ],
    "own labels": [{"question": ASKED, "choices": {"text": COLOURS, "label": [1, 2, 3]}, "answerKey": "2"}],
    "nested": [
        {
            "question": {"stem": ASKED, "choices": [{"text": one, "label": one[0]} for one in COLOURS]},
            "answerKey": "g",
        }
    ],
    "from 0": [{"question": ASKED, "choices": COLOURS, "answer": place} for place in (1, 0)],
    "from 1": [{"question": ASKED, "choices": COLOURS, "answer": place} for place in (2, 3)],
    "letters and texts": [{"question": ASKED, "choices": COLOURS, "answer": one} for one in ("green", "A")],
    "columns": f"Question,A,B,C,D,Answer\n{ASKED},red,green,blue,,B\n",
    "numbered columns": f"question,option1,option2,option3,answer\n{ASKED},red,green,blue,2\n",
    "bars": f"question,options,answer\n{ASKED},red | green | blue,B\n",
    "a list from pandas": as_csv([["question", "choices", "answer"], [ASKED, COLOURS, "B"]]),
    "no header": f"{ASKED},red,green,blue,B\n",
    "in the prompt": [{"input": LISTED, "target": "(B)"}],
    "in both": [{"input": LISTED, "choices": COLOURS, "target": "B"}],
}


@pytest.mark.parametrize("form", CHOICES)
def test_multiple_choice_lists_its_options_once_and_expects_a_letter(form):
    case = loaded(CHOICES[form]).cases[0]
    assert (case.prompt, case.choices, case.expected) == (LISTED, tuple(COLOURS), "B")
    assert (case.answer_type, case.labels) == ("choice", {})
    assert "letter" in case.instructions


@pytest.mark.parametrize(
    ("choices", "answer", "message"),
    [
        (COLOURS, 1, "could be read in several ways"),
        ([3, 1, 2], 1, "could be read in several ways"),
        (["B", "A", "O"], "A", "could be read in several ways"),
        (COLOURS, "D", "does not name exactly one of the options"),
        (COLOURS, "A) green", "does not name exactly one of the options"),
        (["red", "", "blue"], "A", "without gaps"),
        ("['red' 'green']", "A", "is not 2 to 26 options"),
    ],
)
def test_an_unclear_choice_is_refused(choices, answer, message):
    said = refusal([{"question": ASKED, "choices": choices, "answer": answer}])
    assert "item 1" in said and message in said


def test_columns_named_a_and_b_are_labels_where_the_answers_do_not_point_to_them():
    (case,) = loaded("question,a,b,answer\nThe larger of 3 and 4?,3,4,4\n").cases
    assert (case.expected, case.choices, case.labels) == ("4", (), {"a": "3", "b": "4"})


def test_one_bad_letter_is_blamed_and_a_row_without_options_is_an_ordinary_case():
    content = "question,A,B,answer\nX?,1,2,A\nY?,,,7\nZ?,3,4,B\n"
    assert expected(content) == ["A", "7", "B"]
    assert "row 5: the answer 'E'" in refusal(content + "W?,5,6,E\n")


def test_a_count_stays_a_number_beside_a_code_of_its_length():
    rows = [("question", "answer"), ("Which ZIP?", "02134"), ("And there?", "10001"), ("How many?", "12500")]
    assert [case.answer_type for case in loaded(as_csv(rows)).cases] == ["code", "code", "number"]


@pytest.mark.parametrize(("prompt", "warns"), [("When is it due?", True), ("How many are due?", False)])
def test_a_date_that_became_a_count_of_days_gets_a_warning(prompt, warns):
    remarks = loaded(as_csv([("question", "answer"), (prompt, "45366")])).remarks
    assert any("format the cell as a date" in remark for remark in remarks) == warns


@pytest.mark.parametrize("answer", ["NYC or New York", "NYC | New York", "NYC / New York"])
def test_a_cell_that_may_hold_several_right_answers_gets_a_warning(answer):
    dataset = loaded(as_csv([("question", "answer"), ("Which city?", answer)]))
    assert dataset.cases[0].references == (answer,)
    assert any("counts as one text" in remark for remark in dataset.remarks)
