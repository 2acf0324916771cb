"""Published datasets, compared with a plain reading of each by the standard library."""

import gzip
import json

import pytest

from bakeoff.core.experiment import Selection
from bakeoff.datasets.load import load


def lines(path):
    with (gzip.open if path.suffix == ".gz" else open)(path, "rt", encoding="utf-8") as file:
        return [line.rstrip("\n") for line in file]


def records(path):
    return [json.loads(line) for line in lines(path)]


def tabbed(path):
    return [line.split("\t") for line in lines(path)]


PLAINLY = {
    "gsm8k_test.jsonl": lambda path: [(one["question"], one["answer"].split()[-1]) for one in records(path)],
    "gsm8k_model_solutions_0001-0300.jsonl.gz": lambda path: [
        (one["question"], one["ground_truth"].split()[-1]) for one in records(path)
    ],
    "multiarith.jsonl": lambda path: [(one["input"], one["target"]) for one in records(path)],
    "svamp.json": lambda path: [
        (f"{one['Body']} {one['Question']}", one["Answer"]) for one in json.loads(path.read_bytes())
    ],
    "mgsm_en.tsv": tabbed,
    "mgsm_de.tsv": tabbed,
    "mgsm_ja.tsv": tabbed,
}


@pytest.mark.parametrize("name", PLAINLY)
def test_every_math_problem_is_whole_and_has_its_number(public_data, name):
    path = public_data / "math" / name
    cases = load(Selection(datasets=(str(path),))).cases
    assert [(case.prompt.split(), float(case.expected), case.answer_type) for case in cases] == [
        (prompt.split(), float(str(answer).replace(",", "")), "number")
        for prompt, answer in PLAINLY[name](path)
    ]


@pytest.mark.parametrize(
    ("name", "calls"),
    [
        ("agent-evaluation-lab/eval_data_researcher.json", [[1], [1]]),
        ("adk-home-automation/dependent_tool_calls.test.json", [[1, 1]]),
        ("adk-hello-world", [[0, 0, 1]]),
        ("adk-customer-service/full_conversation.test.json", [[0, 1, 1, 1, 1, 0, 1, 0, 1, 0]]),
    ],
)
def test_every_golden_set_has_its_turns_and_calls(public_data, name, calls):
    dataset = load(Selection(datasets=(str(public_data / "golden" / name),)))
    assert [[len(turn.calls) for turn in case.turns] for case in dataset.cases] == calls
    assert all(call.arguments for case in dataset.cases for turn in case.turns for call in turn.calls)
    assert dataset.primary.startswith("trajectory")
