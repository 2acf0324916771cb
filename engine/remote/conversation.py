"""What every protocol offers the engine."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, Protocol

from bakeoff.engine.remote.link import Link
from bakeoff.engine.remote.report import Report


class Ask(NamedTuple):
    text: str
    seed: int
    headers: dict[str, str]


class Said(NamedTuple):
    text: str
    asks: bool = False
    """It waits for input, which a further turn can give."""


class Conversation(Protocol):
    """Its turns share one context on the agent's side."""

    heard: bool
    """The agent has begun this turn's work, so the message must not be sent again."""

    @property
    def can_rejoin(self) -> bool:
        """Whether work that has begun can be followed again after a broken connection."""

    def begin(self, ask: Ask) -> None: ...

    async def advance(self, link: Link, report: Report) -> Said:
        """Sees the turn through. It may be called again after raising Transient."""

    async def abandon(self, link: Link) -> None:
        """Tells the agent that nobody waits for its answer any more."""


@dataclass(frozen=True)
class Remote:
    """An agent that has been found, and has answered."""

    url: str
    converse: Callable[[], Conversation]
    revision: str
    """A hash of what it says about itself."""
    description: str | None = None
    """The URL at which it says that."""
    complete: bool = False
    """It reports every model reply and tool call."""
    environments: tuple[str, ...] = ()
    """Those of ours that it has on its own side."""
    concurrency: int | None = None
