"""Users' agents and tools run in processes of their own."""

import asyncio
import contextlib
import json
import os
import subprocess
import sys
import sysconfig
import threading
import time
import venv

import psutil
import pytest
from hypothesis import given
from hypothesis import strategies as st

import bakeoff
from bakeoff.core.errors import UserError
from bakeoff.core.experiment import Experiment
from bakeoff.engine.analysis.comparison import compare
from bakeoff.engine.analysis.gate.checks import counterpart
from bakeoff.engine.run.contenders import agents_in
from bakeoff.engine.run.versions import Version
from bakeoff.engine.trial.isolation import processes
from bakeoff.engine.trial.isolation.project_files import MAX_FILE_BYTES, masked
from bakeoff.engine.trial.user_code.scorers import resolve_scorer
from bakeoff.engine.trial.user_code.shared_state import shared_variable
from tests.bench import MODEL, events, until
from tests.scripted.server import Say

PROMPTED = """
from pathlib import Path
SYSTEM = (Path(__file__).parent / "prompts" / "system.md").read_text()
def f(prompt): return SYSTEM
"""
SHOP = '''
REFUNDED = set()

def refund(order: str) -> str:
    """Refunds an order."""
    if order in REFUNDED:
        return "already refunded"
    REFUNDED.add(order)
    return "refunded"
'''
COUNTING = (
    "SEEN = []\ndef f(prompt):\n    SEEN.append(1)\n    print('call', len(SEEN))\n    return len(SEEN)\n"
)
DAEMON = "subprocess.Popen(['sleep', '600'], start_new_session=True).pid"


def answers(bench, run):
    return [trial.answer for trial in bench.trials(run)]


def printed(trial):
    return "".join(note.text for note in events(trial, "noted") if note.topic == "output")


def alive(pid):
    try:
        return psutil.Process(int(pid)).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


async def test_an_edited_prompt_file_makes_a_new_contender_whose_text_is_stored(bench):
    agent = bench.write("bot/a.py", PROMPTED) + ":f"
    bench.write("bot/prompts/system.md", "Be brief.")
    first = await bench.run(agent)
    bench.write("bot/prompts/system.md", "Be kind..")
    second = await bench.run(agent)
    assert (answers(bench, first), answers(bench, second)) == (["Be brief."], ["Be kind.."])
    assert first.contenders[0].id != second.contenders[0].id
    stored = bench.store.runs.files(first.id, first.contenders[0])
    assert stored == {"bot/a.py": PROMPTED, "bot/prompts/system.md": "Be brief."}


@pytest.mark.parametrize("edited", ["prompts/system.md", "shop.py", "a.py"])
async def test_resume_refuses_an_edit_and_names_the_file(bench, server, edited):
    bench.write("prompts/system.md", "Be brief.")
    run = await bench.run(bench.write("a.py", PROMPTED) + ":f", tools=[bench.write("shop.py", SHOP)])
    before = (bench.folder / edited).read_text()
    bench.write(edited, before + "# more")
    with pytest.raises(UserError, match=f"^{edited} has changed since run r1"):
        await bench.resume(run, repeats=2)
    bench.write(edited, before)
    assert len(bench.rows(await bench.resume(run, repeats=2))) == 2


async def test_no_secret_and_no_large_file_is_stored(bench, monkeypatch):
    monkeypatch.setenv("SHOP_TOKEN", "from-the-environment")
    bench.write(".env", "OTHER=in-the-dotenv-file")
    bench.write("credentials.json", '{"user": "in-the-credentials"}')
    bench.write("large.txt", "x" * (MAX_FILE_BYTES + 1))
    source = """
    API_KEY, NOTE = None, "from-the-environment"
    password = "written-in-the-code"
    DATA = [open(name).read() for name in (".env", "credentials.json", "large.txt")]
    open("log.txt", "w").close()
    def f(prompt): return 42
    """
    run = await bench.run(bench.write("a.py", source) + ":f")
    assert list(run.contenders[0].files) == ["a.py", "credentials.json", "large.txt"]
    [(name, text)] = bench.store.runs.files(run.id, run.contenders[0]).items()
    assert (name, text.count("[hidden]")) == ("a.py", 2)


@pytest.mark.parametrize(
    ("text", "is_code", "expected"),
    [
        ('api_key: str = "abcdefgh12"', True, 'api_key: str = "[hidden]"'),
        ('{"client_secret": "abcdefgh12"}', False, '{"client_secret": "[hidden]"}'),
        ("token: abcdefgh12", False, "token: [hidden]"),
        ('Client("sk-proj-A1b2c3d4e5f6g7h8i9")', True, 'Client("[hidden]")'),
        ("api_key=settings.api_key", True, None),
        ('api_key = os.environ["OPENAI_API_KEY"]', True, None),
        ('max_tokens = "unlimited"', True, None),
        ('keyword = "vegetarian"', True, None),
        ("Key: remember the order number", False, None),
    ],
)
def test_secrets_in_a_files_text_are_masked_and_the_rest_is_not(text, is_code, expected):
    assert masked(text, is_code=is_code) == (expected or text)


@given(st.text("key=: '\"\n"), st.text("abXY09_-", min_size=8), st.sampled_from("\"'"))
def test_a_key_is_masked_whatever_comes_before_it(before, key, quote):
    assert key not in masked(f"{before}\nAPI_KEY = {quote}{key}{quote}", is_code=True).rpartition("\n")[2]


@pytest.mark.parametrize(("isolation", "second"), [("trial", "refunded"), ("run", "already refunded")])
async def test_each_trial_gets_fresh_tools_unless_one_process_is_kept(bench, server, isolation, second):
    server.respond = lambda asked: (
        asked.last if "refunded" in asked.last else Say(calls=[("refund", {"order": "A"})])
    )
    run = await bench.run("react", tools=[bench.write("shop.py", SHOP)], repeats=2, isolation=isolation)
    assert answers(bench, run) == ["refunded", second]


async def test_an_agent_and_its_tools_share_the_state_of_their_trial(bench):
    source = "import shop\ndef f(tools):\n    tools[-1].invoke({'order': 'A'})\n    return shop.refund('A')"
    run = await bench.run(bench.write("a.py", source) + ":f", tools=[bench.write("shop.py", SHOP)])
    assert answers(bench, run) == ["already refunded"]


async def test_a_kept_process_gives_each_trial_its_own_output(bench):
    run = await bench.run(bench.write("a.py", COUNTING) + ":f", repeats=2, isolation="run", concurrency=2)
    assert [printed(trial) for trial in bench.trials(run)] == ["call 1", "call 2"]


async def test_code_that_cannot_be_forked_is_imported_for_each_trial(bench):
    source = (
        "from concurrent.futures import ThreadPoolExecutor\nPOOL = ThreadPoolExecutor(1)\nPOOL.submit(int)\n"
    )
    source += COUNTING.replace("len(SEEN)\n", "POOL.submit(len, SEEN).result()\n")
    async with bench.start(bench.write("a.py", source) + ":f", repeats=2) as runner:
        assert answers(bench, await runner.go()) == ["1", "1"]
    assert not processes.CAN_FORK or "--isolation run" in runner.remarks[0]


async def test_a_platform_without_fork_starts_a_new_process(bench, monkeypatch):
    monkeypatch.setattr(processes, "CAN_FORK", False)
    source = f"import subprocess\ndef f(prompt):\n    print('started')\n    return {DAEMON}"
    trial = await bench.trial(bench.write("a.py", source) + ":f", isolation="run")
    assert (printed(trial), alive(trial.answer)) == ("started", False)


async def test_a_hang_is_killed_with_its_children_and_its_rival_is_untouched(bench):
    source = f"""
    import re, subprocess
    async def stuck(prompt):
        print({DAEMON})
        re.match("(a+)+b", "a" * 99)
    async def fine(prompt): return 42
    """
    contenders = [{"agent": "a.py:stuck", "limits": {"seconds": 1}}, {"agent": "a.py:fine"}]
    bench.write("a.py", source)
    stuck, fine = bench.trials(await bench.run(contenders=contenders))
    assert (stuck.status, fine.status, alive(printed(stuck))) == ("limit", "ok", False)


async def test_a_callable_that_blocks_holds_up_no_other(bench):
    blocking, done = threading.Event(), threading.Event()

    async def blocks(prompt):
        blocking.set()
        return done.wait(60)

    async def other(prompt):
        await asyncio.to_thread(blocking.wait)
        done.set()
        return os.getpid()

    run = await bakeoff.run(agents=[blocks, other], question="Who?")
    assert answers(bench, run) == ["True", str(os.getpid())]


async def test_resume_names_the_closure_that_changed(bench):
    def saying(answer):
        return lambda prompt: answer

    run = await bakeoff.run(agents={"low": saying(1), "high": saying(2)}, question="Which?")
    with pytest.raises(UserError, match=r"The agent 'high' .* has changed"):
        await bakeoff.resume(run, agents={"low": saying(1), "high": saying(3)})
    with pytest.raises(UserError, match=r"number 1 of those passed.* its contender low\."):
        await bakeoff.resume(run, agents=[saying(3), saying(2)])


@pytest.mark.parametrize(("strict", "score"), [(False, 1), (True, 0)])
async def test_an_expected_call_that_raises_shows_beside_the_verdict_or_fails(bench, server, strict, score):
    case = {
        "prompt": "Refund A.",
        "reference_trajectory": [{"tool_name": "refund", "tool_input": {"order": "A"}}],
    }
    server.script(Say(calls=[("refund", {"order": "A"})]), "Sorry.")
    run = await bench.run(
        "react",
        datasets=[bench.write("cases.jsonl", json.dumps(case))],
        tools=[bench.write("shop.py", "def refund(order: str): raise OSError('down')")],
        scorer_settings={"trajectory": {"require_success": strict}},
    )
    warned = "expected tool call failed: 1 of react" in bakeoff.compare(run.id).model_dump_json()
    assert (bench.rows(run)[0].score, warned) == (score, not strict)


@pytest.mark.parametrize(
    ("fault", "status", "told"),
    [
        ("os._exit(3)", "failed", "exited with code 3"),
        ("ctypes.string_at(0)", "failed", "crashed"),
        ("os.kill(os.getpid(), 9)", "error", "was killed"),
    ],
)
@pytest.mark.parametrize("isolation", ["trial", "run"])
async def test_a_crash_ends_only_its_own_trial(bench, fault, status, told, isolation):
    source = f"import ctypes, os\ndef f(prompt):\n    if 'is 1 ' in prompt:\n        {fault}\n    return 102"
    run = await bench.run(bench.write("a.py", source) + ":f", datasets=[bench.cases(2)], isolation=isolation)
    first, second = bench.trials(run)
    assert (first.status, told in first.problem, second.status) == (status, True, "ok")


async def test_code_that_ends_its_process_at_import_is_refused(bench):
    bench.write("a.py", "import os\nprint('no licence')\nos._exit(2)")
    with pytest.raises(UserError, match=r"exit code 2\. no licence"):
        await bench.run("a.py:f")


def test_what_a_subprocess_prints_is_kept_with_the_trial_and_not_in_the_json(bench, capfd):
    from bakeoff.console.cli.main import main

    bench.write("a.py", "import os\nos.system('echo early')\ndef f(prompt): return os.system('echo noise')")
    with contextlib.suppress(SystemExit):
        main(["run", "--agent", "a.py:f", "--question", "Zero?", "--expected", "0", "--json"])
    out, err = capfd.readouterr()
    assert json.loads(out) and "noise" not in out + err and "early" not in out + err
    assert printed(bench.store.trials.get(1)) == "noise"


async def test_a_key_that_the_code_loads_itself_is_hidden_in_its_output(bench):
    source = "import os\nos.environ['OWN_KEY'] = 'k' * 20\ndef f(prompt): return print('k' * 20) or 42"
    assert printed(await bench.trial(bench.write("a.py", source) + ":f")) == "[hidden]"


async def test_resume_refuses_a_new_file_among_the_prompts_but_not_a_cache(bench):
    source = """
    from pathlib import Path
    PROMPTS, CACHE = [path.read_text() for path in Path("prompts").iterdir()], Path("index.json")
    INDEX = CACHE.read_text() if CACHE.exists() else CACHE.write_text("[]")
    def f(prompt): return 42
    """
    bench.write("prompts/one.md", "One.")
    run = await bench.resume(await bench.run(bench.write("a.py", source) + ":f"), repeats=2)
    bench.write("prompts/two.md", "Two.")
    with pytest.raises(UserError, match=r"prompts/two\.md has changed"):
        await bench.resume(run, repeats=3)


async def test_of_endless_output_the_start_and_the_end_are_kept(bench):
    source = """
    LOG = open("log", "a")
    def f(prompt):
        print("first", "x " * 10**6, "last")
        return LOG.write("a")
    """
    text = printed(await bench.trial(bench.write("a.py", source) + ":f"))
    assert (text[:5], text[-4:], len(text) < 50_000) == ("first", "last", True)
    assert (bench.folder / "log").read_text() == "a"


async def test_an_environment_in_a_file_hands_over_its_evidence(bench, server):
    source = """
    from contextlib import asynccontextmanager
    from bakeoff.core.environment import Environment

    class Room(Environment):
        async def evidence(self):
            return {"room": "tidy"}

    @asynccontextmanager
    async def room(settings, context):
        context.say("host", "agent", "Welcome.")
        yield Room([])
        print("closed")
    """
    server.script("ANSWER: 42")
    trial = await bench.trial("cot", tools=[bench.write("room.py", source) + ":room"])
    assert (trial.evidence, events(trial, "said")[0].text, printed(trial)) == (
        {"room": "tidy"},
        "Welcome.",
        "closed",
    )


async def test_a_package_is_found_in_the_projects_own_virtualenv(bench):
    bench.write("bot/src/a.py", "from only_here import ANSWER\ndef f(prompt): return ANSWER")
    bench.write("bot/pyproject.toml", "")
    with pytest.raises(UserError, match=r"No module named 'only_here'.*--python PATH"):
        await bench.run("bot/src/a.py:f")
    venv.create(place := bench.folder / "bot/.venv", symlinks=True)
    bench.write(f"{sysconfig.get_path('purelib', 'venv', {'base': place})}/only_here.py", "ANSWER = 42")
    run = await bench.run("bot/src/a.py:f")
    assert (answers(bench, run), list(run.contenders[0].files)) == (["42"], ["bot/src/a.py"])


@pytest.mark.parametrize(
    ("python", "told"), [("absent", "there is no"), ("old", "too old.*install bakeoff in")]
)
async def test_an_interpreter_that_cannot_be_used_is_refused_with_the_ways_out(bench, python, told):
    (bench.folder / bench.write("old", "#!/bin/sh\necho too old >&2")).chmod(0o700)
    with pytest.raises(UserError, match=told):
        await bench.run(bench.write("a.py", COUNTING) + ":f", python=python)


async def test_a_virtualenv_that_cannot_be_used_is_passed_over_and_named(bench):
    (bench.folder / bench.write(".venv/bin/python", "#!/bin/sh\necho too old >&2")).chmod(0o700)
    async with bench.start(bench.write("a.py", COUNTING) + ":f") as runner:
        assert "too old" in runner.remarks[0]
    with pytest.raises(UserError, match=r"too old.*only_here.*--python PATH"):
        await bench.run(bench.write("a.py", "import only_here") + ":f")


async def test_a_trial_that_was_suspended_past_its_limit_is_an_error_that_resumes(bench, server, monkeypatch):
    agent = bench.write("a.py", "async def f(prompt, model): return await model.ainvoke(prompt)") + ":f"
    woken, monotonic = threading.Event(), time.monotonic

    def suspend(_):
        # To a process, a suspension is a jump of the clock.
        monkeypatch.setattr(time, "monotonic", lambda: monotonic() + 60)
        woken.wait()
        return "ANSWER: 42"

    server.respond = suspend
    try:
        run = await bench.run(agent, limits={"seconds": 30})
    finally:
        woken.set()
    [trial] = bench.trials(run)
    assert (trial.status, "suspended" in trial.problem) == ("error", True)
    assert [row.score for row in bench.rows(await bench.resume(run))] == [1]


async def test_after_kill_9_nothing_is_left_lost_or_doubled(bench):
    source = f"""
    import os, pathlib, subprocess, threading
    def f(prompt):
        number = int(prompt.split()[2])
        if number == 3 and not os.path.exists("mended"):
            pathlib.Path("3.tmp").write_text(str({DAEMON}))
            os.rename("3.tmp", "3.pid")
            threading.Event().wait()
        return number + 100
    """
    agent = bench.write("a.py", source) + ":f"
    command = [sys.executable, "-m", "bakeoff", "run", "--agent", agent, "--dataset", bench.cases(4)]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as running:
        try:
            await until((bench.folder / "3.pid").exists)
            family = [each.pid for each in psutil.Process(running.pid).children(recursive=True)]
        finally:
            running.kill()
    assert int((bench.folder / "3.pid").read_text()) in family
    await until(lambda: not any(map(alive, family)))
    run = bench.store.runs.get("r1")
    assert [row.status for row in bench.rows(run)] == ["ok", "ok", "running"]
    bench.write("mended", "")
    rows = bench.rows(await bench.resume(run))
    assert (sorted(row.case for row in rows), {row.score for row in rows}) == (["1", "2", "3", "4"], {1})


def test_a_scorer_sees_the_variables_as_the_trial_left_them_also_when_applied_again(bench, server, cli):
    source = """
    import shop
    def paid(answer): return {"paid": "7" in shop.REFUNDED, "refunds": len(shop.REFUNDED)}
    def broken(answer): return shop.REFUNDED[0]
    """
    bench.write("shop.py", SHOP)
    scorer = bench.write("checks.py", source)
    server.script(Say(calls=[("refund", {"order": "7"})]), "Done.", "No.")
    flags = ["--agent", "react", "--model", MODEL, "--dataset", bench.cases(2), "--concurrency", 1]
    cli("run", *flags, "--tool", "shop.py", "--scorer", f"{scorer}:paid", "--scorer", f"{scorer}:broken")
    assert "Warning" not in cli("score", "last").err
    first, second = bench.trials(bench.store.runs.get("last"))
    assert [bench.score(each, name).value for each in (first, second) for name in ("paid", "refunds")] == [
        1,
        1,
        0,
        0,
    ]
    assert "TypeError" in bench.score(first, "broken").reason
    bench.write("checks.py", source.replace("7", "8"))
    assert "what the trials did to that is gone" in cli("score", "last").err


@pytest.mark.parametrize(
    ("source", "found"),
    [
        ("from till import SOLD as S\ndef f(answer): return bool(S)", "S"),
        ("import till\ndef f(answer): return till.count() > 0", "SOLD"),
        ("import till\ndef f(answer): return [each for each in 'a' if till.Book.open]", "Book"),
        ("def f(answer):\n from later import SOLD\n return bool(SOLD)", "later"),
        ("import till\nclass f(Scorer):\n async def score(self, case, trial): return till.SOLD", "SOLD"),
        ("import re, till\nSEEN = []\ndef f(answer): return re.match('a', till.tidy(answer)) in SEEN", None),
    ],
)
def test_a_scorer_that_reads_the_tools_variables_is_found(bench, source, found):
    till = "import re\nSOLD = []\nclass Book: open = 0\n"
    till += "def count(): return len(SOLD)\ndef tidy(text): return re.escape(text)"
    files = [bench.folder.resolve() / bench.write(name, till) for name in ("till.py", "later.py")]
    bench.write("checks.py", f"from bakeoff.core.score import Scorer\n{source}")
    assert shared_variable(resolve_scorer("checks.py:f", bench.folder, {}), files) == found


async def test_a_prompt_that_is_first_read_in_a_trial_is_part_of_the_contender(bench):
    bench.write("system.md", "42")
    agent = bench.write("a.py", "def f(prompt): return open('system.md').read()") + ":f"
    first = await bench.run(agent)
    assert bench.store.runs.files(first.id, first.contenders[0])["system.md"] == "42"
    bench.write("system.md", "43")
    with pytest.raises(UserError, match=r"^system\.md has changed"):
        await bench.resume(first, repeats=2)
    async with bench.start(agent) as runner:
        bench.write("system.md", "44")
        [trial] = bench.trials(await runner.go())
    assert runner.run.contenders[0].id != first.contenders[0].id
    assert (trial.status, trial.problem[:21]) == ("error", "system.md has changed")


async def test_any_other_file_that_is_first_read_in_a_trial_is_named_once(bench):
    bench.write("facts.md", "42")
    agent = bench.write("a.py", "def f(prompt): return open('facts.md').read()") + ":f"
    async with bench.start(agent, repeats=2) as runner:
        await runner.go()
    assert sum("It read facts.md" in remark for remark in runner.remarks) == 1


def test_scripts_can_still_name_a_contender_by_its_function(bench, cli):
    agent = bench.write("desk/graph.py", "def build(prompt): return '42'") + ":build"
    cli("run", "--agent", agent, "--question", "6 times 7?", "--expected", 42)
    run = bench.store.runs.get("r1")
    assert run.contender("build").label == "desk"
    assert len(cli("show", "r1", "--contender", "build", "--json").json["trials"]) == 1
    assert cli("compare", "r1", "--contender", "build").code == 0
    assert cli("gate", "r1", "--contender", "build", "--min", "correct=1").code == 0
    assert compare(bench.store, ["r1"], contenders=[("r1", "build")]).contenders[0].label == "desk"
    cli("rerun", "r1", "--contender", "build")
    assert cli("diff", "r2", "--contender", "build").code == 0
    [own] = run.contenders
    older = run.model_copy(
        update={
            "contenders": [own.model_copy(update={"label": name, "agent": name}) for name in ("cot", "build")]
        }
    )
    assert counterpart(bench.store, Version(run, own), older, None) == "build"


async def test_agents_of_one_file_keep_their_own_names(bench):
    file = bench.write("desk/graph.py", "def build(prompt): return 1\ndef run(prompt): return 2")
    run = await bench.run(f"{file}:build", f"{file}:run")
    assert [each.label for each in run.contenders] == ["build", "run"]


async def test_a_plain_function_runs_on_the_thread_that_imported_it(bench):
    source = """
    import signal, sqlite3
    DB = sqlite3.connect(":memory:")
    DB.execute("CREATE TABLE refunds (id)")
    def f(prompt):
        signal.signal(signal.SIGALRM, print)
        return DB.execute("INSERT INTO refunds VALUES (7)").lastrowid
    """
    assert answers(bench, await bench.run(bench.write("a.py", source) + ":f", repeats=2)) == ["1", "1"]


@pytest.mark.skipif(not processes.CAN_FORK, reason="each trial imports everything anew")
async def test_a_model_library_that_a_trial_imports_is_imported_ahead_for_later_ones(bench):
    source = """
    import sys
    sys.modules.pop("langchain_ollama", None)
    sys.path.insert(0, "site-packages")
    def f(prompt):
        ahead = "langchain_ollama" in sys.modules
        __import__("langchain_ollama")
        return ahead
    """
    bench.write("site-packages/langchain_ollama.py", "")
    run = await bench.run(bench.write("a.py", source) + ":f", repeats=3)
    assert answers(bench, run)[::2] == ["False", "True"]


async def test_a_graphs_state_and_tools_are_not_offered_as_agents(bench):
    source = """
    from typing import TypedDict
    from langchain_core.tools import tool
    class State(TypedDict): text: str
    search = tool("search", description="Searches.")(lambda query: query)
    def f(prompt): return 42
    """
    assert agents_in(bench.write("a.py", source), Experiment(), bench.folder) == ["a.py:f"]
    with pytest.raises(UserError, match=r"^a\.py:State is a class\. An agent is"):
        await bench.run("a.py:State")
