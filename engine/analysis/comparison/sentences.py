"""Findings in plain words, written once for the command line, the console and reports."""

import math
from collections.abc import Sequence

from bakeoff.core.score import Measure
from bakeoff.core.text import UNKNOWN, count, percent, plural, quantity
from bakeoff.engine.analysis.comparison.records import Baseline, Pair
from bakeoff.scoring.stats.distributions import ALPHA


def gap(value: float | None, unit: str, *, signed: bool = False) -> str:
    """A difference between two scores. Shares differ by points, and rounding never makes one 0."""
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


def listed(names: Sequence[str], most: int = 4) -> str:
    shown = list(names) if len(names) <= most else [*names[: most - 1], f"{len(names) - most + 1} others"]
    return " and ".join(filter(None, (", ".join(shown[:-1]), shown[-1])))


def roughly(cases: int) -> int:
    """Up to two significant digits."""
    step: int = 10 ** max(0, len(str(cases)) - 2)
    return math.ceil(cases / step) * step


def _by(difference: float, low: float | None, high: float | None, unit: str) -> str:
    """The size of a difference, with its interval turned the same way."""
    size = gap(abs(difference), unit)
    noun = {"share": " point" if size == "1" else " points", "tokens": " tokens"}.get(unit, "")
    if low is None or high is None:
        return size + noun
    return f"{size}{noun} (95%: {span(low, high, unit) if difference >= 0 else span(-high, -low, unit)})"


def pair_sentence(pair: Pair, measure: Measure, pairs: int) -> str:
    if pair.difference is None:
        return f"{pair.a} and {pair.b} cannot be compared: no case has a {measure.name} score for both."
    on = "" if measure.name == "correct" else f" on {measure.name}"
    cases = plural(pair.n, "case")
    if not pair.a_higher + pair.b_higher:
        which = "their only shared case" if pair.n == 1 else f"each of {cases}"
        opening = "No winner" if measure.better is None else "Too close to call"
        return f"{opening}{on}: {pair.a} and {pair.b} scored the same on {which}."
    a_first = (pair.difference > 0) != (measure.better == "lower") or not pair.difference
    first, second = (pair.a, pair.b) if a_first else (pair.b, pair.a)
    by = _by(pair.difference, pair.low, pair.high, measure.unit)
    if pair.verdict == "no winner":
        return f"No winner{on}, where neither more nor less is better: {first} is above {second} by {by}."
    if pair.verdict != "too close to call":
        return f"{first} beats {second}{on} by {by}{_price(pair, measure, a_first)}."
    opening = f"Too close to call{on} after {cases}"
    if not pair.difference:
        return f"{opening}: {first} and {second} are level (95%: {span(pair.low, pair.high, measure.unit)})."
    among = f", too little among {pairs} pairs" if pair.p is not None and pair.p < ALPHA else ""
    if pair.cases_needed is None:
        outlook = "No practical number of cases would settle so small a gap."
    else:
        outlook = f"About {plural(roughly(pair.cases_needed), 'more case')} would settle it."
    return f"{opening}: {first} leads {second} by {by}{among}. {outlook}"


def _price(pair: Pair, measure: Measure, a_first: bool) -> str:
    """Tokens, and dollars too where they tell another story."""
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
            f"The tokens of {found.against} would buy {found.votes_needed} attempts of {found.contender}. "
            f"To see what their majority vote scores, resume with {rerun}."
        )
    side = "behind" if found.difference < 0 else "ahead"
    short = f" A vote at equal tokens needs {rerun}." if found.votes < found.votes_needed else ""
    return (
        f"A majority vote of {found.votes} attempts of {found.contender} scores {percent(found.accuracy)} for "
        f"{count(found.tokens)} tokens, where {found.against} scores {percent(found.against_accuracy)} for "
        f"{count(found.against_tokens)}: the vote is {side} by "
        f"{_by(found.difference, found.low, found.high, 'share')}.{short}"
    )
