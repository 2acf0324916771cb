"""Against real servers, whose packages cannot share our environment. See CONTRIBUTING.md."""

import contextlib
import json
import os
import shutil
import socket
import subprocess
import threading
from pathlib import Path

import pytest

from tests.bench import events

pytestmark = pytest.mark.live
DEPLOYED = Path(__file__).parent / "deployed"


def python_of(variable, package):
    if not (venv := os.environ.get(variable)):
        pytest.skip(f"{variable} does not name a virtual environment that has {package}")
    return Path(venv) / "bin" / "python"


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        return taken.getsockname()[1]


@contextlib.contextmanager
def running(command, folder):
    """With a home of its own, where nobody has agreed to telemetry."""
    environment = {"HOME": str(folder), "PATH": os.environ["PATH"], "OTEL_SDK_DISABLED": "true"}
    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    with subprocess.Popen(
        list(map(str, command)), cwd=folder, env=environment, text=True, **pipes
    ) as process:
        try:
            log = []
            assert any(log.append(line) or "Uvicorn running on" in line for line in process.stdout), "".join(
                log
            )
            threading.Thread(target=process.stdout.read, daemon=True).start()
            yield
        finally:
            process.terminate()


@pytest.fixture(scope="module")
def adk(tmp_path_factory):
    python, port = python_of("LIVE_ADK_VENV", "google-adk[a2a]"), free_port()
    folder, url = tmp_path_factory.mktemp("adk"), f"http://127.0.0.1:{port}"
    shutil.copytree(DEPLOYED / "adk", folder / "apps")
    card = {
        **{
            "name": "maths",
            "description": "Scripted.",
            "version": "1",
            "url": f"{url}/a2a/maths",
            "skills": [],
        },
        **{
            "capabilities": {"streaming": True},
            "defaultInputModes": ["text"],
            "defaultOutputModes": ["text"],
        },
    }
    (folder / "apps/maths/agent.json").write_text(json.dumps(card))
    command = [
        python,
        "-m",
        "google.adk.cli",
        "api_server",
        "--a2a",
        "--host",
        "127.0.0.1",
        "--port",
        port,
        "apps",
    ]
    with running(command, folder):
        yield url


@pytest.fixture(scope="module")
def old_sdk(tmp_path_factory):
    python, port = python_of("LIVE_A2A_0_3_VENV", "a2a-sdk[http-server]<1 and uvicorn"), free_port()
    with running([python, DEPLOYED / "a2a_0_3.py", port], tmp_path_factory.mktemp("a2a")):
        yield f"http://127.0.0.1:{port}"


async def trials_of(bench, url, *rows):
    file = bench.write("cases.jsonl", "".join(json.dumps(row) + "\n" for row in rows))
    return bench.trials(await bench.run(url, datasets=[file]))


def asking(*prompts):
    reference = [{"tool_name": "multiply", "tool_input": {"a": 6, "b": 7}}]
    return {"turns": [{"prompt": each, "answer": 42, "reference_trajectory": reference} for each in prompts]}


@pytest.mark.parametrize(("path", "tokens"), [("", 20), ("/apps/maths", 20), ("/a2a/maths", None)])
async def test_an_agent_on_adks_api_server_is_evaluated(bench, adk, path, tokens):
    rows = asking("tools"), asking("plain"), asking("crash"), asking("one", "two")
    tools, plain, crash, turns = await trials_of(bench, adk + path, *rows)
    assert (tools.answer, tools.tool_calls, tools.tokens_in) == ("ANSWER: 42", 1, tokens)
    assert events(tools, "tool_returned")[0].text == "42"
    assert [bench.score(each, "trajectory_exact_match").value for each in (tools, plain)] == [1, 0]
    assert (plain.answer, plain.tool_calls) == ("ANSWER: 1", 0)
    assert crash.status == "failed"
    assert "it broke" in crash.problem or "a2a" in path  # there ADK keeps the cause to itself
    assert turns.answer == "ANSWER: 3"


@pytest.mark.parametrize("path", ["/streaming", "/blocking"])
async def test_an_agent_on_the_sdk_of_a2a_0_3_is_evaluated(bench, old_sdk, path):
    rows = asking("plain"), asking("ask", "plain"), asking("fail"), asking("ask"), asking("crash")
    trials = await trials_of(bench, old_sdk + path, *rows)
    assert [(each.status, each.answer) for each in trials] == [
        ("ok", "ANSWER: 42"),
        ("ok", "ANSWER: 43"),
        *[("failed", None)] * 3,
    ]
    assert bench.score(trials[0], "trajectory_exact_match").state == "not_applicable"
