"""Venues, diets, the interface that every map implements, and the map that works offline."""

import re
import unicodedata
from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import cached_property
from typing import Literal, get_args

from pydantic import Field

from bakeoff.core.errors import ToolError, suggest
from bakeoff.core.record import Record
from bakeoff.core.text import one_line
from bakeoff.tools.venues.geo import METRES_PER_DEGREE, Point, metres

Diet = Literal["vegetarian", "vegan", "halal", "kosher", "gluten-free"]
DIETS: tuple[Diet, ...] = get_args(Diet)

GOOD = 2
"""How well a venue serves a diet: 0 not at all, 1 barely, 2 with a choice."""

# A search ignores these words, because they apply to any venue.
_STOP_WORDS = (
    "a an and best cuisine diet dining dinner dishes eat food for friendly good in lunch menu option options "
    "place places restaurant restaurants the to venue venues with "
    "all any anything eats everything mixed n no none omnivore only preference restriction restrictions"
)
_LONGEST_NAME = 16
"""In words."""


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


class Map(ABC):
    """Its methods raise ToolError for a bad question, and ProviderError if a service fails."""

    by_id: dict[str, Venue]

    @abstractmethod
    async def geocode(self, text: str) -> Point: ...

    @abstractmethod
    async def search(self, centre: Point, radius: float, keyword: str, min_rating: float) -> list[Venue]:
        """The matching venues within `radius` metres, in any order."""

    async def notes(self, venue: Venue) -> Sequence[str]:
        """Facts that only the details tool shows, such as opening hours."""
        return venue.notes

    async def candidates(self, centre: Point) -> Sequence[Venue]:
        """The venues among which the best possible choice is sought."""
        return list(self.by_id.values())


def plain(text: str) -> str:
    """Lower-case words without accents or punctuation, for matching."""
    if not text.isascii():
        decomposed = unicodedata.normalize("NFKD", text)
        text = "".join(sign for sign in decomposed if not unicodedata.combining(sign))
    return " ".join(re.findall(r"[^\W_]+", text.casefold().replace("&", " and ")))


def diets_in(text: str) -> list[Diet]:
    words = plain(text)
    return [diet for diet in DIETS if re.search(rf"\b{diet.partition('-')[0]}", words)]


def search_words(text: str) -> list[str]:
    """The words that narrow a search. "Anything" does not, and nor does "non-vegetarian"."""
    words = re.sub(r"\bnon \w+", "", plain(text)).split()
    return [word for word in words if word not in _STOP_WORDS.split()]


class OfflineMap(Map):
    """A map that holds all of its venues in memory."""

    def __init__(self, venues: Sequence[Venue]) -> None:
        self.venues = venues
        self.by_id = {venue.id: venue for venue in venues}
        self._words: dict[str, str] = {}

    @cached_property
    def _named(self) -> dict[str, list[Point]]:
        """The places that each address and each venue's name may mean."""
        named: dict[str, list[Point]] = {}
        for venue in self.venues:
            for name in {plain(venue.address), plain(venue.name)} - {""}:
                named.setdefault(name, []).append(venue.point)
        return named

    def landmarks(self) -> list[tuple[str, Point]]:
        """Each venue's address, or else its name, if `geocode` finds exactly one place for it."""
        named = ((venue.address or venue.name, venue.point) for venue in self.venues)
        return [
            (name, place)
            for name, place in named
            if len(self._named.get(words := plain(name), ())) == 1 and len(words.split()) <= _LONGEST_NAME
        ]

    async def geocode(self, text: str) -> Point:
        """Locate the longest known address or venue name in the text."""
        words = plain(text).split()
        for length in range(min(len(words), _LONGEST_NAME), 0, -1):
            for start in range(len(words) - length + 1):
                places = self._named.get(" ".join(words[start : start + length]), [])
                if any(metres(place, places[0]) > 100 for place in places):
                    raise ToolError(f"'{one_line(text)}' may mean {len(places)} places. Give a venue's id.")
                if places:
                    return places[0]
        raise ToolError(f"'{one_line(text)}' is not on the map.{suggest(text[:80], self._named)}")

    async def search(self, centre: Point, radius: float, keyword: str, min_rating: float) -> list[Venue]:
        alternatives = [self._required(part) for part in re.split(r"(?i)\bor\b|[|/]", keyword)]
        degrees = radius / METRES_PER_DEGREE
        return [
            venue
            for venue in self.venues
            if abs(venue.point.lat - centre.lat) <= degrees and (venue.rating or min_rating) >= min_rating
            if any(all(word in self._text(venue) for word in wanted) for wanted in alternatives)
            if metres(centre, venue.point) <= radius
        ]

    def _required(self, keyword: str) -> list[str]:
        """The beginnings of words that a venue must match. Beside a diet, a word that no venue has is ignored."""
        words = [f" {word.removesuffix('s')}" for word in search_words(keyword)]
        if not diets_in(keyword):
            return words
        return [word for word in words if diets_in(word) or any(word in self._text(v) for v in self.venues)]

    def _text(self, venue: Venue) -> str:
        if venue.id not in self._words:
            served = [diet for diet, level in venue.diets.items() if level]
            parts = [venue.name, venue.cuisine, *served, *(dish.name for dish in venue.menu)]
            self._words[venue.id] = f" {plain(' '.join(parts))}"
        return self._words[venue.id]
