"""The script that runs inside the sandbox, where bakeoff cannot be imported. Its arguments are `JOB JSON_LIST`.

It reports JSON on standard output. All that the workspace's own code prints goes to standard error.
"""

import contextlib
import io
import json
import os
import sys
from collections.abc import Callable, Generator
from typing import Any

Report = Callable[[object], None]


def session(sources: list[str], report: Report) -> None:
    """Run each statement as the interactive interpreter would, and report its output or exception."""
    sys.path.insert(0, os.getcwd())
    names: dict[str, object] = {"__name__": "__main__"}
    for source in sources:
        printed, raised, message = io.StringIO(), [], ""
        try:
            with contextlib.redirect_stdout(printed):
                exec(compile(f"{source}\n", "<check>", "single"), names)
        except BaseException as error:  # noqa: BLE001 - a check may expect any, SystemExit too
            raised, message = [kind.__name__ for kind in type(error).__mro__], str(error)
        report({"output": printed.getvalue(), "raised": raised, "message": message})


def tests(paths: list[str], report: Report) -> None:
    import pytest

    collected: set[str] = set()
    returned: set[str] = set()
    failed: set[str] = set()

    class ResultRecorder:
        """Records each test's own result, because a conftest.py can rewrite reports and the exit status."""

        def pytest_itemcollected(self, item: Any) -> None:
            collected.add(item.nodeid)

        @pytest.hookimpl(wrapper=True, tryfirst=True)
        def pytest_runtest_makereport(self, item: Any, call: Any) -> Generator[None, Any, Any]:
            raised = call.excinfo
            made = yield
            if raised is None and made.passed:
                returned.update([item.nodeid] if call.when == "call" else [])
            elif not made.skipped:
                failed.add(item.nodeid)
            return made

        def pytest_runtest_logreport(self, report: Any) -> None:
            failed.update([report.nodeid] if report.failed else [])

        pytest_collectreport = pytest_runtest_logreport

    sys.path.insert(0, os.getcwd())
    status = pytest.main(
        ["-q", "--tb=short", "--continue-on-collection-errors", *map(os.path.abspath, paths)],
        [ResultRecorder()],
    )
    sound = status in (pytest.ExitCode.OK, pytest.ExitCode.TESTS_FAILED, pytest.ExitCode.NO_TESTS_COLLECTED)
    report(
        {
            "passed": len(returned - failed),
            "failed": sorted(failed)[:500],
            "skipped": len(collected - returned - failed),
            "problem": None if sound else f"pytest ended early, with exit status {int(status)}.",
        }
    )


def parse(paths: list[str], report: Report) -> None:
    import tomllib
    from xml.parsers import expat

    failures = (OSError, SyntaxError, ValueError, LookupError, RecursionError, MemoryError, expat.error)
    problems = {}
    for path in paths:
        try:
            with open(path, "rb") as file:
                if path.lower().endswith(".py"):
                    compile(file.read(), path, "exec")
                elif path.lower().endswith(".json"):
                    json.load(file)
                elif path.lower().endswith(".toml"):
                    tomllib.load(file)
                else:
                    expat.ParserCreate().ParseFile(file)
        except failures as error:
            problems[path] = f"{type(error).__name__}: {error}"[:300]
    report(problems)


def main() -> None:
    channel, dumps = os.fdopen(os.dup(1), "w"), json.dumps
    os.dup2(2, 1)
    job, items = sys.argv[1], json.loads(sys.argv[2])
    del sys.argv[1:]
    {"session": session, "tests": tests, "parse": parse}[job](
        items, lambda result: print(dumps(result), file=channel, flush=True)
    )
    os._exit(0)  # a thread that the workspace's code left running must not delay the exit


if __name__ == "__main__":
    main()
