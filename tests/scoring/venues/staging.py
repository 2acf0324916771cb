"""The venue environment without a run around it."""

import json
from contextlib import asynccontextmanager

from bakeoff.tools.venues.environment import open_venues


class EnvironmentContext:
    def __init__(self):
        self.said = []

    def say(self, actor, recipient, text):
        self.said.append((actor, recipient, text))

    def has_model(self, role):
        return False


@asynccontextmanager
async def opened(settings=()):
    """The environment, and a function that calls its tools."""
    async with open_venues(dict(settings), EnvironmentContext()) as environment:
        tools = {tool.spec.name: tool.call for tool in environment.tools}
        yield environment, lambda name, **arguments: tools[name](arguments)


def feature(name, east, north=0, **tags):
    """A restaurant this many thousandths of a degree from 0,0."""
    tags = {key.replace("__", ":"): value for key, value in tags.items()}
    return {
        "type": "Feature",
        "properties": {"amenity": "restaurant", "name": name, **tags},
        "geometry": {"type": "Point", "coordinates": [east / 1000, north / 1000]},
    }


def geojson(features):
    return json.dumps({"type": "FeatureCollection", "features": features}, indent=1, ensure_ascii=False)
