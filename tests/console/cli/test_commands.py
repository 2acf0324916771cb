import json
import subprocess
import sys

import pytest

from bakeoff.engine.store import sample
from tests.bench import MODEL, calculate, solve
from tests.scripted.server import Say

JSONL_FIELDS = {
    *("run", "case", "prompt", "contender", "agent", "model", "repeat", "status", "answer", "expected"),
    *("correct", "tool_calls", "tokens_in", "tokens_out", "cost_usd", "seconds", "source", "scores"),
}


@pytest.fixture
def run(cli, bench, server):
    server.respond = solve
    return lambda *more: cli("run", "--agent", "cot", "--model", MODEL, "--dataset", bench.cases(3), *more)


def test_a_dry_run_races_four_agents_on_three_cases_and_says_which_model_it_chose(cli, server):
    server.respond = lambda request: "ANSWER: 84"
    result = cli("run", "--dry-run", "--yes")
    assert result.code == 0
    assert "Using ollama:scripted:1b because" in result.err
    assert ["✓", "1", "cot", "84", "84"] in [line.split()[:5] for line in result.out.splitlines()]
    assert cli("list", "--json").json[0]["finished"] == 12


def test_json_is_all_that_standard_output_holds(cli, bench, tmp_path):
    agent = bench.write(
        "loud.py", "print('loading')\ndef loud(prompt):\n    print('working')\n    return '101'"
    )
    result = cli(
        "run", "--agent", f"{agent}:loud", "--dataset", bench.cases(2), "--json", "--output", "out/s.json"
    )
    assert (result.json["run"], result.json["contenders"][0]["accuracy"]) == ("r1", 0.5)
    assert json.loads((tmp_path / "out/s.json").read_text()) == result.json


def test_when_every_call_fails_there_is_no_accuracy_and_the_exit_code_is_3(run, cli, server):
    server.respond = lambda _: Say(status=500)
    result = run("--retries", 0)
    assert (result.code, "0%" in result.out, "bakeoff resume r1" in result.err) == (3, False, True)
    assert cli("compare", "last", "--json").json["contenders"][0]["accuracy"] is None
    server.respond = solve
    assert cli("resume", "last").code == 0
    assert cli("compare", "last", "--json").json["contenders"][0]["accuracy"] == 1


@pytest.mark.parametrize(
    ("arguments", "told"),
    [
        (["run", "--model", "ollama:scripted"], "scripted:1b"),
        (["run", "--model", "ollama:absent:7b"], "ollama pull absent:7b"),
        (["run", "--agent", "cot,react"], "repeat --agent"),
        (["run", "--max-cases", "0"], "--max-cases cannot be 0"),
        (["run", "--temperature", "-1"], "--temperature cannot be"),
        (["run", "--label", "difficulty"], "NAME=VALUE"),
        (["run", "--dataset", "absent.csv"], "absent.csv"),
        (["run", "--output", "."], "cannot be written"),
        (["run", "--config", "absent.toml"], "absent.toml"),
        (["show", "last"], "no runs"),
        (["export", "last", "--format", "xml"], "no format 'xml'"),
        (["--model", MODEL, "run"], "after the command"),
        ([], "bakeoff run"),
    ],
)
def test_bad_input_gets_one_message_and_exit_code_2(cli, server, arguments, told):
    result = cli(*arguments)
    assert (result.code, result.out, server.requests) == (2, "", [])
    assert told in result.err
    assert "Traceback" not in result.err


def test_a_server_that_is_down_is_found_before_the_run(cli, server):
    server.stop()
    result = cli("run", "--model", MODEL)
    assert (result.code, "ollama serve" in result.err, cli("list", "--json").json) == (2, True, [])


def test_a_key_is_neither_shown_nor_stored(cli, server, monkeypatch, tmp_path):
    server.key, server.respond = "sk-the-right-key", lambda _: "ANSWER: 1"
    command = ("run", "--agent", "cot", "--model", "openai:scripted:1b", "--max-cases", 1)
    monkeypatch.setenv("OPENAI_API_KEY", "sk-a-wrong-key-123")
    refused = cli(*command)
    assert (refused.code, "OPENAI_API_KEY" in refused.err, "a-wrong-key" in refused.err) == (2, True, False)
    monkeypatch.setenv("OPENAI_API_KEY", server.key)
    assert cli(*command).code == 0
    assert not any(
        b"right-key" in file.read_bytes() for file in tmp_path.glob("bakeoff.db*") if file.is_file()
    )


def test_a_run_is_read_back_by_its_tag_with_no_server(run, cli, server):
    server.script(Say("x[0] [/red] and [b :smile: \x1b[2J\nANSWER: 7"))
    run("--tag", "first")
    server.stop()
    assert "first" in cli("list").out
    assert len(cli("show", "first", "--wrong", "--json").json["trials"]) == 1
    assert "x[0] [/red] and [b :smile: ␛[2J" in cli("show", "first", "--case", 1).out
    lines = [json.loads(line) for line in cli("export", "first", "--format", "jsonl").out.splitlines()]
    assert [(line.keys() >= JSONL_FIELDS, line["correct"]) for line in lines] == [
        (True, False),
        *[(True, True)] * 2,
    ]


def test_show_gives_the_command_that_runs_it_again(run, cli):
    run("--temperature", "0.25", "--seed", 4, "--max-steps", 3)
    [command] = [line for line in cli("show", "last").out.splitlines() if line.startswith("Again: bakeoff ")]
    cli(*command.split()[2:])
    first, second = (cli("show", name, "--json").json for name in ("r1", "r2"))
    assert (first["experiment"], first["contenders"]) == (second["experiment"], second["contenders"])


def test_a_run_compared_with_itself_differs_by_nothing(run, cli):
    run()
    [pair] = cli("compare", "last", "last", "--json").json["pairs"]
    assert (pair["difference"], pair["p"]) == (0, 1)


def test_score_calls_no_agent_and_later_trials_get_the_scorer_too(run, cli, bench, server):
    run("--max-cases", 2)
    scorer = bench.write("marks.py", "def odd(extracted):\n    return int(extracted) % 2 == 1") + ":odd"
    assert cli("score", "last", "--scorer", scorer, "--json").json["scores"][0]["mean"] == 0.5
    assert len(server.requests) == 2
    cli("resume", "last", "--max-cases", 3)
    assert [json.loads(line)["scores"]["odd"] for line in cli("export", "last").out.splitlines()] == [1, 0, 1]


def test_deleting_needs_a_yes(run, cli):
    run()
    assert (cli("delete", "last").code, len(cli("list", "--json").json)) == (2, 1)
    assert (cli("delete", "last", "--yes").code, cli("list", "--json").json) == (0, [])


def test_an_export_cannot_overwrite_the_database_or_the_dataset(run, cli):
    run()
    assert cli("export", "last", "--output", "bakeoff.db").code == 2
    assert cli("export", "last", "--output", "cases.jsonl").code == run("--output", "cases.jsonl").code == 2
    assert len(cli("list", "--json").json) == 1


def test_the_catalogs_list_what_there_is(cli, server):
    assert "multi_agent" in cli("agents").out
    assert "answer" in [each["name"] for each in cli("scorers", "--json").json]
    assert MODEL in cli("models").out
    assert "math30" in cli("datasets").out
    cases = cli("datasets", "show", "math30", "--label", "difficulty=hard", "--json").json
    assert {case["labels"]["difficulty"] for case in cases} == {"hard"}


def test_models_names_a_dead_server_although_another_answers(cli, server, monkeypatch):
    monkeypatch.setenv("OLLAMA_HOST", f"{server.url},http://127.0.0.1:0")
    result = cli("models")
    assert MODEL in result.out
    assert "127.0.0.1:0" in result.err.partition("ollama:")[2].partition("openai:")[0]


def test_doctor_names_what_is_wrong(cli, server, monkeypatch, tmp_path):
    monkeypatch.setenv("BAKEOFF_MODLE", "x")
    assert "Did you mean BAKEOFF_MODEL?" in cli("doctor").out
    (tmp_path / "notes.txt").write_text("Not a database, and long enough to show it.")
    assert cli("doctor", "--db", "notes.txt").code == 2


def test_a_transcript_shows_tool_calls(cli, server):
    server.script(calculate("6*7"), "ANSWER: 42")
    cli("run", "--agent", "react", "--model", MODEL, "--question", "6 times 7?", "--expected", 42)
    assert 'agent calls calculator\n    {"expression": "6*7"}' in cli("show", "last", "--case", 1).out


def test_the_shell_completes_agents_and_runs(run, cli, monkeypatch):
    run("--tag", "first")

    def complete(words):
        monkeypatch.setenv("_BAKEOFF_COMPLETE", "complete_bash")
        monkeypatch.setenv("COMP_WORDS", words)
        monkeypatch.setenv("COMP_CWORD", str(len(words.split()) - 1))
        return cli().out.split()

    assert complete("bakeoff run --agent mu") == ["multi_agent"]
    assert complete("bakeoff show fi") == ["first"]


def test_listing_imports_nothing_heavy(bench):
    code = (
        "import sys, contextlib\nfrom bakeoff.console.cli.main import main\n"
        "for command in ('--help', 'list', 'agents', 'scorers', 'datasets'):\n"
        "    with contextlib.suppress(SystemExit): main([command])\n"
        "print({'langchain_core', 'langgraph', 'textual', 'sympy', 'numpy', 'plotext'} & sys.modules.keys())"
    )
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    assert done.stdout.splitlines()[-1] == "set()"


def test_commands_take_a_part_of_a_label_that_fits_one_contender(cli, run):
    assert run("--vary", "temperature=0,0.7").code == 0
    shown = cli("show", "r1", "--contender", "0.7", "--json").json["trials"]
    assert {trial["contender"] for trial in shown} == {"cot,temperature=0.7"}
    gated = cli("gate", "r1", "--contender", "0.7", "--min", "correct=0")
    assert gated.code == 0 and "cot,temperature=0.7" in gated.out
    assert cli("gate", "r1", "--baseline-contender", "0.7").code == 0
    assert cli("rerun", "r1", "--contender", "0.7", "--contender", "cot,0.7", "--set", "top_p=0.5").code == 0
    assert len(cli("show", "r2", "--json").json["contenders"]) == 1
    assert cli("diff", "r1", "r2", "--contender", "0.7").code == 0
    assert "has no contender 'cot'" in cli("show", "r1", "--contender", "cot").err


@pytest.mark.parametrize(
    ("own", "told"),
    [
        ('options.prompt = "Mine."', "prompt"),
        ("sampling.temperature = 1", "temperature"),
        ('options.prompt = "Shared."', None),
        ('options.prompt = "Mine."\nignore_set = ["prompt"]', None),
        ("sampling.temperature = 0", None),
        ("", None),
    ],
)
def test_the_user_is_told_when_set_replaces_a_contenders_own_value(own, told, cli, bench, server):
    server.respond = solve
    text = f'[set]\nprompt = "Shared."\ntemperature = 0\n[[contenders]]\nagent = "cot"\n{own}\n'
    result = cli(
        "run", "--config", bench.write("e.toml", text), "--model", MODEL, "--dataset", bench.cases(1)
    )
    assert (result.code, result.err.count("has its own")) == (0, bool(told))
    assert not told or f"cot has its own '{told}'" in result.err
    again = cli("rerun", "last", "--set", "prompt=New.")
    assert again.code == 0 and "has its own" not in again.err


def test_the_help_of_improve_offers_no_default_agents(cli):
    assert "built in" in " ".join(cli("run", "--help").out.split())
    assert "built in" not in " ".join(cli("improve", "--help").out.split())


def test_the_sample_can_be_added_after_the_users_first_run(bench, run):
    assert run().code == 0
    assert sample.install(bench.store).id == "sample"
