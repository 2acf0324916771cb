"""Who wins, how surely, at what cost, and why. docs/verdicts.md explains the methods.

`records` describes the result, `views` has what charts draw, and `tables` lays a comparison out as text.
"""

from collections.abc import Mapping, Sequence
from itertools import combinations

from bakeoff.engine.comparison.baseline import fair_baseline
from bakeoff.engine.comparison.breakdown import break_down
from bakeoff.engine.comparison.causes import causes_of, split_gap
from bakeoff.engine.comparison.caveats import caveats
from bakeoff.engine.comparison.headline import headline
from bakeoff.engine.comparison.pairs import cost_basis, judge, rules_for, unbeaten
from bakeoff.engine.comparison.records import Comparison
from bakeoff.engine.comparison.roles import roles_of
from bakeoff.engine.comparison.sentences import pair_sentence
from bakeoff.engine.comparison.sheet import load
from bakeoff.engine.comparison.standings import standing
from bakeoff.engine.comparison.views import case_grid, latencies, trend
from bakeoff.engine.judging.report import bills
from bakeoff.engine.store import Store

__all__ = ["Comparison", "case_grid", "compare", "latencies", "trend"]


def compare(
    store: Store,
    runs: Sequence[str],
    *,
    score: str | None = None,
    contenders: Sequence[tuple[str, str]] = (),
    by: Sequence[str] = (),
    labels: Mapping[str, Sequence[str]] = {},
) -> Comparison:
    """Compare the contenders of these runs (ids, tags or `last`).

    score: by default the first run's primary one; also `NAME@JUDGE`, `tokens`, `seconds` or `cost_usd`.
    contenders: only these, as (run, label). by: one or two labels to break the score down by.
    labels: only the cases that have one of these values for each of these labels.
    """
    sheet = load(store, runs, score, contenders, labels)
    rules, basis = rules_for(sheet), cost_basis(sheet)
    causes = {entrant: causes_of(store, sheet, entrant) for entrant in sheet.entrants}
    judged = judge(sheet, rules)
    pairs = [
        pair.model_copy(
            update={
                "sentence": pair_sentence(pair, sheet.measure, len(judged)),
                "causes": split_gap(a, b, causes[a], causes[b]),
            }
        )
        for (a, b), pair in zip(combinations(sheet.entrants, 2), judged, strict=True)
    ]
    marks = unbeaten(sheet, pairs, basis)
    standings = [
        standing(
            sheet,
            entrant,
            marks.get(entrant.name),
            {cause: len(trials) for cause, trials in (causes[entrant] or {}).items()},
            roles_of(store, entrant),
        )
        for entrant in sheet.entrants
    ]
    verdict, leader, closest = headline(standings, pairs, sheet.measure)
    return Comparison(
        runs=tuple(run.id for run in sheet.runs),
        score=sheet.measure.name,
        unit=sheet.measure.unit,
        better=sheet.measure.better,
        sequential=rules.sequential,
        verdict=verdict,
        leader=leader,
        closest=(closest.a, closest.b) if closest else None,
        cases_needed=closest.cases_needed if closest else None,
        warnings=caveats(store, sheet, standings),
        contenders=tuple(standings),
        pairs=tuple(pairs),
        cost_basis=basis,
        measures=tuple(sheet.measures.values()),
        labels=tuple(sheet.cases.labels),
        breakdown=break_down(sheet, by, rules) if by else None,
        baseline=fair_baseline(store, sheet, rules),
        judges=tuple(
            bill for run in dict.fromkeys(run.id for run in sheet.runs) for bill in bills(store, run)
        ),
    )
