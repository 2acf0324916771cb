"""Whatever is written comes back as it was, and no file gets anything worse than a refusal."""

import contextlib
import json

import pytest
import yaml
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from bakeoff.core.case import Case
from bakeoff.core.decoding import decode
from bakeoff.core.errors import UserError
from tests.datasets.files import as_csv, as_xlsx, loaded, pairs
from tests.datasets.test_formats import SAME

SIGNS = "ab1 ,;|\t\n\"'#:-[]{}/\\=éЖ語😀\u2028"
PROMPTS = st.text(SIGNS, max_size=25).map(lambda text: f"x{text}?")
CASES = st.lists(st.tuples(PROMPTS, st.integers(-(10**12), 10**12)), min_size=1, max_size=6)


def records(cases):
    return [{"question": prompt, "answer": answer} for prompt, answer in cases]


WRITERS = {
    "csv": lambda cases: as_csv([("question", "answer"), *cases]),
    "semicolons": lambda cases: as_csv([("answer", "question"), *(case[::-1] for case in cases)], ";"),
    "tsv": lambda cases: as_csv([("question", "answer"), *cases], "\t").encode("utf-16"),
    "json": records,
    "lines": lambda cases: "\n".join(json.dumps(one, ensure_ascii=False) for one in records(cases)),
    "yaml": lambda cases: yaml.safe_dump(records(cases)),
    "xlsx": lambda cases: as_xlsx([("question", "answer"), *cases]),
}


@pytest.mark.parametrize("form", WRITERS)
@settings(max_examples=20)
@given(cases=CASES)
def test_any_cases_come_back_as_written(form, cases):
    # Such a cell can look exactly like two rows of TSV that has no quoting.
    assume(form != "tsv" or not any("\t" in prompt and "\n" in prompt for prompt, _ in cases))
    assert pairs(WRITERS[form](cases)) == [(prompt, str(answer)) for prompt, answer in cases]


@given(
    st.text(SIGNS),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "utf-32"]),
    st.sampled_from(["\r\n", "\r"]),
)
def test_any_text_comes_back_from_any_unicode_form(text, codec, end):
    assert decode(text.replace("\n", end).encode(codec), "file").text == text


def loads_or_is_refused(content, **selection):
    with contextlib.suppress(UserError):
        cases = loaded(content, **selection).cases
        assert cases and len({case.id for case in cases}) == len(cases)
        for case in cases:
            assert all(turn.prompt for turn in case.turns)
            assert Case.model_validate_json(case.model_dump_json()) == case


@settings(max_examples=200)
@given(
    st.sampled_from(sorted(SAME)),
    st.lists(
        st.tuples(
            st.floats(0, 1),
            st.integers(0, 30),
            st.binary(max_size=3) | st.text(SIGNS, max_size=3).map(str.encode),
        )
    ),
)
def test_a_damaged_file_loads_or_is_refused(form, edits):
    content = SAME[form] if isinstance(SAME[form], str | bytes) else json.dumps(SAME[form])
    content = bytearray(content if isinstance(content, bytes) else content.encode())
    for share, removed, added in edits[:3]:
        place = int(share * len(content))
        content[place : place + removed] = added
    loads_or_is_refused(bytes(content))


NAMES = st.sampled_from(
    [
        *(
            "question",
            "answer",
            "id",
            "choices",
            "text",
            "label",
            "A",
            "B",
            "turns",
            "conversation",
            "eval_id",
        ),
        *(
            "reference_trajectory",
            "tool_name",
            "tool_input",
            "user_content",
            "parts",
            "name",
            "data",
            "columns",
        ),
        *(
            "query",
            "expected_tool_use",
            "role",
            "content",
            "tolerance",
            "steps",
            "answer_type",
            "context",
            "",
            "x",
        ),
    ]
)
WORDS = st.sampled_from(
    ["A", "1,5", "1.234", "x^2", "choice", "number", "user", "[1]", "a|b", "#### 4", "\\boxed{}"]
)
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | WORDS | st.text(SIGNS, max_size=6),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(NAMES, inner, max_size=3),
    max_leaves=6,
)


@settings(max_examples=100)
@given(
    VALUES
    | st.lists(
        st.dictionaries(NAMES, VALUES, max_size=3).map(lambda more: {"question": "Q?", "answer": "A"} | more),
        max_size=3,
    )
)
def test_any_document_loads_or_is_refused(value):
    loads_or_is_refused(json.dumps(value))


@given(
    st.text("{}question12.\\n ", min_size=1, max_size=12), st.sampled_from(["prompt_field", "answer_field"])
)
def test_any_template_is_filled_in_or_refused(template, field):
    loads_or_is_refused(SAME["csv"], **{field: template})
