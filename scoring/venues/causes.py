"""Why a venue trial fell short of the best choice."""

from collections.abc import Sequence

from bakeoff.core.case import Case
from bakeoff.core.score import Score
from bakeoff.core.trial import Trial
from bakeoff.scoring.diagnosis import why_unanswered
from bakeoff.scoring.venues.outing import Outing
from bakeoff.tools.venues.merit import Merit, Needs, best_choice, merit, worth

_NOISE = 1e-9


def cause(case: Case, trial: Trial, outing: Outing, chosen: Sequence[Merit] | None) -> Score:
    """`chosen` is None while a judge has yet to say how well the venues fit."""
    if trial.status != "ok":
        found = why_unanswered(case, trial)
        return Score(name="cause", label=found.label, reason=found.reason, events=found.events)
    if outing.choice.fault:
        label = "invented venue" if outing.choice.invented else "format miss"
        return Score(name="cause", label=label, reason=outing.choice.fault)
    if chosen is None:
        return Score.unscored("cause", "The choice is unscored.")
    rated = outing.scenario.map.rated
    if (own := worth(chosen, rated)) >= (best := worth(outing.best, rated)) - _NOISE:
        return Score.not_applicable("cause", "No choice is better.")
    if outing.evidence.untold:
        label, reason = "did not ask", f"It never asked for {', '.join(outing.evidence.untold)}."
    elif changed := _missed_changes(outing, own / best):
        label, reason = "change ignored", f"The choice suits what {' and '.join(changed)} had said at first."
    elif own >= worth(outing.best_found, rated) - _NOISE:
        label, reason = "poor search", "It chose the best that it had found, but there were better venues."
    else:
        label, reason = "poor choice", "Its own searches had shown better venues."
    return Score(name="cause", label=label, reason=reason)


def _missed_changes(outing: Outing, share: float) -> list[str]:
    """Who changed their minds, if the choice was nearer to the best before they did."""
    people, rated = outing.evidence.people, outing.scenario.map.rated
    at_first = Needs.of([person.before() for person in people])
    own = [merit(venue, at_first) for venue in outing.choice.venues]
    best = best_choice([merit(each.venue, at_first) for each in outing.known], outing.scenario.wanted)
    # Both without the judge, who was asked only about the final diets.
    share = max(share, worth(outing.chosen, rated) / worth(outing.best, rated))
    if worth(own, rated) <= share * worth(best, rated) + _NOISE:
        return []
    return [person.name for person in people if person.at_first]
