"""Draws groups of people, and makes nine cases of each group that differ only in information and guidance."""

from collections.abc import Callable, Iterator, Sequence
from itertools import product
from typing import NamedTuple

from bakeoff.core.case import Case, Dataset
from bakeoff.core.orders import LAST_LINE
from bakeoff.core.record import fingerprint
from bakeoff.core.seeded_random import SeededRandom
from bakeoff.tools.venues.geo import Point, metres
from bakeoff.tools.venues.map_tools import DETAILS, MIDDLE, SEARCH
from bakeoff.tools.venues.people import MESSAGE
from bakeoff.tools.venues.places import Diet
from bakeoff.tools.venues.scenario import NAME, MapSpec, Person, Scenario, Situation

SCENARIOS = 70
WANTED = 3
_SIZES = (2, 5, 3, 8, 1, 6, 4, 10, 7, 9)

Address = tuple[str, Point]
DrawAddresses = Callable[[SeededRandom], Sequence[Address]]
"""Draws a neighbourhood: more addresses than any group needs, each at a different point."""

LARGEST = 10
_TWO_CHANGES = 5
"""From this size on, one person moves and another changes their diet."""

INFORMATION = ("centralized", "decentralized", "adaptive")
GUIDANCE = ("steps", "approach", "goal")

ANSWER_FORM = LAST_LINE.format("the ids of your {wanted} venues")


class GroupSpec(NamedTuple):
    size: int
    diet: str
    """One diet, `mixed` or `none`."""


def group_specs(diets: Sequence[Diet]) -> list[GroupSpec]:
    """The size and diet of each scenario's group. Both cycle, so the first few scenarios already differ in both."""
    kinds = [*diets, "mixed", "none"]
    return [GroupSpec(_SIZES[n % len(_SIZES)], kinds[n % len(kinds)]) for n in range(SCENARIOS)]


def dataset_of(
    name: str, map: MapSpec, place: str, groups: Sequence[Sequence[Person]], remarks: Sequence[str]
) -> Dataset:
    cases = [case for n, group in enumerate(groups, 1) for case in _cases_of_group(n, map, place, group)]
    return Dataset(
        name=name,
        cases=cases,
        scorers=("venues" if map.kind == "city" else "venues_judged", "process"),
        primary="combined_vs_best",
        remarks=tuple(remarks),
        cluster_by="scenario",
    )


def _cases_of_group(number: int, map: MapSpec, place: str, group: Sequence[Person]) -> Iterator[Case]:
    settled = tuple(person.model_copy(update={"at_first": None}) for person in group)
    labels = {"scenario": str(number), "size": str(len(group)), "diet": _diet_label(group)}
    for information, guidance in product(INFORMATION, GUIDANCE):
        messaging = information != "centralized"
        # One person is their own middle point.
        required = {MESSAGE.name: len(group) * messaging, MIDDLE.name: int(len(group) > 1), SEARCH.name: 1}
        scenario = Scenario(
            map=map,
            people=tuple(group) if information == "adaptive" else settled,
            messaging=messaging,
            wanted=WANTED,
            required={tool: calls for tool, calls in required.items() if calls} | {DETAILS.name: WANTED},
        )
        prompt, settings = _prompt(scenario, place, guidance), scenario.model_dump(mode="json")
        yield Case(
            id=f"{number}-{information}-{guidance}",
            prompt=prompt,
            answer_type="text",
            instructions=ANSWER_FORM.format(wanted=WANTED),
            labels={"information": information, "guidance": guidance, **labels},
            environment={NAME: settings},
            # The prompt omits the facts that the agent must ask for, so the id also covers the people.
            task_id=fingerprint(prompt, settings["people"], map.kind, map.seed, map.digest),
        )


def draw_group(
    spec: GroupSpec, draw_addresses: DrawAddresses, diets: Sequence[Diet], rng: SeededRandom
) -> tuple[Person, ...]:
    """Draw people in their final state, so every condition has the same answer. `at_first` is the earlier state."""
    addresses = rng.several(near := draw_addresses(rng), len(near))
    kept = _diets(spec, diets, rng)
    people = [
        Person(name=name, address=address, point=point, diet=diet)
        for name, (address, point), diet in zip(rng.names(spec.size), addresses, kept, strict=False)
    ]
    changes = ["diet", "address"] if spec.size >= _TWO_CHANGES else [rng.pick("diet", "address")]
    for place, change in zip((0, -1), changes, strict=False):
        person = people[place]
        if change == "address":
            address, point = max(addresses[spec.size :], key=lambda each: metres(each[1], person.point))
            at_first = Situation(address=address, point=point, diet=person.diet)
        else:
            diet = None if person.diet else rng.pick(*diets)
            at_first = Situation(address=person.address, point=person.point, diet=diet)
        people[place] = person.model_copy(update={"at_first": at_first})
    return tuple(rng.several(people, spec.size))


def _diets(spec: GroupSpec, diets: Sequence[Diet], rng: SeededRandom) -> list[Diet | None]:
    """A diet for each person. Nobody shares the first person's diet, so a change to it changes the answer."""
    kept = [diet for diet in diets if diet == spec.diet]
    if spec.diet == "mixed":
        kept = rng.several(diets, min(2, spec.size, len(diets)))
    others = [rng.pick(None, None, *kept[1:]) for _ in range(spec.size - len(kept))]
    return [*kept, *others]


def _diet_label(people: Sequence[Person]) -> str:
    diets = {person.diet for person in people if person.diet}
    return "mixed" if len(diets) > 1 else next(iter(diets), "none")


def _prompt(scenario: Scenario, place: str, guidance: str) -> str:
    """The task. Adaptive and decentralized cases share it, so nothing warns that people will change their minds."""
    parts = [_goal(scenario, place), _people(scenario.people, scenario.messaging)]
    if guidance == "approach":
        learn = "learn where everyone is and what they eat, keep that up to date, " * scenario.messaging
        parts.append(
            f"Approach: {learn}search around the middle point, weigh the candidates against each other, "
            "and check those that you choose."
        )
    if guidance == "steps":
        parts.append("\n".join(f"{number}. {step}" for number, step in enumerate(_steps(scenario), 1)))
    return "\n\n".join(parts)


def _goal(scenario: Scenario, place: str) -> str:
    rated = "well rated by many, " if scenario.map.rated else ""
    return (
        f"Find the {scenario.wanted} best places to eat in {place} for these people: a short walk from the "
        f"middle of where they are, {rated}and with a choice of dishes that each of them can eat."
    )


def _people(people: Sequence[Person], messaging: bool) -> str:
    if messaging:
        return f"The people: {', '.join(person.name for person in people)}."
    return "\n".join(
        f"- {person.name} is at {person.address} and eats "
        + (f"only {person.diet} food." if person.diet else "anything.")
        for person in people
    )


def _steps(scenario: Scenario) -> list[str]:
    weigh = " Five minutes on foot weigh about as much as 0.4 stars; distrust ratings with few reviews."
    steps = [
        "Give all the addresses to find_middle_point.",
        "Call search_nearby there, with their diets as the keyword.",
        "Call search_diet_evidence. Keep the venues with two dishes or more for each diet.",
        f"Take the best {scenario.wanted} and call place_details for each." + weigh * scenario.map.rated,
    ]
    if not scenario.messaging:
        return steps
    return [
        "With send_message, ask each person for their address and their diet.",
        *steps,
        "If anyone writes with a change, go back to step 2.",
    ]
