"""Agents that are programs: `cmd:python my_agent.py`."""

import contextlib
import json
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import psutil
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bakeoff.core.errors import UserError
from bakeoff.engine.config.experiment_file import read_experiment_file
from bakeoff.engine.config.program_refs import words_of
from bakeoff.engine.run.agent_names import agent_name
from bakeoff.engine.trial.programs.sources import prompt_files, source_files
from tests.bench import MODEL, events, until
from tests.conftest import ROOT
from tests.scripted.server import Say

ASK = """
import json, os, sys, urllib.request

def ask(text, route="chat/completions"):
    body = json.dumps({"messages": [{"role": "user", "content": text}]}).encode()
    with urllib.request.urlopen(f"{os.environ['OPENAI_BASE_URL']}/{route}", body) as response:
        return json.load(response)["choices"][0]["message"]["content"]
"""


def program(bench, source):
    bench.write("mine.py", source)
    return f"cmd:{shlex.quote(sys.executable)} -S mine.py"


@pytest.mark.skipif(not shutil.which("node"), reason="needs Node")
async def test_the_node_example_is_recorded_with_its_tool_calls_and_uses_the_cache(bench, server):
    server.script(Say(calls=[("multiply", {"a": 6, "b": 7})]), "ANSWER: 42")
    ref = f"cmd:node {shlex.quote(str(ROOT))}/examples/programs/node_agent.mjs"
    for trial in [await bench.trial(ref, cache=True), await bench.trial(ref, cache=True)]:
        assert (trial.contender, trial.tool_calls, trial.tokens_out) == ("node_agent", 1, 10), trial.problem
        assert (events(trial, "tool_returned")[0].text, bench.score(trial).value) == ("42", 1)
    assert len(server.requests) == 2


async def test_it_gets_the_prompt_and_earlier_turns_but_no_model_key(bench, monkeypatch):
    for name in ("ANTHROPIC_API_KEY", "GROQ_API_KEY", "BOX_PASS"):
        monkeypatch.setenv(name, f"real-{name}")
    monkeypatch.setenv("SEARCH_API_KEY", "for-its-own-tool")
    source = """
    import json, os, sys
    keys = [name for name, value in os.environ.items() if value.startswith(("real-", "for-its"))]
    print(json.dumps([sys.stdin.read()[:4], len(json.load(open(os.environ["BAKEOFF_HISTORY"]))), keys]))
    print("thinking aloud", os.environ["SEARCH_API_KEY"], file=sys.stderr)
    """
    turns = [{"role": "user", "content": "Hello"}, {"role": "user", "content": "Déjà vu?"}]
    case = {"turns": [{"prompt": each["content"], "expected": "1"} for each in turns]}
    endpoints = {"box": {"url": bench.server.url, "key_env": "BOX_PASS"}}
    cases = bench.write("talk.jsonl", json.dumps(case))
    trial = await bench.trial(program(bench, source), datasets=[cases], endpoints=endpoints)
    assert json.loads(trial.answer) == ["Déjà", 2, ["SEARCH_API_KEY"]]
    notes = {event.topic: event.text for event in events(trial, "noted")}
    assert notes["output"] == "thinking aloud [hidden]"
    assert "No model call reached the proxy" in notes["unseen_models"]
    assert (trial.tokens_in, trial.cost_usd, trial.tool_calls) == (None, None, None)


@pytest.mark.parametrize(
    ("source", "reply", "status", "told"),
    [
        ("ask('Hi'); 1 / 0", "Hello", "failed", "status 1. ZeroDivisionError"),
        ("import absent", "", "error", "check the command"),
        ("ask('Hi', 'embeddings')", "", "error", "asked for /embeddings"),
        ("while True: ask('Hi')", "Hello", "limit", "--max-steps"),
        ("print(ask('Hi'))", Say("ANSWER: 4", finish="length"), "truncated", "--max-tokens"),
        ("try: ask('Hi')\nexcept Exception: print('ANSWER: 0')", Say(status=503), "error", "503"),
        ("while True: print('x' * 99999)", "", "failed", "more than 4 MB"),
    ],
)
async def test_outcomes(bench, server, source, reply, status, told):
    server.respond = lambda _: reply
    trial = await bench.trial(program(bench, ASK + source), limits={"steps": 2}, retries=0)
    assert trial.status == status and told in trial.problem, trial.problem


async def until_the_child_has_ended(bench):
    child = int((bench.folder / "child.pid").read_text())
    with contextlib.suppress(psutil.NoSuchProcess):
        await until(lambda: psutil.Process(child).status() == "zombie")


async def test_a_hang_is_killed_with_its_children(bench):
    source = "sleep 600 & echo $! > child.pid; wait"
    trial = await bench.trial(f"cmd:sh {bench.write('hang.sh', source)}", limits={"seconds": 0.5})
    assert trial.status == "limit"
    await until_the_child_has_ended(bench)


async def test_a_program_does_not_outlive_a_kill_9_and_the_run_resumes(bench):
    source = "[ -e child.pid ] && echo 42 && exit; sleep 600 & echo $! > pid; mv pid child.pid; wait"
    ref = f"cmd:sh {bench.write('once.sh', source)}"
    arguments = [
        "run",
        "--db",
        "bakeoff.db",
        "--agent",
        ref,
        "--model",
        MODEL,
        "--question",
        "Q",
        "--expected",
        "42",
    ]
    with subprocess.Popen([sys.executable, "-m", "bakeoff", *arguments], stdout=subprocess.DEVNULL) as run:
        await until(lambda: (bench.folder / "child.pid").exists() or run.poll() is not None)
        run.kill()
    await until_the_child_has_ended(bench)
    resumed = await bench.resume(bench.store.runs.all()[0])
    assert [(row.status, row.score) for row in bench.rows(resumed)] == [("ok", 1)]


async def test_an_edit_ends_later_trials_and_cannot_be_resumed(bench):
    bench.write("prompts/system.md", "Be brief.")
    ref = program(bench, "open('prompts/system.md', 'a').write('!'); print(101)")
    run = await bench.run(ref, datasets=[bench.cases(2)], concurrency=1)
    first, second = bench.trials(run)
    assert (first.status, second.status) == ("ok", "error") and "system.md has changed" in second.problem
    with pytest.raises(UserError, match=r"prompts/system\.md has changed"):
        await bench.resume(run)


@pytest.mark.parametrize(
    ("ref", "settings", "told"),
    [
        ("cmd:", {}, "Write the command"),
        ("cmd:no-such-program", {}, "no program 'no-such-program'"),
        ("cmd:sh absent.sh", {}, "There is no file"),
        ("cmd:sh 'open", {}, "not closed"),
        ("cmd:cat | sort", {}, "without a shell"),
        ("cmd:MODE=fast cat", {}, "Set MODE"),
        ("cmd:cat --api-key abcdefgh123", {}, "holds a secret"),
        ("cmd:cat", {"tools": ["calculator"]}, "--tool cannot reach"),
        ("cmd:cat", {"datasets": ["venues"], "max_cases": 1}, "need the environment"),
    ],
)
async def test_a_command_that_cannot_work_is_refused(bench, ref, settings, told):
    with pytest.raises(UserError, match=told):
        await bench.run(ref, **settings)


@given(st.lists(st.text("ab '\"\\#é$", min_size=1), min_size=1, max_size=4))
def test_any_quoted_command_is_read_back(words):
    assert words_of(f"cmd:{shlex.join(words)}") == words


def test_a_programs_files_are_those_that_it_names(bench):
    bench.write(
        "app/main.py", "import os, wording\nfrom pack import inner as i\nopen('log.txt', 'a'); '../run.js'"
    )
    for name in ("app/wording.py", "app/log.txt", "app/unused.py", "app/pack/inner.py", "lib.ts"):
        bench.write(name, "")
    bench.write("run.js", "import x from './lib'")
    found = {file.name for file in source_files(["python", "app/main.py"], bench.folder)}
    assert found == {"main.py", "wording.py", "inner.py", "run.js", "lib.ts"}


@pytest.mark.parametrize(
    ("code", "found"),
    [
        ('HERE / "prompts" / f"{role}.md"', ["con.md", "pro.md"]),
        ("read(`${__dirname}/prompts/${role}.md`)", ["con.md", "pro.md"]),
        ('join("templates", role + ".j2")', ["judge.j2"]),
        ('load("pro.md"); save("report.md")', ["pro.md"]),
        ("open('System Prompt.txt')", ["System Prompt.txt"]),
        ('save(f"out/{number}.md"); DUMP = "last_prompt.txt"', []),
        ("open('System Prompt.txt', 'w')", []),
    ],
)
def test_prompt_files_are_found_by_their_names_and_what_the_code_writes_is_not(bench, code, found):
    others = ("report.md", "out/1.md", "System Prompt.txt", "templates/judge.j2", "last_prompt.txt")
    for name in ("prompts/pro.md", "prompts/con.md", *others):
        bench.write(name, "")
    assert [file.name for file in prompt_files(bench.folder / bench.write("a.py", code), [])] == found


async def test_a_run_says_once_that_a_program_called_no_model(bench):
    async with bench.start("cmd:echo 42", repeats=2) as runner:
        await runner.go()
    assert sum(each.startswith("echo: No model call reached") for each in runner.remarks) == 1


def test_paths_in_an_experiment_file_start_at_its_folder(bench):
    bench.write("lab/a.js", "")
    bench.write("lab/support/langgraph.json", "{}")
    file = bench.write("lab/e.toml", 'agents = ["cmd:node a.js --fast", "support:triage", "react"]')
    assert read_experiment_file(Path(file))["agents"] == [
        "cmd:node lab/a.js --fast",
        "lab/support:triage",
        "react",
    ]


@pytest.mark.parametrize(
    ("ref", "name"),
    [
        ("support/graph.py:build", "support"),
        ("support.py:graph#answer=report", "support"),
        ("support/graph.py:careful", "careful"),
        ("support.graph:build", "support"),
        ("agent.py:build", "build"),
        ("shop/langgraph.json:agent", "shop"),
        ("cmd:uv run shop/src/main.py --fast", "shop"),
        ("cmd:python -m shop.agent", "shop"),
        ("cmd:./bin/solver", "solver"),
    ],
)
def test_an_agent_is_called_by_the_first_name_that_tells_something(ref, name):
    assert agent_name(ref) == name
