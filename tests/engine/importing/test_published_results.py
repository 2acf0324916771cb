"""`import-scores` on the result files of mas-evaluation."""

import csv

import pytest

from bakeoff.scoring.metrics import IDS
from tests.datasets.logs.samples import save


def result(task, judge="big-1"):
    return {
        "meta": {"agent": "Mender", "task": task, "llm_judge_model": judge},
        "metric_1_1_task_success_rate": {"success": True},
        "metric_2_1_loop_detection": {"loop_detected": False},
        "metric_2_3_global_strategy_consistency": {"score": 0, "plan_found": False},
        "metric_2_4_stepwise_reasoning_quality": {"overall_score": 0.5},
        "metric_3_3_tool_usage_efficiency": {"efficiency_score": 0.7},
        "metric_5_1_communication_efficiency": "N/A - Single Agent",
    }


@pytest.mark.parametrize("given", [["out"], ["out/*.json"], ["out/eval_a.json", "out/eval_b.json"]])
def test_result_files_become_one_run_with_the_scores_that_apply(cli, rows, store, given):
    for task in "ab":
        save(f"out/eval_{task}.json", result(task))
    assert cli("import-scores", *given).code == 0
    scores = {"correct": 1, "task_success": 1, "loop_detection": 0, "reasoning_quality": 0.5}
    assert [(row["case"], row["scores"]) for row in rows()] == [("a", scores), ("b", scores)]
    assert ("reasoning_quality", "big-1") in store.scores.judges("r1")


@pytest.mark.parametrize(
    ("other", "cause"), [(result("b", "small-2"), "different judges"), ([{"case": "b"}], "no result file")]
)
def test_files_that_do_not_belong_together_are_refused(cli, other, cause):
    refused = cli("import-scores", save("a.json", result("a")), save("b.json", other))
    assert (refused.code, cause in refused.err) == (2, True)


def test_the_published_files_give_the_published_table(cli, rows, public_data):
    folder = public_data / "trajectories/labels"
    assert cli("import-scores", *(folder / "published-metrics").glob("*.json")).code == 0
    table = csv.DictReader((folder / "judge_scores.csv").read_text().splitlines())
    published = {(row.pop("task_id"), row.pop("agent_name").lower()): row for row in table}
    imported = rows()
    assert len(imported) == 11
    for row in imported:
        cells = published[row["case"], row["contender"].lower()]
        assert {id: row["scores"].get(IDS[id]) for id in cells} == pytest.approx(
            {id: float(cell) if cell else None for id, cell in cells.items()}
        )
