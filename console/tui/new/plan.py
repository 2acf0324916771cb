"""What the run comes to: its size, its likely time and cost, warnings, and the same run as a command."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from textual.content import Content

from bakeoff.console.tui.styling import FAINT, MUTED, WARN, dotted, styled
from bakeoff.console.tui.topbar import roughly
from bakeoff.core.case import Dataset
from bakeoff.core.experiment import Experiment
from bakeoff.core.text import dollars, plural
from bakeoff.engine.config.command import command_for, experiment_toml, needs_file

if TYPE_CHECKING:
    from bakeoff.engine.store import Store


@dataclass(frozen=True)
class RunPreview:
    size: Content = field(default_factory=Content)
    forecast: Content = field(default_factory=Content)
    warnings: Sequence[Content] = ()


def outlook(store: Store, experiment: Experiment, dataset: Dataset) -> RunPreview:
    from bakeoff.engine.run.estimate import estimate, mismatches, pairings

    contenders, cases, repeats = len(pairings(experiment)), len(dataset.cases), experiment.repeats
    factors = [
        plural(contenders, "contender"),
        plural(cases, "case"),
        *[plural(repeats, "repeat")] * (repeats > 1),
    ]
    total = "at most " * experiment.until_decided + plural(contenders * cases * repeats, "trial")
    found = estimate(store, experiment, dataset)
    if found.seconds is None:
        forecast = styled(("No earlier run on these models to estimate time and cost from.", FAINT))
    else:
        cost = "cost unknown" if found.cost_usd is None else dollars(found.cost_usd)
        basis = f"going by {plural(found.basis, 'earlier trial')}"
        forecast = dotted(f"About {roughly(found.seconds)}", cost, (basis, MUTED))
    warnings = [styled((f"! {warning}", WARN)) for warning in mismatches(experiment, dataset)]
    return RunPreview(styled(" × ".join(factors), " = ", (total, "bold")), forecast, warnings)


def as_command(experiment: Experiment) -> str:
    """Settings that no flag can say go with it, as the file that it names."""
    command = command_for(experiment)
    if not needs_file(experiment):
        return command
    return f"# {command}\n{experiment_toml(experiment)}"
