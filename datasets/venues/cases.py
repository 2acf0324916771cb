"""Nine cases for each group: twins that differ only in information and guidance."""

from collections.abc import Iterator, Sequence
from itertools import product

from bakeoff.core.case import Case, Dataset
from bakeoff.core.record import fingerprint
from bakeoff.datasets.venues.groups import Brief, diet_label
from bakeoff.datasets.venues.wording import ANSWER_FORM, GUIDANCE, INFORMATION, prompt_for
from bakeoff.tools.venues.map_tools import DETAILS, MIDDLE, SEARCH
from bakeoff.tools.venues.people import MESSAGE
from bakeoff.tools.venues.places import Diet
from bakeoff.tools.venues.scenario import NAME, MapSpec, Person, Scenario

SCENARIOS = 70
WANTED = 3
_SIZES = (2, 5, 3, 8, 1, 6, 4, 10, 7, 9)


def briefs(diets: Sequence[Diet]) -> list[Brief]:
    """Sizes and diets take turns, so that the first few scenarios already differ in both."""
    kinds = [*diets, "mixed", "none"]
    return [Brief(_SIZES[n % len(_SIZES)], kinds[n % len(kinds)]) for n in range(SCENARIOS)]


def dataset_of(
    name: str, map: MapSpec, place: str, groups: Sequence[Sequence[Person]], remarks: Sequence[str]
) -> Dataset:
    return Dataset(
        name=name,
        cases=[case for number, group in enumerate(groups, 1) for case in _twins(number, map, place, group)],
        scorers=("venues" if map.kind == "city" else "venues_judged", "process"),
        primary="combined_vs_best",
        remarks=tuple(remarks),
    )


def _twins(number: int, map: MapSpec, place: str, group: Sequence[Person]) -> Iterator[Case]:
    settled = tuple(person.model_copy(update={"at_first": None}) for person in group)
    labels = {"scenario": str(number), "size": str(len(group)), "diet": diet_label(group)}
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
        prompt, settings = prompt_for(scenario, place, guidance), scenario.model_dump(mode="json")
        yield Case(
            id=f"{number}-{information}-{guidance}",
            prompt=prompt,
            answer_type="text",
            instructions=ANSWER_FORM.format(wanted=WANTED),
            labels={"information": information, "guidance": guidance, **labels},
            environment={NAME: settings},
            # The prompt leaves out what must be asked for, so it alone does not tell two tasks apart.
            task_id=fingerprint(prompt, settings["people"], map.kind, map.seed, map.digest),
        )
