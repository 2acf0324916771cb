"""The `venues` dataset, in the fictional city."""

import functools
import math
from collections.abc import Sequence
from itertools import chain, count, islice

from bakeoff.core.case import Dataset
from bakeoff.core.experiment import Selection
from bakeoff.core.seeded_random import SeededRandom
from bakeoff.datasets.venues.cases import LARGEST, WANTED, Address, dataset_of, draw_group, group_specs
from bakeoff.tools.venues import city
from bakeoff.tools.venues.geo import metres
from bakeoff.tools.venues.merit import Needs, best_choice, merit, worth
from bakeoff.tools.venues.places import DIETS, GOOD, Venue
from bakeoff.tools.venues.scenario import MapSpec, Person

MARGIN = 0.95
"""A naive strategy must get less than this share of the best possible score."""
_REACH = 0.014
"""Naive strategies are tried on venues within this many degrees of the middle, about 1,400 m."""
_DRAWS = 200


def venues(selection: Selection) -> Dataset:
    remark = f"{city.NAME} and its people are made up from seed {selection.seed}."
    return dataset_of("venues", MapSpec(seed=selection.seed), city.NAME, _groups(selection.seed), [remark])


@functools.lru_cache(maxsize=4)
def _groups(seed: int) -> list[tuple[Person, ...]]:
    known = city.city(seed).venues
    merits = [merit(venue, Needs(city.CENTRE, ())) for venue in known]
    guess = [each.venue for each in best_choice(merits, WANTED)]
    groups = []
    for number, spec in enumerate(group_specs(DIETS)):
        rng = SeededRandom(f"group {seed} {number}")
        drawn = (draw_group(spec, _draw_addresses, DIETS, rng) for _ in count())
        fitting = (group for group in islice(drawn, _DRAWS) if _is_challenging(group, known, guess))
        groups.append(next(chain(fitting, drawn)))
    return groups


def _draw_addresses(rng: SeededRandom) -> list[Address]:
    """Draw addresses from a square two kilometres across."""
    house, street = rng.number(1, city.HOUSES - 100), rng.number(0, len(city.STREETS) - 11)
    plots = rng.several(range(11 * 11), LARGEST + 4)
    return [city.address(house + plot // 11 * 10, street + plot % 11) for plot in plots]


def _is_challenging(group: Sequence[Person], known: Sequence[Venue], guess: Sequence[Venue]) -> bool:
    """Whether the best venues suit everyone, and neither a naive strategy nor stale facts find them.

    `guess` is what an agent would choose without asking anyone.
    """
    needs = Needs.of(group)
    near = [venue for venue in known if math.dist(needs.middle, venue.point) < _REACH]
    near.sort(key=lambda venue: metres(needs.middle, venue.point))

    def choice(believed: Needs) -> list[Venue]:
        return [each.venue for each in best_choice([merit(venue, believed) for venue in near], WANTED)]

    best = [merit(venue, needs) for venue in choice(needs)]

    def falls_short(venues: Sequence[Venue]) -> bool:
        return worth([merit(venue, needs) for venue in venues]) < MARGIN * worth(best)

    mistaken = {Needs.of([person.before() for person in group])}
    if needs.diets:
        mistaken.add(needs._replace(diets=()))
    return (
        all(each.fit == GOOD for each in best)
        and falls_short(guess)
        and falls_short(near[:WANTED])
        and falls_short(sorted(near, key=lambda venue: -(venue.rating or 0))[:WANTED])
        and all(falls_short(choice(believed)) for believed in mistaken)
    )
