"""The Why tab: what went wrong in each contender's trials, and what each cause adds to a pair's gap."""

import asyncio
from collections.abc import Mapping, Sequence
from functools import partial
from typing import NamedTuple

from textual.app import ComposeResult
from textual.content import Content

from bakeoff.console.tui.compare.state import ComparisonState
from bakeoff.console.tui.compare.tab import Tab
from bakeoff.console.tui.dialogs import Ask, Choose
from bakeoff.console.tui.keys import key, keys
from bakeoff.console.tui.styling import styled
from bakeoff.console.tui.trial.page import TrialPage
from bakeoff.console.tui.widgets.table import Column, Index
from bakeoff.core.errors import UserError
from bakeoff.core.text import plural
from bakeoff.engine.analysis.comparison.pairs import causes_of
from bakeoff.engine.analysis.comparison.records import Pair
from bakeoff.engine.analysis.comparison.review import failures
from bakeoff.engine.analysis.comparison.score_matrix import load
from bakeoff.engine.analysis.comparison.sentences import gap
from bakeoff.engine.store import Store


class Row(NamedTuple):
    what: str
    trials: Mapping[str, Sequence[int]]
    """By contender."""
    difference: float | None = None
    """What this cause adds to the pair's difference. None for what is not a trial's one cause."""


def _read(store: Store, compared: ComparisonState) -> tuple[list[Row], list[Row]]:
    """The failures, and the causes of a contender that is alone."""
    asked = compared.question
    matrix = load(store, asked.runs, asked.score, asked.contenders, {})
    alone = [
        Row(cause, {only.name: only.ids[places].tolist()})
        for only in matrix.contenders
        if len(matrix.contenders) == 1
        for cause, places in (causes_of(store, matrix, only) or {}).items()
    ]
    return [Row(each.title, each.trials) for each in failures(store, matrix)], alone


class Causes(Tab):
    heading = "Why"
    BINDINGS = keys(
        key("p", "pair", "pair", "Choose the two contenders"),
        key("t", "themes", "themes", "Have a judge group the failures that have no known cause"),
    )
    _names: tuple[str, str] | None = None
    _failures: Sequence[Row] = ()
    _causes: Sequence[Row] = ()

    def compose(self) -> ComposeResult:
        self.table = Index[Row]()
        yield self.notes
        yield self.table

    async def fill(self, compared: ComparisonState) -> None:
        self._failures, self._causes = await self.page.app_state.ask(lambda store: _read(store, compared))
        pairs = {(pair.a, pair.b): pair for pair in compared.comparison.pairs}
        wanted = (pairs.get(names) for names in (self._names, compared.comparison.closest) if names)
        self._show(next(filter(None, wanted), next(iter(pairs.values()), None)))

    def _show(self, pair: Pair | None) -> None:
        compared, turn = self.compared, -1 if pair and (pair.difference or 0) < 0 else 1
        names = (pair.a, pair.b)[::turn] if pair else tuple(compared.colours)
        gaps = [
            Row(each.cause, {pair.a: each.a_trials, pair.b: each.b_trials}, turn * each.difference)
            for each in (pair.causes if pair else ())
            if pair
        ]
        causes = gaps or self._causes
        counted = {f"{row.what} (marked)": sum(map(len, row.trials.values())) for row in causes}
        own = (Row(row.what, {n: row.trials[n] for n in names if n in row.trials}) for row in self._failures)
        # A person's cause is already among the causes, unless it was also given to trials that are right.
        found = [row for row in own if sum(map(len, row.trials.values())) not in (0, counted.get(row.what))]
        largest = max((abs(row.difference or 0) for row in gaps), default=0) or 1

        def count(name: str, row: Row) -> str:
            return f"{len(row.trials.get(name, ())):,}"

        def points(row: Row) -> tuple[str, str]:
            return "" if row.difference is None else gap(row.difference, "share", signed=True), "bold"

        def weight(row: Row) -> Content:
            if (favours := row.difference) is None:
                return Content()
            reach = max(4, min(24, (self.size.width - 62 - 20 * bool(found)) // 2))
            size = round(abs(favours) / largest * reach)
            left, right = ("━" * size * (favours < 0)).rjust(reach), "━" * size * (favours > 0)
            return styled(
                (left, compared.colours[names[1]]), ("│", "$line"), (right, compared.colours[names[0]])
            )

        columns = [
            Column[Row]("Cause", lambda row: row.what, most=max(30, self.size.width // 2 + 4)),
            *(Column(compared.name(name), partial(count, name), right=True) for name in names),
            *([Column("Points", points, right=True), Column("", weight, grow=True, spare=1)] if gaps else ()),
        ]
        self.table.show([*causes, *found], columns)
        known = compared.comparison.score == "correct" or any(
            each.causes for each in compared.comparison.contenders
        )
        nothing = "Neither has a wrong trial on the cases they share." if pair else "It has no wrong trial."
        self.table.when_empty(nothing if known else "No causes are known for this score.")
        guide = "Wrong trials by cause" + (
            f", and the points that each gives {names[0]} over {names[1]}" if gaps else ""
        )
        guide += ". Enter opens them." + " A trial may count in several rows." * bool(found)
        is_news = pair and pair.sentence not in compared.comparison.verdict
        self.note(
            compared.coloured(pair.sentence) if pair and is_news else "",
            guide * bool(causes or found),
            styled(" "),
        )

    def on_table_chosen(self) -> None:
        if row := self.table.current:
            most_first = sorted(row.trials.values(), key=len, reverse=True)
            self.app.push_screen(TrialPage([trial for own in most_first for trial in own], about=row.what))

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

    def action_themes(self) -> None:
        from bakeoff.engine.analysis.themes import NOTHING_TO_GROUP, group_failures, unexplained

        runs, page = self.compared.runs, self.page

        def named(judge: str) -> str:
            if not judge.strip():
                raise UserError("Name a model, such as ollama:qwen3:8b.")
            return judge.strip()

        async def group(judge: str) -> None:
            page.app.tell(f"{judge} is grouping the failures…")
            totals = await page.app_state.ask(lambda store: asyncio.run(group_failures(store, runs, judge)))
            page.app.tell("; ".join(f"{theme} ×{count:,}" for theme, count in totals.most_common()))
            await self.fill(self.compared)

        async def offer() -> None:
            left = await page.app_state.ask(lambda store: sum(len(unexplained(store, run)) for run in runs))
            if not left:
                raise UserError(NOTHING_TO_GROUP)
            hint = (
                f"The judge that groups {plural(left, 'failure')} with no known cause, in {left + 1:,} calls."
            )
            judge = runs[0].experiment.judge or ""
            self.app.push_screen(
                Ask("Themes", hint, named, lambda name: page.attempt(partial(group, name)), judge)
            )

        page.attempt(offer, "open")
