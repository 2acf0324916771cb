"""A trial as one line, the same while it runs and in `show`."""

from collections.abc import Mapping

from bakeoff.core.case import Case
from bakeoff.core.experiment import Run
from bakeoff.core.score import Score
from bakeoff.core.text import UNKNOWN, duration, one_line
from bakeoff.core.trial import COUNTED, Trial


class TrialLines:
    def __init__(self, run: Run) -> None:
        self._primary, self._repeated = run.primary, run.experiment.repeats > 1
        self._width = max(len("contender"), *(len(each.label) for each in run.contenders))
        self.heading = self._columns(" ", "case", "contender", "expected", "predicted", "time", "status")

    def _columns(
        self, mark: str, case: str, who: str, expected: str, got: str, time: str, status: str
    ) -> str:
        return f"{mark} {case:<10} {who:<{self._width}}  {expected:<12} {got:<12} {time:>6}  {status}"

    def line(self, case: Case, trial: Trial, scores: Mapping[str, Score]) -> tuple[str, str]:
        """The text, and its style."""
        value = scores[self._primary].value if self._primary in scores else None
        details = scores["correct"].details if "correct" in scores else {}
        predicted = details.get("extracted") if details else trial.answer
        expected = details.get("expected") or case.turns[-1].expected
        status = str(trial.status)
        if value is not None and self._primary != "correct":
            status += f", {self._primary} {value:.3g}"
        if trial.problem:
            status += f": {one_line(trial.problem, 120)}"
        marks = {1.0: ("✓", "green"), 0.0: ("✗", "red")}
        mark, style = marks.get(value, ("·", "")) if value is not None else ("·", "")
        if trial.status not in COUNTED:
            mark, style = "…" if trial.status == "running" else "!", "yellow"
        name = one_line(case.id, 40) + (f".{trial.repeat + 1}" if self._repeated else "")
        texts = (one_line(str(text), 12) if text else UNKNOWN for text in (expected, predicted))
        return self._columns(
            mark, name, trial.contender, next(texts), next(texts), duration(trial.seconds), status
        ), style
