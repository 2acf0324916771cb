"""The Live screen: the race as it happens."""

import time

from textual.app import ComposeResult
from textual.content import Content

from bakeoff.console.tui.keys import key, keys
from bakeoff.console.tui.launcher import Resumption
from bakeoff.console.tui.page import COMPARE
from bakeoff.console.tui.race.case_trials import CaseTrialsSource
from bakeoff.console.tui.race.race import Race
from bakeoff.console.tui.race.review import Review, review
from bakeoff.console.tui.race.run_monitor import RunMonitor
from bakeoff.console.tui.race.strip import strip
from bakeoff.console.tui.styling import KEY, MUTED, WARN, headline, styled
from bakeoff.console.tui.widgets.blocks import clip
from bakeoff.console.tui.widgets.document import Document
from bakeoff.console.tui.widgets.painted import Painted
from bakeoff.core.errors import UserError
from bakeoff.engine.run.progress import run_progress
from bakeoff.engine.store import Store, sample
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
    monitor: RunMonitor | None = None
    following = True
    verdict = _trouble = ""
    _pane_picked = False
    _seen: tuple[object, ...] = ()
    _judged: tuple[object, ...] = ()
    _busy_at = _judge_after = 0.0

    @property
    def cases_trials(self) -> CaseTrialsSource:
        return self.monitor or ()

    def body(self) -> ComposeResult:
        yield from super().body()
        self.standings = Painted(self._standings, id="standings")
        self.idle = Document(id="idle")
        self.idle.can_focus = False
        ways = styled(("1", KEY), " sets up a run, ", ("r", KEY), " replays the sample recording.")
        self.idle.when_empty(
            "Nothing is running.\n\n", ways, "\nA run started with bakeoff run appears here by itself."
        )
        yield self.standings
        yield self.idle

    def on_screen_resume(self) -> None:
        self.paint()

    def paint(self) -> None:
        if self.monitor is not self.app_state.monitor:
            self.monitor, self.following, self.verdict, self._trouble = self.app_state.monitor, True, "", ""
            self.index = (self.monitor.frontier or 0) if self.monitor else 0
        monitor = self.monitor
        self.set_class(monitor is None, "-idle")
        if monitor and self.following and monitor.going:
            self._follow(monitor)
        seen = (monitor, monitor and monitor.version, self.index, self.following, self._pane_picked)
        if seen != self._seen:
            self._seen = seen
            self.go_to(self.index)
            self.set_focus(self.panes if monitor else None)
            self.standings.repaint()
            self.refresh_bindings()
        if self.following and not self._pane_picked:
            self.panes.seek_action()
        if monitor:
            self._judge(monitor)
        super().paint()

    def _follow(self, monitor: RunMonitor) -> None:
        if not all(pane.following for pane in self.panes.shown):
            self.following = False  # the user has scrolled back to read
        elif any(slot.running for slot in monitor[self.index].slots):
            self._busy_at = time.monotonic()
        elif time.monotonic() - self._busy_at > _LINGER_SECONDS and monitor.frontier is not None:
            self.index = monitor.frontier

    def _judge(self, monitor: RunMonitor) -> None:
        """The longer a verdict takes, the longer until the next."""
        state = (
            monitor,
            monitor.run.state,
            [(each.ended, each.scored) for each in monitor.standings.values()],
        )
        if state == self._judged or time.monotonic() < self._judge_after or not monitor.done:
            return
        self._judged, self._judge_after, began = state, float("inf"), time.monotonic()

        async def judge() -> None:
            try:
                found = await self.app_state.ask(lambda store: _verdict(store, monitor.run.id))
                self.verdict, self._trouble = found if monitor is self.monitor else ("", "")
                self.standings.repaint()
            finally:
                self._judge_after = time.monotonic() + min(10, max(0.5, 4 * (time.monotonic() - began)))

        self.attempt(judge, report=lambda message: setattr(self, "verdict", message))

    def _standings(self, width: int) -> list[Content]:
        if not (monitor := self.monitor):
            return []
        tall = self.size.height >= 30
        remarks = [*sample.remarks(monitor.run), *self.app_state.remarks.get(monitor.run.id, ())]
        notes = styled((f"{self._trouble or monitor.run.reason} ".lstrip(), WARN), (" ".join(remarks), MUTED))
        rows = 3 if tall else 2
        lines = (
            clip(headline(self.verdict, monitor.colours), width, rows - bool(notes)) if self.verdict else []
        )
        lines += clip(notes, width, rows - len(lines)) if notes else []
        return [
            *strip(monitor, self.index, width, 8 if tall else 1),
            *lines,
            *[styled()] * (rows - len(lines)),
        ]

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool | None:
        monitor, state = self.monitor, self.monitor.run.state if self.monitor else None
        if monitor is None or action == "sample":
            return (monitor is None) == (action == "sample")
        allowed: dict[tuple[object, ...], bool] = {
            ("steer", "pause"): state == "running",
            ("steer", "continue"): state == "paused",
            ("steer", "stop"): monitor.going,
            ("steer", "skip"): monitor.going,
            ("resume",): monitor.resumable,
            ("follow",): monitor.going and (self._pane_picked or not self.following),
        }
        return allowed.get((action, *parameters), True)

    def action_case(self, by: int) -> None:
        self.action_case_to(self.index + by)

    def action_case_to(self, index: int) -> None:
        self.following = False
        self.go_to(index)

    def action_pane_to(self, index: int) -> None:
        self._pane_picked = len(self.panes.shown) < len(self.panes.slots)
        super().action_pane_to(index)

    def action_follow(self) -> None:
        self.following, self._pane_picked, self._busy_at = True, False, 0.0
        for pane in self.panes.shown:
            pane.action_edge(1)

    def action_steer(self, action: Action) -> None:
        slot = self.panes.slots[self.panes.chosen]
        if action == "skip" and not slot.running:
            raise UserError(f"{slot.label} is not working on this case. Tab moves to another pane.")
        [run], trial = self.subject(), slot.row.id if slot.row and action == "skip" else None
        self.attempt(lambda: self.app_state.ask(lambda store: store.runs.send(run, action, trial)))

    def action_resume(self) -> None:
        self.attempt(lambda: self.app.launch(Resumption(self.subject()[0])))

    def action_replay(self) -> None:
        if self.monitor:
            self.app.push_screen(Review.of(self.monitor, self.index, replay=True, pane=self.panes.chosen))

    def action_sample(self) -> None:
        async def replay() -> None:
            await review(self.app, (await self.app_state.ask(sample.install)).id, replay=True)

        self.attempt(replay, "sample")

    def subject(self) -> tuple[str, ...]:
        return (self.monitor.run.id,) if self.monitor else ()


def _verdict(store: Store, run: str) -> tuple[str, str]:
    """With the latest problem of a trial in error."""
    from bakeoff.engine.analysis.comparison import compare

    return compare(store, [run]).verdict, run_progress(store, store.runs.get(run)).problem or ""
