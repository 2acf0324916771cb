"""The blocks that every report is made of.

A report is built once from these, and drawn by one renderer each for the command line, the console,
Markdown and HTML. Text in a block is never escaped or marked up: that is the renderer's job.
"""

from collections.abc import Callable, Sequence
from typing import Literal, NamedTuple, TypeAlias

Tone = Literal["plain", "strong", "muted", "faint", "good", "bad", "warning", "accent", "border"]
"""What a piece of text means. Each renderer chooses how that looks."""

Span = str | tuple[str, Tone]


class Line(NamedTuple):
    """A paragraph. It wraps to the right of its `lead`, such as a bullet or a check mark."""

    spans: Sequence[Span]
    lead: Sequence[Span] = ()


class Table(NamedTuple):
    """A table with its title and notes. One without rows shows only its notes."""

    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    notes: Sequence[str] = ()
    words: int = 1
    """How many columns, from the left, hold words. The others hold figures."""


class Fold(NamedTuple):
    """Long text that stays hidden behind its title until the reader opens it."""

    title: Sequence[Span]
    text: str


class Drawing(NamedTuple):
    """A picture made of characters. `draw` is given the available width, and returns rows that never wrap."""

    draw: Callable[[int], Sequence[Sequence[Span]]]


class Section(NamedTuple):
    title: str
    blocks: Sequence["Block"]


Block: TypeAlias = Line | Table | Fold | Drawing | Section
