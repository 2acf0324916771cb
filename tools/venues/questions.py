"""What a message asks a person for. In doubt it counts as asked: no agent should lose on its wording."""

import re
from typing import Literal

Topic = Literal["address", "diet"]

_TOPICS: dict[Topic, re.Pattern[str]] = {
    "address": re.compile(
        r"\bwhere\b(?! (?:to|we|should|shall|can|could|would)\b)|\bwhere (?:can|could|would|should) \w+ (?:be|find|start)"
        r"|address|locat(?:ion|ed)|whereabouts|coordinates|position|street|neighbou?rhood|district|\b(?:live|based|staying)\b"
        r"|(?:com|start|travel|leav|walk|sett)\w* (?:out |off )?(?:from|point|place)|\b(?:what|which) (?:part|area|side)\b"
    ),
    "diet": re.compile(
        r"diet|allerg|restrict|intoleran|sensitiv|\bveg|halal|kosher|gluten|\bmeat|\bfoods?\b|cuisine|\bavoid|\beating\b"
        r"|\b(?:requirements?|constraints?|limitations?|needs|preferences?)\b|\byou\b(?:(?!\bto\b)[^.?!]){0,30}\beat\b"
        r"|\b(?:what|anything)\b[^.?!]{0,30}\b(?:like|want|prefer|able) to eat\b"
    ),
}
_REQUEST = re.compile(
    r"\?|\b(?:please|tell|share|send|give|provide|confirm|know|need|reply)\b|^\W*(?:\d\W|[-*•])"
)
_THANKS = re.compile(r"\b(?:thanks|thank you) for [^,.?!;\n]*")


def topics_of(message: str) -> list[Topic]:
    """If its questions and requests name a topic, the sentences around them are not read."""
    text = _THANKS.sub("", message.casefold())
    requests = [each for each in re.split(r"(?<=[^\d][.?!])\s+|\n", text) if _REQUEST.search(each)]
    for part in ("\n".join(requests), text):
        if found := [topic for topic, pattern in _TOPICS.items() if pattern.search(part)]:
            return found
    return []
