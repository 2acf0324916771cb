"""The Compare screen: the verdict, over tabs that explain it."""

from dataclasses import replace
from typing import Any

from textual.app import ComposeResult
from textual.content import Content

from bakeoff.console.tui.background import in_thread
from bakeoff.console.tui.compare.state import ComparisonState, Question, settling
from bakeoff.console.tui.compare.tab import Tab
from bakeoff.console.tui.compare.tabs import TABS
from bakeoff.console.tui.compare.tabs.charts import Labels
from bakeoff.console.tui.compare.tabs.reports import FamilyReport, Ranking
from bakeoff.console.tui.compare.tabs.verdict import Verdict
from bakeoff.console.tui.dialogs import Choose, ChooseMany
from bakeoff.console.tui.keys import key, keys
from bakeoff.console.tui.page import EDIT, VERSIONS, Focus, Page
from bakeoff.console.tui.styling import (
    FAINT,
    KEY,
    MUTED,
    Part,
    clickable,
    colours_of,
    headline,
    problem,
    styled,
)
from bakeoff.console.tui.topbar import caption, run_name
from bakeoff.console.tui.widgets.blocks import clip, wrap
from bakeoff.console.tui.widgets.painted import Painted
from bakeoff.core.errors import UserError
from bakeoff.core.family import families
from bakeoff.core.grouping import NO_GROUPS
from bakeoff.core.score import score_words

_VERDICT_ROWS = 4


class ComparePage(Page):
    BINDINGS = keys(
        key("left,h,shift+tab", "tab(-1)", "tab", "Previous tab"),
        key("right,l,tab", "tab(1)", "tab", "Next tab"),
        key("s", "settle", "settle", "Settle it: add the cases that a clear verdict needs"),
        key("m", "score", "score", "Choose the score that the verdict is about"),
        key("o", "contenders", "contenders", "Choose contenders, from any runs"),
        key("A", "against", help="Test each contender against one of them only"),
        key("C", "groups", help="Choose the label whose groups of cases are the sample"),
        EDIT,
        *VERSIONS,
    )
    AUTO_FOCUS = ""
    question = Question()
    compared: ComparisonState | None = None
    _message = Content()
    _index = 0

    def body(self) -> ComposeResult:
        self.verdict, self.strip = Painted(self._verdict, id="verdict"), Painted(self._strip, id="tabs")
        first, *rest = (tab(self) for tab in TABS)
        self.tabs = self._every_tab = [first, *(FamilyReport(self, each) for each in families()), *rest]
        yield self.verdict
        yield self.strip
        yield from self.tabs

    @property
    def tab(self) -> Tab:
        return self.tabs[self._index]

    @property
    def crowded(self) -> bool:
        """A short screen with many contenders gives the verdict a few rows only. Details has all of it."""
        many = self.compared is not None and len(self.compared.colours) > self.tab.most_in_chart
        return many and not self.has_class("-tall")

    def on_mount(self) -> None:
        self.every(3, self._refresh_while_running)

    def on_resize(self) -> None:
        """Fills the tab again, because tabs show more on a larger screen."""
        self.call_after_refresh(self.action_tab, 0)

    def _refresh_while_running(self) -> None:
        going = self.compared and any(run.going for run in self.compared.runs)
        if going and not any(worker.group in ("compare", "tab") for worker in self.workers):
            self.ask()

    def on_screen_resume(self) -> None:
        wanted, self.app_state.comparing = self.app_state.comparing, ()
        if wanted and wanted != self.question.runs:
            self.question, self.compared = Question(wanted), None
            self._message = styled(("Comparing…", MUTED))
            self._index = 0
            self.action_tab(0)
        self.ask()

    def ask(self, **changes: Any) -> None:
        """Compare again, with these changes to the question."""
        if changes:
            self.question = replace(self.compared.question if self.compared else self.question, **changes)
        self.attempt(self._compare, "compare", self._fail)

    async def _compare(self) -> None:
        question = self.question
        compared = await self.app_state.ask(lambda store: ComparisonState.make(store, question))
        if compared != self.compared:
            shown = self.tab
            if self.compared is None and compared.comparison.recommendation:
                shown = next(tab for tab in self._every_tab if isinstance(tab, Ranking))
            elif self.compared is None and compared.grid:
                shown = next(tab for tab in self._every_tab if isinstance(tab, Labels))
            self.compared = compared
            self.tabs = [tab for tab in self._every_tab if tab.applies(compared)]
            self._index = self.tabs.index(shown) if shown in self.tabs else 0
            self.entitle(
                caption(compared.runs[0])
                if len(compared.runs) == 1
                else " + ".join(map(run_name, compared.runs))
            )
            self.action_tab(0)

    def _fail(self, message: str) -> None:
        self.compared, self._message = None, problem(message)
        self.entitle("")
        self.question = Question(self.question.runs)
        self.action_tab(0)

    def _verdict(self, width: int) -> list[Content]:
        if self.compared is None:
            return wrap(self._message, width)
        verdict = headline(self.compared.comparison.verdict, self.compared.colours)
        return clip(verdict, width, _VERDICT_ROWS) if self.crowded else wrap(verdict, width)

    def _strip(self, width: int) -> list[Content]:
        pad = " " * (1 + (width >= 110))
        styles = (f"{KEY} on $cursor" if tab is self.tab else MUTED for tab in self.tabs)
        titles = [
            clickable(styled((f"{pad}{tab.heading}{pad}", style)), f"screen.tab_to({place})")
            for place, (tab, style) in enumerate(zip(self.tabs, styles, strict=True))
        ]
        first, end = 0, len(titles)
        while end - first > 1 and sum(title.cell_length for title in titles[first:end]) > width - 2:
            first, end = (first, end - 1) if end > self._index + 1 else (first + 1, end)
        before, after = ("‹" * bool(first), FAINT), ("›" * (end < len(titles)), FAINT)
        return [styled(before, *titles[first:end], after)] if self.compared else []

    def action_tab(self, by: int) -> None:
        self.action_tab_to((self._index + by) % len(self.tabs))

    def action_tab_to(self, index: int) -> None:
        self._index, compared = index, self.compared
        for tab in self._every_tab:
            tab.set_class(tab is self.tab and compared is not None, "-chosen")
        self.verdict.repaint()
        self.strip.repaint()
        if compared is None:
            return
        tab, tab.compared = self.tab, compared
        inner = next((child for child in tab.children if child.can_focus), None)
        tab.can_focus = inner is None
        self.set_focus(inner or tab)
        self.attempt(lambda: tab.fill(compared), "tab")

    def _current(self) -> ComparisonState:
        if self.compared is None:
            raise UserError("There is nothing to compare yet.")
        return self.compared

    def action_score(self) -> None:
        compared = self._current()
        options = [(each.name, score_words(each.name), each.summary) for each in compared.measures]
        self.app.push_screen(
            Choose("Score", options, lambda name: self.ask(score=name), compared.comparison.score)
        )

    def action_against(self) -> None:
        compared = self._current()
        options: list[tuple[str, Part, str]] = [("none", "all pairs", "Test every two contenders.")]
        options += [(name, compared.name(name), "") for name in compared.colours]
        self.app.push_screen(
            Choose("Test against", options, lambda name: self.ask(against=name), compared.comparison.against)
        )

    def action_groups(self) -> None:
        found = self._current().comparison
        options = [(NO_GROUPS, "no groups", "Each case is separate evidence.")]
        options += [(name, name, f"Cases with the same {name} are alike.") for name in found.labels]
        self.app.push_screen(
            Choose("Cluster by", options, lambda name: self.ask(cluster_by=name), found.cluster_by)
        )

    def action_contenders(self) -> None:
        def choose(chosen: list[tuple[str, str]]) -> None:
            if chosen:
                self.ask(
                    runs=tuple(dict.fromkeys(run for run, _ in chosen)),
                    contenders=tuple(chosen),
                    against=None,
                )

        async def offer() -> None:
            options = [
                (
                    (run.id, each.label),
                    styled((f"{run_name(run)} ", MUTED), (each.label, colour)),
                    f"{run.dataset} · {each.model or each.agent}",
                )
                for run in await self.app_state.ask(lambda store: store.runs.all(sample=True))
                for each, colour in zip(run.contenders, colours_of(run).values(), strict=True)
            ]
            shown = self.compared.comparison.contenders if self.compared else ()
            marked = [(each.run, each.label) for each in shown]
            self.app.push_screen(ChooseMany("Contenders", options, marked, choose))

        self.attempt(offer, "open")

    def action_settle(self) -> None:
        async def offer() -> None:
            compared = self._current()
            self.offer("Settle it", *await in_thread(lambda: settling(compared)))

        self.attempt(offer, "open")

    def in_focus(self) -> Focus | None:
        if not (self.compared and isinstance(self.tab, Verdict)):
            return None
        chosen = self.compared.comparison.contenders[self.tab.table.current or 0]
        return Focus(chosen.run, chosen.label)

    def subject(self) -> tuple[str, ...]:
        return self.compared.question.runs if self.compared else ()

    def copied(self) -> str:
        return f"{self._current().comparison.verdict}\n\n{super().copied()}".strip()
