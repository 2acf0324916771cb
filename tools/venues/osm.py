"""A map from OpenStreetMap data in a GeoJSON file, as overpass-turbo and osmium export it."""

import functools
import hashlib
import json
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from bakeoff.core.decoding import MEGABYTE, decode, read_bytes
from bakeoff.core.errors import ToolError, UserError
from bakeoff.core.text import encodable, one_line
from bakeoff.tools.venues.geo import Point, middle, point
from bakeoff.tools.venues.places import DIETS, GOOD, Diet, OfflineMap, Venue

SIZE_LIMIT = 64 * MEGABYTE
VENUE_LIMIT = 50_000
_EATERIES = ("restaurant", "cafe", "fast_food", "food_court", "pub", "bar", "biergarten", "ice_cream")
_LEVELS = {"only": GOOD, "yes": GOOD, "limited": 1, "no": 0}
_NOTED = ("opening_hours", "outdoor_seating", "reservation", "takeaway", "wheelchair")
_EXPORT = "Export restaurants from OpenStreetMap as GeoJSON, in longitude and latitude."


class OsmFile(NamedTuple):
    map: OfflineMap
    digest: str
    """A hash of the venues, not of the file, so that reformatting the file does not change it."""
    passed_over: dict[str, int]
    """How many features were skipped, by reason."""


def read_osm(path: Path) -> OsmFile:
    try:
        stat = path.stat()
    except OSError:
        return _read.__wrapped__(path, None)  # raises a UserError that says what is wrong
    return _read(path, (stat.st_mtime_ns, stat.st_size))


@functools.lru_cache(maxsize=4)
def _read(path: Path, version: object) -> OsmFile:
    venues: list[Venue] = []
    passed_over = Counter[str]()
    for number, feature in enumerate(_features(path), 1):
        tags = _tags(feature)
        if tags.get("amenity", "restaurant" if "cuisine" in tags else "") not in _EATERIES:
            passed_over["not a place to eat"] += 1
        elif "name" not in tags:
            passed_over["without a name"] += 1
        elif (place := _place(feature.get("geometry"), f"{path}, feature {number}")) is None:
            passed_over["without a location"] += 1
        elif len(venues) == VENUE_LIMIT:
            raise UserError(
                f"{path} has more than the limit of {VENUE_LIMIT:,} venues. Export a smaller area."
            )
        else:
            venues.append(_venue(f"v{len(venues) + 101}", tags, place))
    if not venues:
        raise UserError(f"{path} has no place to eat with a name, a location and an amenity tag. {_EXPORT}")
    digest = hashlib.sha256("".join(venue.model_dump_json() for venue in venues).encode()).hexdigest()
    return OsmFile(OfflineMap(venues), digest[:16], dict(passed_over))


def _features(path: Path) -> list[Any]:
    text = decode(read_bytes(path, SIZE_LIMIT), str(path)).text
    try:
        document = json.loads(text, strict=False)
    except json.JSONDecodeError as error:
        raise UserError(f"{path}, line {error.lineno}: this is not JSON ({error.msg}). {_EXPORT}") from None
    except (RecursionError, ValueError):
        raise UserError(f"{path} is nested too deeply, or has a number too long, to be a map.") from None
    features = document.get("features") if isinstance(document, dict) else None
    if not isinstance(features, list):
        raise UserError(f"{path} is not a GeoJSON FeatureCollection. {_EXPORT}")
    return features


def _tags(feature: Any) -> dict[str, str]:
    """Some converters nest the tags, and tables write null where a tag is missing."""
    properties = feature.get("properties") if isinstance(feature, dict) else None
    if not isinstance(properties, dict):
        return {}
    nested = properties.get("tags")
    return {
        key: text
        for key, value in (properties | (nested if isinstance(nested, dict) else {})).items()
        if isinstance(value, str | int) and (text := one_line(encodable(str(value)), 120))
    }


def _place(geometry: Any, where: str) -> Point | None:
    """The feature's point, or the middle of its outline."""
    coordinates = geometry.get("coordinates") if isinstance(geometry, dict) else None
    corners = list(dict.fromkeys(_positions(coordinates)))
    if not all(-90 <= lat <= 90 and -180 <= lon <= 180 for lat, lon in corners):
        raise UserError(
            f"{where}: its coordinates are not longitude and latitude. Export as WGS 84 (EPSG:4326)."
        )
    try:
        return point(*corners[0]) if len(corners) == 1 else middle(corners)
    except ToolError:
        return None


def _positions(coordinates: Any, depth: int = 4) -> Iterator[Point]:
    if not isinstance(coordinates, list) or not depth:
        return
    if len(coordinates) >= 2 and all(type(number) in (int, float) for number in coordinates[:2]):
        yield Point(coordinates[1], coordinates[0])
    else:
        for part in coordinates:
            yield from _positions(part, depth - 1)


def _venue(id: str, tags: dict[str, str], place: Point) -> Venue:
    street, house = tags.get("addr:street"), tags.get("addr:housenumber")
    return Venue(
        id=id,
        name=tags["name"],
        point=place,
        cuisine=(tags.get("cuisine") or tags["amenity"]).replace(";", "/").replace("_", " "),
        address=f"{street} {house}" if street and house else "",
        diets=_diets(tags),
        notes=tuple(f"{key.replace('_', ' ')}: {tags[key]}" for key in _NOTED if key in tags),
    )


def _diets(tags: dict[str, str]) -> dict[Diet, int]:
    """A missing tag means unknown, not no."""
    values = {diet: tags.get(f"diet:{diet.replace('-', '_')}", "").lower() for diet in DIETS}
    cuisines = [each.strip() for each in tags.get("cuisine", "").lower().split(";")]
    levels = {diet: GOOD for diet in DIETS if diet in cuisines}
    levels |= {diet: _LEVELS[value] for diet, value in values.items() if value in _LEVELS}
    if levels.get("vegan") == GOOD:
        levels["vegetarian"] = GOOD
    if levels.get("vegetarian") == 0:
        levels.setdefault("vegan", 0)
    return levels
