"""The before-and-after screen: what changed, what that fixed and broke, and both transcripts of each case."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

from textual.app import ComposeResult
from textual.containers import Horizontal, Vertical
from textual.content import Content

from bakeoff.console.tui.dialogs import Read
from bakeoff.console.tui.keys import key, keys
from bakeoff.console.tui.launcher import Resumption
from bakeoff.console.tui.page import BACK, Focus
from bakeoff.console.tui.race.case_trials import CaseList, CaseTrials, ContenderTrial
from bakeoff.console.tui.race.panes import Panes
from bakeoff.console.tui.race.race import Race
from bakeoff.console.tui.styling import (
    BAD,
    FAINT,
    GOOD,
    MUTED,
    PENDING,
    TOOL,
    WARN,
    clickable,
    colours,
    mark,
    styled,
)
from bakeoff.console.tui.widgets.blocks import apart, clip
from bakeoff.console.tui.widgets.painted import Painted
from bakeoff.console.tui.widgets.render import content, render
from bakeoff.console.tui.widgets.table import Column, Table
from bakeoff.core.experiment import ContenderRef
from bakeoff.core.text import one_line, plural, short_name
from bakeoff.engine.analysis.diff import Diff, PairedCase, diff, paired_cases, pairs_to_diff
from bakeoff.engine.analysis.diff.changes import change_blocks
from bakeoff.engine.analysis.diff.report import diff_blocks, figures, tally
from bakeoff.engine.run.progress import RunProgress, run_progress
from bakeoff.engine.run.rerun import other_cases
from bakeoff.engine.run.versions import Version
from bakeoff.engine.store import Store
from bakeoff.engine.store.trials import TrialRow

_VERDICTS = {"better": GOOD, "worse": BAD}


@dataclass(frozen=True)
class DiffState:
    """Indexing it gives a case with both versions' trials."""

    versions: tuple[Version, Version]
    diff: Diff
    cases: list[PairedCase]
    """Once the run has ended: the broken cases, the fixed ones, those still wrong, and then the others."""
    progress: RunProgress
    rest: Resumption | None
    """What would complete the comparison."""

    @classmethod
    def read(cls, store: Store, run: str, label: str | None, earlier: ContenderRef | None) -> Self:
        labels = [each for each in (earlier and earlier.label, label) if each]
        before, after = pairs_to_diff(store, earlier.run if earlier else None, run, labels)[0]
        cases = paired_cases(store, before, after)
        found, progress = diff(store, before, after, cases), run_progress(store, after.run)
        if not after.run.going:
            ranks = dict.fromkeys(found.broken, 0) | dict.fromkeys(found.fixed, 1)
            cases.sort(key=lambda each: ranks.get(each.case.id, 2 + (each.scores[1] == 1)))
        runs = [] if after.run.going or before.run.going else [after.run, before.run]
        short = [
            Resumption(each.id, rest=True) for each in runs if found.not_run and other_cases(store, each)
        ]
        short += [Resumption(run)] * bool(runs and progress.finished < progress.planned)
        return cls((before, after), found, cases, progress, next(iter(short), None))

    @property
    def going(self) -> bool:
        return any(each.run.going for each in self.versions)

    def __len__(self) -> int:
        return len(self.cases)

    def __getitem__(self, index: int) -> CaseTrials:
        paired, names = self.cases[index], (self.diff.before, self.diff.after)
        hues = colours([each.contender.agent for each in self.versions])
        waiting = "Waiting for its turn." if self.versions[1].run.going else "This trial was not run."
        panes = (
            ContenderTrial(side.label, hue, row, word, placeholder)
            for side, hue, row, word, placeholder in zip(
                names,
                hues,
                _shown(paired),
                ("before", "after"),
                ("It was not run on this case.", waiting),
                strict=True,
            )
        )
        return CaseTrials(f"Case {one_line(paired.case.id, 24)}", paired.case, tuple(panes))


def _shown(paired: PairedCase) -> list[TrialRow | None]:
    """Both trials of the repeat that is running, or else of the first whose score changed."""
    before, after = ({row.repeat: row for row in rows} for rows in paired.trials)
    running = [repeat for repeat, row in after.items() if row.status == "running"]
    differing = [
        repeat for repeat, row in after.items() if repeat in before and before[repeat].score != row.score
    ]
    repeat = [*running, *differing, 0][0]
    return [before.get(repeat), after.get(repeat)]


def _outcome(paired: PairedCase, arrow: str) -> Content:
    def symbol(rows: Sequence[TrialRow], score: float | None) -> Content:
        if len(rows) > 1 and score is not None and all(row.status != "running" for row in rows):
            return mark("ok", score).short
        return (mark(rows[-1].status, rows[-1].score) if rows else PENDING).short

    before, after = map(symbol, paired.trials, paired.scores)
    return styled(before, (arrow, FAINT), after)


class DiffPage(Race):
    BINDINGS = keys(
        key("r", "rest", "run the rest", "Run the cases that are still needed for a verdict"),
        key("x", "stop", "stop", "Stop the run; it can be resumed"),
        key("E", "edit", "edit again", "Edit this pane's version, and run it"),
        key("V", "versions", "versions", "List the versions, to compare, return to or save one"),
        key("w", "report", "in full", "Read what changed and what it did, in full"),
        BACK,
        replace(key("up", "listed(-1)", help="Previous case in the list", palette=False), priority=True),
        replace(key("down", "listed(1)", help="Next case in the list", palette=False), priority=True),
    )
    DEFAULT_CLASSES = "-shows-run"
    state: DiffState | None = None
    _following = True
    """Whether the view goes to the running case, and at the end to the first that changed."""
    _read_after = 0.0

    def __init__(self, run: str, label: str | None = None, before: ContenderRef | None = None) -> None:
        """Without `before`, the version is set against its baseline, which may change as its cases grow."""
        super().__init__()
        self._asked = run, label, before

    @property
    def cases(self) -> CaseList:
        return self.state or ()

    def body(self) -> ComposeResult:
        self.panes, self.heading = Panes(self.app_state.store), Painted(self._heading, id="case")
        self.changes, self.summary = (
            Painted(self._changes, id="changes"),
            Painted(self._summary, id="summary"),
        )
        self.changes.add_class("panel")
        self.changes.border_title = "What changed"
        self.list = Table[PairedCase]("Cases", id="paired")
        self.list.can_focus = False
        yield self.changes
        yield self.summary
        yield Horizontal(self.list, Vertical(self.heading, self.panes))

    def on_mount(self) -> None:
        self.every(0.15, self._read_while_running)

    def on_screen_resume(self) -> None:
        self.attempt(self._read, "read")

    def _read_while_running(self) -> None:
        if self.state and self.state.going and time.monotonic() > self._read_after:
            self._read_after = float("inf")
            self.attempt(self._read, "read")

    async def _read(self) -> None:
        began = time.monotonic()
        try:
            state = await self.app_state.ask(lambda store: DiffState.read(store, *self._asked))
        finally:  # the longer a read takes, the longer the wait before the next
            self._read_after = time.monotonic() + 3 * (time.monotonic() - began)
        if state == self.state:
            return
        here, self.state = self.current_case.case.id if self.current_case else None, state
        index = next((place for place, each in enumerate(state.cases) if each.case.id == here), 0)
        if self._following and state.versions[1].run.going:
            running = (
                place
                for place, each in enumerate(state.cases)
                for row in each.trials[1]
                if row.status == "running"
            )
            index = next(running, index)
        elif self._following:
            index = 0
        columns = [
            Column[PairedCase]("", lambda each: one_line(each.case.id, 40), grow=True),
            Column[PairedCase]("", lambda each: _outcome(each, " → ")),
        ]
        self.list.show(state.cases, columns)
        if here is None:
            self.panes.chosen = 1
        self.go_to(index)
        self.entitle(f"{state.diff.before.name} → {state.diff.after.name}")
        self.changes.repaint()
        self.summary.repaint()
        self.refresh_bindings()

    def go_to(self, index: int) -> None:
        super().go_to(index)
        with self.list.prevent(Table.Moved):
            self.list.move_to(self.index)

    def _changes(self, width: int) -> list[Content]:
        blocks = render(change_blocks(self.state.diff.changes, brief=True)) if self.state else []
        lines, most = (
            [line for block in blocks for line in block.lines(width)],
            8 if self.has_class("-tall") else 3,
        )
        self.changes.border_subtitle = f"{plural(len(lines) - most, 'more line')}: w" * (len(lines) > most)
        return lines[:most]

    def _summary(self, width: int) -> list[Content]:
        if self.state is None:
            return []
        found, progress, tall = self.state.diff, self.state.progress, self.has_class("-tall")
        reason = styled((found.reason, _VERDICTS.get(found.verdict or "", "")))
        if self.state.versions[1].run.going:
            reason = styled((f"▸ {progress.finished:,} of {plural(progress.planned, 'trial')} done.", TOOL))
        text = styled("\n" if tall else " ").join(filter(None, [styled((tally(found), "bold")), reason]))
        notes = [progress.problem, progress.reason, *found.warnings]
        remarks = [found.after.note, *self.app_state.remarks.get(found.after.run, [])[: None if tall else 0]]
        lines = clip(text, width, 3 + tall)
        lines += clip(content(figures(found)).stylize_before(MUTED), width, 1) if found.cases else []
        extra = styled(
            (" ".join(f"! {note}" for note in notes if note), WARN),
            (" ".join(filter(None, ["", *remarks])), MUTED),
        )
        return [*lines, *(clip(extra, width, 3 if tall else 1) if extra else ())]

    def _heading(self, width: int) -> list[Content]:
        if self.current_case is None or self.state is None:
            return []
        case, rows = self.current_case.case, 1 + self.has_class("-tall")
        expected = (
            styled(("expected ", MUTED), (one_line(case.expected, 24), "bold")) if case.expected else ""
        )
        left = (
            (self.current_case.place, "bold")
            if self.has_class("-wide")
            else self._strip(self.state, width - len(expected) - 2)
        )
        prompt = clip(styled(one_line(case.prompt, width * (rows + 1))), width, rows)
        return [apart(left, expected, width), *prompt, *[styled()] * (rows - len(prompt))]

    def _strip(self, state: DiffState, width: int) -> Content:
        """On a narrow screen the list of cases is one line, which starts just before the chosen case."""
        cells = []
        for place in range(first := max(0, self.index - 2), min(len(state), first + width // 6)):
            cell = styled(
                " ", short_name(state.cases[place].case.id, 14), " ", _outcome(state.cases[place], "→"), " "
            )
            cells.append(
                clickable(
                    cell.stylize_before("bold on $line" if place == self.index else MUTED),
                    f"screen.case_to({place})",
                )
            )
        return styled(("‹" * bool(first), FAINT), *cells)

    def on_table_moved(self) -> None:
        self.action_case_to(self.list.cursor)

    def action_case(self, by: int) -> None:
        self.action_case_to(self.index + by)

    action_listed = action_case

    def action_case_to(self, index: int) -> None:
        self._following = False
        self.go_to(index)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool | None:
        state = self.state
        if action == "listed":
            return self.has_class("-wide")
        allowed = {"rest": state and state.rest, "stop": state and state.versions[1].run.going}
        return bool(allowed.get(action, True))

    def action_rest(self) -> None:
        async def run(plan: Resumption) -> None:
            await self.app.begin(plan)
            self._following = True
            await self._read()

        if self.state and (plan := self.state.rest):
            self.attempt(lambda: run(plan))

    def action_stop(self) -> None:
        self.attempt(lambda: self.app_state.ask(lambda store: store.runs.send(self._asked[0], "stop")))

    def action_report(self) -> None:
        if self.state:
            self.app.push_screen(Read("Before and after", render(diff_blocks(self.state.diff))))

    def in_focus(self) -> Focus | None:
        if self.state is None:
            return None
        run, contender = self.state.versions[self.panes.chosen]
        return super().in_focus() or Focus(run.id, contender.label)

    def subject(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(each.run.id for each in self.state.versions)) if self.state else ()
