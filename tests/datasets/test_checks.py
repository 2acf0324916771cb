import contextlib
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bakeoff.core.case import Case
from bakeoff.core.errors import UserError
from bakeoff.core.record import fingerprint
from tests.datasets.files import as_csv, loaded, refusal, remarks


def checks(content, name="cases", **selection):
    return [[str(check) for check in case.checks] for case in loaded(content, name, **selection).cases]


def sheet(cell, column="checks"):
    return as_csv([["question", column], ["What now?", cell]])


@pytest.mark.parametrize(
    ("cell", "read"),
    [
        ("contains: a, b", ["must contain 'a, b'"]),
        ("Not contains: sorry\r\ncalled: refund", ["must not contain 'sorry'", "must call 'refund'"]),
        ('icontains-any: a, "b, c"', ["must contain 'a' or 'b, c', in any letter case"]),
        ("number: 3.14 ± 0.01", ["must give the number 3.14 ± 0.01"]),
        ("number: -200 +/- 5%", ["must give the number -200 ± 10"]),
        ("json", ["must be JSON"]),
        ('json: {\n  "required": ["a"]\n}', ["must be JSON that fits the schema"]),
        (
            "rubric: It is polite\nand short.\nregex: ^a:b",
            ["must meet the rubric 'It is polite and short.'", "must match '^a:b'"],
        ),
        ('["equals: 007", {"not_called": "refund"}]', ["must equal '007'", "must not call 'refund'"]),
        ('[{"type": "number", "value": 2, "tolerance": 0.5}]', ["must give the number 2 ± 0.5"]),
    ],
)
def test_a_cell_holds_checks(cell, read):
    assert checks(sheet(cell)) == [read]


def test_checks_may_be_an_object_and_belong_to_a_turn():
    assert checks([{"question": "Q?", "checks": {"contains": 42, "json": True}}]) == [
        ["must contain '42'", "must be JSON"]
    ]
    (case,) = loaded([{"turns": [{"prompt": "A?"}, {"prompt": "B?", "checks": ["contains: b"]}]}]).cases
    assert [len(turn.checks) for turn in case.turns] == [0, 1]
    (case,) = loaded([{"turns": ["A?", "B?"], "checks": ["contains: b"]}]).cases
    assert [len(turn.checks) for turn in case.turns] == [0, 1]


@pytest.mark.parametrize(
    ("cell", "cause"),
    [
        ("similar(0.8): hello", "no check 'similar'"),
        ("python: open('ran', 'w')", "is code, which is never run"),
        ("contains:", "needs a text"),
        ("contains: a\nb", "no check 'b'"),
        ("regex: (", "pattern is not valid"),
        ("regex: (a{5000}){5000}", "repeats more than"),
        ("number: 1,5", "needs a number"),
        ("number: nan", "needs a number"),
        ("number: 1 ± -1", "tolerance"),
        ('json: {"name": "Ada"}', "demands nothing"),
        ('json: {"type": "text"}', "schema is not valid"),
        ('json: {"$ref": "other.json"}', "never fetched"),
        ('[{"type": "contains", "value": "a", "transform": "output.x"}]', "has 'transform'"),
    ],
)
def test_a_check_that_cannot_be_applied_is_refused_with_its_row(cell, cause):
    message = refusal(sheet(cell))
    assert "row 2" in message
    assert cause in message


def test_a_column_of_that_name_without_checks_stays_a_label():
    assert loaded("question,answer,check\nQ?,1,done").cases[0].labels == {"check": "done"}


@pytest.mark.parametrize(
    ("cell", "asks_for_a_line", "calculator"),
    [("contains: a", False, False), ("equals: a", True, False), ("number: 1\njson", False, True)],
)
def test_the_instruction_suits_the_checks(cell, asks_for_a_line, calculator):
    (case,) = loaded(sheet(cell)).cases
    assert ("ANSWER:" in case.instructions, bool(case.environment)) == (asks_for_a_line, calculator)


def test_only_a_case_with_checks_has_them_in_its_key():
    assert Case(id="1", prompt="Q?", expected="1").key == fingerprint(("Q?", "1"))
    assert loaded(sheet("contains: a")).cases[0].key != loaded(sheet("contains: b")).cases[0].key


def test_promptfoo_cells_are_checks():
    rows = [
        ["question", "answer", "__expected1", "__expected2", "__metadata:tags[]"],
        ["A?", "x", "equals: 42", "not-icontains:{{answer}}", "easy"],
        ["B?", "y", "Note: plain", "grade: It rhymes", ""],
    ]
    assert checks(as_csv(rows)) == [
        ["must equal '42'", "must not contain 'x', in any letter case"],
        ["must equal 'Note: plain'", "must meet the rubric 'It rhymes'"],
    ]
    dataset = loaded(as_csv(rows))
    assert (dataset.cases[0].expected, dataset.cases[0].labels) == (None, {"answer": "x", "tags": "easy"})
    assert "answer_judged" in dataset.scorers
    for column in ("__expected", "__EXPECTED", "Expected"):
        assert checks(sheet("Contains: 42", column)) == [["must contain '42'"]]
    assert loaded(sheet("42", "__expected")).cases[0].expected == "42"


CONFIG = """
prompts: ["Say {{ word }} in {{language}}", file://other.txt]
providers: [echo]
defaultTest:
  vars: {language: Dutch}
  assert: [{$ref: "#/assertionTemplates/calm"}]
tests:
  - vars: {word: [cat, dog]}
    assert:
      - {type: contains-all, value: ["{{word}}", 2]}
      - {type: latency, weight: 0}
  - file://more.csv
assertionTemplates:
  calm: {type: not-contains, value: "!"}
"""


def test_a_promptfoo_config_loads_with_its_prompt_defaults_and_files():
    Path("other.txt").write_text("Other {{word}}")
    Path("more.csv").write_text("word,language,__expected\nowl,Czech,sova")
    prompts = [case.prompt for case in loaded(CONFIG).cases]
    assert prompts == ["Say cat in Dutch", "Say dog in Dutch", "Say owl in Czech"]
    assert checks(CONFIG)[1:] == [
        ["must not contain '!'", "must contain 'dog' and '2'"],
        ["must not contain '!'", "must equal 'sova'"],
    ]
    assert "only the first of the file's 2 prompts" in remarks(CONFIG)
    assert loaded(CONFIG, prompt_field="{language}: {word}").cases[0].prompt == "Dutch: cat"


def test_a_promptfoo_prompt_may_be_messages_and_a_test_may_assert_nothing():
    Path("chat.json").write_text(
        '[{"role": "system", "content": "Be brief."}, {"role": "user", "content": "{{q}}"}]'
    )
    Path("t1.yaml").write_text("- vars: {q: 'Who is \"{{who}}\"?', who: Ada}")
    dataset = loaded({"prompts": ["file://chat.json"], "tests": "file://t*.yaml"})
    assert [case.prompt for case in dataset.cases] == ['Be brief.\n\nWho is "Ada"?']
    assert "without a check, and so not scored: test 1" in " ".join(dataset.remarks)


@pytest.mark.parametrize(
    ("test", "cause"),
    [
        ({"assert": [{"type": "javascript", "value": "file://check.js"}]}, "'javascript' is code"),
        ({"assert": [{"type": "contains", "value": "{{ question | upper }}"}]}, "template code"),
        ({"assert": [{"type": "contains", "value": "{{lost}}"}]}, "no variable fills {{lost}}"),
        ({"assert": [{"type": "rouge-n", "value": "a", "threshold": 0.5}]}, "no check 'rouge-n'"),
        ({"threshold": 0.5}, "'threshold' would change the result"),
        ({"options": {"transform": "output.trim()"}}, "'transform' would change the result"),
        ({"vars": {"question": "file://../notes.txt"}}, "outside the dataset's folder"),
        ({"vars": {"question": "file://make.py"}}, "Code is never run"),
    ],
)
def test_what_promptfoo_would_score_differently_is_refused_by_name(test, cause):
    message = refusal([{"vars": {"question": "Q?"}, "assert": [], **test}])
    assert "test 1" in message
    assert cause in message


NAMES = st.sampled_from(
    ["equals", "not contains", "contains-any", "regex", "number", "json", "called", "assert-set"]
)
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text('a1 ,:±{}[]()"\n', max_size=8),
    lambda inner: (
        st.lists(inner, max_size=2)
        | st.dictionaries(NAMES | st.sampled_from(["type", "kind", "value", "$ref"]), inner, max_size=2)
    ),
    max_leaves=4,
)


@settings(max_examples=25)
@given(NAMES, VALUES)
def test_a_check_is_refused_or_reads_back_as_it_is_exported(name, value):
    for record in (
        {"question": "Q?", "checks": [{name: value}]},
        {"question": "Q?", "checks": value},
        {"vars": {"question": "Q?"}, "assert": [{"type": name, "value": value}]},
    ):
        read = ()
        with contextlib.suppress(UserError):
            read = loaded([record]).cases[0].checks
        written = [check.model_dump(exclude_defaults=True) for check in read]
        assert loaded([{"question": "Q?", "checks": written}]).cases[0].checks == read
