"""The `venues` scorer, which needs no model."""

import math
from collections.abc import Sequence

from bakeoff.core.case import Case
from bakeoff.core.score import Measure, Score, Scorer
from bakeoff.core.trial import Trial
from bakeoff.scoring.venues.causes import cause
from bakeoff.scoring.venues.outing import Outing
from bakeoff.scoring.venues.quality import NEED_DIETS, proximity, rating_quality, with_diets
from bakeoff.tools.venues.merit import Merit
from bakeoff.tools.venues.places import Diet, Venue

MEASURES = (
    Measure(name="combined_vs_best", summary="combined, over the best that the map allows."),
    Measure(name="combined_vs_found", summary="combined, over the best among the venues that it was shown."),
    Measure(name="combined", summary="The geometric mean of rating_quality, proximity and restrictions."),
    Measure(name="rating_quality", summary="Bayesian rating, over that of the best rated venues."),
    Measure(
        name="proximity", summary="Points for the walk from the middle, over those of the nearest venues."
    ),
    Measure(name="restrictions", summary="How well the venues serve the group's diets."),
    Measure(
        name="completion", summary="It named as many real venues as were asked for, in the form asked for."
    ),
    Measure(name="tool_compliance", summary="It made the tool calls that the task takes."),
    Measure(name="cause", unit="category", better=None, summary="Why a trial fell short."),
)


class VenueScorer(Scorer):
    measures = MEASURES

    async def score(self, case: Case, trial: Trial) -> list[Score]:
        if (outing := Outing.of(case, trial)) is None:
            return inapplicable()
        if open_questions(outing):
            reason = "The map does not say what a chosen venue serves. The scorer venues_judged asks a judge."
            return all_scores(case, trial, outing, None, reason)
        return all_scores(case, trial, outing, outing.chosen)


def inapplicable() -> list[Score]:
    """Without `cause`, which another scorer may give such a trial."""
    return [Score.not_applicable(each.name, "It is no trial of a venue task.") for each in MEASURES[:-1]]


def open_questions(outing: Outing) -> list[tuple[Venue, Diet]]:
    """Where the data does not settle a chosen venue's fit. One diet that it fails does settle it."""
    return [
        (each.venue, diet)
        for each in outing.chosen
        for diet in outing.needs.diets
        if each.fit and diet not in each.venue.diets
    ]


def all_scores(
    case: Case, trial: Trial, outing: Outing, chosen: Sequence[Merit] | None, remark: str = ""
) -> list[Score]:
    """`chosen` holds each venue's fit. Without it, `remark` says why that is unknown."""
    fault = outing.choice.fault
    named = ", ".join(venue.label for venue in outing.choice.venues)
    scores = [
        *(
            [Score.unscored(name, remark) for name in NEED_DIETS]
            if chosen is None
            else with_diets(outing, chosen, remark)
        ),
        rating_quality(outing),
        proximity(outing),
        Score(name="completion", value=fault is None, reason=fault or f"It names {named}."),
        _tool_compliance(outing),
        cause(case, trial, outing, chosen),
    ]
    by_name = {score.name: score for score in scores}
    return [by_name[measure.name] for measure in MEASURES]


def _tool_compliance(outing: Outing) -> Score:
    made, required = outing.evidence.calls, outing.scenario.required
    if not required:
        return Score.not_applicable("tool_compliance", "The case requires no tool.")
    shares = [min(1, made.get(tool, 0) / calls) for tool, calls in required.items()]
    reason = ", ".join(f"{tool} {made.get(tool, 0)} of {calls}" for tool, calls in required.items())
    return Score(name="tool_compliance", value=math.prod(shares) ** (1 / len(shares)), reason=f"{reason}.")
