import gc
from pathlib import Path

import pytest

from bakeoff.core.errors import UserError
from bakeoff.core.experiment import Selection
from bakeoff.datasets.load import load
from tests.datasets.files import loaded, refusal

FILE = "question,answer,Level\n" + "".join(f"Twice {n}?,{2 * n},{'ab'[n % 2]}\n" for n in range(40))


@pytest.mark.parametrize(
    "names", [("math30",), ("wordproblems",), ("own.csv",), ("own.csv", "math30", "own.csv")]
)
@pytest.mark.parametrize("shuffle", [False, True])
def test_asking_for_more_cases_only_appends(names, shuffle):
    Path("own.csv").write_text(FILE)
    few, more, every = (
        load(Selection(datasets=names, shuffle=shuffle, seed=3, max_cases=most)).cases
        for most in (7, 20, None)
    )
    assert (few, more) == (every[:7], every[:20])
    assert len({case.id for case in every}) == len(every)


def test_the_seed_decides_the_shuffled_order():
    plain, one, again, other = (
        [case.id for case in loaded(FILE, shuffle=seed is not None, seed=seed or 0).cases]
        for seed in (None, 1, 1, 2)
    )
    assert plain != one == again != other and sorted(one) == sorted(plain)


def test_labels_filter_before_the_cut():
    assert [case.id for case in loaded(FILE, labels={"LEVEL": ("B",)}, max_cases=2).cases] == ["2", "4"]
    assert "Did you mean 'level'?" in refusal(FILE, labels={"levle": ("a",)})
    assert "Known: a, b." in refusal(FILE, labels={"level": ("c",)})


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("math3", "Did you mean 'math30'?"),
        ("own.cvs", "There is no file own.cvs. Did you mean 'own.csv'?"),
        (".", "is a folder"),
        ("own.csv#Sheet", "is no workbook"),
        ("http://127.0.0.1:0/cases.csv", "Download the file"),
        ("x" * 5000 + ".csv", "cannot be read"),
        ("", "There is no dataset named ''"),
    ],
    ids=range(7),
)
def test_a_name_that_leads_nowhere_is_explained(name, message):
    Path("own.csv").write_text(FILE)
    with pytest.raises(UserError) as caught:
        load(Selection(datasets=(name,)))
    assert message in str(caught.value)


@pytest.mark.parametrize(
    ("given", "expected", "kind"),
    [("1,250", "1250", "number"), ("Lima", "Lima", "text"), (None, None, "text")],
)
def test_a_single_question_is_a_case(given, expected, kind):
    (case,) = load(Selection(question=" Well? ", expected=given)).cases
    assert (case.prompt, case.expected, case.answer_type) == ("Well?", expected, kind)
    assert "ANSWER:" in case.instructions and "calculator" in case.environment


def test_the_garbage_collector_runs_again_after_a_refusal():
    refusal("question,answer\nA?,\n")
    assert gc.isenabled()
