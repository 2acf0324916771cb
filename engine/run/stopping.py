"""The reasons for which a run ends before its plan does."""

from collections import Counter
from collections.abc import Iterable
from typing import TYPE_CHECKING, NamedTuple

from bakeoff.core.events import ModelReplied, Noted
from bakeoff.core.experiment import Run, RunState
from bakeoff.core.model import Usage
from bakeoff.core.score import Score
from bakeoff.core.text import dollars, one_line, plural
from bakeoff.core.trial import COUNTED, Trial
from bakeoff.engine.run.case_feed import CaseFeed
from bakeoff.engine.store import Store

if TYPE_CHECKING:
    from bakeoff.scoring.stats.sequential import StoppingRule

ERRORS_IN_A_ROW = 5


class Ending(NamedTuple):
    state: RunState
    reason: str


class StopRules:
    """Decides when a run ends early. Running trials are left to finish, so they can overshoot a cap."""

    def __init__(self, store: Store, run: Run) -> None:
        self._run, self._experiment = run, run.experiment
        self._tokens, self._cost = store.trials.spent(run.id)
        self._unpriced: str | None = None
        self._add_unbilled(store.trials.simulator_replies(run.id) if run.stage_models else ())
        self._errors = Counter[str]()
        self._store = store
        self._feed: CaseFeed | None = None
        self._rule: StoppingRule | None = None
        self.ending = self._capped()

    def read_scores(self, *, with_errors: bool = False) -> None:
        """Takes in the stored scores afresh: at the start, and after the judge has given some."""
        if self._experiment.until_decided:
            from bakeoff.scoring.stats.sequential import StoppingRule  # NumPy

            self._feed = CaseFeed(self._store, self._run, with_errors=with_errors)
            self._rule = StoppingRule([each.label for each in self._run.contenders], self._experiment.against)
            self.ending = self.ending or self._decided()

    def add_score(self, trial: Trial, score: Score | None) -> None:
        if self._feed:
            self._feed.add(trial, score)
            self.ending = self.ending or self._decided()

    def add(self, trial: Trial) -> None:
        self._tokens += (trial.tokens_in or 0) + (trial.tokens_out or 0)
        self._cost += trial.cost_usd or 0
        self._add_unbilled(
            each for each in trial.events if isinstance(each, ModelReplied) and not each.billed
        )
        self.ending = self.ending or self._failing(trial) or self._cap_unenforceable(trial) or self._capped()

    def add_writer(self, usage: Usage) -> None:
        """Counts one call of a search's writer toward the caps."""
        self._tokens += (usage.tokens_in or 0) + (usage.tokens_out or 0)
        self._cost += usage.cost_usd or 0
        if usage.cost_usd is None:
            self._unpriced = "the writer"
        self.ending = self.ending or self._capped()

    def _add_unbilled(self, replies: Iterable[ModelReplied]) -> None:
        """Adds a simulator's calls to the run's cost. They count toward no contender, but the user pays."""
        for event in replies:
            self._cost += event.reply.usage.cost_usd or 0
            if event.reply.usage.cost_usd is None:
                self._unpriced = f"the {event.actor}"

    def _failing(self, trial: Trial) -> Ending | None:
        if any(isinstance(event, Noted) and event.topic == "setup" for event in trial.events):
            return Ending(
                "stopped", f"{trial.contender} cannot be scored. {one_line(trial.problem or '', 600)}"
            )
        if trial.status in COUNTED:
            self._errors[trial.contender] = 0
        self._errors[trial.contender] += trial.status == "error"
        if self._errors[trial.contender] < ERRORS_IN_A_ROW:
            return None
        problem = one_line(trial.problem or "", 300)
        return Ending(
            "stopped", f"{ERRORS_IN_A_ROW} trials of {trial.contender} in a row ended in error: {problem}"
        )

    def _cap_unenforceable(self, trial: Trial) -> Ending | None:
        """Stops the run if a cap is set but the trial's cost or tokens are unknown."""
        if trial.status != "ok":
            return None
        unpriced = trial.contender if trial.cost_usd is None else self._unpriced
        if self._experiment.max_cost and unpriced:
            fix = "Give its price under [prices] in an experiment file, or use --max-tokens-total."
            return Ending("stopped", f"--max-cost cannot be kept: what {unpriced} costs is unknown. {fix}")
        if self._experiment.max_tokens_total and trial.tokens_out is None:
            return Ending(
                "stopped", f"--max-tokens-total cannot be kept: {trial.contender} reports no tokens."
            )
        return None

    def _capped(self) -> Ending | None:
        max_cost, max_tokens = self._experiment.max_cost, self._experiment.max_tokens_total
        if max_cost and self._cost >= max_cost:
            return Ending("stopped", f"It cost {dollars(self._cost)}, which reaches --max-cost {max_cost:g}.")
        if max_tokens and self._tokens >= max_tokens:
            return Ending(
                "stopped", f"It used {self._tokens:,} tokens, which reaches --max-tokens-total {max_tokens}."
            )
        return None

    def _decided(self) -> Ending | None:
        if self._feed is None or self._rule is None:
            return None
        while case := self._feed.take([each.label for each in self._run.contenders]):
            self._rule.add(case.bounds, case.group)
        cases = plural(self._feed.taken, "case")
        if leader := self._rule.leader:
            return Ending("done", f"{leader} was established as the leader after {cases}.")
        if self._experiment.against and self._rule.all_decided:
            return Ending(
                "done", f"Every contender was told apart from {self._experiment.against} after {cases}."
            )
        return None
