"""What `show` prints."""

import textwrap
from collections.abc import Sequence

from bakeoff.console.cli.output import print_blocks, print_json, say
from bakeoff.console.cli.progress import TrialLines
from bakeoff.core.experiment import Run
from bakeoff.engine.analysis.diff.report import Diff, diff_blocks
from bakeoff.engine.analysis.improvement import improvement, improvement_blocks
from bakeoff.engine.analysis.simulator_usage import simulator_usage
from bakeoff.engine.analysis.trial_report import TrialDetails, trial_report
from bakeoff.engine.config.command import command_for, experiment_toml, needs_file
from bakeoff.engine.grading.judge_usage import judge_usage
from bakeoff.engine.run.progress import run_progress
from bakeoff.engine.run.rerun import other_cases
from bakeoff.engine.store import Store
from bakeoff.engine.store.filters import Filter


def as_json(store: Store, run: Run, chosen: Filter) -> None:
    """Events are included only for a single case."""
    trials = []
    for trial_id in store.trials.ids(chosen, "case"):
        trial = store.trials.get(trial_id, events=chosen.case is not None)
        scores = {name: score.model_dump(mode="json") for name, score in store.scores.of(trial_id).items()}
        left_out = {"events", "evidence"} if chosen.case is None else None
        trials.append(
            trial.model_dump(mode="json", exclude=left_out)
            | {"scores": scores, "mark": mark.model_dump() if (mark := store.marks.of(trial_id)) else None}
        )
    more = {"stage_costs": [usage.model_dump() for usage in simulator_usage(store, run)], "trials": trials}
    searched = {"improvement": improvement(store, run).model_dump(mode="json")} if run.search else {}
    print_json(run.model_dump(mode="json") | run_progress(store, run).model_dump() | more | searched)


def as_text(store: Store, run: Run, chosen: Filter) -> None:
    if chosen.case is not None:
        print_blocks(*(trial_report(TrialDetails.read(store, each)) for each in store.trials.ids(chosen)))
        return
    _settings(store, run)
    lines = TrialLines(run, store.runs.case_rows(run.id))
    say(f"\n{lines.heading}")
    for trial_id in store.trials.ids(chosen, "case"):
        trial = store.trials.get(trial_id, events=False)
        say(lines.line(store.runs.case(run.id, trial.case), trial, store.scores.of(trial_id))[0])
    if run.search:
        say("")
        print_blocks(*improvement_blocks(improvement(store, run)))
    say(f"\nThe verdict: bakeoff compare {run.id}    A transcript: bakeoff show {run.id} --case ID")


def as_markdown(store: Store, _: Run, chosen: Filter) -> None:
    from bakeoff.engine.export.markdown import trial_markdown

    print("\n".join(trial_markdown(store, each) for each in store.trials.ids(chosen)), end="")


def print_diffs(store: Store, diffs: Sequence[Diff]) -> None:
    for found in diffs:
        print_blocks(*diff_blocks(found))
        for side in (found.after, found.before) if found.not_run else ():
            if rest := other_cases(store, store.runs.get(side.run)):
                say(f"To run the other {len(rest):,}: bakeoff resume {side.run} --rest")
                break
        say("")


def _settings(store: Store, run: Run) -> None:
    left = run_progress(store, run)
    say(f"Run {run.id}{f' ({run.tag})' if run.tag else ''}: {run.dataset}, {run.created[:19]} UTC")
    say(f"{left.finished} of {left.planned} trials finished; {run.state}. {run.reason}".strip())
    if run.note:
        say(run.note)
    if run.git_commit:
        say(f"Commit {run.git_commit[:12]}{', with uncommitted changes' if run.git_dirty else ''}")
    for contender in run.contenders:
        models = (
            " ".join(
                [spec.ref, *(f"{k}={v}" for k, v in spec.sampling.model_dump(exclude_none=True).items())]
            )
            for spec in contender.models.values()
        )
        say(f"  {contender.label}: {'; '.join([contender.agent, *models])}")
    for usage in simulator_usage(store, run):
        say(f"  {usage.line}")
    for judge in judge_usage(store, run.id):
        say(f"  {judge.line}")
    if run.received:
        say(f"Imported from {run.received.file}.")
    elif run.origin == "run" and not run.search:
        say(f"Again: {command_for(run.experiment)}")
        if needs_file(run.experiment):
            say(textwrap.indent(experiment_toml(run.experiment).strip(), "    "))
