"""The state of the Compare screen: what was asked, the comparison, and how the run could be extended."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from textual.content import Content

from bakeoff.console.tui.launcher import Resumption
from bakeoff.console.tui.styling import colours, named, short, styled
from bakeoff.core.errors import UserError
from bakeoff.core.experiment import Run
from bakeoff.core.family import Family, families
from bakeoff.core.score import Measure, score_words
from bakeoff.core.text import plural
from bakeoff.core.trial import COUNTED
from bakeoff.engine.analysis.comparison import Comparison, compare
from bakeoff.engine.analysis.comparison.score_matrix import SPEND
from bakeoff.engine.analysis.family_reports import has_report
from bakeoff.engine.run.extend_run import cases_of
from bakeoff.engine.store import Store


@dataclass(frozen=True)
class Question:
    """What the user asked to compare."""

    runs: tuple[str, ...] = ()
    score: str | None = None
    contenders: tuple[tuple[str, str], ...] = ()
    """Pairs of run id and label. Empty means all."""
    by: tuple[str, ...] = ()
    cluster_by: str | None = None
    against: str | None = None


@dataclass(frozen=True)
class ComparisonState:
    question: Question
    runs: list[Run]
    comparison: Comparison
    colours: dict[str, str]
    reporting: list[Family]
    """The task families that have a report on these runs."""
    judged: bool
    """Whether these runs have judged scores or ratings, or are logs, whose metrics can be set against success."""
    has_history: bool
    """Whether the user has two runs or more on the dataset."""
    grid: tuple[str, ...]
    """The labels that the cases' task family asks to see first."""

    @classmethod
    def make(cls, store: Store, question: Question) -> Self:
        """Falls back to the newest run if none was chosen, or if a chosen one has been deleted."""
        if not (known := [run.id for run in store.runs.all(sample=True)]):
            raise UserError("There is nothing to compare yet. Press 1 to set up a run.")
        if not question.runs or not set(question.runs) <= set(known):
            question = Question((known[0],))
        runs = [store.runs.get(run) for run in question.runs]
        comparison = compare(
            store,
            question.runs,
            score=question.score,
            contenders=question.contenders,
            cluster_by=question.cluster_by,
            against=question.against,
        )
        everyone = {(run.id, each.label): each.agent for run in runs for each in run.contenders}
        hues = dict(zip(everyone, colours(list(everyone.values())), strict=True))
        by_name = {each.contender: hues[each.run, each.label] for each in comparison.contenders}
        reporting = [family for family in families() if any(has_report(store, family, run) for run in runs)]
        judged = any(
            run.origin == "import" or store.scores.judges(run.id) or store.ratings.any_in(run.id)
            for run in runs
        )
        alike = [each for each in store.runs.all() if each.dataset in {run.dataset for run in runs}]
        has_history = sum(not run.experiment.case_ids for run in alike) > 1
        grid = _grid(store, runs[0], comparison.labels)
        return cls(question, runs, comparison, by_name, reporting, judged, has_history, grid)

    def name(self, contender: str) -> Content:
        return styled((short(contender, self.colours), self.colours.get(contender, "")))

    def coloured(self, sentence: str) -> Content:
        return named(sentence, self.colours)

    @property
    def score_name(self) -> str:
        return "accuracy" if self.comparison.score == "correct" else score_words(self.comparison.score)

    @property
    def measures(self) -> list[Measure]:
        """The scores and costs that a verdict can be about."""
        return list((({each.name: each for each in self.comparison.measures}) | SPEND).values())


def _grid(store: Store, run: Run, labels: Sequence[str]) -> tuple[str, ...]:
    """Those labels of a family's grid in which the run's cases differ."""
    for family in families():
        if family.grid and set(family.grid) <= set(labels):
            rows = store.runs.case_rows(run.id)
            if rows and family.owns(store.runs.case(run.id, rows[0].id)):
                return tuple(name for name in family.grid if len({row.labels.get(name) for row in rows}) > 1)
    return ()


def extendable(compared: ComparisonState) -> Run:
    run = compared.runs[0]
    run.check_own()
    if len(compared.runs) > 1 or run.origin != "run":
        raise UserError(
            "Only one run of your own can be extended. Choose it on the Runs screen, and press c."
        )
    if run.search:
        raise UserError(f"Run {run.id} is a search, whose test is fixed. Press B to open it.")
    if run.going:
        raise UserError(f"Run {run.id} is still running.")
    return run


def settling(compared: ComparisonState) -> tuple[str, Resumption]:
    """The question to put to the user, and what to do if they agree. It reads the run's dataset."""
    run, comparison = extendable(compared), compared.comparison
    finished = sum(
        n for each in comparison.contenders for status, n in each.statuses.items() if status in COUNTED
    )
    planned = (
        run.planned
        if comparison.knockout
        else run.cases * run.experiment.repeats * len(comparison.contenders)
    )
    if (missing := planned - finished) > 0:
        return f"Run {run.id} still lacks {plural(missing, 'trial')}. Run them?", Resumption(run.id)
    if comparison.knockout and comparison.knockout.winner:
        rest = plural(comparison.knockout.grid - comparison.knockout.trials, "trial")
        question = f"The knockout is over. Run every contender on every case, which is {rest} more?"
        return question, Resumption(run.id, {"knockout": False})
    wanted = comparison.cases_needed or run.cases
    everything = cases_of(run.experiment.model_copy(update={"max_cases": None}), Path(run.folder or "."))
    if (more := min(wanted, len(everything) - run.cases)) > 0:
        trials = more * run.experiment.repeats * len(run.contenders)
        short = f" That is all that {run.dataset} has." * (more < wanted)
        question = f"Add {plural(more, 'case')} to {run.id}, which is {plural(trials, 'trial')}?{short}"
        return question, Resumption(run.id, {"max_cases": run.cases + more})
    if run.knockout:
        raise UserError(f"{run.dataset} has no more cases for the knockout.")
    trials = run.cases * len(run.contenders)
    question = (
        f"{run.dataset} has no more cases. Repeat each once more, which is {plural(trials, 'trial')}? "
        "That narrows the intervals less than new cases would."
    )
    return question, Resumption(run.id, {"repeats": run.experiment.repeats + 1})
