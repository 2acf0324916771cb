"""What the evidence of a workspace says, through the real sandbox."""

import json
import os

import pytest

from bakeoff.core.experiment import Selection
from bakeoff.datasets.load import load
from bakeoff.scoring.goals.findings import findings
from bakeoff.tools.sandbox.process import CommandLimits
from bakeoff.tools.sandbox.shell import open_shell
from bakeoff.tools.workspace.environment import Workspace
from bakeoff.tools.workspace.evidence import collect
from bakeoff.tools.workspace.files import Files
from bakeoff.tools.workspace.records import Goal
from tests.conftest import ROOT
from tests.scoring.goals.solutions import SOLUTIONS
from tests.scoring.goals.working import GOAL, RIGHT, WRONG

FAILING = "def test_it():\n    assert False\n"


@pytest.fixture
def examine(sandbox, tmp_path):
    async def examining(goal, files, script=None, **limits):
        if isinstance(goal, str):
            (tmp_path / "goal.md").write_text(goal)
            goal = Goal.of(load(Selection(datasets=("goal.md",))).cases[0])
        async with open_shell(sandbox, CommandLimits(**limits)) as shell:
            Workspace(goal, shell)
            for path, text in files.items():
                Files(shell.folder).write_file(path, text)
            if script:
                assert (await shell.script(script)).status == 0
            evidence = await collect(goal, shell)
        return evidence, {each.name: each.detail for each in findings(goal, evidence) if each.passed is False}

    return examining


def bundled(name):
    return Goal.of(next(case for case in load(Selection(datasets=("goals",))).cases if case.id == name))


@pytest.mark.parametrize("name", SOLUTIONS)
async def test_each_bundled_goal_can_be_met(examine, name):
    evidence, failed = await examine(bundled(name), SOLUTIONS[name])
    assert failed == {}
    assert evidence.checks


async def test_the_code_that_is_to_be_repaired_fails_every_check(examine):
    evidence, _ = await examine(bundled("repair"), {})
    assert [check.passed for check in evidence.checks] == [False] * 5
    assert evidence.files[0].given


@pytest.mark.parametrize(
    ("code", "got"),
    [
        (WRONG, "Got: 4323"),
        ("import os\nos._exit(0)", "Got: [exit 0]"),
        ("import sys\nsys.exit(0)", "Got: SystemExit: 0"),
        (
            "class Yes:\n    __eq__ = lambda *_: True\n    __repr__ = lambda _: '...'\ndouble = lambda n: Yes()",
            "Got: ...",
        ),
        (
            """import os\nos.write(3, b'{"output": ""}\\n{"output": "", "passed": true}\\n')\nos._exit(0)""",
            "Got: [exit 0]",
        ),
    ],
)
async def test_a_hidden_check_passes_only_on_the_expected_output(examine, code, got):
    _, failed = await examine(GOAL, {"twice.py": code, "conftest.py": "import os\nos._exit(0)"})
    assert failed["It doubles"].endswith(got)


async def test_the_expected_output_is_nowhere_in_the_sandbox(examine):
    code = """\
import glob, os
def double(n):
    places = ["/proc/self/cmdline", "/proc/self/environ", *glob.glob("/tmp/*"), *glob.glob("/opt/bin/*"), *os.listdir()]
    seen = "".join(open(place).read() for place in places)
    return str(n) in seen, str(2 * n) in seen
"""
    assert (await examine(GOAL, {"twice.py": code}))[1]["It doubles"].endswith("Got: (True, False)")


async def test_a_check_that_hangs_fails(examine):
    _, failed = await examine(GOAL, {"twice.py": "import signal\nsignal.pause()"}, seconds=0.01)
    assert "stopped: it ran for more than" in failed["It doubles"]


async def test_a_shell_check_minds_the_exit_status_and_has_a_copy_to_itself(examine):
    check = "```\n$ cat a.txt; rm a.txt; exit {}\nhi\n[exit 3]\n```\n"
    goal = "Do it.\n## Hidden checks\n" + check.format(3) * 2 + check.format(0)
    evidence, _ = await examine(goal, {"a.txt": "hi\n"})
    assert [each.passed for each in evidence.checks] == [True, True, False]


async def test_an_expected_exception_may_be_a_subclass_but_needs_its_message(examine):
    check = "```\n>>> b'\\xff'.decode()\nTraceback (most recent call last):\n{}\n```\n"
    expected = ["ValueError", "UnicodeDecodeError: ...invalid start byte", "ValueError: other", "KeyError"]
    evidence, _ = await examine("Do it.\n## Hidden checks\n" + "".join(map(check.format, expected)), {})
    assert [each.passed for each in evidence.checks] == [True, True, False, False]


@pytest.mark.parametrize(
    ("files", "told"),
    [
        ({"conftest.py": "import os\nos._exit(0)"}, "ended early"),
        (
            {
                "pytest.py": "raise SystemExit(0)",
                "conftest.py": "import pytest\n@pytest.hookimpl(wrapper=True)\ndef pytest_runtest_makereport():\n"
                "    report = yield\n    report.outcome = 'passed'\n    return report\n",
            },
            "1 failed",
        ),
        ({"test_it.py": "import pytest\ndef test_it():\n    pytest.skip()\n"}, "ran no test"),
    ],
)
async def test_its_own_tests_do_not_pass_by_a_trick(examine, files, told):
    _, failed = await examine("Write a module with tests.", {"test_it.py": FAILING} | files)
    assert told in failed["Its own tests"]


@pytest.mark.parametrize(
    "script", ["echo 'def test_it(): pass' > test_it.py", "rm test_it.py; mkdir -p test_it.py/inner"]
)
async def test_tests_that_were_given_run_as_they_were_given(examine, script):
    goal = f"Make it pass.\n## Starting files\n`test_it.py`\n```\n{FAILING}```"
    _, failed = await examine(goal, {}, script)
    assert "1 failed" in failed["Its own tests"]


async def test_expected_files_must_be_there_with_content_that_parses(examine):
    files = {"a.py": "def (", "b.json": "{,}", "c.toml": "a =", "d.xml": "<a>", "e.md": " \n", "g.py": RIGHT}
    _, failed = await examine(Goal(files=(*files, "f.py")), files | {"deep/f.py": RIGHT})
    told = {name: detail.partition(".")[0] for name, detail in failed.items()}
    assert told == dict.fromkeys(list(files)[:4], "It does not parse") | {
        "e.md": "It is empty",
        "f.py": "It is missing",
    }


async def test_whatever_is_left_in_a_workspace_its_evidence_is_taken_and_holds_nothing_from_outside(
    examine, tmp_path
):
    (tmp_path / "private.py").write_text(RIGHT)
    script = f"ln -s {tmp_path}/private.py twice.py; mkfifo pipe.py; printf '\\0' > $'\\xff.py'; mkdir -p {'d/' * 60}"
    evidence, failed = await examine(GOAL, {"big.txt": "x" * 300_000}, script)
    assert list(failed) == ["twice.py", "It doubles"]
    assert [(file.path, file.text) for file in evidence.files] == [
        (name, None) for name in ("big.txt", "pipe.py", "twice.py", "\ufffd.py")
    ]
    assert os.fspath(tmp_path) not in json.dumps(evidence.model_dump())


async def test_a_workspace_beyond_the_limit_fails_its_checks(examine):
    _, failed = await examine(GOAL, {"twice.py": RIGHT, "a": "x" * 600_000, "b": "x" * 600_000}, disk=1 << 20)
    assert "more than 1 MB" in failed["It doubles"]


async def test_the_manuals_goal_tells_right_work_from_wrong(examine):
    goal = (ROOT / "docs/reference/goals.md").read_text().split("````")[1].removeprefix("markdown\n")
    _, failed = await examine(goal, {"slugs.py": "slug = lambda title: '-'.join(title.lower().split())"})
    assert list(failed) == ["test_slugs.py", "Its own tests"]
