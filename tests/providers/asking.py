"""Calling a model from a test, and keeping what it emitted."""

from dataclasses import dataclass, field

from bakeoff.core.model import Fragment, Message, Model, Notice, Reply, Request
from bakeoff.providers.pool import Providers
from bakeoff.tools.calculator import SPEC

TOOLS = (SPEC,)
SIX_SEVENS = ("calculator", {"expression": "6*7"})
QUESTION = Message(role="user", text="What is 6 * 7?")


@dataclass
class Caller:
    model: Model
    pool: Providers
    pauses: list[float]
    emitted: list[Fragment | Notice] = field(default_factory=list)

    async def ask(self, *messages: Message, **fields) -> Reply:
        return await self.model.stream(
            Request(messages=messages or (QUESTION,), **fields), self.emitted.append
        )

    def shown(self, channel: str) -> str:
        """What a pane holds by now: a retry voids what came before it."""
        text = ""
        for piece in self.emitted:
            if isinstance(piece, Notice):
                text = "" if piece.kind == "retry" else text
            elif piece.channel == channel:
                text += piece.text
        return text

    @property
    def notices(self) -> list[str]:
        return [piece.kind for piece in self.emitted if isinstance(piece, Notice)]


def calls_of(reply: Reply) -> list[tuple[str, dict]]:
    return [(call.name, call.arguments) for call in reply.calls]


def answered(reply: Reply, result: str, question: Message = QUESTION) -> tuple[Message, ...]:
    """The conversation after each of the reply's calls has returned `result`."""
    results = (Message(role="tool", text=result, call_id=call.id) for call in reply.calls)
    return question, Message(role="assistant", text=reply.text, calls=reply.calls), *results
