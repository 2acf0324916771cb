import importlib
import json
import sys
from pathlib import Path

import pytest

from bakeoff.core.errors import UserError
from bakeoff.core.experiment import Selection
from bakeoff.datasets.load import load


@pytest.fixture
def library(monkeypatch, tmp_path):
    """Hugging Face's own package, kept off the network and out of the developer's cache."""
    config = importlib.import_module("datasets.config")
    monkeypatch.setattr(config, "HF_HUB_OFFLINE", True)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    monkeypatch.setattr(config, "HF_DATASETS_CACHE", tmp_path / "hf")
    return sys.modules["datasets"]


def folder(*splits):
    Path("quiz").mkdir()
    for split in splits:
        Path("quiz", f"{split}.jsonl").write_text(json.dumps({"question": f"{split}?", "answer": 1}))


def prompts(name):
    return [case.prompt for case in load(Selection(datasets=(name,))).cases]


def test_the_test_split_is_taken_unless_another_is_named(library, capfd):
    folder("train", "test")
    assert (prompts("hf:quiz"), prompts("hf:quiz#train")) == (["test?"], ["train?"])
    assert capfd.readouterr() == ("", "")
    with pytest.raises(UserError, match="has the splits 'train', 'test'"):
        prompts("hf:quiz#tset")


def test_a_class_label_counts_by_its_name(library):
    rows = library.Dataset.from_list(
        [{"question": "Grass?", "choices": ["red", "green", "blue"], "answer": 1}]
    )
    rows.cast_column("answer", library.ClassLabel(names=list("ABC"))).save_to_disk("saved")
    assert load(Selection(datasets=("hf:saved",))).cases[0].expected == "B"


def test_a_parquet_file_is_read_with_the_same_extra(library):
    library.Dataset.from_list([{"question": "Twice 4?", "answer": 8}]).to_parquet("quiz.parquet")
    assert prompts("hf:quiz.parquet") == ["Twice 4?"]


def test_a_name_and_its_configuration_reach_the_library(library, monkeypatch):
    def load_dataset(name, config):
        return {"test": library.Dataset.from_list([{"question": f"{name} {config}", "answer": 1}])}

    monkeypatch.setattr(library, "load_dataset", load_dataset)
    assert prompts("hf:owner/quiz#main/test") == ["owner/quiz main"]


def test_a_dataset_that_cannot_be_reached_is_one_message(library):
    with pytest.raises(UserError, match="hf:owner/quiz could not be loaded"):
        prompts("hf:owner/quiz")


@pytest.mark.parametrize("module", [None, json])
def test_without_the_extra_the_message_names_it(monkeypatch, module):
    monkeypatch.setitem(sys.modules, "datasets", module)
    with pytest.raises(UserError, match=r"pip install .*\[huggingface\]"):
        prompts("hf:owner/quiz")
