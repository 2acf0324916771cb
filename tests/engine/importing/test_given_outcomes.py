import pytest

from tests.datasets.logs import samples
from tests.datasets.logs.samples import save

TASKS = [f"sums__sums-{number}" for number in (1, 2, 3, 4)]


def logs(folder, make=samples.swe_agent):
    for task in TASKS:
        save(f"{folder}/{task}.json", make(task=f"{folder} {task}"))
    return folder


def report(name, solved):
    return save(name, {"resolved_ids": TASKS[:solved], "unresolved_ids": TASKS[solved:]})


def correct(rows, contender=None):
    return [row["correct"] for row in rows if contender in (None, row["contender"])]


@pytest.mark.parametrize(
    "content",
    [
        {
            "resolved_ids": TASKS[:1],
            "unresolved_ids": TASKS[1:2],
            "error_ids": TASKS[2:3],
            "incomplete_ids": TASKS[3:],
        },
        f"\ufeffTask ID;Resolved\r\n{TASKS[0]};TRUE\r\n{TASKS[1]};no\r\n{TASKS[2]};0\r\n{TASKS[3]};\r\n",
        dict(zip(TASKS, [True, False, 0, None], strict=True)),
        {task: {"resolved": task == TASKS[0], "patch_exists": True} for task in TASKS[:3]},
        [
            {"instance_id": task, "M1.1_Success_Bool": int(task == TASKS[0]), "status": "done"}
            for task in TASKS[:3]
        ],
    ],
    ids=["report", "Excel's CSV", "mapping", "report by task", "records"],
)
def test_outcomes_become_the_score_correct_and_one_that_is_not_given_stays_unknown(cli, rows, content):
    assert cli("import", logs("a"), "--outcomes", save("outcomes", content)).code == 0
    assert correct(rows()) == [True, False, False, None]


def test_outcomes_given_later_attach_and_can_be_corrected(cli, rows, store):
    cli("import", logs("a"))
    assert correct(rows()) == [None] * 4
    later = cli("import", "a", "--outcomes", report("first.json", 1), "--json").json
    assert (later["imported"], later["updated"], correct(rows())) == (0, 4, [True, False, False, False])
    assert cli("import", "a", "--outcomes", report("second.json", 2), "--json").json["updated"] == 1
    assert [row["scores"]["task_success"] for row in rows()] == [1, 1, 0, 0]
    assert store.trials.get(rows()[1]["trial"]).evidence["outcome"] is True
    assert store.scores.of(rows()[1]["trial"])["correct"].reason == "Solved, according to second.json."


@pytest.mark.parametrize("again", [[], ["--scorer", "answer"]])
def test_scoring_again_keeps_the_outcomes(cli, rows, again):
    cli("import", logs("a"), "--outcomes", report("report.json", 3))
    assert cli("score", "last", *again).code == 0
    assert correct(rows()) == [True, True, True, False]


def test_a_given_outcome_overrules_the_logs_own_for_good(cli, rows):
    save("retail.json", [samples.tau_episode(1, 0), samples.tau_episode(1, 1)])
    table = save("checked.csv", "task_id,repeat,resolved\n1,1,false\n")
    assert "replaces the opposite one" in cli("import", "retail.json", "--outcomes", table).err
    cli("import", "retail.json")
    assert correct(rows()) == [True, False]


def test_a_trial_that_was_stopped_counts_by_its_outcome(cli, rows):
    save(f"a/{TASKS[0]}.traj", samples.swe_agent("submitted (exit_cost)", "one"))
    save(f"a/{TASKS[1]}.traj", samples.swe_agent("submitted (exit_api)", "two"))
    cli("import", "a")
    assert [(row["status"], row["correct"]) for row in rows()] == [("limit", None), ("error", None)]
    cli("import", "a", "--outcomes", report("report.json", 2))
    assert [(row["status"], row["correct"]) for row in rows()] == [("limit", True), ("failed", True)]


def test_systems_imported_separately_compare_in_pairs_by_task(cli):
    cli("import", logs("a"), "--outcomes", report("a.json", 3), "--tag", "a")
    cli("import", logs("b", samples.openhands), "--outcomes", report("b.json", 1), "--tag", "b")
    [pair] = cli("compare", "a", "b", "--json").json["pairs"]
    assert (pair["a"], pair["b"], pair["difference"], pair["p"]) == (
        "swe-agent",
        "openhands",
        0.5,
        pytest.approx(0.5),
    )


@pytest.mark.parametrize(
    "files",
    [
        lambda: [report("swe-agent.run1.json", 3), report("report.OpenHands.json", 1)],
        lambda: [f"swe-agent={report('x.json', 3)}", f"openhands={report('y.json', 1)}"],
        lambda: [
            save(
                "both.csv",
                "task_id,agent_name,resolved\n"
                + "".join(
                    f"{task},SWE-agent,{n < 3}\n{task},OpenHands,{n < 1}\n" for n, task in enumerate(TASKS)
                ),
            )
        ],
    ],
    ids=["by the file's name", "by the flag", "by a column"],
)
def test_each_system_gets_its_own_outcomes(cli, rows, files):
    cli("import", logs("a"), logs("b", samples.openhands), *(f"--outcomes={file}" for file in files()))
    assert correct(rows(), "swe-agent") == [True, True, True, False]
    assert correct(rows(), "openhands") == [True, False, False, False]


def test_a_report_that_could_be_either_systems_is_refused(cli, store):
    result = cli(
        "import", logs("a"), logs("b", samples.openhands), "--outcomes", report("live-swe-agent.json", 1)
    )
    assert result.code == 2 and "--outcomes CONTENDER=" in result.err and store.runs.is_empty()


def test_one_outcome_for_two_tries_is_refused_until_a_column_tells_them_apart(cli, rows):
    result = cli("import", logs("a"), logs("b"), "--outcomes", report("report.json", 1))
    assert result.code == 2 and "2 logs of it" in result.err
    cli(
        "import",
        "a",
        "b",
        "--outcomes",
        save("table.csv", f"file,resolved\na/{TASKS[0]}.json,1\nb/{TASKS[0]}.json,0"),
    )
    assert correct(rows())[:3] == [True, False, None]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (f"task_id,resolved\n{TASKS[0]},0.7\n", "row 2: '0.7' is not an outcome"),
        (f"task_id,resolved\n{TASKS[0]},1\n{TASKS[0]},0\n", "both solved and not solved"),
        (f"task_id,resolved,correct\n{TASKS[0]},1,0\n", "could be the outcome"),
        (f"task_id,notes\n{TASKS[0]},fine\n", "needs a column"),
        ({"resolved_ids": TASKS[:1]}, "only successes would be known"),
        ({"resolved": TASKS[:1], "no_logs": TASKS[1:2]}, "needs a column"),
    ],
)
def test_outcomes_that_cannot_be_trusted_stop_the_import(cli, store, content, cause):
    result = cli("import", logs("a"), "--outcomes", save("outcomes", content))
    assert result.code == 2 and cause in result.err and store.runs.is_empty()


def test_outcomes_of_other_tasks_are_pointed_out(cli):
    result = cli("import", logs("a"), "--outcomes", save("other.csv", "task_id,resolved\nelse-1,1\n"))
    assert "about none of these logs" in result.err and "'else-1'" in result.err


def test_a_report_named_after_another_system_is_taken_only_on_the_users_word(cli, rows, store):
    folder, file = logs("b", samples.openhands), report("report.swe-agent.json", 1)
    result = cli("import", folder, "--outcomes", file)
    assert result.code == 2 and "outcomes of swe-agent" in result.err and store.runs.is_empty()
    cli("import", folder, "--outcomes", f"openhands={file}")
    assert correct(rows()) == [True, False, False, False]


def test_a_log_without_an_outcome_has_no_success_either_though_it_has_a_reference(cli, rows):
    sample = samples.inspect_sample() | {"target": "7", "scores": {"a": {"value": "C"}, "b": {"value": "I"}}}
    cli("import", save("log.json", samples.inspect(sample)))
    assert [(row["correct"], row["scores"]["task_success"]) for row in rows()] == [(None, None)]
