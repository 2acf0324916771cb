"""The search itself, on the gepa library. It is synchronous, and knows neither the store nor any model."""

from collections.abc import Mapping, Sequence
from statistics import fmean
from typing import Any, Protocol

import gepa
from gepa.core.adapter import EvaluationBatch

from bakeoff.core.search import SAMPLE

Prompts = dict[str, str]
Scores = Sequence[float | None]
"""One for each case. None where the trial ended in error or has no score."""

REJECTIONS_IN_A_ROW = 5


class SearchOver(BaseException):
    """Ends the search, with the reason. It is no `Exception`, because gepa would catch that and go on."""


class Trials(Protocol):
    """What a search needs done. Either method may raise SearchOver."""

    def scores(self, prompts: Prompts, cases: Sequence[str]) -> Scores:
        """At least one score is known. A trial that was run before is not run again."""

    def rewrite(self, prompts: Prompts, cases: Sequence[str]) -> Prompts:
        """The prompts to replace, given the results on these cases. Empty if the proposal is rejected."""


def search(original: Prompts, learn: Sequence[str], choose: Sequence[str], trials: Trials, seed: int) -> str:
    """Returns why it ended. Given the same scores and proposals, it takes the same steps again."""
    adapter: Any = _Adapter(trials, patience=2 * len(learn))
    try:
        gepa.optimize(  # type: ignore[attr-defined]
            original,
            list(learn),
            list(choose),
            adapter=adapter,
            module_selector="all",
            reflection_minibatch_size=SAMPLE,
            stop_callbacks=lambda gepa_state: False,
            logger=adapter,
            track_best_outputs=False,
            seed=seed,
        )
    except SearchOver as over:
        return str(over)
    return "The search ended."


def best(original: Scores, candidates: Mapping[str, Scores]) -> str | None:
    """The candidate that gains most over the original, on the cases that both have a score for."""
    gains = {
        label: sum(b - a for a, b in zip(original, own, strict=True) if a is not None and b is not None)
        for label, own in candidates.items()
    }
    return max((label for label in gains if gains[label] > 1e-9), key=gains.__getitem__, default=None)


class _Adapter:
    """What gepa calls."""

    def __init__(self, trials: Trials, patience: int) -> None:
        self._trials, self._patience = trials, patience
        self._since_failure = self._rejections = 0

    def evaluate(
        self, batch: list[str], candidate: Prompts, capture_traces: bool = False
    ) -> EvaluationBatch[str, str]:
        self._since_failure += 1
        if self._since_failure > self._patience:
            raise SearchOver("No failure was left to learn from.")
        scores = self._trials.scores(candidate, batch)
        # gepa needs a number for each case. The mean of the others neither helps nor harms the candidate.
        usual = fmean(score for score in scores if score is not None)
        return EvaluationBatch(batch, [usual if score is None else score for score in scores], batch)

    def make_reflective_dataset(
        self, candidate: Prompts, eval_batch: EvaluationBatch[str, str], components_to_update: list[str]
    ) -> Mapping[str, Sequence[Mapping[str, Any]]]:
        return {"cases": [{"id": case} for case in eval_batch.outputs]}

    def propose_new_texts(
        self,
        candidate: Prompts,
        reflective_dataset: Mapping[str, Sequence[Mapping[str, Any]]],
        components_to_update: list[str],
    ) -> Prompts:
        changes = self._trials.rewrite(candidate, [each["id"] for each in reflective_dataset["cases"]])
        self._since_failure, self._rejections = 0, 0 if changes else self._rejections + 1
        if self._rejections == REJECTIONS_IN_A_ROW:
            raise SearchOver(f"{REJECTIONS_IN_A_ROW} proposals in a row were rejected. Try another writer.")
        return changes

    def log(self, message: str) -> None:
        """Without this, gepa prints its log."""
