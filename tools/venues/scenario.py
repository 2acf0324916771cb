"""What a case tells the environment, and what the environment hands to the scorer."""

from typing import Literal

from pydantic import Field

from bakeoff.core.record import Record
from bakeoff.tools.venues.geo import Point
from bakeoff.tools.venues.places import Diet, Venue

NAME = "venues"
"""Its key in a case's environments and in a trial's evidence."""


class MapSpec(Record):
    kind: Literal["city", "osm", "google"] = "city"
    seed: int = 0
    path: str = ""
    digest: str = ""
    near: Point | None = None

    @property
    def rated(self) -> bool:
        return self.kind != "osm"


class Situation(Record):
    address: str
    point: Point
    diet: Diet | None = None


class Person(Situation):
    name: str
    at_first: Situation | None = None
    """The person's address and diet before they change their mind."""

    def before(self) -> "Person":
        return Person(name=self.name, **dict(self.at_first)) if self.at_first else self


class Scenario(Record):
    map: MapSpec = Field(default_factory=MapSpec)
    people: tuple[Person, ...] = ()
    messaging: bool = False
    """Whether the people can be written to. If not, the prompt describes them."""
    wanted: int = 3
    required: dict[str, int] = Field(default_factory=dict)
    """How many calls of each tool the task requires."""


class Evidence(Record):
    people: tuple[Person, ...]
    """The people at the end of the trial. `at_first` is set only if the agent was told of the change."""
    untold: tuple[str, ...] = ()
    """What the agent needed to know and never asked, such as "Mei's diet"."""
    calls: dict[str, int] = Field(default_factory=dict)
    """For each tool, how many different people, venues or places its successful calls were about."""
    shown: tuple[Venue, ...] = ()
    """Every venue that a tool told the agent about."""
    unseen: tuple[Venue, ...] = ()
    """The other venues that belong to a best possible choice."""
