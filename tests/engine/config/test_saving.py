from pathlib import Path

import pytest

from bakeoff.core.errors import UserError
from bakeoff.engine.config.saving import save_experiment
from bakeoff.engine.config.settings import experiment_from, validated

WRITTEN = """\
# Why we run this.
db = "runs.db"
max-cases = 5  # enough for now
tag = "old"

[set]
prompt = "@prompt.md"
planner.temperature = 0.5
"""


def changed(experiment, **changes):
    return validated(experiment.model_dump(exclude_unset=True) | changes)


def test_saving_changes_only_what_was_changed(bench):
    bench.write("prompt.md", "Be brief.")
    path = Path(bench.write("bakeoff.toml", WRITTEN))
    opened = experiment_from({}, path)
    path.write_text(WRITTEN + '\n[[contenders]]\nagent = "cot"\n')
    save_experiment(
        changed(opened, max_cases=9, tag=None, repeats=2, set={"prompt": "Be brief."}), path, opened
    )
    text, saved = path.read_text(), experiment_from({}, path)
    for kept in ("# Why we run this.", 'db = "runs.db"', "max-cases = 9  # enough for now", "@prompt.md"):
        assert kept in text
    assert (saved.tag, saved.repeats, saved.set, len(saved.contenders)) == (
        None,
        2,
        {"prompt": "Be brief."},
        1,
    )


@pytest.mark.parametrize("name", ["new.toml", "deeper/new.toml", "deeper/old.toml"])
def test_paths_lead_to_the_same_files_wherever_the_file_is_saved(bench, name):
    bench.write("deeper/old.toml", "repeats = 7\n[sampling]\ntop-k = 3\n")
    files = {"datasets": [bench.cases(1)], "tools": [bench.write("deeper/shop.py", "")]}
    save_experiment(validated(files | {"mcp_config": bench.write("mcp.json", "{}")}), Path(name))
    saved = experiment_from({}, Path(name))
    found = [Path(each).resolve() for each in (*saved.datasets, *saved.tools, saved.mcp_config)]
    assert found == [Path(each).resolve() for each in ("cases.jsonl", "deeper/shop.py", "mcp.json")]
    assert (saved.repeats, saved.sampling.top_k) == (1, None)


def test_an_address_with_a_password_is_not_saved(bench):
    experiment = validated({"endpoints": {"ours": {"url": "http://ann:hunter2secret@127.0.0.1:1/v1"}}})
    with pytest.raises(UserError, match="holds a secret"):
        save_experiment(experiment, Path("bakeoff.toml"))
    assert not Path("bakeoff.toml").exists()
