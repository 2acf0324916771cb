"""The search screen: the candidates as a tree, with their changes and scores. Also the dialog that starts one."""

from functools import partial

from textual.app import ComposeResult
from textual.containers import Container
from textual.content import Content

from bakeoff.console.tui.dialogs import Ask, ChooseMany, Read
from bakeoff.console.tui.keys import key, keys
from bakeoff.console.tui.launcher import Resumption
from bakeoff.console.tui.page import BACK, EDIT, Focus, Page
from bakeoff.console.tui.race.case_trials import ContenderTrial
from bakeoff.console.tui.race.panes import Pane
from bakeoff.console.tui.styling import BAD, GOOD, MUTED, TOOL, WARN, colours_of, styled
from bakeoff.console.tui.topbar import caption
from bakeoff.console.tui.versions.dialogs import ask_to_save
from bakeoff.console.tui.versions.diff import DiffPage
from bakeoff.console.tui.versions.writer import Offer, Setting, chosen_writer, whole_number, writer_settings
from bakeoff.console.tui.widgets.blocks import clip
from bakeoff.console.tui.widgets.document import Document
from bakeoff.console.tui.widgets.painted import Painted
from bakeoff.console.tui.widgets.render import content, render
from bakeoff.console.tui.widgets.table import Column, Table
from bakeoff.core.case import is_warning
from bakeoff.core.errors import UserError
from bakeoff.core.experiment import Run
from bakeoff.core.report import Block, Line, Section
from bakeoff.core.text import one_line
from bakeoff.engine.analysis.diff.changes import Change, change_blocks
from bakeoff.engine.analysis.diff.report import figures
from bakeoff.engine.analysis.improvement import (
    HEADER,
    Candidate,
    Improvement,
    improvement,
    improvement_blocks,
)
from bakeoff.engine.run.improve.plan import SearchPlan, announcement, prompts_of, split_cases
from bakeoff.engine.run.rerun import plan_rerun
from bakeoff.engine.run.versions import Version
from bakeoff.engine.store import Store
from bakeoff.engine.store.filters import Filter
from bakeoff.engine.store.trials import TrialRow


async def open_search(page: Page, focus: Focus) -> None:
    """The tree of a run that is a search. For any other, the offer to start one."""
    if page.app_state.store.runs.get(focus.run).search:
        page.app.push_screen(SearchPage(focus.run))
    else:
        await _offer_search(page, focus)


async def _offer_search(page: Page, focus: Focus) -> None:
    """Shows what a search would do, and lets the user change that or start it."""
    base = await page.app_state.ask(lambda store: plan_rerun(store, focus.run, contenders=[focus.label]))
    cases = await page.app_state.ask(lambda store: base.dataset(store).cases)
    contender, cluster_by = base.parent.contender(focus.label), base.parent.cluster_by
    texts = [
        (name, name, one_line(text, 80)) for name, text in contender.options.items() if isinstance(text, str)
    ]

    async def start(plan: SearchPlan) -> None:
        page.app.push_screen(SearchPage(await page.app.begin(plan._replace(writer=chosen_writer(page)))))

    def budget_from(text: str) -> int:
        return split_cases(cases, cluster_by, whole_number(text), 0)[0].budget

    def show(plan: SearchPlan) -> None:
        split, ordered = split_cases(cases, cluster_by, plan.budget, base.experiment.seed)
        options, hint = prompts_of(contender, plan.options), "The most trials, test included."
        settings = {
            "Budget": Setting(
                f"{split.budget:,} trials",
                lambda: Ask("Budget", hint, budget_from, lambda n: show(plan._replace(budget=n))),
            ),
            "Rewrite": Setting(
                ", ".join(options),
                lambda: ChooseMany("Rewrite", texts, options, lambda own: show(plan._replace(options=own))),
            ),
            **writer_settings(page, Version(base.parent, contender), lambda: show(plan)),
        }
        sizes, power = announcement(split, ordered, cluster_by)
        about = styled(
            f"A writer rewrites prompts from failures. No file of yours is edited.\n{sizes}\n",
            (power, WARN if is_warning(power) else ""),
        )
        page.app.push_screen(
            Offer(f"Improve {focus.label}", about, lambda: page.attempt(lambda: start(plan)), settings)
        )

    show(SearchPlan(base))


class SearchPage(Page):
    BINDINGS = keys(
        key("x", "stop", "stop", "Stop the search; it can be resumed"),
        key("r", "resume", "resume", "Continue the search"),
        key("s", "save", "save", "Add this version to an experiment file"),
        key("D", "test", "test cases", "Before and after: the original and the winner on each test case"),
        key("w", "report", "in full", "Read the result in full"),
        EDIT,
        key("B", "search_again", help="Start a new search from this version"),
        BACK,
    )
    DEFAULT_CLASSES = "-shows-run"
    DEFAULT_CSS = """
    SearchPage {
        #summary { padding: 0 1; }
        #tree, #candidate { height: 1fr; }
        &.-wide #candidates { layout: horizontal; }
        &.-wide #tree, &.-wide #candidate { width: 1fr; }
        #candidates { height: 3fr; }
        #latest { height: 2fr; }
        &.-short #latest { height: 5; }
    }
    """
    AUTO_FOCUS = "#tree"
    found: Improvement | None = None
    _following = True
    """Whether the cursor goes to the newest candidate, and at the end to the winner."""

    def __init__(self, run: str) -> None:
        super().__init__()
        self._id_of_run, self._reading = run, False

    def body(self) -> ComposeResult:
        self.run = self.app_state.store.runs.get(self._id_of_run)
        self.summary, self.pane = Painted(self._summary, id="summary"), Pane(self.app_state.store)
        self.list, self.text = (
            Table[Candidate]("Candidates", id="tree"),
            Document("What changed", id="candidate"),
        )
        yield self.summary
        yield Container(self.list, self.text, id="candidates")
        yield Container(self.pane, id="latest")

    def on_mount(self) -> None:
        self.every(0.3, self._poll)
        self.every(0.1, self.pane.advance)

    def _poll(self) -> None:
        if self.run.going and not self._reading:
            self.attempt(self._read, "read")

    def on_screen_resume(self) -> None:
        self.attempt(self._read, "read")

    async def _read(self) -> None:
        def read(store: Store) -> tuple[Run, Improvement, list[TrialRow]]:
            run = store.runs.get(self._id_of_run)
            return (
                run,
                improvement(store, run),
                store.trials.rows(Filter(runs=(run.id,)), descending=True, count=1),
            )

        self._reading = True
        try:
            self.run, found, latest = await self.app_state.ask(read)
        finally:
            self._reading = False
        self.query_one("#latest").display = self.run.going
        colours = colours_of(self.run)
        for row in (row for row in latest if row.contender in colours):
            self.pane.take(
                ContenderTrial(row.contender, colours[row.contender], row, f"case {one_line(row.case, 24)}")
            )
        before, self.found, shown = self.list.current, found, self.found
        if found != shown:
            labels = [each.label for each in found.candidates]
            places = [(each.parent, each.text) for each in found.candidates]
            if self._following or before is None:
                cursor = labels.index(found.winner or self.run.contenders[-1].label)
            else:
                cursor = places.index((before.parent, before.text))
            columns = [
                Column(title, partial(_cell, place), most=40, right=0 < place < 4, grow=place == 4)
                for place, title in enumerate(HEADER)
            ]
            with self.list.prevent(Table.Moved):
                self.list.show(found.candidates, columns, cursor=cursor)
            self._show_candidate(
                keep_place=before is not None and places[cursor] == (before.parent, before.text)
            )
        self.entitle(f"improving {found.original} · {caption(self.run)}")
        self.summary.repaint()
        self.refresh_bindings()

    def _summary(self, width: int) -> list[Content]:
        if (found := self.found) is None:
            return []
        if self.run.going:
            stage = f"Testing {found.winner} against {found.original}." if found.winner else "Searching."
            state = styled((f"▸ {self.run.reason or stage}", TOOL))
        elif self.run.state == "done":
            state = styled((found.reason, {"better": GOOD, "worse": BAD}.get(found.verdict or "", "bold")))
        else:
            state = styled((found.reason, WARN))
        facts = [f"Trials: {found.spent}. {found.ended}", f"Writer {found.writer.line}"]
        lines = [*(clip(content(figures(found.diff)), width, 1) if found.diff else ())]
        lines += [line for text in facts for line in clip(styled((text, MUTED)), width, 1)]
        warnings = " ".join(f"! {each}" for each in found.diff.warnings) if found.diff else ""
        return [
            *clip(state, width, 3),
            *lines,
            *(clip(styled((warnings, WARN)), width, 1) if warnings else ()),
        ]

    def _show_candidate(self, *, keep_place: bool = False) -> None:
        if (chosen := self.list.current) is None or self.run.search is None:
            return
        blocks: list[Block] = []
        if chosen.parent and chosen.option and chosen.label:
            old = self.run.contender(chosen.parent).options[chosen.option]
            blocks += change_blocks((Change(name=chosen.option, before=old, after=chosen.text),))
        if chosen.label:
            options = self.run.contender(chosen.label).options
            blocks += [Section(name, [Line([str(options[name])])]) for name in self.run.search.options]
        else:
            blocks += [Line([(f"Not run, because {chosen.outcome}.", "warning")]), Line([chosen.text])]
        self.text.border_title = styled(
            f"What changed from {chosen.parent}" if chosen.parent else "The original"
        )
        self.text.show(render(blocks), keep_place=keep_place)

    def on_table_moved(self) -> None:
        self._following = False
        self._show_candidate()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool | None:
        allowed = {
            "stop": self.run.going,
            "resume": self.run.state == "stopped",
            "test": self.found and self.found.diff,
        }
        return bool(allowed.get(action, True))

    def action_stop(self) -> None:
        self.attempt(lambda: self.app_state.ask(lambda store: store.runs.send(self.run.id, "stop")))

    def action_resume(self) -> None:
        async def resume() -> None:
            await self.app.begin(Resumption(self.run.id))
            await self._read()

        self.attempt(resume)

    def action_test(self) -> None:
        self.app.push_screen(DiffPage(self.run.id))

    def action_report(self) -> None:
        if self.found:
            self.app.push_screen(Read("Improve", render(improvement_blocks(self.found))))

    def action_save(self) -> None:
        ask_to_save(self, Version(self.run, self.run.contender(self.in_focus().label)))

    def action_search_again(self) -> None:
        self.attempt(lambda: _offer_search(self, self.in_focus()), "open")

    def in_focus(self) -> Focus:
        if not (self.list.current and self.list.current.label):
            raise UserError("A rejected proposal is no version. Move to another row.")
        return Focus(self.run.id, self.list.current.label)

    def subject(self) -> tuple[str, ...]:
        return (self.run.id,)


def _cell(place: int, row: Candidate) -> tuple[str, str]:
    return row.cells[place], "bold" if row.outcome.endswith(
        "winner"
    ) else "" if row.choose is not None else MUTED
