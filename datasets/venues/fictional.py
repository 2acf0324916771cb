"""The `venues` dataset, in the fictional city."""

import functools
from collections.abc import Sequence
from itertools import count

from bakeoff.core.case import Dataset
from bakeoff.core.dice import Dice
from bakeoff.core.experiment import Selection
from bakeoff.datasets.venues.cases import WANTED, briefs, dataset_of
from bakeoff.datasets.venues.groups import LARGEST, Address, Brief, draw_group
from bakeoff.tools.venues import city
from bakeoff.tools.venues.city_words import STREETS
from bakeoff.tools.venues.geo import metres
from bakeoff.tools.venues.merit import Needs, best_choice, merit, worth
from bakeoff.tools.venues.places import DIETS, GOOD, Venue
from bakeoff.tools.venues.scenario import MapSpec, Person

MARGIN = 0.97
"""The most that a short cut may earn of the best possible score."""
_REACH = 1500
"""Metres from the middle within which short cuts are tried."""
_DRAWS_PER_BRIEF = 200


def venues(selection: Selection) -> Dataset:
    remark = f"{city.NAME} and its people are made up from seed {selection.seed}."
    return dataset_of("venues", MapSpec(seed=selection.seed), city.NAME, _groups(selection.seed), [remark])


@functools.lru_cache(maxsize=4)
def _groups(seed: int) -> list[tuple[Person, ...]]:
    known = city.city(seed).venues
    return [_group(brief, known, Dice(f"group {seed} {n}")) for n, brief in enumerate(briefs(DIETS))]


def _group(brief: Brief, known: Sequence[Venue], dice: Dice) -> tuple[Person, ...]:
    for draw in count(1):
        group = draw_group(brief, _quarter, DIETS, dice)
        if draw == _DRAWS_PER_BRIEF or _takes_thought(group, known):
            break
    return group


def _quarter(dice: Dice) -> list[Address]:
    """Some 2.8 km across."""
    house, street = dice.number(1, city.HOUSES - 140), dice.number(0, len(STREETS) - 15)
    plots = dice.several(range(15 * 15), LARGEST + 4)
    return [city.address(house + plot // 15 * 10, street + plot % 15) for plot in plots]


def _takes_thought(group: Sequence[Person], known: Sequence[Venue]) -> bool:
    """Whether the best venues suit everyone, and neither a short cut nor a missed change of mind finds them."""
    needs = Needs.of(group)
    near = sorted(known, key=lambda venue: metres(needs.middle, venue.point))
    near = [venue for venue in near[:120] if metres(needs.middle, venue.point) <= _REACH]

    def choice(believed: Needs) -> list[Venue]:
        return [each.venue for each in best_choice([merit(venue, believed) for venue in near], WANTED)]

    best = [merit(venue, needs) for venue in choice(needs)]

    def falls_short(venues: Sequence[Venue]) -> bool:
        return worth([merit(venue, needs) for venue in venues]) < MARGIN * worth(best)

    mistaken = [Needs.of([person.before() for person in group]), needs._replace(diets=())]
    return (
        all(each.fit == GOOD for each in best)
        and falls_short(near[:WANTED])
        and falls_short(sorted(near, key=lambda venue: -(venue.rating or 0))[:WANTED])
        and all(
            falls_short(choice(believed)) for believed in dict.fromkeys(mistaken[: 1 + bool(needs.diets)])
        )
    )
