"""The progress of a run: a line per trial, which `show` prints too, and a bar if there is a terminal."""

import contextlib
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Self, TextIO

from rich.progress import BarColumn, Progress, TaskID, TextColumn, TimeRemainingColumn

from bakeoff.console.cli.output import remark, terminal
from bakeoff.core.case import Case
from bakeoff.core.experiment import Run
from bakeoff.core.score import Score, score_words
from bakeoff.core.search import Search
from bakeoff.core.text import UNKNOWN, duration, literal, one_line, plural
from bakeoff.core.trial import COUNTED, Trial

if TYPE_CHECKING:
    from bakeoff.engine.grading.backlog import Progress as Judged
    from bakeoff.engine.store.runs import CaseRow


class TrialLines:
    """A line for each trial. If no case has a reference answer, the reply stands in place of both answers."""

    def __init__(self, run: Run, cases: Sequence["CaseRow"]) -> None:
        self._primary, self._repeated = run.primary, run.experiment.repeats > 1
        self._referenced = any(case.expected is not None for case in cases)
        self._id_width = max([10, *(min(len(case.id), 24) + 2 * self._repeated for case in cases)])
        self._width = max(len("contender"), *(len(each.label) for each in run.contenders))
        if run.search:  # room for the number of a version
            self._width = max(self._width, len(f"{run.contenders[0].label} v99"))
        answers = ("expected", "predicted") if self._referenced else ("reply",)
        self.heading = self._columns(" ", "case", "contender", answers, "time", "status")

    def _columns(
        self, mark: str, case: str, who: str, answers: Sequence[object], time: str, status: str
    ) -> str:
        width = 12 if self._referenced else 30
        shown = " ".join((one_line(str(text), width) if text else UNKNOWN).ljust(width) for text in answers)
        return f"{mark} {case:<{self._id_width}} {who:<{self._width}}  {shown} {time:>6}  {status}"

    def line(self, case: Case, trial: Trial, scores: Mapping[str, Score]) -> tuple[str, str]:
        """The line and its Rich style."""
        value = scores[self._primary].value if self._primary in scores else None
        details = scores["correct"].details if "correct" in scores else {}
        predicted = details.get("extracted") if details else trial.answer
        expected = details.get("expected") or case.turns[-1].expected
        status = str(trial.status)
        if value is not None and self._primary != "correct":
            status += f", {score_words(self._primary)} {value:.3g}"
        if trial.problem:
            status += f": {one_line(trial.problem, 120)}"
        marks = {1.0: ("✓", "green"), 0.0: ("✗", "red")}
        mark, style = marks.get(value, ("·", "")) if value is not None else ("·", "")
        if trial.status not in COUNTED:
            mark, style = "…" if trial.status == "running" else "!", "yellow"
        name = one_line(case.id, 40) + (f".{trial.repeat + 1}" if self._repeated else "")
        answers = (expected, predicted) if self._referenced else (predicted or trial.answer,)
        return self._columns(mark, name, trial.contender, answers, duration(trial.seconds), status), style


class Display:
    def __init__(self, stream: TextIO, *, quiet: bool) -> None:
        self._stream, self._quiet = stream, quiet
        self._console = terminal(stream)
        self._bars = Progress(
            TextColumn("{task.description}", markup=False),
            BarColumn(),
            TextColumn("{task.fields[amount]}", markup=False),
            TimeRemainingColumn(),
            console=self._console,
            transient=True,
            speed_estimate_period=3600,
            disable=quiet or not stream.isatty(),
        )
        self._tasks: dict[str, TaskID] = {}
        self._lines: TrialLines | None = None
        self._done = self._planned = self._dropped = 0
        self._judged: Judged | None = None
        self._search: Search | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if not self._bars.disable:
            self._bars.stop()

    def remark(self, text: str) -> None:
        if self._bars.live.is_started:
            self._console.print(literal(text))
        elif not self._quiet:
            remark(text)

    def download(self, what: str, done: int, total: int | None) -> None:
        if what not in self._tasks and self._bars.disable:
            self.remark(f"Downloading {what}.")
        self.bar(what, done, total, f"{done / 1e6:,.0f} MB")

    def bar(self, what: str, done: int, total: int | None, amount: str = "") -> None:
        if what not in self._tasks:
            self._bars.start()
            self._tasks[what] = self._bars.add_task(one_line(what, 40), completed=done, amount="")
        amount = amount or f"{done}/{total}"
        self._bars.update(
            self._tasks[what], completed=done, total=total, amount=amount, visible=done != total
        )

    def begin(self, run: Run, cases: Sequence["CaseRow"], finished: int) -> None:
        self._done, self._planned = finished, run.planned
        self._dropped = len(run.knockout.dropped) if run.knockout else 0
        self._search = run.search
        if self._quiet:
            return
        self._lines = TrialLines(run, cases)
        repeats = f" × {run.experiment.repeats} repeats" if run.experiment.repeats > 1 else ""
        models = ", ".join(dict.fromkeys(each.model for each in run.contenders if each.model))
        plan = f"{plural(len(run.contenders), 'contender')} × {plural(run.cases, 'case')}{repeats}"
        if run.search:
            plan = f"improving {run.contenders[0].label} with {plural(run.cases, 'case')}"
        self._print(f"Run {run.id}: {plan} of {run.dataset}" + (f" on {models}" if models else ""))
        self._print(self._lines.heading if finished < run.planned else "Every trial has been run.", "bold")
        self.bar(run.id, finished, run.planned)

    def trial(self, case: Case, trial: Trial, scores: Mapping[str, Score]) -> None:
        self._done += 1
        if self._lines:
            self._print(*self._lines.line(case, trial, scores))
            self.bar(trial.run, self._done, self._planned)

    def dropouts(self, run: Run) -> None:
        """Says who has dropped out of a knockout since the last call."""
        if run.knockout and self._lines:
            for each in run.knockout.dropped[self._dropped :]:
                why = f": it is behind {each.behind}" if each.behind else ""
                self._print(f"{each.contender} dropped out after {plural(each.after, 'case')}{why}.", "bold")
            self._dropped, self._planned = len(run.knockout.dropped), run.planned

    def steps(self, run: Run) -> None:
        """Says what a search has proposed or decided since the last call."""
        before, self._search, self._planned = self._search, run.search, run.planned
        if not (before and run.search and self._lines):
            return
        for each in run.search.proposals[len(before.proposals) :]:
            became = f"{each.label} rewrites {each.option} of {each.parent}: {one_line(each.text, 200)}"
            self._print(became if each.label else f"A proposal was rejected: {each.rejected}.", "bold")
        if run.search.winner and not before.winner:
            self._print(f"Testing {run.search.winner} against {run.contenders[0].label}.", "bold")

    def judging(self, progress: "Judged") -> None:
        if not progress.done and progress != self._judged:
            self.remark(progress.sentence)
        self._judged = progress
        self.bar("Judging", progress.done, progress.calls)

    def _print(self, text: str, style: str = "") -> None:
        if self._stream.isatty():
            self._console.print(literal(text), style=style, no_wrap=True, overflow="ellipsis")
            return
        # A closed pipe, as after `| head`, must not end the run.
        with contextlib.suppress(BrokenPipeError):
            print(literal(text), file=self._stream, flush=True)
