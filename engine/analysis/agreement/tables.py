"""The agreement between judges, ratings and success as report tables."""

from collections.abc import Sequence

from bakeoff.core.report import Table
from bakeoff.core.text import UNKNOWN, one_line
from bakeoff.engine.analysis.agreement.records import RATINGS, Agreement, Figure, Match

_PLOT = 17


def with_interval(figure: Figure) -> str:
    if figure.value is None:
        return UNKNOWN
    return f"{figure.value:.2f}" + ("" if figure.low is None else f" ({figure.low:.2f} to {figure.high:.2f})")


def interval_plot(figure: Figure) -> str:
    """A figure and its interval over its whole range, in characters. The middle bar marks chance."""
    least = -1 if isinstance(figure, Match) else 0
    cells = ["·"] * _PLOT
    cells[_PLOT // 2] = "│"
    if figure.value is not None:
        low, value, high = (
            round((max(least, figure.value if each is None else each) - least) / (1 - least) * (_PLOT - 1))
            for each in (figure.low, figure.value, figure.high)
        )
        cells[low : high + 1] = ["┼" if cell == "│" else "─" for cell in cells[low : high + 1]]
        cells[value] = "●"
    return "".join(cells)


def figures(found: Agreement) -> list[Table]:
    """The tables of Spearman's rho, kappa and AUC. An empty one says how to get its data."""
    run = found.runs[0]
    spearman = [[each.score, each.judge, *_cells(each)] for each in found.spearman]
    kappa = [
        [each.score, f"{each.judge or 'no judge'} vs {each.other or 'no judge'}", *_cells(each)]
        for each in found.kappa
    ]
    auc = [[each.score, each.judge, *_cells(each)] for each in found.auc if each.value is not None]
    return [
        _table(
            ("Against ratings", "Judge", "Spearman", "−1 to 1"),
            spearman,
            f"Rated by: {', '.join(found.raters)}. A dash means that one side never varies.",
            "No trial has both a score and a rating. Rate trials in the console, or: bakeoff import-ratings FILE",
        ),
        _table(
            ("Between judges", "Judges", "Kappa", "−1 to 1"),
            kappa,
            "Quadratic weights, on scores in five bins of equal width.",
            f"No score has two judges to compare. Give another --judge or --sample-rate to: bakeoff score {run}",
        ),
        _table(
            ("As a sign of success", "Judge", "AUC", "0 to 1"),
            auc,
            "Above 0.5 a higher value goes with success; below, a lower one.",
            "This needs both trials that succeeded and trials that failed.",
        ),
    ]


def _cells(figure: Figure) -> list[str]:
    return [f"{figure.n:,}", with_interval(figure), interval_plot(figure)]


def _table(names: tuple[str, str, str, str], rows: Sequence[Sequence[str]], note: str, advice: str) -> Table:
    title, who, statistic, scale = names
    return Table(
        title, ["Score", who, "n", f"{statistic} (95%)", scale], rows, [note if rows else advice], words=2
    )


def grid(match: Match) -> Table:
    """The number of trials at each pair of levels, with the best at the top right."""
    rows = [
        [str(level), *(f"{count:,}" if count else "·" for count in counts)]
        for level, counts in reversed(list(enumerate(match.table or (), 1)))
    ]
    title = f"{match.score}: {match.judge or 'the score'} down, {match.other or 'the score'} across"
    return Table(title, ["", *"12345"], rows)


def disagreements(found: Agreement) -> Table:
    rows = [
        [
            one_line(each.case, 40),
            each.contender,
            each.score,
            f"{each.judge or 'score'} {each.value:.2g}",
            f"{'rated' if each.other == RATINGS else each.other or 'score'} {each.other_value:.2g}",
        ]
        for each in found.disagreements
    ]
    notes = ["From 1 to 5. The reasons: bakeoff show RUN --case CASE, or --json here."] if rows else []
    return Table(
        "The largest disagreements", ["Case", "Contender", "Score", "One", "Other"], rows, notes, words=5
    )
