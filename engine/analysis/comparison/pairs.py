"""Comparing contenders two at a time on their shared cases: the test, the cost, the causes, and the fair baseline."""

import math
from collections.abc import Mapping, Sequence
from itertools import combinations
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from bakeoff.core.errors import UserError, suggest
from bakeoff.core.experiment import Run
from bakeoff.core.names import full_label
from bakeoff.engine.analysis.comparison.records import Baseline, CauseGap, Pair, Verdict
from bakeoff.engine.analysis.comparison.score_matrix import ContenderResults, ScoreMatrix, known, mean
from bakeoff.engine.analysis.comparison.sentences import (
    CasesLeft,
    SentenceContext,
    baseline_sentence,
    pair_sentence,
)
from bakeoff.engine.store import Store
from bakeoff.scoring.stats.groups import group_means
from bakeoff.scoring.stats.intervals import ALPHA, Values
from bakeoff.scoring.stats.multiple_tests import Difference, PairedTest
from bakeoff.scoring.stats.paired import differences, mean_gap
from bakeoff.scoring.stats.repeats import Ballot, majority_vote
from bakeoff.scoring.stats.sequential import cases_needed

CostBasis = Literal["cost_usd", "tokens"]
Causes = dict[str, NDArray[np.intp]]
"""For each cause, commonest first: the positions in `ContenderResults` of the trials that it explains."""


def choose_test(matrix: ScoreMatrix) -> PairedTest:
    """The sequential test if the number of cases may have depended on the results, else the fixed-sample test.

    That includes any unfinished run: someone is watching it, or stopped it and could see its results.
    """
    sequential = any(run.sequential or unfinished(matrix, run) for run in matrix.runs)
    until_decided = any(run.experiment.until_decided or run.knockout for run in matrix.runs)
    graded = matrix.bounded and any((known(each.means) % 1).any() for each in matrix.contenders)
    return PairedTest(matrix.bounded, sequential or until_decided, until_decided, graded)


def unfinished(matrix: ScoreMatrix, run: Run) -> bool:
    if run.origin == "import" or run.state == "done":
        return False
    tried = [
        len(statuses := results.statuses) - statuses.count("running") - statuses.count("cancelled")
        for results in matrix.contenders
        if results.run.id == run.id
    ]
    return any(trials < run.cases * run.experiment.repeats for trials in tried)


def shared(a: ContenderResults, b: ContenderResults) -> NDArray[np.bool_]:
    return np.asarray(~np.isnan(a.means + b.means), bool)


Matchup = tuple[ContenderResults, ContenderResults]


def find_against(matrix: ScoreMatrix, asked: str | None) -> ContenderResults | None:
    """The contender to test the others against: the one that was asked for, or else the run's own."""
    by_name = {each.name: each for each in matrix.contenders}
    if asked is None:
        return by_name.get(matrix.runs[0].experiment.against or "")
    if asked != "none" and (asked := full_label(asked, by_name)) not in by_name:
        raise UserError(
            f"There is no contender '{asked}' to test against.{suggest(asked, by_name)} Known: {', '.join(by_name)}."
        )
    return by_name.get(asked)


def matchups_of(matrix: ScoreMatrix, against: ContenderResults | None) -> list[Matchup]:
    if against is None:
        return list(combinations(matrix.contenders, 2))
    return [(each, against) for each in matrix.contenders if each is not against]


def compare_pairs(
    matrix: ScoreMatrix,
    test: PairedTest,
    causes: Mapping[ContenderResults, Causes | None],
    matchups: Sequence[Matchup] | None = None,
) -> list[Pair]:
    """Test these pairs, or all of them. A winner must also win with every missing trial counted against it."""
    matchups = matchups_of(matrix, None) if matchups is None else matchups
    samples = [matrix.known(differences(a.means, b.means)) for a, b in matchups]
    results = [test.apply(gaps, groups) if len(gaps) else None for gaps, groups in samples]
    corrected = test.adjusted([result.p if result else None for result in results])
    at_worst = test.adjusted(
        [_worst_p(matrix, test, *matchup, result) for matchup, result in zip(matchups, results, strict=True)]
    )
    context = SentenceContext(matrix.measure, len(matchups), test, matrix.cluster_by, cases_left(matrix))
    pairs = []
    for (a, b), (gaps, groups), result, adjusted, worst in zip(
        matchups, samples, results, corrected, at_worst, strict=True
    ):
        pair = Pair(a=a.name, b=b.name, n=0)
        if result is not None:
            missing, units = _missing_trials(a, b), group_means(gaps, groups)
            verdict = verdict_of(result.value, worst if missing else adjusted, matrix.measure.better)
            undecided = verdict == "too close to call"
            could_turn = undecided and adjusted < ALPHA
            needed = (
                cases_needed(units, len(matchups), bounded=test.bounded)
                if undecided and not could_turn
                else None
            )
            pair = Pair(
                a=a.name,
                b=b.name,
                n=len(gaps),
                difference=result.value,
                low=result.low,
                high=result.high,
                p=result.p,
                p_adjusted=adjusted,
                verdict=verdict,
                a_higher=int((gaps > 0).sum()),
                b_higher=int((gaps < 0).sum()),
                cases_needed=needed and math.ceil(needed * len(gaps) / len(units)),
                groups=None if groups is None else len(units),
                groups_needed=None if groups is None else needed,
                missing=missing,
                could_turn=could_turn,
                token_ratio=_ratio(a, b, "tokens"),
                cost_ratio=_ratio(a, b, "cost_usd"),
                causes=_split_gap(a, b, causes[a], causes[b]),
            )
        pairs.append(pair.model_copy(update={"sentence": pair_sentence(pair, context)}))
    return pairs


def _missing_trials(a: ContenderResults, b: ContenderResults) -> int:
    tried = ~np.isnan(a.means_with(0) + b.means_with(0))
    return sum(int(tried[each.case[each.missing]].sum()) for each in (a, b))


def worst_gaps(matrix: ScoreMatrix, higher: ContenderResults, lower: ContenderResults) -> Values:
    """`higher` minus `lower` for each case, with each missing trial given the score that narrows the gap most.

    For a score without bounds, those are the lowest and the highest that either of them had.
    """
    seen = (0.0, 1.0) if matrix.bounded else known(np.append(higher.values, lower.values))
    return differences(higher.means_with(min(seen)), lower.means_with(max(seen)))


def _worst_p(
    matrix: ScoreMatrix, test: PairedTest, a: ContenderResults, b: ContenderResults, found: Difference | None
) -> float | None:
    if found is None or found.p >= ALPHA or not _missing_trials(a, b):
        return found.p if found else None
    gaps, groups = matrix.known(worst_gaps(matrix, *((a, b) if found.value > 0 else (b, a))))
    return max(found.p, test.lead_p(gaps, groups))


def cases_left(matrix: ScoreMatrix) -> CasesLeft | None:
    """What the dataset has beyond the cases that were run. None for runs on different data, or if not stored."""
    run = max(matrix.runs, key=lambda each: each.cases)
    if (
        run.extent is None
        or run.experiment.budget
        or run.experiment.case_ids  # its extent is that of the named cases
        or any(each.dataset != run.dataset for each in matrix.runs)
    ):
        return None
    rows, groups = matrix.cases.rows, None
    waiting = set(range(len(rows))) - {
        place for each in matrix.contenders for place in each.case[each.counted].tolist()
    }
    if matrix.cluster_by and len(rows) >= run.cases:
        seen = {row.labels.get(matrix.cluster_by) for place, row in enumerate(rows) if place not in waiting}
        groups = max(0, run.extent.values.get(matrix.cluster_by, 0) - len(seen - {None}))
    return CasesLeft(run.dataset, max(0, run.extent.cases - run.cases) + len(waiting), groups)


def verdict_of(difference: float, p: float, better: str | None) -> Verdict:
    if better is None:
        return "no winner"
    if p >= ALPHA:
        return "too close to call"
    return "better" if (difference > 0) == (better == "higher") else "worse"


def _spent(a: ContenderResults, b: ContenderResults, name: str) -> tuple[float, float] | None:
    """What each spent on the shared cases where both amounts are known, if there are any."""
    ours, theirs = a.spend_by_case[name], b.spend_by_case[name]
    both = shared(a, b) & ~np.isnan(ours + theirs)
    return (float(ours[both].sum()), float(theirs[both].sum())) if both.any() else None


def _ratio(a: ContenderResults, b: ContenderResults, name: str) -> float | None:
    ours, theirs = _spent(a, b, name) or (0, 0)
    return ours / theirs if ours and theirs else None


def cost_basis(matrix: ScoreMatrix) -> CostBasis | None:
    scored = [results for results in matrix.contenders if len(known(results.means))]
    bases: tuple[CostBasis, ...] = ("cost_usd", "tokens")
    for basis in bases:
        spent = [known(results.spend[basis]) for results in scored]
        if all(map(len, spent)) and any(amounts.any() for amounts in spent):
            return basis
    return None


def unbeaten(matrix: ScoreMatrix, basis: CostBasis | None) -> dict[str, bool]:
    """Whether each contender is on the Pareto front of score and cost. Those that cannot be compared are omitted."""
    flags: dict[str, bool] = {}
    if basis is None or matrix.measure.better is None:
        return flags
    for a, b in combinations(matrix.contenders, 2):
        if (spent := _spent(a, b, basis)) is None:
            continue
        lead = mean_gap(known(differences(a.means, b.means)))
        quality = lead if matrix.measure.better == "higher" else -lead
        advantages = (quality, spent[1] - spent[0])
        flags[a.name] = flags.get(a.name, True) and not (max(advantages) <= 0 and min(advantages) < 0)
        flags[b.name] = flags.get(b.name, True) and not (min(advantages) >= 0 and max(advantages) > 0)
    if matrix.bounded and matrix.measure.better == "higher":
        # A contender that scored 0 throughout is not marked, however cheap it was.
        zeros = {each.name for each in matrix.contenders if not known(each.means).any()}
        return {name: flag and name not in zeros for name, flag in flags.items()}
    return flags


def causes_of(store: Store, matrix: ScoreMatrix, results: ContenderResults) -> Causes | None:
    """Group the trials that scored below 1 by cause. None if causes do not apply to the score, or were not given."""
    if not _causes_explain(store, matrix, results):
        return None
    wrong = np.flatnonzero(results.values < 1)
    trials = results.ids[wrong].tolist()
    stored = store.figures.categories(trials, "cause")
    if len(wrong) and not stored:
        return None
    positions: dict[str, list[int]] = {}
    for place, trial in zip(wrong.tolist(), trials, strict=True):
        positions.setdefault(stored.get(trial, "unexplained"), []).append(place)
    commonest_first = sorted(positions, key=lambda cause: -len(positions[cause]))
    return {cause: np.array(positions[cause]) for cause in commonest_first}


def _causes_explain(store: Store, matrix: ScoreMatrix, results: ContenderResults) -> bool:
    """Causes explain `correct`, and any primary or right-or-wrong score from the scorer that gave the causes."""
    name = matrix.measure.name
    if name == "correct" or not matrix.bounded:
        return matrix.binary
    if not (matrix.binary or name == results.run.primary):
        return False
    scored = results.ids[~np.isnan(results.values)]
    scores = store.scores.unmarked(int(scored[0])) if len(scored) else {}
    return name in scores and "cause" in scores and scores[name].scorer == scores["cause"].scorer


def _split_gap(
    a: ContenderResults, b: ContenderResults, of_a: Causes | None, of_b: Causes | None
) -> tuple[CauseGap, ...]:
    both = shared(a, b)
    if of_a is None or of_b is None or not (n := int(both.sum())):
        return ()
    gaps = []
    for cause in of_a | of_b:
        (lost_a, ids_a), (lost_b, ids_b) = _lost(a, of_a, cause, both), _lost(b, of_b, cause, both)
        if ids_a or ids_b:
            difference = round((lost_b - lost_a) / n, 12) + 0.0
            gaps.append(CauseGap(cause=cause, difference=difference, a_trials=ids_a, b_trials=ids_b))
    return tuple(sorted(gaps, key=lambda gap: -abs(gap.difference)))


def _lost(
    results: ContenderResults, causes: Causes, cause: str, cases: NDArray[np.bool_]
) -> tuple[float, tuple[int, ...]]:
    """The score lost to this cause, summed over the cases after averaging their repeats, and the trials' ids."""
    positions = causes.get(cause, np.empty(0, np.intp))
    positions = positions[cases[results.case[positions]]]
    lost = (1 - results.values[positions]) / results.repeats[results.case[positions]]
    return float(lost.sum()), tuple(results.ids[positions].tolist())


_SMALLEST_VOTE = 3
"""Two attempts can only agree or tie, so their vote is no better than one attempt."""


def fair_baseline(store: Store, matrix: ScoreMatrix, test: PairedTest) -> Baseline | None:
    """Would the cheapest contender do as well as the costliest, by a majority vote with as many tokens?"""
    if matrix.measure.name != "correct" or not matrix.binary:
        return None
    spent = {each: tokens for each in matrix.contenders if (tokens := mean(each.spend["tokens"]))}
    if not spent:
        return None
    cheap, costly = min(spent, key=spent.__getitem__), max(spent, key=spent.__getitem__)
    both = shared(cheap, costly)
    cheap_tokens, costly_tokens = (mean(each.spend_by_case["tokens"][both]) for each in (cheap, costly))
    if not cheap_tokens or not costly_tokens:
        return None
    if (needed := round(costly_tokens / cheap_tokens)) < _SMALLEST_VOTE:
        return None
    # Use the median, so that the few cases with fewer repeats drop out instead of shrinking every vote.
    votes = min(needed, int(np.median(cheap.repeats[both])))
    found = Baseline(contender=cheap.name, against=costly.name, votes=1, votes_needed=needed)
    if votes >= _SMALLEST_VOTE:
        voted = _voted(store, cheap, votes)
        gaps, groups = matrix.known(differences(voted, costly.means))
        if not len(gaps):
            return None
        used, result = ~np.isnan(voted + costly.means), test.apply(gaps, groups)
        figures = {
            "votes": votes,
            "n": len(gaps),
            "accuracy": mean(voted[used]),
            "tokens": votes * cheap_tokens,
            "against_accuracy": mean(costly.means[used]),
            "against_tokens": costly_tokens,
            "difference": result.value,
            "low": result.low,
            "high": result.high,
        }
        found = found.model_copy(update=figures)
    elif cheap.run.origin == "import" or cheap.means[both].sum() >= costly.means[both].sum():
        # Do not suggest more repeats: an imported run cannot have any, and a leader needs none.
        return None
    return found.model_copy(update={"sentence": baseline_sentence(found)})


def _voted(store: Store, results: ContenderResults, votes: int) -> Values:
    """For each case, the expected score of a majority vote among that many of its repeats."""
    details = store.figures.details(results.ids.tolist(), "correct")
    ballots: dict[int, list[Ballot]] = {}
    for at in np.flatnonzero(~np.isnan(results.values)).tolist():
        answer = details.get(int(results.ids[at]), {}).get("canonical")
        ballots.setdefault(int(results.case[at]), []).append((answer, float(results.values[at])))
    voted = np.full(results.cases, np.nan)
    for case, own in ballots.items():
        # If a right answer has no canonical form, the scorer does not give one, so no vote can be counted.
        if any(answer is None and value for answer, value in own):
            return np.full(results.cases, np.nan)
        if len(own) >= votes:
            voted[case] = majority_vote(own, votes)
    return voted
