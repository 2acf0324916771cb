"""Five steps or more. Many must be worked backwards, or need an equation."""

from fractions import Fraction

from bakeoff.datasets.wordproblems.template import Problem, SeededRandom, Template, written


def profit(rng: SeededRandom) -> Problem:
    things = rng.pick("mangoes", "avocados", "pomegranates", "pumpkins")
    crates, each, cost = rng.number(43, 128), rng.number(24, 48), rng.number(11, 19)
    spoiled, price, rent = rng.number(31, 97), rng.number(2, 4), rng.number(215, 690)
    text = (
        f"A trader buys {crates} crates of {things} at {cost} dollars a crate. Each crate holds {each} {things}. "
        f"In all, {spoiled} {things} spoil, and the trader sells the others at {price} dollars each. The stall "
        f"costs {rent} dollars to rent, and there are no other costs. How many dollars of profit are made?"
    )
    return Problem(text, (crates * each - spoiled) * price - crates * cost - rent, 6)


def two_prices(rng: SeededRandom) -> Problem:
    seller, dear, cheap = rng.pick(
        ("A ferry", "cabin", "deck"),
        ("A circus", "ringside", "balcony"),
        ("A ski lift", "full-day", "half-day"),
    )
    high, low = rng.number(27, 58), rng.number(11, 24)
    many, few = rng.number(83, 340), rng.number(57, 290)
    text = (
        f"{seller} sells only {dear} tickets at {high} dollars and {cheap} tickets at {low} dollars. One day it "
        f"sells {many + few} tickets and takes {many * high + few * low} dollars. How many dollars of that "
        f"come from {cheap} tickets?"
    )
    return Problem(text, few * low, 6)


def catching_up(rng: SeededRandom) -> Problem:
    slow, fast = rng.pick(("lorry", "car"), ("freight train", "passenger train"), ("bus", "motorbike"))
    gain, lead = rng.number(16, 34), rng.number(2, 3)
    speed = gain * rng.number(2, 3)
    meeting, beyond = (speed + gain) * lead * speed // gain, rng.number(45, 380)
    text = (
        f"A {slow} leaves a town at {speed} km per hour for a port {meeting + beyond} km away. After {lead} "
        f"hours a {fast} leaves the same town on the same route at {speed + gain} km per hour. Neither stops. "
        f"How many kilometres from the port does the {fast} catch up with the {slow}?"
    )
    return Problem(text, beyond, 5)


def overtime(rng: SeededRandom) -> Problem:
    name, job = rng.name(), rng.pick("a nurse", "an electrician", "a crane driver", "a chef")
    rate, normal, extra = rng.number(22, 46, 2), rng.number(35, 40), rng.number(4, 13)
    tax, dues = rng.number(14, 31), rng.number(12, 45)
    text = (
        f"As {job}, {name} earns {rate} dollars an hour for the first {normal} hours of a week, and 50% more for "
        f"each hour after that. One week {name} works {normal + extra} hours. A tax of {tax}% is taken from the "
        f"whole pay, and then {dues} dollars for insurance. How many dollars are left?"
    )
    return Problem(text, (normal + Fraction(3, 2) * extra) * rate * Fraction(100 - tax, 100) - dues, 7)


def tariff(rng: SeededRandom) -> Problem:
    user = rng.pick("laundry", "hotel", "brewery", "plant nursery")
    first, second, rest = rng.number(40, 120, 10), rng.number(100, 250, 10), rng.number(23, 187)
    low, middle = rng.price(105, 160), rng.price(175, 245)
    high, fixed = rng.price(260, 395), rng.number(18, 64)
    text = (
        f"Each month a water company charges {written(low)} dollars a unit for the first {first} units, "
        f"{written(middle)} dollars a unit for the next {second}, and {written(high)} dollars for each further "
        f"unit, plus a fixed {fixed} dollars. A {user} uses {first + second + rest} units in a month. How many "
        "dollars is its bill?"
    )
    return Problem(text, first * low + second * middle + rest * high + fixed, 6)


def backwards(rng: SeededRandom) -> Problem:
    name = rng.name()
    one, two = rng.several([Fraction(*pair) for pair in ((1, 3), (1, 4), (2, 5), (1, 6), (2, 7), (3, 8))], 2)
    unit = rng.number(45, 130)
    start, train = one.denominator * two.denominator * unit, two.denominator * rng.number(8, 30)
    gifts = rng.number(25, 85)
    text = (
        f"On a holiday {name} spends {one} of the budget on a hotel and then {train} dollars on trains. Next, "
        f"{two} of what remains goes on food, and then {gifts} dollars on gifts. That leaves "
        f"{(start * (1 - one) - train) * (1 - two) - gifts} dollars. How many dollars was the budget?"
    )
    return Problem(text, start, 6)


def growth(rng: SeededRandom) -> Problem:
    owner, people = rng.pick(
        ("magazine", "subscribers"), ("hiking club", "members"), ("podcast", "listeners")
    )
    start, up, down = rng.number(4000, 38_000, 2000), rng.number(10, 45, 5), rng.number(10, 30, 10)
    joined, last = rng.number(120, 940, 10), rng.number(10, 40, 10)
    text = (
        f"A {owner} has {start} {people}. The number grows by {up}% in the first year and falls by {down}% in the "
        f"second. Then a campaign adds {joined} {people}, and in the third year the new total grows by {last}%. "
        f"How many more {people} does it have now than at the start?"
    )
    end = (start * Fraction(100 + up, 100) * Fraction(100 - down, 100) + joined) * Fraction(100 + last, 100)
    return Problem(text, end - start, 5) if end > start else growth(rng)


def pumps(rng: SeededRandom) -> Problem:
    tank = rng.pick("reservoir", "swimming pool", "fish pond", "cistern")
    slow, leak, together = rng.number(34, 68), rng.number(4, 13), rng.number(18, 55)
    fast, alone = slow + rng.number(11, 47), rng.number(26, 140)
    text = (
        f"An empty {tank} holds {(fast + slow - leak) * together + (slow - leak) * alone} litres when full. One "
        f"pump delivers {fast} litres a minute and another {slow} litres a minute, while a leak loses {leak} "
        f"litres a minute the whole time. Both pumps start together, and the stronger one fails after "
        f"{together} minutes. How many minutes after the start is the {tank} full?"
    )
    return Problem(text, together + alone, 6)


def blend(rng: SeededRandom) -> Problem:
    goods = rng.pick("tea", "coffee", "mixed nuts", "dried fruit")
    mean, below, above, unit = rng.number(15, 26), rng.number(2, 7), rng.number(3, 9), rng.number(3, 14)
    text = (
        f"A shop has {above * unit} kg of {goods} worth {mean - below} dollars a kilogram. It mixes all of it with "
        f"a better kind worth {mean + above} dollars a kilogram, so that the blend is worth {mean} dollars a "
        "kilogram. How many dollars is the whole blend worth?"
    )
    return Problem(text, (above + below) * unit * mean, 6)


def training(rng: SeededRandom) -> Problem:
    name, (verb, things) = rng.name(), rng.pick(("write", "words"), ("row", "metres"), ("knit", "stitches"))
    first, more, days = rng.number(210, 640, 10), rng.number(15, 65, 5), rng.number(14, 31)
    short = rng.number(230, 2900, 10)
    goal = days * first + more * days * (days - 1) // 2 + short
    text = (
        f"{name} aims to {verb} {goal} {things} in all. {name} {verb}s {first} {things} on the first day, and on "
        f"each later day {more} more than on the day before. How many {things} short of the aim is {name} "
        f"after {days} days?"
    )
    return Problem(text, short, 5)


def path_around(rng: SeededRandom) -> Problem:
    middle = rng.pick("lawn", "pond", "flower bed", "playground")
    length, width, path = rng.number(23, 58), rng.number(11, 22), rng.number(2, 4)
    paving, edging = rng.number(17, 46), rng.number(6, 15)
    text = (
        f"A rectangular {middle} is {length} metres long and {width} metres wide. A path {path} metres wide is "
        f"laid all around the outside of it, with square corners. Paving costs {paving} dollars a square metre, "
        f"and a rail along the path's whole outer edge costs {edging} dollars a metre. How many dollars do the "
        "paving and the rail cost together?"
    )
    long, wide = length + 2 * path, width + 2 * path
    return Problem(text, (long * wide - length * width) * paving + 2 * (long + wide) * edging, 8)


def three_shares(rng: SeededRandom) -> Problem:
    (one, two, three), things = rng.names(3), rng.pick("coins", "stamps", "trading cards", "fossils")
    base, times = rng.number(47, 190), rng.number(3, 6)
    fewer, given = rng.number(13, 44), rng.number(11, 39)
    text = (
        f"{two} has {times} times as many {things} as {one}, and {three} has {fewer} fewer than {two}. In all, "
        f"the three have {base * (1 + 2 * times) - fewer}. Then {one} gives {given} {things} to {three}. How many "
        f"{things} does {three} have now?"
    )
    return Problem(text, base * times - fewer + given, 6)


TEMPLATES: tuple[Template, ...] = (
    profit, two_prices, catching_up, overtime, backwards, tariff, growth, pumps, blend, training, path_around,
    three_shares,
)  # fmt: skip
