from pathlib import Path

import pytest

import bakeoff
from bakeoff.core.case import Case, Dataset, is_warning
from bakeoff.core.checks import CaseCheck
from bakeoff.core.experiment import Selection
from bakeoff.datasets.load import load
from bakeoff.engine.run.dataset_check import checked


async def warnings(*cases):
    made = [
        Case(id=str(n), **{"prompt": f"Q{n}?", "expected": "1", **case}) for n, case in enumerate(cases, 1)
    ]
    return " ".join(filter(is_warning, (await checked(Dataset(name="mine", cases=made))).remarks))


@pytest.mark.parametrize(
    ("case", "warning"),
    [
        ({"expected": "many", "answer_type": "number"}, "would not pass as the reply in case 2"),
        (
            {"expected": "E", "answer_type": "choice", "choices": ("a", "b")},
            "would not pass as the reply in case 2",
        ),
        ({"checks": [CaseCheck(kind="number", value=2)]}, "It fails a check: must give the number 2."),
        ({"prompt": " Q1?"}, "comes again in case 2"),
        ({"prompt": "Q1?", "expected": "2"}, "with another answer in case 2 (first in case 1)"),
        ({"prompt": "Ada has number0 pens."}, "placeholder, 'number0', in case 2"),
        ({"prompt": "How far is {city}?"}, "placeholder, '{city}'"),
        ({"prompt": "Greet {{ user.name }}."}, "placeholder, '{{ user.name }}'"),
    ],
)
async def test_a_faulty_case_is_named(case, warning):
    assert warning in await warnings({}, case)


async def test_sound_cases_get_no_warning():
    assert not await warnings(
        {"prompt": r"Find $\frac {abc}{2}$ for the set {x}."},
        {"checks": [CaseCheck(kind="contains", value="because")]},
        {"expected": "It was late, and so we all went home.", "answer_type": "text"},
    )


@pytest.mark.parametrize("name", ["math30", "wordproblems", "research"])
async def test_the_bundled_datasets_are_sound(name):
    assert not list(filter(is_warning, (await checked(load(Selection(datasets=(name,))))).remarks))


def lima(prompt):
    return "It is Lima."


async def test_a_run_from_python_warns_of_its_dataset_and_applies_its_checks():
    content = "question,__expected\nCapital of Perú?,contains: Lima\nCapital of {country}?,contains: Quito"
    Path("cases.csv").write_bytes(content.encode("cp1252"))
    seen = []
    with pytest.warns(UserWarning, match="by guess|unfilled placeholder") as caught:
        await bakeoff.run(agents=[lima], datasets="cases.csv", db="runs.db", progress=seen.append)
    assert len(caught) == 2
    assert {step.trial.case: step.scores["correct"].value for step in seen} == {"1": 1, "2": 0}
