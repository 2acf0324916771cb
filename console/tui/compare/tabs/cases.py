"""The tab with every case against every contender."""

from collections.abc import Sequence
from dataclasses import dataclass

from textual.app import ComposeResult
from textual.content import Content

from bakeoff.console.tui.compare.state import ComparisonState
from bakeoff.console.tui.compare.tab import Tab
from bakeoff.console.tui.keys import key, keys
from bakeoff.console.tui.race.case_trials import CaseTrials, ContenderTrial
from bakeoff.console.tui.race.review import Review
from bakeoff.console.tui.styling import MUTED, PENDING, mark, styled
from bakeoff.console.tui.widgets.table import Column, Index
from bakeoff.core.text import one_line, plural, quantity
from bakeoff.engine.analysis.comparison.views import CaseGrid, Cell, GridRow, case_grid
from bakeoff.engine.store import Store
from bakeoff.engine.store.filters import Filter
from bakeoff.engine.store.runs import CaseRow

_MOST_MARKS = 8


class Cases(Tab):
    heading = "Cases"
    BINDINGS = keys(
        key("d", "disagree", "they disagree", "Show only the cases on which they disagree, or all again")
    )
    only_disagreeing = False
    _grid = CaseGrid((), [])

    def compose(self) -> ComposeResult:
        self.table = Index[GridRow]()
        self.table.when_empty("They agree on every case. Press d to show all cases.")
        yield self.table
        yield self.notes

    async def fill(self, compared: ComparisonState) -> None:
        asked = compared.question
        self._grid = await self.page.app_state.ask(
            lambda store: case_grid(store, asked.runs, score=asked.score, contenders=asked.contenders)
        )
        self._show(None)

    def _show(self, cursor: int | None) -> None:
        def column(place: int, name: str) -> Column[GridRow]:
            return Column(self.compared.name(name), lambda row: self._cell(row.cells[place]))

        def marks(row: GridRow) -> Content:
            cells = dict(zip(self._grid.contenders, row.cells, strict=True))
            own = (cells[name] for name in self.compared.comparison.ranking)
            return styled(*(_one_mark(cell) for cell in own))

        names = self._grid.contenders
        ruler = "".join(f"{place:<5}" for place in range(1, len(names) + 1, 5)).rstrip()
        each = [column(place, name) for place, name in enumerate(names)]
        many = not self.columns_fit
        disputed = [row for row in self._grid.rows if row.disagree]
        columns = [
            Column[GridRow]("Case", lambda row: row.case, most=20),
            *([Column(ruler, marks, most=len(names))] if many else each),
            Column("Expected", lambda row: (one_line(row.expected or "", 12), MUTED), right=True, spare=2),
            Column("Task", lambda row: (one_line(row.prompt, 200), MUTED), grow=True, spare=1),
        ]
        self.table.show(disputed if self.only_disagreeing else self._grid.rows, columns, cursor=cursor)
        shown = ", and only those are shown" * self.only_disagreeing
        self.note(
            f"They disagree on {len(disputed):,} of {plural(len(self._grid.rows), 'case')}{shown}."
            + " A mark per contender, the best first." * many
        )

    def _cell(self, cell: Cell) -> Content:
        comparison = self.compared.comparison
        binary = any(each.correct is not None for each in comparison.contenders)
        if cell.value is not None and not (binary and len(cell.trials) <= _MOST_MARKS):
            return styled(quantity(cell.value, comparison.unit))
        marks = map(mark, cell.statuses[:_MOST_MARKS], cell.values)
        return styled(*(each.short for each in marks)) or PENDING.short

    def action_disagree(self) -> None:
        self.only_disagreeing = not self.only_disagreeing
        self._show(0)

    def on_table_chosen(self) -> None:
        rows = self.table.rows
        places = [
            (place, repeat)
            for place, row in enumerate(rows)
            for repeat in range(max(1, *(len(c.trials) for c in row.cells)))
        ]
        cases = _GridCases(self.page.app_state.store, self.compared, rows, places)
        self.app.push_screen(Review(cases, places.index((self.table.cursor, 0)), about=self.page.about))


def _one_mark(cell: Cell) -> Content:
    if not cell.statuses:
        return PENDING.short
    return mark(cell.statuses[0] if len(cell.statuses) == 1 or cell.value is None else "ok", cell.value).short


@dataclass(frozen=True)
class _GridCases:
    store: Store
    compared: ComparisonState
    rows: Sequence[GridRow]
    places: Sequence[tuple[int, int]]
    """Pairs of a row's index and a repeat."""

    def __len__(self) -> int:
        return len(self.places)

    def __getitem__(self, index: int) -> CaseTrials:
        place, repeat = self.places[index]
        row, contenders = self.rows[place], []
        for (name, colour), cell in zip(self.compared.colours.items(), row.cells, strict=True):
            ids = tuple(cell.trials[repeat : repeat + 1])
            found = self.store.trials.rows(Filter(ids=ids)) if ids else []
            contenders.append(ContenderTrial(name, colour, found[0] if found else None))
        repeated = f", repeat {repeat + 1}" if len(self.places) > len(self.rows) else ""
        case = CaseRow(row.case, "", row.prompt, row.expected, row.labels)
        return CaseTrials(
            f"Case {row.case} ({place + 1} of {len(self.rows)}){repeated}", case, tuple(contenders)
        )
