"""The blocks that every report is made of.

A report is built once from these, and drawn by one renderer each for the command line, the console,
Markdown and HTML. Text in a block is never escaped or marked up: that is the renderer's job.
"""

from collections.abc import Callable, Iterable, Sequence
from typing import Literal, NamedTuple, TypeAlias

Tone = Literal["plain", "strong", "muted", "faint", "good", "bad", "warning", "accent", "border"]
"""What a piece of text means. Each renderer chooses how that looks."""

Span = str | tuple[str, Tone]


class Line(NamedTuple):
    """A paragraph. It wraps to the right of its `lead`, such as a bullet or a check mark."""

    spans: Sequence[Span]
    lead: Sequence[Span] = ()


class Caveat(NamedTuple):
    """A warning that the reader must not miss."""

    text: str


class Table(NamedTuple):
    """A table with its title, which may be empty, and its notes. One without rows shows only its notes."""

    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[Span]]
    notes: Sequence[str] = ()
    words: int = 1
    """How many columns, from the left, hold words. Words are aligned left and wrap; figures do neither."""
    last_words: int = 0
    """How many columns, from the right, also hold words."""

    def holds_words(self, column: int) -> bool:
        return column < self.words or column >= len(self.header) - self.last_words


class Fold(NamedTuple):
    """Long text that stays hidden behind its title until the reader opens it."""

    title: Sequence[Span]
    text: str


class Drawing(NamedTuple):
    """A picture made of characters. `draw` is given the available width, and returns rows that never wrap."""

    draw: Callable[[int], Sequence[Sequence[Span]]]


class Code(NamedTuple):
    """Text whose lines and spaces are kept. Terminals colour the language `diff`."""

    text: str
    language: str = ""


PassageKind = Literal[
    "task",
    "message",
    "handover",
    "report",
    "prompt",
    "thinking",
    "reply",
    "call",
    "result",
    "violation",
    "traceback",
    "note",
    "draft",
    "answer",
]


class Passage(NamedTuple):
    """One thing that was said or done in a trial. `core.transcript.passages` makes them from events."""

    kind: PassageKind
    heading: str
    text: str
    seq: int = 0
    """The number of its event, or 0 if it has none."""
    marked: bool = False
    """Whether the cause of a wrong answer points to it."""

    @property
    def secondary(self) -> bool:
        """Whether a renderer that can fold text should fold this away."""
        return self.kind in ("task", "handover", "prompt", "thinking", "draft")


class Section(NamedTuple):
    title: str
    blocks: Sequence["Block"]


Block: TypeAlias = Line | Caveat | Table | Fold | Drawing | Code | Passage | Section

DOCUMENT_WIDTH = 80
"""The width that a Drawing is given in Markdown and HTML."""


def toned(span: Span) -> tuple[str, Tone]:
    return (span, "plain") if isinstance(span, str) else span


def text_of(spans: Iterable[Span]) -> str:
    return "".join(toned(span)[0] for span in spans)


def dotted(*spans: Span | None) -> list[Span]:
    """The spans that are not empty, with dots between them."""
    dot: Span = (" · ", "faint")
    return [part for span in spans if span and toned(span)[0] for part in (dot, span)][1:]


def fact(name: str, *spans: Span) -> Line:
    """A named value. The values of consecutive facts line up."""
    return Line(spans, lead=[(f"{name:<10} ", "muted")])
