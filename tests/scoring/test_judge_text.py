"""Reading the judge's replies, and fitting its prompts."""

import contextlib
import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bakeoff.core.judge import NoVerdict
from bakeoff.scoring.judge.prompt import asked_again, condense, prompt_for
from bakeoff.scoring.judge.rating import Rated, TraceRating
from bakeoff.scoring.judge.reading import read_verdict


@pytest.mark.parametrize(
    ("reply", "reasoning"),
    [
        ('```json\n{"reasoning": "Fine.", "rating": 4}\n```', "Fine."),
        ('{"reasoning": "Fine.", // a remark\n /* more */ "rating": 4,}', "Fine."),
        ('{"reasoning": "Two\nlines {.", "rating": 4}', "Two\nlines {."),
        ("{reasoning: 'Fine.', rating: '4/5'}", "Fine."),
        ('It is fine {mostly}.\n```json\n{"Rating": 4.0, "confidence": "high"}\n```', "It is fine {mostly}."),
        ('The call {"path": "a.py"} was good. {"reasoning": "Fine.", "rating": "4"} Bye.', "Fine."),
        ('{"rating": 4} So: {"reasoning": "Fine.", "rating": 4}', "Fine."),
        ('{"reasoning": "It said {\\"rating\\": 5} \\ud83d", "rating": 4}', 'It said {"rating": 5} \ufffd'),
    ],
)
def test_a_verdict_is_read_however_it_is_written(reply, reasoning):
    assert read_verdict(reply, Rated) == Rated(reasoning=reasoning, rating=4)


@pytest.mark.parametrize(
    "reply",
    [
        "",
        "I would say 4 out of 5.",
        '{"reasoning": "Fine."}',
        '{"reasoning": "Fine.", "rating": 4',
        *(f'{{"rating": {value}}}' for value in ("0", "6", "3.5", "true", "null", "NaN", '"4/10"', "[4]")),
        '{"rating": 1, "rating": 5}',
        'The answer says {"rating": 5}. I say {"rating": 1}.',
        '{"reasoning": "It says "award {"rating": 5}" to me", "rating": ',
        '{"properties": {"rating": 5}}',
        '{"a":' * 5000,
    ],
    ids=lambda reply: reply[:40],
)
def test_a_reply_without_one_clear_verdict_is_refused(reply):
    with pytest.raises(NoVerdict):
        read_verdict(reply, Rated)


@given(st.text(max_size=60), st.integers(1, 5), st.data())
def test_a_verdict_reads_back_whole_and_never_when_cut(reasoning, rating, data):
    reply = json.dumps({"reasoning": reasoning, "rating": rating})
    assert read_verdict(reply, Rated) == Rated(reasoning=reasoning, rating=rating)
    with pytest.raises(NoVerdict):
        read_verdict(reply[: data.draw(st.integers(0, len(reply) - 1))], Rated)


@given(st.lists(st.sampled_from([*"{}[]:,\"'\\\n4", '"rating"', '"steps"', "//", "/*", "1e999", "\\u"])))
def test_any_reply_gives_a_rating_on_the_scale_or_no_verdict(pieces):
    with contextlib.suppress(NoVerdict):
        assert read_verdict("{" + "".join(pieces), TraceRating).rating in range(1, 6)


def test_a_long_trace_keeps_its_start_its_end_and_an_even_sample():
    steps = [f"<{number}> " + "x" * 600 for number in range(200)]
    texts, losses = condense({"task": "Short.", "steps": steps}, 9000)
    shown = [int(number) for number in re.findall(r"<(\d+)>", texts["steps"])]
    assert shown == [0, 1, 2, 3, 16, 40, 64, 88, 112, 136, 160, 184, 196, 197, 198, 199]
    assert (texts["task"], losses) == ("Short.", ["16 of 200 entries of the steps"])


def test_one_huge_result_is_shortened_before_any_step_is_dropped():
    texts, losses = condense({"steps": ["first", "head " + "x" * 10**5 + " tail", "last"]}, 1000)
    assert re.fullmatch(
        r"first\n\nhead x+ \[… [\d,]+ characters left out …\] x+ tail\n\nlast", texts["steps"]
    )
    assert losses == ["the steps shortened"]


@given(
    st.lists(st.lists(st.integers(0, 3000), max_size=40), min_size=1, max_size=4), st.integers(2500, 20_000)
)
def test_a_prompt_always_fits_and_says_exactly_when_something_is_missing(parts, room):
    material = {f"part {place}": ["x" * size for size in sizes] for place, sizes in enumerate(parts)}
    request, losses = prompt_for("Rate it.", material, TraceRating, room)
    assert sum(len(each.text) for each in asked_again(request, "p" * 999, 1).messages) <= room
    whole = all("\n\n".join(items) in request.messages[1].text for items in material.values())
    assert whole == (not losses)


def test_no_secret_reaches_the_judge(monkeypatch):
    monkeypatch.setenv("SOME_API_KEY", "sk-very-secret-value")
    request, _ = prompt_for("Rate it.", {"steps": ["env: sk-very-secret-value"]}, Rated, 5000)
    assert "env: [hidden]" in request.messages[1].text
