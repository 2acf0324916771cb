"""The fair baseline: would the cheapest contender do as well as the costliest, given as many tokens?"""

import numpy as np

from bakeoff.engine.analysis.comparison.pairs import shared
from bakeoff.engine.analysis.comparison.records import Baseline
from bakeoff.engine.analysis.comparison.score_matrix import ContenderResults, ScoreMatrix, known, mean
from bakeoff.engine.analysis.comparison.sentences import baseline_sentence
from bakeoff.engine.store import Store
from bakeoff.scoring.stats.intervals import Values
from bakeoff.scoring.stats.multiple_tests import PairedTest
from bakeoff.scoring.stats.paired import differences
from bakeoff.scoring.stats.repeats import Ballot, majority_vote

_SMALLEST_VOTE = 3
"""Two attempts can only agree or tie, so their vote is no better than one attempt."""


def fair_baseline(store: Store, matrix: ScoreMatrix, test: PairedTest) -> Baseline | None:
    """None unless the score is `correct` and one contender uses at least three times the tokens of another."""
    if matrix.measure.name != "correct" or not matrix.binary:
        return None
    spent = {each: tokens for each in matrix.contenders if (tokens := mean(each.spend["tokens"]))}
    if not spent:
        return None
    cheap, costly = min(spent, key=spent.__getitem__), max(spent, key=spent.__getitem__)
    both = shared(cheap, costly)
    cheap_tokens, costly_tokens = (mean(each.spend_by_case["tokens"][both]) for each in (cheap, costly))
    if (
        not cheap_tokens
        or not costly_tokens
        or (needed := round(costly_tokens / cheap_tokens)) < _SMALLEST_VOTE
    ):
        return None
    # Use the median, so that the few cases with fewer repeats drop out instead of shrinking every vote.
    votes = min(needed, int(np.median(cheap.repeats[both])))
    found = Baseline(contender=cheap.name, against=costly.name, votes=1, votes_needed=needed)
    if votes >= _SMALLEST_VOTE:
        voted = _voted(store, cheap, votes)
        if not len(gaps := known(differences(voted, costly.means))):
            return None
        used, result = ~np.isnan(voted + costly.means), test.apply(gaps)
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
    scored = ~np.isnan(results.values)
    ballots: dict[int, list[Ballot]] = {}
    for trial, case, value in zip(
        results.ids[scored].tolist(),
        results.case[scored].tolist(),
        results.values[scored].tolist(),
        strict=True,
    ):
        ballots.setdefault(case, []).append((details.get(trial, {}).get("canonical"), value))
    voted = np.full(results.cases, np.nan)
    for case, own in ballots.items():
        # If a right answer has no canonical form, the scorer does not give one, so no vote can be counted.
        if any(answer is None and value for answer, value in own):
            return np.full(results.cases, np.nan)
        if len(own) >= votes:
            voted[case] = majority_vote(own, votes)
    return voted
