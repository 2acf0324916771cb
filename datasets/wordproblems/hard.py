"""Five steps or more. Many must be worked backwards, or need an equation."""

from fractions import Fraction

from bakeoff.datasets.wordproblems.dice import Dice, Problem, Template, written


def profit(dice: Dice) -> Problem:
    things = dice.pick("mangoes", "avocados", "pomegranates", "pumpkins")
    crates, each, cost = dice.number(43, 128), dice.number(24, 48), dice.number(11, 19)
    spoiled, price, rent = dice.number(31, 97), dice.number(2, 4), dice.number(215, 690)
    text = (
        f"A trader buys {crates} crates of {things} at {cost} dollars a crate. Each crate holds {each} {things}. "
        f"In all, {spoiled} {things} spoil, and the trader sells the others at {price} dollars each. The stall "
        f"costs {rent} dollars to rent, and there are no other costs. How many dollars of profit are made?"
    )
    return Problem(text, (crates * each - spoiled) * price - crates * cost - rent, 6)


def two_prices(dice: Dice) -> Problem:
    seller, dear, cheap = dice.pick(
        ("A ferry", "cabin", "deck"),
        ("A circus", "ringside", "balcony"),
        ("A ski lift", "full-day", "half-day"),
    )
    high, low, many, few = (
        dice.number(27, 58),
        dice.number(11, 24),
        dice.number(83, 340),
        dice.number(57, 290),
    )
    text = (
        f"{seller} sells only {dear} tickets at {high} dollars and {cheap} tickets at {low} dollars. One day it "
        f"sells {many + few} tickets and takes {many * high + few * low} dollars. How many dollars of that "
        f"come from {cheap} tickets?"
    )
    return Problem(text, few * low, 6)


def catching_up(dice: Dice) -> Problem:
    slow, fast = dice.pick(("lorry", "car"), ("freight train", "passenger train"), ("bus", "motorbike"))
    gain, lead = dice.number(16, 34), dice.number(2, 3)
    speed = gain * dice.number(2, 3)
    meeting, beyond = (speed + gain) * lead * speed // gain, dice.number(45, 380)
    text = (
        f"A {slow} leaves a town at {speed} km per hour for a port {meeting + beyond} km away. After {lead} "
        f"hours a {fast} leaves the same town on the same route at {speed + gain} km per hour. Neither stops. "
        f"How many kilometres from the port does the {fast} catch up with the {slow}?"
    )
    return Problem(text, beyond, 5)


def overtime(dice: Dice) -> Problem:
    name, job = dice.name(), dice.pick("a nurse", "an electrician", "a crane driver", "a chef")
    rate, normal, extra = dice.number(22, 46, 2), dice.number(35, 40), dice.number(4, 13)
    tax, dues = dice.number(14, 31), dice.number(12, 45)
    text = (
        f"As {job}, {name} earns {rate} dollars an hour for the first {normal} hours of a week, and 50% more for "
        f"each hour after that. One week {name} works {normal + extra} hours. A tax of {tax}% is taken from the "
        f"whole pay, and then {dues} dollars for insurance. How many dollars are left?"
    )
    return Problem(text, (normal + Fraction(3, 2) * extra) * rate * Fraction(100 - tax, 100) - dues, 7)


def tariff(dice: Dice) -> Problem:
    user = dice.pick("laundry", "hotel", "brewery", "plant nursery")
    first, second, rest = dice.number(40, 120, 10), dice.number(100, 250, 10), dice.number(23, 187)
    low, middle, high, fixed = (
        dice.price(105, 160),
        dice.price(175, 245),
        dice.price(260, 395),
        dice.number(18, 64),
    )
    text = (
        f"Each month a water company charges {written(low)} dollars a unit for the first {first} units, "
        f"{written(middle)} dollars a unit for the next {second}, and {written(high)} dollars for each further "
        f"unit, plus a fixed {fixed} dollars. A {user} uses {first + second + rest} units in a month. How many "
        "dollars is its bill?"
    )
    return Problem(text, first * low + second * middle + rest * high + fixed, 6)


def backwards(dice: Dice) -> Problem:
    name = dice.name()
    one, two = dice.several([Fraction(*pair) for pair in ((1, 3), (1, 4), (2, 5), (1, 6), (2, 7), (3, 8))], 2)
    unit = dice.number(45, 130)
    start, train = one.denominator * two.denominator * unit, two.denominator * dice.number(8, 30)
    gifts = dice.number(25, 85)
    text = (
        f"On a holiday {name} spends {one} of the budget on a hotel and then {train} dollars on trains. Next, "
        f"{two} of what remains goes on food, and then {gifts} dollars on gifts. That leaves "
        f"{(start * (1 - one) - train) * (1 - two) - gifts} dollars. How many dollars was the budget?"
    )
    return Problem(text, start, 6)


def growth(dice: Dice) -> Problem:
    owner, people = dice.pick(
        ("magazine", "subscribers"), ("hiking club", "members"), ("podcast", "listeners")
    )
    start, up, down = dice.number(4000, 38_000, 2000), dice.number(10, 45, 5), dice.number(10, 30, 10)
    joined, last = dice.number(120, 940, 10), dice.number(10, 40, 10)
    text = (
        f"A {owner} has {start} {people}. The number grows by {up}% in the first year and falls by {down}% in the "
        f"second. Then a campaign adds {joined} {people}, and in the third year the new total grows by {last}%. "
        f"How many more {people} does it have now than at the start?"
    )
    end = (start * Fraction(100 + up, 100) * Fraction(100 - down, 100) + joined) * Fraction(100 + last, 100)
    return Problem(text, end - start, 5) if end > start else growth(dice)


def pumps(dice: Dice) -> Problem:
    tank = dice.pick("reservoir", "swimming pool", "fish pond", "cistern")
    slow, leak, together = dice.number(34, 68), dice.number(4, 13), dice.number(18, 55)
    fast, alone = slow + dice.number(11, 47), dice.number(26, 140)
    text = (
        f"An empty {tank} holds {(fast + slow - leak) * together + (slow - leak) * alone} litres when full. One "
        f"pump delivers {fast} litres a minute and another {slow} litres a minute, while a leak loses {leak} "
        f"litres a minute the whole time. Both pumps start together, and the stronger one fails after "
        f"{together} minutes. How many minutes after the start is the {tank} full?"
    )
    return Problem(text, together + alone, 6)


def blend(dice: Dice) -> Problem:
    goods = dice.pick("tea", "coffee", "mixed nuts", "dried fruit")
    mean, below, above, unit = dice.number(15, 26), dice.number(2, 7), dice.number(3, 9), dice.number(3, 14)
    text = (
        f"A shop has {above * unit} kg of {goods} worth {mean - below} dollars a kilogram. It mixes all of it with "
        f"a better kind worth {mean + above} dollars a kilogram, so that the blend is worth {mean} dollars a "
        "kilogram. How many dollars is the whole blend worth?"
    )
    return Problem(text, (above + below) * unit * mean, 6)


def training(dice: Dice) -> Problem:
    name, (verb, things) = dice.name(), dice.pick(("write", "words"), ("row", "metres"), ("knit", "stitches"))
    first, more, days = dice.number(210, 640, 10), dice.number(15, 65, 5), dice.number(14, 31)
    short = dice.number(230, 2900, 10)
    goal = days * first + more * days * (days - 1) // 2 + short
    text = (
        f"{name} aims to {verb} {goal} {things} in all. {name} {verb}s {first} {things} on the first day, and on "
        f"each later day {more} more than on the day before. How many {things} short of the aim is {name} "
        f"after {days} days?"
    )
    return Problem(text, short, 5)


def path_around(dice: Dice) -> Problem:
    middle = dice.pick("lawn", "pond", "flower bed", "playground")
    length, width, path = dice.number(23, 58), dice.number(11, 22), dice.number(2, 4)
    paving, edging = dice.number(17, 46), dice.number(6, 15)
    text = (
        f"A rectangular {middle} is {length} metres long and {width} metres wide. A path {path} metres wide is "
        f"laid all around the outside of it, with square corners. Paving costs {paving} dollars a square metre, "
        f"and a rail along the path's whole outer edge costs {edging} dollars a metre. How many dollars do the "
        "paving and the rail cost together?"
    )
    long, wide = length + 2 * path, width + 2 * path
    return Problem(text, (long * wide - length * width) * paving + 2 * (long + wide) * edging, 8)


def three_shares(dice: Dice) -> Problem:
    (one, two, three), things = dice.names(3), dice.pick("coins", "stamps", "trading cards", "fossils")
    base, times, fewer, given = (
        dice.number(47, 190),
        dice.number(3, 6),
        dice.number(13, 44),
        dice.number(11, 39),
    )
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
