"""Three or four steps, with percentages, fractions, money and larger products."""

from fractions import Fraction

from bakeoff.datasets.wordproblems.template import Problem, SeededRandom, Template, written


def stock(rng: SeededRandom) -> Problem:
    shop, things = rng.pick(("hardware shop", "hinges"), ("pharmacy", "bandages"), ("stationer", "folders"))
    had, boxes = rng.number(120, 480), rng.number(23, 68)
    each, sold = rng.number(24, 96), rng.number(150, 640)
    text = (
        f"A {shop} has {had} {things} in stock. It receives {boxes} boxes with {each} {things} in each, and "
        f"then sells {sold} {things}. How many {things} does it have now?"
    )
    return Problem(text, had + boxes * each - sold, 3)


def sale(rng: SeededRandom) -> Problem:
    name, things = rng.name(), rng.pick("chairs", "lamps", "rugs", "suitcases", "bookcases")
    count, price = rng.number(3, 8), rng.number(34, 129)
    off, fee = rng.number(10, 45, 5), rng.number(9, 35)
    text = (
        f"{name} orders {count} {things} that normally cost {price} dollars each. A sale takes {off}% off the "
        f"{things}, but not off the delivery charge of {fee} dollars. How many dollars does {name} pay?"
    )
    return Problem(text, count * price * Fraction(100 - off, 100) + fee, 4)


def journey(rng: SeededRandom) -> Problem:
    vehicle = rng.pick("lorry", "coach", "delivery van", "freight train")
    hours, speed = rng.number(2, 6), rng.number(68, 97)
    later, slower = rng.number(2, 5), rng.number(41, 66)
    rest = rng.number(35, 290)
    text = (
        f"A {vehicle} sets out on a trip of {hours * speed + later * slower + rest} km. It travels for {hours} "
        f"hours at {speed} km per hour and then for {later} hours at {slower} km per hour. How many kilometres "
        "of the trip remain?"
    )
    return Problem(text, rest, 4)


def market(rng: SeededRandom) -> Problem:
    name = rng.name()
    one, two = rng.several(("melons", "cabbages", "cheeses", "pies", "pineapples"), 2)
    first, second = rng.number(2, 7), rng.number(3, 9)
    price, other = rng.price(205, 695), rng.price(110, 395)
    text = (
        f"At a market {name} buys {first} {one} at {written(price)} dollars each and {second} {two} at "
        f"{written(other)} dollars each. How many dollars are left of the 100 dollars that {name} brought?"
    )
    return Problem(text, 100 - first * price - second * other, 4)


def of_the_rest(rng: SeededRandom) -> Problem:
    fruit, product = rng.pick(
        ("apricots", "jam"), ("apples", "juice"), ("tomatoes", "sauce"), ("olives", "oil")
    )
    sold, used = rng.several(
        [Fraction(*pair) for pair in ((1, 3), (1, 4), (2, 5), (3, 8), (2, 7), (3, 5))], 2
    )
    total = sold.denominator * used.denominator * rng.number(12, 60)
    text = (
        f"A grower harvests {total} kg of {fruit} and sells {sold} of them. Then {used} of the remaining "
        f"{fruit} are made into {product}. How many kilograms of {fruit} are left?"
    )
    return Problem(text, total * (1 - sold) * (1 - used), 4)


def average(rng: SeededRandom) -> Problem:
    name, game = rng.name(), rng.pick("bowling", "darts", "a word game", "a card game")
    played, mean, gain = rng.number(4, 11), rng.number(96, 168), rng.number(2, 6)
    text = (
        f"After {played} rounds of {game}, {name} has an average of {mean} points a round. How many points "
        f"must {name} score in the next round to raise the average to {mean + gain}?"
    )
    return Problem(text, (played + 1) * (mean + gain) - played * mean, 3)


def whole_packs(rng: SeededRandom) -> Problem:
    room = rng.pick("kitchen", "workshop", "hallway", "studio")
    length, width = rng.number(7, 16), rng.number(3, 6)
    covers, price = rng.number(4, 9), rng.number(23, 58)
    text = (
        f"A {room} floor is {length} metres long and {width} metres wide. One pack of boards covers {covers} "
        f"square metres and costs {price} dollars. Only whole packs are sold. How many dollars does it cost "
        "to buy just enough packs for the floor?"
    )
    return Problem(text, -(-length * width // covers) * price, 4)


def ratio(rng: SeededRandom) -> Problem:
    names, parts, unit = rng.names(3), rng.several((2, 3, 5, 7, 8, 11), 3), rng.number(37, 185)
    asked = rng.number(0, 2)
    text = (
        f"{names[0]}, {names[1]} and {names[2]} share {rng.pick('a prize', 'a fee', 'a profit')} of "
        f"{sum(parts) * unit} dollars in the ratio {parts[0]} : {parts[1]} : {parts[2]}, in that order. "
        f"How many dollars does {names[asked]} get?"
    )
    return Problem(text, parts[asked] * unit, 3)


def machines(rng: SeededRandom) -> Problem:
    kind, verb, things = rng.pick(
        ("presses", "stamp", "lids"), ("looms", "weave", "towels"), ("ovens", "bake", "rolls")
    )
    (count, other), (hours, longer) = rng.several(range(3, 13), 2), rng.several(range(2, 10), 2)
    rate = rng.number(17, 64)
    text = (
        f"In a factory, {count} identical {kind} {verb} {count * hours * rate} {things} in {hours} hours. At the "
        f"same pace, how many {things} do {other} such {kind} {verb} in {longer} hours?"
    )
    return Problem(text, other * longer * rate, 4)


def ages(rng: SeededRandom) -> Problem:
    young, old = rng.names(2)
    age, times, years = rng.number(6, 17), rng.number(3, 5), rng.number(3, 14)
    text = (
        f"{old} is {times} times as old as {young}. In {years} years their ages will add up to "
        f"{age * (times + 1) + 2 * years}. How many years old is {old} now?"
    )
    return Problem(text, age * times, 4)


def fuel(rng: SeededRandom) -> Problem:
    name, place = rng.name(), rng.pick("a wedding", "the coast", "a trade fair", "a festival")
    distance, litres, price = rng.number(150, 650, 50), rng.number(5, 11), rng.price(135, 215)
    text = (
        f"{name} drives {distance} km to {place} and the same distance back. The car uses {litres} litres of fuel "
        f"per 100 km, and a litre costs {written(price)} dollars. How many dollars does the fuel cost?"
    )
    return Problem(text, Fraction(2 * distance * litres, 100) * price, 3)


def playlist(rng: SeededRandom) -> Problem:
    event, items = rng.pick(("conference", "talks"), ("film night", "short films"), ("chess day", "rounds"))
    count, length = rng.number(5, 14), rng.number(17, 48)
    pause, opening = rng.number(4, 13), rng.number(10, 35)
    text = (
        f"A {event} has {count} {items} of {length} minutes each, with a break of {pause} minutes between one and "
        f"the next. A welcome of {opening} minutes comes directly before the first. How many minutes pass from "
        "the start of the welcome to the end of the last one?"
    )
    return Problem(text, opening + count * length + (count - 1) * pause, 4)


TEMPLATES: tuple[Template, ...] = (
    stock, sale, journey, of_the_rest, average, market, whole_packs, ratio, machines, ages, fuel, playlist,
)  # fmt: skip
