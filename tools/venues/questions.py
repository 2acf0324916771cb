"""What a message asks a person for. In doubt it counts as asked: no agent should lose on its wording."""

import re
from typing import Literal

Topic = Literal["address", "diet"]

_TOPICS: dict[Topic, re.Pattern[str]] = {
    "address": re.compile(
        r"\bwhere\b(?! (?:to|we|should|shall|can|could|would)\b)|\bwhere \w+ (?:you|\w+ (?:find|pick|meet) you)\b"
        r"|address|locat(?:ion|ed)|whereabouts|coordinates|position|street|neighbou?rhood|district"
        r"|\b(?:live|staying)\b|\byou\b.{0,12}\b(?:based|near|close to)\b|\b(?:what|which) (?:part|area|side)\b"
        r"|(?:com|start|travel|leav|walk|sett|depart)\w* (?:out |off )?(?:from|point|place)"
    ),
    "diet": re.compile(
        r"diet|allerg|restrict|intoleran|sensitiv|\bveg|halal|kosher|gluten|\bmeat|\bfoods?\b|cuisine|\bavoid"
        r"|\b(?:requirements?|constraints?|limitations?|needs|preferences?|eating|dishes)\b"
        r"|\byou\b(?:(?!\bto\b)[^.?!]){0,30}\beat\b"
        r"|\b(?:what|anything)\b[^.?!]{0,30}\b(?:like|want|prefer|able) to eat\b"
    ),
}
# Thanks, and an agent's account of what it is doing, name topics without asking for them.
_NO_QUESTION = re.compile(
    r"\b(?:thanks|thank you) for [^,.?!;:\n]*"
    r"|\b(?:i|we)(?:['’]m|['’]re| am| are) (?:find|look|search|plan|organi|help|try)"
    r"(?:(?!\b(?:your?|know|need)\b)[^,.?!;:\n])*(?=[,.!;:\n])"
)


def topics_of(message: str) -> list[Topic]:
    text = _NO_QUESTION.sub("", message.casefold())
    return [topic for topic, pattern in _TOPICS.items() if pattern.search(text)]
