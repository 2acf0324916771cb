import random
import shlex

import pytest

from bakeoff.console.cli.options import _used
from bakeoff.console.tui.new.editors import FLAG, as_text, with_setting
from bakeoff.core.errors import UserError
from bakeoff.core.experiment import Experiment
from bakeoff.core.names import SHORT, full_label, short_names, value_names
from bakeoff.engine.config.command import command_for, experiment_toml
from bakeoff.engine.config.settings import experiment_from, validated
from bakeoff.engine.config.sweep import fits_flag, joined_values, varied_from
from bakeoff.engine.run.rerun import variant_of


@pytest.mark.parametrize(
    ("pairs", "levels"),
    [
        (["x=0, 0.7"], {"0": "0", "0.7": "0.7"}),
        (["x=0", "x=1"], {"0": "0", "1": "1"}),
        (["x=,40"], {"none": "", "40": "40"}),
        (
            ['x="Think, then answer.", "Be brief."'],
            {"think-then-answer": "Think, then answer.", "be-brief": "Be brief."},
        ),
    ],
)
def test_values_are_split_at_commas_and_named(pairs, levels):
    assert varied_from(pairs) == {"x": levels}


def test_any_values_read_back_as_they_were_written():
    chance = random.Random(0)
    for _ in range(500):
        texts = list({"".join(chance.choices('ab ,"@=é', k=chance.randrange(7))) for _ in range(3)})
        levels = dict(zip(value_names(texts), texts, strict=True))
        assert len(levels) == len(texts)
        if fits_flag(levels):
            assert varied_from([f"x={joined_values(texts)}"]) == {"x": levels}


def test_files_name_their_values_and_a_saved_experiment_keeps_the_names(tmp_path):
    (tmp_path / "short.md").write_text("Be brief.\n")
    (tmp_path / "careful.md").write_text("@home, check\ntwice.\n")
    config = tmp_path / "sweep.toml"
    config.write_text('[vary]\nprompt = ["@short.md", "@careful.md"]\ntool.calculator = ["a", "b"]\n')
    experiment = experiment_from({}, config)
    assert experiment.vary["prompt"] == {"short": "Be brief.", "careful": "@home, check\ntwice."}
    assert list(experiment.vary) == ["prompt", "tool.calculator"]
    assert "--config" in command_for(experiment)
    config.write_text(experiment_toml(experiment))
    assert experiment_from({}, config) == experiment


def test_a_flag_replaces_what_the_file_varies_or_sets(tmp_path):
    (config := tmp_path / "e.toml").write_text("[set]\ntop-k = 3\n[vary]\ntemperature = [0, 1]\n")
    experiment = experiment_from({"temperature": 0.5, "vary": ["top_k=1,2"]}, config)
    assert (experiment.set, list(experiment.vary)) == ({}, ["top_k"])
    assert "top_k=1,2" in shlex.split(command_for(experiment))
    with pytest.raises(UserError, match="both by --vary and by --max-steps"):
        experiment_from({"max-steps": 3, "vary": ["steps=1,2"]})


def test_a_flag_given_twice_says_which_it_used(capsys):
    assert _used(FLAG["temperature"], [0.0, 0.7]) == 0.7
    assert "the last is used: 0.7. To compare them: --vary temperature=0,0.7" in capsys.readouterr().err


def test_a_row_of_the_console_takes_several_values():
    row, start = (
        FLAG["max-tokens"],
        validated({"vary": {"prompt": {"short": "Be brief.", "long": "Go\non."}}}),
    )
    several = with_setting(start, row, "64, 128")
    assert (as_text(several, row), list(several.vary)) == ("64, 128", ["prompt", "max_tokens"])
    assert with_setting(several, FLAG["vary"], as_text(several, FLAG["vary"])) == several
    one = with_setting(several, row, "64")
    assert (one.sampling.max_tokens, one.vary) == (64, start.vary)
    for text in ("32,768", "64, many"):
        with pytest.raises(UserError, match="Max tokens cannot be"):
            with_setting(Experiment(), row, text)


async def test_every_combination_runs_with_its_own_settings_under_a_name_that_says_so(bench, server):
    server.script(*["ANSWER: 42"] * 8)
    vary = {"temperature": [0, 0.7], "voters": [1, 2]}
    run = await bench.run(agents=["cot", "vote"], vary=vary)
    assert [each.label for each in run.contenders] == [
        *("cot,temperature=0", "cot,temperature=0.7", "vote,temperature=0,voters=1"),
        *("vote,temperature=0,voters=2", "vote,temperature=0.7,voters=1", "vote,temperature=0.7,voters=2"),
    ]
    assert sorted(each.settings["temperature"] for each in server.requests) == [0] * 4 + [0.7] * 4
    again = variant_of(run, run.contenders[-1])
    assert (again.options, again.sampling.temperature) == ({"voters": 2}, 0.7)


async def test_values_that_give_the_same_contender_are_not_passed_off_as_a_factor(bench, server):
    server.script("ANSWER: 42")
    [only] = (await bench.run(agents=["cot"], vary={"temperature": ["0", "0.0"]})).contenders
    assert "temperature" not in only.factors


@pytest.mark.parametrize(
    ("settings", "told"),
    [
        ({"vary": {"temprature": [0, 1]}}, "Did you mean 'temperature'"),
        ({"vary": {"temperature": [0]}}, "two values or more"),
        ({"vary": {"temperature": 0}}, "a list of values"),
        ({"vary": {"temperature": [0, 0]}}, "--repeats"),
        ({"vary": {"temperature": [0, "hot"]}}, "cannot be 'hot'"),
        ({"vary": {"max-steps": [1, 2]}, "set": {"steps": 3}}, "Leave one out"),
        ({"vary": {"top_k": range(1, 41), "max_tokens": range(1, 41)}}, "1,600 contenders"),
    ],
)
async def test_a_mistake_in_a_sweep_is_explained(bench, settings, told):
    with pytest.raises(UserError, match=told):
        await bench.run(agents=["cot"], **settings)


@pytest.mark.parametrize("pair", ["prompt=Think, then answer.,Be brief.", 'prompt="open,end', "x=a\nb,c"])
def test_values_whose_ends_are_unclear_are_refused(pair):
    with pytest.raises(UserError, match="double quotes"):
        varied_from([pair])


def test_24_long_labels_become_short_and_keep_what_differs():
    labels = tuple(
        f"{agent}@qwen3:{size},temperature={heat},prompt={prompt}"
        for agent in ("cot", "react")
        for size in ("4b", "8b")
        for heat in (0, 0.3, 0.7)
        for prompt in ("short", "careful")
    )
    names = short_names(labels)
    assert names[labels[-1]] == "react@8b,temp=0.7,careful"
    assert len(set(names.values())) == 24
    assert max(map(len, names.values())) <= SHORT
    assert all(full_label(short, labels) == label for label, short in names.items())
    assert full_label("careful, 0.7, react@qwen3:8b", labels) == labels[-1]
    assert [full_label(name, labels) for name in ("careful", "nobody", "")] == ["careful", "nobody", ""]
