"""Each file in databases/ was written by a release, beside what that release exported from it. Never edit them."""

import gzip
import json
import os
import sqlite3
import subprocess
import sys
import tempfile
from contextlib import closing
from pathlib import Path

import pytest

from bakeoff.core.errors import UserError
from bakeoff.engine.store import Store
from bakeoff.engine.store.connection import Connection
from bakeoff.engine.store.filters import Filter
from bakeoff.engine.store.schema import MIGRATIONS
from tests.bench import solve

FIXTURES = sorted((Path(__file__).parent / "databases").glob("*.sqlite.gz"))


@pytest.fixture(params=FIXTURES, ids=lambda path: path.name)
def fixture(request):
    return request.param


def unpack(fixture, folder):
    path = Path(folder, "bakeoff.db")
    path.write_bytes(gzip.decompress(fixture.read_bytes()))
    return path


def query(path, statement):
    with closing(sqlite3.connect(path, isolation_level=None)) as db:
        return db.execute(statement).fetchall()


def contents(path):
    """Every row of every table, by table."""
    tables = query(path, "SELECT name FROM sqlite_master WHERE type = 'table'")
    return {table: query(path, f"SELECT * FROM {table}") for (table,) in tables}


def holds(new, old):
    """Fields may have been added since."""
    if isinstance(old, dict):
        return isinstance(new, dict) and all(key in new and holds(new[key], old[key]) for key in old)
    if isinstance(old, list):
        return isinstance(new, list) and len(new) == len(old) and all(map(holds, new, old))
    return new == old


def test_there_is_a_fixture():
    assert FIXTURES


def test_it_opens_whole_and_its_run_can_be_resumed(fixture, cli, server, tmp_path):
    unpack(fixture, tmp_path)
    exported = json.loads(
        gzip.decompress(fixture.with_name(fixture.name.replace(".sqlite", ".json")).read_bytes())
    )
    assert [run["run"] for run in cli("list", "--json").json] == list(exported)
    for run, then in exported.items():
        if fixture.name.startswith("0.1.0") and then["run"]["dataset"] == "venues":
            # Venues have higher default limits since, so the same run now takes these flags.
            then["reproduce"]["command"] += " --max-steps 20 --time-limit 600"
        assert holds(cli("export", run, "--format", "json").json, then)
        assert cli("compare", run).code == 0
    server.respond = solve
    resumed = cli("resume", "unfinished", "--json")
    assert (resumed.code, resumed.json["finished"]) == (0, resumed.json["planned"])


@pytest.mark.parametrize(("tag", "planned"), [("unfinished", 12), ("venues", 2)])
def test_a_run_that_was_killed_resumes_and_keeps_its_finished_trials(tag, planned, cli, server, tmp_path):
    path = unpack(Path(__file__).parent / "databases/0.1.0-killed.sqlite.gz", tmp_path)
    trials = (
        f"SELECT t.id, status FROM trials t JOIN runs r ON r.id = run WHERE tag = '{tag}' AND NOT superseded"
    )
    finished = {row for row in query(path, trials) if row[1] not in ("running", "cancelled")}
    assert 0 < len(finished) < len(query(path, trials))
    server.respond = solve if tag == "unfinished" else lambda _: "ANSWER: v101, v102, v103"
    resumed = cli("resume", tag, "--json")
    assert (resumed.code, resumed.json["finished"]) == (0, planned)
    assert finished < set(query(path, trials))


def test_migrating_keeps_every_stored_value(fixture, tmp_path):
    before = contents(path := unpack(fixture, tmp_path))
    Connection(path).close()
    after = contents(path)
    assert [row[2] for row in after["_sqlite_migrations"]] == [each.__name__ for each in MIGRATIONS]
    del before["_sqlite_migrations"]
    for table, rows in before.items():  # a migration may add columns at the end
        assert [new[: len(old)] for new, old in zip(after[table], rows, strict=True)] == rows


@pytest.mark.parametrize("fixture", [each for each in FIXTURES if each.name.startswith("0.1.0")])
def test_a_migration_that_fails_half_way_changes_nothing_and_can_be_tried_again(fixture, tmp_path):
    query(path := unpack(fixture, tmp_path), "CREATE TABLE tool_calls AS SELECT 'mine'")
    before = contents(path), query(path, "SELECT * FROM sqlite_master")
    with pytest.raises(UserError, match=r"left as it was.*tool_calls.*rename it"):
        Store(path)
    assert (contents(path), query(path, "SELECT * FROM sqlite_master")) == before
    query(path, "ALTER TABLE tool_calls RENAME TO my_calls")
    with Store(path) as store:
        assert query(path, "SELECT count(*) FROM current_trials") == [(store.trials.count(Filter()),)]


OPEN_WHEN_TOLD = """
import pathlib, sys, filelock, sqlite_utils
from bakeoff.engine.store import Store
print(flush=True)
sys.stdin.read()
with Store(pathlib.Path(sys.argv[1])) as store:
    print(*store.connection.read("SELECT count(*) FROM current_trials")[0])
"""


def test_two_processes_can_open_it_at_once(tmp_path):
    path = unpack(FIXTURES[0], tmp_path)
    [(trials,)] = query(path, "SELECT count(*) FROM trials WHERE NOT superseded")
    command = [sys.executable, "-c", OPEN_WHEN_TOLD, path]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, **pipes) as first, subprocess.Popen(command, **pipes) as second:
        for process in (first, second):
            process.stdout.readline()
        for process in (first, second):
            process.stdin.close()
        assert [(each.stdout.read(), each.wait()) for each in (first, second)] == [(f"{trials}\n", 0)] * 2
    assert query(path, "SELECT name FROM _sqlite_migrations ORDER BY id") == [
        (m.__name__,) for m in MIGRATIONS
    ]


@pytest.mark.parametrize(("file_mode", "folder_mode"), [(0o444, 0o555), (0o444, 0o777), (0o666, 0o555)])
def test_a_read_only_one_is_read_whole_and_left_untouched(fixture, file_mode, folder_mode, tmp_path):
    def everything(store):
        return [
            (store.trials.get(row.id).events, store.scores.of(row.id)) for row in store.trials.rows(Filter())
        ]

    with Store(unpack(fixture, tmp_path)) as writable:
        expected = everything(writable)
    with tempfile.TemporaryDirectory() as folder:
        path = unpack(fixture, folder)
        path.chmod(file_mode)
        path.parent.chmod(folder_mode)
        user = os.geteuid()
        os.seteuid(user or 65534)  # root may write to anything
        try:
            with Store(path) as store:
                assert everything(store) == expected != []
                with pytest.raises(UserError, match="read-only"):
                    store.runs.set_note("r1", "This would be lost.")
        finally:
            os.seteuid(user)
        assert path.read_bytes() == gzip.decompress(fixture.read_bytes())
