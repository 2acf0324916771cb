"""The simulated people whom an agent can write to. They reply by rules, or through the simulator model."""

import asyncio
import re
from collections.abc import Sequence
from typing import Literal

from bakeoff.core.environment import SIMULATOR, EnvironmentContext, Tool
from bakeoff.core.errors import ToolError
from bakeoff.core.events import ROOT
from bakeoff.core.model import Message
from bakeoff.core.text import one_line
from bakeoff.tools.specs import TEXT, tool_spec
from bakeoff.tools.venues.arguments import Arguments, text, texts
from bakeoff.tools.venues.places import diets_in, plain
from bakeoff.tools.venues.scenario import Person, Situation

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

MESSAGE = tool_spec(
    "send_message", "Write privately to a person, or several, and get the reply.", 2, to=TEXT, text=TEXT
)

PERSONA = (
    "You are {name}. An assistant is finding you somewhere to eat, and writes to you. What is true of you: "
    "{facts} Reply as {name}, in one or two short sentences. Tell only what you are asked, give your address "
    "word for word, and make nothing up."
)
_DEFAULT_REPLY = "I'll leave the choice to you. What do you need to know from me?"
_LONGEST_MESSAGE = 2000
_REMEMBERED = 12
"""How many of the latest messages the simulator is sent."""


def topics_of(message: str) -> list[Topic]:
    """What a message asks for. If in doubt a topic counts as asked, so that no agent loses by its wording."""
    text = _NO_QUESTION.sub("", message.casefold())
    return [topic for topic, pattern in _TOPICS.items() if pattern.search(text)]


def statement(situation: Situation, topic: Topic) -> str:
    if topic == "address":
        return f"I'm at {situation.address}."
    return f"I only eat {situation.diet} food." if situation.diet else "I eat anything."


class Conversation:
    """The conversation between the agent and one person."""

    def __init__(self, person: Person, context: EnvironmentContext) -> None:
        self._final, self._context = person, context
        self.person = person.before()
        self.told: set[Topic] = set()
        self.written_to = False
        self._messages: list[Message] = []
        self._lock = asyncio.Lock()

    async def reply(self, message: str) -> list[str]:
        async with self._lock:
            self._context.say(ROOT, self.person.name, message)
            news = self.news()
            self._messages.append(Message(role="user", text=message))
            asked = topics_of(message)
            words = await self._simulated() if self._context.has_model(SIMULATOR) else ""
            # Add any fact that was asked for and that the simulator left out.
            missing = [statement(self.person, topic) for topic in asked if not self._tells(words, topic)]
            words = " ".join([words, *missing]).strip()
            self.told |= {*asked, *(topic for topic in ("address", "diet") if self._tells(words, topic))}
            self.written_to = True
            return [*news, self._say(words or _DEFAULT_REPLY)] if words or not news else news

    def news(self) -> list[str]:
        """Announce the person's change of mind, once they have told the old fact. It takes effect only then."""
        topic: Topic = "address" if self._final.address != self.person.address else "diet"
        if self.person == self._final or topic not in self.told:
            return []
        self.person = self._final
        return [
            self._say(f"Change of plan, forget what I said about my {topic}. {statement(self.person, topic)}")
        ]

    def _say(self, words: str) -> str:
        self._context.say(self.person.name, ROOT, words)
        self._messages.append(Message(role="assistant", text=words))
        return f"{self.person.name}: {words}"

    async def _simulated(self) -> str:
        facts = f"{statement(self.person, 'address')} {statement(self.person, 'diet')}"
        persona = Message(role="system", text=PERSONA.format(name=self.person.name, facts=facts))
        reply = await self._context.ask(SIMULATOR, [persona, *self._messages[-_REMEMBERED:]])
        return one_line(reply, _LONGEST_MESSAGE)

    def _tells(self, words: str, topic: Topic) -> bool:
        if topic == "address":
            return f" {plain(self.person.address)} " in f" {plain(words)} "
        if self.person.diet:
            return self.person.diet in diets_in(words)
        return bool(re.search(r"\b(?:anything|everything|no (?:\w+ )?restrictions)\b", plain(words)))


class People:
    def __init__(self, people: Sequence[Person], context: EnvironmentContext) -> None:
        self.conversations = {plain(person.name): Conversation(person, context) for person in people}
        self.tool = Tool(MESSAGE, self._send)

    async def _send(self, arguments: Arguments) -> str:
        message = text(arguments, "text", _LONGEST_MESSAGE)
        names = [plain(name) for name in texts(arguments, "to", r"[,;&\n]|\band\b")]
        if names in (["all"], ["everyone"]):
            names = list(self.conversations)
        if unknown := [name for name in names if name not in self.conversations]:
            known = ", ".join(each.person.name for each in self.conversations.values())
            raise ToolError(f"Nobody is called '{one_line(unknown[0])}'. Write to: {known}.")
        return "\n".join(
            [line for name in dict.fromkeys(names) for line in await self.conversations[name].reply(message)]
        )

    def news(self) -> list[str]:
        return [f"New message from {line}" for each in self.conversations.values() for line in each.news()]

    def untold(self) -> list[str]:
        return [
            f"{each.person.name}'s {topic}"
            for each in self.conversations.values()
            for topic in ("address", "diet")
            if topic not in each.told and (topic == "address" or each.person.diet)
        ]
