import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.bench import MODEL
from tests.conftest import ROOT
from tests.scripted.server import Say


def team(request):
    """It finds the first question's answer, unless the writer is told to guess."""
    if request.tools:
        return (
            request.last
            if request.messages[-1]["role"] == "tool"
            else Say(calls=[("search", {"query": "Skerrow"})])
        )
    if "VERDICT" in request.last:
        return "VERDICT: ACCEPT"
    return "ANSWER: 1863" if "1863" in request.last and "Guess" not in request.system else "ANSWER: 1900"


@pytest.mark.live  # it needs no model, but starts five processes
@pytest.mark.parametrize("broken", [False, True])
def test_the_script_promotes_a_good_revision_and_blocks_a_broken_one(server, broken):
    server.respond = team
    shutil.copytree(ROOT / "examples" / "pipeline", ".", dirs_exist_ok=True)
    live, candidate = Path("live.toml"), Path("candidate.toml")
    if broken:
        candidate.write_text(candidate.read_text().replace("Answer from the findings alone", "Guess"))
    before, path = live.read_text(), f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    settings = {"PATH": path, "BAKEOFF_MODEL": MODEL, "BAKEOFF_MAX_CASES": "1"}
    done = subprocess.run(
        ["./promote.sh", live, candidate],
        env=os.environ | settings,
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.returncode == int(broken), done.stdout + done.stderr
    assert live.read_text() == (before if broken else candidate.read_text())
    assert ("Cases that got worse" in Path("gate-reports/summary.md").read_text("utf-8")) == broken
