"""The verdict of a knockout, and what it saved."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from bakeoff.core.experiment import Run
from bakeoff.core.knockout import Dropout, Knockout
from bakeoff.core.text import count, dollars, listed, percent, plural
from bakeoff.core.trial import COUNTED
from bakeoff.engine.analysis.comparison.pairs import Causes, compare_pairs
from bakeoff.engine.analysis.comparison.records import KnockoutResult, Pair, Standing
from bakeoff.engine.analysis.comparison.score_matrix import ContenderResults, ScoreMatrix
from bakeoff.engine.analysis.comparison.sentences import Headline, best_first, best_of, headline, margin
from bakeoff.scoring.stats.knockout import Elimination
from bakeoff.scoring.stats.multiple_tests import PairedTest


class Outcome(NamedTuple):
    headline: Headline
    pairs: list[Pair]
    winner: str | None = None


def knockout_outcome(
    matrix: ScoreMatrix,
    test: PairedTest,
    causes: Mapping[ContenderResults, Causes | None],
    standings: Sequence[Standing],
    pairs: list[Pair],
) -> tuple[Headline, list[Pair], KnockoutResult] | None:
    """The verdict and pairs that replace the usual ones. None unless this compares the whole of one knockout."""
    run = matrix.runs[0]
    whole = len(matrix.runs) == 1 and len(matrix.contenders) == len(run.contenders)
    if run.knockout is None or not whole or len(matrix.cases.rows) < run.cases:
        return None
    if run.knockout.rounds:
        found = _after_halving(matrix, run.knockout, test, causes, pairs)
    elif (matrix.measure.name, matrix.cluster_by) == (run.primary, run.cluster_by) and matrix.bounded:
        found = _after_elimination(matrix, run.knockout, standings, pairs)
    else:
        return None
    made = {each.contender: sum(each.statuses.values()) for each in standings}
    result = KnockoutResult(
        winner=found.winner,
        dropped=run.knockout.dropped,
        held_out=len(run.knockout.held_out),
        trials=sum(made.values()),
        grid=run.cases * len(run.contenders) * run.experiment.repeats,
        saved=_saved(run, standings, made) if run.state == "done" else "",
    )
    verdict = f"{found.headline.verdict} {result.saved}".strip()
    return found.headline._replace(verdict=verdict), found.pairs, result


def _after_elimination(
    matrix: ScoreMatrix, state: Knockout, standings: Sequence[Standing], pairs: list[Pair]
) -> Outcome:
    left = state.survivors([each.name for each in matrix.contenders])
    # Whoever dropped out gets no more cases, so there is nothing to project.
    no_outlook = {"cases_needed": None, "groups_needed": None}
    pairs = [pair if {pair.a, pair.b} <= set(left) else pair.model_copy(update=no_outlook) for pair in pairs]
    if len(left) > 1:
        among = [pair for pair in pairs if pair.a in left and pair.b in left]
        still_in = [each for each in standings if each.contender in left]
        found = headline(still_in, among, matrix.measure) if among else Headline("No verdict.")
        field = f" Still in the knockout: {listed(left)}, of {len(standings)}." * bool(state.dropped)
        # The best was picked from the whole field, not only from those that are left.
        scored, compared = [each for each in still_in if each.n], [pair for pair in among if pair.n]
        warning = found.warning and best_of(best_first(scored, compared, matrix.measure)[0], len(standings))
        return Outcome(found._replace(verdict=found.verdict + field, leader=None, warning=warning), pairs)
    if doubtful := [each.contender for each in state.dropped if not _still_behind(matrix, each)]:
        verdict = (
            f"No verdict: {left[0]} is the last one left, but scores have changed, and no longer show "
            f"{listed(doubtful)} to be behind. To run every trial: bakeoff resume {matrix.runs[0].id} --no-knockout"
        )
        return Outcome(Headline(verdict), pairs)
    [winner], last = left, state.dropped[-1]
    beaten = {each.contender for each in state.dropped if each.behind == winner}
    pairs = [_won(pair, winner, beaten, len(standings)) for pair in pairs]
    closest = next((pair for pair in pairs if {pair.a, pair.b} == {winner, last.contender}), None)
    others = (
        f"the other {len(state.dropped)} were each" if len(state.dropped) > 1 else f"{last.contender} was"
    )
    verdict = f"{winner} wins the knockout: {others} shown to be behind."
    if closest and _lead(closest, winner) > 0:
        by = margin(closest.difference or 0, closest.low, closest.high, "share")
        verdict += (
            f" It leads {last.contender}, which dropped out after {plural(last.after, 'case')}, by {by}."
        )
    return Outcome(Headline(verdict, winner, closest), pairs, winner)


def _still_behind(matrix: ScoreMatrix, dropout: Dropout) -> bool:
    """Whether today's scores would drop it too. They may have been given again, or corrected by a person."""
    two = [each for each in matrix.contenders if each.name in (dropout.contender, dropout.behind)]
    rule = Elimination([each.name for each in two], len(matrix.contenders))
    bounds = {each.name: (each.means_with(0), each.means_with(1)) for each in two}
    for place in range(min(dropout.ran, len(matrix.cases.rows))):
        case = {name: (least[place], most[place]) for name, (least, most) in bounds.items()}
        if dropped := rule.add(case, None if matrix.groups is None else int(matrix.groups[place])):
            return dropped[0][0] == dropout.contender
    return False


def _lead(pair: Pair, name: str) -> float:
    return (pair.difference or 0) * (1 if pair.a == name else -1)


def _won(pair: Pair, winner: str, beaten: set[str], contenders: int) -> Pair:
    """A pair in which the winner knocked out the other is decided, by the knockout's own correction."""
    other = pair.b if pair.a == winner else pair.a
    if winner not in (pair.a, pair.b) or other not in beaten or _lead(pair, winner) <= 0:
        return pair
    decided = {
        "verdict": "better" if pair.a == winner else "worse",
        "p_adjusted": min(1.0, (pair.p or 0) * max(2, contenders - 1) / 2),
        "sentence": f"{winner} beats {other} by {margin(pair.difference or 0, pair.low, pair.high, 'share')}.",
    }
    return pair.model_copy(update=decided | {"could_turn": False})


def _after_halving(
    matrix: ScoreMatrix,
    state: Knockout,
    test: PairedTest,
    causes: Mapping[ContenderResults, Causes | None],
    pairs: list[Pair],
) -> Outcome:
    by_name = {each.name: each for each in matrix.contenders}
    if state.finalists is None:
        left = len(state.survivors(list(by_name)))
        return Outcome(
            Headline(f"No verdict yet: the knockout is choosing among {left} of {len(by_name)}."), pairs
        )
    held_out = np.isin(np.arange(len(matrix.cases.rows)), state.held_out)
    pick, rival = (by_name[name].only(held_out) for name in state.finalists)
    planned = len(state.held_out) * pick.run.experiment.repeats
    ended = [np.isin(each.statuses, (*COUNTED, "error"))[held_out[each.case]].sum() for each in (pick, rival)]
    # The final test's size was fixed in advance, so it needs the sequential test only until it is complete.
    test = test._replace(sequential=bool(min(ended) < planned), until_decided=False)
    own = {each: causes[by_name[each.name]] for each in (pick, rival)}
    [pair] = compare_pairs(matrix, test, own, [(pick, rival)])
    opening = f"The knockout picked {pick.name} of {len(by_name)}."
    if not pair.n:
        return Outcome(
            Headline(f"{opening} Its test on held-out cases has no result yet."), [pair], pick.name
        )
    tested = f"It was then tested on {plural(pair.n, 'case')} that took no part in the choice."
    verdict = f"{opening} {tested} {pair.sentence}"
    warning = (
        f"{pick.name}'s own score includes the cases that chose it, so expect a little less on new ones."
    )
    leader = pick.name if pair.verdict == "better" else None
    return Outcome(Headline(verdict, leader, pair, warning), [pair], pick.name)


def _saved(run: Run, standings: Sequence[Standing], made: Mapping[str, int]) -> str:
    each_in_full, trials = run.cases * run.experiment.repeats, sum(made.values())
    grid = each_in_full * len(standings)
    if trials >= grid:
        return "The knockout saved no trials."
    skipped = [(each, each_in_full - made[each.contender]) for each in standings]
    amounts = [percent(1 - trials / grid)]
    if all(each.tokens for each in standings):
        amounts.append(f"about {count(sum((each.tokens or 0) * n for each, n in skipped))} tokens")
    if all(each.cost_usd is not None for each in standings) and any(each.cost_usd for each in standings):
        amounts.append(dollars(sum((each.cost_usd or 0) * n for each, n in skipped)))
    return f"It took {trials:,} of the {grid:,} trials of a full run, which saved {listed(amounts)}."
