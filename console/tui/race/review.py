"""A stored case shown as a race: complete, replayed at its recorded pace, or step by step."""

import math
import time
from typing import Self

from textual.app import ComposeResult
from textual.content import Content

from bakeoff.console.tui.app import Console
from bakeoff.console.tui.keys import key, keys
from bakeoff.console.tui.page import BACK
from bakeoff.console.tui.race.case_trials import CaseList
from bakeoff.console.tui.race.race import Race
from bakeoff.console.tui.race.watched_run import WatchedRun
from bakeoff.console.tui.styling import KEY, MUTED, bar, styled
from bakeoff.console.tui.topbar import caption
from bakeoff.console.tui.widgets.painted import Painted
from bakeoff.core.trial import Trial
from bakeoff.engine.store.trials import TrialRow

_SPEEDS = (0.25, 0.5, 1, 2, 4, 8, 16, 32)


class Review(Race):
    BINDINGS = keys(
        key("space,p", "play", "play", "Replay at the recorded pace, or pause"),
        key("comma", "step(-1)", "step", "One step back"),
        key("full_stop", "step(1)", "step", "One step forward"),
        key("minus", "speed(-1)", "speed", "Slower"),
        key("plus,equals_sign", "speed(1)", "speed", "Faster"),
        key("r", "restart", help="Replay from the start"),
        key("x", "finish", help="Skip to the end"),
        BACK,
    )

    def __init__(
        self, cases: CaseList, index: int, *, replay: bool = False, pane: int = 0, about: str = ""
    ) -> None:
        super().__init__()
        self._cases, self.index, self._first_pane, self.about = cases, index, pane, about
        self.playing, self.until = replay, 0.0 if replay else math.inf
        self._speed, self._ticked = _SPEEDS.index(1), time.monotonic()
        self.controls = Painted(self._controls, id="controls")

    @classmethod
    def of(cls, watched: WatchedRun, index: int = 0, *, replay: bool = False, pane: int = 0) -> Self:
        page = cls(watched, index, replay=replay, pane=pane, about=caption(watched.run))
        if watched.run.origin == "sample":  # it was recorded on a slow machine
            page._speed = _SPEEDS.index(8)
        return page

    @property
    def cases(self) -> CaseList:
        return self._cases

    def body(self) -> ComposeResult:
        yield from super().body()
        yield self.controls

    def on_mount(self) -> None:
        self.panes.chosen = self._first_pane
        self.go_to(self.index)

    @property
    def _length(self) -> float:
        shown = (pane.playback.length for pane in self.panes.shown if pane.playback)
        # Panes that are out of view have read no events, so use their trials' stored durations.
        stored = (each.row.seconds or 0 for each in self.panes.contenders if each.row)
        return max((*shown, *stored), default=0.0)

    def paint(self) -> None:
        now = time.monotonic()
        if self.playing:
            # The cap keeps the replay from jumping ahead after another screen has covered it.
            self.until += min(now - self._ticked, 0.5) * _SPEEDS[self._speed]
        self._ticked = now
        super().paint()
        if self.playing and self.panes.size.width and self.until >= self._length:
            self.action_finish()
        self.controls.repaint()

    def _controls(self, width: int) -> list[Content]:
        length = self._length
        state = "▶ replay" if self.playing else "■ stored" if math.isinf(self.until) else "‖ paused"
        moment = min(self.until, length)
        clock = f"{moment:.1f}s of {length:.1f}s  {_SPEEDS[self._speed]:g}×"
        track = bar(moment / length if length else 1, width - len(state) - len(clock) - 4)
        return [styled((state, KEY), "  ", track, "  ", (clock, MUTED))]

    def action_case(self, by: int) -> None:
        if not math.isinf(self.until):
            self.until = 0.0
        super().action_case(by)

    def action_play(self) -> None:
        self.playing = not self.playing
        self.until = 0.0 if math.isinf(self.until) else self.until
        self.paint()

    def action_restart(self) -> None:
        self.playing, self.until = True, 0.0

    def action_finish(self) -> None:
        self.playing, self.until = False, math.inf
        self.paint()

    def action_step(self, direction: int) -> None:
        steps = sorted({at for pane in self.panes.shown if pane.playback for at in pane.playback.steps})
        if direction < 0:
            now = min(self.until, max(steps, default=0.0))
            self.until = next((at for at in reversed(steps) if at < now), 0.0)
        else:
            now = -1.0 if math.isinf(self.until) else self.until
            self.until = next((at for at in steps[:-1] if at > now), math.inf)
        self.playing = False
        self.paint()

    def action_speed(self, by: int) -> None:
        self._speed = max(0, min(self._speed + by, len(_SPEEDS) - 1))


async def review(app: Console, run: str, trial: Trial | TrialRow | None = None, *, replay: bool) -> None:
    """Open a stored run at its first case, or at this trial."""
    watched = await app.app_state.load_run(run)
    index = watched.index_of(trial.case, trial.repeat) if trial else 0
    pane = list(watched.standings).index(trial.contender) if trial else 0
    app.push_screen(Review.of(watched, index, replay=replay, pane=pane))
