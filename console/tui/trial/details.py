"""All that is stored about one trial."""

from dataclasses import dataclass
from typing import Self

from bakeoff.console.tui.styling import Mark, colours_of, mark
from bakeoff.core.case import Case
from bakeoff.core.experiment import Run
from bakeoff.core.score import Measure, Score
from bakeoff.core.trial import Contender, Trial
from bakeoff.engine.store import Store


@dataclass(frozen=True)
class TrialDetails:
    run: Run
    case: Case
    trial: Trial
    contender: Contender
    colour: str
    scores: dict[str, Score]
    measures: dict[str, Measure]

    @classmethod
    def read(cls, store: Store, trial_id: int, *, most: int = -1) -> Self:
        """With at most that many events, unless the findings need them all."""
        trial = store.trials.get(trial_id, events=False)
        run = store.runs.get(trial.run)
        place = [each.label for each in run.contenders].index(trial.contender)
        colour = colours_of(run)[trial.contender]
        case, scores = store.runs.case(run.id, trial.case), store.scores.of(trial_id)
        most = -1 if any(turn.calls is not None for turn in case.turns) else most
        trial = trial.model_copy(update={"events": store.trials.events(trial_id, count=most)})
        return cls(run, case, trial, run.contenders[place], colour, scores, store.scores.measures(run.id))

    @property
    def primary(self) -> Score | None:
        return self.scores.get(self.run.primary)

    @property
    def mark(self) -> Mark:
        return mark(self.trial.status, self.primary.value if self.primary else None)
