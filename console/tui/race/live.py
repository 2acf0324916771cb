"""The Live screen: the race as it happens."""

import time

from textual.app import ComposeResult
from textual.content import Content

from bakeoff.console.tui.keys import key, keys
from bakeoff.console.tui.launcher import Resumption
from bakeoff.console.tui.look import KEY, MUTED, WARN, headline, say
from bakeoff.console.tui.page import COMPARE
from bakeoff.console.tui.race.board import Board
from bakeoff.console.tui.race.lineup import Lineups
from bakeoff.console.tui.race.race import Race
from bakeoff.console.tui.race.review import Review, review
from bakeoff.console.tui.race.strip import strip
from bakeoff.console.tui.widgets.blocks import clip
from bakeoff.console.tui.widgets.document import Document
from bakeoff.console.tui.widgets.painted import Painted
from bakeoff.core.errors import UserError
from bakeoff.engine import sample
from bakeoff.engine.headway import headway
from bakeoff.engine.store import Store
from bakeoff.engine.store.runs import Action

_LINGER_SECONDS = 1.5
"""A finished case stays this long, or the last pane's result would never be seen."""


class LivePage(Race):
    BINDINGS = keys(
        key("p", "steer('pause')", "pause", "Pause: model calls under way finish, and no more start"),
        key("p", "steer('continue')", "continue", "Continue the run"),
        key("p", "resume", "resume", "Resume: run the trials that are missing"),
        key("x", "steer('stop')", "stop", "Stop the run; it can be resumed"),
        key("s", "steer('skip')", help="Skip this pane's trial"),
        key("a", "follow", "follow", "Follow the run again"),
        key("r", "replay", "replay", "Replay this case"),
        key("r", "sample", "replay the sample", "Replay the sample recording"),
        COMPARE,
    )
    board: Board | None = None
    following = True
    verdict = _trouble = ""
    _pane_picked = False
    _seen: tuple[object, ...] = ()
    _judged: tuple[object, ...] = ()
    _busy_at = _judge_after = 0.0

    @property
    def lineups(self) -> Lineups:
        return self.board or ()

    def body(self) -> ComposeResult:
        yield from super().body()
        self.standings = Painted(self._standings, id="standings")
        self.idle = Document(id="idle")
        self.idle.can_focus = False
        ways = say(("1", KEY), " sets up a run, ", ("r", KEY), " replays the sample recording.")
        self.idle.when_empty(
            "Nothing is running.\n\n", ways, "\nA run started with bakeoff run appears here by itself."
        )
        yield self.standings
        yield self.idle

    def on_screen_resume(self) -> None:
        self.paint()

    def paint(self) -> None:
        if self.board is not self.desk.board:
            self.board, self.following, self.verdict, self._trouble = self.desk.board, True, "", ""
            self.index = (self.board.frontier or 0) if self.board else 0
        board = self.board
        self.set_class(board is None, "-idle")
        if board and self.following and board.going:
            self._follow(board)
        seen = (board, board and board.version, self.index, self.following, self._pane_picked)
        if seen != self._seen:
            self._seen = seen
            self.go_to(self.index)
            self.set_focus(self.panes if board else None)
            self.standings.repaint()
            self.refresh_bindings()
        if self.following and not self._pane_picked:
            self.panes.seek_action()
        if board:
            self._judge(board)
        super().paint()

    def _follow(self, board: Board) -> None:
        if not all(pane.following for pane in self.panes.shown):
            self.following = False  # the user has scrolled back to read
        elif any(seat.running for seat in board[self.index].seats):
            self._busy_at = time.monotonic()
        elif time.monotonic() - self._busy_at > _LINGER_SECONDS and board.frontier is not None:
            self.index = board.frontier

    def _judge(self, board: Board) -> None:
        """The longer a verdict takes, the longer until the next."""
        state = (board, board.run.state, [(each.ended, each.scored) for each in board.standings.values()])
        if state == self._judged or time.monotonic() < self._judge_after or not board.done:
            return
        self._judged, self._judge_after, began = state, float("inf"), time.monotonic()

        async def judge() -> None:
            try:
                found = await self.desk.ask(lambda store: _verdict(store, board.run.id))
                self.verdict, self._trouble = found if board is self.board else ("", "")
                self.standings.repaint()
            finally:
                self._judge_after = time.monotonic() + min(10, max(0.5, 4 * (time.monotonic() - began)))

        self.attempt(judge, report=lambda message: setattr(self, "verdict", message))

    def _standings(self, width: int) -> list[Content]:
        if not (board := self.board):
            return []
        tall = self.size.height >= 30
        remarks = [*sample.remarks(board.run), *self.desk.remarks.get(board.run.id, ())]
        notes = say((f"{self._trouble or board.run.reason} ".lstrip(), WARN), (" ".join(remarks), MUTED))
        rows = 3 if tall else 2
        lines = clip(headline(self.verdict, board.colours), width, rows - bool(notes)) if self.verdict else []
        lines += clip(notes, width, rows - len(lines)) if notes else []
        return [*strip(board, self.index, width, 8 if tall else 1), *lines, *[say()] * (rows - len(lines))]

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool | None:
        board, state = self.board, self.board.run.state if self.board else None
        if board is None or action == "sample":
            return (board is None) == (action == "sample")
        allowed: dict[tuple[object, ...], bool] = {
            ("steer", "pause"): state == "running",
            ("steer", "continue"): state == "paused",
            ("steer", "stop"): board.going,
            ("steer", "skip"): board.going,
            ("resume",): board.resumable,
            ("follow",): board.going and (self._pane_picked or not self.following),
        }
        return allowed.get((action, *parameters), True)

    def action_case(self, by: int) -> None:
        self.action_case_to(self.index + by)

    def action_case_to(self, index: int) -> None:
        self.following = False
        self.go_to(index)

    def action_pane_to(self, index: int) -> None:
        self._pane_picked = len(self.panes.shown) < len(self.panes.seats)
        super().action_pane_to(index)

    def action_follow(self) -> None:
        self.following, self._pane_picked, self._busy_at = True, False, 0.0
        for pane in self.panes.shown:
            pane.action_edge(1)

    def action_steer(self, action: Action) -> None:
        seat = self.panes.seats[self.panes.chosen]
        if action == "skip" and not seat.running:
            raise UserError(f"{seat.label} is not working on this case. Tab moves to another pane.")
        [run], trial = self.subject(), seat.row.id if seat.row and action == "skip" else None
        self.attempt(lambda: self.desk.ask(lambda store: store.runs.send(run, action, trial)))

    def action_resume(self) -> None:
        self.attempt(lambda: self.app.launch(Resumption(self.subject()[0])))

    def action_replay(self) -> None:
        if self.board:
            self.app.push_screen(Review.of(self.board, self.index, replay=True, pane=self.panes.chosen))

    def action_sample(self) -> None:
        async def replay() -> None:
            await review(self.app, (await self.desk.ask(sample.install)).id, replay=True)

        self.attempt(replay, "sample")

    def subject(self) -> tuple[str, ...]:
        return (self.board.run.id,) if self.board else ()


def _verdict(store: Store, run: str) -> tuple[str, str]:
    """With the latest problem of a trial in error."""
    from bakeoff.engine.comparison import compare

    return compare(store, [run]).verdict, headway(store, store.runs.get(run)).problem or ""
