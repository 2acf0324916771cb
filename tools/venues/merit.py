"""How good venues are for a group, and which are the best choice. docs/reference/venues.md works through an example."""

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple, Self

from bakeoff.tools.venues.geo import Point, middle, walk_minutes
from bakeoff.tools.venues.places import DIETS, GOOD, Diet, Venue
from bakeoff.tools.venues.scenario import Situation

PRIOR_RATING, PRIOR_REVIEWS = 3.0, 50


class Needs(NamedTuple):
    middle: Point
    diets: tuple[Diet, ...]

    @classmethod
    def of(cls, people: Sequence[Situation]) -> Self:
        kept = {person.diet for person in people}
        return cls(middle([person.point for person in people]), tuple(each for each in DIETS if each in kept))


class Merit(NamedTuple):
    """A venue's rating adjusted for few reviews, its points for a short walk, and its fit to the diets."""

    rating: float
    points: int
    fit: int
    venue: Venue


def merit(venue: Venue, needs: Needs) -> Merit:
    """Rate a venue for a group. An unknown diet counts as well served, so no judge changes the best choice."""
    stars = (venue.rating or 0) * venue.reviews
    rating = (PRIOR_RATING * PRIOR_REVIEWS + stars) / (PRIOR_REVIEWS + venue.reviews)
    points = max(0, 10 - max(0, walk_minutes(needs.middle, venue.point) - 1) // 5)
    return Merit(rating, points, min([GOOD, *(venue.diets.get(diet, GOOD) for diet in needs.diets)]), venue)


def worth(choice: Sequence[Merit], rated: bool = True) -> float:
    """A number that is proportional to the `combined` score of these venues."""
    sums = [sum(each.points for each in choice), sum(each.fit for each in choice)]
    if not rated:
        return math.sqrt(math.prod(sums))
    return math.cbrt(math.prod(sums) * math.fsum(each.rating for each in choice))


def best_rated(merits: Iterable[Merit], count: int) -> list[Merit]:
    return sorted(merits, key=lambda each: -each.rating)[:count]


def nearest(merits: Iterable[Merit], count: int) -> list[Merit]:
    return sorted(merits, key=lambda each: -each.points)[:count]


def best_choice(merits: Iterable[Merit], count: int) -> list[Merit]:
    """The venues that are worth the most together, which need not be those that are worth the most alone."""
    # For each size, sum of points and sum of fits, only the choice with the highest ratings can be the best.
    best: dict[tuple[int, int, int], tuple[float, tuple[Merit, ...]]] = {(0, 0, 0): (0.0, ())}
    for each in _unbeaten(merits, count):
        for (size, points, fit), (rating, choice) in list(best.items()):
            if size < count:
                key = (size + 1, points + each.points, fit + each.fit)
                if key not in best or best[key][0] < rating + each.rating:
                    best[key] = (rating + each.rating, (*choice, each))
    winner = max(best, key=lambda key: (key[0], key[1] * key[2] * best[key][0], key[1]))
    return list(best[winner][1])


def _unbeaten(merits: Iterable[Merit], count: int) -> list[Merit]:
    """Drop each venue that `count` others equal or beat in rating, distance and diet."""
    kept: list[Merit] = []
    beaten = set()
    for each in sorted(merits, key=lambda each: each[:3], reverse=True):
        if each[1:3] not in beaten:
            if sum(other.points >= each.points and other.fit >= each.fit for other in kept) < count:
                kept.append(each)
            else:
                beaten.add(each[1:3])
    return kept
