"""The facts of a venue trial: who the people were, which venues the answer names, and what it could have named."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple, Self

from bakeoff.core.answers.marks import READ_LIMIT, marks_in, without_thinking
from bakeoff.core.case import Case
from bakeoff.core.text import one_line, plural
from bakeoff.core.trial import Trial
from bakeoff.tools.venues.merit import Merit, Needs, best_choice, merit
from bakeoff.tools.venues.places import Venue, plain
from bakeoff.tools.venues.scenario import NAME, Evidence, Scenario

_ID = re.compile(r"(?<![^\W_])v ?(\d{1,9})(?![^\W_])", re.IGNORECASE)
_ONLY_NUMBERS = re.compile(r"(?:\W|and)*(?:\d{3,9}\b(?:\W|and)*)+")
_BULLET = re.compile(r"\s*(?:[-*•] |\**\d\d?[.)])")
_SEPARATOR = re.compile(r", and |[,;]| and ")
_ASIDE = re.compile(r"\([^()]*\)")
_SENTENCE_END = re.compile(r"(?<!\b\d)[.!] ")
_TOOL_CALL = re.compile(
    r"""["'](?:arguments|parameters|args|tool_calls?|action_input)["']\s*:|"name": ?"[a-z]+_[a-z_]+"|"""
    r"<(?:tool_call|function|invoke)\b|^[ `\[]*[a-z]+_[a-z_]+ ?[({]",
    re.MULTILINE,
)


class Choice(NamedTuple):
    venues: tuple[Venue, ...] = ()
    """The real venues named, cut to the number asked for, so that naming many gains nothing."""
    invented: tuple[str, ...] = ()
    fault: str | None = None
    """Why the answer is not complete."""


def read_choice(answer: str, shown: Sequence[Venue], wanted: int) -> Choice:
    """A venue counts as real only if a tool showed it, so a lucky guess at an id earns nothing."""
    text = without_thinking(answer)
    for mark in marks_in(text):
        named = _named(mark.text, shown, wanted)
        listed = _with_list(named[:1], text[mark.end : mark.end + READ_LIMIT], shown, wanted)
        line = text[: mark.end].rpartition("\n")[2]
        is_item = _BULLET.match(line) and "answer" not in line.lower()
        if len(named) <= 1 or (is_item and sum(isinstance(each, Venue) for each in listed) >= len(named)):
            named = listed
        elif len(first := _named(_SENTENCE_END.split(mark.text)[0], shown, wanted)) == wanted:
            named = first
        if len(named) < wanted == len(items := _SEPARATOR.split(_ASIDE.sub("", mark.text))):
            named += [one_line(item, 40) for item in items if item.strip() and not _named(item, shown, 1)]
        if named or not mark.heading:
            return _choice(named, wanted)
    if _TOOL_CALL.search(end := text[-READ_LIMIT * 10 :]):
        return Choice(fault="It has no ANSWER: line, only a tool call written as text.")
    named = _named(end, shown, wanted)
    if not 0 < len(named) <= wanted:
        return Choice(fault=f"It has no ANSWER: line, and mentions {plural(len(named), 'venue')}.")
    return _choice(named, wanted)._replace(fault="It has no ANSWER: line.")


def _with_list(
    first: Sequence[Venue | str], below: str, shown: Sequence[Venue], wanted: int
) -> list[Venue | str]:
    """Add the venues listed one per line below a mark, ignoring the remarks beside and under them."""
    named, lines = list(first), below.split("\n")
    unknown: list[str] = []
    for above, line in pairwise(["start", *lines[1:]]):
        bullet, found = _BULLET.match(line), _named(line, shown, 1)
        if not line.strip() or (line.startswith(("  ", "\t")) and not _leads(found, line)):
            continue
        if not bullet and named and (len(named) >= wanted or not above.strip()):
            break
        named += [each for each in found[: 1 if named or bullet else None] if each not in named]
        if bullet and not found:
            unknown.append(one_line(line[bullet.end() :], 40))
    # A bullet that names no known venue may be a remark, so it only fills a place that is left.
    return [*named, *unknown[: max(0, wanted - len(named))]]


def _leads(found: Sequence[Venue | str], line: str) -> bool:
    names = [
        name for each in found[:1] for name in ([each] if isinstance(each, str) else [each.id, each.name])
    ]
    return plain(line).lstrip("0123456789 ").startswith(tuple(map(plain, names)))


def _choice(named: Sequence[Venue | str], wanted: int) -> Choice:
    venues = tuple(each for each in named[:wanted] if isinstance(each, Venue))
    invented = tuple(each for each in named[:wanted] if isinstance(each, str))
    fault = None
    if invented:
        fault = f"No tool showed a venue that clearly matches: {', '.join(invented)}."
    elif len(named) != wanted:
        fault = f"It names {plural(len(named), 'known venue')}, not {wanted}."
    return Choice(venues, invented, fault)


def _named(text: str, shown: Sequence[Venue], wanted: int) -> list[Venue | str]:
    """The venues that a text names by id or else by name, in order, each once. An unknown id is kept as text."""
    by_id = {venue.id: venue for venue in shown}
    text = _ASIDE.sub(lambda aside: aside[0] if _identifies(aside, shown) else " ", text)
    digits = _ID.findall(text) or (re.findall(r"\d+", text) if _ONLY_NUMBERS.fullmatch(text) else [])
    ids = dict.fromkeys(f"v{number}" for number in digits)
    if len(ids) < wanted:
        ids |= dict.fromkeys(_by_name(text, shown))
    return [by_id.get(id, id) for id in ids]


def _identifies(aside: re.Match[str], shown: Sequence[Venue]) -> bool:
    """Whether brackets say which venue is meant, as in `Subway (v105)`. Any others hold a remark."""
    before = plain(aside.string[max(0, aside.start() - 100) : aside.start()].rpartition("\n")[2]).strip()
    if re.search(r"\bv ?\d+$", before):
        return False
    ids = {f"v{number}" for number in _ID.findall(aside[0])}
    parts = {
        re.sub(r"^(?:venue )?(?:id )?", "", plain(part).strip())
        for part in re.split(r"[,;:–—]| - ", aside[0])
    }
    return (
        not before
        or any(_ID.fullmatch(part) for part in parts)
        or any(
            plain(venue.name) in parts
            or aside[0].casefold() in venue.name.casefold()
            or (venue.id in ids and before.endswith(plain(venue.name)))
            for venue in shown
        )
    )


def _by_name(text: str, shown: Sequence[Venue]) -> list[str]:
    """The ids of the venues named. A name that several venues share, as in a chain, matches none of them."""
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


@dataclass(frozen=True)
class VenueFacts:
    scenario: Scenario
    evidence: Evidence
    choice: Choice
    needs: Needs

    @classmethod
    def of(cls, case: Case, trial: Trial) -> Self | None:
        """None if the trial is not a venue task."""
        if NAME not in case.environment or NAME not in trial.evidence:
            return None
        scenario = Scenario.model_validate(case.environment[NAME])
        evidence = Evidence.model_validate(trial.evidence[NAME])
        choice = Choice(fault=f"No answer: the trial ended as {trial.status}.")
        if trial.status == "ok":
            choice = read_choice(trial.answer or "", evidence.shown, scenario.wanted)
        return cls(scenario, evidence, choice, Needs.of(evidence.people))

    @cached_property
    def chosen(self) -> list[Merit]:
        return [merit(venue, self.needs) for venue in self.choice.venues]

    @cached_property
    def found(self) -> list[Merit]:
        return [merit(venue, self.needs) for venue in self.evidence.shown]

    @cached_property
    def known(self) -> list[Merit]:
        """The venues that the agent found, plus enough unseen ones to include every best choice."""
        return [*self.found, *(merit(venue, self.needs) for venue in self.evidence.unseen)]

    @cached_property
    def best(self) -> list[Merit]:
        return best_choice(self.known, self.scenario.wanted)

    @cached_property
    def best_found(self) -> list[Merit]:
        return best_choice(self.found, self.scenario.wanted)
