"""The screen of one trial, with its findings beside its transcript, and the screen for rating trials."""

import asyncio
from collections.abc import Sequence
from dataclasses import replace

from textual.app import ComposeResult
from textual.containers import Container
from textual.content import Content

from bakeoff.console.tui.dialogs import Choose
from bakeoff.console.tui.keys import key, keys
from bakeoff.console.tui.page import BACK, COMPARE, EDIT, GOLDEN, VERSIONS, Focus
from bakeoff.console.tui.styling import FAINT, KEY, MUTED, clickable, colours_of, dotted, styled
from bakeoff.console.tui.topbar import caption
from bakeoff.console.tui.trial import marking
from bakeoff.console.tui.trial.marking import MarkingPage
from bakeoff.console.tui.trial.views import VIEWS, Pointer, pointers, summary, transcript
from bakeoff.console.tui.widgets.blocks import Block, Heading, apart, fact, fit
from bakeoff.console.tui.widgets.document import Outline
from bakeoff.console.tui.widgets.painted import Painted
from bakeoff.console.tui.widgets.render import render
from bakeoff.core.errors import UserError
from bakeoff.core.score import Measure, score_words
from bakeoff.core.trial import COUNTED
from bakeoff.engine.analysis.trial_report import SECTIONS, TrialDetails
from bakeoff.engine.store.ratings import Rating

_FIRST_EVENTS = 400


class TrialPage(MarkingPage):
    BINDINGS = keys(
        key("left,h", "trial(-1)", "trial", "Previous trial"),
        key("right,l", "trial(1)", "trial", "Next trial"),
        EDIT,
        *marking.KEYS,
        *VERSIONS,
        key("v", "view", "view", "Switch between the transcript, the exact prompts and every event"),
        key("f", "zoom", "zoom", "Zoom the panel in focus, or show both again"),
        BACK,
        key("n", "evidence(1)", "evidence", "Go to the next step that a score's reason points to"),
        key("N", "evidence(-1)", help="Go to the previous such step"),
        key("s", "reasons", help="Choose a score, and go to the steps that its reason points to"),
        key("a", "rating", "rate", "Rate trials from 1 to 5, without seeing their scores"),
        GOLDEN,
        key("r", "replay", "replay", "Replay this case as a race"),
        COMPARE,
    )
    AUTO_FOCUS = "#reader"
    details: TrialDetails | None = None
    blind = False
    _pointed: int | None = None

    def __init__(self, trials: Sequence[int], index: int = 0, about: str = "") -> None:
        super().__init__()
        self._trials, self._index, self._about = trials, index, about
        self._view = next(iter(VIEWS))
        self.summary, self.reader = Outline("Findings", id="findings"), Outline("Transcript", id="reader")

    def body(self) -> ComposeResult:
        self.reader.when_empty("Reading…")
        yield Container(self.summary, self.reader, id="trial")

    def on_mount(self) -> None:
        self.action_trial(0)
        self.every(1, self._refresh_while_running)

    def _refresh_while_running(self) -> None:
        if self.details and self.details.trial.status == "running":
            self.attempt(lambda: self._read(keep_place=True), "read")

    def action_trial(self, by: int) -> None:
        index = max(0, min(self._index + by, len(self._trials) - 1))
        if index != self._index or self.details is None:
            self._index = index
            self.attempt(self._open, "read")

    def reviewed(self) -> TrialDetails | None:
        return self.details if self.details and self.details.trial.id == self._trials[self._index] else None

    def show_again(self, *, advance: bool) -> None:
        if advance and self._index + 1 < len(self._trials):
            self.action_trial(1)
        else:
            self.attempt(lambda: self._read(keep_place=True), "read")

    async def _open(self) -> None:
        """The start of a long trial is painted before the rest is read."""
        await self._read(most=_FIRST_EVENTS)
        if self.details and len(self.details.trial.events) == _FIRST_EVENTS:
            painted = asyncio.Event()
            self.call_after_refresh(painted.set)
            await painted.wait()
            await self._read(keep_place=self.reader.cursor > 0)

    def findings(self, details: TrialDetails) -> list[Block]:
        return summary(details, self.summary.blocks)

    async def _read(self, *, most: int = -1, keep_place: bool = False) -> None:
        wanted = self._trials[self._index]
        details = await self.app_state.ask(lambda store: TrialDetails.read(store, wanted, most=most))
        self.details = details = replace(details, scores={}) if self.blind else details
        self.reader.when_empty("Nothing was recorded for this view.")
        self._pointed = None
        trial, run = details.trial, details.run
        self.entitle(caption(run))
        place = f"{self._index + 1:,} of {len(self._trials):,}"
        self.reader.border_subtitle = dotted(self._about, place)
        repeat = f"repeat {trial.repeat + 1}" if run.experiment.repeats > 1 else ""
        self.summary.border_title = dotted(
            (trial.contender, f"bold {colours_of(run)[trial.contender]}"), f"case {trial.case}", repeat
        )

        self.summary.show(self.findings(details), keep_place=keep_place)
        self.action_view(self._view, keep_place)

    def action_view(self, name: str = "", keep_place: bool = False, pointer: Pointer | None = None) -> None:
        names = list(VIEWS)
        self._view = name or names[(names.index(self._view) + 1) % len(names)]
        tabs = (
            clickable(
                styled((each, "bold" if each == self._view else f"not bold {FAINT}")),
                f"screen.view('{each}')",
            )
            for each in names
        )
        self.reader.border_title = dotted(*tabs)
        if self.details:
            blocks = transcript(self.details, pointer) if pointer else VIEWS[self._view](self.details)
            self.reader.show(blocks, keep_place=keep_place)
            if not keep_place and (blamed := next((b for b in blocks if getattr(b, "remark", "")), None)):
                self.reader.reveal(blamed)

    def _pointers(self) -> list[Pointer]:
        if not (found := pointers(self.details) if self.details else []):
            raise UserError("No score of this trial points to a step.")
        return found

    def action_evidence(self, by: int) -> None:
        self._point_to(min(by, 0) if self._pointed is None else self._pointed + by)

    def action_reasons(self) -> None:
        firsts = {each.score: (place, each) for place, each in reversed(list(enumerate(self._pointers())))}
        options = [
            (place, score_words(each.score), each.remark.partition(": ")[2])
            for place, each in sorted(firsts.values())
        ]
        self.app.push_screen(Choose("Go to the steps of", options, self._point_to))

    def _point_to(self, place: int) -> None:
        found = self._pointers()
        self._pointed = place % len(found)
        self.action_view("Transcript", pointer=found[self._pointed])

    def action_rating(self) -> None:
        self.app.push_screen(RatingPage(self._trials, self._index))

    def action_replay(self) -> None:
        from bakeoff.console.tui.race.review import review

        if details := self.details:
            self.attempt(lambda: review(self.app, details.run.id, details.trial, replay=True), "replay")

    def in_focus(self) -> Focus | None:
        trial = self.details.trial if self.details else None
        return Focus(trial.run, trial.contender, trial.id) if trial else None

    def subject(self) -> tuple[str, ...]:
        return (self.details.run.id,) if self.details else ()


RATER = "console"
_FIRST = "trajectory_efficiency"


class RatingPage(TrialPage):
    """Rating trials from 1 to 5. No score or outcome is shown, so that none can sway the rater."""

    BINDINGS = keys(
        *(key(str(n), f"rate({n})", "rate", f"Rate it {n} of 5", palette=False) for n in range(1, 6)),
        key("0", "rate(None)", help="Withdraw your rating"),
        key("m", "measure", "metric", "Choose what to rate"),
    )
    blind = True

    def __init__(self, trials: Sequence[int], index: int = 0, name: str | None = None) -> None:
        super().__init__(trials, index, "rating blind")
        self._rating_of = name or _FIRST
        self._measures: dict[str, Measure] = {}
        self._given: dict[str, int | None] = {}

    def body(self) -> ComposeResult:
        self.scale = Painted(self._scale, id="scale")
        self.scale.styles.padding = (0, 1)
        yield self.scale
        yield from super().body()

    def findings(self, details: TrialDetails) -> list[Block]:
        from bakeoff.engine.importing import known_measures

        self._measures = known_measures(self.app_state.store, [details.run.id])
        ratings = self.app_state.store.ratings.of([details.trial.id])
        self._given = {each.name: each.rating for each in ratings if each.rater == RATER}
        self.scale.repaint()
        own = (
            styled(score_words(name), " ", (f"{rating} of 5", "bold")) for name, rating in self._given.items()
        )
        expected = details.case.turns[-1].expected
        return [
            fact("rated", dotted(*own) or ("not yet", FAINT)),
            *([fact("expected", expected)] if expected else ()),
            Heading("Task"),
            *render(SECTIONS["Task"](details)),
        ]

    def _scale(self, width: int) -> list[Content]:
        given, measure = self._given.get(self._rating_of), self._measures.get(self._rating_of)
        marks = ((f"[{n}]" if n == given else f" {n} ", KEY if n == given else MUTED) for n in range(1, 6))
        scale = styled(("worst ", FAINT), *marks, (" best", FAINT))
        return [
            apart((score_words(self._rating_of), "bold"), scale, width),
            fit((measure.summary if measure else "", MUTED), width),
        ]

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool | None:
        revealing = (
            "evidence",
            "reasons",
            "replay",
            "golden",
            "compare",
            "export",
            "edit",
            "diff",
            "versions",
        )
        return action not in ("rating", *revealing, *marking.ACTIONS)

    def action_rate(self, rating: int | None) -> None:
        # Rate the trial that is shown: after an arrow key, the next one may not be on screen yet.
        if (details := self.details) is None:
            return
        if details.trial.status not in COUNTED:
            self.report(f"A trial that is {details.trial.status} has no scores to check a rating against.")
            return
        self.app_state.store.ratings.add([Rating(details.trial.id, self._rating_of, RATER, rating)])
        self.summary.show(self.findings(details), keep_place=True)

    def action_measure(self) -> None:
        def choose(name: str) -> None:
            self._rating_of = name
            self.scale.repaint()

        options = [(name, score_words(name), each.summary) for name, each in self._measures.items()]
        self.app.push_screen(Choose("What to rate", options, choose, self._rating_of))
