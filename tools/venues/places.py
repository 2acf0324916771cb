"""Venues, diets, and the interface that every map implements."""

import re
import unicodedata
from collections.abc import Sequence
from typing import Literal, Protocol, get_args

from pydantic import Field

from bakeoff.core.record import Record
from bakeoff.tools.venues.geo import Point

Diet = Literal["vegetarian", "vegan", "halal", "kosher", "gluten-free"]
DIETS: tuple[Diet, ...] = get_args(Diet)

GOOD = 2
"""How well a venue serves a diet: 0 not at all, 1 barely, 2 with a choice."""


class Dish(Record):
    name: str
    diets: tuple[Diet, ...] = ()


class Venue(Record):
    id: str
    name: str
    point: Point
    cuisine: str = ""
    address: str = ""
    rating: float | None = None
    reviews: int = 0
    diets: dict[Diet, int] = Field(default_factory=dict)
    """From 0 to GOOD. A diet that is missing is unknown."""
    menu: tuple[Dish, ...] = Field(default=(), exclude=True)
    notes: tuple[str, ...] = Field(default=(), exclude=True)

    @property
    def label(self) -> str:
        return f"{self.id} {self.name}"


class Map(Protocol):
    """Its methods raise ToolError for a bad question, and ProviderError if a service fails."""

    async def geocode(self, text: str) -> Point: ...

    async def search(self, centre: Point, radius: float, keyword: str, min_rating: float) -> list[Venue]:
        """The matching venues within `radius` metres, in any order."""

    def venue(self, id: str) -> Venue | None: ...

    async def notes(self, venue: Venue) -> Sequence[str]:
        """Facts that only the details tool shows, such as opening hours."""

    async def candidates(self, centre: Point) -> Sequence[Venue]:
        """The venues among which the best possible choice is sought. An offline map returns all of its own."""


def plain(text: str) -> str:
    """Lower-case words without accents or punctuation, for matching."""
    if not text.isascii():
        decomposed = unicodedata.normalize("NFKD", text)
        text = "".join(sign for sign in decomposed if not unicodedata.combining(sign))
    return " ".join(re.findall(r"[^\W_]+", text.casefold().replace("&", " and ")))


def diets_in(text: str) -> list[Diet]:
    words = plain(text)
    return [diet for diet in DIETS if re.search(rf"\b{diet.partition('-')[0]}", words)]
