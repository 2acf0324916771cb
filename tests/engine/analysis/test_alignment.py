"""Two trials aligned."""

from bakeoff.engine.analysis.alignment import align
from tests.bench import calculate


def facing(alignment):
    return [tuple(step and step.text for step in row) for row in alignment.rows[1:]]


async def test_trials_that_did_the_same_have_no_difference_whatever_their_timing_and_spacing(bench):
    bench.server.script(calculate("6*7"), "ANSWER: 42", calculate("6*7"), "ANSWER:   42\n")
    alignment = align(await bench.trial("react"), await bench.trial("react"))
    assert len(alignment.rows) == 4
    assert alignment.first_difference is None


async def test_a_detour_leaves_a_gap_and_the_steps_after_it_face_each_other_again(bench):
    bench.server.script(
        calculate("6+7"), calculate("6*7"), "So\nANSWER: 42", calculate("6*7"), "So\nANSWER: 41"
    )
    alignment = align(await bench.trial("react"), await bench.trial("react"))
    detour, call = 'calculator {"expression": "6+7"}', 'calculator {"expression": "6*7"}'
    assert alignment.first_difference == 1
    assert facing(alignment) == [
        (detour, None),
        ("13", None),
        (call, call),
        ("42", "42"),
        ("So", "So"),
        ("ANSWER: 42", "ANSWER: 41"),
    ]
