"""The verdict and the other findings as sentences, shared by the command line, the console and reports."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from bakeoff.core.score import Measure, score_words
from bakeoff.core.text import UNKNOWN, count, listed, percent, plural, quantity
from bakeoff.engine.analysis.comparison.records import Baseline, Pair, Standing
from bakeoff.scoring.stats.intervals import ALPHA
from bakeoff.scoring.stats.multiple_tests import PairedTest
from bakeoff.scoring.stats.paired import mcnemar

GRADED = "An interval allows for a rare case that fails outright, so it is wider than the cases seen so far suggest."
_IN_WORDS = {
    "trajectory_exact_match": "making exactly the expected tool calls",
    "trajectory_in_order_match": "making the expected tool calls in order",
    "trajectory_any_order_match": "making the expected tool calls",
}


def gap(value: float | None, unit: str, *, signed: bool = False) -> str:
    """Format a difference between two scores. Shares differ by points, and only a true 0 is written as 0."""
    if value is None:
        return UNKNOWN
    size = abs(value)
    if unit == "share":
        text = f"{size * 100:.0f}" if size >= 0.0095 else f"{size * 100:.1g}" if size >= 1e-4 else "<0.01"
    else:
        text = f"{size:.2g}" if unit in ("count", "tokens") and size < 1 else quantity(size, unit)
    return "0" if not size else ("-" if value < 0 else "+" if signed else "") + text


def span(low: float | None, high: float | None, unit: str) -> str:
    return UNKNOWN if low is None or high is None else f"{gap(low, unit)} to {gap(high, unit)}"


def roughly(cases: int) -> int:
    """The number rounded up to two significant digits."""
    step: int = 10 ** max(0, len(str(cases)) - 2)
    return math.ceil(cases / step) * step


def margin(difference: float, low: float | None, high: float | None, unit: str) -> str:
    """The size of a difference, without its sign, and its interval from the same side."""
    size = gap(abs(difference), unit)
    noun = {"share": " point" if size == "1" else " points", "tokens": " tokens"}.get(unit, "")
    if low is None or high is None:
        return size + noun
    return f"{size}{noun} (95%: {span(low, high, unit) if difference >= 0 else span(-high, -low, unit)})"


def _on(measure: Measure) -> str:
    return (
        "" if measure.name == "correct" else f" on {_IN_WORDS.get(measure.name) or score_words(measure.name)}"
    )


class CasesLeft(NamedTuple):
    dataset: str
    cases: int
    groups: int | None
    """The groups of which no case was run, if groups are the sample and this is known."""


class SentenceContext(NamedTuple):
    """What the sentence on a pair says besides the pair's own figures."""

    measure: Measure
    pairs: int
    test: PairedTest
    cluster_by: str | None = None
    left: CasesLeft | None = None


def pair_sentence(pair: Pair, context: SentenceContext) -> str:
    measure = context.measure
    if pair.difference is None:
        return f"{pair.a} and {pair.b} cannot be compared: no case has a {measure.name} score for both."
    on = _on(measure)
    cases = plural(pair.n, "case")
    if not pair.a_higher + pair.b_higher:
        which = "their only shared case" if pair.n == 1 else f"each of {cases}"
        opening = "No winner" if measure.better is None else "Too close to call"
        return f"{opening}{on}: {pair.a} and {pair.b} scored the same on {which}."
    a_first = (pair.difference > 0) != (measure.better == "lower") or not pair.difference
    first, second = (pair.a, pair.b) if a_first else (pair.b, pair.a)
    won, lost = (pair.a_higher, pair.b_higher)[:: 1 if pair.difference > 0 else -1]
    by = margin(pair.difference, pair.low, pair.high, measure.unit)
    if pair.verdict == "no winner":
        return f"No winner{on}, where neither more nor less is better: {first} is above {second} by {by}."
    if pair.could_turn:
        return (
            f"No winner yet{on}: {first} leads {second} by {by} on {cases}, but {plural(pair.missing, 'trial')} "
            f"that ended in error or could not be scored could turn that."
        )
    if pair.verdict != "too close to call":
        price = _relative_cost(pair, measure, a_first)
        if context.test.bounded:
            return f"{first} beats {second}{on} by {by}{price}."
        tally = f"better on {won:,} of {pair.n:,}, worse on {lost:,}"
        return (
            f"{first} beats {second}{on} case by case: {tally}. The mean gap in these cases is {by}{price}."
        )
    grouped = f" in {plural(pair.groups, 'group')}" if pair.groups and pair.groups < pair.n else ""
    opening = f"Too close to call{on} after {cases}{grouped}"
    if not pair.difference:
        return f"{opening}: {first} and {second} have the same mean (95%: {span(pair.low, pair.high, measure.unit)})."
    by_chance = pair.p is not None and pair.p < ALPHA
    caveat = f", which could be chance with {context.pairs} pairs tested" * by_chance
    sentences = [f"{opening}: {first} leads {second} by {by}{caveat}."]
    if (
        (context.test.graded or not context.test.bounded)
        and not (by_chance or grouped)
        and mcnemar(won, lost) < ALPHA
    ):
        why = "a rare large difference the other way, even one not seen yet, could cancel the gap"
        sentences.append(
            f"It is better on {plural(won, 'case')} and worse on {lost:,}"
            + (f", but {why}." if won > lost else ": its lead comes from a few large differences.")
        )
    return " ".join([*sentences, _outlook(pair, context)])


def _outlook(pair: Pair, context: SentenceContext) -> str:
    """How much more data the pair needs, and whether the dataset has it."""
    if pair.cases_needed is None:
        return "No practical number of cases like these would settle it."
    noun, needed = ("group", pair.groups_needed) if pair.groups_needed else ("case", pair.cases_needed)
    chance = f"{plural(roughly(needed), f'more {noun}')} would give an even chance of settling it, if the gap is real"
    left = context.left
    if left and not left.cases:
        return f"{left.dataset} has no more cases. About {chance}."
    if left and pair.groups_needed and left.groups is not None and left.groups < needed:
        groups = f"only {left.groups:,}" if left.groups else "no"
        rest = f"Its other {plural(left.cases, 'case')} would help less."
        return f"About {chance}, but {left.dataset} has {groups} more. {rest}"
    if left and left.cases < pair.cases_needed:
        return f"About {chance}, but {left.dataset} has only {plural(left.cases, 'more case')}."
    return f"About {chance}."


def _relative_cost(pair: Pair, measure: Measure, a_first: bool) -> str:
    """The ratio of the tokens used, and the ratio of the dollars too if that is clearly different."""
    tokens, cost = (
        ratio if a_first or ratio is None else 1 / ratio for ratio in (pair.token_ratio, pair.cost_ratio)
    )
    parts = []
    if tokens and measure.name != "tokens":
        parts.append(f"{_times(tokens)} tokens")
    if cost and measure.name != "cost_usd" and not (tokens and 0.75 < cost / tokens < 1.33):
        parts.append(f"{_times(cost)} cost")
    return f" for {' and '.join(parts)}" if parts else ""


def _times(ratio: float) -> str:
    if 0.95 <= ratio < 1.05:
        return "about the same"
    if ratio < 1:
        return f"{percent(ratio)} of the"
    return f"{ratio:.1f}× the" if ratio < 9.95 else f"{ratio:,.0f}× the"


def role_sentence(role: str, fixed: int, broke: int, share: float | None) -> str:
    if share is None:
        return f"The {role} fixed {fixed:,} and broke {broke:,}."
    did = f"fixed {fixed:,}, broke {broke:,}, and " if fixed or broke else ""
    return f"The {role} {did}cost {percent(share)} of the tokens."


def baseline_sentence(found: Baseline) -> str:
    rerun = f"--repeats {found.votes_needed}"
    if found.difference is None:
        return (
            f"{found.against} uses as many tokens as {found.votes_needed} attempts of {found.contender}. "
            f"To see what their majority vote scores, resume with {rerun}."
        )
    side = "behind" if found.difference < 0 else "ahead"
    short = f" A vote at equal tokens needs {rerun}." if found.votes < found.votes_needed else ""
    return (
        f"A majority vote of {found.votes} attempts of {found.contender} scores {percent(found.accuracy)} for "
        f"{count(found.tokens)} tokens, where {found.against} scores {percent(found.against_accuracy)} for "
        f"{count(found.against_tokens)}: the vote is {side} by "
        f"{margin(found.difference, found.low, found.high, 'share')}.{short}"
    )


class Headline(NamedTuple):
    verdict: str
    leader: str | None = None
    pair: Pair | None = None
    warning: str | None = None


def headline(
    standings: Sequence[Standing], pairs: Sequence[Pair], measure: Measure, against: str | None = None
) -> Headline:
    scored = [each for each in standings if each.n]
    if not scored:
        return Headline(f"No verdict: {_why_unscored(standings, measure)}.")
    if len(scored) == 1:
        return Headline(_only_one_scored(scored[0], [each for each in standings if not each.n], measure))
    compared = [pair for pair in pairs if pair.n]
    if not compared and any(each.statuses.get("running") for each in standings):
        return Headline("No verdict yet: no two contenders have finished the same case.")
    if not compared:
        return Headline(
            f"No verdict: no two contenders have a {measure.name} score for the same case. "
            "Run them on the same dataset with the same seed."
        )
    if against and len(standings) > 2:
        return _headline_against(pairs, measure)
    wins, ranked = _wins(compared), best_first(scored, compared, measure)
    best = ranked[0]
    opponents = {pair.b if pair.a == best else pair.a: pair for pair in compared if best in (pair.a, pair.b)}
    rivals = [name for name in ranked if name in opponents]
    beaten = [name for name in rivals if (best, name) in wins]
    undecided = [name for name in rivals if name not in beaten]
    rival = (undecided or beaten)[0]
    sentences = [opponents[rival].sentence]
    if undecided[1:] and measure.better:
        sentences.append(f"No clear difference from {listed(undecided[1:], joiner='or')} either.")
    if more := [name for name in beaten if name != rival]:
        sentences.append(f"{best} {'does beat' if undecided else 'also beats'} {listed(more)}.")
    if not_compared := [each.contender for each in standings if each.contender not in (best, *opponents)]:
        sentences.append(f"{best} shares no scored case with {listed(not_compared)}.")
    leader = None if undecided or not_compared else best
    warning = (
        best_of(best, len(scored)) if len(undecided) > 1 and len(scored) > 3 and measure.better else None
    )
    return Headline(" ".join(sentences), leader, opponents[rival], warning)


def best_of(name: str, contenders: int) -> str:
    return (
        f"{name} is the best of {contenders}, partly by luck: expect it to do worse on new cases. "
        "Its interval does not allow for being picked, so it holds less often than 95%."
    )


def _headline_against(pairs: Sequence[Pair], measure: Measure) -> Headline:
    """The best of the others against the one contender, and then the rest. Only that one can be the leader."""
    sign, against = -1 if measure.better == "lower" else 1, pairs[0].b
    first, *rest = sorted(
        pairs, key=lambda pair: (not pair.n, pair.verdict != "better", -sign * (pair.difference or 0))
    )
    wordings = {
        "better": "Also better than {against}: {names}.",
        "too close to call": "No clear difference from {against}: {names}.",
        "worse": "Worse than {against}: {names}.",
        "not compared": "{against} shares no scored case with {names}.",
    }
    sentences = [
        wording.format(against=against, names=listed(names))
        for verdict, wording in wordings.items()
        if (names := [pair.a for pair in rest if pair.verdict == verdict])
    ]
    leader = against if all(pair.verdict == "worse" for pair in pairs) else None
    warning = best_of(first.a, len(pairs)) if len(pairs) > 3 and measure.better and not leader else None
    return Headline(" ".join([first.sentence, *sentences]), leader, first, warning)


def _wins(pairs: Sequence[Pair]) -> set[tuple[str, str]]:
    return {
        (pair.a, pair.b) if pair.verdict == "better" else (pair.b, pair.a)
        for pair in pairs
        if pair.verdict in ("better", "worse")
    }


def best_first(scored: Sequence[Standing], pairs: Sequence[Pair], measure: Measure) -> list[str]:
    """Rank by the results on shared cases, since a contender's own mean may come from easier ones."""
    sign = -1 if measure.better == "lower" else 1
    margins: dict[str, list[float]] = {}
    for pair in pairs:
        margins.setdefault(pair.a, []).append(sign * (pair.difference or 0))
        margins.setdefault(pair.b, []).append(-sign * (pair.difference or 0))
    losers = {loser for _, loser in _wins(pairs)}

    def rank(name: str) -> tuple[bool, int, float]:
        own = margins[name]
        return name in losers, sum(margin < 0 for margin in own), -sum(own) / len(own)

    return sorted((each.contender for each in scored if each.contender in margins), key=rank)


def _only_one_scored(only: Standing, others: Sequence[Standing], measure: Measure) -> str:
    on = _on(measure)
    interval = ""
    if only.low is not None:
        interval = f" (95%: {quantity(only.low, measure.unit)} to {quantity(only.high, measure.unit)})"
    result = (
        f"{only.contender} scores {quantity(only.accuracy, measure.unit)}{on}{interval} "
        f"over {plural(only.n, 'case')}."
    )
    if not others:
        return f"{result} A verdict needs a second contender."
    names = listed([each.contender for each in others])
    return f"{result} No verdict, because for {names} {_why_unscored(others, measure)}."


def _why_unscored(standings: Sequence[Standing], measure: Measure) -> str:
    if any(each.unscored for each in standings):
        if measure.name == "correct":
            return "no answer could be checked against a reference"
        return f"no trial has a {measure.name} score"
    if errors := sum(each.errors for each in standings):
        trials = "the only trial" if errors == 1 else f"all {errors:,} trials"
        return f"{trials} so far ended in an error of the provider or the network"
    return "no trial has finished"
