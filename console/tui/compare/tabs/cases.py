"""The tabs that lead to trials: every case against every contender, and the gap by cause."""

from collections.abc import Sequence
from dataclasses import dataclass
from operator import attrgetter

from textual.app import ComposeResult
from textual.content import Content

from bakeoff.console.tui.compare.state import ComparisonState
from bakeoff.console.tui.compare.tab import Tab
from bakeoff.console.tui.dialogs import Choose
from bakeoff.console.tui.keys import key, keys
from bakeoff.console.tui.race.case_trials import CaseTrials, ContenderTrial
from bakeoff.console.tui.race.review import Review
from bakeoff.console.tui.styling import MUTED, PENDING, mark, styled
from bakeoff.console.tui.trial.page import TrialPage
from bakeoff.console.tui.widgets.table import Column, Index
from bakeoff.core.errors import UserError
from bakeoff.core.text import one_line, plural, quantity
from bakeoff.engine.analysis.comparison.records import CauseGap, Pair
from bakeoff.engine.analysis.comparison.sentences import gap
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
            return Column(self.compared.name(name), lambda row: self._cell(row.cells[place]), most=24)

        disputed = [row for row in self._grid.rows if row.disagree]
        columns = [
            Column[GridRow]("Case", lambda row: row.case, most=20),
            *(column(place, name) for place, name in enumerate(self._grid.contenders)),
            Column("Expected", lambda row: (one_line(row.expected or "", 12), MUTED), right=True, spare=2),
            Column("Task", lambda row: (one_line(row.prompt, 200), MUTED), grow=True, spare=1),
        ]
        self.table.show(disputed if self.only_disagreeing else self._grid.rows, columns, cursor=cursor)
        shown = ", and only those are shown" * self.only_disagreeing
        self.note(f"They disagree on {len(disputed):,} of {plural(len(self._grid.rows), 'case')}{shown}.")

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


class Causes(Tab):
    heading = "Why"
    BINDINGS = keys(key("p", "pair", "pair", "Choose the two contenders"))
    _names: tuple[str, str] | None = None

    def compose(self) -> ComposeResult:
        self.table = Index[CauseGap]()
        yield self.notes
        yield self.table

    async def fill(self, compared: ComparisonState) -> None:
        pairs = {(pair.a, pair.b): pair for pair in compared.comparison.pairs}
        wanted = (pairs.get(names) for names in (self._names, compared.comparison.closest) if names)
        pair = next(filter(None, wanted), next(iter(pairs.values()), None))
        if pair is None:
            self.note()
            self.table.show(())
            self.table.when_empty(
                "This tab needs two contenders. The Details tab lists this one's wrong trials by cause."
            )
        else:
            self._show(pair)

    def _show(self, pair: Pair) -> None:
        compared, turn = self.compared, -1 if (pair.difference or 0) < 0 else 1
        front, behind = (pair.a, pair.b)[::turn]
        largest = max((abs(each.difference) for each in pair.causes), default=0) or 1

        def wrong(name: str) -> Column[CauseGap]:
            trials = attrgetter("a_trials" if name == pair.a else "b_trials")
            return Column(compared.name(name), lambda row: f"{len(trials(row)):,}", right=True, most=20)

        def weight(row: CauseGap) -> Content:
            reach = max(4, min(24, (self.size.width - 62) // 2))
            size, favours = round(abs(row.difference) / largest * reach), row.difference * turn
            left, right = ("━" * size * (favours < 0)).rjust(reach), "━" * size * (favours > 0)
            return styled((left, compared.colours[behind]), ("│", "$line"), (right, compared.colours[front]))

        columns = [
            Column[CauseGap]("Cause", lambda row: row.cause),
            *map(wrong, (front, behind)),
            Column(
                "Points", lambda row: (gap(turn * row.difference, "share", signed=True), "bold"), right=True
            ),
            Column("", weight, grow=True, spare=1),
        ]
        self.table.show(pair.causes, columns)
        known = compared.comparison.score == "correct" or any(
            each.causes for each in compared.comparison.contenders
        )
        self.table.when_empty(
            "Neither has a wrong trial on the cases they share."
            if known
            else "No causes are known for this score."
        )
        guide = (
            f"Wrong trials by cause, and the points that each gives {front} over {behind}. Enter opens them."
        )
        sentence = "" if pair.sentence in compared.comparison.verdict else compared.coloured(pair.sentence)
        self.note(sentence, guide * bool(pair.causes), styled(" "))

    def on_table_chosen(self) -> None:
        if row := self.table.current:
            # The trials of the contender that lost more to this cause come first.
            trials = (*row.b_trials, *row.a_trials) if row.difference > 0 else (*row.a_trials, *row.b_trials)
            self.app.push_screen(TrialPage(trials, about=row.cause))

    def action_pair(self) -> None:
        def choose(pair: Pair) -> None:
            self._names = pair.a, pair.b
            self._show(pair)

        options = [
            (pair, self.compared.coloured(f"{pair.a} vs {pair.b}"), pair.verdict)
            for pair in self.compared.comparison.pairs
        ]
        if not options:
            raise UserError("This needs two contenders. Press o to add some.")
        self.app.push_screen(Choose("Choose a pair", options, choose))
