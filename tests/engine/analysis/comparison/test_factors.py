"""The ranking of a sweep, and what each of its factors changes."""

import random
from itertools import product

import pytest

from bakeoff.core.errors import UserError
from bakeoff.core.trial import Contender
from bakeoff.engine.analysis.comparison import compare
from bakeoff.engine.analysis.comparison.tables import details, summary
from tests.engine.analysis.comparison.staging import case, stage


def sweep(store, score, n=40, **fields):
    """`score(prompt, heat, case)` gives each attempt of a two-by-two sweep."""
    cells = {f"{prompt},{heat}": (prompt, heat) for prompt, heat in product(("short", "careful"), "01")}
    contenders = [
        Contender(label=label, agent="cot", factors={"agent": "cot", "prompt": prompt, "temperature": heat})
        for label, (prompt, heat) in cells.items()
    ]
    results = {label: [score(*cell, at) for at in range(n)] for label, cell in cells.items()}
    return stage(store, results, contenders=contenders, **fields).id


def careful_helps(prompt, heat, at):
    return int(at < (30 if prompt == "careful" else 10) + (heat == "1"))


def test_a_sweep_is_ranked_and_each_factor_gets_its_effect(store):
    found = compare(store, [sweep(store, careful_helps)])
    assert (found.ranking, found.tied_with_best) == (
        ("careful,1", "careful,0", "short,1", "short,0"),
        ("careful,0",),
    )
    assert [row[0].split()[0] for row in summary(found).rows] == ["1.", "2=", "3.", "4."]
    prompt, heat = found.factors
    [effect] = prompt.effects
    assert (effect.a, effect.difference, effect.verdict) == ("careful", 0.5, "better")
    assert 0 < effect.low < 0.5 < effect.high
    assert prompt.sentence.startswith("prompt: careful beats short by 50 points (95%: ")
    assert heat.sentence == "temperature: no clear effect."
    grid = next(table for table in details(found) if table.title == "By prompt and temperature")
    assert [[cell[:3] for cell in row] for row in grid.rows] == [["sho", "25%", "28%"], ["car", "75%", "78%"]]


def test_by_takes_a_factor_alone_or_with_a_label(store):
    cases = [case(at, labels={"half": "first" if at < 20 else "second"}) for at in range(40)]
    run = sweep(store, careful_helps, cases=cases)
    cells = compare(store, [run], by=["prompt"]).grid.cells
    assert [(each.values, each.accuracy) for each in cells] == [
        (("short",), pytest.approx(0.2625)),
        (("careful",), pytest.approx(0.7625)),
    ]
    both = compare(store, [run], by=["prompt", "half"])
    assert both.breakdown.groups[0].contenders["prompt=careful"].accuracy == 1
    assert "By half" in [table.title for table in details(both)]
    with pytest.raises(UserError, match="Did you mean 'prompt'"):
        compare(store, [run], by=["promt"])


def test_cases_after_a_contender_stopped_do_not_count(store):
    def score(prompt, heat, at):
        return None if (prompt, heat) == ("short", "0") and at >= 10 else careful_helps(prompt, heat, at)

    prompt = compare(store, [sweep(store, score)]).factors[0]
    assert [(effect.n, effect.difference) for effect in prompt.effects] == [(10, 0)]
    assert prompt.sentence == "prompt: no clear effect on the 10 cases that all tried."


def test_many_contenders_are_each_shown_against_one(store):
    results = {f"cot,level={level}": [int(at < 4 * level) for at in range(40)] for level in range(9)}
    run = stage(store, results).id
    for against, reference, first, last in [
        (None, 8, ["cot,level=7", "too close", "40", "-10"], ["cot,level=0", "worse", "40", "-80"]),
        ("0", 0, ["cot,level=8", "better", "40", "+80"], ["cot,level=1", "too close", "40", "+10"]),
    ]:
        tables = {each.title: each for each in details(compare(store, [run], against=against))}
        rows = [[*row[:3], row[3][:3]] for row in tables[f"Each against cot,level={reference}"].rows]
        assert (len(rows), rows[0], rows[-1]) == (8, first, last)


def test_no_effect_is_claimed_that_errors_could_undo(store):
    def score(prompt, heat, at):
        return int(prompt == "careful") if at < 15 else "error" if prompt == "careful" else 1

    [effect] = compare(store, [sweep(store, score)]).factors[0].effects
    assert (effect.p < 0.001, effect.verdict) == (True, "too close to call")


def test_factors_that_change_nothing_are_rarely_said_to(store):
    chance = random.Random(0)
    runs = [sweep(store, lambda *_: int(chance.random() < 0.5), n=20) for _ in range(30)]
    claims = [each for run in runs for each in compare(store, [run]).factors if "beats" in each.sentence]
    assert len(claims) <= 3
