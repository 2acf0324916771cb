import io

import pytest
from rich.console import Console

from bakeoff.console.cli.render import render
from bakeoff.engine.analysis.comparison import compare
from bakeoff.engine.analysis.comparison.tables import details, summary, verdict_blocks
from tests.engine.analysis.comparison.staging import case, duel, stage


def printed(comparison, width=80, brief=False):
    console = Console(file=io.StringIO(), width=width)
    render(console, [*verdict_blocks(comparison), *(() if brief else details(comparison))])
    return console.file.getvalue()


def test_the_verdict_stands_over_the_table_and_brief_stops_there(store):
    results = duel(both=10, only_a=9, neither=1)
    results["b"][-1] = {"value": 0, "cause": "loop"}
    results["a"][-1] = "error"
    comparison = compare(store, [stage(store, results).id])
    brief, full = printed(comparison, brief=True), printed(comparison)
    assert brief.startswith("a beats b by 47 points")
    assert "a * 19/19 100% (83–100) 1.0s 100 – 1" in " ".join(brief.split())
    assert full.startswith(brief) and "Pairs" not in brief and "The gap by cause" in full


def test_names_are_shown_literally(store):
    text = printed(compare(store, [stage(store, {"[/red]:smile:": [1], "x[i]\x1b[2J": [0]}).id]))
    assert "[/red]:smile: vs x[i]␛[2J" in text and "\x1b" not in text


@pytest.mark.parametrize("width", [50, 80])
def test_no_figure_is_cut_however_many_and_long_the_names(store, width):
    results = {f"multi_agent-ollama:qwen3:{size}b-temperature-0.7": [size % 2, 1] * 6 for size in range(6)}
    cases = [case(n, labels={"topic": f"a rather long topic {n % 6}"}) for n in range(12)]
    comparison = compare(store, [stage(store, results, cases=cases).id], by=["topic"])
    text = printed(comparison, width)
    assert max(map(len, text.splitlines())) <= width and "…" not in text
    for table in (summary(comparison), *details(comparison)):
        assert all(cell in text for row in table.rows for cell in row[table.words :])
