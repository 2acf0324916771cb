"""Changing a setting, running the new version, and reading what it fixed and broke."""

import shlex
import tomllib
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import bakeoff
from bakeoff.engine.config.overrides import as_pairs, settings_from
from tests.bench import MODEL, solve


def needs_care(request):
    """Of `Bench.cases`, the even ones need "careful" in the prompt, and "hasty" spoils the first."""
    number = int(solve(request).split()[-1]) - 100
    wrong = (number % 2 == 0 and "careful" not in request.system) or (
        number == 1 and "hasty" in request.system
    )
    return "ANSWER: 0" if wrong else solve(request)


@pytest.fixture
def run(cli, bench, server):
    server.respond = needs_care

    def start(*more, cases=4, agent="cot"):
        return cli("run", "--agent", agent, "--model", MODEL, "--dataset", bench.cases(cases), *more)

    return start


def test_set_changes_options_sampling_limits_and_tools_and_case_chooses_the_cases(run, bench, server):
    bench.write("p.md", "Be careful.\n")
    settings = ("prompt=@p.md", "temperature=0.5", "max-steps=3", "tool.calculator=Adds.")
    flags = [word for each in settings for word in ("--set", each)]
    assert run(*flags, "--case", 4, "--case", 2, "--tool", "calculator", agent="react").code == 0
    stored = bench.store.runs.get("last")
    assert [(row.case, row.score) for row in bench.rows(stored)] == [("2", 1), ("4", 1)]
    [contender] = stored.contenders
    assert (contender.options["prompt"], contender.limits.steps) == ("Be careful.", 3)
    assert contender.models["main"].sampling.temperature == 0.5
    assert server.requests[-1].body["tools"][0]["function"]["description"] == "Adds."


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--set promt=x", "Did you mean 'prompt'"),
        ("--set prompt", "Write NAME=VALUE"),
        ("--set prompt=@gone.md", "There is no file gone.md"),
        ("--set prompt=a --set prompt=b", "given twice"),
        ("--set temperature=warm", "temperature cannot be 'warm'"),
        ("--set max_steps=0", "greater than or equal to 1"),
        ("--set voters=many", "'voters' of vote cannot be"),
        ("--set model.votr=ollama:x", "Did you mean 'voter'"),
        ("--set tool.abacus=x", "no tool 'abacus'"),
        ("--case 44", "have no '44'"),
    ],
)
def test_a_bad_setting_or_case_is_refused_before_anything_runs(run, bench, flags, message):
    result = run(*flags.split(), agent="vote")
    assert (result.code, bench.store.runs.all()) == (2, [])
    assert message in result.err


@given(st.dictionaries(st.text("ab_.", min_size=1), st.text("a@=, \n")))
def test_settings_that_are_written_as_flags_read_back_the_same(settings):
    assert settings_from(as_pairs(settings)) == settings


def test_failures_that_are_run_again_get_no_verdict_until_the_rest_has_run(run, cli, server):
    run(cases=20)
    paid = len(server.requests)
    result = cli("rerun", "r1", "--only", "wrong", "--set", "prompt=Be careful and hasty.", "--tag", "try")
    assert len(server.requests) == paid + 10
    assert "Fixed 10 of the 10 cases that failed" in result.out
    assert "bakeoff resume r2 --rest" in result.out
    found = cli("diff", "r1", "try", "--json").json
    assert (found["verdict"], found["not_run"], found["broken"]) == (None, 10, [])
    assert [(each["name"], each["after"]) for each in found["changes"]] == [
        ("prompt", "Be careful and hasty.")
    ]
    assert cli("diff", "try", "r1", "--json").json["verdict"] is None
    assert cli("compare", "r1", "try", "--json").json["leader"] is None

    assert cli("resume", "try", "--rest").code == 0
    assert len(server.requests) == paid + 20
    found = cli("diff", "try", "--json").json
    assert (found["verdict"], found["broken"], found["difference"]) == ("better", ["1"], pytest.approx(0.45))
    assert found["fixed"] == [str(number) for number in range(2, 21, 2)]
    assert cli("diff", "try", "r1", "--json").json["verdict"] == "worse"


def test_the_gate_is_undecided_on_picked_cases_whatever_may_be_missing(run, cli):
    run("--agent", "react")
    cli("rerun", "r1", "--only", "wrong", "--set", "prompt=careful")
    run("--case", 2, "--set", "prompt=careful")
    lenient = "--max-missing", 0.9
    result = cli("gate", "r2", "--min", "correct=0.9", *lenient)
    assert (result.code, "bakeoff resume r2 --rest" in " ".join(result.out.split())) == (3, True)
    assert [cli("gate", each, "--baseline", "r1", *lenient).code for each in ("r2", "r3")] == [3, 3]
    cli("resume", "r2", "--rest")
    assert cli("gate", "r2", "--baseline", "r1", "--min", "correct=0.9").code == 0


def test_failures_are_totalled_on_the_cases_that_both_runs_have(run, cli):
    run()
    cli("rerun", "r1", "--case", 2, "--set", "prompt=other")
    for case in (2, 4):
        cli("mark", "r1", "--case", case, "--cause", "slip")
    totals = [cli("compare", *runs, "--json").json["failures"] for runs in (["r1"], ["r1", "r2"])]
    assert [len(found["trials"]["cot"]) for [found] in totals] == [2, 1]


def test_named_cases_are_not_taken_for_the_whole_dataset(run, cli):
    run("--case", 1, "--case", 2)
    reason = cli("rerun", "r1", "--set", "prompt=careful").out
    assert "Too close to call" in reason and "has no more" not in " ".join(reason.split())


def test_a_rest_that_did_not_finish_gives_no_verdict(run, cli, server):
    from tests.scripted.server import Say

    run("--retries", 0)
    cli("rerun", "r1", "--only", "wrong", "--set", "prompt=careful")
    server.respond = lambda _: Say(status=500)
    assert cli("resume", "r2", "--rest").code == 3
    found = cli("diff", "r2", "--json").json
    assert (found["verdict"], "2 did not finish" in found["reason"]) == (None, True)


def test_a_gain_must_allow_for_the_versions_that_were_tried(run, cli):
    run(cases=12)
    cli("rerun", "r1", "--set", "prompt=careful")
    assert cli("diff", "r2", "--json").json["verdict"] == "better"
    for prompt in "ab":
        cli("rerun", "r1", "--case", 2, "--set", f"prompt={prompt}")
    found = cli("diff", "r2", "--json").json
    assert (found["verdict"], found["versions_tried"]) == ("too close to call", 3)
    assert "fresh cases" in found["reason"]


def test_versions_inherit_are_named_know_their_parent_and_can_be_saved(run, cli, bench, server):
    run("--temperature", 0.3, cases=2)
    cli("rerun", "r1", "--case", 2, "--set", "prompt=careful", "--set", "temperature=")
    cli("rerun", "r2", "--set", "top_k=5", "--name", "narrow")
    assert "careful" in server.requests[-1].system
    assert cli("diff", "r3", "--json").json["before"]["run"] == "r1"  # r2 lacks a case
    cli("rerun", "r2", "--case", 1)
    cli("rerun", "r1", "--case", 1, "--set", "prompt=other")
    assert [(row["label"], row["parent"], row["changed"]) for row in cli("versions", "--json").json] == [
        ("cot", None, []),
        ("cot v2", "cot", ["prompt", "temperature"]),
        ("narrow", "cot v2", ["top_k"]),
        ("cot v2", "cot v2", []),
        ("cot v4", "cot", ["prompt"]),
    ]
    assert "already named 'narrow'" in cli("rerun", "r1", "--name", "narrow").err

    bench.write("old.toml", '# mine\nagents = ["cot"]\ndatasets = ["cases.jsonl"]\n[limits]\nsteps = 2\n')
    Path("sub").mkdir()
    for file in ("old.toml", "sub/new.toml"):
        again = cli("versions", "r3", "--save", file).out.partition("bakeoff ")[2]
        assert cli(*shlex.split(again)).code == 0
        assert bench.store.runs.get("last").contenders == bench.store.runs.get("r3").contenders
    assert Path("old.toml").read_text().startswith("# mine\n")
    assert tomllib.loads(Path("old.toml").read_text())["agents"] == ["cot"]
    assert "already has a contender" in cli("versions", "r3", "--save", "old.toml").err


def test_a_saved_version_is_changed_by_the_flag_set_but_not_by_its_files(run, cli, bench, server):
    run("--set", "prompt=careful", "--tag", "first", cases=1)
    cli("rerun", "first", "--set", "prompt=hasty")
    shared = 'agents = ["cot"]\ndatasets = ["cases.jsonl"]\n[set]\nprompt = "careful"\ntop_k = 3\n'
    cli("versions", "r2", "--save", bench.write("shared.toml", shared))
    cli("run", "--config", "shared.toml", "--model", MODEL)
    first, saved = bench.store.runs.get("last").contenders
    assert (first.options["prompt"], saved) == ("careful", *bench.store.runs.get("r2").contenders)
    cli("run", "--config", "shared.toml", "--agent", "cot v2", "--set", "prompt=other")
    assert (server.requests[-1].system, server.requests[-1].settings.get("top_k")) == ("other", None)


def test_what_a_provider_chose_for_one_model_is_not_passed_on_to_another(run, cli, bench):
    run("--temperature", 0.3, cases=1)
    assert bench.store.runs.get("r1").contenders[0].models["main"].sampling.context
    assert cli("rerun", "r1", "--set", "model=openai:scripted:1b").code == 0
    sampling = bench.store.runs.get("r2").contenders[0].models["main"].sampling
    assert (sampling.temperature, sampling.context) == (0.3, None)


def test_a_rerun_reads_the_users_file_afresh_from_any_folder(cli, bench, monkeypatch, tmp_path):
    code = "def mine(prompt):\n    return 'ANSWER: {}'\n"
    cli("run", "--agent", bench.write("mine.py", code.format(101)) + ":mine", "--dataset", bench.cases(2))
    bench.write("mine.py", code.format("102.0"))
    Path("cases.jsonl").unlink()
    (tmp_path / "elsewhere").mkdir()
    monkeypatch.chdir("elsewhere")
    [found] = cli("rerun", "last", "--json").json["diffs"]
    assert (found["fixed"], found["broken"], found["changes"][0]["kind"]) == (["2"], ["1"], "file")
    assert "+    return 'ANSWER: 102.0'" in found["changes"][0]["diff"]


def test_a_rerun_reads_a_prompt_file_again_until_the_prompt_is_set_otherwise(run, cli, bench):
    def prompt_after(text, *flags):
        bench.write("p.md", text)
        cli("rerun", "last", *flags)
        return bench.store.runs.get("last").contenders[0].options["prompt"]

    bench.write("p.md", "First.")
    run("--set", "prompt=@p.md", cases=1)
    assert [prompt_after("Second."), prompt_after("Third.")] == ["Second.", "Third."]
    assert [prompt_after("Fourth.", "--set", "prompt=Typed."), prompt_after("Fifth.")] == ["Typed."] * 2


def test_with_several_contenders_each_is_set_against_its_own_parent(run, cli):
    run("--agent", "vote", "--set", "voters=1", cases=2)
    result = cli("rerun", "r1", "--set", "voters=2")
    assert "vote (r1) → vote v2 (r2)" in result.out
    assert "Nothing changed" in result.out
    assert cli("diff", "r1", "r2", "--json").json["changes"][0]["after"] == 2
    assert cli("diff", "r1", "r2", "--contender", "cot", "--json").json["changes"] == []
    both = cli("diff", "r1", "--contender", "cot", "--contender", "vote", "--json").json
    assert both["changes"][0]["name"] == "agent"
    assert "not a rerun" in cli("diff", "r1").err


def test_python_reruns_a_changed_function_on_cases_that_were_in_memory():
    cases = [{"question": f"What is {n} + 1?", "answer": n + 1} for n in (1, 2)]
    first = bakeoff.run_sync(agents=lambda prompt: "2", cases=cases)
    second = bakeoff.rerun_sync(first, agent=lambda prompt: "3", only="wrong")
    assert (bakeoff.diff(first, second).fixed, bakeoff.diff(second).verdict) == (("2",), None)
    assert "Fixed 1 of the 1 case that failed" in second.to_markdown()
