"""How to extend a run so that its verdict may be settled."""

from pathlib import Path

from bakeoff.console.tui.compare.state import ComparisonState
from bakeoff.console.tui.launcher import Resumption
from bakeoff.core.errors import UserError
from bakeoff.core.experiment import Run
from bakeoff.core.text import plural
from bakeoff.core.trial import COUNTED
from bakeoff.engine.run.extend_run import cases_of


def extendable(compared: ComparisonState) -> Run:
    run = compared.runs[0]
    if len(compared.runs) > 1 or run.origin != "run":
        raise UserError(
            "Only one run of your own can be extended. Choose it on the Runs screen, and press c."
        )
    if run.state in ("running", "paused"):
        raise UserError(f"Run {run.id} is still going.")
    return run


def settling(compared: ComparisonState) -> tuple[str, Resumption]:
    """The question to put to the user, and what to do if they agree. It reads the run's dataset."""
    run, comparison = extendable(compared), compared.comparison
    finished = sum(
        n for each in comparison.contenders for status, n in each.statuses.items() if status in COUNTED
    )
    if (missing := run.cases * run.experiment.repeats * len(comparison.contenders) - finished) > 0:
        return f"Run {run.id} still lacks {plural(missing, 'trial')}. Run them?", Resumption(run.id)
    wanted = comparison.cases_needed or run.cases
    everything = cases_of(run.experiment.model_copy(update={"max_cases": None}), Path(run.folder or "."))
    if (more := min(wanted, len(everything) - run.cases)) > 0:
        trials = more * run.experiment.repeats * len(run.contenders)
        short = f" That is all that {run.dataset} has." * (more < wanted)
        question = f"Add {plural(more, 'case')} to {run.id}, which is {plural(trials, 'trial')}?{short}"
        return question, Resumption(run.id, {"max_cases": run.cases + more})
    trials = run.cases * len(run.contenders)
    question = (
        f"{run.dataset} has no more cases. Repeat each once more, which is {plural(trials, 'trial')}? "
        "That narrows the intervals less than new cases would."
    )
    return question, Resumption(run.id, {"repeats": run.experiment.repeats + 1})
