import signal
import subprocess
import sys
import threading

import pytest

from tests.bench import MODEL, solve, until
from tests.scripted.server import Say


@pytest.mark.parametrize(("sent", "code"), [(signal.SIGINT, 130), (signal.SIGKILL, -signal.SIGKILL)])
async def test_no_finished_trial_is_lost_and_resume_runs_only_the_rest(bench, server, sent, code):
    gate = threading.Event()
    server.script("ANSWER: 101", "ANSWER: 102", Say("one two three four", gate=gate))
    command = ["run", "--agent", "cot", "--model", MODEL, "--dataset", bench.cases(5)]
    with subprocess.Popen(
        [sys.executable, "-m", "bakeoff", *command], stderr=subprocess.PIPE, text=True
    ) as process:
        try:
            streamed = "SELECT 1 FROM events WHERE trial = 3 AND kind = 'streamed'"
            await until(lambda: bench.store.connection.read(streamed) or process.poll() is not None)
        finally:
            process.send_signal(sent)
        assert "Traceback" not in process.communicate()[1]
    gate.set()
    bench.store.runs.mark_crashed()
    run = bench.store.runs.get("last")
    assert (process.returncode, run.state) == (code, "stopped")
    assert [(trial.status, bool(trial.events)) for trial in bench.trials(run)] == [
        ("ok", True),
        ("ok", True),
        ("cancelled", True),
    ]
    server.respond = solve
    assert [row.score for row in bench.rows(await bench.resume(run))] == [1] * 5
    assert len(server.requests) == 6
