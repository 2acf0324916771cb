"""The findings on a trial, in order. A section is a function that yields nothing where it has nothing to say."""

from collections.abc import Callable, Iterable

from bakeoff.console.tui.trial.details import TrialDetails
from bakeoff.console.tui.trial.sections import (
    outcome,
    patch,
    reference_calls,
    scores,
    setup,
    spending,
    venues,
    workspace,
)
from bakeoff.console.tui.widgets.blocks import Block

SECTIONS: dict[str, Callable[[TrialDetails], Iterable[Block]]] = {
    "": outcome.outcome,
    "Task": outcome.task,
    "Tool calls against the reference": reference_calls.reference_calls,
    "Checks": workspace.checks,
    "Rubric": workspace.rubric,
    "Workspace": workspace.files,
    "Venues": venues.venues,
    "Scores": scores.scores,
    "Patch": patch.patch,
    "Spent": spending.spending,
    "Set-up": setup.setup,
}
