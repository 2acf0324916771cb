"""Each file in databases/ was written by a release, beside what that release exported from it. Never edit them."""

import gzip
import json
from pathlib import Path

import pytest

from tests.bench import solve

FIXTURES = sorted((Path(__file__).parent / "databases").glob("*.sqlite.gz"))


def holds(new, old):
    """Fields may have been added since."""
    if isinstance(old, dict):
        return isinstance(new, dict) and all(key in new and holds(new[key], old[key]) for key in old)
    if isinstance(old, list):
        return isinstance(new, list) and len(new) == len(old) and all(map(holds, new, old))
    return new == old


def test_there_is_a_fixture():
    assert FIXTURES


@pytest.mark.parametrize("fixture", FIXTURES, ids=lambda path: path.name)
def test_it_opens_whole_and_its_run_can_be_resumed(fixture, cli, server, tmp_path):
    (tmp_path / "bakeoff.db").write_bytes(gzip.decompress(fixture.read_bytes()))
    exported = json.loads(
        gzip.decompress(fixture.with_name(fixture.name.replace(".sqlite", ".json")).read_bytes())
    )
    assert [run["run"] for run in cli("list", "--json").json] == list(exported)
    for run, then in exported.items():
        assert holds(cli("export", run, "--format", "json").json, then)
        assert cli("compare", run).code == 0
    server.respond = solve
    resumed = cli("resume", "unfinished", "--json")
    assert (resumed.code, resumed.json["finished"]) == (0, resumed.json["planned"])
