"""The Live screen: the race as it happens, above each contender's standing and the verdict so far."""

import time
from collections.abc import Sequence

from textual.app import ComposeResult
from textual.content import Content

from bakeoff.console.tui.dialogs import ChooseMany
from bakeoff.console.tui.keys import key, keys
from bakeoff.console.tui.launcher import Resumption
from bakeoff.console.tui.page import COMPARE
from bakeoff.console.tui.race.case_trials import CaseList
from bakeoff.console.tui.race.leaderboard import leaderboard
from bakeoff.console.tui.race.race import Race
from bakeoff.console.tui.race.review import Review, review
from bakeoff.console.tui.race.watched_run import Standing, WatchedRun
from bakeoff.console.tui.styling import (
    KEY,
    MUTED,
    STYLES,
    WARN,
    bar,
    clickable,
    dotted,
    headline,
    short,
    styled,
)
from bakeoff.console.tui.widgets.blocks import clip, fit
from bakeoff.console.tui.widgets.document import Document
from bakeoff.console.tui.widgets.painted import Painted
from bakeoff.core.errors import UserError
from bakeoff.core.marks import PARTLY, PENDING, RIGHT, WRONG, Mark, mark
from bakeoff.core.text import count, dollars, percent, plural
from bakeoff.engine.run.progress import run_progress
from bakeoff.engine.store import Store, sample
from bakeoff.engine.store.runs import Action
from bakeoff.engine.store.trials import TrialRow

_MOST_ROWS = 8
"""With more contenders than this, a leaderboard replaces the row of each. On a short screen, half as many."""
_HOLD_SECONDS = 1.5
"""A finished case stays on screen this long, or the last pane's result would never be seen."""


class LivePage(Race):
    BINDINGS = keys(
        key("p", "steer('pause')", "pause", "Pause: model calls in progress finish, and no more start"),
        key("p", "steer('continue')", "continue", "Continue the run"),
        key("p", "resume", "resume", "Resume: run the trials that are missing"),
        key("x", "steer('stop')", "stop", "Stop the run; it can be resumed"),
        key("s", "steer('skip')", help="Skip this pane's trial"),
        key("a", "follow", "follow", "Follow the run again"),
        key("b", "board", "board", "Show the whole leaderboard, or the panes again"),
        key("o", "choose_panes", "panes", "Choose the contenders that have panes"),
        key("r", "replay", "replay", "Replay this case"),
        key("r", "sample", "replay the sample", "Replay the sample recording"),
        COMPARE,
    )
    watched: WatchedRun | None = None
    following = True
    verdict = _last_error = ""
    _pane_picked = _whole_board = False
    _in_view: Sequence[int] = ()
    _seen: tuple[object, ...] = ()
    _verdict_state: tuple[object, ...] = ()
    _busy_at = _verdict_after = 0.0

    @property
    def cases(self) -> CaseList:
        return self.watched or ()

    @property
    def _tall(self) -> bool:
        return self.size.height >= 30

    def body(self) -> ComposeResult:
        yield from super().body()
        self.standings = Painted(self._standings, id="standings")
        self.idle = Document(id="idle")
        self.idle.can_focus = False
        ways = styled(("1", KEY), " sets up a run, ", ("r", KEY), " replays the sample recording.")
        self.idle.when_empty(
            "Nothing is running.\n\n", ways, "\nA run started with bakeoff run appears here automatically."
        )
        yield self.standings
        yield self.idle

    def on_screen_resume(self) -> None:
        self.paint()

    def paint(self) -> None:
        if self.watched is not self.app_state.watched:
            self.watched, self.following = self.app_state.watched, True
            self.verdict = self._last_error = ""
            self.only, self._whole_board = (), False
            self.index = (self.watched.running_index or 0) if self.watched else 0
        watched = self.watched
        self.set_class(watched is None, "-idle")
        self.crowded = bool(watched and len(watched.standings) > _MOST_ROWS // (1 if self._tall else 2))
        self._whole_board &= self.crowded
        self.set_class(self._whole_board, "-board")
        if watched and self.following and watched.run.going:
            self._follow(watched)
        seen = (
            watched,
            watched and watched.version,
            self.index,
            self.following,
            self._pane_picked,
            self.crowded,
        )
        if seen != self._seen:
            self._seen = seen
            self.go_to(self.index)
            self.set_focus(self.panes if watched and not self._whole_board else None)
            self.standings.repaint()
            self.refresh_bindings()
        if self.following and not self._pane_picked:
            self.panes.show_running()
        if self.crowded and self._in_view != self.panes.places_shown:
            self._in_view = self.panes.places_shown
            self.standings.repaint()
        if watched:
            self._update_verdict(watched)
        super().paint()

    def _follow(self, watched: WatchedRun) -> None:
        if not all(pane.following for pane in self.panes.shown):
            self.following = False  # the user has scrolled back to read
        elif any(contender.running for contender in watched[self.index].contenders):
            self._busy_at = time.monotonic()
        elif time.monotonic() - self._busy_at > _HOLD_SECONDS and watched.running_index is not None:
            self.index = watched.running_index

    def _update_verdict(self, watched: WatchedRun) -> None:
        """Recompute the verdict in the background. The longer that takes, the longer the wait before the next."""
        counts = [(each.ended, each.scored) for each in watched.standings.values()]
        state = (watched, watched.run.state, counts)
        if state == self._verdict_state or time.monotonic() < self._verdict_after or not watched.done:
            return
        self._verdict_state, self._verdict_after, began = state, float("inf"), time.monotonic()

        async def fetch() -> None:
            try:
                found = await self.app_state.ask(lambda store: _verdict(store, watched.run.id))
                self.verdict, self._last_error = found if watched is self.watched else ("", "")
                self.standings.repaint()
            finally:
                self._verdict_after = time.monotonic() + min(10, max(0.5, 4 * (time.monotonic() - began)))

        self.attempt(fetch, report=lambda message: setattr(self, "verdict", message))

    def _standings(self, width: int) -> list[Content]:
        if not (watched := self.watched):
            return []
        tall = self._tall
        remarks = [*sample.remarks(watched.run), *self.app_state.remarks.get(watched.run.id, ())]
        if watched.run.search:
            remarks = ["A search: its versions' scores are on different cases. B shows its candidates."]
        problem = f"{self._last_error or watched.run.reason} ".lstrip()
        notes, rows = styled((problem, WARN), (" ".join(remarks), MUTED)), 3 if tall else 2
        verdict = headline(self.verdict, watched.colours)
        lines = clip(verdict, width, rows - bool(notes)) if self.verdict else []
        lines += clip(notes, width, rows - len(lines)) if notes else []
        padding = [styled()] * (rows - len(lines))
        standings = _standings_rows(watched, self.index, width, _MOST_ROWS if tall else 1)
        below = [*standings, *_knockout_rows(watched, width, 1 + tall), *lines, *padding]
        if not self.crowded:
            return below
        room = self.size.height - self.heading.outer_size.height - len(below) - 2 - tall
        labels = list(watched.standings)
        in_view = () if self._whole_board else [labels[place] for place in self.panes.places_shown]
        board = leaderboard(watched, self.index, in_view, width, room if self._whole_board else room * 3 // 7)
        return [*board, *[styled()] * (room - len(board)) * self._whole_board, *below]

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool | None:
        watched, state = self.watched, self.watched.run.state if self.watched else None
        if watched is None or action == "sample":
            return (watched is None) == (action == "sample")
        allowed: dict[tuple[object, ...], bool] = {
            ("steer", "pause"): state == "running",
            ("steer", "continue"): state == "paused",
            ("steer", "stop"): watched.run.going,
            ("steer", "skip"): watched.run.going,
            ("board",): self.crowded,
            ("choose_panes",): self.crowded,
            ("resume",): watched.resumable,
            ("follow",): watched.run.going and (self._pane_picked or not self.following),
        }
        return allowed.get((action, *parameters), True)

    def action_case(self, by: int) -> None:
        self.action_case_to(self.index + by)

    def action_case_to(self, index: int) -> None:
        self.following = False
        self.go_to(index)

    def action_pane_to(self, index: int) -> None:
        self._pane_picked = len(self.panes.shown) < len(self.panes.contenders)
        super().action_pane_to(index)

    def action_board(self) -> None:
        self._whole_board, self._seen = not self._whole_board, ()
        self.paint()

    def action_contender(self, place: int) -> None:
        """Brings one contender's pane into view."""
        self._show_only([*self.only, place] if self.only else ())
        self.action_pane_to(self.panes.places.index(place))

    def _show_only(self, places: Sequence[int]) -> None:
        self.only, self._whole_board, self._seen = places, False, ()
        self.paint()

    def action_choose_panes(self) -> None:
        if watched := self.watched:
            labels, out = list(watched.standings), watched.dropped
            options = [
                (
                    labels.index(label),
                    (short(label, labels), watched.colours[label]),
                    watched.standings[label].record + "  out" * (label in out),
                )
                for label in watched.best_first()
            ]
            self.app.push_screen(
                ChooseMany(
                    "Who gets a pane? With no mark, whoever is running", options, self.only, self._show_only
                )
            )

    def action_follow(self) -> None:
        self.following, self._pane_picked, self._busy_at = True, False, 0.0
        for pane in self.panes.shown:
            pane.action_edge(1)

    def action_steer(self, action: Action) -> None:
        contender = self.panes.contenders[self.panes.chosen]
        if action == "skip" and not contender.running:
            raise UserError(f"{contender.label} is not working on this case. Tab moves to another pane.")
        [run], trial = self.subject(), contender.row.id if contender.row and action == "skip" else None
        self.attempt(lambda: self.app_state.ask(lambda store: store.runs.send(run, action, trial)))

    def action_resume(self) -> None:
        self.launch(Resumption(self.subject()[0]))

    def action_replay(self) -> None:
        if self.watched:
            self.app.push_screen(
                Review.of(self.watched, self.index, replay=True, pane=self.panes.places[self.panes.chosen])
            )

    def action_sample(self) -> None:
        async def replay() -> None:
            await review(self.app, (await self.app_state.ask(sample.install)).id, replay=True)

        self.attempt(replay, "sample")

    def subject(self) -> tuple[str, ...]:
        return (self.watched.run.id,) if self.watched else ()


def _verdict(store: Store, run: str) -> tuple[str, str]:
    """The verdict so far, and the message of the latest trial that ended in error."""
    from bakeoff.engine.analysis.comparison import compare
    from bakeoff.engine.analysis.improvement import improvement

    found = store.runs.get(run)
    verdict = improvement(store, found).reason if found.search else compare(store, [run]).verdict
    return verdict, run_progress(store, found).problem or ""


def _standings_rows(watched: WatchedRun, index: int, width: int, most_rows: int) -> list[Content]:
    """Each contender's score, usage and outcome per case. With too little room, one row for all of them."""
    labels = list(watched.standings)
    if len(labels) > most_rows:
        figures = _spending(*watched.standings.values())
        room = width - figures.cell_length - 2
        return [styled(fit(_cells(watched, labels, index, room), room), "  ", figures)]
    name_width = min(28, max(len(short(label, labels)) for label in labels) + 1)
    spending = [_spending(standing) for standing in watched.standings.values()]
    spending_width = max(each.cell_length for each in spending)
    meter = 12 if width >= 100 else 0
    room = max(4, width - name_width - meter - spending_width - 19)
    return [
        styled(
            fit((short(label, labels), f"bold {watched.colours[label]}"), name_width),
            " ",
            bar(standing.mean or 0, meter, watched.colours[label]),
            fit((percent(standing.mean), "bold"), 5, right=True),
            fit((standing.record * (not standing.fractional), MUTED), 8, right=True),
            fit(spent, spending_width + 2, right=True),
            "   ",
            _cells(watched, [label], index, room),
        )
        for (label, standing), spent in zip(watched.standings.items(), spending, strict=True)
    ]


def _knockout_rows(watched: WatchedRun, width: int, rows: int) -> list[Content]:
    """How many are left, and who dropped out after how many cases, latest first."""
    if (knockout := watched.run.knockout) is None:
        return []
    state = f"{len(watched.standings) - len(knockout.dropped)} of {len(watched.standings)} left"
    if knockout.finalists and watched.run.going:
        state = "final test"
    if watched.run.state == "done":
        grid = len(watched) * len(watched.standings)
        state += f", {percent(max(0, 1 - watched.done / grid))} of the trials saved"
    out = [
        styled(
            (short(each.contender, watched.colours), watched.colours[each.contender]),
            (f" at case {each.after:,}", MUTED),
        )
        for each in reversed(knockout.dropped)
    ]
    parts = (f"Knockout: {state}. ", "bold"), ("Out: " if out else "Nobody is out yet.", MUTED), dotted(*out)
    lines = clip(styled(*parts), width, rows)
    return [*lines, *[styled()] * (rows - len(lines))]


def _spending(*standings: Standing) -> Content:
    errors, cost = sum(each.errors for each in standings), sum(each.cost for each in standings)
    tokens = f"{count(sum(each.tokens for each in standings))} tok"
    warning = f"! {plural(errors, 'error')}  " if errors else ""
    return styled((warning, WARN), (f"{tokens} · {dollars(cost)}" if cost > 1e-12 else tokens, MUTED))


def _cells(watched: WatchedRun, labels: Sequence[str], index: int, room: int) -> Content:
    """One clickable symbol for each case, centred on the case at `index`."""
    step = 3 if len(watched) * 3 <= room else 2 if len(watched) * 2 <= room else 1
    first = max(0, min(index - room // 2, len(watched) - room))
    cells = []
    for place in range(first, min(len(watched), first + room)):
        symbol, _, tone = _combined_mark([watched.row(place, label) for label in labels])
        style = STYLES[tone]
        cell = styled((symbol.center(step), f"{style} on $line" if place == index else style))
        cells.append(clickable(cell, f"screen.case_to({place})"))
    return styled(*cells)


def _combined_mark(rows: Sequence[TrialRow | None]) -> Mark:
    marks = {mark(row.status, row.score) for row in rows if row}
    if len(marks) <= 1:
        return next(iter(marks), PENDING)
    if (running := mark("running", None)) in marks:
        return running
    return PARTLY if marks & {RIGHT, PARTLY} else WRONG if WRONG in marks else min(marks)
