"""Each problem is solved again from the numbers in its text alone, where possible by search or simulation."""

import re
from collections import Counter
from fractions import Fraction as F
from itertools import count, islice

import pytest

from bakeoff.core.experiment import Selection
from bakeoff.core.record import fingerprint
from bakeoff.datasets.load import load


def first(test, start=0):
    return next(n for n in islice(count(start), 50_000) if test(n))


def after(percent, amount):
    return amount + amount * percent / 100


def two_prices(high, low, tickets, takings):
    return low * first(lambda cheap: cheap * low + (tickets - cheap) * high == takings)


def catching_up(speed, port, lead, faster):
    return port - faster * first(lambda hours: faster * hours == speed * (hours + lead))


def overtime(rate, normal, bonus, hours, tax, dues):
    return after(-tax, sum(rate if hour < normal else after(bonus, rate) for hour in range(hours))) - dues


def tariff(low, first_units, middle, next_units, high, fixed, used):
    return fixed + sum(([low] * first_units + [middle] * next_units + [high] * used)[:used])


def pumps(full, fast, slow, leak, fails):
    minutes = first(lambda minute: fast * min(minute, fails) + (slow - leak) * minute >= full)
    assert fast > slow and minutes > fails
    assert fast * fails + (slow - leak) * minutes == full
    return minutes


def blend(kilos, cheap, dear, mean):
    return kilos * cheap + dear * first(lambda more: kilos * cheap + more * dear == (kilos + more) * mean)


def path_around(length, width, path, paving, rail):
    strips = 2 * length * path + 2 * width * path + 4 * path * path
    return strips * paving + (2 * length + 2 * width + 8 * path) * rail


def three_shares(times, fewer, total, given):
    base = first(lambda one: one + one * times + (one * times - fewer) == total)
    assert given <= base
    return base * times - fewer + given


SOLVERS = {
    "two_days": lambda one, two: one + two,
    "given_away": lambda had, given: first(lambda now: now + given == had),
    "rows": lambda rows, each: sum([each] * rows),
    "packing": lambda things, holders: F(things, holders),
    "change": lambda one, two, paid: paid - (one + two),
    "car_park": lambda start, leave, arrive: start + arrive - leave,
    "more_than": lambda one, more: one + (one + more),
    "pages_left": lambda pages, daily, days: pages - sum([daily] * days),
    "saving": lambda cost, has, weekly: first(lambda weeks: has + weeks * weekly >= cost),
    "times_as_many": lambda few, times: few * times - few,
    "left_over": lambda things, each: things % each,
    "hire": lambda fee, hourly, hours: fee + sum([hourly] * hours),
    "stock": lambda had, boxes, each, sold: had - sold + sum([each] * boxes),
    "sale": lambda things, price, off, fee: things * after(-off, F(price)) + fee,
    "journey": lambda trip, hours, speed, later, slower: trip - hours * speed - later * slower,
    "market": lambda ones, price, twos, other, brought: brought - sum([price] * ones + [other] * twos),
    "of_the_rest": lambda kilos, sold, used: (rest := kilos - kilos * sold) - rest * used,
    "average": lambda rounds, mean, aim: first(lambda n: sum([mean] * rounds) + n == aim * (rounds + 1)),
    "whole_packs": lambda long, wide, covers, price: price * first(lambda n: n * covers >= long * wide),
    "machines": lambda few, made, hours, many, longer: made * F(many, few) * F(longer, hours),
    "ages": lambda times, years, total: times * first(lambda n: (n + years) + (n * times + years) == total),
    "fuel": lambda distance, litres, per, price: F(distance + distance, per) * litres * price,
    "playlist": lambda items, length, pause, welcome: welcome + sum(([length, pause] * items)[:-1]),
    "profit": lambda crates, cost, each, spoil, price, rent: (
        crates * (each * price - cost) - spoil * price - rent
    ),
    "backwards": lambda hotel, trains, food, gifts, left: (
        ((left + gifts) / (1 - food) + trains) / (1 - hotel)
    ),
    "growth": lambda start, up, down, added, last: (
        after(last, after(-down, after(up, F(start))) + added) - start
    ),
    "training": lambda aim, start, more, days: aim - sum(start + more * day for day in range(days)),
    "overtime": lambda rate, *rest: overtime(F(rate), *rest),
} | {one.__name__: one for one in (two_prices, catching_up, tariff, pumps, blend, path_around, three_shares)}


def solved(case):
    numbers = [F(text) for text in re.findall(r"\d+(?:[./]\d+)?", case.prompt)]
    numbers = [int(number) if number.denominator == 1 else number for number in numbers]
    if case.labels["kind"] == "ratio":
        total, *parts = numbers
        names = re.match(r"(\w+), (\w+) and (\w+)", case.prompt).groups()
        return F(total, sum(parts)) * parts[names.index(case.prompt.split()[-2])]
    return SOLVERS[case.labels["kind"]](*numbers)


def generated(**selection):
    return load(Selection(datasets=("wordproblems",), **selection)).cases


@pytest.mark.parametrize("seed", [0, 1, 2, 2**31 - 1])
def test_every_answer_follows_from_the_text_and_is_positive(seed):
    for case in generated(seed=seed):
        assert F(case.expected) == solved(case) > 0, case.prompt


def test_there_are_900_distinct_problems_of_36_kinds_and_the_first_36_differ_in_kind():
    cases = generated()
    assert len({case.prompt for case in cases}) == len({case.id for case in cases}) == 900
    assert set(Counter(case.labels["kind"] for case in cases).values()) == {25}
    assert len({case.labels["kind"] for case in cases[:36]}) == 36


def test_difficulties_take_turns_and_differ_in_steps():
    cases = generated()
    assert [case.labels["difficulty"] for case in cases] == ["easy", "medium", "hard"] * 300
    steps = [{case.steps for case in cases[start::3]} for start in range(3)]
    assert steps == [{1, 2}, {3, 4}, {5, 6, 7, 8}]


def test_only_amounts_of_money_have_decimals():
    for case in generated():
        assert case.expected.isdigit() or "How many dollars" in case.prompt


def test_a_seed_gives_the_problems_that_stored_runs_were_made_with():
    assert fingerprint([case.key for case in generated()]) == "26890ffc079ce05a"


def test_another_seed_gives_other_problems():
    assert len({case.prompt for case in generated()} & {case.prompt for case in generated(seed=1)}) < 9
