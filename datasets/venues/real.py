"""The venue tasks on a real map. The people are fictional, and are given the addresses of its venues."""

import asyncio
import heapq
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from bakeoff.core.case import Dataset
from bakeoff.core.decoding import guess_remarks
from bakeoff.core.errors import ProviderError, ToolError, UserError
from bakeoff.core.experiment import Selection
from bakeoff.core.seeded_random import SeededRandom
from bakeoff.core.text import plural
from bakeoff.datasets.venues.cases import LARGEST, WANTED, Address, dataset_of, draw_group, group_specs
from bakeoff.tools.venues.geo import Point, metres
from bakeoff.tools.venues.map_tools import GOOGLE, open_map
from bakeoff.tools.venues.osm import read_osm
from bakeoff.tools.venues.places import DIETS, Diet, Venue
from bakeoff.tools.venues.scenario import MapSpec, Person
from bakeoff.tools.venues.searxng import VARIABLE

FEWEST = LARGEST + 1
"""The fewest addresses that a map needs: one for each person, and one for a person who moves."""
_NEIGHBOURHOOD_METRES = 1500
_JUDGED = (
    "Where the map does not say whether a venue serves a diet, a trial is unscored without --judge. "
    f"{VARIABLE} gives the agent and the judge web evidence."
)


def read_map(name: str, selection: Selection) -> Dataset:
    """`name` is `google-maps:TOWN` or the path of a GeoJSON file."""
    source, _, town = name.partition(":")
    return from_google(town, selection.seed) if source == GOOGLE else from_osm(Path(name), selection.seed)


def from_osm(path: Path, seed: int) -> Dataset:
    file = read_osm(path)
    venues = file.map.venues
    # With a diet that no venue is tagged with, every score would rest on the judge.
    diets = [diet for diet in DIETS if sum(bool(each.diets.get(diet)) for each in venues) >= WANTED] or DIETS
    passed_over = ", ".join(f"{number:,} {reason}" for reason, number in file.passed_over.items())
    remarks = [
        f"{plural(len(venues), 'venue')}, without ratings. Map data © OpenStreetMap contributors, ODbL."
        + (f" Features passed over: {passed_over}." if passed_over else ""),
        _JUDGED,
        *guess_remarks(path),
    ]
    spec = MapSpec(kind="osm", path=str(path.resolve()), digest=file.digest)
    groups = _groups(str(path), file.map.landmarks(), diets, seed)
    return dataset_of(path.name.partition(".geojson")[0], spec, "town", groups, remarks)


def from_google(place: str, seed: int) -> Dataset:
    if not (place := place.strip()):
        raise UserError(f"Name a town, as in: --dataset {GOOGLE}:Salzburg")
    # This function is synchronous but may be called inside an event loop, so the request gets its own thread.
    with ThreadPoolExecutor(1) as thread:
        centre, venues = thread.submit(asyncio.run, _survey(place)).result()
    addresses = [(venue.address, venue.point) for venue in venues if venue.address]
    groups = _groups(f"Google Maps' list for {place}", list(dict(addresses).items()), DIETS, seed)
    remarks = ["Searches go to Google Maps, which may charge for them. Answers are cached.", _JUDGED]
    return dataset_of(f"{GOOGLE}:{place}", MapSpec(kind="google", near=centre), place, groups, remarks)


async def _survey(place: str) -> tuple[Point, Sequence[Venue]]:
    try:
        async with open_map(MapSpec(kind="google")) as map:
            centre = await map.geocode(place)
            return centre, await map.candidates(centre)
    except ToolError as error:
        raise UserError(f"{error} Name the town with its country.") from None
    except ProviderError as error:
        raise UserError(str(error)) from None


def _groups(
    source: str, addresses: Sequence[Address], diets: Sequence[Diet], seed: int
) -> list[tuple[Person, ...]]:
    addresses = list({point: (name, point) for name, point in addresses}.values())
    if len(addresses) < FEWEST:
        raise UserError(
            f"{source} has {plural(len(addresses), 'venue')} with an address or a name of its own, and the people "
            f"need {FEWEST} to stand at. Choose a larger area."
        )

    def draw_addresses(rng: SeededRandom) -> Sequence[Address]:
        _, centre = addresses[rng.number(0, len(addresses) - 1)]
        distances = [(metres(centre, point), (name, point)) for name, point in addresses]
        near = [each for each in distances if each[0] <= _NEIGHBOURHOOD_METRES]
        chosen = near if len(near) >= FEWEST else heapq.nsmallest(FEWEST, distances)
        return rng.several([address for _, address in chosen], min(len(chosen), LARGEST + 4))

    return [
        draw_group(group, draw_addresses, diets, SeededRandom(f"group {seed} {n}"))
        for n, group in enumerate(group_specs(diets))
    ]
