"""Points on the globe."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from bakeoff.core.errors import ToolError

_RADIUS = 6_371_000
METRES_PER_DEGREE = _RADIUS * math.pi / 180
_DETOUR = 1.3
"""Streets make a walk this much longer than the straight line."""
_METRES_PER_MINUTE = 80


class Point(NamedTuple):
    lat: float
    lon: float

    def __str__(self) -> str:
        return f"{self.lat:.4f},{self.lon:.4f}"


def point(lat: float, lon: float) -> Point:
    """A point rounded to about 11 m, as tools print it, so that the agent and the scorer use the same numbers."""
    return Point(round(lat, 4) + 0.0, round(_wrapped(lon), 4) + 0.0)


def _wrapped(lon: float) -> float:
    return lon if -180 <= lon <= 180 else (lon + 180) % 360 - 180


def metres(a: Point, b: Point) -> float:
    up, across = math.sin(math.radians(b.lat - a.lat) / 2), math.sin(math.radians(b.lon - a.lon) / 2)
    chord = up * up + math.cos(math.radians(a.lat)) * math.cos(math.radians(b.lat)) * across * across
    return 2 * _RADIUS * math.asin(min(1.0, math.sqrt(chord)))


def walk_minutes(a: Point, b: Point) -> int:
    return math.ceil(metres(a, b) * _DETOUR / _METRES_PER_MINUTE)


def middle(points: Sequence[Point]) -> Point:
    """The centre of the points. It averages 3D vectors, so it is also right across the date line."""
    angles = [(math.radians(each.lat), math.radians(each.lon)) for each in points]
    x = math.fsum(math.cos(lat) * math.cos(lon) for lat, lon in angles)
    y = math.fsum(math.cos(lat) * math.sin(lon) for lat, lon in angles)
    z = math.fsum(math.sin(lat) for lat, _ in angles)
    if math.hypot(x, y, z) < 1e-9:
        raise ToolError("These places balance around the globe, so they have no middle point.")
    return point(math.degrees(math.atan2(z, math.hypot(x, y))), math.degrees(math.atan2(y, x)))


def moved(origin: Point, east: float, north: float) -> Point:
    """The point that many metres east and north of the origin. Accurate only within a city."""
    width = METRES_PER_DEGREE * max(math.cos(math.radians(origin.lat)), 1e-6)
    return point(max(-90, min(90, origin.lat + north / METRES_PER_DEGREE)), origin.lon + east / width)


def offset(origin: Point, place: Point) -> tuple[float, float]:
    """Metres east and north: the reverse of `moved`."""
    east = _wrapped(place.lon - origin.lon) * METRES_PER_DEGREE * math.cos(math.radians(origin.lat))
    return east, (place.lat - origin.lat) * METRES_PER_DEGREE
