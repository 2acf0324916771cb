"""The report as one HTML page that runs no script and fetches nothing."""

from collections.abc import Iterator, Sequence
from typing import Any, TextIO

from jinja2 import Environment, PackageLoader, StrictUndefined

from bakeoff.core import text
from bakeoff.core.experiment import Run
from bakeoff.core.report import Block, Caveat, Line, Passage
from bakeoff.core.transcript import passages
from bakeoff.core.trial import Trial
from bakeoff.engine.analysis.comparison import Comparison
from bakeoff.engine.analysis.comparison.tables import summary
from bakeoff.engine.analysis.comparison.views import CaseGrid, GridRow, case_grid
from bakeoff.engine.analysis.trial_report import cause
from bakeoff.engine.export import charts, html
from bakeoff.engine.export.report import run_report
from bakeoff.engine.store import Store

# These limits keep the page quick to open in a browser.
MOST_CASES = 1_000
MOST_TRANSCRIPTS = 600
MOST_PASSAGES = 12_000
_LONGEST_TEXT = 3_000


def write(store: Store, run: Run, out: TextIO) -> None:
    found, grid = run_report(store, run), case_grid(store, [run.id])
    by_interest = sorted(range(len(grid.rows)), key=lambda place: not grid.rows[place].disagree)
    transcribed = set(_transcribed([grid.rows[place] for place in by_interest[:MOST_CASES]]))
    page = _environment().get_template("report.html")
    pieces = page.generate(
        **found._asdict(),
        summary=summary(found.comparison),
        width=charts.WIDTH,
        score_chart=charts.score_chart(found.comparison),
        cost_chart=charts.cost_chart(found.comparison),
        contenders=grid.contenders,
        rows=[grid.rows[place] for place in sorted(by_interest[:MOST_CASES])],
        cases=len(grid.rows),
        trials=sum(len(cell.trials) for row in grid.rows for cell in row.cells),
        transcribed=transcribed,
        wrong=_wrong_by_cause(store, found.comparison, grid),
        transcript=lambda trial: _transcript(store, trial, run.primary, MOST_PASSAGES // len(transcribed)),
    )
    out.writelines(pieces)


def _transcribed(rows: Sequence[GridRow]) -> Iterator[int]:
    """The trials that get a transcript. Whole cases are taken, so that contenders can be read side by side."""
    room = MOST_TRANSCRIPTS
    for row in rows:
        trials = [trial for cell in row.cells for trial in cell.trials[: max(1, room // len(row.cells))]]
        if (room := room - len(trials)) < 0:
            return
        yield from trials


def _wrong_by_cause(store: Store, comparison: Comparison, grid: CaseGrid) -> dict[str, dict[str, list[int]]]:
    """The ids of the wrong trials, by cause and then by contender."""
    wrong: dict[str, dict[str, list[int]]] = {}
    for column, each in enumerate(comparison.contenders):
        trials = [trial for row in grid.rows for trial in row.cells[column].trials] if each.causes else []
        for trial, label in store.figures.categories(trials, "cause").items():
            wrong.setdefault(label, {}).setdefault(each.contender, []).append(trial)
    return wrong


def _transcript(store: Store, trial_id: int, primary: str, room: int) -> tuple[Trial, list[Block]]:
    """A trial, with what went wrong and at most `room` passages from its start and its end."""
    trial, scores = store.trials.get(trial_id), store.scores.of(trial_id)
    blocks: list[Block] = [Caveat(f"{trial.status}: {_clipped(trial.problem)}")] if trial.problem else []
    found = cause(scores)
    for score in filter(None, (scores.get(primary), found)):
        blocks.append(
            Line([(f"{score.label}. " if score.label else "", "strong"), (_clipped(score.reason), "muted")])
        )
    shown = [
        each._replace(text=_clipped(each.text)) for each in passages(trial, found.events if found else ())
    ]
    if (extra := len(shown) - room) > 1:
        shown[room // 2 : -(room // 2)] = [Passage("note", "", f"… {extra:,} passages left out …")]
    return trial, [*blocks, *shown]


def _clipped(long: str) -> str:
    """The start and the end of a long text."""
    if (extra := len(long) - _LONGEST_TEXT) <= 100:
        return long
    half = _LONGEST_TEXT // 2
    return f"{long[:half]}\n… {extra:,} characters left out …\n{long[-half:]}"


def _environment() -> Environment:
    def finalize(value: Any) -> Any:
        return text.literal(value) if type(value) is str else value

    environment = Environment(
        loader=PackageLoader("bakeoff.engine.export"),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=finalize,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(
        one_line=text.one_line,
        quantity=text.quantity,
        duration=text.duration,
        amount=text.count,
        clipped=_clipped,
        blocks=html.render,
    )
    return environment
