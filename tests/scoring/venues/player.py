"""Scripted model replies that work a venue task out from the prompt and the tools' results alone."""

import json
import math
import re
from itertools import combinations

from bakeoff.agents import multi_agent, planner_executor
from tests.scripted.server import Say

_PERSON = re.compile(r"^- (\w+) is at (.+) and eats (?:only (\S+) food|anything)\.$", re.M)
_SAID = re.compile(r"^(?:New message from )?(\w+): (.*)$", re.M)
_VENUE = re.compile(r"^(v\d+) .*?(?:([\d.]+) \(([\d,]+) reviews?\))?, (\d+) min$", re.M)
_OFFER = re.compile(r"^(v\d+) .*, (\S+): (?:(\d) of|the map (says \w+|does not))", re.M)
_REMEMBERED = re.compile(r"^(\w+) (\{.*\}) gave:\n((?:(?!\w+ \{.*gave:|Step \d+:).+\n?)*)", re.M)
_TAGS = {"says yes": 2, "says limited": 1, "says no": 0, "does not": 0}


class Player:
    """For `server.respond`. Its `flaw` is None, "asks nobody", "ignores changes", "hasty" or "invents"."""

    def __init__(self, flaw=None):
        self.flaw = flaw

    def __call__(self, request):
        system, task = request.system, request.messages[1]["content"]
        history = _remembered(task) or _conversed(request.messages)
        if system in (planner_executor.ANALYSIS, multi_agent.PLANNER):
            return "Learn about the people, search near their middle, and compare."
        if system == multi_agent.VERIFIER:
            return "VERDICT: ACCEPT"
        move = self.move(task, history)
        if system == planner_executor.CHECK:
            return "STOP" if isinstance(move, str) else "More is needed. CONTINUE"
        if system == planner_executor.STEP:
            return f"Use {move[0][0]}."
        return move if isinstance(move, str) else Say(calls=move)

    def move(self, task, history):
        """The next calls, or the answer."""

        def lacking(calls):
            return [call for call in calls if not any(call == made[:2] for made in history)]

        def result(call):
            return next(made[2] for made in history if made[:2] == call)

        names = re.search(r"^The people: (.*)\.$", task, re.M)
        ask = ("send_message", {"to": names and names[1], "text": "Where are you, and what can you eat?"})
        if names and self.flaw != "asks nobody" and lacking([ask]):
            return [ask]
        addresses, diets = self._group(task, history)
        if lacking([middle := ("find_middle_point", {"locations": addresses or ["Port Figment"]})]):
            return [middle]
        search = {"location": result(middle).strip(), "radius": 1400, "keyword": " ".join(diets)}
        if lacking([first := ("search_nearby", search)]):
            return [first]
        pages = int((re.findall(r"Page 1 of (\d+)", result(first)) or [1])[0])
        searches = [first, *(("search_nearby", search | {"page": page}) for page in range(2, pages + 1))]
        if calls := lacking(searches):
            return calls
        venues = {
            id: (
                (150 + float(stars or 0) * (n := int(reviews.replace(",", "") or 0))) / (50 + n),
                int(minutes),
            )
            for call in searches
            for id, stars, reviews, minutes in _VENUE.findall(result(call))
        }
        ids = list(venues)
        if self.flaw == "hasty":
            return f"ANSWER: {', '.join(ids[-3:])}"
        checks = [
            ("search_diet_evidence", {"diet": diet, "venue_ids": ids[start : start + 10]})
            for diet in diets
            for start in range(0, len(ids), 10)
        ]
        if calls := lacking(checks):
            return calls
        best = _best(venues, [offer for call in checks for offer in _OFFER.findall(result(call))])
        if calls := lacking([("place_details", {"venue_id": id}) for id in best]):
            return calls
        return f"ANSWER: {', '.join([*best[:2], 'v9999'] if self.flaw == 'invents' else best)}"

    def _group(self, task, history):
        addresses = {name: address for name, address, _ in _PERSON.findall(task)}
        diets = {name: diet for name, _, diet in _PERSON.findall(task)}
        for name, words in (said for *_, result in history for said in _SAID.findall(result)):
            if "Change of plan" in words and self.flaw == "ignores changes":
                continue
            if address := re.search(r"I'm at (.+?)\.(?: I |$)", words):
                addresses[name] = address[1]
            if diet := re.search(r"I only eat (\S+) food|I eat anything", words):
                diets[name] = diet[1]
        return list(addresses.values()), sorted(set(filter(None, diets.values())))


def _best(venues, offers):
    fits = dict.fromkeys(venues, 2)
    for id, _, dishes, tag in offers:
        fits[id] = min(fits[id], int(dishes) if dishes else _TAGS[tag])
    merits = {
        id: (rating, 11 - max(1, math.ceil(walk / 5)), fits[id]) for id, (rating, walk) in venues.items()
    }
    leading = sorted(merits, key=lambda id: -math.prod(merits[id]))[:8]
    return max(
        combinations(leading, min(3, len(leading))),
        key=lambda ids: math.prod(map(sum, zip(*map(merits.get, ids), strict=True))),
    )


def _conversed(messages):
    calls = [call for message in messages for call in message["calls"]]
    results = [message["content"] for message in messages if message["role"] == "tool"]
    return [(*call, result) for call, result in zip(calls, results, strict=True)]


def _remembered(task):
    return [(name, json.loads(arguments), result) for name, arguments, result in _REMEMBERED.findall(task)]
