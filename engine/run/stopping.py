"""The reasons for which a run ends before its plan does."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from statistics import fmean
from typing import NamedTuple

from bakeoff.core.events import ModelReplied, Noted
from bakeoff.core.experiment import Run, RunState
from bakeoff.core.text import dollars, one_line, plural
from bakeoff.core.trial import COUNTED, Trial
from bakeoff.engine.store import Store
from bakeoff.engine.store.filters import Filter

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
        self._test = _SequentialTest(store, run) if run.experiment.until_decided else None
        self.ending = self._capped() or self._decided()

    def add(self, trial: Trial, score: float | None) -> None:
        self._tokens += (trial.tokens_in or 0) + (trial.tokens_out or 0)
        self._cost += trial.cost_usd or 0
        self._add_unbilled(
            each for each in trial.events if isinstance(each, ModelReplied) and not each.billed
        )
        if self._test:
            self._test.add(trial.case, trial.contender, score)
        self.ending = (
            self.ending
            or self._failing(trial)
            or self._cap_unenforceable(trial)
            or self._capped()
            or self._decided()
        )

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
        if self._test and (leader := self._test.stopping_rule.leader):
            return Ending(
                "done", f"{leader} was established as the leader after {plural(self._test.judged, 'case')}."
            )
        return None


class _SequentialTest:
    """Feeds the stopping rule whole cases in the planned order. Finishing order would favour quick cases."""

    def __init__(self, store: Store, run: Run) -> None:
        from bakeoff.scoring.stats.sequential import StoppingRule  # NumPy

        self.stopping_rule = StoppingRule([contender.label for contender in run.contenders])
        self.judged = 0
        self._order = [row.id for row in store.runs.case_rows(run.id)]
        self._per_case = len(run.contenders) * run.experiment.repeats
        self._waiting: defaultdict[str, list[tuple[str, float | None]]] = defaultdict(list)
        for row in store.trials.rows(Filter(runs=(run.id,), statuses=COUNTED)):
            self.add(row.case, row.contender, row.score)

    def add(self, case: str, contender: str, score: float | None) -> None:
        self._waiting[case].append((contender, score))
        while (
            self.judged < len(self._order) and len(self._waiting[self._order[self.judged]]) >= self._per_case
        ):
            values = defaultdict(list)
            for label, value in self._waiting.pop(self._order[self.judged]):
                if value is not None and 0 <= value <= 1:
                    values[label].append(value)
            self.stopping_rule.add({label: fmean(own) for label, own in values.items()})
            self.judged += 1
