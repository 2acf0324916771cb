"""Where the people were, which venues the agent chose, and which were best."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

from textual.content import Content

from bakeoff.console.tui.styling import BAD, FAINT, GOOD, MUTED, TOOL, WARN, dotted, styled
from bakeoff.console.tui.trial.details import TrialDetails
from bakeoff.console.tui.widgets.blocks import Block, Drawn, Text
from bakeoff.scoring.venues.outing import Outing
from bakeoff.tools.venues.geo import Point, offset, walk_minutes
from bakeoff.tools.venues.places import Venue
from bakeoff.tools.venues.scenario import Person

_ROWS, _COLUMNS = 11, 60
_LEAST_METRES = 40
"""To a row."""
_MIDDLE, _FOUND = ("+", MUTED), ("·", FAINT)
_MARKS = {(True, False): ("●", WARN), (False, True): ("☆", GOOD), (True, True): ("★", GOOD)}
"""By whether a venue was chosen, and whether it is among the best."""
_FITS = ("no", "barely", "yes")


class _Pin(NamedTuple):
    point: Point
    mark: tuple[str, str]


def venues(details: TrialDetails) -> Iterator[Block]:
    if (outing := Outing.of(details.case, details.trial)) is None:
        return
    chosen, best = outing.choice.venues, [each.venue for each in outing.best]
    marks = {each.id: _MARKS[each in chosen, each in best] for each in (*chosen, *best)}
    listed = list({each.id: each for each in (*chosen, *best)}.values())
    people = [(person, (str(number % 10), TOOL)) for number, person in enumerate(outing.evidence.people, 1)]
    pins = [
        *(_Pin(each.point, marks[each.id]) for each in listed),
        *(_Pin(person.point, mark) for person, mark in people),
        _Pin(outing.needs.middle, _MIDDLE),
    ]
    yield Drawn(partial(_plot, outing.needs.middle, pins, [each.point for each in outing.evidence.shown]))
    words = ("chosen", "best", "both", "middle", "shown")
    marked = zip((*_MARKS.values(), _MIDDLE, _FOUND), words, strict=True)
    yield Text(styled("  ").join(styled(mark, (f" {word}", FAINT)) for mark, word in marked))
    yield from (Text(_venue(each, outing), lead=styled(marks[each.id], " ")) for each in listed)
    yield from (Text(name, ("  invented", BAD), lead=("✗ ", BAD)) for name in outing.choice.invented)
    yield from (Text(_person(person), lead=styled(mark, " ")) for person, mark in people)


def _venue(venue: Venue, outing: Outing) -> Content:
    rating = venue.rating is not None and (f"{venue.rating:g} from {venue.reviews:,}", MUTED)
    fits = (
        (
            f"{diet} {_FITS[venue.diets[diet]] if diet in venue.diets else 'unknown'}",
            MUTED if venue.diets.get(diet, 1) else BAD,
        )
        for diet in outing.needs.diets
    )
    return dotted(
        venue.label, (f"{walk_minutes(outing.needs.middle, venue.point)} min", MUTED), rating or None, *fits
    )


def _person(person: Person) -> Content:
    change, first = None, person.at_first
    if first:
        was = first.address if first.address != person.address else first.diet or "anything"
        change = (f"at first: {was}", WARN)
    return dotted(person.name, (person.address, MUTED), (person.diet or "anything", MUTED), change)


def _plot(middle: Point, pins: Sequence[_Pin], found: Sequence[Point], width: int) -> list[Content]:
    """North is up, and to scale where a cell is twice as tall as it is wide."""
    columns = max(5, min(_COLUMNS, width - 2))
    easts, norths = zip(*(offset(middle, pin.point) for pin in pins), strict=True)
    spans = (max(easts) - min(easts)) * 2 / (columns - 1), (max(norths) - min(norths)) / (_ROWS - 1)
    metres = max(*spans, _LEAST_METRES)

    def cell(point: Point) -> tuple[int, int]:
        east, north = offset(middle, point)
        row = (_ROWS - 1) / 2 - (north - (max(norths) + min(norths)) / 2) / metres
        return round(row), round((columns - 1) / 2 + (east - (max(easts) + min(easts)) / 2) * 2 / metres)

    cells: dict[tuple[int, int], tuple[str, str]] = {}
    for pin in pins:
        # One that would hide another steps aside.
        row, column = cell(pin.point)
        free = (each for each in range(columns) if (row, each) not in cells)
        cells[row, min(free, key=lambda each: abs(each - column), default=column)] = pin.mark
    cells = dict.fromkeys(map(cell, found), _FOUND) | cells
    scale = f" {columns * metres / 2000:.1f} km across ".center(columns, "─")[:columns]
    return [
        styled((f"╭{'─' * columns}╮", "$line")),
        *(
            styled(
                ("│", "$line"), *(cells.get((row, column), " ") for column in range(columns)), ("│", "$line")
            )
            for row in range(_ROWS)
        ),
        styled(
            ("╰", "$line"), *((sign, "$line" if sign == "─" else FAINT) for sign in scale), ("╯", "$line")
        ),
    ]
