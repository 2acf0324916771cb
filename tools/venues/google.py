"""A map from Google's Places API (New). The API key is sent in a header, so no URL or cache key has it."""

import math
import os
from collections.abc import Sequence
from typing import Any
from urllib.parse import quote

from pydantic import BaseModel, ConfigDict, Field, ValidationError
from pydantic.alias_generators import to_camel

from bakeoff.core.errors import ProviderError, ToolError, UserError
from bakeoff.core.text import encodable, one_line
from bakeoff.tools.venues.geo import Point, metres, moved, point
from bakeoff.tools.venues.places import GOOD, Diet, Map, Venue
from bakeoff.tools.web_cache import Page, WebCache, base_url

KEY = "GOOGLE_MAPS_API_KEY"
SURVEY_METRES = 1500
_PAGES = 3
"""The API returns at most this many pages, of 20 places each."""
_FIELDS = "id displayName location formattedAddress rating userRatingCount types businessStatus servesVegetarianFood"
_SEARCH_MASK = ",".join([*(f"places.{field}" for field in _FIELDS.split()), "nextPageToken"])


class _Place(BaseModel):
    """The API leaves out whatever is unknown, empty or zero."""

    model_config = ConfigDict(alias_generator=to_camel, defer_build=True, allow_inf_nan=False)

    id: str = ""
    display_name: dict[str, str] = Field(default_factory=dict)
    location: dict[str, float] | None = None
    formatted_address: str = ""
    rating: float | None = Field(default=None, ge=0, le=5)
    user_rating_count: int = Field(default=0, ge=0)
    types: list[str] = Field(default_factory=list)
    business_status: str = ""
    serves_vegetarian_food: bool | None = None
    editorial_summary: dict[str, str] = Field(default_factory=dict)
    regular_opening_hours: dict[str, Any] = Field(default_factory=dict)

    @property
    def point(self) -> Point:
        location = self.location or {}
        return point(location.get("latitude", 0), location.get("longitude", 0))


class GoogleMap(Map):
    """Gives each venue a short id when it is first seen, because a model must be able to copy the id."""

    def __init__(self, web: WebCache, near: Point | None = None) -> None:
        """Geocoding prefers addresses close to `near`."""
        key = os.environ.get(KEY, "").strip()
        if not (key and key.isascii() and key.isprintable()):
            raise UserError(f"Google Maps needs a key with the Places API (New) enabled. Set {KEY} to it.")
        self._base = base_url("GOOGLE_MAPS_BASE_URL", "https://places.googleapis.com")
        self._web, self._near, self._headers = web, near, {"x-goog-api-key": key}
        self.by_id = {}
        self._ids: dict[str, str] = {}

    async def geocode(self, text: str) -> Point:
        body: dict[str, Any] = {"textQuery": text, "pageSize": 1}
        if self._near:
            body["locationBias"] = {"circle": {"center": _lat_lng(self._near), "radius": 20_000}}
        found = await self._search(body, "places.location", pages=1)
        if not found:
            raise ToolError(f"'{one_line(text)}' is not on the map.")
        return found[0].point

    async def search(self, centre: Point, radius: float, keyword: str, min_rating: float) -> list[Venue]:
        # The API restricts only to a rectangle, and rounds a minimum rating up to the next half.
        box = {
            "low": _lat_lng(moved(centre, -radius, -radius)),
            "high": _lat_lng(moved(centre, radius, radius)),
        }
        body = {
            "textQuery": f"{keyword} restaurant".strip(),
            "locationRestriction": {"rectangle": box},
            "minRating": math.floor(min_rating * 2) / 2,
            "pageSize": 20,
        }
        places = {place.id: place for place in await self._search(body, _SEARCH_MASK, _PAGES)}
        return [
            self._venue(place)
            for place in places.values()
            if place.id and not place.business_status.startswith("CLOSED")
            if metres(centre, place.point) <= radius and (place.rating or 0) >= min_rating
        ]

    async def notes(self, venue: Venue) -> Sequence[str]:
        theirs = next(theirs for theirs, ours in self._ids.items() if ours == venue.id)
        page = await self._web.fetch(
            f"{self._base}/v1/places/{quote(theirs, safe='')}",
            params={"fields": "editorialSummary,regularOpeningHours.weekdayDescriptions"},
            headers=self._headers,
            keep=lambda page: isinstance(page.json(), dict),
        )
        if page.status == 404:  # Google's id has expired since the search was cached
            return ()
        place = _place(_read(page))
        hours = "; ".join(map(str, place.regular_opening_hours.get("weekdayDescriptions", ())))
        return [
            one_line(encodable(note), 400) for note in (place.editorial_summary.get("text"), hours) if note
        ]

    async def candidates(self, centre: Point) -> Sequence[Venue]:
        return await self.search(centre, SURVEY_METRES, "", 0)

    async def _search(self, body: dict[str, Any], mask: str, pages: int) -> list[_Place]:
        url, headers = f"{self._base}/v1/places:searchText", self._headers | {"x-goog-fieldmask": mask}

        async def every_page() -> list[Any]:
            found: list[Any] = []
            token: dict[str, Any] = {}
            for _ in range(pages):
                reply = _read(await self._web.request(url, body=body | token, headers=headers))
                found += [each for each in reply.get("places") or () if _place(each).location is not None]
                if not reply.get("nextPageToken"):
                    break
                token = {"pageToken": reply["nextPageToken"]}
            return found

        # All pages are cached as one list, because the token for the next page expires.
        return [_place(each) for each in await self._web.remembered([self._base, body, mask], every_page)]

    def _venue(self, place: _Place) -> Venue:
        id = self._ids.setdefault(place.id, f"v{len(self._ids) + 101}")
        kinds = [kind.removesuffix("_restaurant") for kind in place.types if kind.endswith("_restaurant")]
        diets: dict[Diet, int] = (
            {"vegetarian": 0, "vegan": 0} if place.serves_vegetarian_food is False else {}
        )
        if place.serves_vegetarian_food or {"vegetarian", "vegan"} & set(kinds):
            diets = {"vegetarian": GOOD, "vegan": GOOD} if "vegan" in kinds else {"vegetarian": GOOD}
        venue = Venue(
            id=id,
            name=one_line(encodable(place.display_name.get("text", "")), 120) or "Unnamed",
            point=place.point,
            cuisine="/".join(kinds[:3]).replace("_", " "),
            address=one_line(encodable(place.formatted_address), 200),
            rating=place.rating,
            reviews=place.user_rating_count if place.rating else 0,
            diets=diets,
        )
        return self.by_id.setdefault(id, venue)


def _lat_lng(place: Point) -> dict[str, float]:
    return {"latitude": place.lat, "longitude": place.lon}


def _read(page: Page) -> dict[str, Any]:
    reply = page.json()
    if page.status == 200 and isinstance(reply, dict):
        return reply
    error = reply.get("error") if isinstance(reply, dict) else None
    said = one_line(str(error.get("message", "")) if isinstance(error, dict) else page.text, 240)
    # Both an unknown API key and an invalid query get status 400.
    if page.status == 400 and "API_KEY" not in page.text and "API key" not in said:
        raise ToolError(f"Google Maps cannot answer that: {said}")
    raise ProviderError(
        f"Google Maps gave no answer (status {page.status}): {said} Check {KEY}, and that the Places API (New) "
        "is enabled for it."
    )


def _place(fields: object) -> _Place:
    try:
        return _Place.model_validate(fields)
    except ValidationError as error:
        raise ProviderError(
            f"Google Maps sent a place that cannot be read: {error.errors()[0]['msg']}."
        ) from None
