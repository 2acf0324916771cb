import asyncio
import json
import subprocess
import sys
from pathlib import Path

import pytest

from bakeoff.engine.importing import import_logs
from bakeoff.engine.store.filters import Filter
from tests.datasets.logs import samples
from tests.datasets.logs.samples import SAMPLES, save


def every_format():
    for name, (make, _) in SAMPLES.items():
        save(f"logs/{name}.json.gz", make())


def pick(rows, *names):
    return sorted(tuple(row[name] for name in names) for row in rows)


def test_a_folder_of_every_format_becomes_one_run_that_every_command_reads(cli, rows, store):
    every_format()
    report = cli("import", "logs", "--tag", "all", "--json")
    assert (report.code, report.json["imported"], report.json["run"]) == (0, len(SAMPLES), "r1")
    figures = {
        row["source"]: (row["tool_calls"], row["tokens_in"], row["tokens_out"], row["cost_usd"])
        for row in rows("all")
    }
    assert figures == {f"{name}.json.gz": expected for name, (_, expected) in SAMPLES.items()}
    assert store.runs.get("all").origin == "import"
    assert "Lead to Dev" in cli("show", "all", "--case", "metagpt").out
    assert store.trials.count(Filter(text="pytset")) == 2
    for command in (
        "show",
        "compare",
        "score",
        "export --format html",
        "export --format md",
        "export --format csv",
    ):
        assert cli(*command.split(), "all").code == 0, command


def test_a_transcript_ends_with_the_submitted_patch(cli, rows):
    save("sums.traj", samples.swe_agent())
    cli("import", "sums.traj")
    shown = cli("show", "last", "--case", rows()[0]["case"]).out
    assert "    -a - b\n    +a + b" in shown.partition("\nPatch\n")[2]


def test_the_scores_that_need_no_model_are_given_at_once(cli, rows):
    save("team.txt", samples.metagpt())
    save("retail.json", [samples.tau_episode()])
    cli("import", "team.txt", "retail.json")
    team, retail = (row["scores"] for row in rows())
    assert team["invocation_distribution"] == pytest.approx(0.9183, abs=1e-4)  # one turn against two
    assert (team["tool_call_count"], team["correct"], team["trajectory_recall"]) == (5, None, None)
    assert (retail["correct"], retail["trajectory_recall"], retail["trajectory_precision"]) == (1, 1, 0.5)


def test_bad_files_are_named_and_the_rest_go_in(cli, rows):
    save("logs/good.json", samples.atif())
    save("logs/cut.json", json.dumps(samples.swe_agent())[:200])
    save("logs/cut.txt", samples.metagpt()[:-400])
    save("logs/notes.md", "Some notes.")
    save("logs/empty.patch", "")
    save("stranger.json", {"a": 1})
    result = cli("import", "logs", "stranger.json", "missing.json", "--json")
    assert result.code == 3 and pick(rows(), "source") == [("good.json",)]
    assert {Path(each["file"]).name for each in result.json["refused"]} == {
        "cut.json",
        "cut.txt",
        "stranger.json",
        "missing.json",
    }
    assert {Path(each["file"]).name for each in result.json["skipped"]} == {"notes.md", "empty.patch"}
    assert all(
        name in result.err for name in ("cut.json", "cut.txt", "stranger.json", "missing.json", "notes.md")
    )


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["notes"], "no logs in notes"),
        (["good.jsn"], "Did you mean 'good.json'"),
        (["good.json", "--format", "opnhands"], "Did you mean 'openhands'"),
        (["good.json", "--format", "metagpt"], "is not a MetaGPT log"),
        (["good.json", "--outcomes", "none.csv"], "There is no file none.csv"),
        (["good.json", "--tag", "r7"], "cannot be a tag"),
        (["good.json", "--contender", " "], "--contender is empty"),
    ],
)
def test_when_nothing_can_go_in_no_run_is_made(cli, store, arguments, cause):
    save("good.json", samples.atif())
    save("notes/today.md", "Some notes.")
    result = cli("import", *arguments)
    assert result.code == 2 and cause in result.err and store.runs.is_empty()


def test_format_reads_what_detection_would_not(cli, rows):
    save("bare.json", samples.atif(schema_version=None))
    assert cli("import", "bare.json").code == 2
    assert cli("import", "bare.json", "--format", "atif").code == 0 and rows()[0]["tool_calls"] == 1


def test_importing_twice_adds_nothing_whatever_the_copy_is_called(cli, store):
    every_format()
    cli("import", "logs")
    save("elsewhere/copy.json", samples.openhands())
    again = cli("import", "logs", "elsewhere", "--json")
    assert (again.code, again.json["imported"], again.json["duplicates"], again.json["run"]) == (
        0,
        0,
        len(SAMPLES) + 1,
        "r1",
    )
    assert (len(store.runs.all()), store.trials.count(Filter())) == (1, len(SAMPLES))


def test_a_deleted_run_can_be_imported_again(cli):
    save("one.json", samples.atif())
    cli("import", "one.json")
    cli("delete", "last", "--yes")
    assert cli("import", "one.json", "--json").json["imported"] == 1


def test_a_folder_that_has_grown_extends_its_run_and_so_does_its_tag(cli, rows, store):
    for number in (1, 2):
        save(f"logs/{number}.json", samples.mini_swe_agent(f"sums__sums-{number}"))
        cli("import", "logs", "--tag", "mini")
    save("more.json", samples.mini_swe_agent("sums__sums-3"))
    cli("import", "more.json", "--tag", "mini")
    assert pick(rows("r1"), "case", "contender") == [
        (f"sums__sums-{number}", "mini-swe-agent") for number in (1, 2, 3)
    ]
    assert len(store.runs.all()) == 1


async def test_an_import_that_was_cut_short_is_finished_by_the_next(store):
    every_format()

    def interrupt(what, done, total):
        if (what, done) == ("Storing", 3):
            work.cancel()

    work = asyncio.ensure_future(import_logs(store, [Path("logs")], progress=interrupt))
    await asyncio.wait([work])
    assert "interrupted" in store.runs.get("r1").reason and store.trials.count(Filter()) == 3
    report = await import_logs(store, [Path("logs")])
    assert (report.run, report.imported, store.runs.get("r1").state) == ("r1", len(SAMPLES) - 3, "done")


def test_two_models_or_set_ups_on_one_task_are_two_contenders(cli, rows):
    for task in ("sums", "logic"):
        for model in ("local/small-1", "local/large-1"):
            sample = samples.inspect_sample() | {"input": task}
            log = samples.inspect(sample, model=model, task=task) | {"plan": {"steps": [{"solver": task}]}}
            save(f"logs/{task}-{model[6:]}.json", log)
    for number, system in enumerate(["Be brief.", "Be thorough."]):
        save(f"logs/mini{number}.json", samples.mini_swe_agent(system=system))
    cli("import", "logs")
    assert pick(rows(), "contender", "model", "repeat") == [
        *[("inspect@large-1", "local/large-1", 0)] * 2,
        *[("inspect@small-1", "local/small-1", 0)] * 2,
        ("mini-swe-agent@small-1", "small-1", 0),
        ("mini-swe-agent@small-1#2", "small-1", 0),
    ]


def test_one_system_that_changed_its_model_between_tasks_is_one_contender_and_the_user_is_told(cli, rows):
    save("logs/a.json", samples.openhands("small-1"))
    save("logs/b.json", samples.openhands("large-1"))
    assert "different models (large-1, small-1)" in cli("import", "logs").err
    assert pick(rows(), "contender") == [("openhands",)] * 2


def test_a_try_that_crashed_before_naming_its_model_stays_with_its_contender(cli, rows):
    save("logs/1/sums.json", samples.openhands())
    save("logs/2/sums.json", samples.openhands()[:2])
    assert "count as repeats" in cli("import", "logs").err
    assert pick(rows(), "contender", "repeat", "status") == [
        ("openhands", 0, "ok"),
        ("openhands", 1, "failed"),
    ]


def test_the_user_can_name_the_contender(cli, rows):
    for name in ("before", "after"):
        save(f"{name}/sums.txt", samples.metagpt().replace("Mended", name))
        cli("import", name, "--contender", name, "--tag", "both")
    assert pick(rows("both"), "case", "contender", "agent") == [
        ("sums", name, "metagpt") for name in ("after", "before")
    ]


def test_a_harbor_trial_is_one_log_with_its_result_and_its_continuation(cli, rows):
    first = samples.atif(continued_trajectory_ref="trajectory.cont-1.json")
    rest = samples.atif(final_metrics={"total_prompt_tokens": 600})
    rest["steps"][1]["is_copied_context"] = True
    save("job/sums__x7/agent/trajectory.json", first)
    save("job/sums__x7/agent/trajectory.cont-1.json", rest)
    save("job/sums__x7/result.json", {"task_name": "sums", "verifier_result": {"rewards": {"reward": 1.0}}})
    assert cli("import", "job", "--json").json["skipped"] == []
    assert pick(rows(), "case", "correct", "tool_calls", "tokens_in") == [("sums", True, 2, 600)]


def test_no_secret_reaches_the_database(cli, store, monkeypatch):
    keys = ["the-key-in-the-config", "the-key-in-the-shell", "ghp_" + "a1" * 18, "sk-" + "b2" * 24]
    monkeypatch.setenv("SOME_API_KEY", keys[1])
    save("logs/one.config.yaml", samples.swe_agent_config(key=keys[0]))
    log = samples.swe_agent()
    log["trajectory"][0]["observation"] = "\n".join(["task-" + "c3" * 24, *keys])
    save("logs/one.traj", log)
    save("logs/output.jsonl", json.dumps(samples.openhands_output()))
    result = cli("import", *sorted(Path("logs").iterdir()))
    stored = b"".join(path.read_bytes() for path in Path().glob("bakeoff.db*") if path.is_file())
    assert result.code == 0 and "one.traj: a key that it held is stored as [hidden]" in result.err
    assert [key for key in keys if key.encode() in stored] == []
    assert ("task-" + "c3" * 24 + "\\n[hidden]" * 4).encode() in stored


def test_a_cost_of_zero_is_kept_as_stated_and_questioned(cli, rows):
    save("free.json", samples.atif(final_metrics={"total_cost_usd": 0}))
    assert "may have had no price" in cli("import", "free.json").err and rows()[0]["cost_usd"] == 0


def test_importing_loads_no_model_library():
    every_format()
    script = (
        "import sys; from bakeoff.console.cli.main import app; app(['import', 'logs'], standalone_mode=False); "
        "print([name for name in ('langchain_core', 'langgraph', 'textual', 'sympy') if name in sys.modules])"
    )
    out = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
    assert f"Imported {len(SAMPLES)} logs" in out and out.endswith("[]\n")
