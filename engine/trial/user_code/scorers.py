"""Plain functions as scorers."""

import inspect
import math
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, SupportsFloat

from pydantic import Field, JsonValue

from bakeoff.core.answers.extraction import extract
from bakeoff.core.case import Case
from bakeoff.core.errors import UserError, suggest
from bakeoff.core.record import Record, fingerprint
from bakeoff.core.score import Measure, Score, Scorer
from bakeoff.core.trial import Trial
from bakeoff.engine.trial.recording.tracebacks import ForwardedError
from bakeoff.engine.trial.user_code import threads
from bakeoff.engine.trial.user_code.loading import docstring, load, named, open_parameters, short_name, shown

SCORED_INSIDE = "scored_in_process"
"""The key of a trial's evidence that holds what scorers gave in the trial's own process."""


class InsideResult(Record):
    """What a scorer gave while the variables that it reads were still as the trial had left them."""

    scores: list[Score] = Field(default_factory=list)
    measures: list[Measure] = Field(default_factory=list)
    error: str | None = None


def _extracted(case: Case, trial: Trial) -> str:
    found = extract(trial.answer or "", case.turns[-1].answer_type, case.turns[-1].prompt)
    return found.text if found else ""


_ARGUMENTS: dict[str, Callable[[Case, Trial], object]] = {
    "answer": lambda case, trial: trial.answer or "",
    "extracted": _extracted,
    "expected": lambda case, trial: case.turns[-1].expected,
    "prompt": lambda case, trial: case.turns[-1].prompt,
    "labels": lambda case, trial: case.labels,
    "case": lambda case, trial: case,
    "trial": lambda case, trial: trial,
}


def resolve_scorer(ref: str, folder: Path, settings: Mapping[str, JsonValue]) -> Scorer:
    loaded = load("scorer", ref, folder)
    target, ref = named(loaded, ref), shown(ref)
    if isinstance(target, Scorer):
        return target
    if not callable(target):
        raise UserError(f"{ref} is a {type(target).__name__}. A scorer is a function or a Scorer class.")
    parameters = inspect.signature(target).parameters
    if unknown := next((name for name in settings if name not in parameters), None):
        raise UserError(f"The scorer {ref} has no setting '{unknown}'.{suggest(unknown, parameters)}")
    if not (isinstance(target, type) and issubclass(target, Scorer)):
        return FunctionScorer(short_name(ref), target, settings, loaded.source_hash)
    try:
        return target(**settings)
    except (TypeError, ValueError) as error:
        raise UserError(f"The scorer {ref} cannot be set up: {error}") from error


class FunctionScorer(Scorer):
    """Wraps a function. Its results decide the measures: booleans give a share, anything else a number."""

    def __init__(
        self, name: str, function: Callable[..., Any], settings: Mapping[str, JsonValue], version: str | None
    ) -> None:
        if name in ("tokens", "seconds", "cost_usd"):
            raise UserError(f"Every trial has a figure named {name} already. Give the scorer another name.")
        self._name, self.function, self._settings = name, function, dict(settings)
        self._loops = threads.loops_for(function)
        self.version = version or self.version
        self._seen: dict[str, Measure] = {}
        self._summary = docstring(function).partition("\n")[0]
        self.measures = [Measure(name=name, summary=self._summary)]
        parameters = open_parameters(function)
        self._wanted = [each for each in parameters if each in _ARGUMENTS]
        for each in parameters.values():
            variable = each.kind in (each.VAR_KEYWORD, each.VAR_POSITIONAL)
            if each.default is each.empty and not variable and each.name not in {*_ARGUMENTS, *settings}:
                raise UserError(
                    f"The scorer {name} takes '{each.name}', which bakeoff cannot give it."
                    f"{suggest(each.name, _ARGUMENTS)} Name its arguments from: {', '.join(_ARGUMENTS)}."
                )

    def settings(self) -> dict[str, JsonValue]:
        return self._settings

    @property
    def key(self) -> str:
        """Under this its result is kept in a trial's evidence. It changes with the scorer's code or settings."""
        return f"{self._name}@{fingerprint(self.version, self._settings)}"

    async def score(self, case: Case, trial: Trial) -> list[Score]:
        arguments = {name: _ARGUMENTS[name](case, trial) for name in self._wanted} | self._settings
        # A trial without an answer counts as wrong, unless the function looks at the trial for itself.
        unanswered = trial.status != "ok" and "trial" not in self._wanted
        reason = f"No answer: the trial ended as {trial.status}."
        kept = trial.evidence.get(SCORED_INSIDE)
        try:
            if isinstance(kept, dict) and self.key in kept:
                return self._adopt(InsideResult.model_validate(kept[self.key]))
            result = await self._loops.run(lambda: threads.call(self.function, **arguments))
        except Exception:
            if not unanswered:
                raise
            return [Score(name=measure.name, value=0, reason=reason) for measure in self.measures]
        results = result if isinstance(result, Mapping) else {self._name: result}
        scores = [self._read(str(name), value) for name, value in results.items()]
        self.measures = list(self._seen.values()) or self.measures
        return [
            Score(name=score.name, value=0, reason=reason)
            if unanswered and score.value is not None and self._seen[score.name].unit == "share"
            else score
            for score in scores
        ]

    def _adopt(self, result: InsideResult) -> list[Score]:
        if result.error:
            raise ForwardedError(result.error)
        for measure in result.measures:
            if measure.name not in self._seen or measure.unit == "number":
                self._seen[measure.name] = measure
        self.measures = list(self._seen.values()) or self.measures
        return result.scores

    def _read(self, name: str, result: object) -> Score:
        value, reason = result if isinstance(result, tuple) and len(result) == 2 else (result, "")
        known = self._seen.setdefault(name, Measure(name=name, summary=self._summary))
        if value is None:
            return Score.not_applicable(name, str(reason) or "The scorer returned None.")
        if not isinstance(value, SupportsFloat) or not math.isfinite(float(value)):
            wanted = "True, False, a number, None, a (value, reason) pair, or a dict of those"
            return Score.unscored(name, f"The scorer returned {value!r:.80}. It must return {wanted}.")
        if type(value).__name__ != "bool":  # NumPy's is no subclass of Python's
            self._seen[name] = known.model_copy(update={"unit": "number"})
        return Score(name=name, value=float(value), reason=str(reason))
