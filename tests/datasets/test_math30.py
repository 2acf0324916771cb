import math
from fractions import Fraction as F

import pytest

from bakeoff.core.experiment import Selection
from bakeoff.datasets.load import load

COMPUTED = {
    "ferry": 46 + 38,
    "library shelf": 92 - 37,
    "leeks": 7 * 14,
    "coach": F(72, 8),
    "kite": 50 - 18 - 5,
    "tram": 23 - 9 + 16,
    "potter": 6 * 9 - 4,
    "aunt": 3 * 12 - 12,
    "rope": F(135, 5),
    "hen house": F(19 + 29, 6),
    "posters": 43 * 68 - 157,
    "A tent": 240 * F(85, 100) + 12,
    "cyclist": 3 * 24 + 2 * 17,
    "theatre": 128 * 17 + 74 * 9,
    "A tank": 960 * F(5, 8) * F(3, 4),
    "Noor": 5 * 82 - (78 + 85 + 91 + 69),
    "school trip": math.ceil((317 + 26) / 48),
    "notebooks": 50 - 3 * F("4.75") - 6 * F("0.85"),
    "fence": (2 * (86 + 47) - 4) * 13,
    "stamps": F(1092, 5 + 8) * (8 - 5),
    "A mill": (386 - 19) * 14 * 3 - 386 * 27 - 1875,
    "residents": 48000 * F("1.15") * F("0.95") * F("1.1"),
    "pool": (1 - F(4, 12) - F(4, 18)) * 18,
    "stations": 84 * (2 + F(837 - 2 * 84, 84 + 139)),
    "museum": next(reduced for reduced in range(438) if 10 * reduced + 17 * (437 - reduced) == 6071),
    "welder": (38 * 28 + (47 - 38) * 28 * F(3, 2)) * F("0.78"),
    "chemist": (36 * F("0.25") + 24 * F("0.7")) / F("0.2") - 36 - 24,
    "A hall": (sum(23 + 3 * row for row in range(34)) - 178) * 16,
    "power company": 350 * F("0.18") + 400 * F("0.24") + (1137 - 750) * F("0.31") + F("14.5"),
    "trader": next(start for start in range(9999) if (start * F(2, 3) - 240) * F(3, 5) - 90 == 1326),
}


@pytest.mark.parametrize(("subject", "computed"), COMPUTED.items())
def test_each_answer_is_the_computed_one(subject, computed):
    (case,) = [case for case in load(Selection()).cases if subject in case.prompt]
    assert F(case.expected) == computed


def test_difficulties_take_turns_and_every_case_is_ready_to_run():
    cases = load(Selection()).cases
    assert len(cases) == len(COMPUTED)
    assert [case.labels["difficulty"] for case in cases] == ["easy", "medium", "hard"] * 10
    assert all(case.steps and "ANSWER:" in case.instructions for case in cases)
    assert all(case.environment == {"calculator": {}} for case in cases)
