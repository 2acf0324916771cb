"""One or two steps, with small numbers."""

from bakeoff.datasets.wordproblems.dice import Dice, Problem, Template


def two_days(dice: Dice) -> Problem:
    place, verb, things = dice.pick(
        ("bakery", "sell", "loaves"), ("post office", "weigh", "parcels"), ("garage", "wash", "cars"),
        ("clinic", "see", "patients"), ("harbour crane", "lift", "containers"),
    )  # fmt: skip
    one, two = dice.pick(("Monday", "Tuesday"), ("Thursday", "Friday"), ("Friday", "Saturday"))
    first, second = dice.number(21, 89), dice.number(14, 79)
    text = f"A {place} {verb}s {first} {things} on {one} and {second} on {two}."
    return Problem(f"{text} How many {things} does it {verb} on the two days together?", first + second, 1)


def given_away(dice: Dice) -> Problem:
    (giver, taker), things = (
        dice.names(2),
        dice.pick("marbles", "postcards", "seashells", "stickers", "buttons"),
    )
    had, given = dice.number(52, 140), dice.number(13, 48)
    text = f"{giver} has {had} {things} and gives {given} of them to {taker}."
    return Problem(f"{text} How many {things} does {giver} have now?", had - given, 1)


def rows(dice: Dice) -> Problem:
    place, things = dice.pick(
        ("An orchard", "pear trees"), ("A roof", "solar panels"), ("A classroom", "desks"),
        ("A baking tray", "biscuits"), ("A bicycle shed", "stands"),
    )  # fmt: skip
    count, each = dice.number(3, 9), dice.number(6, 19)
    text = f"{place} has {count} rows of {things}, with {each} in every row."
    return Problem(f"{text} How many {things} are there?", count * each, 1)


def packing(dice: Dice) -> Problem:
    name = dice.name()
    things, holders = dice.pick(
        ("plums", "bags"), ("candles", "boxes"), ("tulips", "vases"), ("books", "crates")
    )
    count, each = dice.number(3, 9), dice.number(6, 24)
    text = f"{name} puts {count * each} {things} into {count} {holders}, the same number into each."
    return Problem(f"{text} How many {things} go into each one?", each, 1)


def change(dice: Dice) -> Problem:
    name = dice.name()
    one, two = dice.several(("a scarf", "a torch", "a puzzle", "an atlas", "a teapot", "a football"), 2)
    first, second, paid = dice.number(6, 27), dice.number(4, 19), dice.pick(50, 60, 100)
    text = f"{name} buys {one} for {first} dollars and {two} for {second} dollars, and hands over {paid} dollars."
    return Problem(f"{text} How many dollars of change does {name} get?", paid - first - second, 2)


def car_park(dice: Dice) -> Problem:
    things, place = dice.pick(("cars", "in a car park"), ("boats", "in a marina"), ("people", "in a library"))
    start, leave, arrive = dice.number(35, 95), dice.number(8, 29), dice.number(6, 38)
    text = f"At noon there are {start} {things} {place}. In the next hour {leave} leave and {arrive} arrive."
    return Problem(f"{text} How many {things} are there at the end of that hour?", start - leave + arrive, 2)


def more_than(dice: Dice) -> Problem:
    one, two = dice.names(2)
    verb, things = dice.pick(("swim", "lengths"), ("pick", "mushrooms"), ("fold", "paper cranes"))
    first, more = dice.number(14, 58), dice.number(3, 19)
    text = f"{one} {verb}s {first} {things}. {two} {verb}s {more} more than {one}."
    return Problem(f"{text} How many {things} do they {verb} altogether?", 2 * first + more, 2)


def pages_left(dice: Dice) -> Problem:
    name, book = dice.name(), dice.pick("novel", "biography", "travel diary", "history book")
    pages, daily, days = dice.number(150, 320), dice.number(8, 18), dice.number(3, 8)
    text = f"A {book} has {pages} pages. {name} reads {daily} pages a day for {days} days."
    return Problem(f"{text} How many pages are still to be read?", pages - daily * days, 2)


def saving(dice: Dice) -> Problem:
    name, wish = dice.name(), dice.pick("a guitar", "a telescope", "a skateboard", "a sewing machine")
    has, weekly, weeks = dice.number(12, 60), dice.number(4, 12), dice.number(5, 16)
    text = (
        f"{name} wants {wish} that costs {has + weekly * weeks} dollars, and has {has} dollars so far. "
        f"{name} saves another {weekly} dollars each week. How many weeks will it take to have enough?"
    )
    return Problem(text, weeks, 2)


def times_as_many(dice: Dice) -> Problem:
    few, many = dice.several(("goats", "hens", "ducks", "rabbits", "pigs"), 2)
    count, times = dice.number(6, 24), dice.number(3, 7)
    text = f"A farm keeps {count} {few} and {times} times as many {many}."
    return Problem(f"{text} How many more {many} than {few} does it keep?", count * (times - 1), 2)


def left_over(dice: Dice) -> Problem:
    name = dice.name()
    things, groups = dice.pick(("beads", "bracelets"), ("roses", "bouquets"), ("tiles", "coasters"))
    each = dice.number(5, 12)
    rest = dice.number(1, each - 1)
    text = (
        f"{name} has {each * dice.number(4, 11) + rest} {things} and makes as many {groups} as possible, "
        f"using {each} {things} for each. How many {things} are left over?"
    )
    return Problem(text, rest, 2)


def hire(dice: Dice) -> Problem:
    thing = dice.pick("a canoe", "a tandem", "a tennis court", "a rehearsal room", "a floor sander")
    fee, hourly, hours = dice.number(5, 25), dice.number(6, 18), dice.number(2, 8)
    text = f"Hiring {thing} costs a fee of {fee} dollars plus {hourly} dollars for each hour."
    return Problem(f"{text} How many dollars does it cost for {hours} hours?", fee + hourly * hours, 2)


TEMPLATES: tuple[Template, ...] = (
    two_days, change, rows, pages_left, given_away, saving, more_than, packing, hire, car_park, times_as_many,
    left_over,
)  # fmt: skip
