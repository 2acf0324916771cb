"""Rating trials from 1 to 5. No score and no outcome is on this screen, so that none can sway the rater."""

from collections.abc import Sequence
from dataclasses import replace

from textual.app import ComposeResult
from textual.content import Content

from bakeoff.console.tui.dialogs import Choose
from bakeoff.console.tui.keys import key, keys
from bakeoff.console.tui.styling import FAINT, KEY, MUTED, dotted, styled
from bakeoff.console.tui.trial.page import TrialPage
from bakeoff.console.tui.widgets.blocks import Block, Heading, apart, fact, fit
from bakeoff.console.tui.widgets.painted import Painted
from bakeoff.console.tui.widgets.render import render
from bakeoff.core.score import Measure
from bakeoff.core.trial import COUNTED
from bakeoff.engine.analysis.trial_report import SECTIONS, TrialDetails
from bakeoff.engine.importing import known_measures
from bakeoff.engine.store import Store
from bakeoff.engine.store.ratings import Rating

RATER = "console"
_FIRST = "trajectory_efficiency"


class RatingPage(TrialPage):
    BINDINGS = keys(
        *(key(str(n), f"rate({n})", "rate", f"Rate it {n} of 5", palette=False) for n in range(1, 6)),
        key("0", "rate(None)", help="Withdraw your rating"),
        key("m", "measure", "metric", "Choose what to rate"),
    )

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

    def look_up(self, store: Store, trial: int, most: int) -> TrialDetails:
        return replace(TrialDetails.read(store, trial, most=most), scores={})

    def findings(self, details: TrialDetails) -> list[Block]:
        self._measures = known_measures(self.app_state.store, [details.run.id])
        ratings = self.app_state.store.ratings.of([details.trial.id])
        self._given = {each.name: each.rating for each in ratings if each.rater == RATER}
        self.scale.repaint()
        own = (styled(name, " ", (f"{rating} of 5", "bold")) for name, rating in self._given.items())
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
            apart((self._rating_of, "bold"), scale, width),
            fit((measure.summary if measure else "", MUTED), width),
        ]

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool | None:
        return action not in ("rating", "evidence", "reasons", "replay", "golden", "compare", "export")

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

        options = [(name, name, each.summary) for name, each in self._measures.items()]
        self.app.push_screen(Choose("What to rate", options, choose, self._rating_of))
