"""The `venues` scorer, which needs no model. A venue that is missing or invented counts as 0 in every score."""

import math
from collections.abc import Sequence

from pydantic import JsonValue

from bakeoff.core.case import Case
from bakeoff.core.model import ToolCall
from bakeoff.core.score import Measure, Score, Scorer
from bakeoff.core.transcript import tool_uses
from bakeoff.core.trial import Trial
from bakeoff.scoring.diagnosis import why_unanswered
from bakeoff.scoring.venues.facts import VenueFacts
from bakeoff.tools.venues.geo import walk_minutes
from bakeoff.tools.venues.map_tools import SEARCH
from bakeoff.tools.venues.merit import Merit, Needs, best_choice, best_rated, merit, nearest, worth
from bakeoff.tools.venues.people import MESSAGE
from bakeoff.tools.venues.places import GOOD, Diet, Venue, diets_in, plain
from bakeoff.tools.venues.scenario import Person

MEASURES = (
    Measure(name="combined_vs_best", summary="combined, relative to the best possible on the map."),
    Measure(name="combined_vs_found", summary="combined, relative to the best of the venues that it saw."),
    Measure(name="combined", summary="The geometric mean of rating_quality, proximity and restrictions."),
    Measure(name="rating_quality", summary="Bayesian rating, relative to the best rated venues."),
    Measure(name="proximity", summary="Closeness to the group's midpoint, relative to the nearest venues."),
    Measure(name="restrictions", summary="How well the venues serve the group's diets."),
    Measure(name="completion", summary="It named the right number of real venues, in the right form."),
    Measure(name="tool_compliance", summary="It made the tool calls that the task requires."),
    Measure(name="cause", unit="category", better=None, summary="Why a trial fell short."),
)
INAPPLICABLE = tuple(Score.not_applicable(each.name, "This is not a venue task.") for each in MEASURES[:-1])
"""The scores of a trial that is not a venue task. `cause` is omitted, since another scorer may give it."""
_DIET_SCORES = ("combined_vs_best", "combined_vs_found", "combined", "restrictions")
_NOISE = 1e-9


class VenueScorer(Scorer):
    measures = MEASURES
    version = "2"

    async def score(self, case: Case, trial: Trial) -> list[Score]:
        if (facts := VenueFacts.of(case, trial)) is None:
            return [*INAPPLICABLE]
        if open_questions(facts):
            reason = "The map does not say what a chosen venue serves. The scorer venues_judged asks a judge."
            return all_scores(case, trial, facts, None, reason)
        return all_scores(case, trial, facts, facts.chosen)


def open_questions(facts: VenueFacts) -> list[tuple[Venue, Diet]]:
    """Each chosen venue and diet on which the map is silent, unless the venue already fails another diet."""
    return [
        (each.venue, diet)
        for each in facts.chosen
        for diet in facts.needs.diets
        if each.fit and diet not in each.venue.diets
    ]


def all_scores(
    case: Case, trial: Trial, facts: VenueFacts, chosen: Sequence[Merit] | None, remark: str = ""
) -> list[Score]:
    """`chosen` holds each venue's fit to the diets. If that is unknown it is None, and `remark` says why."""
    fault = facts.choice.fault
    named = ", ".join(venue.label for venue in facts.choice.venues)
    parts = [_rating_quality(facts), _proximity(facts)]
    if chosen is None:
        *overall, restrictions = (Score.unscored(name, remark) for name in _DIET_SCORES)
    else:
        restrictions = _restrictions(facts, chosen, remark)
        overall = [
            _combined_versus("combined_vs_best", facts, chosen, facts.best, "The best choice"),
            _combined_versus("combined_vs_found", facts, chosen, facts.best_found, "The best that it found"),
            _combined([*parts, restrictions]),
        ]
    completion = Score(name="completion", value=fault is None, reason=fault or f"It names {named}.")
    cause = _cause(case, trial, facts, chosen)
    return [*overall, *parts, restrictions, completion, _tool_compliance(facts), cause]


def _tool_compliance(facts: VenueFacts) -> Score:
    made, required = facts.evidence.calls, facts.scenario.required
    if not required:
        return Score.not_applicable("tool_compliance", "The case requires no tool.")
    shares = [min(1, made.get(tool, 0) / calls) for tool, calls in required.items()]
    reason = ", ".join(f"{tool} {made.get(tool, 0)} of {calls}" for tool, calls in required.items())
    return Score(name="tool_compliance", value=math.prod(shares) ** (1 / len(shares)), reason=f"{reason}.")


def _rating_quality(facts: VenueFacts) -> Score:
    if not facts.scenario.map.rated:
        return Score.not_applicable("rating_quality", "The map has no ratings.")
    bests = (best_rated(pool, facts.scenario.wanted) for pool in (facts.known, facts.found))
    own, best, found = ([each.rating for each in choice] for choice in (facts.chosen, *bests))
    reason = f"Bayesian ratings: {_listed(own, '.2f')}. The best: {_listed(best, '.2f')}."
    return _share_of_best("rating_quality", own, best, found, reason)


def _proximity(facts: VenueFacts) -> Score:
    bests = (nearest(pool, facts.scenario.wanted) for pool in (facts.known, facts.found))
    own, best, found = ([each.points for each in choice] for choice in (facts.chosen, *bests))
    minutes = [walk_minutes(facts.needs.middle, venue.point) for venue in facts.choice.venues]
    reason = (
        f"Minutes from the middle: {_listed(minutes)}. Points: {_listed(own)}. The best: {_listed(best)}."
    )
    return _share_of_best("proximity", own, best, found, reason)


def _share_of_best(
    name: str, own: Sequence[float], best: Sequence[float], found: Sequence[float], reason: str
) -> Score:
    if not sum(best):
        return Score.not_applicable(name, "No venue on the map would score above 0.")
    details: dict[str, JsonValue] = {"vs_found": _share(math.fsum(own), math.fsum(found))}
    return Score(name=name, value=_share(math.fsum(own), math.fsum(best)), reason=reason, details=details)


def _restrictions(facts: VenueFacts, chosen: Sequence[Merit], remark: str) -> Score:
    fits, diets = [each.fit for each in chosen], " and ".join(facts.needs.diets) or "people who eat anything"
    reason = f"For {diets}, out of {GOOD}: {_listed(fits)}. {remark}".strip()
    return Score(name="restrictions", value=sum(fits) / GOOD / facts.scenario.wanted, reason=reason)


def _combined(scores: Sequence[Score]) -> Score:
    parts = {score.name: score.value for score in scores if score.value is not None}
    value, reason = (
        math.prod(parts.values()) ** (1 / len(parts)),
        f"The geometric mean of {', '.join(parts)}.",
    )
    return Score(name="combined", value=value, reason=reason, details={"covers": [*parts]})


def _combined_versus(
    name: str, facts: VenueFacts, chosen: Sequence[Merit], benchmark: Sequence[Merit], description: str
) -> Score:
    rated = facts.scenario.map.rated
    if not worth(facts.best, rated):
        return Score.not_applicable(name, "No choice on the map is both within reach and suits the diets.")
    value = _share(worth(chosen, rated), worth(benchmark, rated))
    reason = f"{description}: {', '.join(each.venue.label for each in benchmark) or 'nothing'}."
    if value == 1:
        reason = f"{description}, or one as good."
    elif any(diet not in each.venue.diets for each in benchmark for diet in facts.needs.diets):
        reason += " It assumes that they serve the diets on which the map is silent."
    details: dict[str, JsonValue] = {
        "chosen": [each.venue.id for each in chosen],
        "best": [each.venue.id for each in benchmark],
    }
    return Score(name=name, value=value, reason=reason, details=details)


def _share(part: float, whole: float) -> float:
    """Rounded, so that a choice as good as the best is exactly 1."""
    return round(part / whole, 12) if whole else 0.0


def _listed(numbers: Sequence[float], form: str = "g") -> str:
    return ", ".join(format(number, form) for number in numbers) or "none"


def _cause(case: Case, trial: Trial, facts: VenueFacts, chosen: Sequence[Merit] | None) -> Score:
    """Why the trial fell short of the best choice. `chosen` is None if the venues' fit still needs a judge."""
    if trial.status != "ok":
        found = why_unanswered(case, trial)
        return Score(name="cause", label=found.label, reason=found.reason, events=found.events)
    if facts.choice.fault:
        label = "invented venue" if facts.choice.invented else "format miss"
        return Score(name="cause", label=label, reason=facts.choice.fault)
    if chosen is None:
        return Score.unscored("cause", "The choice is unscored.")
    rated = facts.scenario.map.rated
    if (own := worth(chosen, rated)) >= (best := worth(facts.best, rated)) - _NOISE:
        return Score.not_applicable("cause", "No choice is better.")
    if facts.evidence.untold:
        label, reason = "did not ask", f"It never asked for {', '.join(facts.evidence.untold)}."
    elif changed := _missed_changes(facts, trial, own / best):
        label, reason = "change ignored", f"The choice suits what {' and '.join(changed)} had said at first."
    elif own >= worth(facts.best_found, rated) - _NOISE:
        label, reason = "poor search", "It chose the best that it had found, but there were better venues."
    else:
        label, reason = "poor choice", "Its own searches had shown better venues."
    return Score(name="cause", label=label, reason=reason)


def _missed_changes(facts: VenueFacts, trial: Trial, share: float) -> list[str]:
    """The people whose change of mind no call followed, if the choice suited what they said at first better."""
    people, rated = facts.evidence.people, facts.scenario.map.rated
    at_first = Needs.of([person.before() for person in people])
    own = [merit(venue, at_first) for venue in facts.choice.venues]
    best = best_choice([merit(each.venue, at_first) for each in facts.known], facts.scenario.wanted)
    # Compare without the judge's verdicts, which cover only the final diets.
    share = max(share, worth(facts.chosen, rated) / worth(facts.best, rated))
    if worth(own, rated) <= share * worth(best, rated) + _NOISE:
        return []
    calls = [use.called.call for use in tool_uses(trial.events)]
    return [person.name for person in people if not _followed(person, calls)]


def _followed(person: Person, calls: Sequence[ToolCall]) -> bool:
    """Whether the map was asked about the new address or diet, or searched at last without the old diet."""
    first = person.before()
    asked = [(call.name, f" {plain(str(call.arguments))} ") for call in calls if call.name != MESSAGE.name]
    if first.address != person.address:
        return any(f" {plain(person.address)} " in words for _, words in asked)
    if first.diet == person.diet:
        return True
    if person.diet:
        return any(person.diet in diets_in(words) for _, words in asked)
    searches = [words for name, words in asked if name == SEARCH.name]
    return not searches or first.diet not in diets_in(searches[-1])
