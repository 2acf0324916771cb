"""A task family from another package, which reaches bakeoff through its entry point alone."""

import json
import sys

import pytest

from bakeoff.core.family import families
from tests.bench import MODEL
from tests.console.tui.driver import console

RIDDLES = """
from pathlib import Path

from bakeoff.core.case import Case, Dataset
from bakeoff.core.errors import UserError
from bakeoff.core.family import Family
from bakeoff.core.report import Line, Section, Table


def read(name, selection):
    rows = [line.split("|") for line in Path(name).read_text().splitlines()]
    cases = [
        Case(id=f"r{number}", prompt=prompt, expected=answer, labels={"season": season})
        for number, (season, prompt, answer) in enumerate(rows, 1)
    ]
    return Dataset(name="riddles", cases=cases)


async def check(cases, context):
    if any(not case.prompt for case in cases):
        raise UserError("A riddle is empty.")
    context.warn([f"{case.id}: it asks nothing" for case in cases if "?" not in case.prompt])
    for case in cases:
        context.keep(case, "words", len(case.prompt.split()))


def report(stored):
    words = {case.id: case.prepared["words"] for case in stored.cases()}
    rows = [[t.case, str(words[t.case]), f"{stored.scores(t)['correct'].value:g}"] for t in stored.trials()]
    yield Table("Riddles <solved>", ["Riddle", "Words", "Solved"], sorted(rows))


def sections(case, trial, scores):
    yield Section("Riddle length", [Line([f"{case.prepared['words']} words [bold]long"])])


FAMILY = Family(
    name="riddle",
    title="Riddles",
    owns=lambda case: "season" in case.labels,
    recognises=lambda name: name.endswith(".riddles"),
    read=read,
    check=check,
    report=report,
    trial_sections=sections,
    label_order={"season": ("winter", "spring", "autumn")},
)
"""
CASES = "autumn|What is 1 + 1?|2\nwinter|Name a prime|3\nspring|And 5 - 3?|2\n"


@pytest.fixture
def run(bench, server, cli, monkeypatch):
    bench.write("site/riddles.py", RIDDLES)
    bench.write("site/riddles-1.0.dist-info/METADATA", "Name: riddles\nVersion: 1.0\n")
    bench.write(
        "site/riddles-1.0.dist-info/entry_points.txt", "[bakeoff.families]\nriddles = riddles:FAMILY\n"
    )
    monkeypatch.syspath_prepend(bench.folder / "site")
    families.cache_clear()
    server.respond = lambda _: "ANSWER: 2"
    yield lambda cases=CASES: cli(
        "run", "--agent", "cot", "--model", MODEL, "--dataset", bench.write("my.riddles", cases)
    )
    families.cache_clear()
    sys.modules.pop("riddles", None)


def test_its_files_are_read_and_checked_before_the_run(run, bench):
    outcome = run()
    assert (outcome.code, "Warning about r2: it asks nothing" in outcome.err) == (0, True)
    [stored] = bench.store.runs.all()
    assert [case.prepared["words"] for case in bench.store.runs.cases(stored.id)] == [5, 3, 4]


def test_its_check_can_refuse_a_run(run, bench, server):
    outcome = run("winter||3\n")
    assert (outcome.code, "A riddle is empty." in outcome.err) == (2, True)
    assert (bench.store.runs.all(), server.requests) == ([], [])


def test_its_report_is_in_compare_and_in_every_export(run, cli):
    run()
    assert "Riddles <solved>" in cli("compare", "last").out
    assert "| r2 | 3 | 0 |" in cli("export", "last", "--format", "md").out
    assert "Riddles &lt;solved&gt;" in cli("export", "last", "--format", "html").out
    [table] = json.loads(cli("export", "last", "--format", "json").out)["riddle_report"]
    assert table["rows"] == [["r1", "5", "1"], ["r2", "3", "0"], ["r3", "4", "1"]]


def test_its_labels_are_listed_in_its_order(run, cli):
    run()
    breakdown = cli("compare", "last", "--by", "season", "--json").json["breakdown"]
    assert breakdown["values"] == {"season": ["winter", "spring", "autumn"]}


def test_its_trial_section_is_shown_by_the_command_line(run, cli):
    run()
    shown = cli("show", "last", "--case", "r2").out
    assert ("Riddle length" in shown, "3 words [bold]long" in shown) == (True, True)


@pytest.fixture
def finished(run):
    run()


async def test_the_console_has_its_tab_and_its_trial_section(finished):
    async with console() as user:
        await user.press("4")
        await user.click("Riddles")
        await user.sees("Riddles <solved>", "r2 3 0", without=["Goals"])
        await user.click("Cases")
        await user.press("enter", "enter")
        await user.click("Riddle length")
        await user.sees("Riddle length", "words [bold]long")
