"""What it would take to run the trial again."""

from collections.abc import Iterator

from bakeoff.console.tui.styling import MUTED, dotted
from bakeoff.console.tui.trial.details import TrialDetails
from bakeoff.console.tui.widgets.blocks import Block, fact
from bakeoff.core.trial import MAIN


def setup(details: TrialDetails) -> Iterator[Block]:
    trial, contender = details.trial, details.contender
    yield fact("agent", contender.agent)
    for role, model in contender.models.items():
        settings = ((f"{name} {value:g}", MUTED) for name, value in model.sampling if value is not None)
        yield fact("model" if role == MAIN else role, dotted(model.ref, *settings))
    if contender.logged_model:
        yield fact("model", contender.logged_model)
    if trial.seed is not None:
        yield fact("seed", str(trial.seed))
    if trial.source:
        yield fact("source", trial.source)
