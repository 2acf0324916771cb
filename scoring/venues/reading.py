"""Which venues an answer names."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from bakeoff.core.answer_marks import REACH, marks_in, without_thinking
from bakeoff.core.text import one_line, plural
from bakeoff.tools.venues.places import Venue, plain

_ID = re.compile(r"(?<![^\W_])v ?(\d{1,9})(?![^\W_])", re.IGNORECASE)
_ONLY_NUMBERS = re.compile(r"(?:\W|and)*(?:\d{3,9}\b(?:\W|and)*)+")
_LIST = re.compile(r"(?:\s*\n[ \t]*(?:[-*•]|\d\d?[.)]|v\d)[^\n]*)*")


@dataclass(frozen=True)
class Choice:
    venues: tuple[Venue, ...] = ()
    """No more than were asked for, so that naming many gains nothing."""
    invented: tuple[str, ...] = ()
    fault: str | None = None
    """Why the answer is not complete."""


def read_choice(answer: str, shown: Sequence[Venue], wanted: int) -> Choice:
    """A venue is real if a tool showed it. A lucky guess at an id is no finding."""
    text = without_thinking(answer)
    for mark in marks_in(text):
        listed = mark.text
        if len(_named(listed, shown, wanted)) < wanted and (more := _LIST.match(text[mark.end :][:REACH])):
            listed += more[0]
        if (named := _named(listed, shown, wanted)) or not mark.heading:
            return _choice(named or [one_line(listed, 60)], wanted)
    named = _named(text[-REACH * 10 :], shown, wanted)
    if not 0 < len(named) <= wanted:
        return Choice(fault=f"It has no ANSWER: line, and mentions {plural(len(named), 'venue')}.")
    found = _choice(named, wanted)
    return Choice(found.venues, found.invented, "It has no ANSWER: line.")


def _choice(named: Sequence[Venue | str], wanted: int) -> Choice:
    venues = tuple(each for each in named[:wanted] if isinstance(each, Venue))
    invented = tuple(each for each in named[:wanted] if isinstance(each, str))
    fault = None
    if invented:
        fault = f"No tool showed a venue that is plainly meant by: {', '.join(invented)}."
    elif len(named) != wanted:
        fault = f"It names {plural(len(named), 'known venue')}, not {wanted}."
    return Choice(venues, invented, fault)


def _named(text: str, shown: Sequence[Venue], wanted: int) -> list[Venue | str]:
    """In order and each once, by id or else by name. An id that no venue has stays text."""
    by_id = {venue.id: venue for venue in shown}
    digits = _ID.findall(text) or (re.findall(r"\d+", text) if _ONLY_NUMBERS.fullmatch(text) else [])
    ids = dict.fromkeys(f"v{number}" for number in digits)
    if len(ids) < wanted:
        ids |= dict.fromkeys(_by_name(text, shown))
    return [by_id.get(id, id) for id in ids]


def _by_name(text: str, shown: Sequence[Venue]) -> list[str]:
    """A name that several venues share, as in a chain, names none of them."""
    names: dict[str, list[str]] = {}
    for venue in shown:
        names.setdefault(f" {plain(venue.name)} ", []).append(venue.id)
    words, places = f" {plain(text)} ", {}
    for name in sorted(names, key=len, reverse=True):
        if name.strip() and name in words:
            if len(names[name]) == 1:
                places[words.index(name)] = names[name][0]
            # So that "Rio" is not found again in "Rio Bravo".
            words = words.replace(name, f" {'_' * (len(name) - 2)} ")
    return [places[place] for place in sorted(places)]
