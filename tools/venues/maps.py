"""Opening the map that a scenario names."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

from bakeoff.core.errors import UserError
from bakeoff.tools.venues.city import city
from bakeoff.tools.venues.google import GoogleMap
from bakeoff.tools.venues.osm import read_osm
from bakeoff.tools.venues.places import Map
from bakeoff.tools.venues.scenario import MapSpec
from bakeoff.tools.web_cache import WebCache

GOOGLE = "google-maps"
_GOOGLE_DAYS = 30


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
