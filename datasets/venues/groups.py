"""Drawing groups of people on a map."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from bakeoff.core.seeded_random import SeededRandom
from bakeoff.tools.venues.geo import Point, metres
from bakeoff.tools.venues.places import Diet
from bakeoff.tools.venues.scenario import Person, Situation

Address = tuple[str, Point]
Quarter = Callable[[SeededRandom], Sequence[Address]]
"""Draws a part of town: more addresses than any group needs, no two in one place."""

LARGEST = 10
_TWO_CHANGES = 5
"""From this size on, one person moves and another changes their diet."""


class Brief(NamedTuple):
    size: int
    diet: str
    """One diet, `mixed` or `none`."""


def draw_group(
    brief: Brief, quarter: Quarter, diets: Sequence[Diet], rng: SeededRandom
) -> tuple[Person, ...]:
    """As they end up, each change of mind with what came before it. So every condition has the same answer."""
    addresses = rng.several(near := quarter(rng), len(near))
    kept = _diets(brief, diets, rng)
    people = [
        Person(name=name, address=address, point=point, diet=diet)
        for name, (address, point), diet in zip(rng.names(brief.size), addresses, kept, strict=False)
    ]
    changes = ["diet", "address"] if brief.size >= _TWO_CHANGES else [rng.pick("diet", "address")]
    for place, change in zip((0, -1), changes, strict=False):
        person = people[place]
        if change == "address":
            address, point = max(addresses[brief.size :], key=lambda each: metres(each[1], person.point))
            at_first = Situation(address=address, point=point, diet=person.diet)
        else:
            diet = None if person.diet else rng.pick(*diets)
            at_first = Situation(address=person.address, point=person.point, diet=diet)
        people[place] = person.model_copy(update={"at_first": at_first})
    return tuple(rng.several(people, brief.size))


def _diets(brief: Brief, diets: Sequence[Diet], rng: SeededRandom) -> list[Diet | None]:
    """One for each person. The first person's is nobody else's, so that a change to it matters."""
    kept = [diet for diet in diets if diet == brief.diet]
    if brief.diet == "mixed":
        kept = rng.several(diets, min(2, brief.size, len(diets)))
    others = [rng.pick(None, None, *kept[1:]) for _ in range(brief.size - len(kept))]
    return [*kept, *others]


def diet_label(people: Sequence[Person]) -> str:
    diets = {person.diet for person in people if person.diet}
    return "mixed" if len(diets) > 1 else next(iter(diets), "none")
