"""What is being compared, and the comparison itself."""

from dataclasses import dataclass
from typing import Self

from textual.content import Content

from bakeoff.console.tui.styling import colours, named, styled
from bakeoff.core.experiment import Run
from bakeoff.core.family import Family, families
from bakeoff.core.score import Measure
from bakeoff.engine.analysis.comparison import Comparison, compare
from bakeoff.engine.analysis.comparison.score_matrix import SPEND
from bakeoff.engine.analysis.family_reports import has_report
from bakeoff.engine.store import Store


@dataclass(frozen=True)
class Question:
    runs: tuple[str, ...] = ()
    score: str | None = None
    contenders: tuple[tuple[str, str], ...] = ()
    """As run and label. Empty for all."""
    by: tuple[str, ...] = ()


@dataclass(frozen=True)
class ComparisonState:
    question: Question
    runs: list[Run]
    comparison: Comparison
    colours: dict[str, str]
    reporting: list[Family]
    """The task families that have a report on these runs."""

    @classmethod
    def make(cls, store: Store, question: Question) -> Self:
        runs = [store.runs.get(run) for run in question.runs]
        comparison = compare(store, question.runs, score=question.score, contenders=question.contenders)
        everyone = {(run.id, each.label): each.agent for run in runs for each in run.contenders}
        hues = dict(zip(everyone, colours(list(everyone.values())), strict=True))
        by_name = {each.contender: hues[each.run, each.label] for each in comparison.contenders}
        reporting = [family for family in families() if any(has_report(store, family, run) for run in runs)]
        return cls(question, runs, comparison, by_name, reporting)

    def name(self, contender: str) -> Content:
        return styled((contender, self.colours.get(contender, "")))

    def coloured(self, sentence: str) -> Content:
        return named(sentence, self.colours)

    @property
    def score_name(self) -> str:
        return "accuracy" if self.comparison.score == "correct" else self.comparison.score

    @property
    def measures(self) -> list[Measure]:
        """All that could be compared."""
        return list((({each.name: each for each in self.comparison.measures}) | SPEND).values())
