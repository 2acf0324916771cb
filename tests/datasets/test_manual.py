import re

from tests.conftest import ROOT
from tests.datasets.files import loaded


def example(language):
    return re.search(
        rf"```{language}\n(.*?)```", (ROOT / "docs/reference/datasets.md").read_text("utf-8"), re.DOTALL
    )[1]


def test_the_examples_in_the_manual_load_as_it_says():
    assert [(case.id, case.expected) for case in loaded(example("csv")).cases] == [
        ("refund-1", "28"),
        ("city-1", "Lima"),
    ]
    dataset = loaded(example("yaml"))
    assert [(len(turn.calls), turn.expected) for turn in dataset.cases[0].turns] == [(1, None), (0, "6")]
    assert dataset.primary == "trajectory_in_order_match"
