import os
import tomllib
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bakeoff.core.errors import UserError
from bakeoff.core.experiment import Experiment
from bakeoff.engine.config.command import command_for, experiment_toml
from bakeoff.engine.config.dotenv import load_dotenv
from bakeoff.engine.config.flags import FLAGS
from bakeoff.engine.config.settings import experiment_from, validated


def from_file(text, encoding="utf-8", **flags):
    Path("e.toml").write_bytes(text.encode(encoding))
    return experiment_from(flags, Path("e.toml"))


def test_flags_beat_the_environment_which_beats_the_file(monkeypatch):
    monkeypatch.setenv("BAKEOFF_SEED", "2")
    monkeypatch.setenv("BAKEOFF_TEMPERATURE", "0.2")
    monkeypatch.setenv("BAKEOFF_AGENT", "cot, react")
    experiment = from_file("seed = 1\nrepeats = 4\n[sampling]\ntemperature = 1\ntop_k = 5", seed=3)
    assert (experiment.seed, experiment.repeats, experiment.agents) == (3, 4, ("cot", "react"))
    assert (experiment.sampling.temperature, experiment.sampling.top_k) == (0.2, 5)


def test_agent_flags_replace_the_files_contenders_or_pick_them_by_label():
    text = 'agents = ["cot"]\n[[contenders]]\nagent = "react"\nlabel = "terse"'
    assert from_file(text, agent=["vote"]).contenders == ()
    picked = from_file(text, agent=["terse"])
    assert (picked.agents, [each.label for each in picked.contenders]) == ((), ["terse"])


@pytest.mark.parametrize(
    ("text", "told"),
    [
        ("repeat = 3", "repeat is not a setting. Did you mean 'repeats'"),
        ("temperature = 0.2", "Did you mean 'sampling.temperature'"),
        ("max_steps = 2", "Did you mean 'limits.steps'"),
        ("[sampling]\ntemprature = 1", r"sampling.temprature is not a setting. Did you mean 'temperature'"),
        ('[[contenders]]\nagnet = "cot"', r"contenders\[1\].agnet .* Did you mean 'agent'"),
        ('[endpoints.box]\nurl = "x"\napi_key = "sk-123"', "key_env"),
        ("[endpoints.box]", "url is missing"),
        ('repeats = "many"', "repeats cannot be 'many'"),
        ("repeats = true", "repeats cannot be True"),
        ("tag = “one”", "straight quotes"),
        ("shuffle = True", "lower case"),
        ("max_cases = 1\nmax-cases = 2", "set twice"),
        ("a = " + "[" * 5000, "nested too deeply"),
    ],
)
def test_a_mistake_in_the_file_is_named_with_its_fix(text, told):
    with pytest.raises(UserError, match=f"e.toml.*{told}"):
        from_file(text)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_file_as_windows_saves_it_reads_like_a_clean_one(encoding):
    experiment = from_file(
        'tag = "café"\r\nagents = "cot"\r\nmax-cases = 2\r\n[labels]\r\nlevel = 3\r\n', encoding
    )
    assert experiment == validated(
        {"tag": "café", "agents": ["cot"], "max_cases": 2, "labels": {"level": ["3"]}}
    )


def test_paths_start_at_the_files_folder(tmp_path):
    (tmp_path / "study").mkdir()
    (tmp_path / "study/cases.csv").touch()
    (tmp_path / "study/e.toml").write_text(
        'datasets = ["cases.csv", "math30"]\nagents = ["a.py:f", "pack.a:f"]'
    )
    experiment = experiment_from({}, Path("study/e.toml"))
    assert (experiment.datasets, experiment.agents) == (
        ("study/cases.csv", "math30"),
        ("study/a.py:f", "pack.a:f"),
    )


def test_every_flag_sets_a_field():
    for flag in FLAGS:
        other = not getattr(Experiment(), flag.field, None)
        value = {list: ["x"], dict: ["a=b"], str: "ascii", int: 2, float: 0.5, bool: other}[flag.kind]
        value = {"thinking": "off", "judge-thinking": "off", "isolation": "run"}.get(flag.name, value)
        experiment = experiment_from({flag.name: value})
        assert experiment != Experiment()
        assert f"--{flag.name if value else 'no-' + flag.name}" in command_for(experiment)


@given(st.text(), st.floats(0, 2), st.integers(1, 50))
def test_an_experiment_survives_being_written_as_a_file(prompt, temperature, steps):
    variant = {"agent": "cot", "options": {"prompt": prompt}, "limits": {"steps": steps}}
    experiment = validated(
        {"contenders": [variant], "sampling": {"temperature": temperature}, "limits": {"steps": 7}}
    )
    again = validated(tomllib.loads(experiment_toml(experiment)))
    assert again == experiment
    assert again.contenders[0].limits.model_fields_set >= {"steps"}
    assert command_for(experiment) == "bakeoff run --config experiment.toml"


@pytest.fixture
def dotenv(monkeypatch):
    def read(content):
        monkeypatch.setattr(os, "environ", {"BAKEOFF_SEED": "1"})
        Path(".env").write_bytes(content)
        load_dotenv()
        return os.environ

    return read


@pytest.mark.parametrize(
    "content",
    [
        b"BAKEOFF_TAG=one\nBAKEOFF_SEED=2\nOPENAI_API_KEY=",
        b"\xef\xbb\xbfBAKEOFF_TAG=one\r\n",
        "BAKEOFF_TAG=one\r\n".encode("utf-16"),
        b"export BAKEOFF_TAG = 'one'  # the first\nanother program's line",
        "BAKEOFF_TAG=“one”".encode(),
        b'$env:BAKEOFF_TAG="one"',
    ],
)
def test_dotenv_as_people_save_it_adds_to_the_environment(dotenv, content):
    assert dotenv(content) == {"BAKEOFF_SEED": "1", "BAKEOFF_TAG": "one"}


@pytest.mark.parametrize("line", [b'OPENAI_API_KEY="sk-unclosed', b"OPENAI_API_KEY: sk-unclosed"])
def test_a_broken_dotenv_line_is_named_but_not_shown(dotenv, line):
    with pytest.raises(UserError, match="line 3") as refusal:
        dotenv(b"A=1\n\n" + line)
    assert "sk-" not in str(refusal.value)


@pytest.mark.parametrize(("word", "value"), [("on", True), ("off", False), ("high", "high")])
def test_thinking_is_written_back_as_it_was_given(word, value):
    experiment = experiment_from({"thinking": word.title()})
    assert experiment.sampling.thinking == value
    assert command_for(experiment) == f"bakeoff run --thinking {word}"


@pytest.mark.parametrize(
    ("name", "given", "told"),
    [
        ("thinking", "lots", "--thinking cannot be 'lots'. It should be on, off, low, medium or high"),
        ("judge-thinking", "lots", "--judge-thinking cannot be 'lots'. It should be on, off, low"),
        ("thinking", "on,off", "To compare several, give --vary thinking=on,off"),
    ],
)
def test_an_unknown_level_of_thinking_is_refused_with_the_known_ones(name, given, told):
    with pytest.raises(UserError, match=told):
        experiment_from({name: given})
