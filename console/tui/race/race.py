"""The base class of the Live screen and the replay of a stored case: a case's prompt above its panes."""

import math
from collections.abc import Sequence

from textual.app import ComposeResult
from textual.content import Content

from bakeoff.console.tui.keys import key, keys
from bakeoff.console.tui.page import EDIT, GOLDEN, VERSIONS, Focus, Page
from bakeoff.console.tui.race.case_trials import CaseList, CaseTrials
from bakeoff.console.tui.race.panes import Panes
from bakeoff.console.tui.styling import MUTED, dotted, styled
from bakeoff.console.tui.trial.aligned import AlignedPage
from bakeoff.console.tui.trial.page import TrialPage
from bakeoff.console.tui.widgets.blocks import apart, clip
from bakeoff.console.tui.widgets.painted import Painted
from bakeoff.core.errors import UserError
from bakeoff.core.text import one_line

_PAINTS_PER_SECOND = 10


class Race(Page):
    BINDINGS = keys(
        key("left,h", "case(-1)", "case", "Previous case"),
        key("right,l", "case(1)", "case", "Next case"),
        key("tab,right_square_bracket", "pane(1)", help="Next pane"),
        key("shift+tab,left_square_bracket", "pane(-1)", help="Previous pane"),
        key("enter", "open", "trial", "Open this pane's trial: prompts, events and scores"),
        EDIT,
        *VERSIONS,
        GOLDEN,
        key("f", "zoom", "zoom", "Zoom this pane, or show all again"),
        key("t", "thinking", help="Unfold or fold all thinking"),
        key("d", "align", help="Align this pane's trial with the next pane's"),
    )
    AUTO_FOCUS = "Panes"
    index = 0
    current_case: CaseTrials | None = None
    until = math.inf
    """The time that a replay has reached. Infinite outside a replay."""
    only: Sequence[int] = ()
    """The places of the contenders that the user chose to have panes. Empty means all."""
    crowded = False
    """A leaderboard names the contenders, in place of tabs."""
    _thinking_open = False
    _paints = 0

    @property
    def cases(self) -> CaseList:
        raise NotImplementedError

    def body(self) -> ComposeResult:
        self.panes = Panes(self.app_state.store)
        self.heading = Painted(self._heading, id="case")
        yield self.heading
        yield self.panes

    def on_mount(self) -> None:
        self.every(1 / _PAINTS_PER_SECOND, self.paint)

    def paint(self) -> None:
        # New text arrives for all panes at once. Draw half of them per tick, so that key presses are not delayed.
        self._paints += 1
        for turn, pane in enumerate(self.panes.shown, self._paints):
            if turn % 2 and pane.streaming:
                pane.draw_frame()
            else:
                pane.advance(self.until)
        self.heading.repaint()

    def go_to(self, index: int) -> None:
        self.index = max(0, min(index, len(self.cases) - 1))
        self.current_case = self.cases[self.index] if len(self.cases) else None
        self.panes.show(self.current_case.contenders if self.current_case else (), self.only)
        self.paint()

    def _heading(self, width: int) -> list[Content]:
        if self.current_case is None:
            return []
        case, tall = self.current_case.case, self.size.height >= 30
        labels = ((one_line(value, 20), MUTED) for value in list(case.labels.values())[:3])
        answer = one_line(case.expected or "", 24)
        expected = styled(("expected ", MUTED), (answer, "bold")) if case.expected else ""
        rows = 2 + (tall and width < 120)
        prompt = clip(styled(one_line(case.prompt, width * (rows + 1))), width, rows)
        # The height is the same for every case, so that the panes stay where they are.
        lines = [apart(dotted((self.current_case.place, "bold"), *labels), expected, width), *prompt]
        lines += [styled()] * (rows + 1 - len(lines))
        tabs = self.panes.tabs(width, marks=math.isinf(self.until))
        return [*lines, tabs] if tabs and not self.crowded else lines

    def action_case(self, by: int) -> None:
        self.go_to(self.index + by)

    def action_pane(self, by: int) -> None:
        self.action_pane_to((self.panes.chosen + by) % max(1, len(self.panes.contenders)))

    def action_pane_to(self, index: int) -> None:
        before = self.panes.shown
        self.panes.choose(index)
        for pane in self.panes.shown:
            # Leave new text for the next tick, so that the key press shows its effect at once.
            if pane in before:
                pane.draw_frame()
            else:
                pane.advance(self.until)
        self.heading.repaint()

    def action_zoom(self) -> None:
        self.panes.zoomed = not self.panes.zoomed
        self.action_pane(0)

    def action_thinking(self) -> None:
        self._thinking_open = not self._thinking_open
        self.panes.show_thinking(self._thinking_open)

    def _trials(self) -> list[int]:
        """The ids of this case's trials, starting from the chosen pane."""
        contenders, chosen = self.panes.contenders, self.panes.chosen
        if not contenders or contenders[chosen].row is None:
            raise UserError("This pane has no trial yet.")
        return [each.row.id for each in (*contenders[chosen:], *contenders[:chosen]) if each.row]

    def action_open(self) -> None:
        self.app.push_screen(TrialPage(self._trials()))

    def action_align(self) -> None:
        if len(trials := self._trials()) < 2:
            raise UserError("No other pane has a trial to align this one with.")
        self.app.push_screen(AlignedPage(*trials[:2]))

    def in_focus(self) -> Focus | None:
        row = self.panes.contenders[self.panes.chosen].row if self.panes.contenders else None
        return Focus(row.run, row.contender, row.id) if row else None

    def subject(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(each.row.run for each in self.panes.contenders if each.row))
