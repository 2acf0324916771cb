"""Running an experiment from the command line: progress, Ctrl-C, the summary and the exit code."""

import asyncio
import contextlib
import re
import signal
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractAsyncContextManager
from pathlib import Path

from bakeoff.console.cli.options import INCOMPLETE, INTERRUPTED
from bakeoff.console.cli.output import agreed, check_writable, print_blocks, print_json, remark, say, writing
from bakeoff.console.cli.progress import Display
from bakeoff.console.cli.showing import print_diffs
from bakeoff.core.case import Case
from bakeoff.core.errors import UserError
from bakeoff.core.experiment import Experiment, Run
from bakeoff.core.score import Score
from bakeoff.core.text import plural
from bakeoff.core.trial import Trial
from bakeoff.engine.analysis.comparison import compare
from bakeoff.engine.analysis.comparison.models import only_models_differ
from bakeoff.engine.analysis.comparison.tables import ranking_blocks, verdict_blocks
from bakeoff.engine.analysis.diff import diffs_of
from bakeoff.engine.analysis.improvement import improvement, improvement_blocks
from bakeoff.engine.analysis.simulator_usage import simulator_usage
from bakeoff.engine.grading.judge_usage import left_undone
from bakeoff.engine.run.family_checks import Reviewer
from bakeoff.engine.run.improve.plan import SearchPlan
from bakeoff.engine.run.launch import start
from bakeoff.engine.run.progress import RunProgress, run_progress
from bakeoff.engine.run.rerun import RerunPlan
from bakeoff.engine.run.runner import STOPPED, Runner
from bakeoff.engine.run.shootout import DATASET
from bakeoff.engine.store import Store


class ForegroundRun:
    def __init__(self, store: Store, output: Path | None, *, quiet: bool, json: bool, yes: bool) -> None:
        if output:
            check_writable(output, store.path)
            if output.suffix.lower() in (".html", ".md", ".csv", ".xlsx"):
                raise UserError(
                    f"--output here writes JSON. After the run: bakeoff export last --output {output}"
                )
        self._store, self._output, self._json, self._yes = store, output, json, yes
        self._display = Display(sys.stderr if json else sys.stdout, quiet=quiet)
        self._final_remarks: list[str] = []
        self.download = self._display.download
        self.reviewer = Reviewer(self._display.remark, self._accept)

    def approve(self, model: str, why: str) -> None:
        """Asks before using a model that the user did not name, if it costs money or must be downloaded."""
        remark(why)
        if not self._yes and (drawback := _drawback(model)) and not agreed(drawback):
            raise UserError("Nothing was run. Name a model with --model; to see them, run: bakeoff models")

    def _accept(self, warnings: Sequence[str]) -> bool:
        for warning in warnings:
            remark(f"Warning about {warning}")
        return self._yes or agreed("The scores may not be meaningful.")

    def run_new(self, plan: Experiment | RerunPlan | SearchPlan) -> int:
        """Start a run, asking the user where it needs consent, and return the exit code."""
        return self.run_to_end(start(self._store, plan, self.download, self.approve, self.reviewer))

    def run_to_end(self, launch: AbstractAsyncContextManager[Runner]) -> int:
        # What a user's code prints must not end up among results.
        with contextlib.redirect_stdout(sys.stderr), self._display:
            run = asyncio.run(self._run(launch))
        left = run_progress(self._store, run)
        unjudged = left_undone(self._store, run) if run.experiment.judge or run.experiment.embedder else None
        (self._report_search if run.search else self._report)(run, left)
        for text in filter(None, [unjudged, *self._final_remarks]):
            remark(text)
        if run.reason == STOPPED:
            return INTERRUPTED
        if run.search:  # an error before the test takes nothing from the verdict
            return INCOMPLETE if run.state != "done" or left.finished < left.planned or unjudged else 0
        return INCOMPLETE if left.errors or unjudged else 0

    async def _run(self, launch: AbstractAsyncContextManager[Runner]) -> Run:
        async with launch as runner:
            for text in (shown := list(runner.remarks)):
                self._display.remark(text)
            cases = self._store.runs.case_rows(runner.run.id)
            self._display.begin(runner.run, cases, run_progress(self._store, runner.run).finished)

            def on_trial(case: Case, trial: Trial, scores: Mapping[str, Score]) -> None:
                self._display.steps(runner.run)
                self._display.trial(case, trial, scores)
                self._display.dropouts(runner.run)

            with _stopped_by_signals(runner):
                run = await runner.go(on_trial, judging=self._display.judging)
            self._final_remarks = runner.remarks[len(shown) :]
            return run

    def _report(self, run: Run, left: RunProgress) -> None:
        comparison = compare(self._store, [run.id])
        summary = left.model_dump(mode="json") | comparison.model_dump(mode="json")
        simulators = simulator_usage(self._store, run)
        summary["stage_costs"] = [usage.model_dump() for usage in simulators]
        diffs = diffs_of(self._store, run)
        summary["diffs"] = [each.model_dump(mode="json") for each in diffs]
        if self._json:
            print_json(summary)
        elif diffs:
            say("")
            print_diffs(self._store, diffs)
            say(f"Stored as {run.id}. More: bakeoff versions {run.id}, bakeoff show {run.id}")
        else:
            say("")
            ranking = run.dataset == DATASET and only_models_differ(comparison)
            print_blocks(*(ranking_blocks if ranking else verdict_blocks)(comparison))
            for line in (usage.line for usage in simulators):
                say(line)
            say(f"\nStored as {run.id}. More: bakeoff compare {run.id}, bakeoff show {run.id}")
        if run.reason:
            remark(run.reason)
        if left.errors and not run.reason:
            remark(f"{plural(left.errors, 'trial')} ended in error. {left.problem}")
        if left.errors or (left.finished < left.planned and not (run.state == "done" and run.reason)):
            remark(f"{plural(left.planned - left.finished, 'trial')} still to run: {_resume_command(run)}")
        elif left.finished < left.planned:
            remark(f"To run the other cases anyway: bakeoff resume {run.id} --no-until-decided")
        self._write(summary)

    def _report_search(self, run: Run, left: RunProgress) -> None:
        found = improvement(self._store, run)
        summary = found.model_dump(mode="json")
        if self._json:
            print_json(summary)
        else:
            say("")
            print_blocks(*improvement_blocks(found))
            say(f"\nStored as {run.id}. More: bakeoff show {run.id}, bakeoff versions {run.id}")
        if run.reason and self._json:
            remark(run.reason)
        elif left.errors and not run.reason:
            remark(f"{plural(left.errors, 'trial')} ended in error, and got no score. {left.problem}")
        if run.state != "done" or (left.finished < left.planned and found.trials < found.budget):
            remark(f"To go on: {_resume_command(run)}")
        self._write(summary)

    def _write(self, summary: Mapping[str, object]) -> None:
        if self._output:
            with writing(self._output, self._store.path) as stream:
                print_json(summary, stream)


def _resume_command(run: Run) -> str:
    cap = re.search(r"reaches (--[a-z-]+)", run.reason)
    return f"bakeoff resume {run.id}" + (f" {cap[1]} MORE" if cap else "")


def _drawback(model: str) -> str | None:
    from bakeoff.providers.weights import cached

    provider, _, name = model.partition(":")
    if provider == "embedded":
        return None if cached(name) else "It will be downloaded first, about 730 MB."
    return None if provider == "ollama" else "Its calls may cost money."


@contextlib.contextmanager
def _stopped_by_signals(runner: Runner) -> Iterator[None]:
    """The first signal stops the run cleanly. A second ends the process, which loses no finished trial."""
    loop = asyncio.get_running_loop()

    def stop(number: int, _: object) -> None:
        signal.signal(number, signal.SIG_DFL)
        loop.call_soon_threadsafe(runner.stop)

    handlers = {number: signal.signal(number, stop) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
