"""The table of a run's trials. Only those in view are read from the store."""

import functools
from collections.abc import Container, Sequence
from dataclasses import dataclass

from bakeoff.console.tui.styling import BAD, MUTED, TOOL, Part, colours_of, mark, short, styled
from bakeoff.console.tui.widgets.table import Column
from bakeoff.core.errors import UserError
from bakeoff.core.experiment import Run
from bakeoff.core.text import count, dollars, duration, one_line
from bakeoff.engine.analysis.trial_report import cause, extracted
from bakeoff.engine.store import Store
from bakeoff.engine.store.filters import Filter, Order
from bakeoff.engine.store.trials import TrialRow

ORDERS: dict[str, Order] = {
    "Case": "case",
    "Contender": "contender",
    "Outcome": "score",
    "Time": "seconds",
    "Tokens": "tokens",
    "Cost": "cost",
}


@dataclass(frozen=True)
class TrialSummary:
    row: TrialRow
    prompt: str = ""
    expected: str = ""
    answer: str = ""
    cause: str = ""


class TrialSummaries(Sequence[TrialSummary]):
    def __init__(self, store: Store, run: str, ids: Sequence[int]) -> None:
        self._store, self._run, self.ids = store, run, ids
        self._read = functools.lru_cache(maxsize=500)(self._line)

    def __len__(self) -> int:
        return len(self.ids)

    def __getitem__(self, index: int) -> TrialSummary:  # type: ignore[override]  # a table takes no slices
        return self._read(self.ids[index])

    def _line(self, trial: int) -> TrialSummary:
        try:
            [row] = self._store.trials.rows(Filter(ids=(trial,)))
            case, scores = self._store.runs.case(row.run, row.case), self._store.scores.of(trial)
        except (ValueError, UserError):  # run again or deleted since it was listed
            return TrialSummary(TrialRow._make((trial, self._run, "", "", 0, "cancelled", *[None] * 9, {})))
        found = cause(scores)
        texts = (case.prompt, case.expected, extracted(scores), found and found.label)
        return TrialSummary(row, *(one_line(text or "", 200) for text in texts))


def trial_columns(run: Run, marked: Container[int]) -> list[Column[TrialSummary]]:
    hues = colours_of(run)

    def case(line: TrialSummary) -> Part:
        repeat = f" #{line.row.repeat + 1}" if run.experiment.repeats > 1 else ""
        if line.row.id in marked:
            return styled(("◆ ", TOOL), (line.row.case, "reverse"), (repeat, MUTED))
        return styled("  ", line.row.case, (repeat, MUTED))

    return [
        Column("Case", case, most=22),
        Column("Contender", lambda line: (short(line.row.contender, hues), hues.get(line.row.contender, ""))),
        Column("Outcome", _outcome, most=24),
        Column("Answer", lambda line: line.answer, most=12, right=True, spare=1),
        Column("Expected", lambda line: (line.expected, MUTED), most=12, right=True, spare=2),
        Column("Time", lambda line: (duration(line.row.seconds), MUTED), right=True, spare=3),
        Column("Tokens", lambda line: (count(line.row.tokens), MUTED), right=True, spare=4),
        Column("Cost", _cost, right=True, spare=5),
        Column("Task", lambda line: (line.prompt, MUTED), grow=True, spare=6),
    ]


def _cost(line: TrialSummary) -> Part:
    return dollars(line.row.cost_usd) if line.row.cost_usd else "", MUTED


def _outcome(line: TrialSummary) -> Part:
    outcome = mark(line.row.status, line.row.score)
    return styled(outcome.short, " ", (line.cause, BAD)) if line.cause else outcome.long
