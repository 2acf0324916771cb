"""The `venues` environment: a map, and people who may have to be asked."""

from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager

from pydantic import JsonValue

from bakeoff.core.environment import Environment, EnvironmentContext, Tool
from bakeoff.core.errors import ProviderError, UserError
from bakeoff.tools.venues.map_tools import DETAILS, EVIDENCE, SEARCH, MapTools, open_map_tools
from bakeoff.tools.venues.merit import Needs, best_choice, best_rated, merit, nearest
from bakeoff.tools.venues.people import MESSAGE, People
from bakeoff.tools.venues.places import Venue
from bakeoff.tools.venues.scenario import NAME, Evidence, Person, Scenario


class Venues(Environment):
    def __init__(
        self, scenario: Scenario, map: MapTools, candidates: Sequence[Venue], context: EnvironmentContext
    ) -> None:
        self._scenario, self._map, self._candidates = scenario, map, candidates
        self._people = People(scenario.people if scenario.messaging else (), context)
        tools = [
            self._with_news(each) if each.spec in (SEARCH, DETAILS, EVIDENCE) else each for each in map.tools
        ]
        super().__init__([self._people.tool, *tools] if scenario.messaging else tools)

    def _with_news(self, tool: Tool) -> Tool:
        """Append people's changes of mind to the tool's result, so that the agent need not ask again."""

        async def call(arguments: dict[str, JsonValue]) -> str:
            return "\n".join([await tool.call(arguments), *self._people.news()])

        return Tool(tool.spec, call)

    async def evidence(self) -> dict[str, JsonValue]:
        if not self._scenario.people:
            return {}
        conversations = self._people.conversations.values()
        people = tuple(each.person for each in conversations) or self._scenario.people
        calls = {name: len(subjects) for name, subjects in self._map.used.items()}
        evidence = Evidence(
            people=people,
            untold=tuple(self._people.untold()),
            calls=calls | {MESSAGE.name: sum(each.written_to for each in conversations)},
            shown=tuple(self._map.shown.values()),
            unseen=tuple(venue for venue in self._best(people) if venue.id not in self._map.shown),
        )
        return {NAME: evidence.model_dump(mode="json", exclude_defaults=True)}

    def _best(self, people: Sequence[Person]) -> list[Venue]:
        """The best venues both after and before any change of mind, so the scorer can tell if one was missed."""
        venues = ({venue.id: venue for venue in self._candidates} | self._map.shown).values()
        best: dict[str, Venue] = {}
        for needs in dict.fromkeys([Needs.of(people), Needs.of([person.before() for person in people])]):
            merits = [merit(venue, needs) for venue in venues]
            for choose in (best_choice, best_rated, nearest):
                best |= {each.venue.id: each.venue for each in choose(merits, self._scenario.wanted)}
        return list(best.values())


@asynccontextmanager
async def open_venues(
    settings: Mapping[str, JsonValue], context: EnvironmentContext
) -> AsyncIterator[Environment]:
    scenario = Scenario.model_validate(settings)
    groups = (scenario.people, [person.before() for person in scenario.people])
    async with open_map_tools(scenario.map) as tools:
        # Fetch the candidates now, so that a failing map service is found before the agent spends anything.
        try:
            middles = dict.fromkeys(Needs.of(group).middle for group in groups if group)
            candidates = [venue for middle in middles for venue in await tools.map.candidates(middle)]
        except ProviderError as error:
            raise UserError(str(error)) from None
        yield Venues(scenario, tools, candidates, context)
