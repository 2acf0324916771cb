"""Port Figment: a fictional city that is generated from a seed. Its coordinates lie in the open Atlantic.

Streets run from west to east, and the house number says how far along.
"""

import functools
import re
from itertools import product

from bakeoff.core.errors import ToolError
from bakeoff.core.seeded_random import SeededRandom
from bakeoff.tools.venues.geo import Point, moved
from bakeoff.tools.venues.places import DIETS, GOOD, Diet, Dish, OfflineMap, Venue, plain

STREET_NAMES = (
    "Anchor Beacon Cinder Dune Ember Fable Gull Heron Ivory Juniper Kite Lantern Mirage Nettle Orchard Pebble "
    "Quill Riddle Saffron Thistle Umber Velvet Willow Yarrow Zephyr"
)

FIRST_NAMES = (
    "Amber Bashful Copper Crooked Dancing Drowsy Floating Gilded Hidden Hungry Jolly Lost Lucky Misty Paper "
    "Purple Quiet Rusty Salty Silver Tiny Wandering Whistling Wobbly"
)

SECOND_NAMES = (
    "Badger Balloon Comet Compass Dodo Dragon Fork Griffin Kettle Ladle Mermaid Moon Otter Pelican Phoenix "
    "Skillet Spoon Teapot Unicorn Walrus"
)

# By cuisine: its vegan dishes, its other vegetarian ones, and the rest. A star marks what is gluten-free.
DISHES = {
    "Italian": (
        "pasta arrabbiata, bean soup*",
        "margherita pizza, mushroom risotto*",
        "beef ragu, veal cutlet, tuna linguine, roast chicken*, anchovy pizza, meatballs",
    ),
    "Indian": (
        "chana masala*, potato samosas",
        "palak paneer*, cheese naan",
        "lamb biryani*, fish curry*, keema paratha, chicken roll, lamb samosas, mutton naan",
    ),
    "Thai": (
        "tofu green curry*, spring rolls",
        "egg noodles, herb omelette*",
        "chicken satay, beef salad*, duck noodles, fish cakes, basil chicken, beef noodle soup",
    ),
    "Mexican": (
        "bean tacos*, cactus burrito",
        "cheese quesadilla, ranch eggs*",
        "beef burrito, fish tacos, chicken tamales*, steak fajitas, chicken torta, ceviche*",
    ),
    "Japanese": (
        "avocado rolls*, tofu udon",
        "egg fried rice, cabbage pancake",
        "salmon sashimi*, chicken ramen, tuna rolls*, beef bowl, chicken katsu, grilled mackerel*",
    ),
    "Lebanese": (
        "falafel wrap, lentils and rice*",
        "halloumi salad*, cheese flatbread",
        "lamb kofta*, chicken shawarma, kibbeh, baked fish*, lamb flatbread, beef pastries",
    ),
    "French": (
        "ratatouille*, tomato tart",
        "leek quiche, cheese souffle",
        "duck confit*, steak sandwich, chicken pie, grilled trout*, beef stew, salmon in pastry",
    ),
    "Ethiopian": (
        "red lentil wat*, lentil sambusa",
        "spiced cheese*, buttered flatbread",
        "chicken wat*, beef tibs*, beef sambusa, fried fish, lamb sandwich, chicken pastry",
    ),
    "Chinese": (
        "sesame noodles, garlic greens*",
        "tomato and egg*, chive dumplings",
        "roast duck, beef chow mein, steamed bass*, chicken buns, cumin lamb*, lemon chicken",
    ),
    "Grill": (
        "bean burger, charred corn*",
        "macaroni cheese, grilled cheese",
        "rib-eye steak*, hamburger, fried chicken, lamb chops*, fish and chips, brisket roll",
    ),
}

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
    """The text and the point of an address. Streets are numbered from 0."""
    place = moved(_SOUTH_WEST, house * _HOUSE_METRES, street * _STREET_METRES)
    return f"{house} {STREETS[street]} Street", place


CENTRE = address(HOUSES // 2, len(STREETS) // 2)[1]


class City(OfflineMap):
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
    possible = [" ".join(words) for words in product(FIRST_NAMES.split(), SECOND_NAMES.split())]
    names = rng.several(possible, VENUES)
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
    # How many dishes are halal or kosher is drawn for the venue, not fixed for the dish.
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
