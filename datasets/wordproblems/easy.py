"""One or two steps, with small numbers."""

from bakeoff.datasets.wordproblems.template import Problem, SeededRandom, Template


def two_days(rng: SeededRandom) -> Problem:
    place, verb, things = rng.pick(
        ("bakery", "sell", "loaves"), ("post office", "weigh", "parcels"), ("garage", "wash", "cars"),
        ("clinic", "see", "patients"), ("harbour crane", "lift", "containers"),
    )  # fmt: skip
    one, two = rng.pick(("Monday", "Tuesday"), ("Thursday", "Friday"), ("Friday", "Saturday"))
    first, second = rng.number(21, 89), rng.number(14, 79)
    text = f"A {place} {verb}s {first} {things} on {one} and {second} on {two}."
    return Problem(f"{text} How many {things} does it {verb} on the two days together?", first + second, 1)


def given_away(rng: SeededRandom) -> Problem:
    (giver, taker), things = (
        rng.names(2),
        rng.pick("marbles", "postcards", "seashells", "stickers", "buttons"),
    )
    had, given = rng.number(52, 140), rng.number(13, 48)
    text = f"{giver} has {had} {things} and gives {given} of them to {taker}."
    return Problem(f"{text} How many {things} does {giver} have now?", had - given, 1)


def rows(rng: SeededRandom) -> Problem:
    place, things = rng.pick(
        ("An orchard", "pear trees"), ("A roof", "solar panels"), ("A classroom", "desks"),
        ("A baking tray", "biscuits"), ("A bicycle shed", "stands"),
    )  # fmt: skip
    count, each = rng.number(3, 9), rng.number(6, 19)
    text = f"{place} has {count} rows of {things}, with {each} in every row."
    return Problem(f"{text} How many {things} are there?", count * each, 1)


def packing(rng: SeededRandom) -> Problem:
    name = rng.name()
    things, holders = rng.pick(
        ("plums", "bags"), ("candles", "boxes"), ("tulips", "vases"), ("books", "crates")
    )
    count, each = rng.number(3, 9), rng.number(6, 24)
    text = f"{name} puts {count * each} {things} into {count} {holders}, the same number into each."
    return Problem(f"{text} How many {things} go into each one?", each, 1)


def change(rng: SeededRandom) -> Problem:
    name = rng.name()
    one, two = rng.several(("a scarf", "a torch", "a puzzle", "an atlas", "a teapot", "a football"), 2)
    first, second, paid = rng.number(6, 27), rng.number(4, 19), rng.pick(50, 60, 100)
    text = f"{name} buys {one} for {first} dollars and {two} for {second} dollars, and hands over {paid} dollars."
    return Problem(f"{text} How many dollars of change does {name} get?", paid - first - second, 2)


def car_park(rng: SeededRandom) -> Problem:
    things, place = rng.pick(("cars", "in a car park"), ("boats", "in a marina"), ("people", "in a library"))
    start, leave, arrive = rng.number(35, 95), rng.number(8, 29), rng.number(6, 38)
    text = f"At noon there are {start} {things} {place}. In the next hour {leave} leave and {arrive} arrive."
    return Problem(f"{text} How many {things} are there at the end of that hour?", start - leave + arrive, 2)


def more_than(rng: SeededRandom) -> Problem:
    one, two = rng.names(2)
    verb, things = rng.pick(("swim", "lengths"), ("pick", "mushrooms"), ("fold", "paper cranes"))
    first, more = rng.number(14, 58), rng.number(3, 19)
    text = f"{one} {verb}s {first} {things}. {two} {verb}s {more} more than {one}."
    return Problem(f"{text} How many {things} do they {verb} altogether?", 2 * first + more, 2)


def pages_left(rng: SeededRandom) -> Problem:
    name, book = rng.name(), rng.pick("novel", "biography", "travel diary", "history book")
    pages, daily, days = rng.number(150, 320), rng.number(8, 18), rng.number(3, 8)
    text = f"A {book} has {pages} pages. {name} reads {daily} pages a day for {days} days."
    return Problem(f"{text} How many pages are still to be read?", pages - daily * days, 2)


def saving(rng: SeededRandom) -> Problem:
    name, wish = rng.name(), rng.pick("a guitar", "a telescope", "a skateboard", "a sewing machine")
    has, weekly, weeks = rng.number(12, 60), rng.number(4, 12), rng.number(5, 16)
    text = (
        f"{name} wants {wish} that costs {has + weekly * weeks} dollars, and has {has} dollars so far. "
        f"{name} saves another {weekly} dollars each week. How many weeks will it take to have enough?"
    )
    return Problem(text, weeks, 2)


def times_as_many(rng: SeededRandom) -> Problem:
    few, many = rng.several(("goats", "hens", "ducks", "rabbits", "pigs"), 2)
    count, times = rng.number(6, 24), rng.number(3, 7)
    text = f"A farm keeps {count} {few} and {times} times as many {many}."
    return Problem(f"{text} How many more {many} than {few} does it keep?", count * (times - 1), 2)


def left_over(rng: SeededRandom) -> Problem:
    name = rng.name()
    things, groups = rng.pick(("beads", "bracelets"), ("roses", "bouquets"), ("tiles", "coasters"))
    each = rng.number(5, 12)
    rest = rng.number(1, each - 1)
    text = (
        f"{name} has {each * rng.number(4, 11) + rest} {things} and makes as many {groups} as possible, "
        f"using {each} {things} for each. How many {things} are left over?"
    )
    return Problem(text, rest, 2)


def hire(rng: SeededRandom) -> Problem:
    thing = rng.pick("a canoe", "a tandem", "a tennis court", "a rehearsal room", "a floor sander")
    fee, hourly, hours = rng.number(5, 25), rng.number(6, 18), rng.number(2, 8)
    text = f"Hiring {thing} costs a fee of {fee} dollars plus {hourly} dollars for each hour."
    return Problem(f"{text} How many dollars does it cost for {hours} hours?", fee + hourly * hours, 2)


TEMPLATES: tuple[Template, ...] = (
    two_days, change, rows, pages_left, given_away, saving, more_than, packing, hire, car_park, times_as_many,
    left_over,
)  # fmt: skip
