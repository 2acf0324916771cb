"""Each fault ends with every trial stored exactly once, or with a clear message and an intact database."""

import asyncio
import itertools
import os
import random
import shutil
import subprocess
import sys
import tempfile
import threading
from pathlib import Path

import pytest

from bakeoff.core.errors import UserError
from bakeoff.engine.config.settings import validated
from bakeoff.engine.run.launch import start
from bakeoff.engine.store import Store
from tests.bench import MODEL, solve, until
from tests.scripted.server import Say


def assert_whole(bench, run, trials):
    rows = bench.rows(run)
    assert len({(row.case, row.contender, row.repeat) for row in rows}) == len(rows) == trials
    assert {(row.status, row.score) for row in rows} == {("ok", 1)}
    finished = bench.store.connection.read(
        "SELECT count(*) FROM trials WHERE run = ? AND status = 'ok'", (run.id,)
    )
    assert finished == [(trials,)]
    bench.store.connection.check()


async def test_kill_9_at_random_moments_and_then_resume(bench, server):
    moments, calls = [start + random.Random(start).randrange(20) for start in (5, 45)], itertools.count()
    command = ["run", "--agent", "cot", "--model", MODEL, "--dataset", bench.cases(80), "--concurrency", "8"]

    def respond(request):
        if next(calls) in moments:
            process.kill()
        return solve(request)

    server.respond = respond
    while [run.state for run in bench.store.runs.all()] != ["done"]:
        with subprocess.Popen(
            [sys.executable, "-m", "bakeoff", *command], stdout=subprocess.DEVNULL
        ) as process:
            assert process.wait() in (0, -9)
        command = ["resume", "last"]
    assert bench.store.connection.read("SELECT count(*) FROM trials WHERE status = 'cancelled'")[0][0] >= 2
    assert_whole(bench, bench.store.runs.get("last"), 80)


@pytest.mark.parametrize("model", [MODEL, "openai:scripted:1b"])
async def test_a_quarter_of_the_calls_fail_in_every_way(bench, server, model):
    wrong = "ANSWER: 0 and then some more words"
    faults = [
        Say(status=429),
        Say(status=500),
        *(Say(wrong, fault=f) for f in ("drop", "stall", "garbled", "short")),
    ]
    calls = itertools.count()
    server.respond = lambda request: faults.pop() if faults and next(calls) % 4 == 0 else solve(request)
    settings = {"concurrency": 24, "timeout": 2, "retries": 8}
    run = await bench.run("cot", models=[model], datasets=[bench.cases(24)], **settings)
    assert sum(row.retries for row in bench.rows(run)) >= 6
    assert_whole(bench, run, 24)


async def test_an_endless_stream_costs_one_trial_and_not_the_run(bench, server):
    server.script(Say("ANSWER: 101 ", fault="endless"))
    server.respond = solve
    run = await bench.run("cot", datasets=[bench.cases(2)], sampling={"max_tokens": 50})
    assert [(row.status, row.score) for row in bench.rows(run)] == [("truncated", 0), ("ok", 1)]


async def test_the_server_restarts_in_the_middle_of_a_run(bench, server):
    server.script("ANSWER: 101", Say("one two three four", gate=(gate := threading.Event())))
    server.respond = solve
    going = asyncio.ensure_future(bench.run("cot", datasets=[bench.cases(3)]))
    await until(lambda: len(server.requests) == 2)
    server.stop()
    server.start()
    gate.set()
    assert_whole(bench, await going, 3)


async def test_a_full_disk_stops_the_run_and_it_resumes_once_there_is_room(bench, server):
    server.respond = lambda request: "Some working. " * 200 + solve(request)
    db = bench.store.connection
    with pytest.raises(UserError, match="full disk"):
        async with bench.start("cot", datasets=[bench.cases(20)], concurrency=4) as runner:
            db.read(f"PRAGMA max_page_count = {db.read('PRAGMA page_count')[0][0] + 30}")
            await runner.go()
    db.read("PRAGMA max_page_count = 1000000")
    assert 0 < sum(row.status == "ok" for row in bench.rows(runner.run)) < 20
    assert_whole(bench, await bench.resume(runner.run), 20)


async def test_a_read_only_database_is_read_and_refuses_a_run(bench, server):
    server.respond = solve
    run = await bench.run("cot", datasets=[bench.cases(1)])
    bench.store.connection.read("PRAGMA wal_checkpoint(TRUNCATE)")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(shutil.copy(bench.store.path, folder))
        path.chmod(0o444)
        path.parent.chmod(0o555)
        user = os.geteuid()
        os.seteuid(user or 65534)  # root may write to anything
        try:
            with Store(path) as store, pytest.raises(UserError, match="read-only"):
                assert store.runs.all() == [run]
                store.runs.add(run, [])
        finally:
            os.seteuid(user)
        assert path.read_bytes() == bench.store.path.read_bytes()


def test_a_damaged_database_is_named_and_left_as_it_is(cli, bench, server, tmp_path):
    server.respond = solve
    cli("run", "--agent", "cot", "--model", MODEL, "--dataset", bench.cases(2))
    bench.store.connection.read("PRAGMA wal_checkpoint(TRUNCATE)")
    whole = bench.store.path.read_bytes()
    for damaged in (
        whole[: len(whole) // 2],
        whole[:4096] + b"\xff" * (len(whole) - 4096),
        whole.replace(b'"experiment"', b'"experim\xff\xfet"'),
        whole.replace(b'"kind":"said"', b'"kind":"sai\0"'),
    ):
        (tmp_path / "damaged.db").write_bytes(damaged)
        result = cli("show", "last", "--case", "1", "--db", "damaged.db")
        assert (result.code, "is damaged" in result.err) == (2, True)
        assert (tmp_path / "damaged.db").read_bytes() == damaged


async def test_two_runs_and_a_console_share_one_database(bench, server):
    from bakeoff.console.tui.app import Console

    server.respond = solve
    experiment = validated(
        {"agents": ["cot"], "models": [MODEL], "datasets": [bench.cases(20)], "concurrency": 4}
    )

    async def run_apart():
        with Store(bench.store.path) as store:
            async with start(store, experiment) as runner:
                return await runner.go(flush=0.01)

    async with Console(bench.store.path, experiment).run_test() as pilot:
        await pilot.press("3")
        runs = await asyncio.gather(*(asyncio.to_thread(asyncio.run, run_apart()) for _ in range(2)))
        await pilot.press("2", "3", "4")
    assert {run.id for run in runs} == {"r1", "r2"}
    for run in runs:
        assert_whole(bench, run, 20)


async def test_of_two_resumes_one_runs_and_the_other_is_refused(bench, server):
    server.respond = solve
    run = await bench.run("cot", datasets=[bench.cases(6)], max_cases=1)
    results = await asyncio.gather(
        *(bench.resume(run, max_cases=6) for _ in range(2)), return_exceptions=True
    )
    assert "in use by another process" in str(results[1])
    assert_whole(bench, results[0], 6)


async def test_a_reply_of_10_mb_is_stored_whole_and_scored(bench, server):
    reply = " ".join(f"{n:03}" + "x" * 100_000 for n in range(100)) + "\nANSWER: 42"
    server.script(reply)
    trial = await bench.trial("cot", models=["openai:scripted:1b"])
    assert (trial.answer == reply, bench.score(trial).value) == (True, 1)
