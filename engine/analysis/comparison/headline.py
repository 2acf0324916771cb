"""The verdict on the whole field: who is in front, and how surely."""

from collections.abc import Sequence
from typing import NamedTuple

from bakeoff.core.score import Measure
from bakeoff.core.text import plural, quantity
from bakeoff.engine.analysis.comparison.records import Pair, Standing
from bakeoff.engine.analysis.comparison.sentences import listed


class Headline(NamedTuple):
    verdict: str
    leader: str | None = None
    pair: Pair | None = None


def headline(standings: Sequence[Standing], pairs: Sequence[Pair], measure: Measure) -> Headline:
    scored = [each for each in standings if each.n]
    if not scored:
        return Headline(f"No verdict: {_why_unscored(standings, measure)}.")
    if len(scored) == 1:
        others = [each for each in standings if not each.n]
        return Headline(_alone(scored[0], others, measure))
    compared = [pair for pair in pairs if pair.n]
    if not compared and any(each.statuses.get("running") for each in standings):
        return Headline("No verdict yet: no two contenders have finished the same case.")
    if not compared:
        return Headline(
            f"No verdict: no two contenders have a {measure.name} score for the same case. "
            "Run them on the same dataset with the same seed."
        )
    wins = {
        (pair.a, pair.b) if pair.verdict == "better" else (pair.b, pair.a)
        for pair in compared
        if pair.verdict in ("better", "worse")
    }
    ranked = _ranked(scored, compared, wins, measure)
    front = ranked[0]
    met = {pair.b if pair.a == front else pair.a: pair for pair in compared if front in (pair.a, pair.b)}
    rivals = [name for name in ranked if name in met]
    beaten = [name for name in rivals if (front, name) in wins]
    standing = [name for name in rivals if name not in beaten]
    rival = (standing or beaten)[0]
    sentences = [met[rival].sentence]
    if more := [name for name in beaten if name != rival]:
        sentences.append(f"{front} {'does beat' if standing else 'also beats'} {listed(more)}.")
    if standing[1:] and measure.better:
        sentences.append(f"Nor is {front} clear of {listed(standing[1:])}.")
    if unmet := [each.contender for each in standings if each.contender not in (front, *met)]:
        sentences.append(f"{front} shares no scored case with {listed(unmet)}.")
    return Headline(" ".join(sentences), None if standing or unmet else front, met[rival])


def _ranked(
    scored: Sequence[Standing], pairs: Sequence[Pair], wins: set[tuple[str, str]], measure: Measure
) -> list[str]:
    """By results on shared cases, since a contender's own mean may come from easier ones."""
    sign = -1 if measure.better == "lower" else 1
    margins: dict[str, list[float]] = {}
    for pair in pairs:
        margins.setdefault(pair.a, []).append(sign * (pair.difference or 0))
        margins.setdefault(pair.b, []).append(-sign * (pair.difference or 0))
    losers = {loser for _, loser in wins}

    def rank(name: str) -> tuple[bool, int, float]:
        own = margins[name]
        return name in losers, sum(margin < 0 for margin in own), -sum(own) / len(own)

    return sorted((each.contender for each in scored if each.contender in margins), key=rank)


def _alone(only: Standing, others: Sequence[Standing], measure: Measure) -> str:
    on = "" if measure.name == "correct" else f" on {measure.name}"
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
