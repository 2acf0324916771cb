import asyncio
import os
import subprocess
import sys
import threading
from contextlib import ExitStack

import pytest

from bakeoff.core.errors import UserError
from tests.bench import events, solve, until
from tests.scripted.server import Say

distributed = pytest.importorskip("distributed")

LOOPBACK = {"host": "127.0.0.1", "port": 0, "dashboard": False, "dashboard_address": "127.0.0.1:0"}


@pytest.fixture
async def cluster(server):
    """A real scheduler, and two worker processes by their addresses."""
    async with distributed.Scheduler(**LOOPBACK) as scheduler:
        with ExitStack() as stack:
            workers = {}
            for name in ("a", "b"):
                flags = f"--name {name} --host 127.0.0.1 --nthreads 1 --no-nanny --no-dashboard"
                flags += " --dashboard-address 127.0.0.1:0"
                command = [
                    sys.executable,
                    "-m",
                    "distributed.cli.dask_worker",
                    scheduler.address,
                    *flags.split(),
                ]
                workers[name] = stack.enter_context(subprocess.Popen(command, env=os.environ))
                stack.callback(workers[name].kill)
            await until(lambda: len(scheduler.workers) == 2)
            yield scheduler, workers


async def test_a_lost_workers_trial_runs_again_and_is_stored_once(bench, server, cluster):
    scheduler, workers = cluster
    gate = threading.Event()
    held = [Say("a lost try at it", gate=gate)]
    server.respond = lambda request: held.pop() if held and "is 3 " in request.last else solve(request)

    def streamed(run):
        return [
            t for t in bench.trials(run) if t.case == "3" and events(t, "streamed") and t.status == "running"
        ]

    async with bench.start("react", datasets=[bench.cases(6)], scheduler=scheduler.address) as runner:
        going = asyncio.ensure_future(runner.go(flush=0.02))
        await until(lambda: streamed(runner.run) or going.done())
        [task] = [
            each for key, each in scheduler.tasks.items() if key.endswith(f"-{streamed(runner.run)[0].id}")
        ]
        workers[task.processing_on.name].kill()
        trials = bench.trials(await going)
    gate.set()
    assert [(trial.case, bench.score(trial).value) for trial in trials] == [(str(n), 1) for n in range(1, 7)]
    assert bench.store.connection.read("SELECT count(*) FROM trials") == [(6,)]
    assert "".join(event.text for event in events(trials[2], "streamed")) == "ANSWER: 103"

    held.append(Say("held until stopped", gate=(gate := threading.Event())))
    async with bench.start("cot", datasets=[bench.cases(3)], scheduler=scheduler.address) as runner:
        going = asyncio.ensure_future(runner.go(flush=0.02))
        await until(lambda: streamed(runner.run) or going.done())
        runner.stop()
        assert [row.status for row in bench.rows(await going)] == ["ok", "ok", "cancelled"]
    gate.set()


@pytest.mark.parametrize(
    ("lose", "told"), [("workers", "no worker left"), ("scheduler", "scheduler is gone")]
)
async def test_a_cluster_that_is_lost_stops_the_run(bench, server, monkeypatch, lose, told):
    monkeypatch.setattr("bakeoff.engine.run.cluster.client.LOOK_EVERY", 0.02)
    async with distributed.Scheduler(**LOOPBACK) as scheduler:
        worker = await distributed.Worker(scheduler.address, nthreads=1, **LOOPBACK)
        async with bench.start("cot", datasets=[bench.cases(20)], scheduler=scheduler.address) as runner:
            await (worker if lose == "workers" else scheduler).close()
            run = await runner.go(flush=0.02)
        await worker.close()
    assert (run.state, told in run.reason) == ("stopped", True), run.reason
    assert {row.status for row in bench.rows(run)} == {"error"}


async def test_a_cluster_without_workers_is_refused_before_the_run(bench):
    async with distributed.Scheduler(**LOOPBACK) as scheduler:
        with pytest.raises(UserError, match="dask worker"):
            await bench.run("cot", scheduler=scheduler.address)
    assert bench.store.runs.all() == []
