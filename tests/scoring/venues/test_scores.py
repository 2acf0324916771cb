import re
from itertools import combinations

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bakeoff.core.case import Case
from bakeoff.core.trial import Trial
from bakeoff.scoring.venues.facts import read_choice
from bakeoff.scoring.venues.scorer import VenueScorer
from bakeoff.tools.venues.geo import Point, moved
from bakeoff.tools.venues.merit import Merit, Needs, best_choice, merit, worth
from bakeoff.tools.venues.places import Venue
from tests.conftest import ROOT

MIDDLE = Point(0, 0)
EXAMPLE = (ROOT / "docs/reference/venues.md").read_text().partition("### An example")[2].partition("\n## ")[0]
ROWS = [[cell.strip(" `") for cell in line.split("|")[1:-1]] for line in re.findall(r"^\|.*", EXAMPLE, re.M)]
VENUES = {row[0]: row for row in ROWS if re.fullmatch(r"v\d+", row[0])}


def venue(id):
    _, rating, reviews, minutes, dishes, *_ = VENUES[id]
    place = moved(MIDDLE, 0, (int(minutes) - 0.5) * 80 / 1.3)
    return Venue(
        id=id,
        name=f"Inn {id[1:]}x",
        point=place,
        rating=rating,
        reviews=reviews,
        diets={"vegan": min(2, int(dishes))},
    )


async def scored(answer, status="ok", kind="city"):
    people = [{"name": "Mei", "address": "", "point": MIDDLE, "diet": "vegan"}]
    required = {"send_message": 2, "find_middle_point": 1, "search_nearby": 1, "place_details": 3}
    case = Case(id="1", prompt="", environment={"venues": {"map": {"kind": kind}, "required": required}})
    *shown, unseen = (venue(id).model_dump(mode="json") for id in VENUES)
    calls = required | {"search_nearby": 2, "place_details": 1}
    evidence = {"people": people, "shown": shown, "unseen": [unseen], "calls": calls}
    trial = Trial(case="1", contender="a", status=status, answer=answer).model_copy(
        update={"evidence": {"venues": evidence}}
    )
    return {score.name: score for score in await VenueScorer().score(case, trial)}


async def test_every_score_matches_the_example_in_the_manual():
    for id, row in VENUES.items():
        own = merit(venue(id), Needs(MIDDLE, ("vegan",)))
        assert own[:3] == pytest.approx([float(cell) for cell in row[5:]])
    scores = await scored(re.search(r"`(ANSWER: .*?)`", EXAMPLE)[1])
    stated = {row[0]: row[2] for row in ROWS if row[0] in scores}
    assert stated == {name: score.label or f"{score.value:.3f}" for name, score in scores.items()}


async def test_a_poor_search_does_not_lower_the_bar():
    scores = await scored("ANSWER: v101, v102, v104")
    assert (scores["combined_vs_found"].value, scores["cause"].label) == (1, "poor search")
    assert scores["combined_vs_best"].value < 1


async def test_a_trial_without_an_answer_scores_nothing_whatever_it_had_written():
    scores = await scored("ANSWER: v101, v102, v104", status="limit")
    assert {name for name, score in scores.items() if score.value} == {"tool_compliance"}
    assert (scores["combined_vs_best"].value, scores["cause"].label) == (0, "limit")


async def test_without_ratings_combined_says_what_it_covers():
    scores = await scored("ANSWER: v101, v102, v103", kind="osm")
    assert scores["rating_quality"].state == "not_applicable"
    assert scores["combined"].details == {"covers": ["proximity", "restrictions"]}
    assert scores["combined"].value == pytest.approx((scores["proximity"].value * 0.5) ** 0.5)


async def test_another_kind_of_trial_is_not_applicable():
    scores = await VenueScorer().score(
        Case(id="1", prompt="6*7"), Trial(case="1", contender="a", status="ok")
    )
    assert {score.state for score in scores} == {"not_applicable"}


@given(
    st.lists(st.tuples(st.floats(1, 5), st.integers(0, 10), st.integers(0, 2)), max_size=12), st.booleans()
)
def test_the_best_choice_is_the_one_that_trying_every_choice_finds(rows, rated):
    merits = [Merit(rating if rated else 3.0, points, fit, None) for rating, points, fit in rows]
    most = max(worth(choice, rated) for choice in combinations(merits, min(3, len(merits))))
    assert worth(best_choice(merits, 3), rated) == pytest.approx(most)


NAMES = ["Copper Ladle", "Fish & Chips, Inc.", "Café Rio", "Rio", "Subway", "Subway"]
SHOWN = [Venue(id=f"v{number}", name=name, point=MIDDLE) for number, name in enumerate(NAMES, 101)]


@pytest.mark.parametrize(
    ("answer", "read", "complete"),
    [
        ("I ruled out v104.\nANSWER: v101, v102 and v103.", "v101 v102 v103", True),
        ("**ANSWER:** **V101** (4.6, 212 reviews), `v102`, __v103__", "v101 v102 v103", True),
        ("ANSWER:\n1. v101 Copper Ladle\n\n2. v102\n3. v103\n\nv104 came close.", "v101 v102 v103", True),
        ("ANSWER:\nv101\nv102\nv103", "v101 v102 v103", True),
        ("ANSWER:\nCopper Ladle\nRio\nCafé Rio", "v101 v104 v103", True),
        ("ANSWER: these three:\n  - v101, near v104\n  - v102\n  - v103", "v101 v102 v103", True),
        ("ANSWER:\n1. v101\n   - better than v104\n2. v102\n- Rated 4.5\n3. v103", "v101 v102 v103", True),
        ("ANSWER: my choice is\nv101, v102, v103", "v101 v102 v103", True),
        ("ANSWER: v101, v102, v103\n- v104 is too far", "v101 v102 v103", True),
        ("ANSWER: v101, v102\n- v104 is too far", "v101 v102", False),
        ('ANSWER: ["v101", "v102", "v103"]', "v101 v102 v103", True),
        ("ANSWER: 101, 102, 103", "v101 v102 v103", True),
        ("ANSWER: cafe rio, Fish and Chips Inc, Copper Ladle", "v103 v102 v101", True),
        ("ANSWER: v101, v102, v103\nNo, wait.\nANSWER: v104, v105, v106", "v104 v105 v106", True),
        ("<think>ANSWER: v104</think>ANSWER: v101, v102, v103", "v101 v102 v103", True),
        ("ANSWER: v101, v101, Copper Ladle", "v101", False),
        ("ANSWER: v101, v102, Subway", "v101 v102", False),
        ("ANSWER: v101, v102, v103, v104", "v101 v102 v103", False),
        ("ANSWER: v999, v101, v102, v103", "v101 v102", False),
        ("v101, v102, v103 are near.\nANSWER: Chez Moi, The Ritz, Luigi's", "", False),
        ("Go to v101, v102 or v103.", "v101 v102 v103", False),
        ("I saw v101, v102, v103 and v104.", "", False),
        ('{"name": "place_details", "arguments": {"venue_id": "v101"}}', "", False),
        ('place_details(venue_id="v101")', "", False),
        ("ANSWER:\n1. v101 (better than v104)\n2. v102\n3. v103", "v101 v102 v103", True),
        ("ANSWER:\n- v101, better than v104\n- v102\n- v103", "v101 v102 v103", True),
        ("ANSWER:\n- v101, v102, v103\n- v104 is too far", "v101 v102 v103", True),
        ("ANSWER: v101, v102, v103 (v104 was too far)", "v101 v102 v103", True),
        ("ANSWER: v101, v102, v103. v104 was too far.", "v101 v102 v103", True),
        ("ANSWER: v101, v102 (Rio was too far)", "v101 v102", False),
        ("ANSWER: Subway (v105), Subway (id: v106, 4.5), Rio (v104 at 4.1)", "v105 v106 v104", True),
    ],
)
def test_an_answer_is_read_as_models_write_it(answer, read, complete):
    choice = read_choice(answer, SHOWN, 3)
    assert ([each.id for each in choice.venues], choice.fault is None) == (read.split(), complete)


@pytest.mark.parametrize(
    "answer", ["ANSWER: v101, Chez Moi and v102 (4.5, near)", "ANSWER:\n- v101\n- Chez Moi\n- v102"]
)
def test_a_name_that_no_tool_showed_is_invented(answer):
    choice = read_choice(answer, SHOWN, 3)
    assert (len(choice.venues), choice.invented) == (2, ("Chez Moi",))


@given(
    st.lists(st.sampled_from(["ANSWER:", "\n", ", ", " ", "- ", "v101", "v102", "v103", "v9", "104", *NAMES]))
)
def test_no_answer_earns_for_more_than_three_venues_or_for_one_twice(parts):
    choice = read_choice("".join(parts), SHOWN, 3)
    assert len({each.id for each in choice.venues}) == len(choice.venues) <= 3
    assert choice.fault or len(choice.venues) == 3
