"""Real logs, against the figures that come with them."""

import json
import math
from collections import Counter

import pytest

from bakeoff.core.transcript import replies

FOLDERS = (
    *("openhands", "swe-agent", "live-swe-agent", "metagpt", "atif", "inspect", "tau-bench"),
    *("openhands-upstream", "swe-agent-upstream", "mini-swe-agent-upstream"),
)
FIGURES = ("tool_calls", "tokens_in", "tokens_out", "cost_usd")


@pytest.fixture
def expected(public_data):
    return json.loads((public_data / "trajectories/expected.json").read_text())


def test_every_folder_is_checked(expected):
    assert {name.partition("/")[0] for name in expected} == set(FOLDERS)


@pytest.mark.parametrize("folder", FOLDERS)
def test_each_log_gives_its_figures_and_its_outcome(public_data, expected, cli, rows, store, folder):
    root = public_data / "trajectories"
    report = root / f"labels/swe-bench-report.{folder}.json"
    assert cli("import", root / folder, *(["--outcomes", report] if report.exists() else [])).code == 0
    wanted = {name.partition("/")[2]: log for name, log in expected.items() if name.startswith(f"{folder}/")}
    exported = rows()
    assert {row["source"] for row in exported} == set(wanted)
    for name, log in wanted.items():
        own = [row for row in exported if row["source"] == name]
        episodes = log.get("episodes", [log])
        if "episodes" in log:
            own.sort(key=lambda row: (int(row["case"].partition("#")[0]), row["repeat"]))
            episodes.sort(key=lambda each: (each.get("sample_id") or each["task_id"], each.get("trial", 0)))
        elif log["task_id"]:
            assert own[0]["case"] == log["task_id"]
        for row, episode in zip(own, episodes, strict=True):
            check(row, log | episode, store.trials.get(row["trial"]))


def check(row, wanted, trial):
    assert {name: row[name] for name in FIGURES} == {name: wanted[name] for name in FIGURES}
    assert row["correct"] is wanted["resolved"]
    turns = Counter(event.actor for event in replies(trial.events))
    assert turns.total() == wanted["agent_steps"]
    if wanted["duration_s"] is not None:
        assert row["seconds"] + row["waited"] == pytest.approx(wanted["duration_s"], abs=0.002)
    if "active_s" in wanted:
        assert row["seconds"] == wanted["active_s"]
    if "steps_by_agent" in wanted:
        assert turns == wanted["steps_by_agent"]
        shares = [count / turns.total() for count in wanted["steps_by_agent"].values()]
        evenness = -sum(share * math.log2(share) for share in shares) / math.log2(len(shares))
        assert row["scores"]["invocation_distribution"] == pytest.approx(evenness)
        assert sum(event.kind == "said" for event in trial.events) == wanted["published_messages"]
        assert sum(spend.tokens_in for spend in trial.actors.values()) == wanted["tokens_in"]
