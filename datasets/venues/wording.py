"""What the agent is told. Conditions differ only in what they must."""

from collections.abc import Sequence

from bakeoff.tools.venues.scenario import Person, Scenario

INFORMATION = ("centralized", "decentralized", "adaptive")
GUIDANCE = ("steps", "approach", "goal")

ANSWER_FORM = (
    "End your reply with a line that starts with ANSWER: and then gives the ids of your {wanted} venues."
)

_APPROACH = (
    "Approach: {learn}search around the middle point, weigh the candidates against each other, and check "
    "those that you choose."
)
_LEARN = "learn where everyone is and what they eat, keep that up to date, "


def prompt_for(scenario: Scenario, place: str, guidance: str) -> str:
    """Adaptive cases read like decentralized ones: people give no warning that they will change their minds."""
    parts = [_goal(scenario, place), _people(scenario.people, scenario.messaging)]
    if guidance == "approach":
        parts.append(_APPROACH.format(learn=_LEARN if scenario.messaging else ""))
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
