"""Opens a scenario's map and offers tools on it. Their texts are short, because small local models read slowly."""

import math
import re
from collections import defaultdict
from collections.abc import AsyncIterator, Hashable
from contextlib import asynccontextmanager
from pathlib import Path

from bakeoff.core.environment import Tool
from bakeoff.core.errors import ToolError, UserError
from bakeoff.core.text import one_line, plural
from bakeoff.tools.specs import NUMBER, TEXT, TEXTS, tool_spec
from bakeoff.tools.venues import geo
from bakeoff.tools.venues.arguments import Arguments, number, text, texts
from bakeoff.tools.venues.city import city
from bakeoff.tools.venues.google import GoogleMap
from bakeoff.tools.venues.osm import read_osm
from bakeoff.tools.venues.places import DIETS, Diet, Map, Venue, diets_in, plain, search_words
from bakeoff.tools.venues.scenario import MapSpec
from bakeoff.tools.venues.searxng import VARIABLE, searxng_cache, web_evidence
from bakeoff.tools.web_cache import WebCache, base_url

GEOCODE = tool_spec("geocode", "An address as lat,lon.", 1, address=TEXT)
MIDDLE = tool_spec("find_middle_point", "The middle of addresses or lat,lon points.", 1, locations=TEXTS)
SEARCH = tool_spec(
    "search_nearby",
    "Places to eat, nearest first. radius is in metres; keyword is a diet, cuisine or dish.",
    1,
    location=TEXT,
    radius=NUMBER,
    keyword=TEXT,
    min_rating=NUMBER,
    page=NUMBER,
)
DETAILS = tool_spec("place_details", "A venue's address and menu.", 1, venue_id=TEXT)
WALKING = tool_spec(
    "walking_times", "Minutes on foot to addresses or venues.", 2, origin=TEXT, destinations=TEXTS
)
EVIDENCE = tool_spec("search_diet_evidence", "What venues offer for a diet.", 2, diet=TEXT, venue_ids=TEXTS)

PAGE = 10
_RADIUS = 1000
_MOST_SEARCHES = 10
_LEVELS = ("no", "limited", "yes")
_COORDINATES = re.compile(r"[\s(\[]*(-?\d{1,3}(?:\.\d+)?)\s*[, ]\s*(-?\d{1,3}(?:\.\d+)?)[\s)\]]*")
_ID = re.compile(r"\W*(v\d+)\b", re.IGNORECASE)

GOOGLE = "google-maps"
_GOOGLE_DAYS = 30


class MapTools:
    """The map's tools for one trial. They remember which venues the agent was shown."""

    def __init__(self, map: Map, web: WebCache, rated: bool) -> None:
        self.map, self._web, self._rated = map, web, rated
        self.shown: dict[str, Venue] = {}
        self.used: defaultdict[str, set[Hashable]] = defaultdict(set)
        """For each tool, the places or venues of its successful calls."""
        self.tools = [
            Tool(GEOCODE, self._geocode),
            Tool(MIDDLE, self._middle),
            Tool(SEARCH, self._search),
            Tool(DETAILS, self._details),
            Tool(WALKING, self._walking),
            Tool(EVIDENCE, self._evidence),
        ]

    async def _geocode(self, arguments: Arguments) -> str:
        return str(await self._locate(text(arguments, "address")))

    async def _middle(self, arguments: Arguments) -> str:
        found = geo.middle([await self._locate(each) for each in texts(arguments, "locations")])
        self.used[MIDDLE.name].add(found)
        return str(found)

    async def _search(self, arguments: Arguments) -> str:
        radius = number(arguments, "radius", _RADIUS, 1, 50_000)
        least = number(arguments, "min_rating", 0, 0, 5)
        page = max(1, int(number(arguments, "page", 1, 0, 1e4)))
        keyword = text(arguments, "keyword") if str(arguments.get("keyword") or "").strip() else ""
        centre = await self._locate(text(arguments, "location"))
        found = await self.map.search(centre, radius, keyword, least)
        self.used[SEARCH.name].add(centre)
        if not found:
            return f"Nothing matches within {radius:g} m."
        if page > (pages := math.ceil(len(found) / PAGE)):
            raise ToolError(f"The last page is {pages}.")
        found.sort(key=lambda venue: geo.metres(centre, venue.point))
        lines = [
            f"{self._show(venue)}, {geo.walk_minutes(centre, venue.point)} min"
            for venue in found[(page - 1) * PAGE : page * PAGE]
        ]
        if least and not self._rated:
            lines.append("This map has no ratings.")
        return "\n".join([*lines, f"Page {page} of {pages}."] if pages > 1 else lines)

    async def _details(self, arguments: Arguments) -> str:
        venue = self._venue(text(arguments, "venue_id"))
        notes = await self.map.notes(venue)
        lines = [self._show(venue), venue.address or str(venue.point), *notes]
        if venue.menu:
            dishes = (dish.name + f" ({', '.join(dish.diets)})" * bool(dish.diets) for dish in venue.menu)
            lines.append(f"Menu: {'; '.join(dishes)}")
        else:
            lines += [f"{diet}: {_LEVELS[level]}" for diet, level in venue.diets.items()]
        self.used[DETAILS.name].add(venue.id)
        return "\n".join(lines)

    async def _walking(self, arguments: Arguments) -> str:
        origin = await self._locate(text(arguments, "origin"))
        goals = [(goal, await self._locate(goal)) for goal in texts(arguments, "destinations")]
        return "\n".join(f"{one_line(goal)}: {geo.walk_minutes(origin, place)} min" for goal, place in goals)

    async def _evidence(self, arguments: Arguments) -> str:
        if not search_words(diet_text := text(arguments, "diet")):
            return "Every venue suits people who eat anything."
        if not (diets := diets_in(diet_text)):
            raise ToolError(f"The diets are: {', '.join(DIETS)}.")
        venues = [self._venue(each) for each in dict.fromkeys(texts(arguments, "venue_ids", r"[;,\n]"))]
        if not venues[0].menu and len(venues) * len(diets) > _MOST_SEARCHES:
            raise ToolError(f"That would take more than {_MOST_SEARCHES} searches. Ask about fewer venues.")
        lines = [
            f"{venue.label}, {diet}: {await self._offer(venue, diet)}" for venue in venues for diet in diets
        ]
        self.shown |= {venue.id: venue for venue in venues}
        return "\n".join(lines)

    async def _offer(self, venue: Venue, diet: Diet) -> str:
        if venue.menu:
            dishes = [dish.name for dish in venue.menu if diet in dish.diets]
            count = f"{len(dishes)} of {len(venue.menu)} dishes"
            return f"{count} ({', '.join(dishes)})" if dishes else count
        level = venue.diets.get(diet)
        known = "the map does not say" if level is None else f"the map says {_LEVELS[level]}"
        if (results := await web_evidence(self._web, venue, diet)) is None:
            return known
        return "\n- ".join([known, *(results or ["The web has nothing on it."])])

    def _show(self, venue: Venue) -> str:
        self.shown[venue.id] = venue
        rating = "" if venue.rating is None else f"{venue.rating:g} ({plural(venue.reviews, 'review')})"
        return ", ".join(filter(None, [venue.label, venue.cuisine, rating]))

    def _venue(self, given: str) -> Venue:
        """Find a venue by its id, or by its name if a tool has shown it."""
        if venue := self._by_id(given):
            return venue
        name = plain(given)
        named = [venue for venue in self.shown.values() if plain(venue.name) == name]
        if venue := named[0] if len(named) == 1 else self.map.by_id.get(f"v{name}"):
            return venue
        raise ToolError(f"'{one_line(given)}' is no venue's id. {SEARCH.name} gives them.")

    def _by_id(self, given: str) -> Venue | None:
        return self.map.by_id.get(found[1].lower()) if (found := _ID.match(given)) else None

    async def _locate(self, given: str) -> geo.Point:
        if numbers := _COORDINATES.fullmatch(given.replace("−", "-")):
            lat, lon = map(float, numbers.groups())
            if abs(lat) > 90 or abs(lon) > 180:
                raise ToolError(f"{given} is not lat,lon: latitudes reach 90, and longitudes 180.")
            return geo.point(lat, lon)
        if venue := self._by_id(given):
            return venue.point
        return await self.map.geocode(given)


@asynccontextmanager
async def open_map_tools(spec: MapSpec) -> AsyncIterator[MapTools]:
    if spec.kind != "city":
        base_url(VARIABLE)  # a bad address is refused before the run
    async with open_map(spec) as map, searxng_cache() as web:
        yield MapTools(map, web, spec.rated)


@asynccontextmanager
async def open_map(spec: MapSpec) -> AsyncIterator[Map]:
    if spec.kind == "city":
        yield city(spec.seed)
    elif spec.kind == "osm":
        file = read_osm(Path(spec.path))
        if spec.digest and file.digest != spec.digest:
            raise UserError(f"{spec.path} has changed since this run began. Restore it, or start a new run.")
        yield file.map
    else:
        async with WebCache(GOOGLE, "Google Maps", _GOOGLE_DAYS) as web:
            yield GoogleMap(web, spec.near)
