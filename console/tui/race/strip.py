"""Every case's outcome at a glance, and each contender's running figures."""

from collections.abc import Sequence

from textual.content import Content

from bakeoff.console.tui.race.run_monitor import RunMonitor, Standing
from bakeoff.console.tui.styling import (
    MUTED,
    PARTLY,
    PENDING,
    RIGHT,
    WARN,
    WRONG,
    Mark,
    bar,
    clickable,
    mark,
    styled,
)
from bakeoff.console.tui.widgets.blocks import fit
from bakeoff.core.text import count, dollars, percent, plural
from bakeoff.engine.store.trials import TrialRow


def strip(monitor: RunMonitor, index: int, width: int, most_rows: int) -> list[Content]:
    """A row for each contender if there is room, else one for all."""
    labels = list(monitor.standings)
    if len(labels) > most_rows:
        spent = Standing(
            tokens=sum(each.tokens for each in monitor.standings.values()),
            cost=sum(each.cost for each in monitor.standings.values()),
            errors=sum(each.errors for each in monitor.standings.values()),
        )
        figures = _spending(spent)
        room = width - figures.cell_length - 2
        return [styled(fit(_cells(monitor, labels, index, room), room), "  ", figures)]
    name_width = min(28, max(map(len, labels)) + 1)
    spending = [_spending(standing) for standing in monitor.standings.values()]
    spending_width = max(each.cell_length for each in spending)
    meter = 12 if width >= 100 else 0
    room = max(4, width - name_width - meter - spending_width - 19)
    return [
        styled(
            fit((label, f"bold {colour}"), name_width),
            " ",
            bar(standing.mean or 0, meter, colour),
            fit((percent(standing.mean), "bold"), 5, right=True),
            fit((standing.record * (not standing.graded), MUTED), 8, right=True),
            fit(spent, spending_width + 2, right=True),
            "   ",
            _cells(monitor, [label], index, room),
        )
        for (label, standing), colour, spent in zip(
            monitor.standings.items(), monitor.colours.values(), spending, strict=True
        )
    ]


def _spending(standing: Standing) -> Content:
    errors = f"! {plural(standing.errors, 'error')}  " if standing.errors else ""
    cost = f" · {dollars(standing.cost)}" if standing.cost > 1e-12 else ""
    return styled((errors, WARN), (f"{count(standing.tokens)} tok{cost}", MUTED))


def _cells(monitor: RunMonitor, labels: Sequence[str], index: int, room: int) -> Content:
    step = 3 if len(monitor) * 3 <= room else 2 if len(monitor) * 2 <= room else 1
    first = max(0, min(index - room // 2, len(monitor) - room))
    cells = []
    for place in range(first, min(len(monitor), first + room)):
        symbol, _, style = _joint([monitor.row(place, label) for label in labels])
        cell = styled((symbol.center(step), f"{style} on $line" if place == index else style))
        cells.append(clickable(cell, f"screen.case_to({place})"))
    return styled(*cells)


def _joint(rows: Sequence[TrialRow | None]) -> Mark:
    marks = {mark(row.status, row.score) for row in rows if row}
    if len(marks) <= 1:
        return next(iter(marks), PENDING)
    if (running := mark("running", None)) in marks:
        return running
    return PARTLY if marks & {RIGHT, PARTLY} else WRONG if WRONG in marks else min(marks)
