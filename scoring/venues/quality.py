"""The scores of the venues that were chosen. One that is missing or invented counts as 0 in each."""

import math
from collections.abc import Sequence

from pydantic import JsonValue

from bakeoff.core.score import Score
from bakeoff.scoring.venues.outing import Outing
from bakeoff.tools.venues.geo import walk_minutes
from bakeoff.tools.venues.merit import Merit, best_rated, nearest, worth
from bakeoff.tools.venues.places import GOOD

NEED_DIETS = ("restrictions", "combined", "combined_vs_best", "combined_vs_found")


def rating_quality(outing: Outing) -> Score:
    if not outing.scenario.map.rated:
        return Score.not_applicable("rating_quality", "The map has no ratings.")
    own, best, found = (
        [each.rating for each in choice]
        for choice in (
            outing.chosen,
            *(best_rated(pool, outing.scenario.wanted) for pool in (outing.known, outing.found)),
        )
    )
    reason = f"Bayesian ratings: {_listed(own, '.2f')}. The best: {_listed(best, '.2f')}."
    return _against("rating_quality", own, best, found, reason)


def proximity(outing: Outing) -> Score:
    own, best, found = (
        [each.points for each in choice]
        for choice in (
            outing.chosen,
            *(nearest(pool, outing.scenario.wanted) for pool in (outing.known, outing.found)),
        )
    )
    minutes = [walk_minutes(outing.needs.middle, venue.point) for venue in outing.choice.venues]
    reason = (
        f"Minutes from the middle: {_listed(minutes)}. Points: {_listed(own)}. The best: {_listed(best)}."
    )
    return _against("proximity", own, best, found, reason)


def _against(
    name: str, own: Sequence[float], best: Sequence[float], found: Sequence[float], reason: str
) -> Score:
    if not sum(best):
        return Score.not_applicable(name, "No venue on the map would earn any.")
    details: dict[str, JsonValue] = {"vs_found": _share(math.fsum(own), math.fsum(found))}
    return Score(name=name, value=_share(math.fsum(own), math.fsum(best)), reason=reason, details=details)


def with_diets(outing: Outing, chosen: Sequence[Merit], remark: str = "") -> list[Score]:
    """Those of NEED_DIETS, given how well each chosen venue fits."""
    fits, diets = [each.fit for each in chosen], " and ".join(outing.needs.diets) or "people who eat anything"
    restrictions = Score(
        name="restrictions",
        value=sum(fits) / GOOD / outing.scenario.wanted,
        reason=f"For {diets}, out of {GOOD}: {_listed(fits)}. {remark}".strip(),
    )
    parts = {
        score.name: score.value
        for score in (rating_quality(outing), proximity(outing), restrictions)
        if score.value is not None
    }
    combined = Score(
        name="combined",
        value=math.prod(parts.values()) ** (1 / len(parts)),
        reason=f"The geometric mean of {', '.join(parts)}.",
        details={"covers": [*parts]},
    )
    return [
        restrictions,
        combined,
        _versus("combined_vs_best", outing, chosen, outing.best, "The best choice"),
        _versus("combined_vs_found", outing, chosen, outing.best_found, "The best that it found"),
    ]


def _versus(name: str, outing: Outing, chosen: Sequence[Merit], bar: Sequence[Merit], words: str) -> Score:
    rated = outing.scenario.map.rated
    if not worth(outing.best, rated):
        return Score.not_applicable(name, "No choice on the map is both within reach and fit to eat at.")
    value = _share(worth(chosen, rated), worth(bar, rated))
    reason = f"{words}: {', '.join(each.venue.label for each in bar) or 'nothing'}."
    if value == 1:
        reason = f"{words}, or one as good."
    elif any(diet not in each.venue.diets for each in bar for diet in outing.needs.diets):
        reason += " It assumes that they serve the diets on which the map is silent."
    details: dict[str, JsonValue] = {
        "chosen": [each.venue.id for each in chosen],
        "best": [each.venue.id for each in bar],
    }
    return Score(name=name, value=value, reason=reason, details=details)


def _share(part: float, whole: float) -> float:
    """Rounded, so that a choice as good as the best is exactly 1."""
    return round(part / whole, 12) if whole else 0.0


def _listed(numbers: Sequence[float], form: str = "g") -> str:
    return ", ".join(format(number, form) for number in numbers) or "none"
