from collections import Counter

from bakeoff.core.experiment import Selection
from bakeoff.core.record import fingerprint
from bakeoff.datasets.load import load
from bakeoff.tools.venues.city import city
from bakeoff.tools.venues.geo import metres
from bakeoff.tools.venues.merit import Needs, best_choice, merit, worth
from bakeoff.tools.venues.scenario import Scenario


def cases(seed=0, **labels):
    return load(Selection(datasets=["venues"], seed=seed, labels={k: [v] for k, v in labels.items()})).cases


def people(case):
    return Scenario.model_validate(case.environment["venues"]).people


def test_the_first_180_cases_are_20_scenarios_of_every_size_in_nine_conditions():
    first = [case.labels for case in cases()[:180]]
    assert list(Counter((each["information"], each["guidance"]) for each in first).values()) == [20] * 9
    assert {int(each["size"]) for each in first} == set(range(1, 11))


def test_labels_pick_the_size_and_the_diet():
    [case] = cases(size="4", diet="vegan", information="adaptive", guidance="goal")
    assert (len(people(case)), {person.diet for person in people(case)} - {None}) == (4, {"vegan"})


def test_twins_end_with_the_same_needs_and_only_the_centralized_prompt_tells_them():
    twins = cases(scenario="2")
    assert len({Needs.of(people(case)) for case in twins}) == 1
    for case in twins:
        told = [person.address in case.prompt for person in people(case)]
        assert told == [case.labels["information"] == "centralized"] * 5
        assert any(person.at_first for person in people(case)) == (case.labels["information"] == "adaptive")
        assert ("search_nearby" in case.prompt) == (case.labels["guidance"] == "steps")


def test_no_two_tasks_pair_up_across_conditions_or_seeds():
    keys = [case.key for seed in (0, 1) for case in cases(seed)]
    assert len(set(keys)) == len(keys) == 1260


def test_a_seed_always_gives_the_same_cases_and_city():
    """Or stored runs would no longer pair with new ones, and a resumed run would meet another map."""
    world = [venue.model_dump_json() for venue in city(0).venues]
    assert fingerprint([case.key for case in cases()], world) == "269f4c27ef5423fe"


def test_no_short_cut_finds_the_best_choice_on_the_whole_map():
    venues = city(0).venues
    for case in cases(information="adaptive", guidance="goal"):
        needs, at_first = Needs.of(people(case)), Needs.of([person.before() for person in people(case)])
        best = best_choice([merit(venue, needs) for venue in venues], 3)
        cuts = [
            sorted(venues, key=lambda venue: metres(needs.middle, venue.point))[:3],
            sorted(venues, key=lambda venue: -venue.rating)[:3],
            [each.venue for each in best_choice([merit(venue, at_first) for venue in venues], 3)],
        ]
        assert [each.fit for each in best] == [2, 2, 2]
        assert max(worth([merit(venue, needs) for venue in cut]) for cut in cuts) < 0.95 * worth(best)
