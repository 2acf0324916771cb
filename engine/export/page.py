"""The report as one HTML page that runs no script and fetches nothing."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple, TextIO

from jinja2 import Environment, PackageLoader, StrictUndefined

from bakeoff.core import text
from bakeoff.core.experiment import Run
from bakeoff.core.report import Passage
from bakeoff.core.score import Score
from bakeoff.core.transcript import passages
from bakeoff.core.trial import Trial
from bakeoff.engine.analysis.comparison import Comparison
from bakeoff.engine.analysis.comparison.tables import summary
from bakeoff.engine.analysis.comparison.views import CaseGrid, GridRow, case_grid
from bakeoff.engine.export import charts, html
from bakeoff.engine.export.report import run_report
from bakeoff.engine.store import Store

# These limits keep the page quick to open in a browser.
MOST_CASES = 1_000
MOST_TRANSCRIPTS = 600
MOST_PASSAGES = 12_000
_LONGEST_TEXT = 3_000


class Transcript(NamedTuple):
    trial: Trial
    reasons: list[Score]
    passages: list[Passage]


def write(store: Store, run: Run, out: TextIO) -> None:
    found, grid = run_report(store, run), case_grid(store, [run.id])
    by_interest = sorted(range(len(grid.rows)), key=lambda place: not grid.rows[place].disagree)
    transcribed = set(_transcribed([grid.rows[place] for place in by_interest[:MOST_CASES]]))
    page = _environment().get_template("report.html")
    out.writelines(
        page.generate(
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
            transcript=lambda trial: _transcript(
                store, trial, run.primary, MOST_PASSAGES // len(transcribed)
            ),
        )
    )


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
        for trial, cause in store.figures.categories(trials, "cause").items():
            wrong.setdefault(cause, {}).setdefault(each.contender, []).append(trial)
    return wrong


def _transcript(store: Store, trial_id: int, primary: str, room: int) -> Transcript:
    trial, scores = store.trials.get(trial_id), store.scores.of(trial_id)
    shown = [scores[name] for name in (primary, "cause") if name in scores]
    reasons = [score for score in shown if score.name == primary or score.label]
    marked = scores["cause"].events if "cause" in scores else ()
    found = [each._replace(text=_clipped(each.text)) for each in passages(trial, marked)]
    if (extra := len(found) - room) > 1:
        found[room // 2 : -(room // 2)] = [Passage("note", "", f"… {extra:,} passages left out …")]
    return Transcript(trial, reasons, found)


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
