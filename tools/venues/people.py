"""The people whom an agent can write to. Rules give them their words, or a model does."""

import asyncio
import re
from collections.abc import Sequence

from bakeoff.core.environment import SIMULATOR, EnvironmentContext, Tool
from bakeoff.core.errors import ToolError
from bakeoff.core.events import ROOT
from bakeoff.core.model import Message
from bakeoff.core.text import one_line
from bakeoff.tools.venues.arguments import TEXT, Arguments, spec, text, texts
from bakeoff.tools.venues.places import diets_in, plain
from bakeoff.tools.venues.questions import Topic, topics_of
from bakeoff.tools.venues.scenario import Person, Situation

MESSAGE = spec(
    "send_message", "Write privately to a person, or several, and get the reply.", 2, to=TEXT, text=TEXT
)

PERSONA = (
    "You are {name}. An assistant is finding you somewhere to eat, and writes to you. What is true of you: "
    "{facts} Reply as {name}, in one or two short sentences. Tell only what you are asked, give your address "
    "word for word, and make nothing up."
)
_PUZZLED = "I'll leave the choice to you. What do you need to know from me?"
_LONGEST_MESSAGE = 2000
_REMEMBERED = 12
"""Messages of a thread that the simulator is sent."""


def statement(situation: Situation, topic: Topic) -> str:
    if topic == "address":
        return f"I'm at {situation.address}."
    return f"I only eat {situation.diet} food." if situation.diet else "I eat anything."


class Thread:
    """One person, and all that they and the agent have written to each other."""

    def __init__(self, person: Person, context: EnvironmentContext) -> None:
        self._final, self._context = person, context
        self.person = person.before()
        self.told: set[Topic] = set()
        self.written_to = False
        self._messages: list[Message] = []
        self._turn = asyncio.Lock()

    async def reply(self, message: str) -> list[str]:
        async with self._turn:
            self._context.say(ROOT, self.person.name, message)
            news = self.news()
            self._messages.append(Message(role="user", text=message))
            asked = topics_of(message)
            words = await self._simulated() if self._context.has_model(SIMULATOR) else ""
            # What was asked for is told, however poorly a model plays the part.
            owed = [statement(self.person, topic) for topic in asked if not self._tells(words, topic)]
            words = " ".join([words, *owed]).strip()
            self.told |= {*asked, *(topic for topic in ("address", "diet") if self._tells(words, topic))}
            self.written_to = True
            return [*news, self._say(words or _PUZZLED)] if words or not news else news

    def news(self) -> list[str]:
        """Their change of mind, once they have told what it changes. It happens only by being told."""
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
        self.threads = {plain(person.name): Thread(person, context) for person in people}
        self.tool = Tool(MESSAGE, self._send)

    async def _send(self, arguments: Arguments) -> str:
        message = text(arguments, "text", _LONGEST_MESSAGE)
        names = [plain(name) for name in texts(arguments, "to", r"[,;&\n]|\band\b")]
        if names in (["all"], ["everyone"]):
            names = list(self.threads)
        if unknown := [name for name in names if name not in self.threads]:
            known = ", ".join(thread.person.name for thread in self.threads.values())
            raise ToolError(f"Nobody is called '{one_line(unknown[0])}'. Write to: {known}.")
        return "\n".join(
            [line for name in dict.fromkeys(names) for line in await self.threads[name].reply(message)]
        )

    def news(self) -> list[str]:
        return [f"New message from {line}" for thread in self.threads.values() for line in thread.news()]

    def untold(self) -> list[str]:
        return [
            f"{thread.person.name}'s {topic}"
            for thread in self.threads.values()
            for topic in ("address", "diet")
            if topic not in thread.told and (topic == "address" or thread.person.diet)
        ]
