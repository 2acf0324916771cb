import asyncio
import json
import shutil
import socket
import subprocess
import sys
from contextlib import asynccontextmanager
from pathlib import Path

import psutil
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bakeoff.core.errors import ToolError, UserError
from bakeoff.engine.config.command import command_for
from bakeoff.tools.mcp.config import read_servers
from bakeoff.tools.mcp.environment import open_servers
from tests.bench import events, until
from tests.scoring.goals.working import GOAL, RIGHT, call

SCRIPT = str(Path(__file__).with_name("mcp_server.py"))
SMALL = {"command": sys.executable, "args": ["-S", SCRIPT, "${workspace}"]}


def config(**servers):
    Path("mcp.json").write_text(json.dumps({"mcpServers": servers}))
    return "mcp.json"


def results(trial):
    return [(event.failed, event.text) for event in events(trial, "tool_returned")]


def children(word):
    return [each for each in psutil.Process().children(recursive=True) if word in " ".join(each.cmdline())]


async def test_a_server_works_in_the_trials_workspace_and_is_shut_down(sandbox, bench, server):
    server.script(call("small_write_file", path="twice.py", content=RIGHT), call("odd_name"), "Done.")
    trial = await bench.trial(
        "single", datasets=[bench.write("goal.md", GOAL)], mcp_config=config(small=SMALL)
    )
    assert {"write_file", "small_write_file", "whoami"} <= set(server.requests[0].tools)
    assert (bench.score(trial).value, trial.evidence["mcp_servers"]) == (1, {"small": "small 1"})
    assert not psutil.pid_exists(json.loads(results(trial)[1][1])["pid"])


async def test_a_server_that_would_write_a_goals_files_elsewhere_is_refused(sandbox, bench):
    elsewhere = SMALL | {"args": ["-S", SCRIPT, "./workspace"]}
    with pytest.raises(UserError, match=r"outside the trial's workspace.*Give \$\{workspace\}"):
        await bench.run("single", datasets=[bench.write("goal.md", GOAL)], mcp_config=config(files=elsewhere))


async def test_on_any_dataset_each_trial_has_a_fresh_server_and_folder(bench, server):
    for name in "ab":
        server.script(call("write_file", path=name, content=""), "ANSWER: 42")
    run = await bench.run("react", mcp_config=config(small=SMALL), repeats=2, concurrency=1)
    assert [json.loads(results(trial)[0][1])["files"] for trial in bench.trials(run)] == [["a"], ["b"]]


async def test_a_server_that_refuses_hangs_or_dies_is_a_tool_error(bench, server):
    server.script(call("refuse"), call("slow_hang"), call("die"), call("whoami"), "ANSWER: 42")
    trial = await bench.trial("react", mcp_config=config(small=SMALL, slow=SMALL | {"timeout": 0.01}))
    assert (trial.status, [failed for failed, _ in results(trial)]) == ("ok", [True] * 4)
    assert "did not answer within 0.01 seconds" in results(trial)[1][1]
    assert children(SCRIPT) == []


async def test_stopping_a_run_shuts_its_servers_down(bench, server):
    server.script(call("hang"))
    async with bench.start("react", mcp_config=config(small=SMALL)) as runner:
        going = asyncio.ensure_future(runner.go())
        await until(lambda: server.requests)
        assert children(SCRIPT)
        runner.stop()
        await going
    assert children(SCRIPT) == []


async def test_secrets_reach_the_server_and_are_stored_nowhere(bench, server, monkeypatch):
    monkeypatch.setenv("FROM_SHELL", "plum-plum-plum")
    monkeypatch.setenv("UNRELATED", "heliotrope")
    variables = {"API_KEY": "${FROM_SHELL}", "DB": "db://me:pear-pear@host", "MODE": "${UNSET:-production}"}
    arguments = [*SMALL["args"], "--token", "quince-quince", "--password=medlar-medlar"]
    server.script(call("whoami"), "ANSWER: 42")
    run = await bench.run("react", mcp_config=config(small=SMALL | {"env": variables, "args": arguments}))
    seen = json.loads(results(bench.trials(run)[0])[0][1])["env"]
    assert (seen["API_KEY"], seen["MODE"], "UNRELATED" in seen) == ("[hidden]", "production", False)
    stored = b"".join(path.read_bytes() for path in bench.folder.glob("bakeoff.db*") if path.is_file())
    assert b"production" in stored
    assert not [word for word in (b"plum-", b"pear-", b"quince-", b"medlar-") if word in stored]
    assert "--mcp-config mcp.json" in command_for(run.experiment)


@pytest.mark.parametrize(
    ("broken", "told"),
    [
        ({"command": "./absent"}, "./absent: No such file"),
        (
            {"command": "sh", "args": ["-c", "echo bad key $KEY >&2"], "env": {"KEY": "plum-plum"}},
            "bad key [hidden]",
        ),
        ({"url": "http://127.0.0.1:0/mcp"}, "ConnectError"),
    ],
)
async def test_a_server_that_will_not_start_is_reported_before_the_run(bench, server, broken, told):
    with pytest.raises(UserError, match="'broken' did not start") as refusal:
        await bench.run("react", mcp_config=config(small=SMALL, broken=broken))
    assert told in str(refusal.value)
    assert (bench.store.runs.all(), server.requests, children(SCRIPT)) == ([], [], [])


@asynccontextmanager
async def http_server():
    import uvicorn
    from mcp.server.mcpserver import MCPServer

    served, keys = MCPServer("web", log_level="CRITICAL"), set()

    @served.tool()
    def triple(number: int) -> int:
        """Three times the number."""
        return 3 * number

    app = served.streamable_http_app()

    async def noting(scope, receive, send):
        keys.add(dict(scope.get("headers", ())).get(b"authorization"))
        await app(scope, receive, send)

    with socket.create_server(("127.0.0.1", 0)) as listener:
        web = uvicorn.Server(uvicorn.Config(noting, log_config=None, interface="asgi3"))
        serving = asyncio.ensure_future(web.serve([listener]))

        async def stop():
            web.should_exit = True
            await serving

        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}/mcp", keys, stop
        finally:
            await stop()


async def test_a_server_is_reached_over_streamable_http_and_may_go_away():
    async with http_server() as (url, keys, stop):
        path = config(web={"type": "http", "url": url, "headers": {"Authorization": "Bearer plum-plum"}})
        async with open_servers(read_servers(Path(path)), []) as environment:
            [tool] = environment.tools
            assert (tool.spec.description, await tool.call({"number": 14})) == (
                "Three times the number.",
                "42",
            )
            await stop()
            with pytest.raises(ToolError, match="'web'"):
                await tool.call({"number": 1})
    assert b"Bearer plum-plum" in keys


def test_a_file_as_editors_save_it_is_read(tmp_path):
    text = '{// mine\r\n"servers": {"a": {"command": "x", "env": {"PORT": 80},}, "b": {"disabled": true}}}'
    (tmp_path / "mcp.json").write_text(text, encoding="utf-16")
    [(name, found)] = read_servers(tmp_path / "mcp.json").items()
    assert (name, found.env, found.cwd) == ("a", {"PORT": "80"}, str(tmp_path))


@pytest.mark.parametrize(
    ("servers", "told"),
    [
        ('{"a": {"command": plum}}', "line 1: not valid JSON"),
        ('{"a": {}, "a": {}}', 'the key "a" twice'),
        ("[]", "lists no MCP servers"),
        ("{}", "enables 0 servers"),
        ('{"a": {"args": ["plum"]}}', "either a 'command' or a 'url'"),
        ('{"a": {"command": "x", "args": "plum"}}', "bad 'args'. It should be a list"),
        ('{"a": {"command": "${workspaceFolder}"}}', "workspace is ${workspace}"),
        ('{"a": {"url": "plum"}}', "bad 'url'"),
        ('{"a": {"type": "sse", "url": "http://127.0.0.1:0"}}', "SSE"),
        ("[" * 5000, "nested too deeply"),
    ],
    ids=lambda value: value[:30],
)
def test_a_bad_file_is_refused_without_quoting_it(servers, told):
    Path("mcp.json").write_text(f'{{"mcpServers": {servers}}}')
    with pytest.raises(UserError) as refusal:
        read_servers(Path("mcp.json"))
    assert told in str(refusal.value)
    assert "plum" not in str(refusal.value)


_VALUES = st.sampled_from(["x", "", "http://[x", "http://h/${workspace}", 1, None, ["a=b"], {"k": "v"}, [{}]])


@given(
    st.dictionaries(st.sampled_from(["command", "args", "env", "cwd", "url", "timeout"]), _VALUES, max_size=3)
)
def test_any_server_entry_is_refused_or_can_be_used(fields):
    try:
        [found] = read_servers(Path(config(a=fields))).values()
    except UserError:
        return
    assert not found.with_workspace(Path("/w")).wants_workspace
    assert all(isinstance(secret, str) for secret in found.secrets())


@pytest.mark.live
@pytest.mark.skipif(not shutil.which("npm"), reason="npm is not installed")
async def test_the_real_filesystem_server_does_a_goal(sandbox, bench, server, tmp_path):
    package = "@modelcontextprotocol/server-filesystem"
    install = [
        "npm",
        "install",
        "--prefix",
        tmp_path / "npm",
        "--ignore-scripts",
        "--no-audit",
        "--no-fund",
        package,
    ]
    subprocess.run(install, check=True, capture_output=True)
    (tmp_path / "private.txt").write_text("mine")
    files = {"command": "npm/node_modules/.bin/mcp-server-filesystem", "args": ["${workspace}"]}
    server.script(
        call("files_write_file", path="twice.py", content=RIGHT),
        call("read_text_file", path="twice.py"),
        call("read_text_file", path=str(tmp_path / "private.txt")),
        "Done.",
    )
    trial = await bench.trial(
        "single", datasets=[bench.write("goal.md", GOAL)], mcp_config=config(files=files)
    )
    assert [failed for failed, _ in results(trial)] == [False, False, True]
    assert (results(trial)[1][1], bench.score(trial).value) == (RIGHT, 1)
    assert children("mcp-server-filesystem") == []
