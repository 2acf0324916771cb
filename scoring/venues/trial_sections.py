"""What a venue trial adds to its page: a map of the people, the chosen venues and the best ones."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import partial

from bakeoff.core.case import Case
from bakeoff.core.report import Block, Drawing, Line, Section, Span
from bakeoff.core.score import Score
from bakeoff.core.trial import Trial
from bakeoff.scoring.venues.facts import VenueFacts
from bakeoff.tools.venues.geo import Point, offset, walk_minutes
from bakeoff.tools.venues.places import Venue
from bakeoff.tools.venues.scenario import Person

_ROWS, _COLUMNS = 11, 60
_LEAST_METRES_PER_ROW = 40
_LEGEND: dict[str, Span] = {
    "chosen": ("●", "warning"),
    "best": ("☆", "good"),
    "both": ("★", "good"),
    "middle": ("+", "muted"),
    "shown": ("·", "faint"),
}
_FITS = ("no", "barely", "yes")

_Pin = tuple[Point, Span]


def sections(case: Case, trial: Trial, scores: Mapping[str, Score]) -> Iterator[Section]:
    if facts := VenueFacts.of(case, trial):
        yield Section("Venues", [*_blocks(facts)])


def _blocks(facts: VenueFacts) -> Iterator[Block]:
    chosen, best = facts.choice.venues, [each.venue for each in facts.best]
    venues = [
        (each, _LEGEND["best" if each not in chosen else "both" if each in best else "chosen"])
        for each in {each.id: each for each in (*chosen, *best)}.values()
    ]
    people: list[tuple[Person, Span]] = [
        (person, (str(number % 10), "accent")) for number, person in enumerate(facts.evidence.people, 1)
    ]
    pins = [(each.point, mark) for each, mark in venues] + [(each.point, mark) for each, mark in people]
    middle, shown = facts.needs.middle, [each.point for each in facts.evidence.shown]
    yield Drawing(partial(_map, middle, [*pins, (middle, _LEGEND["middle"])], shown))
    legend: list[Span] = []
    for word, mark in _LEGEND.items():
        legend += [mark, (f" {word}  ", "faint")]
    yield Line(legend)
    yield from (Line(_venue(each, facts), lead=[mark, " "]) for each, mark in venues)
    yield from (Line([name, ("  invented", "bad")], lead=[("✗ ", "bad")]) for name in facts.choice.invented)
    yield from (Line(_person(person), lead=[mark, " "]) for person, mark in people)


def _dotted(name: str, details: Iterable[Span]) -> list[Span]:
    spans: list[Span] = [name]
    for fact in details:
        spans += [(" · ", "faint"), fact]
    return spans


def _venue(venue: Venue, facts: VenueFacts) -> list[Span]:
    details: list[Span] = [(f"{walk_minutes(facts.needs.middle, venue.point)} min", "muted")]
    if venue.rating is not None:
        details.append((f"{venue.rating:g} from {venue.reviews:,}", "muted"))
    for diet in facts.needs.diets:
        fit = _FITS[venue.diets[diet]] if diet in venue.diets else "unknown"
        details.append((f"{diet} {fit}", "bad" if fit == "no" else "muted"))
    return _dotted(venue.label, details)


def _person(person: Person) -> list[Span]:
    details: list[Span] = [(person.address, "muted"), (person.diet or "anything", "muted")]
    if first := person.at_first:
        was = first.address if first.address != person.address else first.diet or "anything"
        details.append((f"at first: {was}", "warning"))
    return _dotted(person.name, details)


def _map(middle: Point, pins: Sequence[_Pin], shown: Sequence[Point], width: int) -> list[list[Span]]:
    """North is up. The map is to scale in a terminal whose cells are twice as tall as they are wide."""
    columns = max(5, min(_COLUMNS, width - 2))
    easts, norths = zip(*(offset(middle, point) for point, _ in pins), strict=True)
    extents = (max(easts) - min(easts)) * 2 / (columns - 1), (max(norths) - min(norths)) / (_ROWS - 1)
    metres = max(*extents, _LEAST_METRES_PER_ROW)

    def cell(point: Point) -> tuple[int, int]:
        east, north = offset(middle, point)
        row = (_ROWS - 1) / 2 - (north - (max(norths) + min(norths)) / 2) / metres
        return round(row), round((columns - 1) / 2 + (east - (max(easts) + min(easts)) / 2) * 2 / metres)

    cells: dict[tuple[int, int], Span] = {}
    for point, mark in pins:
        # A pin that would hide another moves to the nearest free cell of its row.
        row, column = cell(point)
        free = (each for each in range(columns) if (row, each) not in cells)
        cells[row, min(free, key=lambda each: abs(each - column), default=column)] = mark
    cells = dict.fromkeys(map(cell, shown), _LEGEND["shown"]) | cells
    side: Span = ("│", "border")
    scale = f" {columns * metres / 2000:.1f} km across ".center(columns, "─")[:columns]
    return [
        [(f"╭{'─' * columns}╮", "border")],
        *([side, *(cells.get((row, at), " ") for at in range(columns)), side] for row in range(_ROWS)),
        [(sign, "border" if sign in "╰─╯" else "faint") for sign in f"╰{scale}╯"],
    ]
