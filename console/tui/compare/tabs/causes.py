"""Why one contender lost to another: the gap split by cause, each opening its trials."""

from textual.app import ComposeResult
from textual.content import Content

from bakeoff.console.tui.compare.state import ComparisonState
from bakeoff.console.tui.compare.tab import Tab
from bakeoff.console.tui.dialogs import Choose
from bakeoff.console.tui.keys import key, keys
from bakeoff.console.tui.styling import styled
from bakeoff.console.tui.trial.page import TrialPage
from bakeoff.console.tui.widgets.table import Column, Index
from bakeoff.core.errors import UserError
from bakeoff.engine.analysis.comparison.records import CauseGap, Pair
from bakeoff.engine.analysis.comparison.sentences import gap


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
            return Column(
                compared.name(name),
                lambda row: f"{len(row.a_trials if name == pair.a else row.b_trials):,}",
                right=True,
                most=20,
            )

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
