"""Port Figment: a city that is made up from a seed, in the open Atlantic.

Streets run from west to east, and the house number says how far along.
"""

import functools
import re
from itertools import product

from bakeoff.core.errors import ToolError
from bakeoff.core.seeded_random import SeededRandom
from bakeoff.tools.venues.city_words import DISHES, FIRST_NAMES, SECOND_NAMES, STREET_NAMES
from bakeoff.tools.venues.geo import Point, moved
from bakeoff.tools.venues.known_map import KnownMap
from bakeoff.tools.venues.places import DIETS, GOOD, Diet, Dish, Venue, plain

NAME = "Port Figment"
VENUES = 320
HOUSES = 240
STREETS = STREET_NAMES.split()
_SOUTH_WEST = Point(31.0, -41.0)
_HOUSE_METRES, _STREET_METRES = 20, 200
_MENU = 4
_STREET = f"({'|'.join(STREETS).lower()})"
_ADDRESS = re.compile(rf"\b(\d{{1,9}}) {_STREET}\b|\b{_STREET} (?:street |st )?(\d{{1,9}})\b")


def address(house: int, street: int) -> tuple[str, Point]:
    """As it is written, and where it is. Streets are numbered from 0."""
    return f"{house} {STREETS[street]} Street", moved(
        _SOUTH_WEST, house * _HOUSE_METRES, street * _STREET_METRES
    )


CENTRE = address(HOUSES // 2, len(STREETS) // 2)[1]


class City(KnownMap):
    async def geocode(self, text: str) -> Point:
        words = plain(text)
        if len(found := _ADDRESS.findall(words)) > 1:
            raise ToolError("That is several addresses. Give each on its own.")
        if not found:
            if words == plain(NAME):
                return CENTRE
            return await super().geocode(text)
        house, street = int(found[0][0] or found[0][3]), (found[0][1] or found[0][2]).title()
        if not 1 <= house <= HOUSES:
            raise ToolError(f"The numbers of {street} Street run from 1 to {HOUSES}.")
        return address(house, STREETS.index(street))[1]


@functools.lru_cache(maxsize=4)
def city(seed: int) -> City:
    rng = SeededRandom(f"city {seed}")
    names = rng.several(
        [" ".join(words) for words in product(FIRST_NAMES.split(), SECOND_NAMES.split())], VENUES
    )
    return City([_venue(f"v{number}", name, rng) for number, name in enumerate(names, 101)])


def _venue(id: str, name: str, rng: SeededRandom) -> Venue:
    written, place = address(rng.number(1, HOUSES), rng.number(0, len(STREETS) - 1))
    cuisine, stars = rng.pick(*DISHES), rng.number(30, 50)
    menu = _menu(cuisine, rng)
    # The very highest ratings rest on a handful of reviews, so the top of a list is not the best.
    reviews = rng.number(2, 20) if stars > 47 else rng.number(3, 36) ** 2 + rng.number(0, 9)
    return Venue(
        id=id,
        name=name,
        point=place,
        cuisine=cuisine,
        address=written,
        rating=stars / 10,
        reviews=reviews,
        diets={diet: min(GOOD, sum(diet in dish.diets for dish in menu)) for diet in DIETS},
        menu=menu,
    )


def _menu(cuisine: str, rng: SeededRandom) -> tuple[Dish, ...]:
    natures: tuple[tuple[Diet, ...], ...] = (("vegetarian", "vegan"), ("vegetarian",), ())
    offered = [
        (name, diets)
        for names, diets in zip(DISHES[cuisine], natures, strict=True)
        for name in names.split(", ")
    ]
    meatless = rng.number(1, 8) == 1
    chosen = rng.several([dish for dish in offered if dish[1] or not meatless], _MENU)
    # These two depend on the kitchen, not on the dish.
    halal, kosher = rng.pick(0, 0, 0, 0, 1, 2, _MENU), rng.pick(0, 0, 0, 0, 0, 1, 2, _MENU)
    menu = []
    for place, (name, diets) in enumerate(chosen):
        marks: dict[Diet, bool] = {
            "halal": place < halal,
            "kosher": place < kosher,
            "gluten-free": "*" in name,
        }
        menu.append(Dish(name=name.rstrip("*"), diets=(*diets, *(diet for diet in marks if marks[diet]))))
    return tuple(menu)
